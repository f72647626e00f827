"""Levels that few rows have. The name or the coefficient of one can give a person away."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ...engine import Array
from ...text import quoted
from ..data.coding import RARE_ROWS, UNSEEN, Feature, kind_of, label_of, learn_feature
from ..estimator import Estimator
from ..results.fitted_curve import FittedCurve

ALIAS = "(rare "  # how the stand-in for a name begins


def rare_levels(feature: Feature, positions: Array) -> list[str]:
    counts = np.bincount(positions[positions >= 0], minlength=len(feature.levels))
    return [level for level, n in zip(feature.levels, counts, strict=True) if 0 < n < RARE_ROWS]


def common_references(X: pd.DataFrame, categorical: Collection[str]) -> dict[str, str]:
    """For each column whose first level is rare, the first that is not."""
    references = {}
    for name in X.columns:
        feature = learn_feature(name, X[name], name in categorical)
        rare = rare_levels(feature, feature.positions(X[name])) if feature.levels else []
        common = [level for level in feature.levels if level not in rare]
        if common and common[0] != feature.levels[0]:
            references[name] = common[0]
    return references


def _refuse_rare_terms(fitted: FittedCurve, feature: Feature, positions: Array) -> None:
    """A linear model's rare terms can be left out of a report. An expression's cannot."""
    in_use = {fitted.coding.terms[place] for place in fitted.curve.columns.values()}
    is_named = np.array([f"{feature.name}[{level}]" in in_use for level in feature.levels])
    counts = np.bincount(positions[positions >= 0], minlength=len(is_named))
    if any(0 < count < RARE_ROWS for count in (*counts[is_named], counts[~is_named].sum())):
        raise ValueError(
            f"The model sets apart fewer than {RARE_ROWS} rows by {quoted(feature.name)}, so its "
            "parameters would give them away in a report. Take that out of the model, or allow "
            "it with --show-rows."
        )


def _first_common_level(feature: Feature, rare: list[str]) -> str:
    """Against a rare reference, the intercept would be fitted to those few rows alone."""
    if len(rare) == len(feature.levels):
        raise ValueError(
            f"Every level of {quoted(feature.name)} has fewer than {RARE_ROWS} rows, so a report "
            "would give some of them away. Leave that column out, or allow it with --show-rows."
        )
    return next(level for level in feature.levels if level not in rare)


def with_rare_levels_renamed(
    estimator: Estimator, table: pd.DataFrame, used: Array
) -> tuple[pd.DataFrame, Estimator, frozenset[str]]:
    """The table with its rare levels and classes renamed, an estimator to fit to it, and their
    terms. Fitting afresh is the sure way to keep the old names out of every message."""
    fitted, renamed, unnamed, reference = estimator.fitted, {}, set(), {}
    features = [feature for feature in fitted.coding.features if feature.levels]
    if fitted.classes is not None:
        classes = fitted.classes.tolist()
        features.append(
            Feature(fitted.target, kind_of(pd.Series(classes)), [*map(label_of, classes)])
        )
    any_rare = False
    for feature in features:
        positions = feature.positions(table[feature.name])
        rare = rare_levels(feature, positions[used])
        if isinstance(fitted, FittedCurve) and feature.name != fitted.target:
            _refuse_rare_terms(fitted, feature, positions[used])
        aliases = {level: f"{ALIAS}{number})" for number, level in enumerate(rare, 1)}
        levels = [aliases.get(level, level) for level in feature.levels]
        positions[positions == UNSEEN] = 0  # only in rows that were dropped
        renamed[feature.name] = pd.Categorical.from_codes(positions, pd.Index(levels), ordered=True)
        any_rare |= bool(rare)
        if feature.name != fitted.target:
            unnamed |= {f"{feature.name}[{alias}]" for alias in aliases.values()}
            if not isinstance(fitted, FittedCurve):
                reference[feature.name] = _first_common_level(feature, rare)
    if not any_rare:
        return table, estimator, frozenset()
    table = table.copy()
    for name, column in renamed.items():
        table[name] = column
    return table, replace(estimator, reference=reference), frozenset(unnamed)
