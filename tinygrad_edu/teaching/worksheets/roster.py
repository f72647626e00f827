"""Reading a class list, and finding the columns of any spreadsheet that say who is who."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ...tables import TableError, find_column, read_cells
from ...tables.words import name_key, tidy
from ...text import listed, printable, quoted
from .problem import Student

LONGEST = 80  # characters of a name; more is a sign of the wrong column
# Headings that class lists use, the best first.
_WHOLE_NAME = (
    "full name", "student name", "name", "names", "student", "students", "pupil", "nom", "nombre",
    "nome", "naam", "namn", "navn",
)  # fmt: skip
_FIRST_NAME = ("first name", "given name", "forename", "vorname", "prénom")
_LAST_NAME = ("last name", "family name", "surname", "nachname", "name", "nom")
_ID = ("id", "student id", "student number", "id number", "username", "email", "email address")


def read_roster(path: Path, column: str | None, **reading: Any) -> tuple[list[Student], list[str]]:
    """The students, and notes on what was skipped. A bare list of names needs no heading."""
    cells = read_cells(path, **reading)
    students = students_in(cells, column)
    if students is None and len(cells.columns) == 1 and reading.get("header") is None:
        reading["header"] = 0
        cells = read_cells(path, **reading)
        students = students_in(cells, cells.columns[0])
    if students is None:
        raise TableError(
            f"Which column of {path} has the names? There are {listed(cells.columns)}. Choose "
            "with --names COLUMN. For a bare list of names with commas, add --separator tab."
        )
    lines: dict[Student, int] = {}
    for line, student in zip(cells.index, students, strict=True):
        if student.id and not student.name:
            raise TableError(f"Line {line} of {path} has no name. Fill it in, or delete the line.")
        if student.name and lines.setdefault(student, line) != line:
            raise TableError(
                f"{quoted(student.name)} is on lines {lines[student]} and {line} of {path}. Delete "
                "one, or tell them apart in a column called id."
            )
    if not lines:
        raise TableError(f"{path} has no names in it.")
    return list(lines), cells.attrs["notes"]


def students_in(cells: pd.DataFrame, column: str | None = None) -> list[Student] | None:
    """Who each row is about. None if no column is known to hold names."""
    first, last = column_called(cells, _FIRST_NAME), column_called(cells, _LAST_NAME)
    whole = find_column(cells.columns, column) if column else column_called(cells, _WHOLE_NAME)
    id_column = column_called(cells, _ID)
    is_split = first and last and not column
    parts = [first, last] if is_split else [whole or first or last or id_column]
    if parts == [None]:
        return None
    names = (" ".join(row) for row in cells[parts].to_numpy())
    # A spreadsheet may have made 101.0 of the id 101.
    ids = cells[id_column].str.removesuffix(".0") if id_column else [""] * len(cells)
    return [Student(as_name(name), as_name(id)) for name, id in zip(names, ids, strict=True)]


def column_called(cells: pd.DataFrame, headings: Iterable[str]) -> str | None:
    columns = {name_key(column).rstrip(":#"): column for column in reversed(cells.columns)}
    return next((columns[key] for key in map(name_key, headings) if key in columns), None)


def as_name(text: str) -> str:
    return printable(tidy(text), LONGEST)
