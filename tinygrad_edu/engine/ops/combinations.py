"""NumPy functions that are a few ops put together. Backprop finds their gradients by itself."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..details.calling import numpy_keywords
from ..details.values import Numeric
from .axes import Axes, along, as_operand, count, listed
from .built_in import BuiltIn
from .rearranging import atleast_1d, diagonal, pad, take_along_axis
from .shapes import concatenate
from .sliding import windows

_argsort = BuiltIn(
    "argsort",
    lambda x, axis, kind: np.argsort(x, axis, kind),
    None,
    along_axis=True,
    defaults={"axis": -1},
)


def _along_one_axis(x: Numeric, axis: int | None) -> tuple[Numeric, int]:
    x = as_operand(x)
    return (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


@numpy_keywords
def argsort(x: Numeric, axis: int | None = -1, kind: object = None) -> Numeric:
    """The indices that would sort x. Equal elements keep their order, whatever the `kind`."""
    x, axis = _along_one_axis(x, axis)
    return _argsort(x, axis=axis, kind="stable")


@numpy_keywords
def sort(x: Numeric, axis: int | None = -1) -> Numeric:
    """The elements in rising order. Each takes its gradient from the place where it lands."""
    x, axis = _along_one_axis(x, axis)
    return take_along_axis(x, argsort(x, axis), axis)


@numpy_keywords
def median(x: Numeric, axis: Axes = None, *, keepdims: bool = False) -> Numeric:
    """The middle element, or the mean of the middle two."""
    x = as_operand(x)
    axes, n = listed(x, axis), count(x, axis)
    kept = [i for i in range(x.ndim) if i not in axes]
    ordered = sort(x.transpose([*kept, *axes]).reshape([*(x.shape[i] for i in kept), n]))
    middle = ordered[..., (n - 1) // 2 : n // 2 + 1].mean(-1)
    middle = np.where(np.isnan(ordered[..., -1]), np.nan, middle)[()]  # a NaN is sorted last
    return np.expand_dims(middle, axes) if keepdims else middle


@numpy_keywords
def average(
    x: Numeric, axis: Axes = None, weights: Numeric = None, *, keepdims: bool = False
) -> Numeric:
    """The mean, in which each element counts as much as its weight."""
    x = as_operand(x)
    if weights is None:
        return x.mean(axis, keepdims=keepdims)
    weights, axes = as_operand(weights), listed(x, axis)
    if weights.shape != x.shape:
        if axis is None or weights.shape != tuple(x.shape[i] for i in axes):
            raise ValueError(
                f"Cannot average shape {x.shape} along axis {axis} with weights of shape "
                f"{weights.shape}. Give a weight for each element, or for each place on the axis."
            )
        others = tuple(i for i in range(x.ndim) if i not in axes)
        weights = np.expand_dims(weights.transpose(np.argsort(axes)), others)
    return (x * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


def trace(x: Numeric, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Numeric:
    """The sum of a matrix's diagonal."""
    return diagonal(x, offset, axis1, axis2).sum(-1)


@numpy_keywords
def diff(x: Numeric, n: int = 1, axis: int = -1) -> Numeric:
    """Each element less the one before it, `n` times over."""
    x, axis = _along_one_axis(x, axis)
    if n < 0:
        raise ValueError(f"diff takes an order n of 0 or more, not {n}.")
    for _ in range(n):
        later, earlier = x[along(axis, slice(1, None))], x[along(axis, slice(-1))]
        x = later != earlier if x.dtype == bool else later - earlier
    return x


@numpy_keywords
def cumprod(x: Numeric, axis: int | None = None) -> Numeric:
    """Running products along `axis`."""
    x, axis = _along_one_axis(x, axis)
    x, reach = x.astype(int) if x.dtype == bool else x, 1
    while reach < x.shape[axis]:  # each round doubles how far back an element's product reaches
        extended = x[along(axis, slice(reach, None))] * x[along(axis, slice(-reach))]
        x, reach = concatenate([x[along(axis, slice(reach))], extended], axis), 2 * reach
    return x


def tensordot(a: Numeric, b: Numeric, axes: Any = 2) -> Numeric:
    """A sum of products over the given axes of a and b, or over the last of a and first of b."""
    a, b = as_operand(a), as_operand(b)
    pair = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = map(normalize_axis_tuple, pair, (a.ndim, b.ndim))
    inner = [a.shape[i] for i in of_a]
    if inner != [b.shape[i] for i in of_b]:
        raise ValueError(
            f"Cannot sum axes {of_a} of shape {a.shape} with axes {of_b} of shape {b.shape}. "
            "Pair up axes of the same sizes."
        )
    rows = {i: size for i, size in enumerate(a.shape) if i not in of_a}
    columns = {i: size for i, size in enumerate(b.shape) if i not in of_b}
    left = a.transpose([*rows, *of_a]).reshape(math.prod(rows.values()), math.prod(inner))
    right = b.transpose([*of_b, *columns]).reshape(math.prod(inner), math.prod(columns.values()))
    return (left @ right).reshape([*rows.values(), *columns.values()])


def kron(a: Numeric, b: Numeric) -> Numeric:
    """The Kronecker product: a copy of b for each element of a, scaled by that element."""
    a, b = as_operand(a), as_operand(b)
    ndim = max(a.ndim, b.ndim)
    of_a, of_b = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    blocks = a.reshape([n for size in of_a for n in (size, 1)])
    within = b.reshape([n for size in of_b for n in (1, size)])
    return (blocks * within).reshape([m * n for m, n in zip(of_a, of_b, strict=True)])


def convolve(a: Numeric, v: Numeric, mode: str = "full") -> Numeric:
    """The convolution of two vectors. The modes are "full", "same" and "valid"."""
    short, long = sorted(atleast_1d(v, a), key=len)
    n = len(short)
    borders = {"full": n - 1, "same": (n // 2, (n - 1) // 2), "valid": 0}
    if long.ndim > 1 or short.ndim > 1 or not n or mode not in borders:
        raise ValueError(
            f'convolve takes two vectors and the mode "full", "same" or "valid", but was given '
            f"shapes {long.shape} and {short.shape}, and {mode!r}. For images, use nn.conv2d."
        )
    return windows(pad(long, borders[mode]), n) @ short[::-1]
