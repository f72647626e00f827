"""What to do with a table when told only its target: which columns to use, and how."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...tables import Doubt, readings_of
from ...tables.words import TIME_NAME
from ...text import listed, quoted
from ..data.coding import MAX_LEVELS, Series, kind_of
from ..remarks import Remarks

LEAVE_IT_OUT = "To leave it out"
# Run together with "id", only a thing that gets numbered makes an identifier: "paid" is none.
_SURELY_AN_ID = re.compile(
    r"(?i)(row|record|object|case|item|order|user|cust|customer|client|passenger|patient|person"
    r"|student|subject|emp|employee|product|sample|store)?[\W_]?(uu)?id"
)
_MAYBE_AN_ID = re.compile(r"(?i:[\W_](id|uuid)$|^id[\W_])|[a-z](Id|ID)$")
_ROW_NUMBER = re.compile(r"(?i)index|row( ?(number|names?))?|no\.?|nr\.?|#|column 1|unnamed: 0")
_FIGURES = r"[$€£Q]?\d{1,4}(\W|\W?[QW])\d{1,4}[kM]?"  # such as 2020Q1, 10-20 or $1.2M
_CODE = re.compile(r"(?i)(^|[\W_])((zip|post|postal|area|fips)[\W_]?code|zip|fips)s?$")


def choose_levels(X: pd.DataFrame, categorical: Collection[str], remarks: Remarks) -> list[str]:
    """The columns to take as categories."""
    codes = [name for name in X.columns if name not in categorical and _is_a_place_code(X[name])]
    if codes:
        remarks.note(f"Taken as categories, because they are named as codes: {listed(codes)}.")
    chosen = {*categorical, *codes}
    return [name for name in X.columns if name in chosen or kind_of(X[name].dropna()) == "text"]


def _is_a_place_code(column: Series) -> bool:
    name = re.sub("([a-z])([A-Z])", r"\1 \2", str(column.name))  # homeZip
    return bool(_CODE.search(name)) and column.dtype.kind in "fiu" and not (column % 1).any()


def note_possible_codes(quantities: pd.DataFrame, remarks: Remarks) -> None:
    if codes := [name for name, column in quantities.items() if _may_be_codes(column)]:
        remarks.note(
            f"Taken as quantities, though they hold only a few whole numbers: {listed(codes)}. "
            "Name any that are codes or classes in categorical=."
        )


def _may_be_codes(column: Series) -> bool:
    known = column.dropna()
    whole = kind_of(known) == "number" and not (known % 1).any()
    return whole and 2 < known.nunique() <= min(10, len(known) / 3)


def reason_to_leave_out(column: Series) -> str | Doubt | None:
    """A reason, or a question if it may be the time or a measurement, or None to use the column."""
    known, name = column.dropna(), str(column.name)
    reading = readings_of(column).get(name, {})
    kind, distinct = kind_of(known), known.nunique()
    is_time = bool(TIME_NAME.search(re.sub("([a-z])([A-Z])", r"\1 \2", name)))
    leave = {LEAVE_IT_OUT: f"exclude={name!r}"}
    as_levels = {"To take it as levels": f"categorical={name!r}"}
    if 3 * len(known) < 2 * len(column):
        reason = f"{100 * (len(column) - len(known)) // len(column)}% empty"
        if not len(known) or not TIME_NAME.fullmatch(name):
            return reason
        problem = f"Column {quoted(name)} may be the time, but is {reason}."
        answers = leave | {"To use it": f"keep={name!r}"}
    elif kind == "text" or _is_a_place_code(known):
        many = distinct > MAX_LEVELS or (distinct > 20 and 5 * distinct > len(known))
        is_kept = reading.get("kind") == "text" and reading.get("as_is")
        if is_kept or not (many or (distinct > 3 and 2 * distinct > len(known))):
            return None
        if not (is_time or known[:20].astype(str).str.fullmatch(_FIGURES).all()):
            return f"an identifier or free text, with {distinct:,} different values"
        problem = (
            f"Column {quoted(name)} may be the time or a quantity, but has text such as "
            f"{quoted(known.iloc[0])}. To fit a trend, write it as numbers or dates."
        )
        answers = leave | (as_levels if distinct <= MAX_LEVELS else {})
    elif kind != "number" or (known % 1).any() or is_time:
        return None
    elif _ROW_NUMBER.fullmatch(name) and known.is_monotonic_increasing and known.is_unique:
        return "an identifier"
    elif distinct <= 2 or not (_SURELY_AN_ID.fullmatch(name) or _MAYBE_AN_ID.search(name)):
        return None
    elif _SURELY_AN_ID.fullmatch(name) or known.max() >= 1000 or np.ptp(known) < distinct:
        return "an identifier"
    else:  # such as a pipe's inner diameter
        problem = f"Column {quoted(name)} is named like an identifier, but could be a quantity."
        answers = leave | as_levels | {"If it is a quantity": f"keep={name!r}"}
    return None if reading.get("as_is") else Doubt(name, problem, answers)
