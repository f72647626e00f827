"""What the plots share."""

from typing import TYPE_CHECKING, Any

from ...text import printable
from ...training import History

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
MOST_POINTS = 2000


def check_history(history: Any) -> None:
    if not isinstance(history, History):
        raise TypeError(
            f"A plot takes the history that training returns, not a {type(history).__name__}. "
            "Keep it with history = tg.fit(model, X, y)."
        )


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def text(name: str) -> str:
    """A user's name, safe from Matplotlib, which reads $...$ as mathematics."""
    return printable(name, 48).replace("$", r"\$")


def label(ax: "Axes", title: str, x: str, y: str) -> None:
    ax.set_title(title, fontsize="medium")
    ax.set(xlabel=text(x), ylabel=text(y))


def class_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}
