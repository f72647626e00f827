"""A recording's forward pass as a list of equations, with the names that its picture uses."""

import math
from collections import Counter

import numpy as np

from ...engine import Array, Numeric, Tensor, ancestors, same_values
from ...symbolic.simplify import is_given
from ...symbolic.syntax_tree import Call, Derivative, Expr, Number, Symbol
from ...symbolic.vocabulary import Vocabulary
from ..recording import Recording

INLINE = 7  # a longer definition than this, in symbols and signs, is not repeated inside others


class Forward:
    """Gives a symbol to each node that has a gradient, and to others that need one."""

    def __init__(self, loss: Tensor, wrt: Tensor) -> None:
        self.loss, self.wrt = loss, wrt
        recording = Recording(loss, wrt)
        self.shown = recording.host
        # A layer's own machinery.
        self.hidden = {x for x in (*recording.stands_for, *recording.rides_with) if x.op}
        copies = {x: y for x, y in recording.stands_for.items() if x.op and not x.requires_grad}
        self.nodes = ancestors(
            loss, wrt, follow=lambda x: [copies[x]] if x in copies else x.shown_inputs
        )
        labels = {node: recording.names[self.shown(node)] for node in self.nodes}
        given = recording.names.given
        self.named = {x for x in self.nodes if x.name or (x if x.op else self.shown(x)) in given}
        self.vocabulary = Vocabulary(labels, self.named, copies)
        self.symbols: dict[Tensor, Symbol] = {}  # of the computed nodes, oldest first
        self.definitions: dict[Tensor, Call] = {}
        self.given: dict[Symbol, None] = {}
        self._first_symbols: dict[Tensor, Symbol] = {}
        self._derivatives: dict[Tensor, Derivative] = {}

        self.on_path = {wrt}
        operands = (x for node in self.nodes for x in node.shown_inputs)
        self.uses = Counter(x for x in operands if isinstance(x, Tensor))
        for node in self.nodes:
            if any(x in self.on_path for x in sources_of_gradient(node)):
                self.on_path.add(node)
            if node.shown_op is None or node in self.hidden:
                continue
            args = list(map(self._operand, node.shown_inputs, node.input_values))
            shape, is_float = self.vocabulary.rows.shape(node), node.output.dtype.kind == "f"
            call = self.definitions[node] = Call(node.shown_op, args, node.options, shape, is_float)
            matters = node.requires_grad or node in self.named or is_given(node)
            if matters or node is self.shown(loss) or self.uses[node] > 1 or call.length > INLINE:
                self.symbols[node] = self.vocabulary.symbol(node, node.output)
        products = recording.layers.products
        self.layers = {z: products[z] for z in self.symbols if z in products}  # oldest first
        self.layers.pop(self.shown(loss), None)
        self.gates = recording.layers.gates
        self.is_deep = len(self.layers) > 1
        self.has_matrices = any(self.layers.values())

    def symbol(self, node: Tensor) -> Symbol:
        node = self.shown(node)
        found = self.symbols.get(node) or self._first_symbols.get(node)
        return found or self.vocabulary.symbol(node, node.value)

    def derivative(self, node: Tensor) -> Derivative:
        """∂L/∂node"""
        node = self.shown(node)
        if node not in self._derivatives:
            self._derivatives[node] = Derivative(self.symbol(self.loss), self.symbol(node))
        return self._derivatives[node]

    def _operand(self, source: Numeric, value: Array) -> Expr:
        while isinstance(source, Tensor) and source in self.hidden:
            if not same_values(value, source.output):
                break  # its .data was changed, so it is given like a leaf
            if source in self.vocabulary.copies:
                source = self.vocabulary.copies[source]
                value = source.value
            else:
                source, value = source.inputs[0], source.input_values[0]
        if not isinstance(source, Tensor) or (
            self.vocabulary.is_anonymous(source) and not source.shape
        ):
            return Number(value.item() if isinstance(value, np.generic) else value)
        if source.op is not None and same_values(value, source.output):
            return self.symbols.get(source) or self.definitions[source]
        symbol = self.vocabulary.symbol(source, value)
        self._first_symbols.setdefault(source, symbol)
        self.given[symbol] = None
        return symbol


def sources_of_gradient(node: Tensor) -> list[Tensor]:
    """The inputs to which `node` passes a gradient."""
    if node.op is None or not node.requires_grad:
        return []
    return [x for i, x in enumerate(node.inputs) if isinstance(x, Tensor) and node.op.rule_for(i)]


def numbers(value: Array) -> Symbol:
    return Symbol(None, value)


def shape_note(shape: tuple[int, ...]) -> list[str | Expr]:
    """The size of an array that is too big to be written out."""
    if math.prod(shape) <= 4:
        return []
    sizes = " × ".join(f"{int(size):,}" for size in shape)
    return [f"({sizes} numbers)" if len(shape) == 1 else f"({sizes})"]
