"""Which axes run over the rows of the data. Pictures and derivations both ask here.

No tensor says which of its axes holds the rows, and a length is no guide: a net for 4 rows may well
have 4 hidden units. So we link the axes that each op lines up, and follow the links.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ..engine import Parameter, Shape, Step, Tensor, ancestors, ops
from .axis_labels import axis_labels
from .syntax_tree import RowCount, axes_of, reduced_sizes

Axis = tuple[Tensor, int]


class Rows:
    """The rows of the graph behind `results`. If there are none, their `count` is 0."""

    def __init__(self, *results: Tensor) -> None:
        nodes = ancestors(*results, follow=lambda x: x.shown_inputs)
        means = [(x.inputs[0], x.options["axis"]) for x in nodes if x.op is ops.BUILT_IN["mean"]]
        averaged = {(x, axis) for x, along in means for axis in axes_of(x.ndim, along)}
        starts = [(x, axis) for x in nodes if x.op is None for axis in range(x.ndim)]
        candidates = [f for f in _families(starts, _links(nodes)) if _may_be_rows(f, averaged)]
        family = max(candidates, key=_likeness_to_rows, default=[])
        self.count = RowCount(min((x.shape[k] for x, k in family if x.op is None), default=0))
        self.axes = set(family)
        # For each division by the count of a mean: the sizes that it counts, and how many less.
        self.divisions: dict[Tensor, tuple[Shape, float]] = {}

    def shape(self, node: Tensor) -> Shape:
        """With the rows marked. A single row is not, since a 1 may also be there to broadcast."""
        marks = [self.count > 1 and (node, axis) in self.axes for axis in range(node.ndim)]
        return tuple(self.count.marked(n) if marks[k] else n for k, n in enumerate(node.shape))

    def follow_rule(self, node: Tensor, upstream: Tensor, result: Tensor) -> None:
        """Note where the rule of a mean or a variance, which gave `result`, divides by its count.

        No other number is taken for the count: a graph records `/ 8`, and not why it is 8.
        """
        if ops.built_in_name(node.op) in ("mean", "var", "std"):
            sizes = reduced_sizes(self.shape(node.inputs[0]), node.options)
            less = node.options.get("ddof", 0)
            for x in _made_since(upstream.order, result):
                by = x.inputs[1] if x.op is ops.divide else None
                if not isinstance(by, Tensor) and by == math.prod(sizes) - less:
                    self.divisions[x] = sizes, less

    def follow_backward(self, steps: list[Step], gradients: Iterable[Tensor], since: int) -> None:
        """Follow the rows through the nodes that a backward pass made, from `since` on."""
        for step in steps:
            self.follow_rule(step.node, step.upstream, step.contribution)
        if self.count > 1:
            made = _made_since(since, *gradients, *(step.contribution for step in steps))
            shares = [(step.source, step.contribution) for step in steps]
            links = [[(x, k), (share, k)] for x, share in shares for k in range(x.ndim)]
            for family in _families(list(self.axes), [*links, *_links(made)]):
                self.axes.update(axis for axis in family if axis[0].order > since)


def _may_be_rows(family: list[Axis], averaged: set[Axis]) -> bool:
    first, axis = family[0]
    if first.shape[axis] < (2 if axis else 1):
        return False
    if any(k and x.op and x.op.in_words for x, k in family):  # an image's channels or pixels
        return False
    is_weight = [isinstance(x, Parameter) for x, _ in family if x.op is None]
    if all(is_weight):
        return not averaged.isdisjoint(family)
    # In x @ weight, an axis that meets the weights and is gone holds features.
    return not any(is_weight) or any(x.op and x.requires_grad for x, _ in family)


def _likeness_to_rows(family: list[Axis]) -> tuple[int, ...]:
    """Rows go through ops, come from data, have no weights, are several, and last to the loss."""
    tracked = [x.requires_grad for x, _ in family if x.op is None]
    (first, axis), latest = family[0], max(x.order for x, _ in family)
    is_data = not all(tracked), not any(tracked)
    return len(family) > 1, *is_data, first.shape[axis] > 1, latest, -axis


def _links(nodes: Sequence[Tensor]) -> Iterable[list[Axis]]:
    """Groups of axes that run over the same things."""
    groups: dict[Hashable, list[Axis]] = defaultdict(list)
    for node in nodes:
        for axis in range(node.ndim) if node.made_from is not None else ():
            groups[id(node.made_from), axis, node.shape].append((node, axis))  # copies of one array
        inputs = {i: x for i, x in enumerate(node.shown_inputs) if isinstance(x, Tensor)}
        if not any(x.ndim for x in inputs.values()):
            continue
        of_inputs, of_output = axis_labels(node)
        for x, labels in [(node, of_output), *((x, of_inputs[i]) for i, x in inputs.items())]:
            for axis, (label, size) in enumerate(zip(labels, x.shape, strict=False)):
                groups[node, label, size].append((x, axis))
        for axis in _kept_though_mixed(node) if list(inputs) == [0] else ():
            if of_inputs[0][axis] not in of_output and of_output[axis] not in of_inputs[0]:
                groups[node, axis] = [(node, axis), (inputs[0], axis)]
    return groups.values()


def _kept_though_mixed(node: Tensor) -> Iterable[int]:
    """Axes whose size follows the input's: all of a cumsum, or rows joined with time."""
    before = node.inputs[0].shape
    if node.op and node.op.reshapes and node.shape and before:
        fewer, more = sorted((before[0], node.shape[0]))
        return [0] * (fewer > 1 and more % fewer == 0)
    return range(node.ndim) if node.shape == before else ()


def _families(starts: Iterable[Axis], links: Iterable[list[Axis]]) -> Iterator[list[Axis]]:
    """Each set of axes that a chain of links ties to one of `starts`."""
    neighbours: dict[Axis, list[Axis]] = defaultdict(list)
    for first, *others in links:
        for other in others:
            neighbours[first].append(other)
            neighbours[other].append(first)
    seen: set[Axis] = set()
    for start in starts:
        if start not in seen:
            family = [start]
            seen.add(start)
            for member in family:
                fresh = [axis for axis in dict.fromkeys(neighbours[member]) if axis not in seen]
                seen.update(fresh)
                family += fresh
            yield family


def _made_since(order: int, *results: Tensor) -> list[Tensor]:
    found = ancestors(*results, follow=lambda x: x.inputs if x.order > order else ())
    return [x for x in found if x.order > order]
