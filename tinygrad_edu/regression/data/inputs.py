"""What users pass as X, y and sample_weight, checked and turned into numbers."""

import difflib
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...engine import Array, Tensor
from ...tables import conform, readings_of
from ...text import counted, listed, quoted
from .coding import LARGEST, MAX_CODED_CELLS, Coding, Series, as_numbers, cell_at


def columns_for(coding: Coding, X: Any, model: str) -> pd.DataFrame:
    """The model's columns of new rows, made to mean what they meant in training."""
    table, named = as_table(X)
    if named and coding.named:
        require_columns(coding.names, list(table.columns), "The model needs the column")
        wanted = set(coding.names)
        refuse_repeats((n for n in table.columns if n in wanted), "X has more than one column")
        table = table[coding.names]
    elif table.shape[1] != len(coding.features):
        raise ValueError(
            f"X has {table.shape[1]} features, but {model} is expecting {len(coding.features)} "
            f"features as input: {listed(coding.names)}. Reshape your data: one row is [[a, b]]."
        )
    table.columns = pd.Index(coding.names)
    if any(feature.reading for feature in coding.features):
        table.attrs = {"readings": readings_of(X)}
        columns = {
            f.name: conform(table[f.name], f.reading, f.levels).array for f in coding.features
        }
        table = pd.DataFrame(columns, table.index, copy=False)
    if coding.missing == "raise":
        refuse_gaps(table, "Fill it in, or fit with")
    return table


def as_table(X: Any) -> tuple[pd.DataFrame, bool]:
    """X with text as its column names, and whether those are the user's own."""
    X = _unwrapped(X)
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame | pd.Series):  # another library's
        X = {name: np.asarray(X[name]) for name in X.columns}
    is_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if not (is_records or isinstance(X, pd.DataFrame | pd.Series | Mapping)):
        X = _as_array(X, "X")
    named = X.name is not None if isinstance(X, pd.Series) else not isinstance(X, np.ndarray)
    table = pd.DataFrame(X, copy=False)  # a new one, so that the user's own keeps its names
    if isinstance(X, np.ndarray) and X.dtype == object:  # pandas 2 would copy numbers too
        table = table.infer_objects()
    if not table.shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    table.columns = pd.Index([str(name) if named else f"x{name}" for name in table.columns])
    return table, named


def as_column(values: Any, name: str, X: Any, rows: int) -> Series:
    """One value for each of the rows of X, paired with them by position."""
    if values is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    values = _unwrapped(values)
    labelled = isinstance(values, pd.Series | pd.DataFrame)
    if not labelled and not isinstance(values, pd.Categorical):
        values = _as_array(values, name)
    frame = pd.DataFrame(values, copy=False).infer_objects()
    if frame.shape != (rows, 1):
        raise ValueError(
            f"X has {counted(rows, 'row')}, but {name} has shape {np.shape(values)}. "
            "Give one value for each row."
        )
    if labelled:
        for part in X.values() if isinstance(X, Mapping) else [X]:
            if isinstance(part, pd.Series | pd.DataFrame):
                _check_same_order(part.index, frame.index, name)
    column = frame.iloc[:, 0]
    return column if isinstance(column.name, str) else column.rename(name)


def _check_same_order(ours: "pd.Index[Any]", theirs: "pd.Index[Any]", name: str) -> None:
    """If the index pairs the rows otherwise than their order does, either may be what is meant."""
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return
    shared = theirs.isin(ours)
    renumbered = any(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs))
    if shared.all() or (shared.any() and not renumbered):
        raise ValueError(
            f"The index of {name} puts its rows in another order than that of X. To pair them by "
            f"index, pass {name}.loc[X.index]. To pair them by position, pass {name}.to_numpy()."
        )


def as_weights(sample_weight: Any, X: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    column = as_column(sample_weight, "sample_weight", X, rows)
    subject = f"The column of weights, {quoted(column.name)},"
    weights = as_numbers(column, "number", subject)
    if (wrong := ~((weights >= 0) & (weights <= LARGEST))).any():
        found = cell_at(column, wrong.argmax())
        raise ValueError(f"{subject} has {found}. Each must be a number from 0 to {LARGEST}.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. Give some rows a weight above zero.")
    return weights


def _unwrapped(values: Any) -> Any:
    if hasattr(type(values), "toarray"):
        if math.prod(values.shape) > MAX_CODED_CELLS:
            raise ValueError(
                f"A sparse matrix of shape {values.shape} is past the limit of {MAX_CODED_CELLS:,} "
                "cells. Pass the columns of levels as they are, with no encoder before them."
            )
        return values.toarray()
    return values.value if isinstance(values, Tensor) else values


def _as_array(values: Any, name: str) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length. Use NaN for gaps.") from None
    if array.dtype.kind == "U":  # keep the numbers in [[1.5, "a"]] from becoming text
        array = np.asarray(values, dtype=object)
    if array.ndim not in (1, 2) and not array.dtype.names:
        raise ValueError(f"{name} must have one row for each case, but has shape {array.shape}.")
    return array


def refuse_gaps(cells: "pd.DataFrame | Series", remedy: str) -> None:
    if cells.isna().to_numpy().any():
        table = pd.DataFrame(cells)
        gaps = table.isna().to_numpy()
        row, column = divmod(int(gaps.argmax()), gaps.shape[1])
        raise ValueError(
            f"Column {quoted(table.columns[column])} has a missing value (NaN) in row "
            f'{quoted(table.index[row])}. {remedy} missing="drop" or missing="mean".'
        )


def refuse_repeats(names: Iterable[str], problem: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{problem} {listed(repeated)}. Rename or remove one.")


def require_columns(wanted: Iterable[str], present: list[str], problem: str) -> None:
    if absent := sorted(set(wanted) - set(present)):
        close = difflib.get_close_matches(absent[0], present, n=1)
        advice = f"Did you mean {quoted(close[0])}?" if close else f"It has {listed(present)}."
        raise ValueError(f"{problem} {listed(absent)}, which X lacks. {advice}")
