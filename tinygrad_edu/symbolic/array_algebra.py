"""Algebra for what arrays add: broadcasting, sums over axes, matrix products and masks."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeGuard

import numpy as np

from ..engine import Array, Op, Options, Shape, ops
from .algebra import ONE, Algebra, exact
from .precedence import Precedence, infix
from .syntax_tree import (
    Call,
    Expr,
    Number,
    Product,
    RowCount,
    Sum,
    axes_of,
    common_shape,
    is_call,
    is_number,
    order_of_axes,
    reduced_sizes,
)

_MASK_DEPTH = 3
_INDEX = ops.BUILT_IN["index"]


def is_comparison(expr: Expr) -> TypeGuard[Call]:
    return isinstance(expr, Call) and infix(expr.op) == Precedence.COMPARISON


def only_reshapes(expr: Expr) -> TypeGuard[Call]:
    """Whether `expr` has the elements of its input, in their order."""
    if not is_call(expr, "index"):
        return isinstance(expr, Call) and expr.op.reshapes
    x, *arrays = expr.args
    has_step = any(isinstance(part, slice) and part.step for part in expr.options["key"])
    return not (arrays or has_step) and math.prod(x.shape) == math.prod(expr.shape)


def is_decimal(number: Fraction) -> bool:
    return number.denominator > 1 and 10**6 % number.denominator == 0


def core(expr: Expr) -> Expr:
    """`expr` before it was broadcast."""
    return expr.args[0] if is_call(expr, "broadcast_to") else expr


class ArrayAlgebra(Algebra):
    def __init__(self) -> None:
        super().__init__()
        # Hints on how the user writes numbers: 0.25, or / 4.
        self.saw_decimals = False
        self.divisors: set[int] = set()  # only their 2s and 5s, which a decimal could hide

    def constant(self, value: Array) -> Expr:
        if not isinstance(value, float | np.floating):
            return self.number(value.item() if isinstance(value, np.generic) else value)
        number = exact(value)
        self.saw_decimals |= isinstance(number, Fraction) and is_decimal(number)
        return self.number(number)

    def size(self, sizes: Sequence[int]) -> Expr:
        """The product of some sizes, in which the count of the rows is n."""
        factors = [n.symbol for n in sizes if isinstance(n, RowCount)]
        return self.scale(math.prod(getattr(n, "times", n) for n in sizes), self.multiply(*factors))

    def spread(self, expr: Expr, shape: Shape) -> Expr:
        if expr.shape == shape:
            return expr
        broadcast = ops.BUILT_IN["broadcast_to"]
        return self.call(broadcast, [core(expr)], {"shape": shape}, shape, expr.is_float)

    def apply(self, op: Op, args: list[Expr], options: Options, shape: Shape) -> Expr | None:
        """A linear op or a product of arrays, with its scalar factors taken outside."""
        if op.name == "broadcast_to":
            return args[0]
        if op.product:
            outside, arrays = zip(*map(self._scalars_and_rest, args), strict=True)
            return self.multiply(*outside, self.call(op, arrays, options, shape))
        if not op.linear or op.elementwise or (len(args) > 1 and not op.indexed):
            return None
        scalars, array = self._scalars_and_rest(args[0])
        args = [array, *args[1:]]
        result = self.shortcut(op, args, options, shape) or self.call(op, args, options, shape)
        return self.multiply(scalars, core(result))

    def outer(self, column: Expr, row: Expr) -> Expr | None:
        """u[:, None] · v is the outer product of u and v."""
        if len(column.shape) != 2 or column.shape[1] != 1 or row.shape[:-1] not in ((), (1,)):
            return None
        outside, arrays = zip(*map(self._scalars_and_rest, (column, row)), strict=True)
        vectors = [x.args[0] if x.ndim == 2 and only_reshapes(x) else x for x in arrays]
        if any(x.ndim != 1 or x.shape == (1,) or not x.is_float for x in vectors):
            return None
        return self.multiply(*outside, self.call(ops.outer, vectors, {}, common_shape(arrays)))

    def _scalars_and_rest(self, expr: Expr) -> tuple[Expr, Expr]:
        if not expr.is_float:
            return self.one, expr
        coefficient, factors = self.split(core(expr))
        scalars = {base: n for base, n in factors.items() if not base.shape}
        arrays = {base: n for base, n in factors.items() if base.shape}
        rest = self.product(ONE, arrays)
        # Where only a minus would be left in front: -mean((a - b)·x) is mean((b - a)·x).
        if coefficient < 0 and (1 / coefficient) % 1 == 0 and (flipped := self.flipped(arrays)):
            coefficient, rest = -coefficient, self.product(ONE, flipped)
        return self.product(coefficient, scalars), self.spread(rest, expr.shape)

    def shortcut(self, op: Op, args: list[Expr], options: Options, shape: Shape) -> Expr | None:
        """A linear op's result, up to broadcasting, where it can be had without the op."""
        x = args[0]
        uniform = not core(x).shape
        if (op.rearranges and uniform) or (op.reduces and not x.shape):
            return core(x)
        if op.name == "sum" and uniform:
            return self.multiply(self.size(reduced_sizes(x.shape, options)), core(x))
        if only_reshapes(Call(op, args, options, shape)):
            while only_reshapes(x) and x.shape != shape:
                x = x.args[0]
            if (1,) * (len(shape) - x.ndim) + x.shape == shape:
                return x
            # A sum can keep or drop its own axes: 1/sum(x, 1)[:, None] needs no index.
            coefficient, factors = self.split(x)
            sums = {self._sum_of_shape(base, shape): n for base, n in factors.items()}
            return None if None in sums or not x.is_float else self.product(coefficient, sums)
        if op.name == "transpose":
            order = order_of_axes(options["axes"], x.ndim)
            if is_call(x, "transpose"):  # the second may undo the first
                order = [order_of_axes(x.options["axes"], x.ndim)[axis] for axis in order]
                x = x.args[0]
            return x if order == sorted(order) else None
        if op.name == "scatter_add" and only_reshapes(Call(_INDEX, args, options, shape)):
            # It undoes an index such as [:, 0] of a column, or [:, None], that dropped nothing.
            op, options = _INDEX, {"key": (..., None)}
            if shape != (*x.shape, 1):
                op, options = ops.BUILT_IN["reshape"], {"shape": shape}
            return self.shortcut(op, args, options, shape) or self.call(op, args, options, shape)
        return None

    def _sum_of_shape(self, total: Expr, shape: Shape) -> Any:
        if is_call(total, "sum"):
            whole, keep = total.args[0].shape, not total.options["keepdims"]
            gone = axes_of(len(whole), total.options["axis"])
            left = [1 if k in gone else n for k, n in enumerate(whole) if keep or k not in gone]
            if shape == tuple(left):
                return self.call(total.op, total.args, {**total.options, "keepdims": keep}, shape)
        return None

    def where(self, condition: Expr, a: Expr, b: Expr) -> Expr:
        if is_call(condition, "logical_not"):
            condition, a, b = condition.args[0], b, a
        a, b = self._given(condition, True, a), self._given(condition, False, b)
        if isinstance(condition, Number) or a is b:
            return self.multiply(a if a is b or condition.value else b)  # type: ignore[attr-defined]

        coefficients = {abs(self.split(x)[0]) for x in (a, b) if not is_number(x, 0)}
        outside = coefficients.pop() if len(coefficients) == 1 else ONE
        a, b = self.scale(1 / outside, a), self.scale(1 / outside, b)
        if is_number(a, 1) and is_number(b, 0) and is_comparison(condition):
            return self.scale(outside, condition)
        args = condition, a, b
        return self.scale(outside, self.call(ops.where, args, {}, common_shape(args)))

    def _given(self, condition: Expr, holds: bool, expr: Expr, depth: int = _MASK_DEPTH) -> Expr:
        """`expr` where `condition` is known, so that a mask is written once, on the outside."""
        if expr is condition and is_comparison(condition):
            return self.one if holds else self.zero
        if is_call(expr, "where") and expr.args[0] is condition:
            return expr.args[1 if holds else 2]

        if depth and (isinstance(expr, Product) or is_call(expr, "multiply", "divide", "negative")):
            args = [self._given(condition, holds, arg, depth - 1) for arg in expr.args]
            if isinstance(expr, Product) and tuple(args) != expr.args:
                powers = map(self.power, args, expr.factors.values())
                return self.scale(expr.coefficient, self.multiply(*powers))
            if isinstance(expr, Call) and not all(isinstance(arg, Number) for arg in args):
                return self.call(expr.op, args, {}, common_shape(args), expr.is_float)
        return expr

    def factorise(self, expr: Expr) -> Expr:
        """Also joins two halves: where(c, a, 0) + where(c, 0, b) is where(c, a, b)."""
        if isinstance(expr, Sum) and len(expr.terms) == 2:
            (p, j), (q, k) = expr.terms.items()
            if is_call(p, "where") and is_call(q, "where") and p.args[0] is q.args[0]:
                ab = (self.add(self.scale(j, p.args[i]), self.scale(k, q.args[i])) for i in (1, 2))
                return self.where(p.args[0], *ab)
        return super().factorise(expr)
