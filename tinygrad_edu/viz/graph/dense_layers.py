"""Reading a module as a row of layers, by watching what it does to one row of zeros."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine import Array, Tensor, ancestors, ops
from ...nn import Module
from ...symbolic.layers import Layers
from ...text import printable
from .trial import Trial


@dataclass(frozen=True)
class Dense:
    weight: Array  # (inputs, neurons)
    bias: Array  # (neurons,)
    paths: tuple[str, str]  # of the weight and the bias, in the module's state_dict
    before: list[str]  # what is done to the net's inputs
    after: list[str]  # the activation, and whatever else comes before the next layer

    def with_state(self, state: Mapping[str, Any]) -> "Dense":
        """The same layer with the weights of another time, given as a state_dict."""
        weight, bias = np.asarray(state[self.paths[0]]), state.get(self.paths[1], self.bias)
        return replace(self, weight=weight.reshape(self.weight.shape), bias=np.reshape(bias, -1))


def layers_of(module: Module) -> list[Dense]:
    paths: dict[Any, str] = {weight: path for path, weight in module.named_parameters().items()}
    x, out = _trial(module, [len(weight) for weight in paths if weight.ndim])
    layers = Layers.behind(out).all
    starts = {p: layer for layer in layers for p in layer.products if p.op is ops.matmul}
    holders = {id(maker) for product in starts for maker in product.context.modules}
    found: list[Dense] = []
    before: list[str] = []
    stage, bias = {x: 0}, None  # for each node that depends on x, how many layers lie before it
    for node in ancestors(out):
        inputs = {source for source in node.inputs if isinstance(source, Tensor)}
        if not (stages := {stage[source] for source in inputs if source in stage}):
            continue
        if stages != {len(found)}:
            raise _not_a_net(module, "its layers do not simply follow one another")
        if node in starts and (weight := node.inputs[1]) in paths:
            matrix = weight.value.reshape(len(weight), -1)
            bias = next((b for b in starts[node].biases if b.size == matrix.shape[1]), None)
            offsets = np.zeros(matrix.shape[1]) if bias is None else bias.value.reshape(-1)
            found.append(Dense(matrix, offsets, (paths[weight], paths.get(bias, "")), before, []))
        elif bias not in inputs and node.op is not ops.identity:
            steps = found[-1].after if found else before
            steps += _step(node, steps, holders)
        stage[node] = len(found)
    if not found or any(len(a.bias) != len(b.weight) for a, b in pairwise(found)):
        raise _not_a_net(module, "it is not a row of layers such as Linear")
    return found


def _trial(module: Module, widths: list[int]) -> tuple[Tensor, Tensor]:
    """An input that the module accepts, and its output."""
    for width in dict.fromkeys(widths):
        with suppress(TypeError, ValueError, IndexError):
            trial = Trial(module, np.zeros((1, width)))
            (x,), (out,) = trial.inputs, trial.outputs
            return x, out
    raise _not_a_net(module, "it does not turn one row of numbers into one tensor")


def _step(node: Any, earlier: list[str], holders: set[int]) -> list[str]:
    """The name of an op between two layers or, once for all its ops, of a module such as a norm.

    holders: the ids of the modules that have a layer in them, and so are no such step.
    """
    maker = node.context.modules[-1] if node.context.modules else None
    if maker is not None and id(maker) not in holders:
        name = printable(type(maker).__name__)
        return [] if earlier[-1:] == [name] else [name]
    if node.op.rearranges or "dtype" in node.options:
        return []
    return [printable(node.shown_op.name)]


def _not_a_net(module: Module, reason: str) -> ValueError:
    return ValueError(
        f"This {type(module).__name__} cannot be drawn as layers of neurons: {reason}. "
        "Draw it as blocks, with tg.draw(model, example=x), or draw what it computes, with "
        "tg.draw(model(x)) or tg.draw(loss)."
    )
