"""Ops that move elements about. Each rule moves the gradient back."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..details.values import Array, Numeric
from ..op import Op
from .axes import Axes, along, as_axes, as_operand

_SHARED_FACTS = {"rearranges": True, "linear": True}  # true of every op in this file


def _restore_shape(g: Numeric, out: Numeric, x: Numeric, **options: Any) -> Numeric:
    return g.reshape(x.shape)


def _undo_transpose(g: Numeric, out: Numeric, x: Numeric, axes: Axes) -> Numeric:
    if axes is None:
        return g.T
    order = normalize_axis_tuple(axes, x.ndim)
    return g.transpose(tuple(map(order.index, range(x.ndim))))


def _unchanged(x: Array) -> Array:
    """x again, as a new node. `identity` passes the gradient back, and `detach` does not."""
    return x


identity = Op("identity", _unchanged, lambda g, out, x: g, copies=True, source="tg.identity")
detach = Op("detach", _unchanged, None, copies=True)
_reshape = Op("reshape", lambda x, shape: x.reshape(shape), _restore_shape, reshapes=True)
_squeeze = Op("squeeze", np.squeeze, _restore_shape, reshapes=True, defaults={"axis": None})
_expand_dims = Op("expand_dims", np.expand_dims, _restore_shape, reshapes=True)
_transpose = Op(
    "transpose", lambda x, axes: x.transpose(axes), _undo_transpose, defaults={"axes": None}
)
# The backward pass itself sums over the copies that broadcasting made.
_broadcast = Op("broadcast_to", np.broadcast_to, lambda g, out, x, shape: g)


def reshape(x: Numeric, shape: Any) -> Numeric:
    """The same elements, in another shape. One size may be -1, for whatever is left."""
    return _reshape(x, shape=as_axes(shape))


def ravel(x: Numeric) -> Numeric:
    """The elements of x in one row."""
    return _reshape(x, shape=-1)


def squeeze(x: Numeric, axis: Axes = None) -> Numeric:
    """x without its axes of size 1."""
    return _squeeze(x, axis=as_axes(axis))


def expand_dims(x: Numeric, axis: Axes) -> Numeric:
    """x with a new axis of size 1."""
    return _expand_dims(x, axis=as_axes(axis))


def transpose(x: Numeric, axes: Any = None) -> Numeric:
    """x with its axes in the given order, or reversed."""
    return _transpose(x, axes=as_axes(axes))


def swapaxes(x: Numeric, axis1: int, axis2: int) -> Numeric:
    """x with two of its axes swapped."""
    axes = list(range(as_operand(x).ndim))
    first, second = (normalize_axis_index(axis, len(axes)) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return transpose(x, axes)


def broadcast_to(x: Numeric, shape: Any) -> Numeric:
    """x repeated, as broadcasting would, until it has the given shape."""
    return _broadcast(x, shape=as_axes(shape))


_concatenate = Op(
    "concatenate",
    lambda *parts, axis, edges: np.concatenate(parts, axis),
    lambda g, out, parts, i, axis, edges: g[along(axis, slice(edges[i], edges[i + 1]))],
    variadic=True,
    along_axis=True,
    defaults={"axis": 0},
)
_stack = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda g, out, parts, i, axis: g[along(axis % g.ndim, i)],
    variadic=True,
    defaults={"axis": 0},
    written_out=lambda *parts, axis: concatenate([expand_dims(x, axis) for x in parts], axis),
)


def concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Numeric:
    """The arrays, end to end along an axis that they have."""
    parts = [ravel(part) for part in arrays] if axis is None else list(arrays)
    shapes = [as_operand(part).shape for part in parts]
    if not parts or not all(shapes) or len({len(shape) for shape in shapes}) > 1:
        raise ValueError(
            f"Cannot concatenate shapes {shapes[:4]}: it takes one or more arrays with the same "
            "number of axes. To join scalars, use tg.stack."
        )
    axis = normalize_axis_index(axis or 0, len(shapes[0]))
    edges = tuple(itertools.accumulate((shape[axis] for shape in shapes), initial=0))
    return _concatenate(*parts, axis=axis, edges=edges)


def stack(arrays: Iterable[Any], axis: int = 0) -> Numeric:
    """The arrays, side by side along a new axis."""
    return _stack(*arrays, axis=as_axes(axis))
