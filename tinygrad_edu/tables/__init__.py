"""Read CSV files and workbooks as people really save them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .messages import Doubt, OpenQuestions, StrayCellWarning, TableError, changes_of
from .records import Reading, readings_of
from .words import find_column

if TYPE_CHECKING:
    from .new_rows import Column, conform, type_column
    from .reading import read_cells, read_table

__all__ = [
    "Column", "Doubt", "OpenQuestions", "Reading", "StrayCellWarning", "TableError", "changes_of",
    "conform", "find_column", "read_cells", "read_table", "readings_of", "type_column",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """These names need pandas. They load on first use, so that a browser can import the rest."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".reading" if "read" in name else ".new_rows", __name__), name)
