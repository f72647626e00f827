"""A local slope as numbers: what an op's own rule gives for an upstream gradient of 1."""

from collections.abc import Sequence

import numpy as np

from ..engine import Array, Tensor, ancestors, changed


@np.errstate(all="ignore")
def local_slope(
    node: Tensor, position: int, written: tuple[Array, Sequence[Array]] | None = None
) -> Array:
    """The slope of `node` in one input. For an elementwise op, each element has its own.

    written: an output and inputs, such as rounded ones, in place of those of the forward pass.
    """
    op = node.op if written is None else node.shown_op
    assert op is not None
    out, inputs = written or (node.output, node.input_values)
    ones = np.ones_like(out)[()]
    if not (written and op.activation and op.elementwise):
        return np.asarray(op.differentiate(position, ones, out, inputs, node.options))[()]
    # The sigmoid's rule finds 1 - s from the input, to keep digits, but a person takes it from the
    # s that they wrote down. So build the rule's graph, and work it out by the ops that we show.
    with changed(tracking=True):
        tensors = Tensor(ones), Tensor(out), [*map(Tensor, inputs)]
        slope = op.differentiate(position, *tensors, node.options)
    values: dict[Tensor, Array] = {}
    for x in ancestors(slope):
        given = [values[y] if isinstance(y, Tensor) else y for y in x.shown_inputs]
        values[x] = x.shown_op.evaluate(given, x.options) if x.shown_op else x.value
    return values[slope]
