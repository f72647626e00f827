"""A sigmoid's result remembers its logit, from which cross-entropy stays exact."""

from typing import Any

import numpy as np

from . import ops
from .node import Node
from .op import Op, Options
from .ops.shapes import JOINS
from .values import same_values

_ASTYPE = ops.BUILT_IN["astype"]
KEEP_LOGIT = {ops.sigmoid, _ASTYPE, *(op for op in ops.BUILT_IN.values() if op.rearranges)}


def logit_of(p: Node) -> Any:
    """The z of p = sigmoid(z), reshaped as p has been. None if p is not a sigmoid's result."""
    return p.logit if p.logit is not None and same_values(p.value, p.output) else None


def logit_of_result(op: Op, inputs: list[Any], options: Options) -> Any:
    if op is ops.sigmoid:
        return ops.identity(inputs[0])  # keeps the present value, whatever becomes of the input
    if not isinstance(inputs[0], Node) or inputs[0].logit is None:
        return None
    if op is _ASTYPE and np.dtype(options["dtype"]).kind != "f":
        return None
    moved = inputs if op in JOINS else inputs[:1]  # any other inputs are indices
    logits = [logit_of(x) for x in moved]
    if any(logit is None for logit in logits):
        return None
    return op(*logits, *inputs[len(moved) :], **options)
