"""What every file is turned into first: UTF-8 text, and where each of its rows starts and ends.

With that known, pandas' parser can be handed any choice of rows.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..text import counted, quoted
from .bulk import split
from .cells import Positions, Texts
from .messages import Log, TableError

MAX_BYTES = 500_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 20_000

QUOTE, LF, CR = b'"\n\r'


class Grid:
    """The rows of a text. Row r is `data[starts[r]:ends[r]]`, and has `lengths[r]` cells."""

    def __init__(self, data: bytes, separator: str, log: Log) -> None:
        self.data = data if data.endswith(b"\n") else data + b"\n"
        self.separator, self.log = separator, log
        if len(data) > MAX_CELLS:
            check_cells(data.count(separator.encode()) + max(data.count(LF), data.count(CR)))
        text = np.frombuffer(self.data, np.uint8)
        feeds, returns = np.flatnonzero(text == LF), np.flatnonzero(text == CR)
        breaks = np.sort(np.append(feeds, returns[text[returns + 1] != LF]))

        # A line break or a separator is inside a cell if an odd number of quotes come before it.
        quotes = self._quotes_around_cells(text, breaks)
        last_lines = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)
        self.ends = breaks[last_lines] + 1
        self.starts = np.append(0, self.ends[:-1])
        self.lines = np.append(1, last_lines[:-1] + 2)
        count_before = np.flatnonzero(text == ord(separator)).searchsorted
        inside = np.append(0, np.cumsum(count_before(quotes[1::2]) - count_before(quotes[::2])))
        separators = count_before(self.ends) - inside[quotes.searchsorted(self.ends) // 2]
        self.lengths = np.diff(separators, prepend=0) + 1

        blanks = f' \t"\u00a0{separator}\r\n'.encode()
        is_ink = bytes(byte not in blanks for byte in range(256))
        has_ink = np.frombuffer(self.data.translate(is_ink), bool)
        self.filled: Positions = np.flatnonzero(np.logical_or.reduceat(has_ink, self.starts))
        if not len(self.filled):
            raise TableError("The file is empty.")
        self.width = int(self.lengths[self.filled].max())
        check_cells(len(self.filled) * self.width, self.width)

    def _quotes_around_cells(self, text: NDArray[np.uint8], breaks: Positions) -> Positions:
        quotes = np.flatnonzero(text == QUOTE)
        outside = text[np.append(quotes[::2] - 1, quotes[1::2] + 1)]
        if len(quotes) % 2 == 0 and np.isin(outside, [ord(self.separator), QUOTE, LF, CR]).all():
            return quotes
        # Some quote is inside a cell, as in 5" nail, or is never closed.
        edge = re.escape(self.separator) + r"\r\n"
        in_quotes = re.compile(rf'(?<![^{edge}]) *(")(?:[^"]+|"")*+(" *(?=[{edge}]))?'.encode())
        found = []
        for cell in in_quotes.finditer(self.data):
            if not cell[2]:
                raise TableError(
                    f"The row on line {breaks.searchsorted(cell.start()) + 1} has an unmatched "
                    'quote. Put the whole cell in quotes, and write one inside it as "".'
                )
            found += [cell.start(1), cell.start(2)]
        return np.array(found, dtype=np.intp)

    def cells(self, rows: Positions) -> Texts:
        """A few rows as a rectangle of text."""
        return np.array(list(self.parse(rows, range(self.width)).values())).T

    def parse(
        self, rows: Positions, columns: Collection[int], numeric: Collection[int] = (),
        decimal: str = ".",
    ) -> dict[int, NDArray[Any]]:  # fmt: skip
        """These columns as text, or for those in `numeric`, as numbers if pandas finds them so."""
        width = max(self.width, int(self.lengths[rows].max()))
        is_apart, view = np.diff(rows) > 1, memoryview(self.data)
        firsts, lasts = rows[np.append(True, is_apart)], rows[np.append(is_apart, True)]
        runs = (view[a:b] for a, b in zip(self.starts[firsts], self.ends[lasts], strict=True))
        return split(runs, self.separator, width, columns, numeric, decimal)

    def quote(self, row: int) -> str:
        return quoted(" ".join(" ".join(self.cells(np.array([row]))[0]).split()))

    def note_skipped(self, rows: Positions, what: str) -> None:
        if len(rows):
            first = f", from line {self.lines[rows[0]]}: {self.quote(rows[0])}"
            self.log.change("", f"Skipped {counted(len(rows), 'line')} {what}", first)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TableError(
            f"The file holds more than the limit of {MAX_BYTES // 10**6} MB, once unpacked. "
            "Save fewer rows or columns."
        )


def check_cells(count: int, columns: int = 0) -> None:
    if count > MAX_CELLS or columns > MAX_COLUMNS:
        raise TableError(
            f"The table is past the limit of {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns, "
            "empty ones included. Save fewer rows or columns."
        )
