"""What a chart shows, in the data's own units, with no word of how it is drawn.

Matplotlib draws one in painting.py. The explorer draws the same as SVG, and there it can move.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...engine import Array, Tensor, map_tree
from ..graph.labels import BLUE, ORANGE

Points = tuple[ArrayLike, ArrayLike] | Array  # x and y
Kind = Literal["dots", "line", "dashes", "guide", "spread", "region", "bars", "now", "text"]
# Colours that stay apart with colour blindness: Okabe and Ito's, and two dark ones.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555",
    "#882255", "#332288",
)  # fmt: skip
MODEL_COLOUR = 5
GAP = 0.88  # the grey of a pixel that has no number
MOST_IN_LEGEND = 20
FAR = 1e100  # a run that diverged has numbers that no axis can hold


class Axis(NamedTuple):
    label: str  # with none, it has no ticks either
    in_view: Sequence[float] = ()  # its two ends, which may be given from high to low
    log: bool = False
    whole: bool = False  # it counts something, so its ticks are whole numbers
    names: Sequence[str] = ()  # for 0, 1, 2, and so on, in place of numbers

    @property
    def is_slanted(self) -> bool:
        """Whether its names would run together, side by side."""
        return len(self.names) * max(map(len, self.names), default=0) > 40


class Mark(NamedTuple):
    """A NaN among the points lifts the pen."""

    kind: Kind
    frames: Sequence[Points]  # for each frame or once for all
    name: str = ""  # in the legend
    colour: int = 0
    joints: bool = False  # a line has a dot at each point
    texts: Sequence[str] = ()  # for the kind "text", one for each point


class Shades(NamedTuple):
    """Numbers as colours, behind the marks. They fill the view, with their first row at the top."""

    values: Array  # [row, column], or with a last axis for red, green and blue, from 0 to 1
    levels: Array  # where one colour gives way to the next
    tints: tuple[float, float]  # the first colour and the last: 1 is blue, 0 white and -1 orange
    label: str = ""  # of the colour bar, if it has one
    smooth: bool = False  # the values are samples of a surface, and not pixels

    @property
    def palette(self) -> Array:
        tints = np.linspace(*self.tints, len(self.levels) - 1)[:, None]
        full = np.where(tints > 0, *([*bytes.fromhex(colour[1:])] for colour in (BLUE, ORANGE)))
        return 1 + (full / 255 - 1) * np.abs(tints)

    @property
    def ticks(self) -> Array:
        ticks = np.quantile(self.levels, np.linspace(0, 1, 5))
        # Between -a and a, rounding leaves the middle one just off 0.
        return np.where(abs(ticks) < -1e-9 * ticks[0], 0, ticks)

    def pixels(self, values: Array) -> Array:
        """Red, green and blue, from 0 to 1."""
        if values.ndim == 3:
            return np.nan_to_num(values, nan=GAP)
        colours = self.palette[np.digitize(values, self.levels[1:-1])]
        return np.where(np.isfinite(values)[..., None], colours, GAP)


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    note: str = ""
    tight: bool = False  # its regions reach the edges, so it has no margin
    shades: Shades | None = None
    aspect: Literal["auto", "equal"] = "auto"


def every_point(frames: Iterable[Points]) -> Array:
    """All their x in one row, and all their y in another."""
    return np.hstack([np.empty((2, 0)), *(np.array(frame, float) for frame in frames)])


def is_steep(values: ArrayLike) -> bool:
    """Whether these need a log scale."""
    array = np.asarray(values, float)
    shown = array[np.isfinite(array) & (array != 0)]
    return bool(shown.size and 0 < 20 * shown.min() < shown.max())


def plain(given: Any) -> Any:
    """With its numbers in place of each tensor."""
    return map_tree(lambda x: x.value if isinstance(x, Tensor) else x, given)


def numbers_in(given: Any, what: str) -> Array:
    try:
        return np.array(plain(given), float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"The {what} must be numbers, all of one shape: {error}") from None


def gaps_in(values: ArrayLike) -> str:
    """A line for a title, so that what cannot be drawn is not left out in silence."""
    count = np.count_nonzero(~np.isfinite(values))
    return f"\n(NaN or too large, and not drawn: {count:,})" if count else ""


def span(values: Array, points: int, margin: float) -> Array:
    """Evenly spaced points that reach a little beyond `values`."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 0)
    room = margin * (high - low) if high > low else 0.05 * abs(high) or 1
    return np.linspace(low - room, high + room, points)
