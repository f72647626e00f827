"""The label of an edge: what the gradient is multiplied by on its way back, and what is summed."""

import math
import re

import numpy as np

from ...engine import Array, Step, Tensor, ops, summed_axes
from ...symbolic import local_derivative_text
from ...symbolic.slopes import local_slope
from ...text import format_array, printable
from ..naming import derivative
from ..recording import Recording
from .rows import Row
from .scene import UPSTREAM as UPSTREAM
from .scene import Line


def input_names(recording: Recording, node: Tensor) -> list[str]:
    sources = recording.sources[node]
    return [recording.names[sources[i]] if i in sources else "" for i in range(len(node.inputs))]


def numbers(array: Array) -> str:
    """The first few numbers of an array, and fewer if they are long."""
    text = format_array(array, shown=3)
    return text if len(text) <= 32 else format_array(array, shown=2)


def slope_lines(recording: Recording, step: Step, row: Row | None) -> list[Line]:
    node, source = step.node, recording.sources[step.node][step.position]
    if row and (node in row.axes or source in row.axes):
        one_number = not row.view(node, node.output).shape
        if one_number and not (node in row.axes and node in row.mixers):
            slope = row.view(source, row.pull_back(step, np.ones_like(node.output), guarded=False))
            return _times(slope, row.view(source, step.contribution))
    elif not node.shape and not source.shape:
        return _times(local_slope(node, step.position), step.contribution)
    return formula_lines(recording, step, row)


def formula_lines(recording: Recording, step: Step, row: Row | None) -> list[Line]:
    node = step.node
    lines = [Line("gradient", printable(slope_formula(recording, node, step.position), 100))]
    if summed := summed_text(node, step.position, row):
        lines.append(Line("gradient", summed))
    return lines


def slope_formula(recording: Recording, node: Tensor, position: int) -> str:
    names, name = input_names(recording, node), recording.names[node]
    try:
        text, is_factor = local_derivative_text(node, position, names, name, UPSTREAM)
    except (TypeError, AttributeError):
        if node.op is None or node.op.built_in:
            raise
        # A user's rule may work on arrays, but not on tensors.
        text, is_factor = derivative(name, names[position]), True
    if not is_factor:
        return text
    outside = text
    while (shorter := re.sub(r"\([^()]*\)|\[[^][]*\]", "", outside)) != outside:
        outside = shorter
    is_one_term = " " not in outside  # only sums and comparisons are written with spaces
    return f"{UPSTREAM} × {text}" if is_one_term else f"{UPSTREAM} × ({text})"


def _times(slope: Array, contribution: Array) -> list[Line]:
    lines = [Line("gradient", f"{UPSTREAM} × {numbers(slope)}")]
    if not np.isfinite(slope).all() and not contribution.any():
        lines.append(Line("detail", "0, as where did not choose it"))
    return lines


def summed_text(node: Tensor, position: int, row: Row | None) -> str:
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
    if not axes:
        return ""
    nouns: dict[tuple[int, ...], str] = {(0,): "rows", (1,): "columns"} if node.ndim <= 2 else {}
    return f"Σ over {math.prod(node.shape[i] for i in axes):,} {nouns.get(axes, 'copies')}"
