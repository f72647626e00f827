"""Rows that sum up other rows. It takes both a label and the arithmetic to prove one."""

import re
from itertools import pairwise

import numpy as np

from .cells import Cells, Floats, Mask, Positions
from .words import fold

TOTAL = r"(sub\W?|grand )?total[es]?|totaal|sum|suma|(zwischen)?summe|(ins)?gesamt\w*|[合小][计計]"
LABEL = re.compile(
    rf"\W*({TOTAL}|(\S+ ){{1,3}}(sub\W?)?totals?|(sub\W?)?totals?:?( \S+){{1,3}})\W*"
)
STEMS = ("tota", "sum", "gesamt", "all", "计", "計")
VAGUE = ("", "all", "overall")
AVERAGE = "mean|average|avg|median|st(d|andard)?[. ]*dev(iation)?"
STATISTIC = rf"{AVERAGE}|{TOTAL}|min(imum)?|max(imum)?|range|n|count|std?|sd|sem?|var(iance)?"


def find_totals(texts: list[Cells], numbers: list[Floats], is_data: Mask) -> tuple[Mask, Mask]:
    """The rows that are proven to be totals, and those that may be totals or averages.

    `texts` are the columns that could hold a label. The user vouches for the rows in `is_data`.
    """
    size = len(is_data)
    proven, doubtful = np.zeros((2, size), bool)
    doubtful[_statistics(texts, size)] = True
    label_of = _labels(texts)
    rows = np.array(sorted(row for row in label_of if not is_data[row]), np.intp)
    while len(rows):  # subtotals go first, then the totals over them
        labels = Cells(np.array([label_of[row] for row in rows], object))
        is_vague = labels.where(VAGUE.__contains__)[labels.codes]
        is_sub = labels.where(re.compile("sub").search)[labels.codes]
        sums, misses, lengths = _sums(rows, numbers, ~proven & ~doubtful)
        is_inside = (rows > 0) & (rows < size - 3)
        is_inside |= (rows > 0) & (lengths[1] > 0) & ~doubtful[-1]
        adds_up = (sums > 0) & (sums >= misses) & (lengths > 1 - is_sub)
        # Two numbers often add up to a third by chance, and so do a few rows of a common level.
        is_lone = (len(rows) == 1) & ~proven.any() & is_inside & ~is_sub
        by_chance = is_lone & (adds_up & (lengths == 2)).any(axis=0)
        share = np.bincount(labels.codes, adds_up.any(axis=0)) / labels.counts
        adds_up &= (share[labels.codes] > 0.6) & ~by_chance
        is_proven = (adds_up & (misses == 0)).any(axis=0) & ~is_vague
        if not is_proven.any():
            is_bare = labels.where(re.compile(rf"({TOTAL}):?").fullmatch)[labels.codes]
            is_unique = (labels.counts[labels.codes] == 1) | (is_sub & is_bare)
            is_likely = is_unique & (is_bare | (rows == size - 1)) & ~is_vague & ~by_chance
            doubtful[rows[is_likely | adds_up.any(axis=0)]] = True
            break
        proven[rows[is_proven]], rows = True, rows[~is_proven]
    if size > 3 and not (proven | doubtful).any():
        doubtful[[0, -1]] = [_is_sum_of_the_rest(numbers, end) for end in (0, -1)]
    return proven, doubtful & ~proven & ~is_data


def _labels(texts: list[Cells]) -> dict[int, str]:
    """The label of each row that has one like a total's, or whose first cell is blank."""
    labels: dict[int, str] = {}
    for cells in texts:
        # One search of all the spellings together finds the few that are worth a look.
        joined = "\0".join(cells.spellings).lower()
        places = sorted(match.start() for stem in STEMS for match in re.finditer(stem, joined))
        hits = np.cumsum([joined.count("\0", *span) for span in pairwise([0, *places])])
        found = {hit: fold(cells.spellings[hit]) for hit in map(int, hits)}
        found = {hit: text for hit, text in found.items() if text in VAGUE or LABEL.fullmatch(text)}
        rows = np.flatnonzero(np.isin(cells.codes, list(found)))
        labels |= {int(row): found[cells.codes[row]] for row in rows}
    if texts and not labels:
        labels = dict.fromkeys(np.flatnonzero(texts[0].texts == "").tolist(), "")
    return labels


def _statistics(texts: list[Cells], size: int) -> list[int]:
    """The last rows, if they have names such as Mean, SD and Max. Somebody may be called Max."""
    rows, has_average = [], False
    for row in range(size - 1, 1, -1)[:20]:
        cells = ((fold(c.spellings[c.codes[row]]), c.counts[c.codes[row]]) for c in texts)
        label, count = next((cell for cell in cells if cell[0]), ("", 0))
        if count != 1 or not re.fullmatch(f"({STATISTIC}):?", label):
            break
        rows.append(row)
        has_average |= bool(re.match(AVERAGE, label))
    return rows if has_average else []


def _sums(rows: Positions, numbers: list[Floats], counts: Mask) -> Positions:
    """For each suspect: in how many columns it is a block's sum, in how many it is not, and the
    length of the block. Its blocks are back to the suspect before it, on to the next, and all."""
    counts = counts & ~np.isin(np.arange(len(counts)), rows)

    def block_sums(values: Floats) -> Floats:
        between = np.add.reduceat(np.where(counts, np.nan_to_num(values), 0), np.append(0, rows))
        return np.array([between[:-1], between[1:], np.full(len(rows), between.sum())])

    lengths = block_sums(np.ones(len(counts)))
    sums, misses = np.zeros((2, *lengths.shape))
    for values in numbers:
        own, total = values[rows], block_sums(values)
        rounding = np.minimum(0.001 * abs(total), lengths / 2)
        is_sum = (abs(own - total) <= rounding) & (own != 0)
        # A year or a group's number is the same as in the row beside it.
        is_same = (own == values[rows - 1]) | (own == values[(rows + 1) % len(values)])
        sums, misses = sums + is_sum, misses + (np.isfinite(own) & ~is_sum & ~is_same)
    return np.array([sums, misses, lengths], np.intp)


def _is_sum_of_the_rest(numbers: list[Floats], row: int) -> bool:
    """A row such as "World". In one column that happens by chance, so it takes two."""
    # In 1, 2, 4, 8 and so on, each value is nearly the sum of those before it.
    sums = (v for v in numbers if v[row] > 0 and np.isclose(2 * v[row], np.nansum(v), 1e-4, 0))
    return sum(v[row] > 2.1 * np.fmax.reduce(np.delete(v, row)) for v in sums) > 1
