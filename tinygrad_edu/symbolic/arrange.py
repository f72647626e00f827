"""From collected sums and products back to single ops, in the order that a person writes them."""

import functools
from fractions import Fraction

from ..engine import Op, ops
from .algebra import Factors
from .array_algebra import ArrayAlgebra, is_decimal
from .syntax_tree import (
    Call,
    Expr,
    Number,
    Product,
    Scalar,
    Sum,
    Symbol,
    common_shape,
    is_call,
    parts,
    reduced_sizes,
)

# Marks a mask or an array of integers that has to be floats. Only NumPy needs to be told.
AS_FLOAT = Op("as_float", lambda x: 1.0 * x, None)


class Arranger:
    """Gives expressions that hold only numbers, symbols and calls, and so can be written.

    `done[expr] = symbol` makes it write that symbol for `expr` from then on.
    """

    def __init__(self, algebra: ArrayAlgebra) -> None:
        self.algebra = algebra
        self.done: dict[Expr, Expr] = {}

    def arrange(self, root: Expr) -> Expr:
        for expr in parts(root, skip=self.done):
            if expr not in self.done:
                self.done[expr] = self._one(expr)
        return self._floating(self.done[root]) if root.is_float else self.done[root]

    def _one(self, expr: Expr) -> Expr:
        if isinstance(expr, Number | Product) and expr.is_float:
            return self._product(*self.algebra.split(expr))
        if isinstance(expr, Sum):
            return self._sum(expr.terms)
        if not isinstance(expr, Call):
            return expr
        args = [self.done[arg] for arg in expr.args]
        # Next to a float, as in maximum(x, 0), a whole number needs no decimal point.
        mixed = args[1:] if expr.name == "where" else args
        beside_a_float = expr.name and expr.op.elementwise and any(arg.is_float for arg in mixed)
        for position, (new, old) in enumerate(zip(args, expr.args, strict=True)):
            if old.is_float and not (beside_a_float and isinstance(new, Number)):
                args[position] = self._floating(new)
        return self.algebra.call(expr.op, args, expr.options, expr.shape, expr.is_float)

    def _sum(self, terms: dict[Expr, Scalar]) -> Expr:
        lead = next((term for term, number in terms.items() if number > 0), next(iter(terms)))
        total = self._term(terms[lead], lead)
        for term, number in terms.items():
            if term is not lead:
                op = ops.add if number > 0 else ops.subtract
                total = self._apply(op, total, self._term(abs(number), term))
        return total

    def _term(self, number: Scalar, term: Expr) -> Expr:
        coefficient, factors = self.algebra.split(term)
        return self._product(number * coefficient, factors)

    def _product(self, coefficient: Scalar, factors: Factors) -> Expr:
        """Such as 2·x·cos(y)/(3·z²)."""
        if coefficient == -1 and (flipped := self.algebra.flipped(factors)):
            coefficient, factors = -coefficient, flipped
        written = {base: self.done.get(base) or self._one(base) for base in factors}
        for base, n in factors.items():
            if n == 1 and (average := self._average(written[base], coefficient, factors)):
                written[base], coefficient, factors = average
                break

        order = list(factors)
        if not any(isinstance(base, Sum) for base in order):
            order.sort(key=lambda base: type(written[base]) is not Symbol)
        above = [self._power(written[base], factors[base]) for base in order if factors[base] > 0]
        below = [self._power(written[base], -factors[base]) for base in order if factors[base] < 0]
        top, bottom = self._as_written(coefficient)
        if top == -1 and above:
            above[0] = self._apply(ops.negative, above[0])
        elif top != 1 or not above:
            above.insert(0, self.algebra.number(top))
        if bottom != 1:
            below.insert(0, self.algebra.number(bottom))

        multiply = functools.partial(self._apply, ops.multiply)
        sides = [functools.reduce(multiply, side) for side in (above, below) if side]
        return self._apply(ops.divide, *sides) if below else sides[0]

    def _average(
        self, total: Expr, coefficient: Scalar, factors: Factors
    ) -> tuple[Expr, Scalar, Factors] | None:
        """If `total` adds up the rows and the product divides by n: their mean, and the rest."""
        if not is_call(total, "sum") or not isinstance(coefficient, Fraction):
            return None
        count = self.algebra.size(reduced_sizes(total.args[0].shape, total.options))
        each, rows = self.algebra.split(count)
        rest = factors | {n: factors.get(n, 0) + power for n, power in rows.items()}
        if not rows or coefficient.denominator % each or any(rest[n] > 0 for n in rows):
            return None
        mean = self.algebra.call(ops.BUILT_IN["mean"], total.args, total.options, total.shape)
        return mean, coefficient * each, rest

    def _as_written(self, number: Scalar) -> tuple[int | float, int]:
        """A numerator and a denominator: 2 and 7 or, for a user who wrote decimals, 0.02 and 1."""
        if not isinstance(number, Fraction):
            return number, 1
        was_divided = any(n % number.denominator == 0 for n in self.algebra.divisors)
        if self.algebra.saw_decimals and is_decimal(number) and not was_divided:
            return float(number), 1
        return number.numerator, number.denominator

    def _power(self, base: Expr, n: int) -> Expr:
        if n == 2 and is_call(base, "sqrt"):
            return base.args[0]
        return base if n == 1 else self._apply(ops.power, base, self.algebra.number(n))

    def _apply(self, op: Op, *args: Expr) -> Expr:
        """Arithmetic on floats, even if the operands are masks: True + True is not 2."""
        if op is not ops.divide and not any(arg.is_float for arg in args):
            which = len(args) - 1 if isinstance(args[-1], Number) else 0
            args = (*args[:which], self._floating(args[which]), *args[which + 1 :])
        return self.algebra.call(op, args, {}, common_shape(args))

    def _floating(self, expr: Expr) -> Expr:
        if expr.is_float:
            return expr
        if isinstance(expr, Number):
            return self.algebra.number(float(expr.value))
        return self.algebra.call(AS_FLOAT, [expr], {}, expr.shape)
