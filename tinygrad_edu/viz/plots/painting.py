"""How Matplotlib draws a chart."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...text import format_number, printable
from .chart import COLOURS, GAP, MOST_IN_LEGEND, Chart, Mark, Shades

MARKERS = "os^Dv<>PX*h"  # so that colour is not all that tells two marks apart


def paint(chart: Chart, ax: Axes) -> None:
    """Draw the chart's last frame."""
    if chart.shades:
        _paint_shades(ax, chart, chart.shades)
    drawn = [(_paint_mark(ax, mark, bool(chart.shades)), _text(mark.name)) for mark in chart.marks]
    ax.autoscale_view()  # to regions and texts too
    for name, axis, side in [("x", chart.x, ax.xaxis), ("y", chart.y, ax.yaxis)]:
        if axis.log:
            ax.set(**{f"{name}scale": "log"})
        elif axis.names or not axis.label:
            side.set_ticks(range(len(axis.names)), [*map(_text, axis.names)])
        elif axis.whole or name == "x":  # few, so that long numbers do not run together
            side.set_major_locator(MaxNLocator(6, integer=axis.whole, steps=[1, 2, 5, 10]))
        if len(axis.in_view):
            ax.set(**{f"{name}lim": tuple(axis.in_view)})
    if chart.x.is_slanted:
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    keys = [(artist, name) for artist, name in drawn if name]
    if 0 < len(keys) <= 5:
        ax.legend(*zip(*keys, strict=True))
    elif 0 < len(keys) <= MOST_IN_LEGEND:  # beside the plot, where it hides nothing
        ax.legend(*zip(*keys, strict=True), loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    ax.set_title("\n".join(map(_text, chart.title.splitlines())), fontsize="medium")
    ax.set(xlabel=_text(chart.x.label), ylabel=_text(chart.y.label))
    if chart.aspect == "equal":
        ax.set_aspect("equal")


def _text(name: str) -> str:
    """A user's name, safe from Matplotlib, which reads $...$ as mathematics."""
    return printable(name, 64).replace("$", r"\$")


def _paint_mark(ax: Axes, mark: Mark, is_shaded: bool) -> object:
    x, y = map(np.asarray, mark.frames[-1])
    colour, marker = COLOURS[mark.colour % len(COLOURS)], MARKERS[mark.colour % len(MARKERS)]
    if mark.kind == "dots":
        size = 50 if len(x) < 30 else 14
        return ax.scatter(x, y, size, colour, marker=marker, alpha=0.8, ec="k", lw=0.3, zorder=2)
    if mark.kind == "region":
        rings = np.split(np.column_stack([x, y]), np.flatnonzero(np.isnan(x)) + 1)[:-1]
        path = Path.make_compound_path(*(Path(ring[:-1], closed=True) for ring in rings))
        return ax.add_patch(PathPatch(path, fc=(colour, 0.22 * (not is_shaded)), lw=0.7))
    if mark.kind == "text":
        places = zip(x, y, map(_text, mark.texts), strict=True)
        ax.update_datalim(np.column_stack([x, y]))
        return [ax.text(*place, ha="center", va="center", size=9) for place in places]
    if mark.kind == "guide":
        return ax.plot(x, y, "--", color="#555555", linewidth=1)[0]
    line = "--" if mark.kind == "dashes" else "-"
    return ax.plot(x, y, line + marker * mark.joints, c=colour, ms=4, label=_text(mark.name))[0]


def _paint_shades(ax: Axes, chart: Chart, shades: Shades) -> None:
    colours = ListedColormap(shades.palette).with_extremes(bad=str(GAP))
    style: dict[str, Any] = {"cmap": colours, "norm": BoundaryNorm(shades.levels, colours.N)}
    style["extent"] = (*chart.x.in_view, *chart.y.in_view)
    if shades.smooth:
        drawn: Any = ax.contourf(np.ma.masked_invalid(shades.values[::-1]), shades.levels, **style)
    else:
        values = shades.pixels(shades.values) if shades.values.ndim == 3 else shades.values
        drawn = ax.imshow(values, origin="upper", **style)
    if shades.label:
        digits, label = FuncFormatter(lambda x, _: format_number(x, digits=3)), _text(shades.label)
        bar = ax.figure.colorbar(drawn, ax=ax, label=label, format=digits, ticks=shades.ticks)
        bar.minorticks_off()
