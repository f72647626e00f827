"""Ops that choose among their inputs. The gradient goes to whichever was chosen."""

from typing import Any

import numpy as np

from ..details.values import Numeric
from ..op import Op

_SHARED_FACTS = {"elementwise": True, "chooses": True}  # true of every op in this file

where = Op(
    "where",
    np.where,
    None,
    lambda g, out, condition, a, b: np.where(condition, g, 0),
    lambda g, out, condition, a, b: np.where(condition, 0, g),
)


def _share(g: Numeric, wins: Numeric, ties: Numeric) -> Numeric:
    """The winner takes all of g, and a tie splits it."""
    return np.where(ties, g / 2, np.where(wins, g, 0))


maximum = Op(
    "maximum",
    np.maximum,
    lambda g, out, a, b: _share(g, a > b, a == b),
    lambda g, out, a, b: _share(g, b > a, a == b),
)
minimum = Op(
    "minimum",
    np.minimum,
    lambda g, out, a, b: _share(g, a < b, a == b),
    lambda g, out, a, b: _share(g, b < a, a == b),
)

_clip = Op(
    "clip",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    lambda g, out, x, low, high: np.where((x >= low) & (x <= high), g, 0),
    lambda g, out, x, low, high: np.where((x < low) & (low <= high), g, 0),
    lambda g, out, x, low, high: np.where((x > high) | (low > high), g, 0),
    source="tg.clip",
)


def clip(
    x: Numeric, min: Any = None, max: Any = None, *, a_min: Any = None, a_max: Any = None
) -> Numeric:
    """`x` held between two limits. None is no limit. `a_min`, `a_max` are NumPy's older names."""
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    lowest, highest = -np.inf, np.inf
    if (low is None or high is None) and hasattr(x, "dtype") and x.dtype.kind in "iu":
        lowest, highest = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max  # they stay fit to index
    return _clip(x, lowest if low is None else low, highest if high is None else high)
