"""The rows of data in a grid, as columns. A sample shows which columns pandas can read as numbers
by itself. The others, and any that prove less tidy than their sample, come as text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..text import counted, listed
from .cells import Cells, Floats, Mask, Positions, Texts
from .delimited import OWN_SEPARATOR
from .grid import Grid
from .header_and_footnotes import Layout, column_names, figures_and_words, find_layout
from .levels import are_abbreviations
from .messages import Doubt, TableError
from .numerals import Numbers, PlainNumbers, are_plain, marks_in
from .options import Options
from .records import Habits
from .totals import find_totals
from .words import tidy

Column = Cells | PlainNumbers


@dataclass
class Body:
    columns: dict[str, Column]
    header: list[str]  # as written
    lines: Positions
    habits: Habits


def read_body(
    grid: Grid, options: Options, known: Habits, wants_text: Callable[[str, str], bool] | None
) -> Body:
    """`wants_text(name, decimal mark)` is true for a column whose text is wanted. Without it,
    the text of every cell is wanted, and so a row may matter even if it has no numbers."""
    layout = find_layout(grid, options)
    rows, written = layout.rows, layout.header
    sample = grid.cells(rows[:: 1 + len(rows) // np.clip(50_000 // grid.width, 50, 1000)])
    habits = _habits(sample, grid.separator if layout.width > 1 else "") | known
    # A column with neither a name nor a value is dropped below, once all its cells are known.
    names = column_names(written)
    options.match_names(names)
    mark = habits.get("decimal") or "."
    free = [i for i, name in enumerate(names) if wants_text and not wants_text(name, mark)]
    columns = _parse(grid, rows, sample, habits, free if mark != grid.separator else [])
    texts = {i: cells for i, cells in enumerate(columns) if isinstance(cells, Cells)}

    def leave_out(chosen: Mask, what: str = "") -> None:
        nonlocal rows, columns
        if chosen.any():
            grid.note_skipped(rows[chosen] if what else rows[:0], what)
            rows, columns = rows[~chosen], [_only(column, ~chosen) for column in columns]
        if not len(rows):
            raise TableError("The file has a header but no rows of data below it.")

    def ask(chosen: Mask, what: str) -> None:
        chosen = chosen & ~options.is_kept(grid.lines[rows])
        if chosen.any() and not options.as_is:
            lines = ",".join(map(str, grid.lines[rows[chosen]]))
            answers = {"If so": f"skip_lines='{lines}'", "If it is data": f"keep_lines='{lines}'"}
            quotes = ", ".join(map(grid.quote, rows[chosen][:3]))
            problem = f"What is on line {lines.replace(',', ', ')} may be {what}: {quotes}."
            grid.log.doubts.append(Doubt("", problem, answers))
            leave_out(chosen)

    repeats = np.zeros(len(rows), bool)
    if layout.numeric[list(texts)].any():
        repeats = np.all([(c.spellings == written[i])[c.codes] for i, c in texts.items()], axis=0)
    is_data = options.is_kept(grid.lines[rows]) | options.as_is
    second = _second_table(grid, layout, texts, repeats, is_data)
    leave_out(np.arange(len(rows)) >= second)
    leave_out(repeats[:second], "repeating the header")
    if wants_text and layout.numeric.any():
        is_remark = np.isin(rows, layout.phrases) & ~options.is_kept(grid.lines[rows])
        leave_out(is_remark, "of remarks below the table")
    ask(np.isin(rows, layout.phrases), "a footnote")
    if not options.as_is:
        numeric = np.flatnonzero(layout.numeric[: len(columns)])
        numbers = [_numbers_in(columns[i], habits.get("decimal")) for i in numeric]
        # A label stands to the left of its numbers. Anything to their right is a remark.
        labels = [c for c in columns[: max(numeric, default=0) + 1] if isinstance(c, Cells)]
        proven, doubtful = find_totals(labels, numbers, options.is_kept(grid.lines[rows]))
        leave_out(proven, "of totals")
        ask(doubtful[~proven], "a total or an average of other rows")
    grid.note_skipped(layout.footnotes, "of footnotes")

    used = [i for i, column in enumerate(columns) if written[i].strip() or _filled(column).any()]
    if used[-1] >= layout.width:
        row = rows[min(_filled(columns[i]).argmax() for i in used if i >= layout.width)]
        raise TableError(
            f"Line {grid.lines[row]} has {grid.lengths[row]} cells, not {layout.width}. Put quotes "
            "around any cell that holds the separator, or pass separator= or header= if one was "
            "misread."
        )
    if len(short := grid.lines[rows[grid.lengths[rows] <= used[-1]]]):
        if grid.separator == OWN_SEPARATOR:
            raise TableError(
                f"Line {short[0]} has too few cells, and its spaces do not show which is missing. "
                "Write NA in its place, or pass separator= if spaces do not separate the cells."
            )
        what = f"Filled the end of {counted(len(short), 'short row')} with gaps"
        grid.log.change("", what, f", first on line {short[0]}")
    named = {names[i]: columns[i] for i in used}
    if renamed := [names[i] for i in used if any(written) and names[i] != tidy(written[i])]:
        grid.log.notes.append(f"Columns with no name of their own are called {listed(renamed)}.")
    return Body(named, written[used].tolist(), grid.lines[rows], habits)


def _second_table(
    grid: Grid, layout: Layout, texts: dict[int, Cells], repeats: Mask, is_data: Mask
) -> int:
    """Where a second table seems to start, or else the number of rows. Its header has different
    names where the numbers should be, or else repeats the first header below a title."""
    rows, numeric = layout.rows, np.flatnonzero(layout.numeric)
    above_numbers = [cells for i, cells in texts.items() if layout.numeric[i]]
    named = [np.char.isalpha(cells.spellings.astype("U1"))[cells.codes] for cells in above_numbers]
    is_apart = np.diff(rows, prepend=rows[0]) > np.diff(rows).min(initial=len(grid.lines))
    is_named = (np.sum(named, axis=0) >= np.where(is_apart, 1, 2)) & ~is_data
    for at in np.flatnonzero(is_named[1:-1])[:100] + 1 if layout.width > 1 else ():
        above, own = grid.cells(rows[at - 1 : at + 1])
        _, figures, words = figures_and_words(np.array([above, own]))
        has_title = at > 1 and np.sum(above != "") == words[0].sum() == 1
        names = own[layout.numeric & (own != "")]
        is_header = len({*names}) == len(names) == words[1, numeric].sum() and not figures[1].any()
        if is_header and np.sum(own != "") > 1 and (has_title or not repeats[at]):
            first, line, last = grid.lines[rows[[at - has_title, at, -1]]]
            answers = {
                "To read only the first table": f"skip_lines='{first}-{last}'",
                "If its rows belong to the first": f"skip_lines='{first}-{line}'",
            }
            problem = f"Line {line} seems to start a second table: {grid.quote(rows[at])}."
            grid.log.doubts.append(Doubt("", problem, answers))
            return int(at - has_title)
    return len(rows)


def _habits(sample: Texts, separator: str) -> Habits:
    marked = [column for column in sample.T if {*".,"} & {*"".join(column)}]
    marks, has_doubtful_comma = marks_in(marked[:: 1 + len(marked) // 100])
    by_commas = separator == ","
    is_mixed = len(marks | {"."} if by_commas else marks) > 1
    # Semicolons are the habit of decimal-comma countries, so there even 1.234 is in doubt.
    point_is_usual = not is_mixed and (by_commas or not (separator == ";" or has_doubtful_comma))
    return Habits(
        has_points=by_commas and "." in marks,
        decimal=marks.pop() if marks and not is_mixed else None,
        point_is_usual=point_is_usual,
        by_commas=by_commas,
        na_is_gap=any("NA" in column and not are_abbreviations(column) for column in sample.T),
    )


def _parse(
    grid: Grid, rows: Positions, sample: Texts, habits: Habits, may_be_plain: list[int]
) -> list[Column]:
    mark = habits.get("decimal") or "."
    plain = {
        i: mark in "".join(sample[:, i]) for i in may_be_plain if are_plain(sample[:, i], mark)
    }
    if not (habits.get("decimal") or habits["point_is_usual"]):
        plain = {i: False for i, has_decimals in plain.items() if not has_decimals}
    parsed = grid.parse(rows, range(grid.width), plain, mark if plain else ".")
    if untidy := [i for i in plain if _surprises(parsed[i], sample[:, i], plain[i])]:
        parsed |= grid.parse(rows, untidy)
    return [
        PlainNumbers(values, plain[i]) if values.dtype != object else Cells(values)
        for i, values in parsed.items()
    ]


def _surprises(values: Floats, sample: Texts, has_decimals: bool) -> bool:
    """Whether there is a word outside the sample, or among whole numbers a 1.200 or an 02134."""
    if values.dtype.kind not in "if" or np.isinf(values).any():
        return True
    if has_decimals or len(sample) == len(values):
        return False
    lengths = {len(cell) for cell in sample if cell[-1:].isdigit()}
    is_shorter = len(lengths) == 1 and ((values > 0) & (values < 10 ** (min(lengths) - 1))).any()
    return bool(is_shorter or (np.floor(values) < values).any())


def _numbers_in(column: Column, decimal: str | None) -> Floats:
    """A number or NaN for each row, with no questions asked."""
    if isinstance(column, PlainNumbers):
        return column.values
    numbers = Numbers(column)
    return np.asarray(numbers.values(numbers.decimal() or decimal)[column.codes])


def _filled(column: Column) -> Mask:
    if isinstance(column, PlainNumbers):
        return ~np.isnan(column.values)
    return np.asarray(column.where(str.strip)[column.codes])


def _only(column: Column, rows: Mask) -> Column:
    if isinstance(column, PlainNumbers):
        return PlainNumbers(column.values[rows], column.has_decimals)
    return Cells(column.texts[rows])
