"""Ops that combine the elements along some axes. Each rule spreads g back along those axes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..details.values import Numeric, as_floats
from ..op import Node, Op
from .axes import Axes, along, as_axes, as_operand, count, listed, realign
from .built_in import in_front_of
from .shapes import broadcast_to

_DEFAULTS = {"axis": None, "keepdims": False, "ddof": 0}
_REDUCES: dict[str, Any] = {"reduces": True, "defaults": _DEFAULTS}  # the facts that all share


def _along_axes(op: Op) -> Callable[..., Numeric]:
    """The function that calls `op` along `axis`, or over all the elements."""

    def function(x: Numeric, axis: Axes = None, *, keepdims: bool = False) -> Numeric:
        if op.chooses and (
            isinstance(axis, float | Node) or not (as_operand(x).shape or axis in (None, (), -1))
        ):
            raise TypeError(
                f"The second argument of {op.name} is an axis of the first. To compare two values, "
                f"use tg.{op.name}imum(a, b)."
            )
        return op(x, axis=as_axes(axis), keepdims=bool(keepdims))

    return in_front_of(op, function)


def _sum_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return broadcast_to(realign(g, axis, keepdims), x.shape)


def _mean(x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return as_floats(x).sum(axis, keepdims=keepdims) / count(x, axis)


def _mean_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return broadcast_to(realign(g, axis, keepdims) / count(x, axis), x.shape)


sum = _along_axes(Op("sum", np.add.reduce, _sum_rule, linear=True, **_REDUCES))
mean = _along_axes(Op("mean", _mean, _mean_rule, linear=True, **_REDUCES))


def _extreme_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    """The winner takes all of g, and a tie shares it."""
    winners = (x == realign(out, axis, keepdims)).astype(g.dtype)
    return realign(g, axis, keepdims) / np.sum(winners, axis, keepdims=True) * winners


def _first_place(extreme: Callable[..., Numeric], x: Numeric, axis: Any, keepdims: bool) -> Numeric:
    """argmax or argmin, in simpler ops."""
    shape = np.sum(np.broadcast_to(0, x.shape), axis, keepdims=keepdims).shape
    if axis is None or not x.shape:
        x, axis = x.ravel(), 0
    found = (x == extreme(x, axis, keepdims=True)) | (x != x)
    return np.where(found, np.indices(x.shape, sparse=True)[axis], x.size).min(axis).reshape(shape)


max = _along_axes(Op("max", np.maximum.reduce, _extreme_rule, chooses=True, **_REDUCES))
min = _along_axes(Op("min", np.minimum.reduce, _extreme_rule, chooses=True, **_REDUCES))
# fmt: off
argmax = _along_axes(Op("argmax", np.argmax, None, **_REDUCES,
                        written_out=partial(_first_place, max)))
argmin = _along_axes(Op("argmin", np.argmin, None, **_REDUCES,
                        written_out=partial(_first_place, min)))
any = _along_axes(Op("any", np.any, None, **_REDUCES,
                     written_out=lambda x, **options: (x != 0).sum(**options) > 0))
all = _along_axes(Op("all", np.all, None, **_REDUCES,
                     written_out=lambda x, **options: (x == 0).sum(**options) == 0))
# fmt: on


def _prod_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    # Each element's slope is the product of the others. out / x would fail at a zero.
    axes = listed(x, axis)
    order = [*axes, *(i for i in range(x.ndim) if i not in axes)]
    moved = np.transpose(x, order)
    others = _product_of_others(moved.reshape((count(x, axis), *moved.shape[len(axes) :])))
    return realign(g, axis, keepdims) * np.transpose(others.reshape(moved.shape), np.argsort(order))


def _product_of_others(x: Numeric) -> Numeric:
    """For each row, the product of the rows before it, times that of the rows after it."""
    ones = np.ones_like(x[:1])
    before = np.cumprod(np.concatenate([ones, x[:-1]]), 0)
    after = np.cumprod(np.concatenate([ones, x[:0:-1]]), 0)[::-1]
    return before * after


prod = _along_axes(Op("prod", np.multiply.reduce, _prod_rule, **_REDUCES))


def _deviation(x: Numeric, axis: Axes) -> Numeric:
    return x - _mean(x, axis, keepdims=True)


def _freedom(x: Numeric, axis: Axes, ddof: float) -> float:
    return count(x, axis) - ddof if count(x, axis) > ddof else 0


def _var_forward(x: Numeric, axis: Axes, ddof: float, keepdims: bool) -> Numeric:
    return (_deviation(x, axis) ** 2).sum(axis, keepdims=keepdims) / _freedom(x, axis, ddof)


def _var_rule(
    g: Numeric, out: Numeric, x: Numeric, axis: Axes, ddof: float, keepdims: bool
) -> Numeric:
    deviation = x - np.mean(x, axis, keepdims=True)
    return realign(g, axis, keepdims) * 2 * deviation / _freedom(x, axis, ddof)


def _root_of_squares(x: Numeric, axis: Axes, keepdims: bool, divisor: float = 1) -> Numeric:
    """sqrt(sum(x²) / divisor), scaled down or up first if the squares would not fit in a float."""
    x = as_floats(x)
    scale = abs(x).max(axis, keepdims=True) if x.size else x.sum(axis, keepdims=True)
    is_extreme = ((scale > 1e15) & (scale < np.inf)) | ((scale > 0) & (scale < 1e-15))
    scale = np.where(is_extreme, scale, 1)
    result = np.sqrt(((x / scale) ** 2).sum(axis, keepdims=True) / divisor) * scale
    return result if keepdims else np.squeeze(result, axis)


def _nonzero(divisor: Numeric) -> Numeric:
    """std and norm have a corner at 0. The numerator is 0 there too, so the slope becomes 0."""
    return np.where(divisor == 0, 1, divisor)


def _std_forward(x: Numeric, axis: Axes, ddof: float, keepdims: bool) -> Numeric:
    return _root_of_squares(_deviation(x, axis), axis, keepdims, _freedom(x, axis, ddof))


def _std_rule(
    g: Numeric, out: Numeric, x: Numeric, axis: Axes, ddof: float, keepdims: bool
) -> Numeric:
    deviation = x - np.mean(x, axis, keepdims=True)
    # Centre again: the rounding error in the mean of equal numbers would pass for a real spread.
    deviation = deviation - np.mean(deviation, axis, keepdims=True)
    slope = deviation / realign(_nonzero(out), axis, keepdims) / _freedom(x, axis, ddof)
    return realign(g, axis, keepdims) * slope


def _norm_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return realign(g, axis, keepdims) * (x / realign(_nonzero(out), axis, keepdims))


def _cumsum_rule(g: Numeric, out: Numeric, x: Numeric, axis: int | None) -> Numeric:
    # An element is part of every later sum, so it collects g from the far end back to itself.
    flip = along((axis or 0) % g.ndim, slice(None, None, -1))
    totals = np.cumsum(g[flip], axis)[flip]
    return totals if totals.shape == x.shape else totals.reshape(x.shape)


_var = Op("var", _var_forward, _var_rule, **_REDUCES)
_std = Op("std", _std_forward, _std_rule, **_REDUCES)
_norm = Op("norm", _root_of_squares, _norm_rule, source="tg.norm", **_REDUCES)  # over any axes
_cumsum = Op("cumsum", np.cumsum, _cumsum_rule, linear=True, along_axis=True, defaults=_DEFAULTS)


def var(x: Numeric, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    """The variance: the sum of squared distances from the mean, divided by n - ddof."""
    return _var(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


def std(x: Numeric, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    """The standard deviation: the square root of `var`."""
    return _std(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


def cumsum(x: Numeric, axis: int | None = None) -> Numeric:
    """Running totals along `axis`."""
    return _cumsum(x, axis=as_axes(axis))
