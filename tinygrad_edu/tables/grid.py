"""What every file is turned into first: a rectangle of text cells."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 500_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 20_000

Texts = NDArray[np.object_]
Mask = NDArray[np.bool_]


class TableError(ValueError):
    """A file is not a table, is too large, or can be read in more than one way."""


@dataclass
class Grid:
    cells: Texts  # short rows are padded with ""
    lines: NDArray[np.intp]  # where each row starts in the file, counted from 1
    lengths: NDArray[np.intp]  # how many cells each row had before padding
    decimal: str | None  # the mark that settles 1,234 and 1.234, if the file shows one
    notes: list[str] = field(default_factory=list)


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


def quote(text: str) -> str:
    """A user's text for a message: on one line, and cut short if it is long."""
    return repr(text if len(text) <= 50 else text[:47] + "...")
