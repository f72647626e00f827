"""Plots of what a model has learned. Each takes a history, or a fitted estimator with X and y."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ...engine import Array
from ...training import History
from ...training.rows import Rows
from .chart import Chart
from .numbers import Choice, position, two
from .painting import BLUE, ORANGE, axes, check_history, label, paint, text
from .prediction_charts import MOST_CLASSES, PredictionCharts
from .predictor import Predictor
from .roc import roc_chart, roc_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@runtime_checkable
class Plottable(Protocol):
    """A model that keeps no rows, such as an estimator."""

    def on_rows(self, X: ArrayLike, y: ArrayLike) -> Predictor: ...


Model: TypeAlias = History | Plottable
Data: TypeAlias = ArrayLike | None
MOST_DOTS = 2000


def plot_fit(
    history: Model, X: Data = None, y: Data = None, *, feature: Choice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":  # fmt: skip
    """With one feature, or a chosen `feature`, the fitted curve over the data.

    With more, predictions against targets: a scatter or, for classes, a table of counts.
    """
    model = _predictor(history, X, y)
    charts, names = PredictionCharts(model, MOST_DOTS), model.feature_names
    one_target = model.rows.y.size == len(model.rows)
    if feature is not None or (len(names) == 1 and (one_target or len(model.classes))):
        return _paint(charts.curve(position(feature or 0, names, "feature")), model, ax)
    if model.has_output_for_each_class or (model.meaning != "value" and len(model.classes)):
        return _counts(model, axes(ax))
    return _paint(charts.against_targets(), model, ax)


def plot_residuals(
    history: Model, X: Data = None, y: Data = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Each row's error against its prediction. A good fit leaves a level band with no pattern."""
    model = _predictor(history, X, y)
    if model.meaning != "value":
        raise ValueError("Residuals are for a model of numbers. For classes, use tg.plot_roc.")
    return _paint(PredictionCharts(model, MOST_DOTS).residuals(), model, ax)


def plot_roc(history: Model, X: Data = None, y: Data = None, *, ax: "Axes | None" = None) -> "Axes":
    """For two classes: how many rows of the second are found, against the false alarms."""
    model = _predictor(history, X, y)
    rows, which = _rows_to_judge(model)
    if len(model.classes) != 2 or len(np.unique(labels := model.labels(rows.y))) != 2:
        raise ValueError("A ROC curve needs two classes, with rows of both. Use tg.plot_fit.")
    scores = model.chances(model.predict(rows.x))[:, 1]
    false_rates, true_rates, _ = roc_points(labels == 1, scores, np.ones(len(scores)))
    chart = roc_chart(false_rates, true_rates, model.class_names[1], f"on {which}")
    chart.title += f"\n(the area under it, AUC, is {np.trapezoid(true_rates, false_rates):.3f})"
    return paint(chart, ax)


def plot_boundary(
    history: Model, X: Data = None, y: Data = None, *, features: Sequence[Choice] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":  # fmt: skip
    """Where the model predicts each class, over the first two features or the chosen `features`."""
    from matplotlib.colors import LinearSegmentedColormap

    model = _predictor(history, X, y)
    charts, names = PredictionCharts(model, MOST_DOTS), model.feature_names
    model.check_classes()
    if len(names) == 1 and features is None:  # the boundary is where the curves cross
        return _paint(charts.curve(0), model, ax)
    first, second = two((0, 1) if features is None else features, names, "feature")
    ax = _paint(charts.boundary(first, second), model, ax)
    if len(model.classes) == 2:  # shade by how sure the model is
        for region in ax.patches:
            region.set_fill(False)
        across, up = np.meshgrid(np.linspace(*ax.get_xlim(), 200), np.linspace(*ax.get_ylim(), 200))
        chances = model.chances(model.along({first: across.ravel(), second: up.ravel()}))
        score = chances[:, 1].clip(0, 1).reshape(across.shape)
        shades = LinearSegmentedColormap.from_list("classes", [BLUE, "white", ORANGE])
        levels = np.linspace(0, 1, 11)
        bands = ax.contourf(across, up, score, levels, cmap=shades, alpha=0.35, zorder=0)
        what = "score for" if model.meaning == "value" else "probability of"
        ax.figure.colorbar(bands, ax=ax, label=text(f"{what} {model.class_names[1]}"))
    return ax


def _predictor(model: Model, X: Data, y: Data) -> Predictor:
    if isinstance(model, Plottable):
        if X is None or y is None:
            raise TypeError("An estimator keeps no rows, so pass X and y after it.")
        return model.on_rows(X, y)
    check_history(model)
    if X is not None or y is not None:
        raise TypeError("A history holds its own rows, so leave out X and y.")
    return Predictor.of_run(model)


def _paint(chart: Chart, model: Predictor, ax: "Axes | None") -> "Axes":
    if len(model.rows) * model.rows.y[0].size > MOST_DOTS:
        how_many_are_drawn = chart.note.partition(". ")[0].rstrip(".")
        chart.title += f"\n{how_many_are_drawn}"
    return paint(chart, ax)


def _rows_to_judge(model: Predictor) -> tuple[Rows, str]:
    if model.validation_rows is not None:
        return model.validation_rows, "the validation rows"
    return model.rows, "the rows given" if model.given_names else "the training rows"


def _confusion(model: Predictor, rows: Rows) -> Array:
    """How many targets of each class (down) are predicted as each class (across)."""
    out = model.predict(rows.x)
    if model.has_output_for_each_class:  # a row may be a sequence, with a class at each place
        count, actual = out.shape[-1], rows.y.argmax(-1) if rows.y.shape == out.shape else rows.y
    else:
        count, actual = 2, rows.y > 0.5
    pairs = actual.ravel().astype(int) * count + model.decide(out).ravel()
    return np.bincount(pairs, minlength=count**2).reshape(count, count)


def _counts(model: Predictor, ax: "Axes") -> "Axes":
    rows, which = _rows_to_judge(model)
    counts = _confusion(model, rows)
    image = ax.imshow(counts, cmap="Blues", vmin=0)
    if len(counts) <= MOST_CLASSES:
        names = [*map(text, model.given_names)] or None
        ax.set_xticks(range(len(counts)), names)
        ax.set_yticks(range(len(counts)), names)
        for (actual, predicted), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            ax.text(predicted, actual, f"{count:,}", ha="center", va="center", color=colour, size=8)
    else:
        ax.figure.colorbar(image, ax=ax, label="rows")
    title = f"{counts.trace() / counts.sum():.1%} right on {which}"
    label(ax, title, "predicted class", f"true class of {rows.y_name}")
    return ax
