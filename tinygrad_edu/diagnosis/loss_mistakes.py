"""Mistakes in how the loss is computed, which any model would suffer from."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from ..engine import (
    Array,
    Op,
    Step,
    Tensor,
    ancestors,
    backpropagate,
    describe_non_finite,
    first_non_finite,
    ops,
    seed_for,
    tracked_ancestors,
)  # fmt: skip
from ..symbolic.layers import is_weighting, origin
from ..text import joined
from .findings import Finding
from .loss_graph import Graph


def non_finite(graph: Graph) -> list[Finding]:
    """The first NaN or infinity that reaches the loss or, going backward, a parameter."""
    loss = graph.loss
    if not _finite(loss.value):
        where = graph.place(cast(Tensor, first_non_finite(loss)))
        what = f"The forward pass is not finite, from {where} on."
        return [Finding("non_finite", where, what, describe_non_finite(loss))]

    spoiled: dict[Tensor, Step] = {}  # for each node, the first step that spoiled its gradient

    def note(step: Step) -> None:
        if not _finite(step.contribution):
            spoiled.setdefault(step.source, step)

    if loss.requires_grad:
        backpropagate(loss, seed_for(loss, None), report=note)
    # Only what reaches a leaf does harm: `where` and cross-entropy get round the rest.
    leaf = next((node for node in spoiled if node.op is None), None)
    if leaf is None:
        return []
    step = spoiled[leaf]
    while step.node in spoiled:
        step = spoiled[step.node]
    where, value = graph.place(step.node), step.node.input_values[step.position]
    index = np.unravel_index(np.argmin(np.isfinite(step.contribution)), np.shape(value))
    what = (
        f"The loss is finite, but the backward pass is not. It starts at {where}, where "
        f"{step.node.op.name} passes back {step.contribution[index]} for the input "
        f"{value[index]:.6g}, and reaches the gradient of {graph.place(leaf)}."
    )
    advice = "Keep that input away from where the slope is infinite, as in sqrt(x + 1e-12)."
    return [Finding("non_finite", where, what, advice)]


def mistakes(graph: Graph) -> list[Finding]:
    return _column_against_row(graph) + _squashed_twice(graph)


def _logits(graph: Graph) -> Iterator[tuple[Tensor, Op, Op]]:
    """Each tensor that is taken as logits, the op that made it, and the op that takes it."""
    for node, taker in graph.made_by(lambda op: op.takes in ("logit", "class_logits")):
        if isinstance(node.inputs[0], Tensor) and (source := origin(node.inputs[0])).op:
            yield source, source.op, taker


def design_faults(graph: Graph) -> list[Finding]:
    """What limits a net, however it is trained. On an easy problem that may do no harm."""
    for source, op, _ in _logits(graph):
        if op.activation in ("rectifier", "squash"):
            where, name = graph.place(source), op.name
            what = f"The logits go through a {name} at {where}, which limits how sure they can be."
            return [Finding("limited_logits", where, what, "Give the last layer no activation.")]

    def linear_inputs(node: Tensor) -> tuple[object, ...]:
        return node.inputs if node.op and (node.op.linear or is_weighting(node)) else ()

    layers = graph.layers
    if layers[1:] and set(layers) <= set(ancestors(layers[-1], follow=linear_inputs)):
        where = graph.place(layers[-1])
        what = (
            f"There is no activation between the {len(layers)} layers, so together they can do no "
            "more than one."
        )
        return [Finding("no_activation", where, what, "Add an activation after each hidden layer.")]
    return []


def _column_against_row(graph: Graph) -> list[Finding]:
    for node, _ in graph.made_by(lambda op: op.elementwise):
        n, shapes = len(node) if node.ndim == 2 else 0, [*map(np.shape, node.input_values)]
        if n > 1 and (n, 1) in shapes and (n,) in shapes and (n, n) not in shapes:
            where = graph.place(node)
            what = (
                f"In {where}, shapes ({n}, 1) and ({n},) broadcast to ({n}, {n}). That compares "
                "every row with every other, so the model can learn only the average."
            )
            advice = "Take [:, 0] of the column, or use a loss from nn, which matches shapes."
            return [Finding("broadcast", where, what, advice)]
    return []


def _squashed_twice(graph: Graph) -> list[Finding]:
    for source, squash, taker in _logits(graph):
        if squash is ops.sigmoid if taker.takes == "logit" else squash.activation == "softmax":
            where = graph.place(source)
            if source.ndim > 1 and source.options.get("axis", -1) in (0, -source.ndim):
                what = f"The softmax at {where} runs down the rows, and not across the classes."
                return [Finding("softmax_axis", where, what, "Use axis=-1, or leave it out.")]
            what = (
                f"A {squash.name} is applied twice: at {where}, and again in a loss or op that "
                "takes logits. So the model can never be sure, and the loss cannot near 0."
            )
            return [Finding("squashed_twice", where, what, f"Remove the first {squash.name}.")]
    return []


def overconfident(graph: Graph, first_loss: float | None = None) -> list[Finding]:
    """A classifier that knows nothing should give each of K classes 1 / K, for a loss of ln K."""
    classes, loss = _classes_and_log_loss(graph)
    # A run's own first loss counts too: BatchNorm, in eval mode, has yet to learn its statistics.
    loss = loss if first_loss is None else min(loss, first_loss)
    if not loss > _far_above_guessing(classes):
        return []
    what = (
        f"The {'loss is' if first_loss is None else 'first loss was'} {loss:.3g}, far above the "
        f"{math.log(classes):.3g} (ln {classes}) of giving each of the {classes} classes the same "
        "chance. The logits are so large that the model is sure of wrong answers, and the first "
        "steps of training go on undoing that."
    )
    advice = "Start the last layer from smaller weights and a bias of 0, and scale the inputs."
    return [Finding("overconfident", "the outputs", what, advice)]


def _far_above_guessing(classes: int) -> float:
    return 1.5 * math.log(classes) + 2


@np.errstate(all="ignore")
def _classes_and_log_loss(graph: Graph) -> tuple[int, float]:
    """The mean log loss is 0 if there is none. It may be written out by hand."""
    last_layer = max((layer.order for layer in graph.layers), default=0)
    for node, op in reversed(graph.made_by(lambda op: True)):
        if node.order < last_layer:
            break
        if op.is_loss and op.takes:
            classes = node.input_values[0].shape[-1] if op.takes == "class_logits" else 2
            return classes, float(np.mean(node.output))
        if op.takes == "class_logits":
            surprise = -ops.log_softmax(node.input_values[0], node.options.get("axis", -1))
        elif node.ndim > 1 and node.output.min() >= 0 and np.allclose(node.output.sum(-1), 1):
            surprise = -np.log(node.output)
        else:
            continue
        classes = round(float(surprise.size / np.exp(-surprise).sum()))
        # A mean over the rows, unlike their sum, is at most the largest surprise.
        if surprise.mean() > _far_above_guessing(classes) and graph.loss.item() <= surprise.max():
            return classes, graph.loss.item()
    return 2, 0


def cut_off(graph: Graph, learned: dict[str, Tensor]) -> list[Finding]:
    reached = set(tracked_ancestors(graph.loss))
    names = [name for name, parameter in learned.items() if parameter not in reached]
    if not names:
        return []
    what = f"No gradient reaches {joined(names, 3)}, so training leaves that part as it was."
    advice = "Use it in forward, with no .data, .item() or .detach() between it and the loss."
    return [Finding("no_gradient", joined(names, 3), what, advice)]


def _finite(value: Array) -> bool:
    return bool(np.isfinite(value).all())
