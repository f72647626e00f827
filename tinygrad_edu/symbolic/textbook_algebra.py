"""Algebra that sees a sigmoid or a softmax in its definition, and knows what it adds up to.

These are identities, with no calculus in them. They are what it takes for the chain rule, applied
to a log loss that was written out by hand, to come down to p - y.
"""

from collections import Counter
from typing import TypeGuard

import numpy as np

from ..engine import Array, Op, Options, Shape, ops
from ..engine.ops.axes import ARRAY
from .algebra import Factors
from .array_algebra import ArrayAlgebra, core
from .syntax_tree import Call, Expr, Scalar, Sum, Symbol, axes_of, is_call


class TextbookAlgebra(ArrayAlgebra):
    def __init__(self) -> None:
        super().__init__()
        self.assumed: dict[Symbol, None] = {}  # targets that were taken to add up to 1
        self._targets: set[Expr] = set()  # what a log of a probability was multiplied by
        self._positive: set[Expr] = set()
        self._sums_of: dict[Expr, Call] = {}  # for a softmax that was written out, its sum(eᶻ)

    def saw(self, expr: Expr, value: Array) -> None:
        """Told what each expression came to in the pass that ran."""
        if is_call(expr, "softmax", "exp") and np.all(value > 0):
            self._positive.add(expr)

    def product(self, coefficient: Scalar, factors: Factors) -> Expr:
        if len(factors) > 1 and any(map(_is_log_of_probability, factors)):
            self._targets.update(factors)
        if any(n < 0 or is_call(base, "exp") for base, n in factors.items()):
            factors = self._with_softmax(self._with_sigmoid(factors))
        return super().product(coefficient, factors)

    def _with_sigmoid(self, factors: Factors) -> Factors:
        """1/(1 + eᵘ) is σ(-u), and eᵘ·σ(-u) is 1 - σ(-u)."""
        powers = Counter(factors)
        for base, n in factors.items():
            if n < 0 and isinstance(base, Sum) and base.terms.get(self.one) == 1:
                term, *others = (term for term in base.terms if term is not self.one)
                if is_call(term, "exp") and base.terms[term] == 1 and not others:
                    powers.update({base: -n, self._sigmoid(term, -1): -n})
        for base, n in factors.items():
            if n > 0 and is_call(base, "exp") and powers[p := self._sigmoid(base, -1)] >= n:
                powers.update({base: -n, p: -n})
                if self.split(base.args[0])[0] > 0 and not powers[p]:  # which is σ(u)
                    powers[self._sigmoid(base, 1)] += n
                else:
                    powers[self.add(self.one, self.scale(-1, p))] += n
        return dict(powers)

    def _sigmoid(self, exp: Call, sign: int) -> Expr:
        coefficient, factors = self.split(exp.args[0])
        return self.call(ops.sigmoid, [super().product(sign * coefficient, factors)], {}, exp.shape)

    def _with_softmax(self, factors: Factors) -> Factors:
        """eᶻ/sum(eᶻ) is softmax(z), and so eᶻ/softmax(z) is sum(eᶻ)."""
        powers = Counter(factors)
        for p, n in factors.items():
            if (total := self._sums_of.get(p)) and (both := min(-n, powers[total.args[0]])) > 0:
                powers.update({total: both, total.args[0]: -both, p: both})
        for total in filter(_is_sum_of_exp, factors):
            exp = total.args[0]
            if (both := min(-powers[total], powers[exp])) > 0 and _lines_up(total.options, exp):
                p = self._softmax(exp.args[0], total.options["axis"])
                powers.update({total: both, exp: -both, p: both})
                self._sums_of[p] = total
        return dict(powers)

    def _softmax(self, z: Expr, axis: int | tuple[int, ...] | None) -> Expr:
        axes = axes_of(z.ndim, axis)
        if isinstance(z, Sum):  # taking the largest away first changes nothing
            shifts = [x for x in z.terms if is_call(x, "max") and not _varies(x, z, axes)]
            rest = self.add(*(self.scale(k, x) for x, k in z.terms.items() if x not in shifts))
            z = rest if rest.shape == z.shape else z
        options = {"axis": -1 if axes == (z.ndim - 1,) else axis}
        return super().call(ops.BUILT_IN["softmax"], [z], options, z.shape)

    def apply(self, op: Op, args: list[Expr], options: Options, shape: Shape) -> Expr | None:
        if op is ops.exp and is_call(logs := args[0], "log_softmax"):
            return self._softmax(logs.args[0], logs.options["axis"])
        if op is ops.BUILT_IN["softmax"]:
            return self._softmax(args[0], options["axis"])
        if op.name == "scatter_add" and (found := self._one_hot(args[0], args[1:], options, shape)):
            return found
        return super().apply(op, args, options, shape)

    def shortcut(self, op: Op, args: list[Expr], options: Options, shape: Shape) -> Expr | None:
        x = args[0]
        if op.name == "sum" and x.shape:
            total = self._total(core(x), x, axes_of(x.ndim, options["axis"]))
            if total and (not total.shape or _lines_up(options, x)) and total.ndim <= len(shape):
                return total
        return super().shortcut(op, args, options, shape)

    def _total(self, x: Expr, whole: Expr, axes: tuple[int, ...]) -> Expr | None:
        """The sum of `x` along `axes`, if all that varies along them is probabilities."""
        if isinstance(x, Sum):
            totals = [self._total(self.scale(k, term), whole, axes) for term, k in x.terms.items()]
            return self.add(*filter(None, totals)) if all(totals) else None
        coefficient, factors = self.split(x)
        varying = [base for base in factors if _varies(base, whole, axes)]
        if len(varying) != 1 or factors[p := varying[0]] != 1 or p.shape != whole.shape:
            return None
        total = self._total(p, whole, axes) if isinstance(p, Sum) else self._one_if_known(p, axes)
        return total and self.multiply(total, self.product(coefficient, factors | {p: 0}))

    def _one_if_known(self, p: Expr, axes: tuple[int, ...]) -> Expr | None:
        if is_call(p, "transpose") and p.options["axes"] is None:
            return self._one_if_known(p.args[0], tuple(p.ndim - 1 - axis for axis in axes))
        if is_call(p, "softmax", "one_hot"):
            return self.one if axes == axes_of(p.ndim, p.options.get("axis", -1)) else None
        if not isinstance(p, Symbol) or p not in self._targets:
            return None
        if np.allclose(np.sum(p.value, axes), 1, rtol=0, atol=1e-12):
            self.assumed[p] = None
            return self.one
        return None

    def _one_hot(self, x: Expr, indices: list[Expr], options: Options, shape: Shape) -> Expr | None:
        """Scattering 1/p[rows, labels] back to where it came from gives one_hot(labels)/p."""
        key, factors = options["key"], {}
        coefficient, scattered = self.split(core(x))
        for base, n in scattered.items():
            picked = is_call(base, "index") and base.options["key"] == key
            picked = picked and list(base.args[1:]) == indices and base.args[0].shape == shape
            if picked and base.args[0] in self._positive:  # so that none of the others gives 0/0
                factors[base.args[0]] = n
            elif base.shape:
                return None
            else:
                factors[base] = n

        if len(shape) == len(key) == 1 and type(key[0]) is int and self._positive:
            labels, by_row = self.number(key[0] % shape[0]), True
        elif key == (ARRAY, ARRAY) and len(shape) == 2:
            by_row = _counts_to(indices[0], shape[0])
            rows, labels = indices if by_row else indices[::-1]
            fits = _counts_to(rows, shape[not by_row]) and labels.shape == rows.shape
            if not (fits and isinstance(labels, Symbol) and labels.value.dtype.kind in "iu"):
                return None
            if np.any(labels.value < 0):
                return None
        else:
            return None
        upright = shape if by_row else shape[::-1]
        classes = {"classes": int(upright[-1])}
        ones = self.call(ops.BUILT_IN["one_hot"], [labels], classes, upright, False)
        if not by_row:
            ones = self.call(ops.BUILT_IN["transpose"], [ones], {"axes": None}, shape, False)
        return self.product(coefficient, {ones: 1, **factors})


def _is_sum_of_exp(expr: Expr) -> TypeGuard[Call]:
    return is_call(expr, "sum") and is_call(expr.args[0], "exp")


def _lines_up(options: Options, x: Expr) -> bool:
    """Whether a sum with these options broadcasts back along the axes that it removed."""
    axes = axes_of(x.ndim, options["axis"])
    return bool(options["keepdims"]) or axes == tuple(range(len(axes)))


def _varies(part: Expr, whole: Expr, axes: tuple[int, ...]) -> bool:
    padded = (1,) * (whole.ndim - part.ndim) + part.shape
    return any(padded[axis] != 1 for axis in axes)


def _is_log_of_probability(expr: Expr) -> bool:
    """log(softmax(z)), or z - log(sum(eᶻ)) in any spelling."""
    for term in expr.terms if isinstance(expr, Sum) else [expr]:
        inside = term.args[0] if is_call(term, "log") else term
        if is_call(inside, "softmax", "log_softmax", "logsumexp") or _is_sum_of_exp(inside):
            return inside is not term or not is_call(inside, "softmax", "sum")
    return False


def _counts_to(expr: Expr, n: int) -> bool:
    return isinstance(expr, Symbol) and np.array_equal(expr.value, np.arange(n))
