"""The steps of a backward pass, each in three ways: as the chain rule, in symbols, in numbers."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...engine import Array, Step, Tensor, ops, summed_axes
from ...symbolic.local import Rules
from ...symbolic.notation import TIMES, as_vector
from ...symbolic.simplify import is_one_number
from ...symbolic.slopes import local_slope
from ...symbolic.syntax_tree import Call, Derivative, Expr, Symbol
from .blackboard import Equation, Item, Remark, Side, Words, aside, ends
from .equations import numbers, shape_note
from .one_number import one_number
from .recursion import Recursion

_CARRIED = 16  # a gradient's formula is carried to the next step up to this many symbols and signs
_LONGEST = 24


class Term(NamedTuple):
    """What one use of a node adds to its gradient."""

    rule: Expr
    symbols: Expr
    numbers: Expr


class ChainRule:
    """Writes the step that leads back to a node."""

    def __init__(
        self, recursion: Recursion, gradients: dict[Tensor, Tensor], terms_shown: int
    ) -> None:
        self.forward, self.recursion = recursion.forward, recursion
        self.gradients, self.terms_shown = gradients, terms_shown
        self.derivative = self.forward.derivative
        self.loss = self.forward.shown(self.forward.loss)
        self.delta = self.forward.vocabulary.free_name("δ")  # for the gradient that reaches an op
        self.rules = functools.cache(self._rules)  # an op may have a thousand inputs

    def step(self, number: int, node: Tensor, uses: list[Step]) -> list[Item]:
        by_user: dict[Tensor, list[Step]] = {}
        for use in sorted(uses, key=lambda use: (use.node.order, use.position)):
            by_user.setdefault(use.node, []).append(use)
        shown = ends(list(by_user.values()), self.terms_shown)
        terms = [term for group in shown for term in (self._terms(group) if group else [None])]
        rule, symbols, figures = ([term and term[i] for term in terms] for i in range(3))

        gradient, formula = self.gradients[node], as_vector(self.recursion.formula(node))
        rows: list[list[Side]] = [[rule], [symbols], [figures, numbers(gradient.value)]]
        if formula.length <= _LONGEST:
            rows[1].append(formula)
        if len(uses) == 1 and uses[0].node is self.loss:  # nothing to multiply by yet
            rows = [[*rows[1], rows[2][-1]]]
        remarks = self._remarks(node, uses, [use for group in shown for use in group or []])
        note = shape_note(node.shape) if node.ndim > 1 else []
        first = Remark([f"{number}. ", *self._where_from(node, shown)], starts_step=True)
        items: list[Item] = [first, *map(aside, remarks)]
        items.append(Equation(self.derivative(node), rows, note))
        for use in (group[0] for group in shown if group and group[0].node.op.in_words):
            items += self._example(use, self.derivative(node) if len(uses) == 1 else None)
        return items

    def _example(self, use: Step, name: Expr | None) -> list[Item]:
        """For a convolution or a pooling: its rule in words, and one number of what that gives."""
        user, forward = use.node, self.forward
        delta, inputs = Symbol(self.delta or "δ_in", user.output), forward.definitions[user].args
        rules = Rules(user, inputs, forward.symbol(user), delta, forward.vocabulary)
        call, _ = rules.run(use.position)
        if not (isinstance(call, Call) and call.op is use.contribution.shown_op):
            return []  # a mask or a cast came between
        here = Equation(delta, [[self.derivative(user), numbers(use.upstream.value)]])
        return [Remark([]), here, *one_number(name or call, call, use.contribution)]

    def _carried(self, node: Tensor) -> Expr:
        """What later steps write for a node's gradient."""
        formula = as_vector(self.recursion.formula(node))
        by_name = node in self.recursion.named or formula.length > _CARRIED
        return self.derivative(node) if by_name else formula

    def _rules(self, user: Tensor) -> Rules:
        inputs, output = self.forward.definitions[user].args, self.forward.symbol(user)
        return Rules(user, inputs, output, self.derivative(user), self.forward.vocabulary)

    def _terms(self, uses: list[Step]) -> list[Term | None]:
        """The terms from one op, which may use a node more than once, as x·x does."""
        user, source = uses[0].node, uses[0].source
        rules = self.rules(user)
        if not rules.gives_factor:
            shown = ends(uses, self.terms_shown)
            return [use and self._whole_rule(rules, use) for use in shown]

        formulas, values = zip(*(rules.run(use.position) for use in uses), strict=True)
        slope = functools.reduce(lambda a, b: Call(ops.add, [a, b], {}, a.shape), formulas)
        local = Derivative(self.forward.symbol(user), self.forward.symbol(source))
        with np.errstate(all="ignore"):
            value = functools.reduce(np.add, values)
        brief = _brief if np.shape(value) == source.shape else numbers  # a sum shows its terms
        term = Term(local, slope if slope.length <= _LONGEST else local, _brief(value))
        if user is not self.loss:  # whose own gradient is 1
            before = self.derivative(user), self._carried(user), brief(uses[0].upstream.value)
            term = Term(*(Call(TIMES, pair, {}, ()) for pair in zip(before, term, strict=True)))
        else:  # ∂L/∂x would stand both for this direct term and for the total
            term = term._replace(rule=term.symbols)
        return [Term(*(_summed(part, np.shape(value), source.shape) for part in term))]

    def _whole_rule(self, rules: Rules, use: Step) -> Term:
        """For an op such as @, whose local derivative is more than a factor."""
        formula, value = rules.run(use.position)
        if formula.length > _LONGEST:
            local = Derivative(self.forward.symbol(use.node), self.forward.symbol(use.source))
            formula = Call(TIMES, [self.derivative(use.node), local], {}, ())
        formula = _summed(formula, np.shape(value), use.source.shape)
        return Term(formula, formula, numbers(use.contribution.value))

    def _where_from(self, node: Tensor, groups: list[list[Step] | None]) -> Words:
        parts: Words = ["Back to ", self.forward.symbol(node), ", through "]
        if len(groups) > 3:
            return [*parts, "every op that uses it"]
        for group in filter(None, groups):
            sides = self.forward.symbol(group[0].node), self.forward.definitions[group[0].node]
            parts += [Call(ops.equal, sides, {}, ()), " and "]
        return parts[:-1]

    def _remarks(self, node: Tensor, uses: list[Step], shown: list[Step]) -> Iterator[Words]:
        symbol = self.forward.symbol(node)
        if (paths := len(uses)) > 1:
            yield [symbol, f" is used {paths:,} times, so {paths:,} paths add up."]
        shown = [use for use in shown if use.node.op.elementwise]
        if copies := next((x.node.size // node.size for x in shown if x.node.size > node.size), 0):
            yield [symbol, f" is broadcast {copies:,} times, so {copies:,} shares add up."]
        if use := next(filter(_was_guarded, shown), None):
            yield [EXACT if use.node.op.activation == "squash" else MASKED]


def _was_guarded(use: Step) -> bool:
    """Whether the plain product is not a number, and yet the backward pass found one."""
    factors = use.upstream.value, local_slope(use.node, use.position)
    *before, after = (np.isfinite(x).all() for x in (*factors, use.contribution.value))
    return bool(after and not all(before))


EXACT = "Rounding makes this ∞ × 0, so the backward pass uses the simplified product."
MASKED = "Elements that have no effect on the loss get 0, whatever their slope."


def _brief(value: Array) -> Symbol:
    """An array that is one number throughout, as that number."""
    return numbers(value.flat[0] if is_one_number(value) else value)


def _summed(expr: Expr, shape: tuple[int, ...], onto: tuple[int, ...]) -> Expr:
    """`expr`, summed over the copies that broadcasting made."""
    if shape == onto:
        return expr
    axes = summed_axes(shape, onto)
    axis = None if len(axes) == len(shape) else axes[0] if len(axes) == 1 else axes
    return Call(ops.BUILT_IN["sum"], [expr], {"axis": axis}, onto)
