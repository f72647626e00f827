"""Sliding windows. A convolution is a matrix product with these, and pooling is their max or mean.

Windows overlap, so one element is used several times. Going backward, its shares are added up.
"""

import math
import operator
from typing import Any

import numpy as np

from ..details.values import Array, Numeric, Shape
from ..op import Op
from .axes import as_operand, each_axis
from .indexing import scatter_add
from .rearranging import atleast_1d


def _view(x: Array, size: Shape, stride: Shape, dilation: Shape, writeable: bool = False) -> Array:
    spans = tuple((n - 1) * gap + 1 for n, gap in zip(size, dilation, strict=True))
    axes: Any = tuple(range(-len(size), 0))
    every: Array = np.lib.stride_tricks.sliding_window_view(x, spans, axes, writeable=writeable)
    return every[(..., *(slice(None, None, step) for step in (*stride, *dilation)))]


def _add_up(pieces: Array, onto: Shape, **window: Any) -> Array:
    """The reverse of `windows`: each window is added to zeros, in the place that it came from."""
    total = np.zeros(onto, pieces.dtype)
    places, n = _view(total, **window, writeable=True), len(window["size"])
    # Add one element of every window at a time or, if there are few windows, one whole window.
    by_element = math.prod(pieces.shape[-n:]) <= math.prod(pieces.shape[-2 * n : -n])
    for index in np.ndindex(pieces.shape[-n:] if by_element else pieces.shape[-2 * n : -n]):
        key = (..., *index) if by_element else (..., *index, *[slice(None)] * n)
        places[key] += pieces[key]
    return total


def _positions(shape: Shape, **window: Any) -> tuple[Any, ...]:
    """The index that picks out the same windows."""
    return (..., *_view(np.indices(shape[-len(window["size"]) :]), **window))


_windows: Op = Op(
    "windows",
    _view,
    lambda g, out, x, **window: add_windows(g, onto=x.shape, **window),
    rearranges=True,
    chooses=True,
    written_out=lambda x, **window: x[_positions(x.shape, **window)],
)
add_windows: Op = Op(
    "add_windows",
    _add_up,
    lambda g, out, pieces, onto, **window: _windows(g, **window),
    linear=True,
    written_out=lambda x, onto, **window: scatter_add(x, _positions(onto, **window), onto),
)


def windows(x: Numeric, size: Any, stride: Any = 1, dilation: Any = 1) -> Numeric:
    """Every window of `size` in the last axes of x. The result's shape is (..., *places, *size).

    `stride` is the step from one window to the next, and `dilation` the step within a window.
    """
    x, size = as_operand(x), each_axis("size", size, np.size(size))
    stride = each_axis("stride", stride, len(size))
    dilation = each_axis("dilation", dilation, len(size))
    spans = tuple((n - 1) * gap + 1 for n, gap in zip(size, dilation, strict=True))
    lengths = x.shape[-len(size) :]
    if len(size) > x.ndim or any(map(operator.gt, spans, lengths)):
        raise ValueError(
            f"A window that spans {spans} does not fit in an input of size {lengths}. "
            "Use a smaller window or more padding, or fewer layers that shrink the input before it."
        )
    return _windows(x, size=size, stride=stride, dilation=dilation)


def _convolve_rule(g: Numeric, own: Numeric, other: Numeric) -> Numeric:
    """Another convolution, with the other vector reversed, in the mode that gives own's length."""
    mode = "full" if len(g) + len(other) - 1 == len(own) else "valid"
    return _convolve(g, other[::-1], mode=mode)


_convolve: Op = Op(
    "convolve",
    np.convolve,
    lambda g, out, a, v, mode: _convolve_rule(g, a, v),
    lambda g, out, a, v, mode: _convolve_rule(g, v, a),
    product=True,
    defaults={"mode": "full"},
)


def convolve(a: Numeric, v: Numeric, mode: str = "full") -> Numeric:
    """The convolution of two vectors. The modes are "full", "same" and "valid"."""
    a, v = atleast_1d(a, v)
    if a.ndim > 1 or v.ndim > 1 or not (a.size and v.size) or mode not in ("full", "same", "valid"):
        raise ValueError(
            f'convolve takes two vectors and the mode "full", "same" or "valid", but was given '
            f"shapes {a.shape} and {v.shape}, and {mode!r}. For images, use nn.conv2d."
        )
    if mode != "same":
        return _convolve(a, v, mode=mode)
    return _convolve(a, v, mode="full")[(min(a.size, v.size) - 1) // 2 :][: max(a.size, v.size)]
