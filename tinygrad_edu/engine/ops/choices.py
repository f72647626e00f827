"""Ops that choose among their inputs. The gradient goes to whichever was chosen."""

from typing import Any

import numpy as np

from ..op import DomainError, Op
from ..values import Array

where = Op(
    "where",
    np.where,
    None,
    lambda g, out, condition, a, b: np.where(condition, g, 0),
    lambda g, out, condition, a, b: np.where(condition, 0, g),
    elementwise=True,
)


def _share(g: Any, wins: Any, ties: Any) -> Any:
    """The winner takes all of g, and a tie splits it."""
    return np.where(ties, g / 2, np.where(wins, g, 0))


maximum = Op(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _share(g, a > b, a == b),
    lambda g, out, a, b: _share(g, b > a, a == b),
    elementwise=True,
)
minimum = Op(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _share(g, a < b, a == b),
    lambda g, out, a, b: _share(g, b < a, a == b),
    elementwise=True,
)

_clip = Op(
    "clip",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    lambda g, out, x, low, high: np.where((x >= low) & (x <= high), g, 0),
    lambda g, out, x, low, high: np.where((x < low) & (low <= high), g, 0),
    lambda g, out, x, low, high: np.where((x > high) | (low > high), g, 0),
    elementwise=True,
)


def clip(x: Any, min: Any = None, max: Any = None, *, a_min: Any = None, a_max: Any = None) -> Any:
    """`x` held between two limits. None is no limit. `a_min`, `a_max` are NumPy's older names."""
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    lowest, highest = -np.inf, np.inf
    if getattr(x, "dtype", np.dtype(float)).kind in "iu":  # integers stay fit to be indices
        lowest, highest = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return _clip(x, lowest if low is None else low, highest if high is None else high)


def _refuse(bad: Array, values: Array, message: str) -> Array:
    if bad.any():
        raise DomainError(message.format(np.extract(bad, values)[0]))
    return np.False_


# Raises `message`, with the first bad value in its {}. An op, so that compiled code checks too.
refuse = Op("refuse", _refuse, None, None)
