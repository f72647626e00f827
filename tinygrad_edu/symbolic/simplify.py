"""From a graph of tensors to the simplest expression for it that a few rules can find.

The rules know algebra and no calculus. They look at the values that the graph recorded, and so
they never simplify away something that happened:

- A node that holds an infinity or a NaN is kept as it was computed, so x/x is 1 only where x is
  not 0.
- A special case in a derivative rule, such as a tie in `maximum`, is left out unless it arose.
"""

import contextlib
import math
from fractions import Fraction
from typing import Any

import numpy as np

from ..engine import Array, Op, Options, Tensor, ancestors, ops, same_values
from .arrange import Arranger
from .array_algebra import core
from .syntax_tree import Expr, Number, common_shape, is_call
from .textbook_algebra import TextbookAlgebra
from .vocabulary import Vocabulary


def is_given(node: Tensor) -> bool:
    """Whether a formula must take the node's value as it is. Random numbers cannot be redrawn."""
    return node.op is None or node.op.random


class Simplifier:
    """Turns nodes into expressions. A `general` one takes no notice of infinities and NaNs."""

    def __init__(self, vocabulary: Vocabulary, *, general: bool = False) -> None:
        self.vocabulary, self.rows, self.general = vocabulary, vocabulary.rows, general
        self.algebra = TextbookAlgebra()
        self.arranger = Arranger(self.algebra)
        self.known: dict[Tensor, Expr] = {}

    def written(self, root: Tensor) -> Expr:
        """Simplified, and then arranged as a person would write it."""
        return self.arranger.arrange(self.simplify(root))

    def simplify(self, root: Tensor) -> Expr:
        known, sources = self.known, self.vocabulary.sources
        for node in ancestors(root, follow=lambda x: () if x in known else sources(x)):
            if node not in known and not is_given(node):
                known[node] = self._node(node)
                self.algebra.saw(known[node], node.output)
        return self._input(root, root.value) if is_given(root) else known[root]

    def _input(self, source: Any, value: Array) -> Expr:
        if not isinstance(source, Tensor):
            return self.algebra.constant(value)
        if source in self.known and (source.op is None or same_values(value, source.output)):
            return self.known[source]
        # An array of one number that nobody named, such as a first state of zeros, is that number.
        is_constant = source.context.backward or value.dtype.kind == "f" or not value.shape
        is_a_layers = source.context.modules and type(source.name) is str and not source.op
        is_fixed = is_a_layers and not source.requires_grad
        is_nameless = is_fixed or self.vocabulary.is_anonymous(source)
        if is_nameless and is_constant and is_one_number(value):
            number = self.algebra.constant(value.flat[0])
            return self.algebra.spread(number, self.rows.shape(source))
        return self.vocabulary.symbol(source, value)  # a leaf, or a node with overwritten .data

    def _node(self, node: Tensor) -> Expr:
        algebra, op, output, shape = self.algebra, node.shown_op, node.output, self.rows.shape(node)
        assert op is not None
        name, is_float = ops.built_in_name(op), output.dtype.kind == "f"
        if (original := self.vocabulary.copies.get(node)) is not None:
            expr, dtype = self._input(original, original.value), {"dtype": node.dtype.name}
            converted = algebra.call(ops.BUILT_IN["astype"], [expr], dtype, shape, is_float)
            return expr if node.dtype.kind == original.dtype.kind else converted

        args = list(map(self._input, node.shown_inputs, node.input_values))
        if node in self.rows.divisions:  # the count of a mean is written with n
            sizes, less = self.rows.divisions[node]
            args[1] = algebra.subtract(algebra.size(sizes), algebra.number(less))
        if op.copies:
            return args[0]
        if name == "where" and self._is_absent_special_case(node.inputs[0], node.input_values[0]):
            return algebra.spread(algebra.multiply(core(args[2])), shape)
        options = dict(node.options)  # in which a shape gets its rows marked
        for key in ("shape", "onto") if name else ():
            if isinstance(given := options.get(key), tuple) and len(given) == len(shape):
                options[key] = tuple(n if n < 0 else shape[k] for k, n in enumerate(given))

        elementwise = name is not None and op.elementwise
        if elementwise:  # broadcasting is put off until something needs it, and often nothing does
            args = list(map(core, args))
        finite = self.general or np.isfinite(output).all()
        # An empty array is finite even if it is NaN times nothing, and no factor may leave it.
        is_empty = not all(map(np.size, node.input_values))
        if name and is_float and (finite or name == "where") and not is_empty:
            with contextlib.suppress(ArithmeticError):
                if result := self._rewritten(op, node, args, options):
                    return algebra.spread(result, shape)
        on_numbers = elementwise and output.size and all(isinstance(x, Number) for x in args)
        if on_numbers and (op.symbol or not finite or not is_float):
            return algebra.spread(algebra.constant(output.flat[0]), shape)
        own_shape = common_shape(args) if elementwise else shape
        return algebra.spread(algebra.call(op, args, options, own_shape, is_float), shape)

    def _rewritten(self, op: Op, node: Tensor, args: list[Expr], options: Options) -> Expr | None:
        """A simpler expression for a node of floats, if there is a rule for its op."""
        algebra, name = self.algebra, op.name
        first, last = (  # a difference of integers, such as 1 - labels, now joins in
            x if x.is_float or not is_call(x, "subtract", "negative") else algebra.subtract(*x.args)
            for x in (args[0], args[-1])
        )
        if name == "quotient" and (self.general or np.all(node.input_values[1] != 0)):
            name = "divide"
        # What the user wrote is only collected. What a backward pass wrote is tidied too.
        tidy = node.context.backward
        match name:
            case "add" if tidy:  # the pass meets the last use first: this puts them back in order
                return algebra.factorise(algebra.add(last, first))
            case "add":
                return algebra.add(first, last)
            case "subtract":
                difference = algebra.subtract(first, last)
                return algebra.factorise(difference) if tidy else difference
            case "negative":
                return algebra.scale(-1, first)
            case "multiply" if tidy:
                return algebra.outer(first, last) or algebra.cancel(algebra.multiply(first, last))
            case "multiply":
                return algebra.multiply(first, last)
            case "divide":
                if (divisor := algebra.split(last)[0]) % 1 == 0:
                    algebra.divisors.add(math.gcd(int(divisor), 10**6))
                return algebra.multiply(first, algebra.power(last, -1))
            case "square":
                return algebra.power(first, 2)
            case "power" if isinstance(last, Number) and last.value % 1 == 0:
                return algebra.power(first, int(last.value))
            case "power" if tidy and isinstance(last, Number) and last.is_float:
                # The rule took 1 from the exponent, and in floats 1/3 - 1 is not quite -2/3.
                exponent = Fraction(last.value).limit_denominator(100)
                if math.isclose(exponent, last.value, rel_tol=1e-15):
                    args[1] = algebra.number(exponent)
            case "astype":
                return algebra.multiply(first)
            case "where":
                return algebra.where(*args)
        return algebra.apply(op, args, options, self.rows.shape(node))

    def _is_absent_special_case(self, condition: Any, value: Array) -> bool:
        """Whether a rule tested for an equality, as in `x == 0`, that holds nowhere."""
        if not isinstance(condition, Tensor) or not condition.context.backward:
            return False
        tests = condition.inputs if condition.op is ops.logical_and else (condition,)
        is_special = any(isinstance(test, Tensor) and test.op is ops.equal for test in tests)
        return is_special and not value.any()


def is_one_number(value: Array) -> bool:
    return bool(value.size and value.flat[0] == value.flat[-1] and (value == value.flat[0]).all())
