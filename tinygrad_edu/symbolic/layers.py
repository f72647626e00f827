"""What a layer is: products, all that is added to them, and then perhaps an activation.

Pictures, derivations and `diagnose` all find their layers here. Nothing asks which module made an
op, so `tanh(x @ W + b)`, a `Linear` and a neuron of single numbers are layers alike.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..engine import Tensor, ancestors


def origin(node: Tensor) -> Tensor:
    """The tensor that `node` is a slice, a transpose or a cast of."""
    while (op := node.op) and isinstance(node.inputs[0], Tensor):
        joins = op.variadic and not op.indexed
        if joins or not (op.rearranges or (op.built_in and op.name == "astype")):
            break
        node = node.inputs[0]
    return node


def is_weight(x: object) -> bool:
    return isinstance(x, Tensor) and x.requires_grad and origin(x).op is None


def weights_of(node: Tensor) -> list[Tensor]:
    """The learned leaves that `node` takes, even if they come by way of a transpose."""
    return [origin(x) for x in node.inputs if is_weight(x)]


def is_weighting(node: Tensor) -> bool:
    """Such as w * x or x @ W, but not the w * w of a penalty."""
    is_product = node.op and node.op.product and not node.context.backward
    weights = weights_of(node) if is_product else []
    return len(weights) == len(set(weights)) > 0


def is_matrix_product(node: Tensor) -> bool:
    return bool(node.op and node.op.product and not node.op.elementwise)


@dataclass(eq=False)
class Layer:
    """In single numbers, it is one neuron. An activation by itself is one with no products."""

    z: Tensor  # the weighted sum
    nodes: list[Tensor]  # oldest first. Nothing outside the layer uses any but the last.
    is_activated: bool = False  # z goes into an activation, or is cut into gates

    @property
    def products(self) -> list[Tensor]:
        return [x for x in self.nodes if x.op and x.op.product]

    @property
    def biases(self) -> list[Tensor]:
        return [w for x in self.nodes if x.op and x.op.symbol == "+" for w in weights_of(x)]


class Layers:
    """The layers of a graph. `inputs` has those of each computed node, oldest first.

    gates: the slices of a z, as in an LSTM, and what is made of them.
    products: for each z that a textbook would name, the last matrix products that it adds up.
    """

    def __init__(self, inputs: Mapping[Tensor, list[Tensor]]) -> None:
        self._inputs = {node: x for node, x in inputs.items() if not node.context.backward}
        self._uses = Counter(x for inputs in self._inputs.values() for x in inputs)
        self.all, self.gates = self.among(self._inputs)
        self.products = {
            layer.z: products[-2:]
            for layer in self.all
            if (products := [*filter(is_matrix_product, layer.products)]) or layer.is_activated
        }

    @classmethod
    def behind(cls, root: Tensor) -> "Layers":
        nodes = [node for node in ancestors(root) if node.op]
        return cls({x: [y for y in x.shown_inputs if isinstance(y, Tensor)] for x in nodes})

    def among(
        self, nodes: Collection[Tensor], ends: Collection[Tensor] = ()
    ) -> tuple[list[Layer], set[Tensor]]:
        """The layers and the gates that these nodes make up. No layer goes on past the `ends`."""
        found: dict[Tensor, Layer] = {}  # by z
        growing: dict[Tensor, Layer] = {}  # by z, and by each node that only moves a z about
        gates: set[Tensor] = set()
        for node in nodes:
            if not ((op := node.shown_op) and node.requires_grad and node in self._inputs):
                continue
            first, *_ = inputs = self._inputs[node]
            alone = [x for x in inputs if self._uses[x] == 1 and x in nodes and x not in ends]
            parts = [growing[x] for x in alone if x in growing]
            is_slice = op.indexed and self._uses[first] > 1 and node.size < first.size
            if is_matrix_product(node) or (is_weighting(node) and gates.isdisjoint(inputs)):
                turned = [x for x in alone if x.op and x.op.rearranges]
                found[node] = growing[node] = Layer(node, [*turned, node])
            elif op.symbol == "+" and parts:
                joined = [found.pop(x.z) for x in parts]
                *smaller, layer = sorted(joined, key=lambda x: len(x.nodes))
                layer.nodes += [*(x for other in smaller for x in other.nodes), node]
                layer.z, found[node], growing[node] = node, layer, layer
            elif is_slice and first in found and any(map(is_matrix_product, found[first].nodes)):
                gates.add(node)
                found[first].is_activated = True
            elif not gates.isdisjoint(inputs):
                gates.add(node)
            elif op.rearranges and not op.variadic and parts:
                growing[node] = parts[0]
                parts[0].nodes.append(node)
            elif op.activation and first.op is not None:
                layer = found.setdefault(first, Layer(first, []))
                layer.is_activated = True
                layer.nodes += [node for x in alone if x is first]
        for layer in found.values():  # what moves the finished z about is no part of it
            kept = (x for x in layer.nodes if x.order <= layer.z.order or x not in growing)
            layer.nodes = sorted(kept, key=lambda x: x.order)
        return list(found.values()), gates

    def names(self) -> dict[Tensor, str]:
        """Such as z2 and a2 for the second layer, and p for a probability that a loss judges."""
        ops = [(node, op, x[0]) for node, x in self._inputs.items() if (op := node.shown_op) and x]
        activations = {a: z for a, op, z in ops if op.activation and a not in self.gates}
        scores = {layer.z for layer in self.all if layer.is_activated}
        scores |= {x for _, op, x in ops if op.takes in ("logit", "class_logits")} - self.gates
        for z, products in self.products.items():
            if any(x in activations or x in self.gates for p in products for x in self._inputs[p]):
                scores.add(z)

        zs = [node for node in self._inputs if node in scores]
        numbers = {z: str(number) * (len(zs) > 1) for number, z in enumerate(zs, 1)}
        names = {z: f"z{number}" for z, number in numbers.items()}
        for a, z in activations.items():
            if z in numbers or len(activations) == 1 > len(zs):
                names.setdefault(a, f"a{numbers.get(z, '')}")
        return names | {p: "p" for _, op, p in ops if op.takes == "probability" and p.op}
