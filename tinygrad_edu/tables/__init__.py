"""Read CSV files and workbooks as people really save them. Importing this loads pandas."""

from .messages import Doubt, OpenQuestions, StrayCellWarning, TableError, changes_of
from .new_rows import Column, conform, type_column
from .reading import read_cells, read_table
from .records import Reading, readings_of
from .words import find_column

__all__ = [
    "Column", "Doubt", "OpenQuestions", "Reading", "StrayCellWarning", "TableError", "changes_of",
    "conform", "find_column", "read_cells", "read_table", "readings_of", "type_column",
]  # fmt: skip
