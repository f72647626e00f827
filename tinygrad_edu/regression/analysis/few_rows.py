"""Which terms rest on so few rows that their coefficients would give those rows away.

A term rests on some rows if it could not be estimated without them. So it is with a rare level,
with a number that is the same in all other rows, and with two columns that agree in all others.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...engine import Array
from ...text import quoted
from ..data.coding import RARE_ROWS, Feature, label_of
from ..results.fitted import Fitted
from ..results.fitted_curve import FittedCurve
from ..results.summary import Shown

FEW = RARE_ROWS - 1
ROUNDING = 1e-5  # of a standardised column


def common_references(features: Iterable[Feature], table: pd.DataFrame) -> dict[str, str]:
    """For each column whose first level is rare, the first that is not. Against a rare one, every
    other coefficient would rest on those few rows."""
    references = {}
    for feature in features:
        common = _common_levels(feature, table)
        if common and common[0] != feature.levels[0]:
            references[feature.name] = common[0]
    return references


def safer_references(fitted: Fitted, table: pd.DataFrame) -> dict[str, str]:
    """The same for a fit's own columns and classes, if a report can be made of it at all."""
    if isinstance(fitted, FittedCurve):  # it has no reference to choose
        return {}
    features = [feature for feature in fitted.coding.features if feature.levels]
    if all_rare := [feature.name for feature in features if not _common_levels(feature, table)]:
        raise ValueError(
            f"Every level of {quoted(all_rare[0])} has fewer than {RARE_ROWS} rows, so a report "
            "would give some of them away. Leave that column out, or allow it with --show-rows."
        )
    if fitted.classes is not None:
        features.append(Feature(fitted.target, "text", [*map(label_of, fitted.classes)]))
    return common_references(features, table)


def _common_levels(feature: Feature, table: pd.DataFrame) -> list[str]:
    counts = Counter(feature.positions(table[feature.name]).tolist() if feature.levels else ())
    return [level for place, level in enumerate(feature.levels) if not 0 < counts[place] <= FEW]


def safe_to_show(fitted: Fitted, table: pd.DataFrame, x: Array) -> Shown:
    """`table` has the features and the target in the rows used, and `x` has their terms."""
    levels, shown = with_levels(fitted), Shown.all_of(fitted)
    if isinstance(fitted, FittedCurve):
        # The terms of an expression are the columns of its Jacobian, and none can be left out.
        x = fitted.sensitivities(x)
        table, levels = pd.DataFrame(x).assign(y=table.iloc[:, -1].array), levels[-1:]
        if not _ordinary_rows(table, [False] * x.shape[1] + levels, x).all():
            raise ValueError(
                f"The model sets apart fewer than {RARE_ROWS} rows, so its parameters would give "
                "them away in a report. Take that part out, or allow it with --show-rows."
            )
        return shown

    rows, outputs = _ordinary_rows(table, levels, x), shown.outputs
    if fitted.classes is not None:
        common = np.isin(fitted.classes, table[fitted.target][rows].unique())
        outputs = common[-len(outputs) :] & (common.sum() > 1)
    if rows.sum() <= FEW or not outputs.any():
        return Shown(rows, False, ~shown.terms, ~shown.outputs)
    widths = [len(feature.terms) for feature in fitted.coding.features]
    terms = _settled_terms(x, table.iloc[:, :-1].notna().to_numpy().repeat(widths, axis=1), rows)
    # The intercept is the output where all terms are 0, which a hidden one may never be.
    return Shown(rows, not x[:, ~terms][rows].any(), terms, outputs)


def with_levels(fitted: Fitted) -> list[bool]:
    """For each feature and then the target, whether its values are levels or classes."""
    return [*(bool(f.levels) for f in fitted.coding.features), fitted.classes is not None]


def rare_cells(table: pd.DataFrame, levels: list[bool]) -> Array:
    """Those of a rare level or, among a feature's numbers, the few that differ from the rest."""
    rare = np.zeros(table.shape, bool)
    for place, has_levels in enumerate(levels if levels[-1] else levels[:-1]):
        codes = pd.factorize(table.iloc[:, place])[0]
        counts = np.bincount(codes[codes >= 0], minlength=1)
        differ = (codes != counts.argmax()) & (counts.sum() - counts.max() <= FEW)
        rare[:, place] = (codes >= 0) & (counts[codes] <= FEW if has_levels else differ)
    return rare


def _ordinary_rows(table: pd.DataFrame, levels: list[bool], x: Array) -> Array:
    """The rows that no column of the table sets apart, nor any sum of terms."""
    rows = ~_set_apart_by_sums(x)
    while (rare := rare_cells(table[rows], levels).any(axis=1)).any():
        rows[rows] = ~rare  # without them, another value may be rare
    return rows


def _set_apart_by_sums(x: Array) -> Array:
    """With an orthonormal table Q, some sum of terms is 0 outside a set of rows just when their
    part of Q has a singular value of 1. One of them then has a leverage of at least 1 / FEW, and
    the rows that sway its prediction most are the ones to try."""
    z, axes, variances = _spanned(x)
    q = np.c_[np.ones(len(x)), z @ (axes / np.sqrt(variances))] / np.sqrt(len(x))
    apart = np.zeros(len(x), bool)
    if len(x) - FEW >= q.shape[1]:  # or else any few rows would do, and none stands apart
        for row in q[np.einsum("ij,ij->i", q, q) > 1 / FEW - ROUNDING]:
            tried = np.argpartition(-np.abs(q @ row), FEW)[:FEW]
            parts, sizes, _ = np.linalg.svd(q[tried], full_matrices=False)
            apart[tried] |= (np.abs(parts[:, sizes > 1 - ROUNDING**2]) > ROUNDING).any(axis=1)
    return apart


def _settled_terms(x: Array, known: Array, rows: Array) -> Array:
    """The terms that can be estimated from `rows` alone. Gaps that were filled are not `known`."""

    def varies(cells: Array) -> Array:
        return x.max(0, where=cells, initial=-np.inf) > x.min(0, where=cells, initial=np.inf)

    settled = varies(known & rows[:, None]) | ~varies(known)
    z, axes, _ = _spanned(x)
    if len(x) - FEW > axes.shape[1]:
        kept = _spanned(z[rows], rescale=False)[1]
        settled &= np.linalg.norm(axes - kept @ (kept.T @ axes), axis=1) < ROUNDING
    return settled


def tied_terms(x: Array) -> Array:
    """For each pair of terms, whether one is needed to compute the other in these rows."""
    axes = _spanned(x)[1]
    return np.abs(np.eye(len(axes)) - axes @ axes.T) > ROUNDING


def _spanned(x: Array, rescale: bool = True) -> tuple[Array, Array, Array]:
    """The standardised table, the directions in which it varies, and its variance along each."""
    z = x - x[0]  # so that a constant becomes exactly 0
    z -= z.mean(axis=0)
    if rescale:
        z /= np.where(z.any(axis=0), z.std(axis=0), 1)
    # A table with more terms than rows has a smaller square the other way round.
    if len(z) < z.shape[1]:
        _, sizes, axes = np.linalg.svd(z, full_matrices=False)
        variances, axes = sizes**2 / len(z), axes.T
    else:
        variances, axes = np.linalg.eigh(z.T @ z / len(z))
    return z, axes[:, variances > ROUNDING**2], variances[variances > ROUNDING**2]
