"""One node at a time: what it computes, and its local derivatives, read off its op's own rules."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import Array, Tensor, ancestors, as_tensor, changed, ops
from .array_algebra import core
from .notation import Notation
from .simplify import Simplifier
from .syntax_tree import Call, Expr, Number, Symbol
from .vocabulary import Vocabulary

_LONGEST_LABEL = 15  # in symbols and signs


def operation_text(node: Tensor, input_names: Sequence[str]) -> str:
    """Such as "m × height" or "σ(z)". Plain numbers among the inputs are written as themselves."""
    assert node.shown_op is not None
    call = Call(node.shown_op, _operands(node, input_names), node.options, node.shape)
    return Notation(times=True).write(call)


def inlined_text(node: Tensor, name_of: Callable[[Tensor], str | None]) -> str:
    """Such as "tanh(x @ W + b)": the nodes behind `node` that have no name are written out."""

    def sources(x: Tensor) -> Sequence[Tensor]:
        return x.shown_inputs if x is node or name_of(x) is None else ()

    written: dict[Tensor, Expr] = {}
    for x in ancestors(node, follow=sources):
        if x.shown_op is not None and sources(x):
            args = [written[y] if isinstance(y, Tensor) else Number(y) for y in x.shown_inputs]
            written[x] = Call(x.shown_op, args, x.options, x.shape)
        else:
            written[x] = Symbol(name_of(x), x.value)
    return Notation(times=True).write(written[node])


def local_derivative_text(
    node: Tensor, position: int, input_names: Sequence[str], output_name: str, upstream_name: str
) -> tuple[str, bool]:
    """For the input at `position`: a factor such as "2·error", and True, or else "xᵀ @ ↑"."""
    assert node.op is not None
    inputs = _operands(node, input_names)
    output, upstream = Symbol(output_name, node.output), Symbol(upstream_name, node.output)
    rules = Rules(node, inputs, output, upstream, Vocabulary({}, (), {}))
    formula, _ = rules.run(position)
    if formula.length <= _LONGEST_LABEL:
        return Notation().write(formula), rules.gives_factor
    name = Notation().write(inputs[position])
    if node.op.elementwise and len(inputs) == 1:
        return f"{node.op.name}\N{PRIME}({name})", True
    return f"∂{output_name}/∂{name}", True


def _operands(node: Tensor, names: Sequence[str]) -> list[Expr]:
    return [
        Symbol(name, value) if isinstance(source, Tensor) else Number(value)
        for source, value, name in zip(node.shown_inputs, node.input_values, names, strict=False)
    ]


class Rules:
    """Runs a node's rules on tensors that stand for symbols, and simplifies what they build."""

    def __init__(
        self, node: Tensor, inputs: Sequence[Expr], out: Symbol, g: Symbol, vocabulary: Vocabulary
    ) -> None:
        op = node.shown_op
        assert op is not None
        self.node, self.op = node, op
        # These rules are the upstream gradient times something. A gradient of 1 leaves that bare.
        only_spreads = (op.linear and op.reduces) or op.copies or op is ops.BUILT_IN["broadcast_to"]
        self.gives_factor = op.elementwise or only_spreads
        self.simplifier = Simplifier(vocabulary, general=True)
        self.inputs = [
            self._tensor(x, value) if isinstance(source, Tensor) else value
            for x, source, value in zip(inputs, node.shown_inputs, node.input_values, strict=False)
        ]
        self.output = self._tensor(out, node.output)
        ones = np.broadcast_to(node.output.dtype.type(1), node.output.shape)[()]
        self.upstream = self._tensor(Number(1) if self.gives_factor else g, ones)

    def _tensor(self, expr: Expr, value: Array) -> Tensor:
        algebra = self.simplifier.algebra
        if isinstance(expr, Number):
            expr = algebra.spread(algebra.constant(value.flat[0] if value.size else 1), value.shape)
        elif isinstance(expr, Symbol) and expr.shape != value.shape:
            expr = Symbol(expr.name, value)
        tensor = Tensor(0)
        tensor.assign(value)  # no copy
        self.simplifier.known[tensor] = expr
        return tensor

    def run(self, position: int) -> tuple[Expr, Any]:
        """The rule's formula, before broadcasting is undone, and its value."""
        with changed(tracking=True, backward=True, trace=None), np.errstate(all="ignore"):
            given = self.upstream, self.output, self.inputs, self.node.options
            found = as_tensor(self.op.differentiate(position, *given))
        self.simplifier.rows.follow_rule(self.node, self.upstream, found)
        formula = self.simplifier.written(found)
        return core(formula) if self.gives_factor else formula, found.value

    def textbook(self) -> list[Expr]:
        """The op's definition, if it has one, without which its slope would come from nowhere."""
        if self.op.textbook is None:
            return []
        with changed(tracking=True, backward=False, trace=None), np.errstate(all="ignore"):
            found = self.op.textbook(*self.inputs, **self.node.options)
        return [self.simplifier.written(as_tensor(found))]
