"""A program: a traced graph with fixed inputs and outputs, ready for a back end."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engine import Tensor, ancestors
from .exact import Expansions, Rewriter


def has_effect(node: Tensor) -> bool:
    """Whether it checks its input or draws random numbers, and so must run even if unused."""
    return node.op is not None and (node.op.checks or node.op.random)


@dataclass
class Program:
    name: str
    inputs: dict[Tensor, str]  # each with the name that the user knows it by
    outputs: list[Tensor]
    effects: list[Tensor]
    nodes: list[Tensor]  # all that must be computed, in order, with the constants that it needs
    # A training step returns its loss, and then the next values of this many of its first inputs.
    carried: int = 0
    learned: int = 0  # how many of those are parameters, which come first

    @np.errstate(all="ignore")
    def rewritten(self, expansions: Expansions) -> "Program":
        rewriter = Rewriter(self.inputs, expansions)
        rewriter.copy_all(self.nodes)
        outputs, effects = rewriter.rewrite(*self.outputs), rewriter.rewrite(*self.effects)
        for node in rewriter.trace.nodes:  # an expansion can bring checks, and they more of them
            if has_effect(node):
                effects += rewriter.rewrite(node)
        effects = list(filter(has_effect, effects))
        nodes = [x for x in ancestors(*outputs, *effects) if x not in rewriter.inputs]
        inputs = dict(zip(rewriter.rewrite(*self.inputs), self.inputs.values(), strict=True))
        return replace(self, inputs=inputs, outputs=outputs, effects=effects, nodes=nodes)


def if_sound(outputs: Any, learned: int) -> Any:
    """The outputs, or None for a training step with no finite loss or with a NaN in a parameter."""
    for x in outputs[1 : learned + 1]:
        if math.isnan(np.vdot(x, x) if x.shape else x):  # one pass, which makes no array
            return None
    return outputs if not learned or math.isfinite(outputs[0]) else None


def masks_of(node: Tensor) -> list[Tensor]:
    """The boolean arrays that `node` indexes with."""
    indexed = node.op is not None and node.op.indexed
    return [x for x in node.inputs[1:] if x.dtype == bool] if indexed else []
