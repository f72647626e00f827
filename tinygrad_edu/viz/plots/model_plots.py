"""Plots of what a model has learned.

Each takes a history, or else a module, a function or a fitted estimator, followed by X and y.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...engine import Tensor
from ...training import History
from ...training.rows import Rows
from .chart import Axis, Chart, Mark, Shades
from .numbers import Choice, position, two
from .prediction_charts import MOST_CLASSES, PredictionCharts
from .predictor import Predictor
from .roc import roc_chart, roc_points
from .showing import Axes, refuse, show

Data: TypeAlias = ArrayLike | Tensor | None
MOST_DOTS = 2000


def plot_fit(
    history: Any, X: Data = None, y: Data = None, *, feature: Choice | None = None,
    ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """With one feature, or a chosen `feature`, the fitted curve over the data.

    With more, predictions against targets: a scatter or, for classes, a table of counts.
    """
    model = _predictor(history, X, y)
    charts, names = PredictionCharts(model, MOST_DOTS), model.feature_names
    one_target = model.rows.y.size == len(model.rows)
    if feature is not None or (len(names) == 1 and (one_target or len(model.classes))):
        return _paint(charts.curve(position(feature or 0, names, "feature")), model, ax)
    if model.has_output_for_each_class or (model.meaning != "value" and len(model.classes)):
        return show(_counts(model), ax)
    return _paint(charts.against_targets(), model, ax)


def plot_residuals(history: Any, X: Data = None, y: Data = None, *, ax: Axes | None = None) -> Axes:
    """Each row's error against its prediction. A good fit leaves a level band with no pattern."""
    model = _predictor(history, X, y)
    if model.meaning != "value":
        raise ValueError("Residuals are for a model of numbers. For classes, use tg.plot_roc.")
    return _paint(PredictionCharts(model, MOST_DOTS).residuals(), model, ax)


def plot_roc(history: Any, X: Data = None, y: Data = None, *, ax: Axes | None = None) -> Axes:
    """For two classes: how many rows of the second are found, against the false alarms."""
    model = _predictor(history, X, y)
    rows, which = _rows_to_judge(model)
    if len(model.classes) != 2 or len(np.unique(labels := model.labels(rows.y))) != 2:
        raise ValueError("A ROC curve needs two classes, with rows of both. Use tg.plot_fit.")
    scores = model.chances(model.predict(rows.x))[:, 1]
    false_rates, true_rates, _ = roc_points(labels == 1, scores, np.ones(len(scores)))
    chart = roc_chart(false_rates, true_rates, model.class_names[1], f"on {which}")
    chart.title += f"\n(the area under it, AUC, is {np.trapezoid(true_rates, false_rates):.3f})"
    return show(chart, ax)


def plot_boundary(
    history: Any, X: Data = None, y: Data = None, *, features: Sequence[Choice] | None = None,
    ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """Where the model predicts each class, over the first two features or the chosen `features`."""
    model = _predictor(history, X, y)
    charts, names = PredictionCharts(model, MOST_DOTS), model.feature_names
    model.check_classes()
    if len(names) == 1 and features is None:  # the boundary is where the curves cross
        return _paint(charts.curve(0), model, ax)
    first, second = two((0, 1) if features is None else features, names, "feature")
    chart = charts.boundary(first, second)
    if len(model.classes) == 2:  # shade by how sure the model is, in the classes' own colours
        (left, right), (bottom, top) = chart.x.in_view, chart.y.in_view
        across, down = np.linspace(left, right, 200), np.linspace(top, bottom, 200)
        chances = model.chances(model.over((first, second), across, down))
        score, levels = chances[:, 1].clip(0, 1).reshape(200, 200), np.linspace(0, 1, 11)
        what = "score for" if model.meaning == "value" else "probability of"
        chart.shades = Shades(score, levels, (0.35, -0.35), f"{what} {model.class_names[1]}", True)
    return _paint(chart, model, ax)


def _predictor(model: Any, X: Data, y: Data) -> Predictor:
    if isinstance(model, History):
        if X is not None or y is not None:
            raise TypeError("A history holds its own rows, so leave out X and y.")
        return Predictor.of_run(model)
    if X is None or y is None or not (callable(model) or hasattr(model, "on_rows")):
        refuse(model, "give a module, a function or one of our estimators, and pass X and y too")
    return model.on_rows(X, y) if hasattr(model, "on_rows") else Predictor.of_function(model, X, y)


def _paint(chart: Chart, model: Predictor, ax: Axes | None) -> Axes:
    if len(model.rows) * model.rows.y[0].size > MOST_DOTS:
        how_many_are_drawn = chart.note.partition(". ")[0].rstrip(".")
        chart.title += f"\n{how_many_are_drawn}"
    return show(chart, ax)


def _rows_to_judge(model: Predictor) -> tuple[Rows, str]:
    if model.validation_rows is not None:
        return model.validation_rows, "the validation rows"
    return model.rows, model.rows_name


def _counts(model: Predictor) -> Chart:
    """How many targets of each class (down) are predicted as each class (across)."""
    rows, which = _rows_to_judge(model)
    out = model.predict(rows.x)
    if model.has_output_for_each_class:  # a row may be a sequence, with a class at each place
        count, actual = out.shape[-1], rows.y.argmax(-1) if rows.y.shape == out.shape else rows.y
    else:
        count, actual = 2, rows.y > 0.5
    pairs = actual.ravel().astype(int) * count + model.decide(out).ravel()
    # A negative label is padding.
    counts = np.bincount(pairs[pairs >= 0], minlength=count**2).reshape(count, count)
    is_small, ends = len(counts) <= MOST_CLASSES, [-0.5, len(counts) - 0.5]
    names = (model.given_names or [*map(str, range(len(counts)))]) if is_small else ()
    across = Axis("predicted class", ends, whole=True, names=names)
    up = Axis(f"true class of {rows.y_name}", ends[::-1], whole=True, names=names)
    title = f"{counts.trace() / counts.sum():.1%} right on {which}"
    shades, marks = Shades(counts, np.linspace(0, counts.max(), 257), (0, 1), "rows"), []
    if is_small:  # pale enough to write on
        shades = shades._replace(tints=(0, 0.6), label="")
        down, along = np.indices(counts.shape).reshape(2, -1)
        marks.append(Mark("text", [(along, down)], texts=[f"{n:,}" for n in counts.flat]))
    return Chart(title, across, up, marks, tight=True, shades=shades, aspect="equal")
