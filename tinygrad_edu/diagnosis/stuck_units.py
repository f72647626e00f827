"""Units that cannot learn: dead ones, saturated ones, and ones that are copies of each other."""

import math
from collections import defaultdict

import numpy as np

from ..engine import Tensor
from ..nn import Neuron
from ..symbolic.layers import is_weight, origin
from ..symbolic.slopes import local_slope
from ..text import joined
from .findings import Finding
from .loss_graph import Graph, has_weight_on_left, is_conv

FLAT = 0.04  # of the activation's steepest slope
SATURATED = 0.9  # of its values


def steepest_slope(activation: Tensor) -> float:
    assert activation.op is not None
    x = np.linspace(-10, 10, 201)
    record = activation.op(x, **activation.options), [x]
    return float(abs(local_slope(activation, 0, record)).max())


def dead_relus(graph: Graph) -> list[Finding]:
    found = {}
    for node, _ in graph.made_by(lambda op: op.activation == "rectifier"):
        if node.ndim < 2 and not node.context.modules:  # more likely a hinge loss than a layer
            continue
        alive = abs(local_slope(node, 0)) > 0
        if node.ndim == 0 or (node.ndim == 1 and isinstance(node.context.modules[-1], Neuron)):
            alive = alive[..., None]  # these are one neuron's rows, and not a layer's units
        axis = graph.unit_axis(node)
        alive = np.moveaxis(alive, axis, -1).reshape(-1, alive.shape[axis])
        units, dead = alive.shape[1], int((~alive.any(0)).sum())
        # About half of a healthy layer is off for any row, and few rows show few of its units.
        usual = max(0.75 * units, units / 2 + 1.5 * math.sqrt(units)) if len(alive) > 3 else units
        if dead >= min(usual, units) and alive.size > 3:
            found[graph.place(node)] = f"{dead} of {units}"
    if not found:
        return []
    what = (
        f"ReLUs are dead: {joined([f'{count} in {where}' for where, count in found.items()], 3)}. "
        "They give 0 for every row, so they pass no gradient back and cannot recover."
    )
    advice = 'Start again with a lower rate, scaled inputs and the default init, or "leaky_relu".'
    return [Finding("dead_relu", joined(found, 3), what, advice)]


def saturated(graph: Graph) -> list[Finding]:
    # Cross-entropy undoes the flatness of the sigmoid that it is given.
    losses = graph.made_by(lambda op: op.takes == "probability")
    outputs = {origin(node.inputs[0]) for node, _ in losses}
    flat = defaultdict(list)  # a recurrent layer has a node for each step
    for node, op in graph.made_by(lambda op: op.activation == "squash"):
        if node not in outputs and node.size > 1:
            share = np.mean(abs(local_slope(node, 0)) < FLAT * steepest_slope(node))
            flat[graph.place(node), op.name].append(share)
    found = {
        where: f"{np.mean(shares):.0%} of the {'' if name in where else name + ' '}values"
        for (where, name), shares in flat.items()
        if np.mean(shares) >= SATURATED
    }
    if not found:
        return []
    shares = joined([f"{share} in {where}" for where, share in found.items()], 3)
    what = (
        f"Units are saturated: {shares} are on the flat ends of the curve, where almost no "
        "gradient passes back."
    )
    advice = (
        "Scale the inputs, start from smaller weights or lower the rate; for a sigmoid at the "
        "output, use binary_cross_entropy."
    )
    return [Finding("saturated", joined(found, 3), what, advice)]


def identical_units(graph: Graph) -> list[Finding]:
    for node in graph.layers[:-1]:
        if is_conv(node):
            weight = node.input_values[1].reshape(node.shape[1], -1).T
        elif has_weight_on_left(node):
            weight = node.input_values[0].T
        elif not is_weight(node.inputs[-1]) or (weight := node.input_values[-1]).ndim != 2:
            continue
        if weight.shape[1] > 1 and np.allclose(weight, weight[:, :1], rtol=1e-6, atol=0):
            where = graph.place(node)
            what = (
                f"The {weight.shape[1]} units of {where} have the same weights. They get the same "
                "gradients too, so they stay one unit for ever."
            )
            return [Finding("identical_units", where, what, "Start from random weights.")]
    return []
