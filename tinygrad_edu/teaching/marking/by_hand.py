"""A backward pass as a person does it: one rule at a time, with numbers rounded on the way.

Two people can both be right and still disagree, because they rounded in different places. So we
work the graph in many such ways, and an answer is right if it lies among the results.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...engine import Array, Tensor, ancestors, unbroadcast
from ...symbolic.slopes import local_slope

DIGITS = 3
WAYS_TO_ROUND = 16

Gradients = Mapping[Tensor, Array]


class Edge(NamedTuple):
    """One use of a node: as the input of `user` at `position`."""

    user: Tensor
    position: int


Share = Callable[["Working", Edge, Array], Array]  # from the user's gradient to the node's share


def uses_behind(loss: Tensor) -> dict[Tensor, list[Edge]]:
    """The uses of each node that a gradient reaches, in the order that a pass finishes them."""
    uses: dict[Tensor, list[Edge]] = {loss: []}
    for node in reversed(ancestors(loss)):
        if node in uses and (op := node.shown_op):
            for position, source in enumerate(node.shown_inputs):
                if isinstance(source, Tensor) and source.requires_grad and op.rule_for(position):
                    uses[source] = [*uses.pop(source, []), Edge(node, position)]
    return uses


class Rounding:
    """Keeps three significant digits. With `by_decimals`, it keeps 0.012 of 0.0123, as many do."""

    def __init__(self, by_decimals: bool, seed: int | None) -> None:
        self._by_decimals = by_decimals
        self._random = None if seed is None else np.random.default_rng(seed)

    def __call__(self, x: Array) -> Array:
        """To the nearest; or, with a seed, up or down by chance. A short number stays as it is."""
        if np.asarray(x).dtype.kind != "f":
            return x
        unit = last_place(x)
        if self._by_decimals:
            unit = np.clip(10.0**-DIGITS, unit, 10 * unit)
        lift = 0.001 + 0.998 * self._random.integers(2, size=np.shape(x)) if self._random else 0.5
        return np.where(np.isfinite(x), np.floor(x / unit + lift) * unit, x)[()]


def last_place(x: Array) -> Array:
    """What the third significant digit of `x` is worth."""
    return 10.0 ** (np.floor(np.log10(np.maximum(np.abs(x, dtype=float), 1e-300))) + 1 - DIGITS)


class Working:
    """One person's forward pass, and the rules run on it. With no rounding, it is exact."""

    def __init__(self, uses: Mapping[Tensor, list[Edge]], rounding: Rounding | None) -> None:
        self.uses = uses
        self.rounded: Callable[[Array], Array] = rounding or (lambda x: x)
        self.inputs: dict[Tensor, Sequence[Array]] = {}
        self.outputs: dict[Tensor, Array] = {}
        self.gradients: dict[Tensor, Array] = {}

    def forward(self, node: Tensor) -> None:
        """Find the value of `node`, from this person's values for its inputs."""
        op, sources = node.shown_op, node.shown_inputs
        assert op is not None
        inputs, output = node.input_values[: len(sources)], node.output
        pairs = list(zip(sources, inputs, strict=True))
        for x, value in pairs:
            if isinstance(x, Tensor) and x not in self.outputs:
                self.outputs[x] = self.rounded(value)
        theirs = tuple(self.outputs[x] if isinstance(x, Tensor) else value for x, value in pairs)
        with suppress(ValueError):  # a value has left its range, and anyone would notice that
            inputs, output = theirs, output if op.random else op.evaluate(theirs, node.options)
        self.inputs[node], self.outputs[node] = inputs, self.rounded(output)

    def rule(self, edge: Edge, g: Array, inputs: Sequence[Array] | None = None) -> Array:
        """What the op's rule gives, before any broadcast is summed."""
        user, position = edge
        assert user.shown_op is not None
        op, out, inputs = user.shown_op, self.outputs[user], inputs or self.inputs[user]
        return np.asarray(op.differentiate(position, g, out, inputs, user.options), float)[()]

    def slope(self, edge: Edge) -> Array:
        return local_slope(*edge, (self.outputs[edge.user], self.inputs[edge.user]))

    def unsummed(self, edge: Edge, g: Array) -> Array:
        assert edge.user.op is not None
        if edge.user.op.elementwise or not g.shape:  # people write the local slope down first
            slope = self.rounded(self.slope(edge))
            return self.rounded(np.where(g == 0, 0.0, g * slope)[()])
        return self.rounded(self.rule(edge, g))

    def share(self, edge: Edge, g: Array) -> Array:
        return unbroadcast(self.unsummed(edge, g), self.inputs[edge.user][edge.position].shape)

    def total(self, node: Tensor, known: Gradients, altered: Mapping[Edge, Share] = {}) -> Array:
        """The gradient of `node`, from those of its users. `altered` edges follow another rule."""
        if not self.uses[node]:  # the loss itself
            return np.ones(node.shape)[()]
        shares = (altered.get(e, Working.share)(self, e, known[e.user]) for e in self.uses[node])
        return self.rounded(sum(shares, np.zeros(node.shape)[()]))


def ways_to_work(uses: Mapping[Tensor, list[Edge]], by_decimals: bool) -> list[Working]:
    """Two that are exact, and then ways that round."""
    styles = [False, by_decimals]
    roundings = [Rounding(style, None) for style in styles]
    roundings += [Rounding(styles[seed % 2], seed) for seed in range(WAYS_TO_ROUND - 2)]
    return [Working(uses, rounding) for rounding in (None, None, *roundings)]


def lies_among(answer: Array, results: Sequence[Array], slack: Array) -> bool:
    """Whether each element is within the spread of `results`, or not far outside it."""
    stacked = np.array(results, float)
    stacked = np.where(np.isfinite(stacked), stacked, stacked[0])
    low, high = stacked.min(0), stacked.max(0)
    margin = (high - low) / 2
    # No amount of rounding turns a sign that all of the ways agree on.
    low = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
    high = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
    inside = (low - slack <= answer) & (answer <= high + slack)
    return bool(np.all(inside | (answer == stacked[0])))
