"""Where the table is in a grid: its header, its body, and the lines around them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from .dates import DATE
from .grid import Grid, Mask, TableError, Texts, quote
from .numbers import CURRENCY, UNIT, Numbers
from .words import MISSING, MISSING_QUANTITY, fold, spelt_as, tidy

SAMPLE_ROWS = 200
YEAR = re.compile(r"\s*(1[89]|20)\d\d\s*")
REMARK = re.compile(r"# |[*†‡©]+ ?\w|```|(foot)?notes?\b.{0,3}:|sources? ?:|\(\d+ rows?\)")
TOTAL = re.compile(r"(grand |overall )?totals?:?|(sum|summe|gesamt|totaal|totale|合计|合計):?")
MAYBE_TOTAL = re.compile(r"(mean|average|avg|all|overall|)\W*|.*\btotals?\b.*")


def find_table(grid: Grid, header: int | None) -> pd.DataFrame:
    """The body's text cells under their column names, indexed by line. Adds to `grid.notes`."""
    if not len(grid.cells):
        raise TableError("The file is empty.")
    top = _Top(grid)
    if header == 0:
        written, start = np.full(grid.cells.shape[1], "", dtype=object), 0
        width = Counter(grid.lengths.tolist()).most_common(1)[0][0]
    else:
        row = top.find_header() if header is None else _row_on_line(grid, header)
        _note_skipped(grid, range(row), "above the header")
        written, start, width = grid.cells[row], row + 1, int(grid.lengths[row])
        if top.is_units(start):
            _note_skipped(grid, range(start, start + 1), "of units below the header")
            start += 1

    below_totals = _start_of_footnotes(grid, start, len(grid.cells), top.numeric)
    totals = _start_of_totals(grid.cells, start, below_totals)
    end = _start_of_footnotes(grid, start, totals, top.numeric)
    _note_skipped(grid, range(totals, below_totals), "of totals")
    _note_skipped(
        grid, [*range(end, totals), *range(below_totals, len(grid.cells))], "of footnotes"
    )

    rows = np.arange(start, end)
    repeats = (grid.cells[start:end] == written).all(axis=1) & top.numeric.any()
    _note_skipped(grid, rows[repeats].tolist(), "repeating the header")
    rows = rows[~repeats]
    if not len(rows):
        raise TableError("The file has a header but no rows of data below it.")

    body = grid.cells[rows]
    used = np.flatnonzero(
        [bool(n.strip()) or any(map(str.strip, c)) for n, c in zip(written, body.T, strict=True)]
    )
    _check_lengths(grid, rows.tolist(), width, used[-1] + 1)
    index = pd.Index(grid.lines[rows], name="line")
    names = _column_names(written[used], grid.notes)
    table = pd.DataFrame(body[:, used], index=index, columns=names, dtype=str)
    table.attrs["header"] = written[used].tolist()
    return table


class _Top:
    """The first rows of a grid. The header is where words stand above numbers or dates."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        sample = grid.cells[:SAMPLE_ROWS]
        flat = sample.ravel()

        def where(test: Callable[[str], object]) -> Mask:
            return np.array([bool(test(cell)) for cell in flat]).reshape(sample.shape)

        self.filled = where(str.strip)
        self.counts = self.filled.sum(axis=1)
        numbers = Numbers(flat).found.reshape(sample.shape)
        figures = numbers | where(DATE.fullmatch)
        self.measures = numbers & ~where(YEAR.fullmatch)  # years and dates can be column names
        words = ~figures & ~spelt_as(flat, MISSING_QUANTITY).reshape(sample.shape)

        # The lower half is surely below any title.
        lower = slice(len(sample) // 2, None)
        n_figures, n_words = figures[lower].sum(axis=0), words[lower].sum(axis=0)
        self.numeric: Mask = (n_figures > 0) & (n_figures >= n_words)
        self.labels = (words & self.numeric).sum(axis=1)
        self.figures = (figures & self.numeric).sum(axis=1)

    def is_names(self, row: int) -> bool:
        return row < len(self.counts) and self.labels[row] > 0 and not self.figures[row]

    def find_header(self) -> int:
        # The usual row is the kind that holds the most cells, which titles never do.
        usual = np.bincount(self.counts, weights=self.counts).argmax()
        row = int(np.argmax(self.counts >= usual))
        if not self.is_names(row):
            row = self.header_with_gaps(row)
        while self.is_names(row + 1) and not self.is_units(row + 1):
            is_comment = self.grid.cells[row, 0].startswith("# ")
            is_apart = self.grid.lines[row + 1] > self.grid.lines[row] + 1
            is_apart &= "\n" not in "".join(self.grid.cells[row])
            is_whole = self.labels[row + 1] == self.numeric.sum()
            is_fuller = self.counts[row + 1] > self.counts[row]
            if is_whole and (is_comment or is_apart or is_fuller):
                row += 1
            elif is_whole and self.labels[row + 1] > 1:
                first, second = self.grid.lines[row : row + 2]
                raise TableError(
                    f"Lines {first} and {second} both look like column names. "
                    f"Pass header={second}, or delete line {second} if it holds none."
                )
            else:
                break

        if self.measures[row].any() and not self.labels[row] and not self.names_rows(row):
            line = self.grid.lines[row]
            raise TableError(
                f"Line {line} looks like data, not column names. "
                f"Pass header=0 if the file has no header, or header={line} if this is it."
            )
        return row

    def names_rows(self, row: int) -> bool:
        """Whether this is a header like ,0,1,2, whose blank corner is above the row names."""
        return not self.filled[row, 0] and bool(self.filled[row + 1 :, 0].all())

    def header_with_gaps(self, full: int) -> int:
        """The first full row is no header if a nearly full one with names comes before it."""
        for row in reversed(range(full)):
            lacks_one = self.counts[row] == self.counts[full] - 1
            is_wide = 2 * self.counts[row] >= self.counts[full] and self.counts[row] > 1
            if (lacks_one and self.names_rows(row)) or (is_wide and self.is_names(row)):
                return row
            if lacks_one and is_wide and row == 0 and not self.numeric.any():
                return row  # in a table of text alone, names and data look alike
        return full

    def is_units(self, row: int) -> bool:
        """Whether a row has things like "kg" above numbers, and nothing above text."""
        if row >= len(self.counts) - 1 or self.figures[row] or self.counts.max() == 1:
            return False
        cells = [cell.strip() for cell in self.grid.cells[row]]
        above_text = [
            cell for cell, numeric in zip(cells, self.numeric, strict=True) if not numeric
        ]
        if not set(above_text) <= {"", "-"}:
            return False
        is_unit = re.compile(rf"-?|{UNIT}|{CURRENCY}|[(\[].*[)\]]|\w+/\w+|years?|days?").fullmatch
        units = [cell for cell in cells if is_unit(cell) and fold(cell) not in MISSING]
        return bool(units) or set(cells) <= {"", "-"}


def _row_on_line(grid: Grid, line: int) -> int:
    if line not in grid.lines:
        raise TableError(f"header={line!r} is not the number of a line with anything on it.")
    return int(np.searchsorted(grid.lines, line))


def _start_of_footnotes(grid: Grid, start: int, end: int, numeric: Mask) -> int:
    """Look up from the end for remarks. A last row with only a name in it is still data."""
    for row in range(end - 1, max(start, end - SAMPLE_ROWS), -1):
        filled = [column for column, cell in enumerate(grid.cells[row]) if cell.strip()]
        text = fold(grid.cells[row, filled[0]])
        figures = grid.cells[row, numeric]
        if Numbers(figures).found.any() or any(map(DATE.fullmatch, figures)):
            break
        if REMARK.match(text) and (len(filled) == 1 or numeric.any()):
            end = row
        elif len(numeric) == 1 or len(filled) > 1 + numeric.any():
            break
        elif filled == [0] and text not in MISSING_QUANTITY and not DATE.fullmatch(text):
            longest = max(map(len, grid.cells[start:row, 0][:SAMPLE_ROWS]))
            is_sentence = text.count(" ") >= 3 and len(text) > 1.5 * longest
            is_apart = grid.lines[row] > grid.lines[row - 1] + 1
            if is_sentence or (" " in text and (is_apart or numeric[0])):
                end = row
    return end


def _start_of_totals(cells: Texts, start: int, end: int) -> int:
    """Up to three last rows, such as a total and a mean, may sum up the rows above them."""
    for first in range(max(start + 2, end - 3), end):
        if all(_is_total(row, cells[start:first]) for row in cells[first:end]):
            return first
    return end


def _is_total(last: Texts, above: Texts) -> bool:
    """Whether a row sums up the others: by its label, or else by its arithmetic."""
    is_number = Numbers(last).found
    labels = [column for column in np.flatnonzero(~is_number) if last[column].strip()]
    label = fold(last[labels[0]]) if labels else ""
    if not is_number.any() or (labels and last[labels[0]] in above[:, labels[0]]):
        return False  # a level that other rows have too
    if TOTAL.fullmatch(label) and len(labels) == 1 and labels[0] < is_number.argmax():
        return True
    if not MAYBE_TOTAL.fullmatch(label):
        return False
    if not labels and (last[0].strip() or not all(map(str.strip, above[:, 0]))):
        return False  # an unlabelled total is the only row with a blank first cell
    for column in np.flatnonzero(is_number):
        numbers = Numbers(np.append(above[:, column], last[column : column + 1]))
        values = numbers.values(numbers.decimal() or ".")
        total, count = np.nansum(values[:-1]), max(1, np.isfinite(values[:-1]).sum())
        is_mean = label and np.isclose(values[-1], total / count, rtol=0.005)
        if not (is_mean or np.isclose(values[-1], total, rtol=0.005 if label else 1e-9)):
            return False
    return True


def _check_lengths(grid: Grid, rows: list[int], width: int, used_width: int) -> None:
    """Cells past the header mean that a row has shifted. Short rows only end in gaps."""
    if used_width > width:
        row = next(row for row in rows if "".join(grid.cells[row, width:]).strip())
        raise TableError(
            f"Line {grid.lines[row]} has {grid.lengths[row]} cells, not {width}. Put quotes around "
            "any cell that holds the separator, or pass separator= or header= if one was misread."
        )
    short = grid.lines[rows][grid.lengths[rows] < used_width]
    if len(short):
        grid.notes.append(
            f"Filled the end of {len(short):,} short row(s) with gaps, first on line {short[0]}."
        )


def _column_names(written: Texts, notes: list[str]) -> list[str]:
    taken = {tidy(name) for name in written}
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(written, 1):
        name = base = tidy(cell) or f"column {position}"
        seen[base] += 1
        is_own = seen[base] == 1 and bool(cell.strip())
        copy = max(2, seen[base])
        while not is_own and name in taken:
            name, copy = f"{base} ({copy})", copy + 1
        if not is_own and any(written):
            cause = f"repeats the name {quote(base)}" if cell.strip() else "has no name"
            notes.append(f"Column {position} {cause}, so it is called {quote(name)}.")
        taken.add(name)
        names.append(name)
    return names


def _note_skipped(grid: Grid, rows: Sequence[int], what: str) -> None:
    if rows:
        text = " ".join(cell.strip() for cell in grid.cells[rows[0]] if cell.strip())
        count = "1 line" if len(rows) == 1 else f"{len(rows):,} lines"
        grid.notes.append(
            f"Skipped {count} {what}, from line {grid.lines[rows[0]]}: {quote(text)}."
        )
