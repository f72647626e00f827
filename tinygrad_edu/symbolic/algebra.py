"""School algebra on sums and products: collect like terms, cancel, take out common factors.

A sum or a product is opened up only while it is short. That bounds the work for each node, so a
graph is simplified in time that grows with its size.
"""

import math
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeGuard

from ..engine import Op, Options, Shape
from .syntax_tree import Call, Expr, Number, Product, Scalar, Sum, Symbol

_SHORT = 8
ONE = Fraction(1)
_LARGEST = 2**53  # up to here, floats hold whole numbers exactly

Factors = dict[Expr, int]
Terms = dict[Expr, Scalar]


def exact(x: Any) -> Scalar:
    """0.1 as 1/10, and the float 1/3 as a third. Any other with many digits stays a float."""
    if type(x) is Fraction:
        return x if x.denominator <= 10**6 and abs(x.numerator) <= _LARGEST else float(x)
    if not math.isfinite(x := float(x)):
        return x
    simple = Fraction(x).limit_denominator(100)
    return exact(simple if float(simple) == x else Fraction(repr(x)))


def _moderate(x: Scalar) -> Scalar:
    """In a long chain, the 2s of each step could overflow together though no gradient does."""
    if x and not 1 / _LARGEST <= abs(float(x)) <= _LARGEST:
        raise OverflowError("This coefficient is better left where it was.")
    return exact(x)


class Algebra:
    """Makes each expression only once, so that `is` tells whether two are the same.

    Its methods raise ArithmeticError where the numbers get out of hand.
    """

    def __init__(self) -> None:
        self._made: dict[Any, Expr] = {}
        self.zero, self.one = self.number(Fraction(0)), self.number(Fraction(1))

    def number(self, value: Any) -> Expr:
        return self._made.setdefault((type(value), value), Number(value))

    def call(
        self, op: Op, args: Iterable[Expr], options: Options, shape: Shape, is_float: bool = True
    ) -> Expr:
        call = Call(op, args, options, shape, is_float)
        # The options of a user's op may be any objects, which may not even compare.
        settings = [
            (key, repr(x) if op.built_in or type(x) in (bool, int, float, str) else id(x))
            for key, x in options.items()
        ]
        return self._made.setdefault((op, call.args, *settings), call)

    def _sum(self, terms: Terms) -> Expr:
        return self._made.setdefault(frozenset(terms.items()), Sum(terms))

    def split(self, expr: Expr) -> tuple[Scalar, Factors]:
        """The coefficient and the factors."""
        if isinstance(expr, Number):
            return exact(expr.value), {}
        if isinstance(expr, Product):
            return expr.coefficient, expr.factors
        return ONE, {expr: 1}

    def product(self, coefficient: Scalar, factors: Factors) -> Expr:
        coefficient = _moderate(coefficient)
        factors = {base: n for base, n in factors.items() if n}
        if not coefficient or not factors:
            return self.number(coefficient)
        first = next(iter(factors))
        if coefficient == 1 and factors == {first: 1} and first.is_float:
            return first
        key = coefficient, frozenset(factors.items())
        return self._made.setdefault(key, Product(coefficient, factors))

    def multiply(self, *exprs: Expr) -> Expr:
        coefficient, factors = ONE, Counter[Expr]()
        for number, own in map(self.split, exprs):
            coefficient *= number
            factors.update(own if len(own) <= _SHORT else [self.product(ONE, own)])
        return self.product(coefficient, factors)

    def scale(self, number: Scalar, expr: Expr) -> Expr:
        coefficient, factors = self.split(expr)
        return self.product(number * coefficient, factors)

    def power(self, expr: Expr, n: int) -> Expr:
        coefficient, factors = self.split(expr)
        raised = {base: own * n for base, own in factors.items()}
        highest = max(map(abs, raised.values()), default=0)
        if highest > _LARGEST or (abs(coefficient) != 1 and abs(n) > 64):
            raise OverflowError("This power is better left as it was.")
        return self.product(coefficient**n, raised)

    def add(self, *exprs: Expr) -> Expr:
        outer: Terms = {}
        for coefficient, factors in map(self.split, exprs):
            term = self.product(ONE, factors)
            outer[term] = outer.get(term, 0) + coefficient
        inner = {term: term.terms if _is_short_sum(term) else {term: ONE} for term in outer}
        seen = Counter(part for parts in inner.values() for part in parts)

        terms: Terms = {}
        for term, coefficient in outer.items():
            # y - (a + b) keeps its bracket, unless something in it can be collected.
            alike = [part for part in inner[term] if seen[part] > 1]
            only_numbers = alike == [self.one] and coefficient != -1  # as in 3·(x - 1000) + 2
            opens = coefficient == 1 or (alike and not only_numbers)
            for part, number in (inner[term] if opens else {term: ONE}).items():
                terms[part] = terms.get(part, 0) + coefficient * number
        terms = {term: _moderate(number) for term, number in terms.items() if number}
        if len(terms) > 1:
            return self._sum(terms)
        return next((self.scale(number, term) for term, number in terms.items()), self.zero)

    def subtract(self, *exprs: Expr) -> Expr:
        """a - b or, of a alone, -a."""
        return self.add(*exprs[:-1], self.scale(-1, exprs[-1]))

    def flipped(self, factors: Factors) -> Factors | None:
        """The factors with b - a in place of a - b, which negates them. None if there is none."""
        for base, n in factors.items():
            if n == 1 and isinstance(base, Sum) and min(base.terms.values()) < 0:
                opposite = self._sum({term: -number for term, number in base.terms.items()})
                if opposite not in factors and self.one not in base.terms:  # 1 - p stays as it is
                    return {opposite if other is base else other: k for other, k in factors.items()}
        return None

    def factorise(self, expr: Expr) -> Expr:
        """g·a/7 + g·b/7 as g·(a + b)/7. A plain polynomial is clearer left alone."""
        if not isinstance(expr, Sum):
            return expr
        own = [self.split(term)[1] for term in expr.terms]
        common = {}
        for base in own[0]:
            powers = [factors.get(base, 0) for factors in own]
            if min(powers) > 0 or max(powers) < 0:
                common[base] = min(powers, key=abs)
        if all(isinstance(base, Symbol) and n > 0 for x in own for base, n in x.items()):
            common = {}

        sizes = [abs(number) for number in expr.terms.values()]
        unit = min(sizes)
        worth_it = common or all(size % 1 for size in sizes)
        if not worth_it or any(size % unit or size > _SHORT * unit for size in sizes):
            unit = ONE
        if unit == 1 and not common:
            return expr
        inside = []
        for factors, number in zip(own, expr.terms.values(), strict=True):
            rest = {base: n - common.get(base, 0) for base, n in factors.items()}
            inside.append(self.product(number / unit, rest))
        return self.multiply(self.product(unit, common), self.add(*inside))

    def cancel(self, expr: Expr) -> Expr:
        """(a/p + b/q)·p·q as a·q + b·p, multiplied out, unless that is longer."""
        coefficient, factors = self.split(expr)
        for bracket, n in factors.items():
            if n != 1 or not _is_short_sum(bracket):
                continue
            below = {b for term in bracket.terms for b, k in self.split(term)[1].items() if k < 0}
            moved = {base: 1 for base, k in factors.items() if k > 0 and base in below}
            if not moved:
                continue
            inward = self.product(Fraction(1 if coefficient > 0 else -1), moved)
            terms = [self.multiply(self.scale(k, t), inward) for t, k in bracket.terms.items()]
            inside = self.add(*(piece for term in terms for piece in self._multiplied_out(term)))
            rest = {base: k - moved.get(base, 0) for base, k in factors.items()} | {bracket: 0}
            result = self.multiply(inside, self.product(abs(coefficient), rest))
            if result.length <= expr.length:
                return result
        return expr

    def _multiplied_out(self, expr: Expr) -> list[Expr]:
        """The terms of `expr` once its first bracket is gone."""
        coefficient, factors = self.split(expr)
        for bracket, n in factors.items():
            if n == 1 and _is_short_sum(bracket):
                rest = self.product(coefficient, factors | {bracket: 0})
                return [self.multiply(rest, self.scale(k, t)) for t, k in bracket.terms.items()]
        return [expr]


def _is_short_sum(expr: Expr) -> TypeGuard[Sum]:
    return isinstance(expr, Sum) and len(expr.terms) <= _SHORT
