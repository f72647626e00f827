"""Ops that combine the elements along some axes. Each rule spreads g back along those axes."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..op import Op, Operand
from ..values import Array
from .shapes import Axes, along, as_axes, broadcast_to, expand_dims

REDUCTIONS: list[Op] = []


def reduction(name: str, forward: Any, rule: Any) -> Callable[..., Any]:
    """Make an op that takes `axis` and `keepdims`, and return the function that calls it."""
    op = Op(name, forward, rule)
    REDUCTIONS.append(op)

    def function(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
        return op(x, axis=as_axes(axis), keepdims=bool(keepdims))

    function.__name__ = function.__qualname__ = name
    return function


def realign(reduced: Any, axis: Axes, keepdims: bool) -> Any:
    """Put back the axes that a reduction removed, so that it lines up with its input."""
    return reduced if keepdims or not reduced.shape else expand_dims(reduced, axis)


def _axes(x: Any, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def count(x: Any, axis: Axes) -> int:
    """How many elements go into each result."""
    return math.prod(x.shape if axis is None else [x.shape[i] for i in _axes(x, axis)])


def _mean(x: Array, axis: Axes, keepdims: Any) -> Array:
    if x.dtype.kind != "f":
        return np.mean(x, axis, keepdims=keepdims)
    return np.add.reduce(x, axis, keepdims=keepdims) / count(x, axis)  # np.mean, less its checks


def _sum_rule(g: Any, out: Any, x: Any, axis: Axes, keepdims: bool) -> Any:
    return broadcast_to(realign(g, axis, keepdims), x.shape)


def _mean_rule(g: Any, out: Any, x: Any, axis: Axes, keepdims: bool) -> Any:
    return broadcast_to(realign(g, axis, keepdims) / count(x, axis), x.shape)


def _extreme_rule(g: Any, out: Any, x: Any, axis: Axes, keepdims: bool) -> Any:
    winners = x == realign(out, axis, keepdims)
    return realign(g, axis, keepdims) * winners / np.sum(winners, axis, keepdims=True)


def _extreme(name: str, pairwise: np.ufunc) -> Callable[..., Any]:
    along_axes = reduction(name, pairwise.reduce, _extreme_rule)

    @wraps(along_axes)
    def function(x: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
        if isinstance(axis, float | Operand) or (not np.ndim(x) and axis not in (None, (), -1)):
            raise TypeError(
                f"The second argument of {name} is an axis of the first. To compare two values, "
                f"use tg.{pairwise.__name__}(a, b)."
            )
        return along_axes(x, axis, keepdims=keepdims)

    return function


def _prod_rule(g: Any, out: Any, x: Any, axis: Axes, keepdims: bool) -> Any:
    # Each element's slope is the product of the others. out / x would fail at a zero.
    axes = _axes(x, axis)
    order = [*axes, *(i for i in range(x.ndim) if i not in axes)]
    moved = np.transpose(x, order)
    others = _product_of_others(moved.reshape((count(x, axis), *moved.shape[len(axes) :])))
    return realign(g, axis, keepdims) * np.transpose(others.reshape(moved.shape), np.argsort(order))


def _product_of_others(x: Any) -> Any:
    """For each row, the product of all other rows: its partner times all the other pairs."""
    n = len(x)
    if n <= 1:
        return np.ones_like(x)
    if n % 2:
        return _product_of_others(np.concatenate([x, np.ones((1, *x.shape[1:]), x.dtype)]))[:n]
    first, second = x[: n // 2], x[n // 2 :]
    other_pairs = _product_of_others(first * second)
    return np.concatenate([second * other_pairs, first * other_pairs])


sum = reduction("sum", np.add.reduce, _sum_rule)
mean = reduction("mean", _mean, _mean_rule)
prod = reduction("prod", np.multiply.reduce, _prod_rule)
max = _extreme("max", np.maximum)
min = _extreme("min", np.minimum)
argmax = reduction("argmax", np.argmax, None)
argmin = reduction("argmin", np.argmin, None)
any = reduction("any", np.any, None)
all = reduction("all", np.all, None)


def _nonzero(divisor: Any) -> Any:
    """std and norm have a corner at 0. The numerator is 0 there too, so the slope becomes 0."""
    return np.where(divisor == 0, 1, divisor)


def _var_rule(g: Any, out: Any, x: Any, axis: Axes, ddof: float, keepdims: bool) -> Any:
    deviation = x - np.mean(x, axis, keepdims=True)
    return realign(g, axis, keepdims) * 2 * deviation / (count(x, axis) - ddof)


def _std_rule(g: Any, out: Any, x: Any, axis: Axes, ddof: float, keepdims: bool) -> Any:
    deviation = x - np.mean(x, axis, keepdims=True)
    # Centre again: the rounding error in the mean of equal numbers would pass for a real spread.
    deviation = deviation - np.mean(deviation, axis, keepdims=True)
    return realign(g / _nonzero(out), axis, keepdims) * deviation / (count(x, axis) - ddof)


def _norm_rule(g: Any, out: Any, x: Any, ord: int, axis: Axes, keepdims: bool) -> Any:
    if ord == 1:
        return realign(g, axis, keepdims) * np.sign(x)
    return realign(g / _nonzero(out), axis, keepdims) * x


def _cumsum_rule(g: Any, out: Any, x: Any, axis: int | None) -> Any:
    # An element is part of every later sum, so it collects g from the far end back to itself.
    flip = along((axis or 0) % g.ndim, slice(None, None, -1))
    totals = np.cumsum(g[flip], axis)[flip]
    return totals if totals.shape == x.shape else totals.reshape(x.shape)


_var = Op("var", np.var, _var_rule)
_std = Op("std", np.std, _std_rule)
_norm = Op("norm", np.linalg.vector_norm, _norm_rule)
_cumsum = Op("cumsum", np.cumsum, _cumsum_rule)


def var(x: Any, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return _var(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


def std(x: Any, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return _std(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


def norm(x: Any, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    """The Euclidean length of `x` or, with ord=1, the sum of its magnitudes."""
    of_vectors = np.ndim(x) == 1 or np.size(axis if axis is not None else ()) == 1
    if ord not in (None, "fro") and not (ord in (1, 2) and of_vectors):
        raise ValueError(
            f"norm has no ord={ord!r} for this shape. It takes 1 or 2 for vectors, and None for "
            "any array. Write another norm out, as in (abs(x) ** p).sum() ** (1 / p)."
        )
    return _norm(x, ord=1 if ord == 1 else 2, axis=as_axes(axis), keepdims=bool(keepdims))


def cumsum(x: Any, axis: int | None = None) -> Any:
    return _cumsum(x, axis=as_axes(axis))
