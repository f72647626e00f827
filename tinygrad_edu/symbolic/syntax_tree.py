"""Expressions: the shape of a computation, without its arrays."""

import itertools
from collections.abc import Container, Iterable
from fractions import Fraction
from operator import attrgetter
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..engine import Array, Op, Options, Shape

Scalar: TypeAlias = Any  # a Fraction where one will do, so that 1/7 × 7 is exactly 1, or a float

_next_order = itertools.count().__next__
_HUGE = 10**9


class Expr:
    """An expression. It never changes, so one can be part of many."""

    def __init__(self, args: Iterable["Expr"], shape: Shape, is_float: bool = True) -> None:
        self.args = tuple(args)
        self.shape, self.ndim = shape, len(shape)
        self.is_float = is_float  # False for masks and integers, whose arithmetic is different
        self.length: int = min(_HUGE, 1 + sum(arg.length for arg in self.args))  # written in full
        self.order = _next_order()


class Number(Expr):
    def __init__(self, value: Any) -> None:
        super().__init__((), (), isinstance(value, Fraction | float))
        self.value = value


class Symbol(Expr):
    """A name for a value. An array without a name is written out as its numbers."""

    def __init__(
        self, name: str | None, value: Array, identifier: str = "", shape: Shape | None = None
    ) -> None:
        super().__init__((), shape or np.shape(value), np.result_type(value).kind == "f")
        self.length += len(name or "") // 10  # a long name fills a line as several symbols do
        self.name = name  # for people: any text
        self.identifier = identifier  # for Python
        self.value = value


class Derivative(Symbol):
    """∂top/∂bottom"""

    def __init__(self, top: Symbol, bottom: Symbol) -> None:
        super().__init__(f"∂{top.name}/∂{bottom.name}", bottom.value, shape=bottom.shape)
        self.top, self.bottom = top, bottom


class Slope(Symbol):
    """The slope of the function that is called `of`."""

    def __init__(self, of: str, at: Symbol) -> None:
        super().__init__(of, at.value, shape=at.shape)
        self.of, self.at = of, at


class RowCount(int):
    """In a shape, the size of an axis that runs over the rows of the data."""

    symbol: Symbol  # n
    times = 1  # more, once a reshape has joined the rows with another axis

    def marked(self, size: int) -> int:
        """`size` as so many times this count, if it is."""
        marked = RowCount(size)
        marked.symbol, marked.times = self.symbol, size // self
        return size if size % self else marked

    def __repr__(self) -> str:
        return f"{self.times} × " * (self.times > 1) + str(self.symbol.name)


class Call(Expr):
    def __init__(
        self, op: Op, args: Iterable[Expr], options: Options, shape: Shape, is_float: bool = True
    ) -> None:
        super().__init__(args, shape, is_float)
        self.op, self.options = op, options
        self.name = op.name if op.built_in else None  # None for a user's op
        if options and not (self.name == "transpose" and swaps_rows_and_columns(self)):
            self.length += sum(len(sizes) for sizes in options.values() if type(sizes) is tuple)
        if op.in_words:  # such as stride=2
            self.length += 2 * sum(x != op.defaults.get(key) for key, x in options.items())


class Sum(Expr):
    """3x + 2y is {x: 3, y: 2}."""

    def __init__(self, terms: dict[Expr, Scalar]) -> None:
        super().__init__(terms, common_shape(terms))
        self.terms = terms


class Product(Expr):
    """3x²/y is 3 and {x: 2, y: -1}."""

    def __init__(self, coefficient: Scalar, factors: dict[Expr, int]) -> None:
        super().__init__(factors, common_shape(factors))
        self.coefficient, self.factors = coefficient, factors


def common_shape(exprs: Iterable[Expr]) -> Shape:
    """The shape that they broadcast to, with the rows still marked."""
    shapes = [expr.shape[::-1] for expr in exprs]
    from_the_right = itertools.zip_longest(*shapes, fillvalue=1)
    return tuple(max(sizes, key=_rank) for sizes in from_the_right)[::-1]


def _rank(size: int) -> int:
    return 2 if isinstance(size, RowCount) else size != 1


def axes_of(ndim: int, axis: int | tuple[int, ...] | None) -> tuple[int, ...]:
    """The axes that the option `axis` means, in order."""
    if axis is None or not ndim:
        return tuple(range(ndim))
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def reduced_sizes(shape: Shape, options: Options) -> Shape:
    return tuple(shape[axis] for axis in axes_of(len(shape), options["axis"]))


def order_of_axes(axes: tuple[int, ...] | None, ndim: int) -> list[int]:
    """What the option `axes` of a transpose means."""
    return list(range(ndim)[::-1] if axes is None else normalize_axis_tuple(axes, ndim))


def is_call(expr: Expr, *names: str) -> TypeGuard[Call]:
    return isinstance(expr, Call) and expr.name in names


def is_number(expr: Expr, value: float) -> bool:
    return isinstance(expr, Number) and expr.value == value


def filled_with(broadcast: Call) -> str | None:
    x = broadcast.args[0]
    return {0: "zeros", 1: "ones"}.get(x.value) if isinstance(x, Number) else None


def parts(root: Expr, *, skip: Container[Expr] = ()) -> list[Expr]:
    """`root` and all that is inside it, innermost first, less what lies in or under `skip`."""
    found, seen = [root], {root}
    for expr in found:
        for arg in expr.args:
            if arg not in seen and arg not in skip:
                seen.add(arg)
                found.append(arg)
    return sorted(found, key=attrgetter("order"))


def swaps_rows_and_columns(transpose: Call) -> bool:
    """Whether it is .T of a matrix, or of each matrix in a stack of them."""
    order = order_of_axes(transpose.options["axes"], transpose.ndim)
    return order[:-2] + order[-2:][::-1] == sorted(order)
