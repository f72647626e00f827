"""Choosing what draws a chart."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NoReturn, cast

from .chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # Matplotlib loads only to draw


def show(chart: Chart, ax: Axes | None) -> Axes:
    """Matplotlib's axes or, where there is no Matplotlib, an SvgPlot that stands in for them."""
    if ax is None and not find_spec("matplotlib"):
        from .svg_plot import SvgPlot

        return cast(Axes, SvgPlot(chart))
    from .painting import paint

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="compressed")[1]
    paint(chart, ax)
    return ax


def refuse(given: object, also: str) -> NoReturn:
    raise TypeError(
        f"Cannot plot this {type(given).__name__}. Give a history, which you keep with "
        f"history = tg.fit(model, X, y).{also and f' Or {also}.'}"
    )
