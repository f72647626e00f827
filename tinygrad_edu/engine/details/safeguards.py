"""The backward pass of backward.py, with a net under it.

Every pass runs `backward_pass`, and every share comes from `pass_back`. Most passes need no more.
The others wrap `pass_back`: to hand it tensors, to apply masks.py or logits.py, to report each
step, or to take many rows of an array together.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cache, cached_property, reduce
from operator import add
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .. import ops
from ..backward import Link, ancestors, backward_pass, pass_back
from ..op import Node
from ..ops.axes import ARRAY, along
from .calling import Call
from .context import current
from .logits import ExactSigmoids, as_recorded
from .masks import Masks, Record
from .values import Numeric, Shape

N = TypeVar("N", bound=Node)
_INDEX = ops.BUILT_IN["index"]
_MANY_ROWS = 16


class Step(NamedTuple):
    """One edge of a backward pass: `node` adds `contribution` to the gradient of an input."""

    node: Numeric
    position: int
    upstream: Numeric
    contribution: Numeric

    @property
    def source(self) -> Numeric:
        return self.node.inputs[self.position]


def tracked_ancestors(root: N, since: int = 0) -> list[N]:
    """The part of `ancestors` that a backward pass looks at: it stops at each untracked node."""
    return ancestors(root, follow=lambda x: x.inputs if x.requires_grad and x.order > since else ())


@np.errstate(all="ignore")  # a NaN shows in the gradient, and needs no warning too
def backpropagate(
    root: Node, seed: Numeric, *, since: int = 0, report: Callable[[Step], object] | None = None
) -> dict[Numeric, Numeric]:
    """The gradient of every tracked node behind `root`, given `seed`, the gradient of `root`.

    An array as the seed gives arrays. A tensor gives tensors: the gradients as new graphs.
    The pass goes no further back than the node whose order is `since`. `report` is told each step.
    """
    nodes: list[Node] = []
    ends: list[Node] = []
    for node in tracked_ancestors(root, since):
        if node.requires_grad:
            (ends if node.op is None or node.order <= since else nodes).append(node)
    if not nodes:
        return {root: seed}
    for end in ends:
        if end.dtype.kind != "f":
            raise TypeError(
                f"A tensor of {end.dtype} cannot hold a gradient. Pass requires_grad=True when "
                "you make it, and it becomes float64."
            )

    tracing = current.get().trace is not None  # then the pass must be ready for any values
    gradients, steps = _wrapped_pass(nodes, seed, thorough=tracing, keep_steps=bool(report))
    if not tracing and any_nan(map(gradients.get, ends)):  # it may be a 0 × ∞ that masks remove
        gradients, steps = _wrapped_pass(nodes, seed, thorough=True, keep_steps=bool(report))
    for step in steps:
        report(step)  # type: ignore[misc]
    return gradients


def _wrapped_pass(
    nodes: list[Node], seed: Numeric, thorough: bool, keep_steps: bool
) -> tuple[dict[Node, Numeric], list[Step]]:
    """`backward_pass`, with `pass_back` inside as many wrappers as this graph needs."""
    used, as_graph = [node.op for node in nodes], isinstance(seed, Node)
    kinds = set(used)
    record: Record = cache(_in_tensors) if as_graph else lambda node: node
    masks = Masks(nodes, seed, record, thorough) if thorough or ops.where in kinds else None

    def edge(node: Node, position: int, g: Numeric, call: Any = None) -> Numeric:
        call = call or record(node)
        return pass_back(masks.applied(call, node, position) if masks else call, position, g)  # type: ignore[arg-type]

    sigmoids = ExactSigmoids(nodes, edge, record) if ops.log_loss_of_sigmoid in kinds else None
    link: Link = sigmoids or (edge if masks or as_graph else pass_back)
    steps: list[Step] = []

    def reported(node: Node, position: int, g: Numeric) -> Numeric:
        steps.append(Step(node, position, g, link(node, position, g)))
        return steps[-1].contribution

    if not keep_steps and _INDEX in kinds and used.count(_INDEX) >= _MANY_ROWS:
        return _over_rows(nodes, seed, link, record, sigmoids.on_the_way if sigmoids else ()), []
    return backward_pass(nodes, seed, reported if keep_steps else link), steps


def _in_tensors(node: Node) -> Call:
    """The node's record, with tensors for arrays. Rules then build the gradient as a graph."""
    inputs = tuple(map(as_recorded, node.inputs, node.input_values))
    return Call(node.op, node.options, as_recorded(node, node.output), inputs)


def any_nan(gradients: Iterable[Numeric | None]) -> bool:
    for gradient in gradients:
        if type(gradient) is not np.float64 and gradient is not None:
            flat = (gradient.value if isinstance(gradient, Node) else gradient).ravel("K")
            gradient = flat.dot(flat)  # the quickest way to look at every element
        if gradient != gradient:
            return True
    return False


def _over_rows(
    nodes: list[Node], seed: Numeric, link: Link, record: Record, except_for: Container[Node]
) -> dict[Node, Numeric]:
    """Keeps a loop over rows, `for row in x`, from taking quadratic time going backward.

    The share of x's gradient from one row is all zeros but for that row. A thousand rows would make
    a thousand such arrays, each as large as x. So the rows wait, and pass back as one op.
    """
    uses = Counter(x.inputs[0] for x in nodes if x.op is _INDEX and x.input_values[0].shape)
    waiting = {x: _Shares(link, record) for x, n in uses.items() if n > 1 and x not in except_for}

    def collect(node: Node, position: int, g: Numeric) -> Numeric:
        g = g.total if type(g) is _Shares else g
        shares = waiting.get(node.inputs[position])
        if shares is None:
            return link(node, position, g)
        if node.op is _INDEX:
            shares.rows.append((node, g))
        else:
            share = link(node, position, g)
            shares.rest = [shares.rest[0] + share] if shares.rest else [share]
        return shares

    found = backward_pass(nodes, seed, collect)
    return found | {x: shares.total for x, shares in waiting.items() if x in found}


class _Shares:
    """Stands for the gradient of one array, until all of its shares have come."""

    def __init__(self, link: Link, record: Record) -> None:
        self.link, self.record = link, record
        self.rows: list[tuple[Any, Numeric]] = []  # each row, with its own gradient
        self.rest: list[Numeric] = []  # the sum of the shares from other ops, if there are any

    def __add__(self, other: Self) -> Self:
        return self  # it has been given both

    @cached_property
    def total(self) -> Numeric:
        return reduce(add, [*(self._from_rows() if self.rows else ()), *self.rest])

    def _from_rows(self) -> list[Numeric]:
        x = self.rows[0][0].input_values[0]
        if (joined := _side_by_side(self.rows[::-1], x.shape)) is not None:
            return [fit_to_input(joined, self.rows[0][0], 0)]
        if len(self.rows) < _MANY_ROWS:
            return [self.link(row, 0, g) for row, g in self.rows]
        # Together, the rows are x.ravel()[places].
        numbers, calls = np.arange(x.size).reshape(x.shape), [self.record(r) for r, _ in self.rows]
        places = [_INDEX(numbers, *call.input_values[1:], **call.options) for call in calls]
        inputs = x.ravel(), ops.concatenate(places, axis=None)
        g = ops.concatenate([g for _, g in self.rows], axis=None)
        return [pass_back(Call(_INDEX, {"key": (ARRAY,)}, None, inputs), 0, g).reshape(x.shape)]  # type: ignore[arg-type]


def _side_by_side(rows: list[tuple[Node, Numeric]], shape: Shape) -> Numeric | None:
    """The rows' gradients joined, if the rows or slices cover one axis once, in order."""
    keys, gradients = [row.options["key"] for row, _ in rows], [g for _, g in rows]
    axis = len(keys[0]) - 1
    if not 0 <= axis < len(shape):
        return None
    if len(keys) == shape[axis] and keys == [along(axis, i) for i in range(shape[axis])]:
        return ops.stack(gradients, axis)
    size = shape[axis] // len(keys)
    even = [along(axis, slice(i * size, (i + 1) * size)) for i in range(len(keys))]
    fits = keys == even and size * len(keys) == shape[axis]
    return ops.concatenate(gradients, axis) if fits else None


def fit_to_input(share: Numeric, node: Node, position: int) -> Numeric:
    """A share that was found without `pass_back`, in the input's shape and type."""
    value = node.input_values[position]
    as_it_is: Any = Call(ops.identity, {}, value, (value,))
    return pass_back(as_it_is, 0, share)


def summed_axes(shape: Shape, onto: Shape) -> Shape:
    """The axes of `shape` along which an array of shape `onto` was repeated."""
    added = len(shape) - len(onto)
    return tuple(i for i, size in enumerate(shape) if i < added or size != onto[i - added])
