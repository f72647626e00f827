"""Ops that combine the elements along some axes. Each rule spreads g back along those axes."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from ..details.calling import numpy_keywords
from ..details.values import Array, Numeric, as_floats
from ..op import Node, Rule
from .axes import Axes, along, as_axes, as_operand, count, listed, realign
from .built_in import BuiltIn
from .shapes import broadcast_to

_DEFAULTS = {"axis": None, "keepdims": False, "ddof": 0, "ord": 2}
_Reduction = partial(BuiltIn, reduces=True, defaults=_DEFAULTS)


def _reduction(
    name: str, doc: str, forward: Callable[..., Array], rule: Rule | None, **facts: Any
) -> Callable[..., Numeric]:
    """Make an op that takes `axis` and `keepdims`, and return the function that calls it."""
    op = _Reduction(name, forward, rule, **facts)

    def function(x: Numeric, axis: Axes = None, *, keepdims: bool = False) -> Numeric:
        return op(x, axis=as_axes(axis), keepdims=bool(keepdims))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc}, along `axis` or over all the elements."
    return numpy_keywords(function)


def _sum_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return broadcast_to(realign(g, axis, keepdims), x.shape)


def _mean(x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return as_floats(x).sum(axis, keepdims=keepdims) / count(x, axis)


def _mean_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    return broadcast_to(realign(g, axis, keepdims) / count(x, axis), x.shape)


sum = _reduction("sum", "The total", np.add.reduce, _sum_rule, linear=True)
mean = _reduction("mean", "The average", _mean, _mean_rule, linear=True)


def _extreme_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    """The winner takes all of g, and a tie shares it."""
    winners = (x == realign(out, axis, keepdims)).astype(g.dtype)
    return realign(g, axis, keepdims) / np.sum(winners, axis, keepdims=True) * winners


def _extreme(name: str, doc: str, pairwise: np.ufunc) -> Callable[..., Numeric]:
    along_axes = _reduction(name, doc, pairwise.reduce, _extreme_rule, chooses=True)

    @wraps(along_axes)
    def function(x: Numeric, axis: Axes = None, **options: bool) -> Numeric:
        if isinstance(axis, float | Node) or (
            not as_operand(x).shape and axis not in (None, (), -1)
        ):
            raise TypeError(
                f"The second argument of {name} is an axis of the first. To compare two values, "
                f"use tg.{pairwise.__name__}(a, b)."
            )
        return along_axes(x, axis, **options)

    return function


def _first_place(extreme: Callable[..., Numeric], x: Numeric, axis: Any, keepdims: bool) -> Numeric:
    """argmax or argmin, in simpler ops."""
    shape = np.sum(np.broadcast_to(0, x.shape), axis, keepdims=keepdims).shape
    if axis is None or not x.shape:
        x, axis = x.ravel(), 0
    found = (x == extreme(x, axis, keepdims=True)) | (x != x)
    return np.where(found, np.indices(x.shape, sparse=True)[axis], x.size).min(axis).reshape(shape)


max = _extreme("max", "The largest", np.maximum)
min = _extreme("min", "The smallest", np.minimum)
# fmt: off
argmax = _reduction("argmax", "The place of the largest", np.argmax, None,
                    written_out=partial(_first_place, max))
argmin = _reduction("argmin", "The place of the smallest", np.argmin, None,
                    written_out=partial(_first_place, min))
any = _reduction("any", "Whether any is true", np.any, None,
                 written_out=lambda x, **options: (x != 0).sum(**options) > 0)
all = _reduction("all", "Whether all are true", np.all, None,
                 written_out=lambda x, **options: (x == 0).sum(**options) == 0)
# fmt: on


def _prod_rule(g: Numeric, out: Numeric, x: Numeric, axis: Axes, keepdims: bool) -> Numeric:
    # Each element's slope is the product of the others. out / x would fail at a zero.
    axes = listed(x, axis)
    order = [*axes, *(i for i in range(x.ndim) if i not in axes)]
    moved = np.transpose(x, order)
    others = _product_of_others(moved.reshape((count(x, axis), *moved.shape[len(axes) :])))
    return realign(g, axis, keepdims) * np.transpose(others.reshape(moved.shape), np.argsort(order))


def _product_of_others(x: Numeric) -> Numeric:
    """For each row, the product of all other rows: its partner times all the other pairs."""
    n = len(x)
    if n <= 1:
        return np.ones_like(x)
    if n % 2:
        return _product_of_others(np.concatenate([x, np.ones((1, *x.shape[1:]), x.dtype)]))[:n]
    first, second = x[: n // 2], x[n // 2 :]
    other_pairs = _product_of_others(first * second)
    return np.concatenate([second * other_pairs, first * other_pairs])


prod = _reduction("prod", "The product", np.multiply.reduce, _prod_rule)


def _deviation(x: Numeric, axis: Axes) -> Numeric:
    return x - _mean(x, axis, keepdims=True)


def _freedom(x: Numeric, axis: Axes, ddof: float) -> float:
    return count(x, axis) - ddof if count(x, axis) > ddof else 0


def _var_forward(x: Numeric, axis: Axes, ddof: float, keepdims: bool) -> Numeric:
    return (_deviation(x, axis) ** 2).sum(axis, keepdims=keepdims) / _freedom(x, axis, ddof)


def _var_rule(
    g: Numeric, out: Numeric, x: Numeric, axis: Axes, ddof: float, keepdims: bool
) -> Numeric:
    return (
        realign(g, axis, keepdims)
        * 2
        * (x - np.mean(x, axis, keepdims=True))
        / _freedom(x, axis, ddof)
    )


def _root_of_squares(x: Numeric, axis: Axes, keepdims: bool, divisor: float = 1) -> Numeric:
    """sqrt(sum(x²) / divisor), scaled down or up first if the squares would not fit in a float."""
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


def _norm_forward(x: Numeric, ord: int, axis: Axes, keepdims: bool) -> Numeric:
    x = as_floats(x)
    return abs(x).sum(axis, keepdims=keepdims) if ord == 1 else _root_of_squares(x, axis, keepdims)


def _norm_rule(
    g: Numeric, out: Numeric, x: Numeric, ord: int, axis: Axes, keepdims: bool
) -> Numeric:
    slope = np.sign(x) if ord == 1 else x / realign(_nonzero(out), axis, keepdims)
    return realign(g, axis, keepdims) * slope


def _cumsum_rule(g: Numeric, out: Numeric, x: Numeric, axis: int | None) -> Numeric:
    # An element is part of every later sum, so it collects g from the far end back to itself.
    flip = along((axis or 0) % g.ndim, slice(None, None, -1))
    totals = np.cumsum(g[flip], axis)[flip]
    return totals if totals.shape == x.shape else totals.reshape(x.shape)


_var = _Reduction("var", _var_forward, _var_rule)
_std = _Reduction("std", _std_forward, _std_rule)
_norm = _Reduction("norm", _norm_forward, _norm_rule, source="tg.norm")  # takes any axes
_cumsum = BuiltIn(
    "cumsum", np.cumsum, _cumsum_rule, linear=True, along_axis=True, defaults=_DEFAULTS
)


@numpy_keywords
def var(x: Numeric, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    """The variance: the sum of squared distances from the mean, divided by n - ddof."""
    return _var(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


@numpy_keywords
def std(x: Numeric, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Numeric:
    """The standard deviation: the square root of `var`."""
    return _std(x, axis=as_axes(axis), ddof=ddof, keepdims=bool(keepdims))


@numpy_keywords
def norm(x: Numeric, ord: object = None, axis: Axes = None, keepdims: bool = False) -> Numeric:
    """The Euclidean length of `x` or, with ord=1, the sum of its magnitudes."""
    of_vectors = as_operand(x).ndim == 1 or np.size(axis if axis is not None else ()) == 1
    if ord not in (None, "fro") and not (ord in (1, 2) and of_vectors):
        raise ValueError(
            f"norm has no ord={ord!r} for this shape. It takes 1 or 2 for vectors, and None for "
            "any array. Write another norm out, as in (abs(x) ** p).sum() ** (1 / p)."
        )
    return _norm(x, ord=1 if ord == 1 else 2, axis=as_axes(axis), keepdims=bool(keepdims))


@numpy_keywords
def cumsum(x: Numeric, axis: int | None = None) -> Numeric:
    """Running totals along `axis`."""
    return _cumsum(x, axis=as_axes(axis))
