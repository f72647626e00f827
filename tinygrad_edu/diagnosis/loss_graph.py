"""The graph behind a loss: its layers, and the words for a place in it."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from ..engine import Node, Op, Tensor, ancestors
from ..symbolic.layers import is_matrix_product, is_weight, is_weighting
from ..variable_names import names_of


class Graph:
    """The nodes behind a loss, oldest first."""

    def __init__(self, loss: Tensor) -> None:
        self.loss = loss
        self.nodes = ancestors(loss)
        self._orders: dict[Op | None, list[int]] = defaultdict(list)
        for node in self.nodes:
            self._orders[node.shown_op].append(node.order)
        outermost = {id(m): m for node in self.nodes for m in node.context.modules[:1]}
        self._paths: dict[int, str] = {
            id(module): path
            for root in outermost.values()
            for path, module in root.named_modules().items()
        }

    def made_by(self, wanted: Callable[[Op], object]) -> list[tuple[Tensor, Op]]:
        """The tracked results of such ops, each with its op."""
        return [(n, n.op) for n in self.nodes if n.requires_grad and n.op and wanted(n.op)]

    @cached_property
    def layers(self) -> list[Tensor]:
        """The matrix product of each layer."""
        return [node for node in self.nodes if is_matrix_product(node) and is_weighting(node)]

    def has_hidden_layers(self) -> bool:
        """Does some layer's input depend on parameters too?"""
        return any(sum(x.requires_grad for x in layer.inputs) > 1 for layer in self.layers)

    def unit_axis(self, node: Tensor) -> int:
        """Units lie on the last axis after x @ W, and before that after W @ x or a convolution."""
        layer = next((x for x in reversed(self.layers) if x.order <= node.order), None)
        if layer is None or node.ndim < 2 or not (has_weight_on_left(layer) or is_conv(layer)):
            return -1
        return min(node.ndim - 2, 1)

    @cached_property
    def _names(self) -> dict[Tensor, str]:
        return names_of(self.nodes)

    def name_of(self, node: Tensor) -> str | None:
        """What the user calls it, in `name=` or by a variable, or else what its layer does."""
        return self._names.get(node) or node.name

    def place(self, node: Tensor) -> str:
        """The node's name, or its layer's path in the model, or which op of its kind it is."""
        if name := self.name_of(node):
            return repr(str(name))
        if node.shown_op is None:
            return f"a tensor of shape {node.shape}"
        # An activation that stands by itself in a Sequential goes with the layer before it.
        for near in (node, *node.inputs[:1]):
            modules = near.context.modules if isinstance(near, Node) else ()
            if modules and self._paths.get(id(modules[-1])):
                return self._paths[id(modules[-1])]
        alike = self._orders[node.shown_op]
        name, number = node.shown_op.name, bisect(alike, node.order)
        return f"{name} {number} of {len(alike)}" if alike[1:] else f"the {name}"


def is_conv(layer: Tensor) -> bool:
    return bool(layer.op and layer.op.in_words)


def has_weight_on_left(layer: Tensor) -> bool:
    left, right = layer.inputs[0], layer.inputs[-1]
    return is_weight(left) and left.ndim == 2 and not is_weight(right)
