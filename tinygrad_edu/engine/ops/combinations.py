"""NumPy functions that are a few ops put together. Backprop finds their gradients by itself."""

from typing import Any

import numpy as np

from ..details.values import Numeric
from ..op import Op
from .axes import Axes, along, as_operand, count, listed, one_axis
from .rearranging import diagonal, take_along_axis
from .shapes import concatenate

_argsort = Op("argsort", np.argsort, None, along_axis=True, defaults={"axis": -1})


def argsort(x: Numeric, axis: int | None = -1, kind: object = None) -> Numeric:
    """The indices that would sort x. Equal elements keep their order, whatever the `kind`."""
    x, axis = one_axis(x, axis)
    return _argsort(x, axis=axis, kind="stable")


def sort(x: Numeric, axis: int | None = -1) -> Numeric:
    """The elements in rising order. Each takes its gradient from the place where it lands."""
    x, axis = one_axis(x, axis)
    return take_along_axis(x, argsort(x, axis), axis)


def median(x: Numeric, axis: Axes = None, *, keepdims: bool = False) -> Numeric:
    """The middle element, or the mean of the middle two."""
    x = as_operand(x)
    axes, n = listed(x, axis), count(x, axis)
    kept = [i for i in range(x.ndim) if i not in axes]
    ordered = sort(x.transpose([*kept, *axes]).reshape([*(x.shape[i] for i in kept), n]))
    middle = ordered[..., (n - 1) // 2 : n // 2 + 1].mean(-1)
    middle = np.where(np.isnan(ordered[..., -1]), np.nan, middle)[()]  # a NaN is sorted last
    return np.expand_dims(middle, axes) if keepdims else middle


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


def diff(x: Numeric, n: int = 1, axis: int = -1) -> Numeric:
    """Each element less the one before it, `n` times over."""
    x, axis = one_axis(x, axis)
    if n < 0:
        raise ValueError(f"diff takes an order n of 0 or more, not {n}.")
    for _ in range(n):
        later, earlier = x[along(axis, slice(1, None))], x[along(axis, slice(-1))]
        x = later != earlier if x.dtype == bool else later - earlier
    return x


def cumprod(x: Numeric, axis: int | None = None) -> Numeric:
    """Running products along `axis`."""
    x, axis = one_axis(x, axis)
    x, reach = x.astype(int) if x.dtype == bool else x, 1
    while reach < x.shape[axis]:  # each round doubles how far back an element's product reaches
        extended = x[along(axis, slice(reach, None))] * x[along(axis, slice(-reach))]
        x, reach = concatenate([x[along(axis, slice(reach))], extended], axis), 2 * reach
    return x


def nan_to_num(
    x: Numeric, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Numeric:
    """A new x, whatever `copy` says, with a number in place of each NaN and infinity."""
    x = as_operand(x)
    if x.dtype.kind != "f":
        return x.copy()
    largest = np.finfo(x.dtype).max
    y = np.where(x == np.inf, largest if posinf is None else posinf, x)
    y = np.where(x == -np.inf, -largest if neginf is None else neginf, y)
    return np.where(x != x, nan, y)[()]
