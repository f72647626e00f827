"""Indexing the first axes with arrays of integers, lowered to taking and adding whole rows.

That is what embeddings and labels need. Any other index with an array in it is left to NumPy.
"""

import math
from typing import Any

import numpy as np

from ...engine import Op, Tensor, ops
from ...engine.ops.axes import as_index


def _add_at(values: Any, rows: Any, size: int) -> Any:
    return ops.scatter_add(values, rows, (size, values.shape[-1]))


# The primitives work on whole rows of a matrix, which may be just one number wide.
take = Op("take", lambda x, rows: x[rows], None, None)
add_at = Op("add_at", _add_at, None, None)


def lower_index(node: Any) -> Any:
    x, *arrays = node.inputs
    if not _picks_rows(node):
        return None
    rows, height, width = _rows(x.shape, arrays)
    return take(x.reshape(height, width), rows).reshape(node.shape)


def lower_scatter_add(node: Any) -> Any:
    values, *arrays = node.inputs
    if not _picks_rows(node):
        return None
    rows, height, width = _rows(node.shape, arrays)
    values = np.broadcast_to(values, rows.shape + node.shape[len(arrays) :])
    return add_at(values.reshape(*rows.shape, width), rows, size=height).reshape(node.shape)


def _picks_rows(node: Any) -> bool:
    arrays = node.inputs[1:]
    return 0 < len(arrays) == len(node.options["key"]) and all(x.dtype != bool for x in arrays)


def _rows(shape: tuple[int, ...], arrays: list[Tensor]) -> tuple[Any, int, int]:
    """The rows that the arrays pick, and the height and width of the matrix that they are in."""
    rows: Any = 0
    for size, array in zip(shape, arrays, strict=False):
        index = as_index(array, size, "Index {} is out of range.", lowest=-size)
        rows = rows * size + np.where(index < 0, index + size, index)
    return rows, math.prod(shape[: len(arrays)]), math.prod(shape[len(arrays) :])
