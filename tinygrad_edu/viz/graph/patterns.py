"""Grouping ops into neurons, layers and time steps, in a net that has no modules for them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby, pairwise

from ...engine import Tensor
from ...symbolic.layers import Layer, is_matrix_product, is_weighting, weights_of
from ...text import counted
from ..recording import Recording
from .pieces import Kind, Piece, in_runs, joined, shortened

FEWEST_STEPS = 3
MOST_CANDIDATES = 8  # weights that are tried as the recurrent one


class Patterns:
    def __init__(self, recording: Recording, max_boxes: int) -> None:
        self.recording, self.inputs, self.max_boxes = recording, recording.inputs, max_boxes
        self.users: dict[Tensor, list[Tensor | None]] = defaultdict(list)  # None is the reader
        for node in recording.sources.keys() - recording.rides_with.keys():
            for source in recording.inputs(node):
                self.users[source].append(node)
        self.layers, self.results = recording.layers, set(map(recording.host, recording.results))
        for result in self.results:
            self.users[result].append(None)

    def find(self, piece: Piece) -> None:
        """Group the parts of `piece`, and those of the modules inside it."""
        for part in piece.parts:
            if part.module is not None:
                self.find(part)
        parts = self.with_steps(piece.parts) or self._with_layers(piece.parts)
        is_module = piece.module is not None
        if any(part.parts for part in parts) or (is_module and self._has_names(parts)):
            parts = self._with_formulas(parts)
        piece.parts = shortened(parts, self.max_boxes)
        if is_module and len(loops := [x for x in parts if x.kind == "steps"]) == 1:
            piece.states = loops[0].states

    def _with_formulas(self, parts: list[Piece]) -> list[Piece]:
        """The ops between two layers, or after the last, can be one box as well."""
        grouped: list[Piece] = []
        for are_ops, group in groupby(parts, key=lambda part: part.kind == "node"):
            run = list(group)
            grouped += [self._named(run)] if are_ops and len(run) > 1 else run
        return grouped

    def _named(self, ops: list[Piece]) -> Piece:
        """They open into a box for each name, if they have names, and only then into ops."""
        if not self._has_names(ops):
            return self._fold("formula", ops)
        parts = [self._fold("formula", x) if x[1:] else x[0] for x in self.formulas(ops)]
        return self._fold("named", parts)

    def _has_names(self, ops: list[Piece]) -> bool:
        return any(self.recording.is_named(x.nodes[0]) for x in ops[:-1])

    def formulas(self, ops: list[Piece]) -> list[list[Piece]]:
        """Ops in groups that have one result each, so all that enters a group reaches its end.

        A group ends at a name, at a value that goes two ways, and before a convolution or pooling.
        """
        groups: dict[Tensor, list[Piece]] = {}  # by result, latest first
        result_of: dict[Tensor | None, Tensor] = {}
        for piece in reversed(ops):
            node = piece.nodes[0]
            goes_to = {result_of.get(user, node) for user in self.users[node]}
            slides = any(x is not None and x.op and x.op.in_words for x in self.users[node])
            ends = len(goes_to) != 1 or self.recording.is_named(node) or slides
            result_of[node] = node if ends else goes_to.pop()
            groups.setdefault(result_of[node], []).append(piece)
        return [group[::-1] for group in reversed(groups.values())]

    def _fold(self, kind: Kind, parts: list[Piece], title: str = "") -> Piece:
        return joined(kind, shortened(parts, self.max_boxes), title)

    # A recurrent net: one weight multiplies a state, and the next state comes from that product.

    def with_steps(self, parts: list[Piece]) -> list[Piece]:
        """`parts` with their loop through time as one piece. Empty if they have none."""
        place = {node: at for at, part in enumerate(parts) for node in part.nodes}
        products = defaultdict(list)
        for node in filter(is_weighting, place):
            for state in self.inputs(node):
                if state in place and state.requires_grad:
                    products[weights_of(node)[-1]].append((state, node))
        for uses in sorted(products.values(), key=len, reverse=True)[:MOST_CANDIDATES]:
            ends = [place[state] + 1 for state, _ in uses]
            if len(ends) < FEWEST_STEPS - 1 or any(a >= b for a, b in pairwise(ends)):
                continue
            between = (parts[start:end] for start, end in pairwise(ends))
            states, weightings = zip(*uses, strict=True)
            if all(map(self._leads_to, weightings, states[1:], between)):
                return self._cut_into_steps(parts, ends, states)
        return []

    def _leads_to(self, start: Tensor, end: Tensor, parts: list[Piece]) -> bool:
        reached = {start}
        for node in (node for part in parts for node in part.nodes):
            if not reached.isdisjoint(self.inputs(node)):
                reached.add(node)
        return end in reached

    def _cut_into_steps(
        self, parts: list[Piece], ends: list[int], states: Sequence[Tensor]
    ) -> list[Piece]:
        # No product marks where the first step starts or the last one ends. Take their lengths
        # from their neighbours, and end the last on an op like the one that ended the others.
        last_op, period = states[-1].op, ends[-1] - ends[-2]
        after = range(ends[-1], min(len(parts), ends[-1] + period))
        like_the_others = [at + 1 for at in after if parts[at].nodes[-1].op is last_op]
        cuts = [max(0, 2 * ends[0] - ends[1]), *ends, *like_the_others[-1:]]
        runs = enumerate((parts[start:end] for start, end in pairwise(cuts)), 1)
        steps = [self._fold("step", run, f"step {number}") for number, run in runs]
        loop = joined("steps", steps, counted(len(steps), "step"))
        loop.states = [*states, steps[-1].nodes[-1]][: len(steps)]
        return [*parts[: cuts[0]], in_runs(loop), *parts[cuts[-1] :]]

    # A unit is one use of a neuron or, in arrays, of a whole layer of them.

    def _with_layers(self, parts: list[Piece]) -> list[Piece]:
        ops = {part.nodes[0]: part for part in parts if part.kind == "node"}
        found = self.layers.among(ops, self.results)[0]
        units = {layer.nodes[-1]: layer for layer in found if _is_unit(layer)}
        if len(units) < 2 or not any(top.op and top.op.activation for top in units):
            return parts
        inner = {node for unit in units.values() for node in unit.nodes[:-1]}

        # A unit's depth is the number of units that lead up to it, itself included.
        depths: dict[Tensor, int] = {}
        levels: dict[tuple[int, bool], list[Piece]] = defaultdict(list)
        for part in parts:
            if part.nodes[-1] in inner:
                continue
            if unit := units.get(part.nodes[-1]):
                part = self._fold("use", [ops[node] for node in unit.nodes])
            behind = [depths.get(x, 0) for node in part.nodes for x in self.inputs(node)]
            depth = max(behind, default=0) + bool(unit)
            depths.update(dict.fromkeys(part.nodes, depth))
            levels[depth, not unit].append(part)
        grouped: list[Piece] = []
        for (depth, is_other), level in sorted(levels.items()):
            grouped += level if is_other else _neurons(level, units, depth)
        return grouped


def _is_unit(layer: Layer) -> bool:
    """x @ W alone is one, but w * x alone is only a product."""
    weightings = [*filter(is_weighting, layer.nodes)]
    return any(is_matrix_product(x) or x is not layer.nodes[-1] for x in weightings)


def _neurons(level: list[Piece], units: dict[Tensor, Layer], depth: int) -> list[Piece]:
    """Units with the same weights are one neuron, used on several rows."""
    uses: dict[Hashable, list[Piece]] = defaultdict(list)
    weights = {unit: {w for node in unit.nodes for w in weights_of(node)} for unit in level}
    for unit in level:
        uses[frozenset(units[unit.nodes[-1]].biases or weights[unit])].append(unit)
    owners = Counter(w for rows in uses.values() for w in {w for x in rows for w in weights[x]})

    neurons = []
    for number, rows in enumerate(uses.values(), 1):
        # In a net of Values the inputs are learned leaves too, but the neurons share those.
        own = {w for w in set.intersection(*(weights[x] for x in rows)) if owners[w] == 1}
        for row, unit in enumerate(rows, 1):
            unit.title = f"use {row}"
        neuron = in_runs(joined("use", rows)) if rows[1:] else rows[0]
        is_scalar = all(x.size == 1 for x in (neuron.nodes[-1], *own))
        neuron.kind, neuron.weights = "neuron" if is_scalar else "layer", own
        neuron.title = f"neuron {number}" if is_scalar and len(uses) > 1 else f"layer {depth}"
        neuron.title += ": 1 neuron" if is_scalar and len(uses) == 1 else ""
        neuron.title += f", used {len(rows):,} times" if rows[1:] else ""
        neuron.outputs = [[unit.nodes[-1] for unit in rows]] * is_scalar
        neurons.append(neuron)
    if len(neurons) == 1 or any(neuron.kind == "layer" for neuron in neurons):
        return neurons
    layer = joined("layer", neurons, f"layer {depth}: {counted(len(neurons), 'neuron')}")
    layer.weights = {w for neuron in neurons for w in neuron.weights}
    if len({len(neuron.outputs[0]) for neuron in neurons}) == 1:
        layer.outputs = [neuron.outputs[0] for neuron in neurons]
    return [in_runs(layer)]
