"""One forward pass and its backward pass, with everything that a picture may ask about them."""

from functools import cached_property

import numpy as np

from ..engine import Array, Parameter, Step, Tensor, ancestors, backpropagate, ops, same_values
from ..nn import Buffer
from ..symbolic.layers import Layers
from ..text import DefaultName
from ..variable_names import names_of
from .naming import Names, gradient_of, is_ours


class Recording:
    """Runs the backward pass for itself, so it neither reads nor writes any `.grad`.

    Gradients are those of `root`. The graphs of the `others` are included and named as well.
    """

    def __init__(self, root: Tensor, *others: Tensor) -> None:
        self.root, self.results = root, (root, *others)
        self.sources: dict[Tensor, dict[int, Tensor]] = {}  # each node's inputs, by position
        self.values: dict[Tensor, Array] = {}  # as they were in the forward pass
        # A layer's own machinery does not show. What only copies its input is left out. What
        # adds or drops an axis of size 1, or converts, stays, but shares its input's box and name.
        self.stands_for: dict[Tensor, Tensor] = {}
        self.rides_with: dict[Tensor, Tensor] = {}
        given = self._find_nodes()
        self.nodes = list(self.sources)  # oldest first
        self.numbers = {node: number for number, node in enumerate(self.nodes)}

        shown = [x for x in self.nodes if x.op and x not in self.rides_with]
        self.layers = Layers({x: self.inputs(x) for x in shown})
        self.names = Names(self.nodes, root, given, self.layers.names(), self.rides_with)

    def host(self, node: Tensor) -> Tensor:
        """The node in whose box `node` is drawn."""
        node = self.stands_for.get(node, node)
        return self.rides_with.get(node, node)

    def inputs(self, node: Tensor) -> list[Tensor]:
        """The nodes that a picture shows as the inputs of `node`."""
        return [self.rides_with.get(x, x) for x in self.sources[node].values()]

    def is_named(self, node: Tensor) -> bool:
        """By the user, or by `.named` in a layer."""
        return node in self.names.given

    def is_input(self, leaf: Tensor) -> bool:
        """Data or noise, and not a weight, a plain number or what one of our layers made."""
        is_given = self.is_named(leaf) or (leaf.size > 1 and not _in_our_layer(leaf))
        return is_given and not isinstance(leaf, Parameter | Buffer)

    @cached_property
    def steps(self) -> dict[tuple[Tensor, int], Step]:
        """By node and position, in the order in which they ran."""
        steps = (x for x in self._backward[1] if x.position in self.sources.get(x.node, ()))
        return {step[:2]: step for step in steps}

    @cached_property
    def gradients(self) -> dict[Tensor, Array]:
        """Only a single number has them, but the edges behind an array still have their steps."""
        return self._backward[0] if self.root.size == 1 else {}

    @cached_property
    def _backward(self) -> tuple[dict[Tensor, Array], list[Step]]:
        steps: list[Step] = []
        if not self.root.requires_grad or self.root.context.backward:  # it is such a pass already
            return {}, steps
        seed = np.ones(self.root.shape, self.root.dtype)[()]
        return backpropagate(self.root, seed, report=steps.append), steps

    def _find_nodes(self) -> dict[Tensor, str]:
        """Returns the user's names for them."""
        nodes = ancestors(*self.results, follow=_behind)
        given, results = names_of(nodes), set(self.results)
        first_uses: dict[tuple[str, int], Tensor] = {}
        for node in nodes:
            original = _copied(node)
            if node in given and node.made_from is not None:  # each use of an array makes a leaf
                first = first_uses.setdefault((given[node], id(node.made_from)), node)
                if first is not node and same_values(first.value, node.value):
                    original = first
            if node not in results and original is not None:
                self.stands_for[node] = self.stands_for.get(original, original)
                value = node.output if node.requires_grad else original.value
                self.values.setdefault(original, value)
                continue
            sources = self.sources[node] = {
                position: self.stands_for.get(x, x)
                for position, x in enumerate(node.shown_inputs)
                if isinstance(x, Tensor)
            }
            for position, source in sources.items():
                self.values.setdefault(source, node.input_values[position])
            if node.op is not None:
                self.values[node] = node.output
                if len(sources) == 1 and 0 in sources and _only_adjusts(node, sources[0]):
                    self.rides_with[node] = self.host(sources[0])
        for node in self.sources.keys() - self.values.keys():  # a leaf that nothing here used
            self.values[node] = node.value
        return given


def _behind(node: Tensor) -> tuple[object, ...]:
    """A gradient is drawn together with the node that it is the gradient of."""
    original = _copied(node)
    return (*(node.shown_inputs if original is None else [original]), *gradient_of(node))


def _in_our_layer(node: Tensor) -> bool:
    return bool(node.context.modules) and is_ours(node.context.modules[-1])


def _copied(node: Tensor) -> Tensor | None:
    """The input that `node` hands on unchanged, as an embedding's check of its indices does."""
    if node.op is None or node.name is not None:
        return None
    if node.op is ops.identity and node.inputs[0].requires_grad == node.requires_grad:
        return node.inputs[0]  # type: ignore[no-any-return]
    if node.requires_grad or node.dtype.kind == "b" or not _in_our_layer(node):
        return None
    if not (node.op.copies or "dtype" in node.options or (node.op.chooses and node.op.elementwise)):
        return None  # x + 0, or x.T, may be equal to x by chance
    for source, value in zip(node.inputs, node.input_values, strict=True):
        is_data = isinstance(source, Tensor) and not source.requires_grad
        if is_data and not node.op.activation and np.array_equal(value, node.output):
            return source if source.dtype.kind != "b" else None
    return None


def _only_adjusts(node: Tensor, source: Tensor) -> bool:
    ours = _in_our_layer(node) or (isinstance(source.name, DefaultName) and not node.requires_grad)
    op = node.op
    if not (op and ours and node.name is None and op.differentiable and len(node.inputs) == 1):
        return False
    same_axes = np.squeeze(node.output).shape == np.squeeze(node.input_values[0]).shape
    return "dtype" in node.options or (op.rearranges and same_axes and node.ndim != source.ndim)
