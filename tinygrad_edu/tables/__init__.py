"""Read CSV, TSV and xlsx files as people really save them. Importing this loads pandas."""

from .columns import Column, type_column
from .grid import TableError
from .reading import StrayCellWarning, read_cells, read_table
from .words import find_column

__all__ = [
    "Column",
    "StrayCellWarning",
    "TableError",
    "find_column",
    "read_cells",
    "read_table",
    "type_column",
]
