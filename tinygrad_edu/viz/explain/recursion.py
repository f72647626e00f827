"""The gradient as a textbook gives it: short lines, each in terms of those before it.

Nothing here knows a derivative. The backward pass has built each gradient as a graph, and we only
choose where to stop simplifying that graph and give what we have a name.
"""

import re

import numpy as np

from ...engine import Tensor
from ...symbolic.array_algebra import core
from ...symbolic.local import Rules
from ...symbolic.simplify import Simplifier, is_given
from ...symbolic.syntax_tree import Call, Expr, Number, Slope, Sum, Symbol, is_call
from .equations import INLINE, Forward, sources_of_gradient

# A gradient with more symbols and signs than this gets a name. Between the loss and the last layer
# we wait longer, since that is where a long formula collapses into p - y.
_LONGEST, _LONGEST_NEAR_LOSS = 14, 40


class Recursion:
    def __init__(self, forward: Forward, gradients: dict[Tensor, Tensor]) -> None:
        self.forward = forward
        self._simplifier = Simplifier(forward.vocabulary)
        self.algebra, self._arranger = self._simplifier.algebra, self._simplifier.arranger
        self.definitions: dict[Symbol, Expr] = {}  # the forward pass, and then the gradients
        self._gradients: dict[Tensor, Expr] = {}
        self.named: dict[Tensor, Symbol] = {}  # the gradients that later lines call by a name
        self.numbers = _number_layers(forward)

        self._name_values()
        self._name_gradients(gradients)
        self.root = self._simplifier.written(gradients[forward.wrt])

    def formula(self, node: Tensor) -> Expr:
        """The gradient of `node`, before it is broadcast."""
        return self._arranger.arrange(core(self._gradients[node]))

    def _is_longer(self, expr: Expr, longest: int) -> bool:
        # Arranging takes time, and what is short beforehand is short enough.
        return expr.length > longest // 2 and self._arranger.arrange(expr).length > longest

    def _name_values(self) -> None:
        """Keep the names of the layers, of what goes in and out of them, and the user's own."""
        forward, algebra, known = self.forward, self.algebra, self._simplifier.known
        landmarks = {*forward.named, *forward.layers}
        for node, call in forward.definitions.items():
            if call.op.activation or (node in forward.gates and forward.uses[node] > 1):
                landmarks.add(node)
            elif call.op.is_loss and forward.is_deep:
                landmarks.add(forward.shown(node.inputs[0]))
            elif call.op.product and not call.op.elementwise and forward.is_deep:
                landmarks.update(x for x in node.inputs if not (x.op and x.op.rearranges))
        for node, symbol in forward.symbols.items():
            if is_given(node):
                continue
            expr = self._simplifier.simplify(node)
            if not (node in landmarks or symbol.name == "p" or self._is_longer(expr, INLINE)):
                continue
            if not (written := self._arranger.arrange(expr)).args:
                continue  # it has a name already
            self.definitions[symbol] = written
            # A call, 1 - p or 1/sum is only written by its name. The algebra still sees what it is.
            is_one_call = isinstance(expr, Call) and core(expr) is expr
            is_small = isinstance(expr, Sum) and written.length <= 3 and algebra.one in expr.terms
            is_share = [*algebra.split(expr)[1].values()] == [-1] and is_call(expr.args[0], "sum")
            if (is_one_call or is_small or is_share) and node not in forward.layers:
                self._arranger.done[expr] = symbol
            else:
                known[node] = symbol

    def _name_gradients(self, gradients: dict[Tensor, Tensor]) -> None:
        forward = self.forward
        behind_a_layer: set[Tensor] = set()
        for node in reversed(forward.nodes):
            if node not in forward.on_path or node not in gradients:
                continue
            sources = {x for x in sources_of_gradient(node) if x in forward.on_path}
            if is_layer := forward.is_deep and node in forward.layers:
                behind_a_layer.add(node)
            takes_logits = node.op and node.op.is_loss and node.op.takes != "probability"
            if node in behind_a_layer or (takes_logits and forward.is_deep):
                behind_a_layer.update(sources)
            if node in forward.hidden and node is not forward.wrt:
                continue
            expr = self._gradients[node] = self._simplifier.simplify(gradients[node])
            if node is forward.wrt:
                continue
            longest = self._longest(node, sources) if node in behind_a_layer else _LONGEST_NEAR_LOSS
            if not isinstance(expr, Number) and (is_layer or self._is_longer(core(expr), longest)):
                name = f"grad_{forward.symbol(node).identifier}"
                if is_layer and node in self.numbers:
                    name = f"delta{self.numbers[node]}"
                symbol = self.named[node] = forward.derivative(node)
                symbol.identifier = forward.vocabulary.identifiers.new(name)
                self.definitions[symbol] = self._arranger.arrange(expr)
                self._simplifier.known[gradients[node]] = symbol
            if node.op and node.op.activation and node.op.elementwise:
                self._name_slope(node.op.name, node, gradients)

    def _longest(self, node: Tensor, sources: set[Tensor]) -> int:
        if len(sources) > 1:
            return INLINE  # it would be written more than once
        # Each gate has a line, and the layer's δ puts them side by side.
        is_gate = node in self.forward.gates and sources <= self.forward.layers.keys()
        return 1 if is_gate else _LONGEST

    def _name_slope(self, activation: str, a: Tensor, gradients: dict[Tensor, Tensor]) -> None:
        """If an activation has a long slope, as gelu has, write it with a prime."""
        forward, simplifier, z = self.forward, self._simplifier, a.inputs[0]
        if (symbol := forward.symbols.get(z)) not in self.definitions or forward.uses[z] > 1:
            return
        formula, value = Rules(a, [symbol], forward.symbols[a], symbol, forward.vocabulary).run(0)
        is_finite = np.isfinite(value).all() and np.isfinite(gradients[a].value).all()
        if formula.length > _LONGEST and is_finite:
            slope = Slope(activation, symbol)
            slope.identifier = forward.vocabulary.identifiers.numbered("slope")
            self.definitions[slope] = formula
            upstream = simplifier.simplify(gradients[a])
            simplifier.known[gradients[z]] = self.algebra.multiply(core(upstream), slope)

    def deltas(self) -> dict[Expr, Symbol]:
        """δ₂ for ∂L/∂z₂."""
        return self._lettered("δ", {z: self.named[z] for z in self.numbers if z in self.named})

    def weights(self) -> dict[Expr, Symbol]:
        """W₂ for the one matrix of layer 2, if its name is a path such as layers.1.weight."""
        forward, paths = self.forward, {}
        for z, products in forward.layers.items():
            leaves = [x for p in products for x in p.inputs if x.op is None and x.requires_grad]
            is_own = z in self.numbers and len(leaves) == 1 and forward.uses[leaves[0]] == 1
            if is_own and "." in str((symbol := forward.symbol(leaves[0])).name):
                paths[z] = symbol
        return self._lettered("W", paths)

    def _lettered(self, letter: str, of_layer: dict[Tensor, Symbol]) -> dict[Expr, Symbol]:
        return {
            symbol: Symbol(name, symbol.value)
            for z, symbol in of_layer.items()
            if (name := self.forward.vocabulary.free_name(f"{letter}{self.numbers[z]}"))
        }


def _number_layers(forward: Forward) -> dict[Tensor, int]:
    """The δ of z3 is δ₃. If the names have no numbers, the layers count from 1."""
    names = {z: str(forward.symbol(z).name) for z in forward.layers}
    found = {z: re.fullmatch(r"(?!v\d)\D+([0-9]{1,6})", name) for z, name in names.items()}
    own = {z: int(match[1]) for z, match in found.items() if match}
    if not own or len(set(own.values())) < len(own):
        return {z: number for number, z in enumerate(names, 1)}
    own.setdefault(list(names)[-1], max(own.values()) + 1)  # as for "logits", after z1 and z2
    return own
