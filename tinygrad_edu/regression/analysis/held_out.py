"""Scores on rows that the model has not seen, by cross-validation.

The rows are dealt into five folds, and each fold is predicted by a fit to the other four. One
split alone can be lucky or unlucky, so it is used only where five would take long.
"""

import numpy as np
import pandas as pd

from ...engine import Array
from ...text import counted
from ..data.coding import UNSEEN
from ..results.fitted import Fitted, output_count
from ..results.metrics import Metrics, scores
from .analysed_table import Analysis

FOLDS = 5
FEWEST_ROWS = 20
# Up to these, all the folds are quick. A fit's work is its rows times its coefficients squared.
MOST_ROWS, MOST_ROWS_FOR_A_NET, MOST_WORK = 100_000, 2_000, 2e9


def hold_out(analysis: Analysis, seed: int) -> None:
    """Give the analysis its held-out scores, or else a note of why it has none."""
    estimator, remarks, fitted = analysis.estimator, analysis.remarks, analysis.estimator.fitted
    X, targets, weights = analysis.X, analysis.targets, analysis.weights
    folds = _deal(targets, seed, by_class=fitted.classes is not None)
    if np.sum(folds >= 0) < FEWEST_ROWS:
        remarks.note("There are too few rows to hold some out, so the scores are optimistic.")
        return
    count = FOLDS if _is_quick(fitted) else 1
    held = (folds >= 0) & (folds < count)
    outputs, new_levels = np.full((len(X), output_count(fitted.classes)), np.nan), 0
    for fold in range(count):
        test, trial = folds == fold, estimator.for_other_rows()
        try:
            trial.fit_quietly(X[~test], targets[~test], weights[~test])
        except ValueError as error:
            failed = "There is no held-out score, because a fit to fewer rows failed"
            remarks.note(f"{failed}: {error}", in_a_report=f"{failed}.")
            return
        rows, with_new_level = _without_new_levels(trial.fitted, X[test])
        outputs[test] = trial.fitted.outputs(trial.encode(rows))
        new_levels += with_new_level

    def scored(rows: Array) -> Metrics:
        return scores(fitted.classes, targets[rows], outputs[rows], weights[rows], estimator.cut)

    by_fold = pd.DataFrame([scored(folds == fold) for fold in range(count)] if count > 1 else [])
    spread = {
        name: {"lowest": values.min(), "highest": values.max(), "std": values.std()}
        for name, values in by_fold.select_dtypes("number").items()
    }
    note = (
        f"Held-out scores are by {FOLDS}-fold cross-validation (seed {seed}): each row is "
        "predicted by a fit to the other folds."
        if count > 1
        else f"Held-out scores are for {counted(held.sum(), 'random row')} (seed {seed}), from a "
        f"second fit to the other {np.sum(~held):,}."
    )
    if new_levels:
        note += f" In {counted(new_levels, 'row')}, a level new to that fit counted as average."
    remarks.note(note)
    analysis.held_out = {"rows": int(held.sum()), "folds": count, **scored(held), "spread": spread}
    analysis.held_outputs = outputs


def _is_quick(fitted: Fitted) -> bool:
    rows = fitted.rows_used
    if fitted.coefficients is None:
        return rows <= MOST_ROWS_FOR_A_NET
    return rows <= MOST_ROWS and rows * fitted.coefficients.size**2 <= MOST_WORK


def _deal(targets: Array, seed: int, by_class: bool) -> Array:
    """Each row's fold. Classes are dealt one after another, so that every fit sees them all.
    For that, the only row of a class is never held out, and its fold is -1."""
    order = np.random.default_rng(seed).permutation(len(targets))
    if by_class:
        order = order[np.argsort(targets[order], kind="stable")]
        order = order[np.bincount(targets)[targets[order]] > 1]
    folds = np.full(len(targets), -1)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds


def _without_new_levels(fitted: Fitted, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """A rare level may fall wholly among the held-out rows. As a gap, it is filled in."""
    rows, changed = rows.copy(), np.zeros(len(rows), bool)
    for feature in fitted.coding.features:
        if feature.levels and (unseen := feature.positions(rows[feature.name]) == UNSEEN).any():
            rows[feature.name] = rows[feature.name].astype(object).mask(unseen)
            changed |= unseen
    return rows, int(changed.sum())
