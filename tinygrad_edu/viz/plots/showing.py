"""Choosing what draws a chart, and seeing to it that no plot is lost in silence."""

import atexit
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn, cast

from .chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

unseen: dict[object, str] = {}  # the title of each plot that has been neither shown nor saved


def show(chart: Chart, ax: "Axes | None") -> "Axes":
    """Matplotlib's axes or, where there is no Matplotlib, an SvgPlot that stands in for them."""
    if ax is None:
        unseen[key := object()] = chart.title
    if ax is None and not find_spec("matplotlib"):
        from .svg_plot import SvgPlot

        return cast("Axes", SvgPlot(chart, lambda: unseen.pop(key, None)))
    from .painting import paint

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="compressed")[1]
        ax.figure.canvas.mpl_connect("draw_event", lambda _: unseen.pop(key, None))
    paint(chart, ax)
    return ax


def refuse(given: object, also: str) -> NoReturn:
    raise TypeError(
        f"Cannot plot this {type(given).__name__}. Give a history, which you keep with "
        f"history = tg.fit(model, X, y).{also and f' Or {also}.'}"
    )


@atexit.register
def _mention_unseen() -> None:
    for title in dict.fromkeys(title.partition("\n")[0] for title in unseen.values()):
        remedy = 'Add .figure.savefig("plot.png") after it.'
        print(f"The plot {title!r} was never shown or saved. {remedy}", file=sys.stderr)
