"""What the reader tells its user: errors, questions, and the changes that it made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from ..text import counted, listed


class TableError(ValueError):
    """A file is not a table, is too large, or can be read in more than one way."""


class StrayCellWarning(UserWarning):
    """Some cell in a column of numbers or dates could not be read, and became a gap."""


class Change(TypedDict):
    column: str  # or "" for a change to whole rows
    text: str
    private: str  # the same, with no cell or line of the file in it


@dataclass
class Doubt:
    """Something that the file does not settle."""

    column: str  # or "" if it is about whole rows
    problem: str
    answers: dict[str, str]  # for each thing that it could mean, the option that says so
    code: float | None = None  # the number, if it is about a code for a gap


class OpenQuestions(TableError):
    """Every doubt, in one message. `draft` is good only for choosing which columns to use."""

    def __init__(self, doubts: Sequence[Doubt], draft: Any = None) -> None:
        super().__init__(doubts, draft)
        self.doubts, self.draft = doubts, draft

    def __str__(self) -> str:
        lines = []
        for doubt in _with_one_code_asked_once(self.doubts):
            lines.append(doubt.problem)
            lines += [f"  {meaning}, pass {option}" for meaning, option in doubt.answers.items()]
        return "\n".join(lines)


def _with_one_code_asked_once(doubts: Sequence[Doubt]) -> Sequence[Doubt]:
    coded = [doubt for doubt in doubts if doubt.code is not None]
    if len(coded) < 2 or len({doubt.code for doubt in coded}) > 1:
        return doubts
    problem = (
        f"{coded[0].problem} So it is in {listed([doubt.column for doubt in coded[1:]])}. To "
        "answer for one column, name it in gaps= or in keep=."
    )
    answers = {
        "If it is the file's only code for a gap": f"missing_codes='{coded[0].code:.12g}'",
        "If every number is a real value": "missing_codes='none'",
    }
    return [Doubt("", problem, answers), *(doubt for doubt in doubts if doubt.code is None)]


@dataclass
class Log:
    notes: list[str] = field(default_factory=list)  # all that there is to say, changes included
    changes: list[Change] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def change(self, column: str, what: str, detail: str = "") -> None:
        """`what` must quote nothing from the rows. `detail` goes on from it, and may."""
        self.notes.append(f"{what}{detail}.")
        self.changes.append(Change(column=column, text=self.notes[-1], private=f"{what}."))


def changes_of(table: object, columns: Iterable[str]) -> list[Change]:
    """What `read_table` changed in the rows of a table, and in these of its columns."""
    wanted = {"", *columns}
    return [c for c in getattr(table, "attrs", {}).get("changes", ()) if c["column"] in wanted]


def in_rows(count: int, line: object) -> str:
    return f"on line {line}" if count == 1 else f"in {counted(count, 'row')}, first on line {line}"
