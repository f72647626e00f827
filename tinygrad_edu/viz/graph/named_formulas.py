"""A node's formula, and that of each edge into it, in the names that a recording gives."""

import math
import re

from ...engine import Tensor, ops, summed_axes
from ...symbolic import local_derivative_text, operation_text
from ...text import printable
from ..naming import derivative
from ..recording import Recording
from .one_row import Row
from .scene import UPSTREAM


def _input_names(recording: Recording, node: Tensor) -> list[str]:
    sources = recording.sources[node]
    return [recording.names[sources[i]] if i in sources else "" for i in range(len(node.inputs))]


def formula_of(recording: Recording, node: Tensor) -> str:
    return operation_text(node, _input_names(recording, node))


def gradient_name(recording: Recording, node: Tensor) -> str:
    return derivative(recording.names[recording.root], recording.names[node])


def rule_lines(recording: Recording, node: Tensor, position: int, row: Row | None) -> list[str]:
    """What becomes of the gradient on its way back to one input, and what is summed."""
    formula = printable(slope_formula(recording, node, position), 100)
    return [formula, *filter(None, [_summed_text(node, position, row)])]


def slope_formula(recording: Recording, node: Tensor, position: int) -> str:
    names, name = _input_names(recording, node), recording.names[node]
    try:
        text, is_factor = local_derivative_text(node, position, names, name, UPSTREAM)
    except (TypeError, AttributeError):
        if node.op is None or node.op.built_in:
            raise
        # A user's rule may work on arrays, but not on tensors.
        text, is_factor = derivative(name, names[position]), True
    outside = text
    while (shorter := re.sub(r"\([^()]*\)|\[[^][]*\]", "", outside)) != outside:
        outside = shorter
    is_one_term = " " not in outside  # only sums and comparisons are written with spaces
    return f"{UPSTREAM} × {text if is_one_term else f'({text})'}" if is_factor else text


def _summed_text(node: Tensor, position: int, row: Row | None) -> str:
    """What broadcasting repeated the input over, such as "Σ over 7 rows". Empty if it did not."""
    shape = node.input_values[position].shape
    if node.op is ops.matmul and position == 1 and node.input_values[0].ndim > 1:
        rows = math.prod(node.input_values[0].shape[:-1])
        all_rows = rows > 1 and len(shape) <= 2 and not (row and node in row.axes)
        return f"(@ sums over {rows:,} rows)" if all_rows else ""
    if not ((node.op and node.op.elementwise) or node.op is ops.BUILT_IN["broadcast_to"]):
        return ""
    axes = summed_axes(node.shape, shape)
    axes = tuple(i for i in axes if not (row and row.axes.get(node) == i) and node.shape[i] != 1)
    nouns: dict[tuple[int, ...], str] = {(0,): "rows", (1,): "columns"} if node.ndim <= 2 else {}
    copies = math.prod(node.shape[i] for i in axes)
    return f"Σ over {copies:,} {nouns.get(axes, 'copies')}" if axes else ""
