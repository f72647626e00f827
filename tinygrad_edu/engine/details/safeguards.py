"""The backward pass of backward.py, with a net under it.

Nearly every pass is the plain one. A pass that needs more runs the same loop, with a more careful
`pass_back`: one that checks a user's rules, works on tensors, and uses masks.py and logits.py.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from .. import ops
from ..backward import ancestors, backward_pass, pass_back, unbroadcast
from ..op import Node, Op
from . import rows
from .context import current
from .logits import ExactSigmoids, as_recorded
from .masks import Masks, Record
from .values import Array, Numeric, Shape, to_array

N = TypeVar("N", bound=Node)
_ORDINARY = set[Op | None](ops.BUILT_IN.values()) - {ops.where, ops.log_loss_of_sigmoid}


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

    used = [node.op for node in nodes]
    as_graph = isinstance(seed, Node)
    many_rows = not report and used.count(rows.INDEX) >= rows.MANY

    def run(careful: "_CarefulPass | None") -> "dict[Node, Numeric]":
        if many_rows:
            exact = careful.sigmoids.on_the_way if careful and careful.sigmoids else ()
            return rows.pass_over_rows(nodes, seed, careful or pass_back, exact)
        return backward_pass(nodes, seed, careful or pass_back)

    careful = None
    if report or as_graph or not _ORDINARY.issuperset(used):
        tracing = current.get().trace is not None  # then the pass must be ready for any values
        careful = _CarefulPass(nodes, seed, thorough=tracing, keep_steps=bool(report))
    gradients = run(careful)
    if not (careful and careful.thorough) and any_nan(map(gradients.get, ends)):
        careful = _CarefulPass(nodes, seed, thorough=True, keep_steps=bool(report))
        gradients = run(careful)
    if report and careful:
        for step in careful.steps:
            report(step)
    return gradients


def any_nan(gradients: Iterable[Numeric | None]) -> bool:
    for gradient in gradients:
        if type(gradient) is not np.float64 and gradient is not None:
            values = gradient.value if isinstance(gradient, Node) else gradient
            _refuse_whole_numbers(values)
            flat = values.ravel("K")
            gradient = flat.dot(flat)  # the quickest way to look at every element
        if gradient != gradient:
            return True
    return False


class _CarefulPass:
    """Stands in for `pass_back`, for one backward pass."""

    def __init__(self, nodes: list[Node], seed: Numeric, thorough: bool, keep_steps: bool) -> None:
        self.thorough, self._keep_steps = thorough, keep_steps
        self.steps: list[Step] = []
        self._record: Record = cache(_as_tensors) if isinstance(seed, Node) else _as_arrays
        chooses = thorough or any(node.op is ops.where for node in nodes)
        self._masks = Masks(nodes, seed, self._record, thorough) if chooses else None
        losses = [node for node in nodes if node.op is ops.log_loss_of_sigmoid]
        self.sigmoids = ExactSigmoids(losses) if losses else None

    def __call__(self, node: Node, position: int, g: Numeric) -> Numeric:
        if self.sigmoids is None:
            share = self.edge(node, position, g)
        else:
            share = self.sigmoids.pass_back(node, position, g, self.edge, self.to_logit)
        if self._keep_steps:
            self.steps.append(Step(node, position, g, share))
        return share

    def edge(self, node: Node, position: int, g: Numeric) -> Numeric:
        assert node.op is not None
        out, inputs = self._record(node)
        if self._masks:
            inputs = self._masks.clean_inputs(node, inputs)
        try:
            share = node.op.differentiate(position, g, out, inputs, node.options)
        except TypeError as error:
            error.add_note(
                f"This arose in a rule of {node.op}. A rule takes (g, out, *inputs), and may use "
                "only operators, other ops, and the NumPy functions that work on tensors."
            )
            raise
        return self._finished(share, node, position)

    def to_logit(self, loss: Node, g: Numeric) -> Numeric:
        out, (_, y, logit) = self._record(loss)
        return self._finished(
            ops.log_loss_of_logit.differentiate(0, g, out, (logit, y), {}), loss, 0
        )

    def _finished(self, share: Numeric, node: Node, position: int) -> Numeric:
        if self._masks and share is not None:
            share = self._masks.clean(share, node, position)
        return fit_to_input(share, node, position)


def _as_arrays(node: Node) -> tuple[Array, Sequence[Array]]:
    return node.output, node.input_values


def _as_tensors(node: Node) -> tuple[Numeric, Sequence[Numeric]]:
    """Rules that are run on tensors build the gradient as a graph."""
    return as_recorded(node, node.output), tuple(map(as_recorded, node.inputs, node.input_values))


def fit_to_input(share: Numeric, node: Node, position: int) -> Numeric:
    """Check a rule's result, and give it the shape and type of the input that it belongs to."""
    value = node.input_values[position]
    if share is None:
        raise TypeError(
            f"The rule for input {position} of {node.op} returned None. Return the gradient, "
            "or give None in place of the rule if that input has no gradient."
        )
    if not hasattr(share, "dtype"):  # a plain number or a list
        share = to_array(share)
    if share.shape != value.shape:
        sizes = zip(reversed(share.shape), reversed(value.shape), strict=False)
        if share.ndim < value.ndim or any(wanted not in (got, 1) for got, wanted in sizes):
            raise ValueError(
                f"The rule for input {position} of {node.op} returned shape {share.shape}, but "
                f"that input has shape {value.shape}. A rule returns one number for each element "
                "of its input."
            )
        share = unbroadcast(share, value.shape)
    _refuse_whole_numbers(value)
    return share if share.dtype == value.dtype else share.astype(value.dtype)


def _refuse_whole_numbers(value: Array) -> None:
    if value.dtype.kind != "f":
        raise TypeError(
            f"A tensor of {value.dtype} cannot hold a gradient. Pass requires_grad=True when "
            "you make it, and it becomes float64."
        )


def summed_axes(shape: Shape, onto: Shape) -> Shape:
    """The axes of `shape` along which an array of shape `onto` was repeated."""
    added = len(shape) - len(onto)
    return tuple(i for i, size in enumerate(shape) if i < added or size != onto[i - added])
