"""A whole table analysed: columns chosen, a model fitted, and scored on rows it has not seen."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...tables import Doubt, OpenQuestions, changes_of, readings_of
from ...text import joined, quoted
from ..data.coding import kind_of, learn_feature
from ..data.inputs import as_weights
from ..data.targets import holds_classes
from ..data.user_function import columns_of
from ..estimator import Estimator, check_number
from ..expression_regression import ExpressionRegression
from ..linear import LinearRegression, LogisticRegression
from ..nets import MLPClassifier, MLPRegressor
from ..remarks import Remarks
from .analysed_table import Analysis
from .column_choice import (
    LEAVE_IT_OUT,
    choose_levels,
    note_possible_codes,
    reason_to_leave_out,
)
from .few_rows import common_references, with_levels
from .held_out import hold_out

OVERFITTED = 0.15  # a fall in R² or in accuracy that is worth a warning


def analyse(
    table: pd.DataFrame,
    target: str,
    *,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    reference: Mapping[str, Any] | None = None,
    weights: str | None = None,
    classify: bool | None = None,
    class_weight: str | None = None,
    threshold: float = 0.5,
    model: str | None = None,
    start: Mapping[str, float] | None = None,
    hidden: Sequence[int] = (),
    l2: float = 0.0,
    missing: str = "drop",
    seed: int = 0,
    doubts: Sequence[Doubt] = (),
    wanted: Collection[str] = (),
) -> Analysis:
    """`table` is as `read_table` gives it, so its columns of text are meant as levels.

    `doubts` are the reader's. They stop the fit only if they are about rows or a column in use.
    No column in `wanted` is left out.
    """
    check_number("seed", seed, least=0, whole=True)
    read, table = table, table.copy(deep=False)
    table.attrs = {"readings": readings_of(read)}  # pandas copies these into every column
    remarks, categorical = Remarks(), [*categorical, *(reference or {})]
    if model is not None:
        if features or hidden or l2:
            raise ValueError("model= says what to fit, so leave out features=, hidden= and l2=.")
        features = columns_of(model, list(table.columns), start)
    elif start:
        raise ValueError("start= is for the parameters of model=. Give that too.")
    if weights in (target, *(features or ())):
        raise ValueError(f"{quoted(weights)} holds the weights, so it cannot also be fitted.")
    chosen = {target, weights, *categorical, *wanted}
    candidates = [] if features else [name for name in table.columns if name not in chosen]
    verdicts = {name: reason_to_leave_out(table[name]) for name in candidates}
    left_out = {name: reason for name, reason in verdicts.items() if isinstance(reason, str)}
    features = features or [n for n in table.columns if n not in (target, weights, *left_out)]
    used = [*features, target, weights or ""]
    doubts = [doubt for doubt in doubts if doubt.column in ("", *used)]
    if doubts := doubts + [doubt for doubt in verdicts.values() if isinstance(doubt, Doubt)]:
        if len(features) == 1:  # nothing would be left
            doubts[-1].answers.pop(LEAVE_IT_OUT, None)
        raise OpenQuestions(doubts)
    _tell_of_reading(read, used, remarks)
    if left_out:
        remarks.change(f"Left out {_with_reasons(left_out)}. To choose columns, pass features=.")
    if weights is not None and table[weights].dtype.kind == "f" and table[weights].hasnans:
        remarks.change(f"A gap in {quoted(weights)} counts as a weight of 0.")
        table = table.fillna({weights: 0})
    all_weights = as_weights(None if weights is None else table[weights], table, len(table))
    _check_choice(table, target, features, categorical, left_out)
    table = table[[*features, target]]
    if classify is None:
        classify = target in categorical or holds_classes(table[target])

    levels = choose_levels(table.iloc[:, :-1], categorical, remarks)
    needed = table if missing == "drop" else table[[target]]
    rows = needed.notna().all(axis=1).to_numpy() & (all_weights > 0)
    if l2 or hidden:  # these fits change with the reference, and a report must not use a rare one
        coded = [learn_feature(name, table[name][rows], name in levels) for name in features]
        reference = {**common_references(coded, table[rows]), **(reference or {})}
    options: dict[str, Any] = {"missing": missing, "categorical": levels, "reference": reference}
    if classify:
        options |= {"class_weight": class_weight, "threshold": threshold}
    elif class_weight or threshold != 0.5:
        raise ValueError("class_weight= and threshold= are for a target of classes. Omit them.")
    estimator: Estimator
    if model is not None:
        task = "classification" if classify else "regression"
        estimator = ExpressionRegression(model, start=start, task=task, **options)
    elif hidden:
        net = MLPClassifier if classify else MLPRegressor
        estimator = net(hidden=tuple(hidden), random_state=seed, l2=l2, **options)
    else:
        estimator = (LogisticRegression if classify else LinearRegression)(l2=l2, **options)

    estimator.fit_quietly(table.iloc[:, :-1], table[target], all_weights)
    found = Analysis(estimator, table, all_weights, rows, left_out, remarks, weights)
    if len(found.y) < 0.9 * (table[target].notna() & (all_weights > 0)).sum():
        remarks.note('Rows with gaps may differ from the rest. To keep them, pass missing="mean".')
    note_possible_codes(table.loc[rows, ~np.array(with_levels(estimator.fitted))], remarks)
    hold_out(found, seed)
    score = "accuracy" if classify else "r2"
    if found.held_out and found.held_out[score] < estimator.fitted.metrics[score] - OVERFITTED:
        remedy = "parameters" if model else f"columns or l2={10 * l2 or 0.1:g}"
        remarks.warn(
            "The model does much worse on held-out rows than on those it has seen. It may be "
            f"thrown by a few unusual rows, or overfitted. For the latter, try fewer {remedy}."
        )
    return found


def _tell_of_reading(table: pd.DataFrame, used: list[str], remarks: Remarks) -> None:
    for change in changes_of(table, used):
        remarks.change(change["text"], in_a_report=change["private"])
    changes = {change["text"] for change in changes_of(table, table.columns)}
    for note in table.attrs.get("notes", ()):
        if note not in changes:
            remarks.note(note, in_a_report="")  # it may quote any cell


def _with_reasons(left_out: dict[str, str]) -> str:
    return joined((f"{quoted(name)} ({reason})" for name, reason in left_out.items()), 20)


def _check_choice(
    table: pd.DataFrame, target: str, features: Sequence[str], categorical: Sequence[str],
    left_out: dict[str, str],
) -> None:  # fmt: skip
    if target in features:
        raise ValueError(f"{quoted(target)} is the target, so it cannot be a feature. Take it out.")
    if not features:
        why = f" Left out {_with_reasons(left_out)}; pass features= to use one." if left_out else ""
        raise ValueError(f"The table has no other column to predict {quoted(target)} from.{why}")
    if unused := [name for name in categorical if name not in (target, *features)]:
        raise ValueError(f"{quoted(unused[0])} is in categorical=, so add it to features= too.")
    if table[target].isna().all():
        raise ValueError(f"The target {quoted(target)} is empty. Choose another column.")
    if kind_of(table[target].dropna()) == "date":
        raise ValueError(f"The target {quoted(target)} holds dates. Turn them into numbers first.")
