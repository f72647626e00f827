"""What the plots share: their colours, and how Matplotlib draws a chart."""

from typing import TYPE_CHECKING

import numpy as np

from ...text import printable
from ...training import History
from .chart import Chart, Mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colours that stay apart with colour blindness: Okabe and Ito's, and two dark ones. Markers
# differ as well.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555",
    "#882255", "#332288",
)  # fmt: skip
MARKERS = "os^Dv<>PX*h"
BLUE, ORANGE, RED, GREY = COLOURS[0], COLOURS[1], COLOURS[5], COLOURS[7]
MOST_IN_LEGEND = 20


def check_history(history: object) -> History:
    if not isinstance(history, History):
        raise TypeError(
            f"A plot takes the history that training returns, not a {type(history).__name__}. "
            "Keep it with history = tg.fit(model, X, y)."
        )
    return history


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def text(name: str) -> str:
    """A user's name, safe from Matplotlib, which reads $...$ as mathematics."""
    return printable(name, 64).replace("$", r"\$")


def label(ax: "Axes", title: str, x: str, y: str) -> None:
    ax.set_title("\n".join(map(text, title.splitlines())), fontsize="medium")
    ax.set(xlabel=text(x), ylabel=text(y))


def paint(chart: Chart, ax: "Axes | None") -> "Axes":
    """Draw the chart's last frame."""
    ax = axes(ax)
    drawn = [(_paint_mark(ax, mark), text(mark.name)) for mark in chart.marks]
    if chart.tight:
        ax.set(xlim=tuple(chart.x.in_view), ylim=tuple(chart.y.in_view))
    ax.locator_params(axis="x", nbins=6)  # so that long numbers do not run together
    keys = [(artist, name) for artist, name in drawn if name]
    if 0 < len(keys) <= 4:
        ax.legend(*zip(*keys, strict=True))
    elif 0 < len(keys) <= MOST_IN_LEGEND:  # beside the plot, where it hides nothing
        ax.legend(*zip(*keys, strict=True), loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    label(ax, chart.title, chart.x.label, chart.y.label)
    return ax


def _paint_mark(ax: "Axes", mark: Mark) -> object:
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    x, y = map(np.asarray, mark.frames[-1])
    colour, marker = COLOURS[mark.colour % len(COLOURS)], MARKERS[mark.colour % len(MARKERS)]
    if mark.kind == "dots":
        size = 50 if len(x) < 30 else 14
        return ax.scatter(x, y, size, colour, marker=marker, alpha=0.8, ec="black", lw=0.3)
    if mark.kind == "region":
        rings = np.split(np.column_stack([x, y]), np.flatnonzero(np.isnan(x)) + 1)[:-1]
        path = Path.make_compound_path(*(Path(ring[:-1], closed=True) for ring in rings))
        return ax.add_patch(PathPatch(path, fc=(colour, 0.18), ec="black", lw=0.7))
    if mark.kind == "guide":
        return ax.plot(x, y, color=GREY, linestyle="--", linewidth=1)[0]
    return ax.plot(x, y, color=colour, linewidth=2)[0]
