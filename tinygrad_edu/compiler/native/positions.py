"""Indexing with arrays, lowered to reading and adding at positions in a flat array."""

import math
from typing import Any

import numpy as np

from ...engine import Op, Tensor, as_tensor, ops
from ...engine.ops.axes import ARRAY, as_index


def _add_at(values: Any, rows: Any, size: int) -> Any:
    return ops.scatter_add(values, rows, (size, values.shape[-1]))


# The primitives work on whole rows of a matrix, which may be just one number wide.
take = Op("take", lambda x, rows: x[rows], None, None)
add_at = Op("add_at", _add_at, None, None)


def lower_index(node: Any) -> Any:
    x, *arrays = node.inputs
    if not arrays:
        return None
    rows, matrix = _rows(x.shape, node.options["key"], arrays)
    return take(x.reshape(matrix), rows).reshape(node.shape)


def lower_scatter_add(node: Any) -> Any:
    values, *arrays = node.inputs
    if not arrays:
        return None
    key = node.options["key"]
    rows, (height, width) = _rows(node.shape, key, arrays)
    whole = node.shape[len(key) :] if _picks_rows(key, arrays) else ()
    values = np.broadcast_to(values, rows.shape + whole).reshape(*rows.shape, width)
    return add_at(values, rows, size=height).reshape(node.shape)


def _picks_rows(key: Any, arrays: list[Tensor]) -> bool:
    return len(key) == len(arrays) and all(x.dtype != bool for x in arrays)


def _rows(shape: tuple[int, ...], key: Any, arrays: list[Tensor]) -> tuple[Any, tuple[int, int]]:
    """The rows that the index picks, and the shape of the matrix that they are rows of."""
    n = len(key) if _picks_rows(key, arrays) else len(shape)
    return _positions(shape[:n], key, arrays), (math.prod(shape[:n]), math.prod(shape[n:]))


def _positions(shape: tuple[int, ...], key: Any, arrays: list[Tensor]) -> Any:
    """What the index picks out of the numbers 0, 1, 2 ... laid out in `shape`.

    NumPy says what it picks when every integer array is 0. Each array then adds whole strides.
    """
    remaining = iter(arrays)
    parts = [next(remaining) if part == ARRAY else part for part in key]
    at_zero = [_zeroed(part) for part in parts]
    positions = as_tensor(np.arange(math.prod(shape)).reshape(shape)[tuple(at_zero)])
    if not positions.size:
        return positions

    widths = [_axes_used(part) for part in parts]
    if ... in key:
        widths[key.index(...)] = len(shape) - sum(widths)
    advanced = [i for i, part in enumerate(parts) if isinstance(part, Tensor | int)]
    # NumPy puts the arrays' axes where the arrays stand if they stand together, and else first.
    together = advanced[-1] - advanced[0] == len(advanced) - 1
    first = advanced[0] if together else 0
    before = sum(widths[:first]) + sum(part is None for part in parts[:first])
    after = positions.ndim - before - max(1 if x.dtype == bool else x.ndim for x in arrays)

    for i, part in enumerate(parts):
        if isinstance(part, Tensor) and part.dtype != bool:
            axis = sum(widths[:i])
            size = shape[axis]
            index = as_index(part, size, "Index {} is out of range.", lowest=-size)
            index = np.where(index < 0, index + size, index)
            stride = math.prod(shape[axis + 1 :])
            positions = positions + index.reshape(index.shape + (1,) * after) * stride
    return positions


def _zeroed(part: Any) -> Any:
    if not isinstance(part, Tensor):
        return part
    return part.value if part.dtype == bool else np.zeros(part.shape, int)  # masks are constant


def _axes_used(part: Any) -> int:
    if part is None or part is ...:
        return 0
    return part.ndim if isinstance(part, Tensor) and part.dtype == bool else 1
