"""Where the plain chain rule meets 0 × ∞.

In `where(x > 0, sqrt(x), 0)` the gradient that reaches sqrt at x = -1 is 0. The slope of sqrt there
is NaN, and so is their product. But that element was not chosen, so it has no effect on the loss,
and its true gradient is 0. The same goes for `sqrt(relu(x))`, and for `sqrt(x)[1:]`.

Saying "0 times anything is 0" would be simpler, and would hide NaNs that are real. So each op that
chooses sends back a mask of the elements that it used, and the ops behind it give 0 for the others.
The masks are found by running the ops' own rules on 1s and 0s.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..backward import unbroadcast
from ..op import Node, Op
from ..ops.axes import realign
from .calling import Call
from .values import NUMBERS, Numeric

# Gives a node's record: in arrays or, when the gradient is built as a graph, in tensors.
Record = Callable[[Any], Any]


class Mask(NamedTuple):
    live: Numeric  # true for each element that has an effect on the loss
    # The user picked these elements, so the others may hold anything, and every op must mind the
    # mask. The mask of a flat side, such as relu's, matters only at a pole.
    picked: bool


class _MaskedOp(NamedTuple):
    """An op whose rule gives 0 outside a mask, before `pass_back` adds up broadcast elements."""

    op: Op
    live: Numeric

    def differentiate(self, *arguments: Any) -> Numeric:
        return np.where(self.live, self.op.differentiate(*arguments), 0)


class Masks:
    """For each edge that needs one, the mask of the elements whose gradient counts.

    Only `where` starts a mask, unless `thorough`: that costs more, and is seldom needed.
    """

    def __init__(self, nodes: list[Node], seed: Numeric, record: Record, thorough: bool) -> None:
        self.record, self.thorough = record, thorough
        self.on_edge: dict[tuple[Node, int], Numeric] = {}
        self.near_pole: set[Node] = set()  # from these, a mask could reach a pole
        self.past_pole: set[Node] = set()  # the gradient of these could be infinite
        for node in nodes if thorough else ():
            op = node.op
            carries = op and (op.elementwise or op.linear or op.along_axis or op.chooses)
            if _has_pole(node) or (carries and not self.near_pole.isdisjoint(node.inputs)):
                self.near_pole.add(node)

        masks: dict[Node, Mask | None] = {nodes[-1]: _of_seed(seed) if thorough else None}
        for node in reversed(nodes):
            if node in masks:
                self._send_back(node, masks.pop(node), masks)

    def _send_back(self, node: Node, mask: Mask | None, masks: dict[Node, Mask | None]) -> None:
        op = node.op
        assert op is not None
        for position, source in enumerate(node.inputs):
            if not (isinstance(source, Node) and source.requires_grad and op.rule_for(position)):
                continue
            if node in self.past_pole or _has_pole(node):
                self.past_pole.add(source)
            sent = self._through(node, position, mask)
            if sent is not None and not (op.linear or op is ops.where):  # those keep a 0 as it is
                at_flat_side = op.chooses and node in self.past_pole
                if sent.picked or at_flat_side or _has_pole(node):
                    self.on_edge[node, position] = sent.live

            if sent is not None and source.op and (sent.picked or source in self.near_pole):
                sent = Mask(_fit(sent.live, node, source), sent.picked)
            else:
                sent = None
            masks[source] = _either(masks[source], sent) if source in masks else sent

    def _through(self, node: Node, position: int, mask: Mask | None) -> Mask | None:
        """The mask for one input, given the mask of the output. None stands for all elements."""
        op, source = node.op, node.inputs[position]
        assert op is not None
        if op.linear and source.op is None:
            return None
        if op is ops.where:
            condition = self.record(node).input_values[0]
            if np.result_type(node.input_values[0]) != np.bool_:
                condition = condition != 0
            chosen = condition if position == 1 else np.logical_not(condition)
            return Mask(chosen if mask is None else np.logical_and(mask.live, chosen), True)

        if self.thorough and op.chooses:
            picks = op.indexed and len(node.inputs) > 1
            if picks or source in self.near_pole or (node in self.past_pole and not op.linear):
                live = self._by_rule(node, position, mask)
                if op.elementwise:  # a NaN that reaches the output is real
                    nan = np.isnan(self.record(node).output)
                    live = live | (nan if mask is None else nan & mask.live)
                return Mask(live, picks or (mask is not None and mask.picked))

        if mask is None or op.elementwise:
            return mask
        if op.linear:
            return Mask(self._by_rule(node, position, mask), mask.picked)
        if op.along_axis:  # as in softmax: an element counts if any result of its row does
            axis, live = node.options["axis"], np.broadcast_to(mask.live, node.shape)
            if op.reduces:
                live = realign(live, axis, node.options["keepdims"])
            else:
                live = np.any(live, axis, keepdims=True)
            return Mask(np.broadcast_to(live, source.shape), mask.picked)
        if op.product and mask.picked and not self.near_pole.isdisjoint(node.inputs):
            return Mask(self._by_rule(node, position, mask), True)
        return None

    def _by_rule(self, node: Node, position: int, mask: Mask | None) -> Numeric:
        """The elements of an input that the op's own rule sends anything to."""
        assert node.op is not None
        out, inputs = self.record(node).output, self.record(node).input_values
        if node.op.product:
            inputs = [np.ones(x.shape, node.dtype) for x in inputs]
        g = np.broadcast_to(np.True_ if mask is None else mask.live, node.shape).astype(node.dtype)
        return node.op.differentiate(position, g, out, inputs, node.options) != 0

    def applied(self, call: Any, node: Node, position: int) -> Call:
        """`call`, the record of `node`, as `pass_back` should see it for one input."""
        op, inputs, live = call.op, call.input_values, self.on_edge.get((node, position))
        if op.product and not op.elementwise:
            # A product mixes rows, so the NaNs of a row that was dropped must not enter its rule.
            pairs = [(x, self.on_edge.get((node, i))) for i, x in enumerate(inputs)]
            inputs = [x if m is None else np.where(_fit(m, node, x), x, 0) for x, m in pairs]
            if op.twin_of and (node, 0) in self.on_edge:  # its further inputs hold those NaNs too
                op, inputs = op.twin_of, inputs[: len(op.twin_of.rules)]
        op = op if live is None else _MaskedOp(op, live)
        return Call(op, call.options, call.output, inputs)


def _has_pole(node: Node) -> bool:
    assert node.op is not None
    if not node.op.built_in:
        return True  # for all that we know
    last = node.inputs[-1]
    return node.op.poles and not (isinstance(last, NUMBERS) and last >= 1)  # unlike x ** 2


def _of_seed(seed: Numeric) -> Mask | None:
    """A seed such as [0, 1] asks about one output only, as each row of a Jacobian does."""
    if isinstance(seed, Node):
        if seed.op is not None or seed.requires_grad:
            return None
        seed = seed.value
    return None if np.all(seed) else Mask(seed != 0, True)


def _fit(live: Numeric, node: Node, source: Numeric) -> Numeric:
    """An element that was broadcast counts if any of its copies does."""
    if node.op is not None and node.op.elementwise:
        if source.shape == node.shape:
            return live
        live = np.broadcast_to(live, node.shape)
    return live if live.shape == source.shape else unbroadcast(live, source.shape) > 0


def _either(a: Mask | None, b: Mask | None) -> Mask | None:
    """An element that is used twice counts if either use of it does."""
    if a is None or b is None:
        return None
    return Mask(np.logical_or(a.live, b.live), a.picked or b.picked)
