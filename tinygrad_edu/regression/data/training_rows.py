"""The rows that take part in a fit: chosen, checked and coded."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...engine import Array
from ...tables import changes_of, readings_of
from ...tables.options import as_list
from ...text import counted, joined, listed, quoted
from ..remarks import Remarks
from .coding import Coding, Feature, Series, cell_at, kind_of, learn_feature
from .inputs import as_column, as_table, as_weights, refuse_gaps, refuse_repeats, require_columns
from .targets import class_weights, classes_of, numeric_target

SPARSE_TERMS = 50  # with fewer, the zeros of the levels cost little


@dataclass
class Training:
    coding: Coding
    matrix: Array
    row_names: "pd.Index[Any]"
    target: str
    targets: Array  # numbers, or positions in `classes`
    classes: Array | None
    weights: Array  # the user's own, which the scores use
    shares: Array  # each row's part in the loss, class weights included. They add up to 1.
    precision: Array  # the relative rounding error of each term, as the user stored it
    why_no_errors: str  # if the usual standard errors would not hold for these rows
    remarks: Remarks  # the fit adds its own


def prepare(
    X: Any, y: Any, sample_weight: Any, missing: str, categorical: Any, reference: Any, *,
    classify: bool = False, class_weight: Any = None, intercept: bool = True,
    every_level: Collection[str] = (), may_be_sparse: bool = False,
) -> Training:  # fmt: skip
    """The columns in `every_level` get a term for their first level too."""
    table, named = as_table(X)
    refuse_repeats(table.columns, "X has more than one column called")
    target, weights = as_column(y, "y", X, len(table)), as_weights(sample_weight, X, len(table))
    first_levels = _first_levels(reference, [*table.columns, *[str(target.name)] * classify])

    remarks = Remarks()
    for change in (*changes_of(X, table.columns), *changes_of(y, [str(target.name)])):
        remarks.change(change["private"])  # these are saved with the model, so they quote no row
    used = _usable_rows(table, target, weights > 0, missing, remarks)
    if not used.all():
        if classify and missing == "drop":
            _check_classes_survive(table[weights > 0], target[weights > 0], remarks)
        table, target, weights = table[used], target[used], weights[used]
    shares, why_no_errors = weights / weights.sum(), ""

    chosen = _categorical_names(categorical, list(table.columns)) | first_levels.keys()
    chosen |= {name for name, reading in readings_of(X).items() if reading.get("categorical")}
    features = [learn_feature(str(name), column, name in chosen) for name, column in table.items()]
    for feature in features:
        feature.reading = readings_of(X).get(feature.name, {})
        feature.has_reference = feature.name not in every_level
        if feature.name in first_levels:
            first = feature.position_of(first_levels[feature.name], "reference=")
            feature.levels.insert(0, feature.levels.pop(first))
        if feature.kind == "text" and feature.name not in chosen:
            _check_for_numbers(feature, table[feature.name], remarks)
    if not intercept:
        _let_levels_stand_in_for_the_intercept(features, table)
    for feature in features if missing == "mean" else ():
        feature.learn_means(table[feature.name], shares)
    if dates := [f.name for f in features if f.kind in ("date", "duration") and not f.levels]:
        remarks.note(f"Time in {listed(dates)} is counted in days, and dates from 1970-01-01.")

    coding = Coding(features, named, missing)
    refuse_repeats(coding.terms, "Coding the levels gives two terms called")
    if filling := missing == "mean" and table.isna().any(axis=None):
        why_no_errors = 'Filled gaps are guesses, unlike the cells that missing="drop" keeps'
    mostly_zeros = len(coding.terms) >= max(SPARSE_TERMS, 10 * len(features))
    sparse = may_be_sparse and mostly_zeros and not filling
    matrix = coding.encode_sparse(table) if sparse else coding.encode(table)

    if classify:
        classes, targets = classes_of(target, first_levels.get(str(target.name)))
        if class_weight is not None:
            shares = shares * class_weights(class_weight, classes, targets, shares)[targets]
            shares /= shares.sum()
            why_no_errors = "With class_weight= a row counts as more or less than it was observed"
    else:
        classes, targets = None, numeric_target(target)
        if kind_of(target) == "duration":
            remarks.note(f"The target {quoted(target.name)} and its predictions are in days.")
    rounding = [np.finfo("f4" if t.type is np.float32 else "f8").eps for t in table.dtypes]
    precision = np.repeat(rounding, [len(feature.terms) for feature in features])
    return Training(
        coding, matrix, table.index, str(target.name), targets, classes, weights, shares,
        precision, why_no_errors, remarks,
    )  # fmt: skip


def _let_levels_stand_in_for_the_intercept(features: list[Feature], table: pd.DataFrame) -> None:
    """With no intercept, a level with no term would be predicted as 0. One column's levels
    together make up a constant, so only the first such column needs a term for each."""
    with_levels = [feature for feature in features if feature.levels]
    numbers = (table[f.name] for f in features if f.kind == "number" and not f.levels)
    if with_levels and not any(column.min() == column.max() != 0 for column in numbers):
        with_levels[0].has_reference = False


def _usable_rows(
    table: pd.DataFrame, target: Series, weighted: Array, missing: str, remarks: Remarks
) -> Array:
    if not len(table):
        raise ValueError("X has no rows. A fit needs at least one.")
    if not weighted.all():
        remarks.change(f"Left out {counted(np.sum(~weighted), 'row')} with a weight of 0.")
    if missing == "raise":
        for part in (table, target):
            refuse_gaps(part if weighted.all() else part[weighted], "Fill it in, or pass")
        return weighted

    names = [*table.columns, target.name]
    gaps = np.column_stack([table.isna(), target.isna()]) & weighted[:, None]
    fatal = gaps if missing == "drop" else gaps & (np.arange(len(names)) == len(names) - 1)
    used = weighted & ~fatal.any(axis=1)
    if not used.any():
        raise ValueError(
            f"Every row has a gap: {by_column(names, fatal)}. Leave out the emptiest columns, or "
            'pass missing="mean".'
        )
    if dropped := np.sum(weighted & ~used):
        remarks.change(
            f"Dropped {dropped:,} of {counted(weighted.sum(), 'row')} for their gaps: "
            f"{by_column(names, fatal)}."
        )
    if (empty := gaps[used].all(axis=0)).any():
        raise ValueError(f"Column {quoted(names[empty.argmax()])} is empty. Leave it out.")
    if gaps[used].any():
        remarks.change(f"Filled gaps with the column's mean: {by_column(names, gaps[used])}.")
    return used


def by_column(names: list[Any], gaps: Array) -> str:
    """Such as "7 in 'age' and 2 in 'town'"."""
    counts = gaps.sum(axis=0)
    order = np.argsort(-counts, kind="stable")
    return joined((f"{counts[i]:,} in {quoted(names[i])}" for i in order if counts[i]), 20)


def _check_classes_survive(table: pd.DataFrame, target: Series, remarks: Remarks) -> None:
    gaps, known = table.isna().to_numpy(), target.notna().to_numpy()
    kept = target[known & ~gaps.any(axis=1)].unique()
    lost = known & ~target.isin(kept).to_numpy()
    if lost.any():
        cause = (
            f"has a gap ({by_column(list(table.columns), gaps[lost])}), so dropping those rows "
            f"leaves {'only one class' if len(kept) == 1 else 'that class out'}. Leave out the "
            'column, or pass missing="mean".'
        )
        problem = f"Every row of class {listed(target[lost].unique())} {cause}"
        if len(kept) == 1:
            raise ValueError(problem)
        remarks.warn(problem, in_a_report=f"Every row of some class {cause}")


def _first_levels(reference: Any, names: list[str]) -> dict[str, Any]:
    if not isinstance(reference, Mapping | None):
        raise ValueError('reference= gives a level for a column, as in {"town": "Ely"}.')
    first_levels = {str(name): level for name, level in (reference or {}).items()}
    require_columns(first_levels, names, "reference= names")
    return first_levels


def _categorical_names(categorical: Any, names: list[str]) -> set[str]:
    """Columns are given by name or, where no column has that name, by position."""
    chosen = set()
    for item in as_list(() if categorical is None else categorical):
        if isinstance(item, bool | np.bool_):
            raise TypeError("categorical= lists names or positions of columns, not True or False.")
        by_position = isinstance(item, Integral) and str(item) not in names
        chosen.add(names[item] if by_position and -len(names) <= item < len(names) else str(item))
    require_columns(chosen, names, "categorical= names")
    return chosen


def _check_for_numbers(feature: Feature, column: Series, remarks: Remarks) -> None:
    """A stray "?" turns a column of numbers into text, which must not pass for levels unnoticed."""
    cells = column.dropna()
    numbers = pd.to_numeric(cells.astype(str), errors="coerce")
    words = numbers.isna().to_numpy()
    is_padded = any(level[:1] == "0" and level[1:].isdigit() for level in feature.levels)
    if words.mean() >= 0.5 or is_padded or isinstance(column.dtype, pd.CategoricalDtype):
        return
    problem = f"Column {quoted(feature.name)} holds numbers as text"
    if words.any():
        problem += f", and also {cell_at(cells, words.argmax())}"
    remedy = 'Convert it with pd.to_numeric(errors="coerce"), or name it in categorical=.'
    if numbers.nunique() > 10 and words.mean() < 0.2:
        raise ValueError(f"{problem}. {remedy}")
    tell = remarks.warn if words.any() or (numbers % 1).any() else remarks.note
    tell(f"{problem}, so each value is taken as a level. {remedy}")
