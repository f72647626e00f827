"""Where the table is in a grid: its header, its body, and the lines around them."""

import re
from dataclasses import dataclass

import numpy as np

from ..text import UniqueNames
from .cells import Cells, Mask, Positions, Texts
from .dates import DATE, DURATION
from .grid import Grid
from .messages import TableError
from .numerals import CURRENCY, NUMBER, UNIT
from .options import Options
from .totals import LABEL
from .words import MISSING, MISSING_QUANTITY, fold, tidy

YEAR = re.compile(r"\s*(1[89]|20)\d\d\s*")
REMARK = re.compile(
    r"# |[*†‡©]+ ?\w|```|(foot)?notes?\b.{0,3}:|sources? ?:|\(\d+ rows?\)"
    r"|(special values?|(available|observation) flags|legend):?$"
)
UNIT_ROW = re.compile(rf"[-=]*|{UNIT}|{CURRENCY}|[(\[].*[)\]]|\w+/\w+|years?|days?")
QUESTION = re.compile(r'(?s).* .*\?.*|(Open-Ended )?Response|\{"ImportId".*')


@dataclass
class Layout:
    header: Texts  # as written, with "" for a column that has no name
    width: int  # how many cells a row should have
    rows: Positions  # the grid's rows of data, and any totals among them
    numeric: Mask  # the columns that seem to hold numbers or dates
    footnotes: Positions  # they are marked as such, and are not among `rows`
    phrases: Positions  # the last of `rows`, if they may be footnotes that have no mark


def find_layout(grid: Grid, options: Options) -> Layout:
    is_skipped = options.is_skipped(grid.lines[grid.filled])
    if is_skipped.all():
        raise TableError("skip_lines= leaves nothing to read. Skip fewer lines.")
    grid.note_skipped(grid.filled[is_skipped], "as asked")
    grid.filled = filled = grid.filled[~is_skipped]
    top, header = _Top(grid), options.header
    if header == 0:
        written, start = np.full(grid.width, "", dtype=object), 0
        width = int(np.bincount(grid.lengths[filled]).argmax())
    else:
        if header is not None and header not in grid.lines[filled]:
            raise TableError(f"header={header!r} is not the number of a line with anything on it.")
        row = top.find_header() if header is None else int(grid.lines[filled].searchsorted(header))
        grid.note_skipped(filled[:row], "above the header")
        written = top.cells[row] if row < len(top.cells) else grid.cells(filled[[row]])[0]
        width, start = int(grid.lengths[filled[row]]), row + 1
        while start < row + 3 and top.describes_columns(start):
            start += 1
        grid.note_skipped(filled[row + 1 : start], "of units or questions below the header")
    if start == len(filled):
        raise TableError("The file has a header but no rows of data below it.")

    rows = filled[start:]
    footnotes, phrases = _footnotes(grid, rows[-len(top.cells) :], top.numeric)
    rows = np.delete(rows, rows.searchsorted(footnotes))
    if width == 1:  # here a blank line is a gap, unless every line has one after it
        first = filled[start - 1] + 1 if start else rows[0]
        if np.diff(rows, prepend=first - 1).min() == 1:
            rows = np.arange(first, rows[-1] + 1)
            rows = rows[~options.is_skipped(grid.lines[rows])]
    return Layout(written, width, rows, top.numeric, footnotes, phrases)


def figures_and_words(rectangle: Texts) -> tuple[Mask, Mask, Mask]:
    """Which cells are numbers, which are numbers, dates or times, and which are words."""
    cells = Cells(rectangle.ravel())
    numbers, figures = np.zeros((2, len(cells.spellings)), bool)
    for shape in cells.shapes(NUMBER):
        numbers[shape.spellings] = figures[shape.spellings] = not shape.match["word"]
    for shape in (*cells.shapes(DATE), *cells.shapes(DURATION)):
        figures[shape.spellings] = True
    codes = cells.codes.reshape(rectangle.shape)
    return numbers[codes], figures[codes], cells.words(figures)[codes]


class _Top:
    """The first rows of a grid. The header is where words stand above numbers or dates."""

    def __init__(self, grid: Grid) -> None:
        self.rows = rows = grid.filled[: np.clip(20_000 // grid.width, 30, 200)]
        self.cells, self.lines = grid.cells(rows), grid.lines[rows]
        self.filled = np.array([[bool(cell.strip()) for cell in row] for row in self.cells])
        self.counts = self.filled.sum(axis=1)
        self.numbers, figures, words = figures_and_words(self.cells)

        # The usual row is the kind that holds the most cells, which titles never do. Nor do an
        # instrument's settings, however many, if they lack the separator that the table has.
        is_split = (grid.lengths[rows] > 1) | (grid.lengths[rows[-3:]] == 1).any()
        usual = np.bincount(self.counts, weights=self.counts * is_split).argmax()
        self.first_full = int(np.argmax(self.counts >= usual))
        lower = slice(max(len(rows) // 2, self.first_full), None)  # this is below any title
        n_figures, n_words = figures[lower].sum(axis=0), words[lower].sum(axis=0)
        self.numeric: Mask = (n_figures > 0) & (n_figures >= n_words)
        self.labels = (words & self.numeric).sum(axis=1)
        self.figures = (figures & self.numeric).sum(axis=1)

    def is_names(self, row: int) -> bool:
        return row < len(self.counts) and self.labels[row] > 0 and not self.figures[row]

    def is_unlike_the_rest(self, row: int) -> bool:
        """Whether each cell is a phrase, above numbers or above a few levels that lack it."""
        below = self.cells[row + 1 :].T
        if min(below.shape) < 2 or self.figures[row]:
            return False
        return all(
            " " in cell and (numeric or (cell not in rest and 1.5 * len({*rest}) <= len(rest)))
            for cell, numeric, rest in zip(self.cells[row], self.numeric, below, strict=True)
        )

    def find_header(self) -> int:
        row = int(np.argmin([cells[0].partition(" ")[0] == "#" for cells in self.cells]))
        is_whole = self.labels[row] == self.numeric.sum() > 0
        is_full = self.counts[row] == self.counts[row:].max()
        if row and is_whole and is_full and not self.describes_columns(row):
            return row  # the names below some comments
        row = self.first_full
        if not self.is_names(row):
            row = self.header_with_gaps(row)
        while (
            self.is_names(row + 1) or self.is_unlike_the_rest(row + 1)
        ) and not self.describes_columns(row + 1):
            is_apart = self.rows[row + 1] > self.rows[row] + 1
            is_whole = self.labels[row + 1] == self.numeric.sum()
            is_fuller = self.counts[row + 1] > self.counts[row]
            if self.is_names(row + 1) and is_whole and (is_apart or is_fuller):
                row += 1
            elif is_whole and (self.labels[row + 1] > 1 or self.is_unlike_the_rest(row + 1)):
                first, second = self.lines[row : row + 2]
                raise TableError(
                    f"Lines {first} and {second} both look like column names. "
                    f"Pass header={second}, or skip_lines={second} if that line holds none."
                )
            else:
                break

        # Years and dates can be column names.
        has_measures = not all(map(YEAR.fullmatch, self.cells[row, self.numbers[row]]))
        if has_measures and not self.labels[row] and not self.names_rows(row):
            raise TableError(
                f"Line {self.lines[row]} looks like data, not column names. Pass header=0 if the "
                f"file has no header, or header={self.lines[row]} if this is it."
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

    def describes_columns(self, row: int) -> bool:
        """Whether a row has things like "kg" above numbers, or the questions of a survey."""
        if row >= len(self.counts) - 1 or self.figures[row] or self.counts.max() == 1:
            return False
        cells = np.array([cell.strip() for cell in self.cells[row]], dtype=object)
        if cells[0].startswith('{"ImportId"') or self.cells[row + 1, 0].startswith('{"ImportId"'):
            return True
        below = self.cells[row + 1 :]
        asked = [column for column, cell in enumerate(cells) if QUESTION.fullmatch(cell)]
        if asked and not any(map(QUESTION.fullmatch, below[:, asked].ravel())):
            # One such cell could be somebody's answer, but not if words stand above numbers.
            return len(asked) > 1 or bool(self.labels[row])
        if "".join(cells[~self.numeric]).strip("-="):
            return False
        has_unit = any(UNIT_ROW.fullmatch(cell) and fold(cell) not in MISSING for cell in cells)
        return has_unit or (bool(self.numeric.any()) and not "".join(cells).strip("-="))


def _footnotes(grid: Grid, rows: Positions, numeric: Mask) -> tuple[Positions, Positions]:
    """Among the last rows that have no figures: those from a mark such as "Source:" on, and the
    lone phrases before it that stand apart from the table or where a number should be."""
    cells = grid.cells(rows)
    has_figures = np.asarray(figures_and_words(cells)[1][:, numeric].any(axis=1))
    tail: list[int] = []
    marked = phrases = 0  # how many rows of the tail, from its end
    for row in range(len(rows) - 1, 0, -1):
        filled = [fold(cell) for cell in cells[row] if cell.strip()] or [""]
        if has_figures[row] and row >= len(rows) - 3 - marked and LABEL.fullmatch(filled[0]):
            continue  # remarks may come before a total too
        is_marked = REMARK.match(filled[0]) and (len(filled) == 1 or numeric.any())
        is_data = len(numeric) == 1 or len(filled) > 1 + numeric.any()
        if has_figures[row] or (is_data and not is_marked):
            break
        tail.append(row)
        is_apart = rows[row] - rows[row - 1] > np.diff(rows).min()
        is_phrase = len(filled) == 1 and " " in filled[0] and filled[0] not in MISSING_QUANTITY
        if is_marked:
            marked = len(tail)
        elif is_phrase and cells[row, 0].strip() and (is_apart or numeric[0]):
            phrases = len(tail)
    return rows[tail[:marked][::-1]], rows[tail[marked:phrases][::-1]]


def column_names(written: Texts) -> list[str]:
    """An empty name becomes "column 3", and a repeated one "x (2)"."""
    unique = UniqueNames(map(tidy, written), "{} ({})")
    names: dict[str, None] = {}
    for position, name in enumerate(map(tidy, written), 1):
        is_own = name and name not in names
        names[name if is_own else unique.new(name or f"column {position}")] = None
    return list(names)
