"""The log loss of a sigmoid, kept exact.

At z = 40, p = sigmoid(z) rounds to 1. From p alone the loss would be infinite, and so would its
slope, though the true loss is 40 and the true gradient of z is just p - y. So the loss takes its
value from z, the *logit*. Going backward it sends p - y along beside the gradient of p, and the
sigmoid hands that on to z.
"""

from collections.abc import Callable

from .. import ops
from ..backward import ancestors
from ..op import Node
from .calling import Call
from .masks import Record
from .values import Array, Numeric, same_values


def as_recorded(source: Numeric, recorded: Array) -> Numeric:
    """`source`, as it was when an op used it."""
    if not isinstance(source, Node) or same_values(source.value, recorded):
        return source
    # Its .data has changed since. A stand-in has the old value, and passes gradients on to it.
    stand_in = ops.identity(source)
    stand_in.input_values, stand_in.output = (recorded,), recorded
    stand_in.assign(recorded)
    return stand_in


def _moved_inputs(node: Node) -> tuple[Numeric, ...]:
    """The inputs whose elements `node` merely moves about, or converts to another float."""
    op = node.op
    if op is None or not (op.rearranges or op is ops.BUILT_IN["astype"]) or hasattr(node, "_logit"):
        return ()
    return () if node.dtype.kind != "f" else node.inputs[:1] if op.indexed else node.inputs


def logit_of(p: Numeric) -> Numeric | None:
    """The z of p = sigmoid(z), reshaped as p has been. None if p is not a sigmoid's result."""
    path = [p] if p.op is ops.sigmoid else ancestors(p, follow=_moved_inputs)
    for node in path:
        known = node.op is ops.sigmoid or getattr(node, "_logit", None) is not None
        if not (known or _moved_inputs(node)) or not same_values(node.value, node.output):
            return None
    logits: dict[Node, Numeric] = {}
    for node in path:
        if node.op is ops.sigmoid:
            logits[node] = as_recorded(node.inputs[0], node.input_values[0])
        elif node.op is None:
            logits[node] = node.from_record(None, (), {}, (), node._logit, False, node.context)
        else:
            logits[node] = node.op(*(logits.get(x, x) for x in node.inputs), **node.options)
    return logits[p]


def remember_logit(node: Numeric) -> None:
    """Keep the logit of a node that is about to lose its record, as under no_grad."""
    if node.op is ops.sigmoid:
        node._logit = node.input_values[0]
    elif node.op.linear and _may_be_a_probability(node.inputs[0]):
        logit = logit_of(node)
        node._logit = None if logit is None else logit.value


def _may_be_a_probability(x: Numeric) -> bool:
    return isinstance(x, Node) and (x.op is not None or getattr(x, "_logit", None) is not None)


class ExactSigmoids:
    """Wraps `edge`, an ordinary link of the chain, to carry p - y back to each sigmoid."""

    def __init__(self, nodes: list[Node], edge: Callable[..., Numeric], record: Record) -> None:
        self.edge, self.record = edge, record
        predictions = [x.inputs[0] for x in nodes if x.op is ops.log_loss_of_sigmoid]
        self.on_the_way = set(ancestors(*predictions, follow=_moved_inputs))
        self.exact: dict[Node, Numeric] = {}  # for those nodes, what is meant for the logit
        self.rest: dict[Node, Numeric] = {}  # and the part of their gradient from other ops

    def __call__(self, node: Node, position: int, g: Numeric) -> Numeric:
        edge = self.edge
        if node.op is ops.log_loss_of_sigmoid and position == 0:
            _, y, logit = self.record(node).input_values
            of_logit = Call(ops.log_loss_of_logit, {}, self.record(node).output, (logit, y))
            share, exact, rest = edge(node, 0, g), edge(node, 0, g, of_logit), None
        elif node not in self.exact:
            share = rest = edge(node, position, g)
            exact = None
        else:
            rest = edge(node, position, self.rest[node]) if node in self.rest else None
            if node.op is ops.sigmoid:
                share = rest = self.exact[node] if rest is None else self.exact[node] + rest
                exact = None
            else:  # a reshaping, on the way from the sigmoid to the loss
                share, exact = (edge(node, position, x) for x in (g, self.exact[node]))

        source = node.inputs[position]
        if source in self.on_the_way:
            for totals, part in ((self.exact, exact), (self.rest, rest)):
                if part is not None:
                    totals[source] = totals[source] + part if source in totals else part
        return share
