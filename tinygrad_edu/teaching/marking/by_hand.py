"""Both passes as a person does them: one step at a time, with an interval for each number."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...engine import Tensor, ancestors, unbroadcast
from ...symbolic.intervals import Interval, Rounding, added, hull, share, value


class Edge(NamedTuple):
    """One use of a node: as the input of `user` at `position`."""

    user: Tensor
    position: int


# From the user's gradient to the node's share.
Share = Callable[["Working", Edge, Interval], Interval]


def uses_behind(loss: Tensor) -> dict[Tensor, list[Edge]]:
    """The uses of each node that a gradient reaches, in the order that a pass finishes them."""
    uses: dict[Tensor, list[Edge]] = {loss: []}
    for node in reversed(ancestors(loss)):
        if node in uses and (op := node.shown_op):
            for position, source in enumerate(node.shown_inputs):
                if isinstance(source, Tensor) and source.requires_grad and op.rule_for(position):
                    uses[source] = [*uses.pop(source, []), Edge(node, position)]
    return uses


@dataclass
class Working:
    """`values` and `gradients` hold what later steps may go on from."""

    uses: Mapping[Tensor, list[Edge]]
    rounding: Rounding
    values: dict[Tensor, Interval] = field(default_factory=dict)
    gradients: dict[Tensor, Interval] = field(default_factory=dict)
    _sent: dict[Edge, tuple[Interval, Interval]] = field(default_factory=dict, init=False)

    def inputs(self, node: Tensor) -> list[Interval]:
        pairs = zip(node.shown_inputs, node.input_values, strict=False)
        return [(isinstance(x, Tensor) and self.values.get(x)) or hull(given) for x, given in pairs]

    def value(self, node: Tensor) -> Interval:
        assert node.op is not None
        if node.op.random:
            return hull(node.output)
        return value(node, self.inputs(node), self.rounding)

    def unsummed(self, edge: Edge, g: Interval, record: Sequence[Interval] = ()) -> Interval:
        """record: an output and inputs for the rule, in place of those of this forward pass."""
        record = record or [self.values[edge.user], *self.inputs(edge.user)]
        return share(*edge, g, record, self.rounding)

    def share(self, edge: Edge, g: Interval) -> Interval:
        """The search for a slip asks for most of these again and again, so the last is kept."""
        if edge not in self._sent or self._sent[edge][0] is not g:
            self._sent[edge] = g, summed(self.unsummed(edge, g), edge)
        return self._sent[edge][1]

    def total(
        self, node: Tensor, known: Mapping[Tensor, Interval], altered: Mapping[Edge, Share] = {}
    ) -> Interval:
        """The gradient of `node`, from those of its users. `altered` edges follow another rule."""
        shares = [altered.get(e, Working.share)(self, e, known[e.user]) for e in self.uses[node]]
        return added(shares) if shares else hull(np.ones(node.shape)[()])


def summed(copies: Interval, edge: Edge) -> Interval:
    return Interval(*(unbroadcast(x, edge.user.inputs[edge.position].shape) for x in copies))
