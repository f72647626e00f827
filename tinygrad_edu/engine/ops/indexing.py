"""Indexing picks elements out. Its derivative, scatter_add, adds them back where they came from."""

import operator
from typing import Any

import numpy as np

from ..details.values import Array, Numeric
from ..op import Op
from .axes import ARRAY, Key, as_index


def _whole(key: Key, arrays: Any) -> Key:
    remaining = iter(arrays)
    return tuple(next(remaining) if part == ARRAY else part for part in key) if arrays else key


def _scatter(values: Array, *arrays: Array, key: Key, shape: tuple[int, ...]) -> Array:
    total = np.zeros(shape, values.dtype)
    if key == (ARRAY,) and total.ndim == 2 and arrays[0].dtype == np.int64:
        # Whole rows, as an embedding picks. NumPy adds at single elements several times as fast.
        places = arrays[0][..., None] * total.shape[1] + np.arange(total.shape[1])
        np.add.at(total.ravel(), places.ravel(), np.broadcast_to(values, places.shape).ravel())
    elif arrays:  # an array may name an element twice, and then both must count
        np.add.at(total, _whole(key, arrays), values)
    else:
        total[key] += values
    return total


_index = Op(
    "index",
    lambda x, *arrays, key: x[_whole(key, arrays)],
    lambda g, out, inputs, _, key: _scatter_add(g, *inputs[1:], key=key, shape=inputs[0].shape),
    variadic=True,
    rearranges=True,
    indexed=True,
    chooses=True,
)
_scatter_add: Op = Op(
    "scatter_add",
    _scatter,
    lambda g, out, inputs, _, key, shape: _index(g, *inputs[1:], key=key),
    variadic=True,
    indexed=True,
    linear=True,
)


def _split(index: Any) -> tuple[Key, list[Any]]:
    key: list[Any] = []
    arrays = []
    for part in index if isinstance(index, tuple) else (index,):
        if type(part) is int or part is None or part is ...:
            key.append(part)
        elif isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            key.append(slice(*[None if end is None else operator.index(end) for end in ends]))
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            key.append(int(part))
        else:
            key.append(ARRAY)
            arrays.append(np.zeros(0, int) if isinstance(part, list) and not part else part)
    return tuple(key), arrays


def index(x: Numeric, index: Any) -> Numeric:
    """x[index], for every kind of index that NumPy takes."""
    key, arrays = _split(index)
    return _index(x, *arrays, key=key)


def scatter_add(values: Numeric, index: Any, shape: tuple[int, ...]) -> Numeric:
    """Zeros of `shape`, with `values` added at `index`."""
    key, arrays = _split(index)
    return _scatter_add(values, *arrays, key=key, shape=tuple(shape))


def _one_hot_forward(labels: Array, classes: int) -> Array:
    message = (
        f"The label {{:g}} is not one of the {classes} classes. Labels are whole numbers "
        f"from 0 to {classes - 1}: renumber them, or give the model more outputs."
    )
    return as_index(labels, classes, message)[..., None] == np.arange(classes)


_one_hot = Op("one_hot", _one_hot_forward, None, checks=True)


def one_hot(labels: Numeric, classes: int) -> Numeric:
    """For each label, a row of `classes` booleans that is true in the label's place."""
    return _one_hot(labels, classes=int(classes))
