"""The slips that people make, each as a change to one step of the backward pass.

To name a wrong answer's slip, we make each of them ourselves, and see which gives that answer.
"""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from ...engine import Array, Shape, Tensor, ancestors, ops, summed_axes, unbroadcast
from ...symbolic.intervals import Interval, hull
from ...symbolic.layers import is_matrix_product
from ...symbolic.slopes import local_slope
from .by_hand import Edge, Share, Working, summed

Kind = Literal[
    "sign", "mean", "missing_path", "transposed", "broadcast", "relu_off", "exponent",
    "no_upstream", "empty", "unknown",
]  # fmt: skip

MOST_STEPS = 24  # how far back we look, through steps that have no answer
MOST_USES = 12  # of one node, that are tried one at a time


class Slip(NamedTuple):
    """In finding the gradient of `node`, the `altered` edges followed a wrong rule."""

    kind: Kind
    node: Tensor
    altered: Mapping[Edge, Share] = {}

    def carried(self, working: Working, steps: list[Tensor]) -> Interval:
        """What the slip makes of the gradient of the last of `steps`."""
        known = ChainMap({}, working.gradients)
        for node in steps:
            if node.order <= self.node.order:
                altered = self.altered if node is self.node else {}
                known[node] = working.rounding(working.total(node, known, altered))
        return known[steps[-1]]


def unshown_steps(node: Tensor, working: Working, answered: Collection[Tensor]) -> list[Tensor]:
    """The nodes that a student passed without an answer on the way to `node`, and then `node`."""

    def unanswered_users(x: Tensor) -> list[Tensor]:
        return [edge.user for edge in working.uses[x] if edge.user not in answered]

    return ancestors(node, follow=unanswered_users)[::-1]


def slips_along(steps: list[Tensor], working: Working) -> Iterator[Slip]:
    """Every slip in the last steps. Further back, only the 1/n that so often goes missing."""
    for node in reversed(steps[-MOST_STEPS:]):
        yield from _slips_at(node, working)
    far_back = (slip for node in steps[:-MOST_STEPS] for slip in _forgotten_means(node, working))
    yield from islice(far_back, MOST_USES)


def _forgotten_means(node: Tensor, working: Working) -> Iterator[Slip]:
    for edge in working.uses[node][:MOST_USES]:
        if count := _averages_over(edge):
            yield Slip("mean", node, {edge: _times(count)})


def _slips_at(node: Tensor, working: Working) -> Iterator[Slip]:
    """Where two kinds give the same number, the one that comes first here is named."""
    every = working.uses[node]
    some = every[:MOST_USES]
    choices = [[edge] for edge in some] + [every] * (len(every) > 1)
    for edge in some:
        same_op = [other for other in every if other.user is edge.user]  # as the two in w * w
        all_others = [other for other in every if other is not edge]
        for edges in ([edge], same_op, all_others):
            if 0 < len(edges) < len(every):
                yield Slip("missing_path", node, dict.fromkeys(edges, _times(0)))
    for edges in choices:
        yield Slip("sign", node, dict.fromkeys(edges, _times(-1)))
    yield from _forgotten_means(node, working)
    for edges in choices if _is_square(node) else []:
        yield Slip("transposed", node, dict.fromkeys(edges, _then(np.matrix_transpose)))
    for edge in some:
        user = edge.user
        if user.op is ops.relu:
            yield Slip("relu_off", node, {edge: lambda working, edge, g: g})
        if user.op is ops.square or (user.op is ops.power and edge.position == 0):
            exponent = user.input_values[1] if user.op is ops.power else 2
            yield Slip("exponent", node, {edge: _times(1 / np.mean(exponent))})
        if is_matrix_product(user) and any(map(_is_square, user.input_values)):
            yield Slip("transposed", node, {edge: _with_inputs_transposed})
        copies = np.shape(working.unsummed(edge, working.gradients[user]).low)
        for share in _wrong_sums(copies, node) if copies != node.shape else ():
            yield Slip("broadcast", node, {edge: share})
    for edges in choices:
        yield Slip("no_upstream", node, dict.fromkeys(edges, _local_slope))


def _local_slope(working: Working, edge: Edge, g: Interval) -> Interval:
    return working.share(edge, hull(np.ones(edge.user.shape)[()]))


def _then(change: Callable[[Array], Array]) -> Share:
    return lambda working, edge, g: working.share(edge, g).map(change)


def _times(factor: float) -> Share:
    return _then(lambda x: factor * x)


def _averages_over(edge: Edge) -> int | None:
    """n, if this step is a mean of n numbers, or divides a sum by the plain number n."""
    user, position = edge
    assert user.op is not None
    before = user.inputs[position].op
    is_plain = sum(getattr(x, "requires_grad", False) for x in user.inputs) == 1
    scales_sum = before and before.linear and len(user.inputs) == 2 and is_plain
    if not ((user.op.linear and user.op.reduces) or scales_sum):
        return None
    counts = 1 / np.ravel(local_slope(*edge))
    count = np.round(counts.max(initial=0))
    return int(count) if 2 <= count < np.inf and np.allclose(counts, count) else None


def _is_square(x: Array) -> bool:
    return len(shape := np.shape(x)) > 1 and shape[-1] == shape[-2]


def _with_inputs_transposed(working: Working, edge: Edge, g: Interval) -> Interval:
    given = working.inputs(edge.user)
    inputs = [x.map(np.matrix_transpose) if _is_square(x.low) else x for x in given]
    return summed(working.unsummed(edge, g, [working.values[edge.user], *inputs]), edge)


def _wrong_sums(copies: Shape, node: Tensor) -> Iterator[Share]:
    """Of the copies of a broadcast: the first or the last alone, their mean, or the wrong axis."""

    def before_the_sum(change: Callable[[Array], Array]) -> Share:
        return lambda working, edge, g: summed(working.unsummed(edge, g).map(change), edge)

    axes = summed_axes(copies, node.shape)
    for one in (slice(1), slice(-1, None)):
        index = tuple(one if axis in axes else slice(None) for axis in range(len(copies)))
        yield before_the_sum(itemgetter(index))
    yield _times(node.size / np.prod(copies))
    if len(copies) == 2 and copies[0] == copies[1]:
        yield before_the_sum(np.transpose)


def repaired(answer: Array, node: Tensor) -> tuple[Kind, Callable[[Array], Array]] | None:
    """For an answer of the wrong shape: the slip that it shows, and what takes that away."""
    if answer.shape == node.shape:
        return None
    if answer.ndim > 1 and answer.mT.shape == node.shape:
        return "transposed", np.matrix_transpose
    sizes = zip(answer.shape[::-1], node.shape[::-1], strict=False)
    if answer.ndim >= node.ndim and all(wanted in (1, given) for given, wanted in sizes):
        return "broadcast", lambda x: unbroadcast(x, node.shape)
    return None
