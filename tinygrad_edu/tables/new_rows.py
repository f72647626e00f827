"""One column at a time: typing its cells, and holding new rows to the record of earlier ones."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..text import quoted
from .cells import Cells
from .columns import ColumnReader
from .dates import in_century
from .levels import levels_of
from .messages import OpenQuestions, TableError
from .numerals import unit_key
from .options import Options, number_or_word
from .records import Kind, Reading, readings_of


@dataclass
class Column:
    values: "pd.Series[Any]"
    kind: Kind
    strays: "pd.Series[str]"  # the cells that are not of this kind, and are gaps in `values`
    notes: list[str]
    reading: Reading


def as_series(values: NDArray[Any], kind: Kind) -> "pd.Series[Any]":
    """What a ColumnReader has read, in its pandas type."""
    if kind == "number":
        may_be_whole = values.dtype.kind == "f" and not (values[:100] % 1).any()
        if may_be_whole and ((values == np.round(values)) & (np.abs(values) < 2**53)).all():
            values = values.astype(np.int64)
    elif kind == "boolean":
        return pd.Series(values).astype("boolean" if np.isnan(values).any() else bool)
    # Text takes the type that this version of pandas uses for it.
    dtype = pd.Series([""]).dtype if values.dtype == object else None
    return pd.Series(values, dtype=dtype, copy=False)


def type_column(
    cells: "pd.Series[str]", *, kind: Kind | None = None, levels: Collection[str] = (),
    like: Reading | None = None, **options: Any,
) -> Column:  # fmt: skip
    """Type one column of `read_cells`: as `kind`, by the record `like`, or as its cells suggest.

    A "category" has gaps marked and spellings merged, into `levels` where those are given.
    "text" stays as written, but for stray spaces. The `options` are those of `read_table`.
    """
    told, habits = Options(**options), cells.attrs.get("habits", {})
    told.match_names([*{str(cells.name), *cells.attrs.get("names", ())}])
    reader = ColumnReader(str(cells.name), cells.index.to_numpy(), told, habits, like or {})
    texts = Cells(cells.to_numpy(dtype=object, na_value=""))
    values = as_series(reader.read(texts, kind, levels), reader.reading["kind"]).copy()
    if reader.log.doubts:
        raise OpenQuestions(reader.log.doubts)
    values.index, values.name = cells.index, cells.name
    check_unit(values, reader.reading, reader.like)
    strays = cells.iloc[reader.strays]
    return Column(values, reader.reading["kind"], strays, reader.log.notes, reader.reading)


def conform(
    column: "pd.Series[Any]", kept: Reading, levels: Collection[str] = ()
) -> "pd.Series[Any]":
    """A column of new rows, made to mean what the column with the record `kept` meant.

    Text is typed by the record, its codes become gaps, and two-digit years move to its century.
    Another unit is refused, and so is a column that was read with other guesses.
    """
    if not kept:
        return column
    name, own = quoted(str(column.name)), readings_of(column).get(str(column.name), {})
    is_text = pd.api.types.infer_dtype(column) == "string"
    if is_text and kept.get("kind") in ("number", "date", "duration"):
        typed = type_column(column, like=kept)
        if len(typed.strays):
            raise TableError(
                f"Column {name} should hold {typed.kind}s, but has {quoted(typed.strays.iloc[0])} "
                f"in row {typed.strays.index[0]}. Correct it."
            )
        return typed.values

    check_unit(column, own, kept)
    low, high = kept.get("span", (0, 0))
    were_data = (
        code in kept.get("not_missing", ()) if isinstance(code, str) else low <= code <= high
        for code in {*own.get("missing", ())} - {*kept.get("missing", ())}
    )
    marks = {own.get("decimal"), kept.get("decimal")} - {None}
    has_other_mark = own.get("guessed") and len(marks) > 1
    if has_other_mark or (any(were_data) and column.hasnans):
        guess = "decimal mark" if has_other_mark else "codes for gaps"
        raise TableError(
            f"Column {name} was read with a guess at its {guess}, and the model's table was read "
            "otherwise. Read the new file with read_table(path, like=model)."
        )
    if own.get("guessed") and "first_year" in kept and column.dtype.kind == "M":
        column = in_century(column, kept["first_year"])
    if "replace" in kept and "replace" not in own:
        new = kept["replace"].items()
        column = column.replace({old if is_text else number_or_word(old): to for old, to in new})
    if is_text and own.get("kind") == kept.get("kind") == "category" and not kept.get("as_is"):
        found = levels_of(column.dropna().unique(), {*levels, *kept.get("not_missing", ())}, True)
        merges = not kept.get("minds_case")
        column = column.map({a: b if merges or b is None else a for a, b in found.items()})
    gaps = kept.get("missing")
    return column.mask(is_gap) if gaps and (is_gap := column.isin(gaps)).any() else column


def check_unit(values: "pd.Series[Any]", own: Reading, kept: Reading) -> None:
    """A plain 5 may stand for 5 kg. For 5%, it may as well be 0.05."""
    units = own.get("unit", ""), kept.get("unit", "")
    matters = own and kept and (all(units) or "%" in units)
    if matters and unit_key(units[0]) != unit_key(units[1]) and values.notna().any():
        given, fitted = (unit or "plain numbers" for unit in units)
        raise TableError(
            f"Column {quoted(str(values.name))} is in {given}, but the model was fitted in "
            f"{fitted}. Give it in {fitted}."
        )
