"""What the user has said about a file. It comes before any evidence in the file itself."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .cells import Mask, Positions
from .dates import ORDERS
from .messages import TableError
from .words import find_column

Names = str | Iterable[str] | Callable[[list[str]], Iterable[str]]  # which picks from all names
Lines = int | str | Iterable[int | str]
BY_COLUMN = ("text", "categorical", "keep", "gaps", "hours", "minutes", "replace")


@dataclass(kw_only=True)
class Options:
    """The keywords of `read_table`. docs/tables.md explains each."""

    separator: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing_codes: str | float | Iterable[str | float] | None = None
    as_is: bool = False
    keep_lines: Lines = ()
    skip_lines: Lines = ()
    text: Names = ()
    categorical: Names = ()
    keep: Names = ()
    gaps: Names = ()
    hours: Names = ()
    minutes: Names = ()
    replace: Mapping[str, Mapping[Any, str | float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"decimal= must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, *ORDERS):
            raise TableError(f"date_order= must be 'dmy', 'mdy' or 'ymd', not {self.date_order!r}.")
        if self.first_year is not None and self.first_year not in range(1000, 9900):
            raise TableError(f"first_year= must be a year such as 1930, not {self.first_year!r}.")
        if not isinstance(self.replace, Mapping) or not all(
            isinstance(cells, Mapping) for cells in self.replace.values()
        ):
            raise TableError("Write it as in replace={'dose': {'control': 0}}.")
        self.named: dict[str, list[str]] = {}
        codes = self.missing_codes
        if isinstance(codes, str):
            codes = [] if codes.lower() == "none" else codes.split(",")
        given = [number_or_word(code) for code in as_list(() if codes is None else codes)]
        self.gap_words = [code for code in given if isinstance(code, str)]
        self.gap_numbers = [code for code in given if not isinstance(code, str)]
        self.finds_codes = codes is None or bool(self.gap_words and not self.gap_numbers)
        self.is_kept, self.is_skipped = _among(self.keep_lines), _among(self.skip_lines)

    def match_names(self, columns: list[str]) -> None:
        """Fill `named` with the columns that each option names, spelled as in the file."""
        self.named = {option: chosen(getattr(self, option), columns) for option in BY_COLUMN}

    def replace_in(self, column: str) -> dict[str, float | str]:
        by_column = dict(zip(self.named["replace"], self.replace.values(), strict=True))
        return {str(a).strip(): number_or_word(b) for a, b in by_column.get(column, {}).items()}


def chosen(names: Names, columns: list[str]) -> list[str]:
    wanted, exact = names(columns) if callable(names) else as_list(names), set(columns)
    return [name if name in exact else find_column(columns, name) for name in wanted]


def as_list(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def number_or_word(value: object) -> float | str:
    text = "" if value is None else str(value).strip()
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else text


def _among(option: Lines) -> Callable[[Positions], Mask]:
    """A test of which lines are in a list such as "4,10-12"."""
    spans = []
    for part in filter(None, ",".join(map(str, as_list(option))).split(",")):
        if not (match := re.fullmatch(r" *(\d+)(?:-(\d+))? *", part)):
            raise TableError(f"Give lines as in 4,10-12, not as {part!r}.")
        spans.append((int(match[1]), int(match[2] or match[1]) + 1))
    firsts, stops = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return lambda lines: firsts.searchsorted(lines, "right") > stops.searchsorted(lines, "right")
