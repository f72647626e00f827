"""Reading what a class handed in: the files that sheets save, and spreadsheets of answers."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...tables import TableError, read_cells
from ...tables.words import fold
from ...text import listed, printable, quoted
from ..marking import read_number
from .problem import Copy, Student, Worksheet
from .roster import as_name, column_called, students_in

LARGEST_FILE = 100_000  # bytes. A sheet saves about a thousand.
_SPREADSHEETS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".gz")
_COPY = ("copy", "copy number", "copy no", "sheet", "sheet number")


class HandIn(NamedTuple):
    copy: Copy
    name: str
    answers: dict[str, str]  # as typed, for each field that was asked
    source: str
    notes: tuple[str, ...] = ()


class Reader:
    """`unmarked` lists what is nobody's answers, and `notes` says how spreadsheets were read."""

    def __init__(self, worksheet: Worksheet, **reading: Any) -> None:
        self.worksheet, self.reading = worksheet, reading
        self.fields = [name for question in worksheet.questions for name in question.fields]
        self.unmarked: list[str] = []
        self.notes: list[str] = []
        self._known_as: dict[str, list[Copy]] = defaultdict(list)
        for copy in worksheet.copies:
            for key in set(map(_loosely, copy.student)) - {""}:
                self._known_as[key].append(copy)

    def read(self, paths: Iterable[Path]) -> Iterator[HandIn]:
        files: dict[Path, tuple[Path, bool]] = {}  # each once, and whether it was named itself
        for path in paths:
            if not path.exists():
                raise FileNotFoundError(f"There is no file or folder {path}. Check its name.")
            for file in filter(Path.is_file, sorted(path.rglob("[!.]*"))):
                files.setdefault(file.resolve(), (file, False))
            if not path.is_dir():
                files[path.resolve()] = path, True
        for path, was_named in files.values():
            if was_named and _is_spreadsheet(path):
                try:
                    yield from self._spreadsheet(path)
                except TableError as error:
                    raise TableError(f"{path}: {error}") from None
                continue
            try:
                yield self._saved_file(path)
            except (ValueError, OSError) as error:  # one student's file must not stop the class
                self.unmarked.append(f"{printable(str(path), 200)}: {error}")

    def _saved_file(self, path: Path) -> HandIn:
        try:
            with path.open("rb") as file:
                saved = json.loads(file.read(LARGEST_FILE))
            worksheet, number, name = saved["worksheet"], saved["copy"], saved["name"]
            answers = {x: str(saved["answers"].get(x, "")) for x in self.fields}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            fault = 'It is not a file from a sheet\'s "Save my answers".'
            remedy = " To mark a spreadsheet, name it in the command." * _is_spreadsheet(path)
            raise ValueError(fault + remedy) from None
        if worksheet != self.worksheet.fingerprint:
            raise ValueError("It is from another worksheet.")
        return self._hand_in(str(number), Student(as_name(str(name))), answers, path.name)

    def _spreadsheet(self, path: Path) -> Iterator[HandIn]:
        cells = read_cells(path, as_is=True, **self.reading)  # no row may be lost
        self.notes += [f"{path}: {note}" for note in cells.attrs["notes"]]
        columns = self._columns(cells.attrs["header"], list(cells.columns), path)
        numbers, students = column_called(cells, _COPY), students_in(cells)
        if not (numbers or (students and self._known_as)):
            raise TableError("No column says whose answers are whose. Add one called copy.")
        for at, (line, row) in enumerate(cells.iterrows()):
            answers = {name: row[column] for name, column in columns.items()}
            if not "".join(answers.values()).strip():
                continue  # a line of the class list, for someone who handed nothing in
            source, student = f"{path.name}, line {line}", students[at] if students else Student()
            try:
                yield self._hand_in(row[numbers] if numbers else "", student, answers, source)
            except ValueError as error:
                self.unmarked.append(f"{source}: {error}")

    def _columns(self, written: list[str], names: list[str], path: Path) -> dict[str, str]:
        """For each field that the spreadsheet has, the name of its column."""
        columns: dict[str, str] = {}
        asked, variables = listed(self.fields[::-1], 12), self.worksheet.copies[0].values
        for heading, name in zip(written, names, strict=True):
            plain = _as_field(heading)
            if plain.partition("[")[0] in variables:
                continue  # a variable's own column, as in the key
            alike = [x for x in self.fields if x.casefold() == plain.casefold()]
            alike = [plain] if plain in alike else alike
            if len(alike) == 1 and columns.setdefault(alike[0], name) != name:
                raise TableError(f"There are two columns for {alike[0]}. Delete one.")
            if len(alike) != 1 and re.match("d.*/d", plain, re.IGNORECASE):
                raise TableError(f"The column {quoted(heading)} is none of {asked}.")
        if not columns:
            raise TableError(f"No column has answers. Give them headings from {asked}.")
        for question in self.worksheet.questions:
            lacking = [x for x in question.fields if x not in columns]
            if 0 < len(lacking) < len(question.fields):
                raise TableError(f"There is no column for {listed(lacking)}. Add the whole array.")
            if lacking and question.node in variables:
                self.notes.append(f"{path}: {question.heading} has no column, and is not marked.")
        return columns

    def _hand_in(self, written: str, who: Student, answers: dict[str, str], source: str) -> HandIn:
        copies, last = self.worksheet.copies, len(self.worksheet.copies)
        theirs = self._known_as.get(_loosely(who.id)) or self._known_as.get(_loosely(who.name), [])
        if written.strip():
            number = read_number(re.sub(r"(?i)^\s*(copy|#|')", "", written))
            if number is None or number not in range(1, last + 1):
                raise ValueError(f"There is no copy {quoted(written)}. They go from 1 to {last}.")
            copy = copies[int(number) - 1]
        elif len(theirs) == 1:
            copy = theirs[0]
        elif not theirs:
            raise ValueError(
                f"Nobody in key.csv has the name or id {quoted(who.id or who.name)}. Write it as "
                "it is there, or give the number of the copy."
            )
        else:
            raise ValueError(f"It is not clear which copy {quoted(who.name)} had. Give its number.")
        owner = copy.student.name
        if who.name and owner and copy not in theirs:
            return HandIn(copy, who.name, answers, source, (f"this copy was set for {owner}",))
        return HandIn(copy, owner or who.name, answers, source)


def _is_spreadsheet(path: Path) -> bool:
    # A mail program may have made answers.json.txt of a saved file.
    return ".json" not in path.name.lower() and path.suffix.lower() in _SPREADSHEETS


def _loosely(name: str) -> str:
    """The words of a name, in any order. An apostrophe in front only keeps a cell as text, and
    without one a spreadsheet drops the zeros from an id such as 00123."""
    words = fold(name.removeprefix("'")).replace(",", " ").split()
    return " ".join(sorted(word.lstrip("0") or "0" for word in words))


def _as_field(heading: str) -> str:
    """∂L / ∂W[0, 1] is dL/dW[0][1]."""
    plain = "".join(heading.replace("∂", "d").split()).rstrip("=:")
    return re.sub(r"(?<=\d),(?=\d+\])", "][", plain)
