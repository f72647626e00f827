"""The record of how a column was read, so that new rows can be read in the same way."""

from collections.abc import Mapping
from typing import Literal, Self, TypedDict

Kind = Literal["number", "date", "duration", "boolean", "category", "text"]


class Reading(TypedDict, total=False):
    """How one column was read. It is a plain dict, ready for JSON. Keys that say nothing are
    left out, so `{}` is the record of a column that came from no file."""

    kind: Kind
    decimal: str  # "." or ","
    unit: str  # such as "kg", if the cells had one
    date_order: str  # "dmy", "mdy" or "ymd", if the spelling needed one
    first_year: int  # two-digit years fall in the hundred years that start here
    short_times: str  # "h:mm" or "m:ss", for durations such as 3:10
    guessed: bool  # whether the values rest on one of these choices that the file does not prove
    missing: list[float | str]  # codes that stand for a gap, such as -999
    not_missing: list[str]  # what looks like such a code but is a level, such as "null"
    replace: dict[str, float | str]  # the values that the user gave to words
    minds_case: bool  # whether NP and np were two levels. In formats 1 and 2 they never were.
    categorical: bool  # whether the user said that its cells are levels
    as_is: bool  # whether the user asked that nothing in it be changed
    span: list[float]  # roughly where its numbers lay, as new rows may be too few to show a code


class Habits(TypedDict, total=False):
    """What a whole file shows, for the columns whose own cells leave a doubt."""

    decimal: str | None  # the mark that its cells prove
    point_is_usual: bool  # whether a file of this sort would have decimal points
    has_points: bool  # whether some column proves a decimal point
    by_commas: bool  # whether commas separate its cells
    na_is_gap: bool  # whether some column uses NA for a gap


class Readings(dict[str, Reading]):
    """The records of a table, by column name."""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas would copy every column's record whenever one column is selected

    def __eq__(self, other: object) -> bool:
        """`pd.concat` keeps the records only if they are equal, which spans need not be."""
        return isinstance(other, dict) and _without_spans(self) == _without_spans(other)


def _without_spans(readings: Mapping[str, Reading]) -> object:
    return {name: {**reading, "span": None} for name, reading in readings.items()}


def readings_of(source: object) -> Mapping[str, Reading]:
    """The records of a table or column from `read_table`, or of a model that was fitted on one."""
    attrs = getattr(source, "attrs", None)
    found = attrs.get("readings") if isinstance(attrs, dict) else getattr(source, "readings_", None)
    return found or {}
