"""Levels that few rows have. The name or the coefficient of one can give a person away."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ...engine import Array
from ...text import quoted
from ..data.coding import RARE_ROWS, Feature, label_of, learn_feature
from ..results.fitted import Fitted
from ..results.fitted_curve import FittedCurve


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


def safer_references(fitted: Fitted, table: pd.DataFrame) -> dict[str, str] | None:
    """A reference for each column and for the classes, if one of the fit's own is rare. Against a
    rare one, every other coefficient would rest on those few rows."""
    if isinstance(fitted, FittedCurve):  # it has no reference to choose
        return None
    features = [feature for feature in fitted.coding.features if feature.levels]
    if fitted.classes is not None:
        features.append(Feature(fitted.target, "text", [*map(label_of, fitted.classes)]))
    references = {}
    for feature in features:
        rare = rare_levels(feature, feature.positions(table[feature.name]))
        if len(rare) == len(feature.levels) and feature.name != fitted.target:
            raise ValueError(
                f"Every level of {quoted(feature.name)} has fewer than {RARE_ROWS} rows, so a "
                "report would give some of them away. Leave that column out, or allow it with "
                "--show-rows."
            )
        references[feature.name] = min(feature.levels, key=rare.__contains__)
    return references if any(references[f.name] != f.levels[0] for f in features) else None
