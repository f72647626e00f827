"""Ops that move elements about. Each rule moves the gradient back."""

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..op import Op
from ..values import Array

Axes = int | tuple[int, ...] | None


def as_axes(axes: Any) -> Any:
    """Axes or sizes as a plain int or tuple, so that no later change reaches the graph."""
    if axes is None or type(axes) is int:
        return axes
    return tuple(map(operator.index, axes)) if np.iterable(axes) else operator.index(axes)


def _restore_shape(g: Any, out: Any, x: Any, **options: Any) -> Any:
    return g.reshape(x.shape)


def _undo_transpose(g: Any, out: Any, x: Any, axes: Axes) -> Any:
    if axes is None:
        return g.T
    return transpose(g, np.argsort(normalize_axis_tuple(axes, x.ndim)))


def _broadcast_to(x: Array, shape: Any) -> Array:
    # For a small array, filling a new one is several times faster than making a view.
    if not x.shape and type(shape) is tuple and math.prod(shape) <= 4096:
        result = np.empty(shape, x.dtype)
        result.fill(x)
        return result
    return np.broadcast_to(x, shape)


identity = Op("identity", lambda x: x, lambda g, out, x: g, rearranges=True)
detach = Op("detach", lambda x: x, None, rearranges=True)
_astype = Op(
    "astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g, elementwise=True
)
_reshape = Op("reshape", lambda x, shape: x.reshape(shape), _restore_shape, rearranges=True)
_squeeze = Op("squeeze", np.squeeze, _restore_shape, rearranges=True)
_expand_dims = Op("expand_dims", np.expand_dims, _restore_shape, rearranges=True)
_transpose = Op("transpose", lambda x, axes: x.transpose(axes), _undo_transpose, rearranges=True)
# The backward pass itself sums over the copies that broadcasting made.
_broadcast = Op("broadcast_to", _broadcast_to, lambda g, out, x, shape: g, rearranges=True)


def astype(x: Any, dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if dtype.kind not in "iub" and dtype.name not in ("float32", "float64"):
        raise TypeError(f"A tensor cannot hold {dtype}. Use float32, float64, an integer or bool.")
    return _astype(x, dtype=dtype.name)


def reshape(x: Any, shape: Any) -> Any:
    return _reshape(x, shape=as_axes(shape))


def ravel(x: Any) -> Any:
    return _reshape(x, shape=-1)


def squeeze(x: Any, axis: Axes = None) -> Any:
    return _squeeze(x, axis=as_axes(axis))


def expand_dims(x: Any, axis: Axes) -> Any:
    return _expand_dims(x, axis=as_axes(axis))


def transpose(x: Any, axes: Any = None) -> Any:
    return _transpose(x, axes=as_axes(axes))


def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    axes = list(range(np.ndim(x)))
    first, second = (normalize_axis_index(axis, len(axes)) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return transpose(x, axes)


def broadcast_to(x: Any, shape: Any) -> Any:
    return _broadcast(x, shape=as_axes(shape))


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis, and leaves the others whole."""
    return (slice(None),) * axis + (key,)


_concatenate = Op(
    "concatenate",
    lambda *parts, axis, edges: np.concatenate(parts, axis),
    lambda g, out, parts, i, axis, edges: g[along(axis, slice(edges[i], edges[i + 1]))],
    variadic=True,
    rearranges=True,
)
_stack = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda g, out, parts, i, axis: g[along(axis % g.ndim, i)],
    variadic=True,
    rearranges=True,
)
JOINS = (_concatenate, _stack)


def concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Any:
    parts = [ravel(part) for part in arrays] if axis is None else list(arrays)
    shapes = [np.shape(part) for part in parts]
    if not parts or not all(shapes) or len({len(shape) for shape in shapes}) > 1:
        raise ValueError(
            f"Cannot concatenate shapes {shapes[:4]}: it takes one or more arrays with the same "
            "number of axes. To join scalars, use tg.stack."
        )
    axis = normalize_axis_index(axis or 0, len(shapes[0]))
    edges = tuple(itertools.accumulate((shape[axis] for shape in shapes), initial=0))
    return _concatenate(*parts, axis=axis, edges=edges)


def stack(arrays: Iterable[Any], axis: int = 0) -> Any:
    return _stack(*arrays, axis=as_axes(axis))
