"""Small helpers for ops that have to do with axes and indices."""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..details.calling import first_tensor
from ..details.values import Numeric, Shape, to_array
from ..op import Node
from .built_in import BUILT_IN
from .effects import refuse

Axes: TypeAlias = int | tuple[int, ...] | None  # None is every axis

# The arrays in an index are inputs of the op, so that the graph knows what it depends on. The rest
# of the index is the option `key`, with ARRAY in each place where one of those arrays goes.
ARRAY = "array"
Key: TypeAlias = tuple[Any, ...]


def as_axes(axes: Any) -> Any:
    """Axes or sizes as a plain int or tuple, so that no later change reaches the graph."""
    if axes is None or type(axes) is int:
        return axes
    several = type(axes) is tuple or np.iterable(axes)
    return tuple(map(operator.index, axes)) if several else operator.index(axes)


def as_operand(x: Numeric) -> Numeric:
    """`x` as a tensor or an array, with their methods. A list of tensors becomes one tensor."""
    if isinstance(x, (np.ndarray, Node, np.generic)):
        return x
    return to_array(x) if first_tensor([x]) is None else BUILT_IN["stack"](*x, axis=0)


def as_index(given: Numeric, size: int, message: str, lowest: int = 0) -> Numeric:
    """`given` as int64, once it is seen to hold only whole numbers from `lowest` to `size` - 1.

    Any other is refused, and takes the place of the {} in `message`. The result is in range
    whatever is given, so compiled code cannot stray even if it reads before it checks.
    """
    whole = given
    if given.dtype != np.int64:
        whole = np.where(abs(given * 1.0) <= size, given, 0).astype(np.int64)
    index = np.minimum(np.maximum(whole, lowest), size - 1)
    bad = index != given
    if isinstance(bad, Node) or np.count_nonzero(bad):  # a graph must record the check
        refuse(bad, given, message=message)
    return index


def each_axis(name: str, given: Any, axes: int) -> Shape:
    """An option of a sliding window, given once or for each axis, as one number for each axis."""
    sizes, least = np.asarray(given), 0 if name == "padding" else 1
    if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (axes,)) or min(sizes.flat) < least:
        raise ValueError(
            f"{name} is {given!r}. Give a whole number from {least} up, or one for each of the "
            f"{axes} axes that the window moves along."
        )
    return tuple(sizes.tolist()) if sizes.ndim else (int(sizes),) * axes


def fits_into(shape: Shape, whole: Shape) -> bool:
    """Whether an array of `shape` can be broadcast to the shape `whole`."""
    sizes = zip(shape[::-1], whole[::-1], strict=False)
    return len(shape) <= len(whole) and all(size in (1, wanted) for size, wanted in sizes)


def one_axis(x: Numeric, axis: int | None) -> tuple[Numeric, int]:
    """`x` and one of its axes, counted from 0. None stands for all of x, flattened."""
    x = as_operand(x)
    return (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def listed(x: Numeric, axis: Axes) -> tuple[int, ...]:
    """The axes of `x` that `axis` stands for, counted from 0."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def count(x: Numeric, axis: Axes) -> int:
    """How many elements go into each result of a reduction."""
    if axis is None:
        return x.size  # type: ignore[no-any-return]
    return math.prod([x.shape[i] for i in listed(x, axis)])


def realign(reduced: Numeric, axis: Any, keepdims: bool) -> Numeric:
    """Put back the axes that a reduction removed, so that it lines up with its input."""
    return reduced if keepdims or not reduced.shape else np.expand_dims(reduced, axis)


def along(axis: int, key: object) -> Key:
    """The index that applies `key` to one axis, and leaves the others whole."""
    return (slice(None),) * axis + (key,)
