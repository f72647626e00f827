"""What stops a net from learning: gradients that fade, swell or are shut out on their way back."""

import math
from collections import defaultdict

import numpy as np

from ..engine import Tensor, ancestors, backpropagate, seed_for
from ..symbolic.layers import is_matrix_product, is_weighting, weights_of
from .findings import Finding
from .loss_graph import Graph
from .stuck_units import dead_relus, identical_units, saturated, steepest_slope

VANISHING, EXPLODING = 1e-4, 1e3  # the gradient at the first layer or step, over that at the last
FADING = 0.02  # the same ratio. It is worth telling only of a net that is known to be failing.
FEWEST_STEPS = 5  # through which one weight must be used, to count as recurrent

Sizes = dict[Tensor, float]  # the length of the gradient of each of some nodes, oldest first


@np.errstate(all="ignore")
def blocked_gradients(loss: Tensor, is_failing: bool = False) -> list[Finding]:
    if not loss.requires_grad:
        return []
    graph = Graph(loss)
    closed, uses = dead_relus(graph) + saturated(graph), uses_of_weights(graph)
    faint = FADING if is_failing else VANISHING
    flow = _through_time(graph, uses) or _through_layers(graph, uses, faint)
    return closed + flow + ([] if closed else identical_units(graph))


def uses_of_weights(graph: Graph) -> dict[Tensor, Sizes]:
    """For each weight, the gradients of the products that it takes part in. Its own gradient would
    mix in the size of its input, which hides weights that are too large or small in every layer."""
    found = backpropagate(graph.loss, seed_for(graph.loss, None))
    uses: dict[Tensor, Sizes] = defaultdict(dict)
    for node in graph.nodes:
        if node in found and is_weighting(node):
            uses[weights_of(node)[-1]][node] = float(np.linalg.norm(found[node].astype(float)))
    return uses


def _through_time(graph: Graph, uses: dict[Tensor, Sizes]) -> list[Finding]:
    """A recurrent net uses one weight at each step, on the result of the step before."""
    for weight, sizes in uses.items():
        steps = [node for node, size in sizes.items() if size > 0]  # the rest are padding
        if len(steps) < FEWEST_STEPS:
            continue
        first, last = sizes[steps[0]], sizes[steps[-1]]
        # With a loss at every step, each has a gradient of its own, and the first is well fed.
        if VANISHING <= first / last <= EXPLODING or steps[0] not in set(ancestors(steps[-1])):
            continue
        where = graph.place(steps[0] if steps[0].context.modules[1:] else weight)
        flow = _flow(f"over {len(steps)} steps of {where}", first, last, len(steps), "step")
        if first > last:
            advice = "Set clip_norm, start from smaller recurrent weights, or use an LSTM or a GRU."
            what = f"The gradients explode through time: {flow}"
            return [Finding("exploding_gradients", where, what, advice)]
        what = f"The gradients vanish through time: {flow} The early steps can teach it nothing."
        advice = "If they matter, use an LSTM or attention, or shorter sequences."
        return [Finding("vanishing_gradients", where, what, advice)]
    return []


def _through_layers(graph: Graph, uses: dict[Tensor, Sizes], faint: float) -> list[Finding]:
    best_fed = (max(sizes.items(), key=lambda use: use[1]) for sizes in uses.values())
    layers = {node: size for node, size in best_fed if is_matrix_product(node)}
    nodes, sizes = list(layers), list(layers.values())
    if len(layers) < 3 or not sizes[-1] > 0:
        return []
    # A net with branches may have one that matters little. Then others nearby are well fed.
    ratio, early = sizes[0] / sizes[-1], max(sizes[: len(sizes) // 3]) / sizes[-1]
    if not (ratio > EXPLODING or (0 < ratio < faint and early < math.sqrt(faint))):
        return []
    first, last = graph.place(nodes[0]), graph.place(nodes[-1])
    flow = _flow(f"from {last} to {first}", sizes[0], sizes[-1], len(layers), "layer")
    if ratio > 1:
        advice = "Start from smaller weights (the default init), add LayerNorm, or set clip_norm."
        return [Finding("exploding_gradients", first, f"The gradients explode: {flow}", advice)]
    advice = "Start from larger weights (the default init), or use fewer layers."
    for node, op in graph.made_by(lambda op: op.activation == "squash")[1:2]:
        if (slope := steepest_slope(node)) < 0.5:
            advice = f"A {op.name}'s slope is at most {slope:g}. Use ReLU or tanh, or fewer layers."
    return [Finding("vanishing_gradients", first, f"The gradients vanish: {flow}", advice)]


def _flow(way: str, first: float, last: float, count: int, each: str) -> str:
    change = f"about {(first / last) ** (1 / (count - 1)):.2g} times as large at each {each}"
    return f"going back {way}, they go from {last:.2g} to {first:.2g}, {change}."
