"""What a chart shows, in the data's own units, with no word of how it is drawn.

Matplotlib draws one in painting.py. The explorer draws the same as SVG, and there it can move.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...engine import Array

Kind = Literal["dots", "line", "guide", "spread", "region", "bars", "now"]
MODEL_COLOUR = 5


class Axis(NamedTuple):
    label: str
    in_view: Sequence[float] = ()  # besides the marks
    log: bool = False
    whole: bool = False  # it counts something, so its ticks are whole numbers
    names: Sequence[str] = ()  # for 0, 1, 2, and so on, in place of numbers


class Mark(NamedTuple):
    """A NaN among the points lifts the pen."""

    kind: Kind
    frames: Sequence[tuple[ArrayLike, ArrayLike]]  # x and y, for each frame or once for all
    name: str = ""  # in the legend
    colour: int = 0


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    note: str = ""
    tight: bool = False  # its regions reach the edges, so it has no margin


def every_point(frames: Iterable[tuple[ArrayLike, ArrayLike]]) -> Array:
    """All their x in one row, and all their y in another."""
    return np.hstack([np.empty((2, 0)), *(np.array(frame, float) for frame in frames)])


def is_steep(values: ArrayLike) -> bool:
    """Whether these need a log scale."""
    array = np.asarray(values, float)
    shown = array[np.isfinite(array) & (array != 0)]
    return bool(shown.size and 0 < 20 * shown.min() < shown.max())


def span(values: Array, points: int, margin: float) -> Array:
    """Evenly spaced points that reach a little beyond `values`."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 0)
    room = margin * (high - low) if high > low else 0.05 * abs(high) or 1
    return np.linspace(low - room, high + room, points)
