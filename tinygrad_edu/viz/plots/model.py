"""Plots of what a model has learned, over the rows that it learned from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...training import History
from ...training.rows import Rows
from . import numbers
from .style import BLUE, GREY, MOST_POINTS, ORANGE, RED, axes, check_history, class_style, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 20  # to name or to count in
UNDECIDED = 1e-3  # scores all this near 0.5 make a boundary of rounding noise


def plot_fit(
    history: History, *, feature: numbers.Choice | None = None, ax: "Axes | None" = None
) -> "Axes":
    """With one feature, or a chosen `feature`, the fitted curve over the data.

    With more, predictions against targets: a scatter or, for classes, a table of counts.
    """
    check_history(history)
    names = numbers.feature_names(history)
    one_target = history.rows.y.size == len(history.rows)
    if feature is not None or (len(names) == 1 and (one_target or numbers.has_classes(history))):
        return _curve(history, numbers.position(feature or 0, names, "feature"), ax)
    two_classes = history.meaning != "value" and numbers.has_classes(history)
    if two_classes or history.meaning.startswith("class"):
        return _counts(history, axes(ax))
    return _against_targets(history, axes(ax))


def _parts(history: History) -> list[tuple[Rows, str, dict[str, Any]]]:
    """A readable number of the training and validation rows, with a style for each."""
    size = 36 if len(history.rows) < 100 else 12
    parts = [(history.rows, "training rows", {"color": BLUE, "marker": "o", "s": size})]
    if history.validation_rows is not None:
        style = {"color": ORANGE, "marker": "^", "s": size}
        parts.append((history.validation_rows, "validation rows", style))
    return [
        (rows.sample(MOST_POINTS), name + _if_sampled(rows), style) for rows, name, style in parts
    ]


def _if_sampled(rows: Rows) -> str:
    return f" ({MOST_POINTS:,} of {len(rows):,})" if len(rows) > MOST_POINTS else ""


def _curve(history: History, feature: int, ax: "Axes | None") -> "Axes":
    curve = numbers.fit_curve(history, feature=feature)
    by_class = history.meaning.startswith("class")
    if not (numbers.has_classes(history) if by_class else curve.y.ndim == 1):
        raise ValueError("A curve needs one target for each row. Leave out feature=.")
    ax = axes(ax)
    if by_class:
        rows = history.rows.sample(MOST_POINTS)
        x, labels = _columns(rows)[:, feature], numbers.labels(history, rows.y)
        for k, probability in enumerate(curve.y.T[:MOST_CLASSES]):
            style = class_style(k)
            ax.plot(curve.x, probability, label=f"class {k}", markevery=0.15, **style)
            below = np.full(np.count_nonzero(labels == k), -0.05 - 0.04 * k)
            ax.scatter(x[labels == k], below, s=12, alpha=0.6, **style)
        ax.set_yticks(np.linspace(0, 1, 6))
    else:
        for rows, name, style in _parts(history):
            ax.scatter(_columns(rows)[:, feature], rows.y.ravel(), label=name, alpha=0.7, **style)
        ax.plot(curve.x, curve.y, color=RED, linewidth=2, label="model")
    ax.legend()
    names, y_name = numbers.feature_names(history), history.rows.y_name
    title = "The fit" + ("\n(other features at their means)" if len(names) > 1 else "")
    y_name = y_name if history.meaning == "value" else f"probability of {y_name}"
    label(ax, title, names[feature], y_name)
    return ax


def _against_targets(history: History, ax: "Axes") -> "Axes":
    for rows, name, style in _parts(history):
        predicted = history.predict(rows.x)
        if predicted.size != rows.y.size:
            raise ValueError("plot_fit needs a model that gives one output for each target.")
        ax.scatter(rows.y.ravel(), predicted.ravel(), label=name, alpha=0.6, **style)
    middle = float(history.rows.y.mean())
    ax.axline((middle, middle), slope=1, color=GREY, linestyle="--", label="a perfect fit")
    ax.legend()
    label(ax, "Predictions against targets", history.rows.y_name, "predicted")
    return ax


def _counts(history: History, ax: "Axes") -> "Axes":
    rows = history.validation_rows or history.rows
    counts = numbers.confusion(history, rows)
    image = ax.imshow(counts, cmap="Blues", vmin=0)
    if len(counts) <= MOST_CLASSES:
        ax.set(xticks=range(len(counts)), yticks=range(len(counts)))
        for (actual, predicted), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            ax.text(predicted, actual, f"{count:,}", ha="center", va="center", color=colour, size=8)
    else:
        ax.figure.colorbar(image, ax=ax, label="rows")
    which = "training" if rows is history.rows else "validation"
    title = f"{counts.trace() / counts.sum():.1%} right on the {which} rows"
    label(ax, title, "predicted class", f"true class of {history.rows.y_name}")
    return ax


def plot_boundary(
    history: History,
    *,
    features: Sequence[numbers.Choice] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Where the model predicts each class, over the first two features or the chosen `features`."""
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap

    check_history(history)
    classes, names = numbers.classes(history), numbers.feature_names(history)
    if len(names) == 1 and features is None:  # the boundary is where the curves cross
        return _curve(history, 0, ax)
    first, second = numbers.two((0, 1) if features is None else features, names, "feature")
    grid = numbers.boundary_grid(history, pair=(first, second))
    ax = axes(ax)
    if len(classes) == 2:
        shades = LinearSegmentedColormap.from_list("classes", [BLUE, "white", ORANGE])
        score, levels = np.clip(grid.score, 0, 1), np.linspace(0, 1, 11)
        bands = ax.contourf(grid.x, grid.y, score, levels, cmap=shades, alpha=0.35)
        what = "score for" if history.meaning == "value" else "probability of"
        ax.figure.colorbar(bands, ax=ax, label=f"{what} class {float(classes[1]):g}")
        if score.min() < 0.5 - UNDECIDED and score.max() > 0.5 + UNDECIDED:
            ax.contour(grid.x, grid.y, score, [0.5], colors="black", linewidths=1)
    else:
        regions = ListedColormap([class_style(k)["color"] for k in range(len(classes))])
        extent = grid.x[0], grid.x[-1], grid.y[0], grid.y[-1]
        scale: dict[str, Any] = {
            "cmap": regions,
            "vmin": -0.5,
            "vmax": len(classes) - 0.5,
            "alpha": 0.25,
        }
        ax.imshow(
            grid.label,
            extent=extent,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
            **scale,
        )
        for k in np.unique(grid.label)[1:]:
            ax.contour(grid.x, grid.y, grid.label == k, [0.5], colors="black", linewidths=0.6)

    rows = history.rows.sample(MOST_POINTS)
    x, labels = _columns(rows), numbers.labels(history, rows.y)
    dots: dict[str, Any] = {
        "s": 70 if len(rows) < 30 else 20,
        "edgecolors": "black",
        "linewidths": 0.4,
    }
    for k in np.unique(labels):
        mine, name = x[labels == k], f"class {float(classes[k]):g}"
        ax.scatter(mine[:, first], mine[:, second], label=name, **dots, **class_style(k))
    if len(classes) <= 4:
        ax.legend()
    elif len(classes) <= MOST_CLASSES:  # beside the plot, where it hides nothing
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    held = "\n(other features at their means)" if len(names) > 2 else ""
    label(ax, f"Decision boundary{_if_sampled(history.rows)}{held}", names[first], names[second])
    return ax


def _columns(rows: Rows) -> Any:
    return rows.x.reshape(len(rows), -1)
