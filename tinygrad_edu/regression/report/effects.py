"""What a reader wants first: how good the model is, and which columns matter most."""

from typing import NamedTuple

import numpy as np

from ...engine import Array
from ...text import format_number, joined, printable
from ...viz.explorer.markup import Html, tag
from ...viz.plots.predictor import Predictor
from ..analysis import Analysis
from ..analysis.few_rows import tied_terms
from ..data.coding import RARE_ROWS, Feature
from ..estimator import Estimator

MOST_EFFECTS = 10
MOST_CELLS = 300_000_000  # in all the trials together


class Effect(NamedTuple):
    column: str
    size: float
    direction: str


def effects(estimator: Estimator, model: Predictor) -> list[Effect]:
    """How far each column moves the predictions from where its average would leave them.

    Unlike a coefficient, this depends on no unit and no reference level, and a net has it too.
    """
    features, groups = estimator.fitted.coding.features, _groups(estimator, model.rows.x)
    rows = model.rows.sample(max(100, MOST_CELLS // (len(features) * len(model.feature_names))))
    predictions, found, trial = model.predict(rows.x), [], rows.x.copy()
    for group in np.unique(groups):
        terms = np.repeat(groups == group, [len(feature.terms) for feature in features])
        trial[:, terms] = model.means[terms]
        moves = predictions - model.predict(trial)
        trial[:, terms] = x = rows.x[:, terms]
        size = np.average(np.abs(moves).reshape(len(x), -1).max(axis=1), weights=rows.weight)
        first, *others = members = [features[i] for i in np.flatnonzero(groups == group)]
        words = "together, as the fit cannot tell them apart" if others else ""
        if not others and moves.ndim == 1:
            words = _direction(first, x, moves, rows.weight)
        name = printable(" / ".join(sorted(feature.name for feature in members)), 200)
        found.append(Effect(name, float(size), words))
    found = [effect for effect in found if effect.size > 1e-9 * np.ptp(predictions) > 0]
    return sorted(found, key=lambda effect: (-effect.size, effect.column))[:MOST_EFFECTS]


def _groups(estimator: Estimator, x: Array) -> Array:
    """A group for each column. Collinear columns share one, since which of them gets the weight
    depends only on their order. In a table so wide that all are collinear, none is grouped."""
    from scipy.sparse.csgraph import connected_components

    starts = [span.start for _, span in estimator.fitted.coding.spans()]
    if len(x) <= x.shape[1]:
        return np.arange(len(starts))
    ties = np.logical_or.reduceat(np.logical_or.reduceat(tied_terms(x), starts), starts, axis=1)
    return connected_components(ties)[1]


def _direction(feature: Feature, x: Array, moves: Array, weights: Array) -> str:
    if not feature.levels:
        agreement = weights * moves * (x[:, 0] - np.average(x[:, 0], weights=weights))
        if abs(agreement.sum()) < 0.8 * np.abs(agreement).sum():
            return "up for some rows, down for others"
        return f"{'up' if agreement.sum() > 0 else 'down'} as it rises"
    rows = dict(zip(feature.coded_levels, x.T == 1, strict=True))
    rows.setdefault(feature.levels[0], ~x.any(axis=1))
    by_level = {
        level: np.average(moves[mine], weights=weights[mine])
        for level, mine in rows.items()
        if mine.sum() >= RARE_ROWS
    }
    if len(by_level) < 2:
        return ""
    low, high = min(by_level.values()), max(by_level.values())

    def levels_at(end: float) -> str:
        tied = (level for level, x in by_level.items() if abs(x - end) <= 1e-9 * (high - low))
        return joined((printable(level, 200) for level in tied), 2)

    return f"highest for {levels_at(high)}, lowest for {levels_at(low)}"


def headline(analysis: Analysis, strongest: list[Effect]) -> Html:
    fitted = analysis.estimator.fitted
    scores, target = analysis.held_out or fitted.metrics, printable(fitted.target, 200)
    where = "On rows that it was not fitted to" if analysis.held_out else "On its own rows"
    if fitted.classes is not None:
        text = (
            f"gets {target} right {scores['accuracy']:.1%} of the time. Always guessing the "
            f"commonest class gets {scores['baseline_accuracy']:.1%}"
        )
    elif scores["r2"] > 0:
        share = np.floor(1000 * scores["r2"] + 1e-6) / 1000  # so that only a perfect fit is 100%
        text = (
            f"explains {share:.1%} of the variation in {target}, with a typical error (RMSE) of "
            f"{format_number(scores['rmse'], digits=3)}"
        )
    else:
        text = f"predicts {target} no better than its average does"
    names = [effect.column for effect in strongest[:3] if effect.size > strongest[0].size / 5]
    leaning = f" It leans most on {joined(names)}." * (len(strongest) > 1)
    return tag("p.headline", f"{where}, the model {text}.{leaning}")


def effect_bars(strongest: list[Effect], model: Predictor) -> Html:
    what = printable(model.output_names[0], 200)
    if model.meaning != "value":
        what = f"the probability of {'a class' if model.has_output_for_each_class else what}"
    bars = [
        tag(
            "li",
            tag("span", effect.column, " ", tag("small", effect.direction)),
            tag("b", format_number(effect.size, digits=3)),
            style=f"--share: {effect.size / strongest[0].size:.1%}",
        )
        for effect in strongest
    ]
    note = (
        f"Each figure is how far the model’s estimate of {what} moves, on average, when that "
        "column is replaced by its mean. This shows what the model uses, and not what causes what."
    )
    heading = tag("h2", "The strongest terms")
    return tag("div", heading, tag("ol.effects", *bars), tag("p.remark", note))
