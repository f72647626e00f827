"""NumPy's many ways to move elements about. None of them needs a rule of its own.

To see where a function sends each element, run it on the elements' positions. The gradient then
goes back the way that it came, with `scatter_add`.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as _slide

from ..details.values import Array, Numeric
from ..op import Op, Rule
from .axes import along, as_operand, fits_into, one_axis
from .built_in import in_front_of
from .indexing import index, scatter_add
from .shapes import concatenate, transpose

Move = Callable[..., Numeric]


def _positions(move: Move, x: Numeric, options: dict[str, Any]) -> Array:
    """Where each element of the result comes from. 0 stands for a zero that was filled in."""
    return move(np.arange(1, x.size + 1).reshape(x.shape), **options)


def _back(move: Move) -> Rule:
    def rule(g: Numeric, out: Numeric, x: Numeric, **options: Any) -> Numeric:
        return scatter_add(g, _positions(move, x, options), (x.size + 1,))[1:].reshape(x.shape)

    return rule


def _moving(op: Op) -> Move:
    """State the facts that these ops share, and give `op` the arguments of NumPy's function."""
    signature = inspect.signature(op.forward)

    def gather(x: Numeric, **options: Any) -> Numeric:
        return concatenate([np.zeros(1, x.dtype), x.ravel()])[_positions(op.forward, x, options)]

    def function(*args: Any, **options: Any) -> Numeric:
        (_, x), *settings = signature.bind(*args, **options).arguments.items()
        return op(x, **{key: _frozen(value) for key, value in settings})

    op.linear, op.chooses, op.written_out = True, True, gather
    return in_front_of(op, function)


def _frozen(option: Any) -> Any:
    """An option in plain numbers and tuples, so that no later change reaches the graph."""
    option = option if option is None or isinstance(option, str) else np.asarray(option).tolist()
    return tuple(map(_frozen, option)) if isinstance(option, list) else option


tile = _moving(Op("tile", np.tile, _back(np.tile), rearranges=True))
repeat = _moving(Op("repeat", np.repeat, _back(np.repeat), rearranges=True))
roll = _moving(Op("roll", np.roll, _back(np.roll), rearranges=True))
flip = _moving(Op("flip", np.flip, _back(np.flip), rearranges=True))
flipud = _moving(Op("flipud", np.flipud, _back(np.flipud), rearranges=True))
fliplr = _moving(Op("fliplr", np.fliplr, _back(np.fliplr), rearranges=True))
diagonal = _moving(Op("diagonal", np.diagonal, _back(np.diagonal), rearranges=True))
_pad_with_copies = _moving(Op("pad", np.pad, _back(np.pad), rearranges=True))
sliding_window_view = _moving(Op("sliding_window_view", _slide, _back(_slide), rearranges=True))
# These fill in zeros too.
diagflat = _moving(Op("diagflat", np.diagflat, _back(np.diagflat)))
tril = _moving(Op("tril", np.tril, _back(np.tril)))
triu = _moving(Op("triu", np.triu, _back(np.triu)))


def rot90(x: Numeric, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Numeric:
    """x, turned anticlockwise by `k` right angles."""
    x = as_operand(x)
    return x.ravel()[np.rot90(np.arange(x.size).reshape(x.shape), k, axes)]


def diag(v: Numeric, k: int = 0) -> Numeric:
    """The diagonal of a matrix, or the matrix that has a vector on its diagonal."""
    v = as_operand(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {v.shape}. Use diagonal.")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


def pad(x: Numeric, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Numeric:
    """x with a border. The modes are "constant", "edge", "reflect", "symmetric" and "wrap"."""
    x = as_operand(x)
    widths = np.asarray(pad_width)
    is_whole = widths.dtype.kind in "iu" and (widths >= 0).all()
    if not (is_whole and fits_into(widths.shape, (x.ndim, 2))):
        raise ValueError(
            f"Cannot pad shape {x.shape} by {pad_width!r}, of shape {widths.shape}. Give a whole "
            "number from 0 up, a pair (before, after), or such a pair for each axis."
        )
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return _pad_with_copies(x, pad_width, mode)
    if mode != "constant":
        raise ValueError(
            f"pad has no mode {mode!r}. Use constant, edge, reflect, symmetric or wrap."
        )
    before, after = np.broadcast_to(widths, (x.ndim, 2)).T
    inside = tuple(slice(a or None, -b or None) for a, b in zip(before, after, strict=True))
    padded = scatter_add(x, inside, tuple((before + x.shape + after).tolist()))
    if not np.any(constant_values):
        return padded
    return padded + np.pad(np.zeros(x.shape, x.dtype), widths, constant_values=constant_values)


def take(x: Numeric, indices: Numeric, axis: int | None = None) -> Numeric:
    """The elements at `indices`, along one axis or of the flattened array."""
    x, axis = one_axis(x, axis)
    return index(x, along(axis, _as_indices(indices)))


def take_along_axis(x: Numeric, indices: Numeric, axis: int | None = -1) -> Numeric:
    """From each row along `axis`, the elements that the matching row of `indices` names."""
    (x, axis), indices = one_axis(x, axis), _as_indices(indices)
    if indices.ndim != x.ndim:
        raise ValueError(
            f"take_along_axis needs as many axes in the indices, {indices.shape}, as in the array, "
            f"{x.shape}. Add one with indices[..., None]."
        )
    places = list(np.indices(x.shape, sparse=True))
    places[axis] = indices
    return index(x, tuple(places))


def _as_indices(indices: Numeric) -> Numeric:
    indices = as_operand(indices)
    return indices.astype(int) if indices.dtype == bool or not indices.size else indices


def moveaxis(x: Numeric, source: Any, destination: Any) -> Numeric:
    """x with some axes moved, and the others left in their order."""
    x = as_operand(x)
    sizes_are_names = np.broadcast_to(0, range(x.ndim))
    return transpose(x, np.moveaxis(sizes_are_names, source, destination).shape)


def _at_least(widen: Move, arrays: Sequence[Numeric]) -> Numeric:
    pairs = [(x, widen(np.broadcast_to(0, x.shape)).shape) for x in map(as_operand, arrays)]
    results = tuple(x if shape == x.shape else x.reshape(shape) for x, shape in pairs)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: Numeric) -> Numeric:
    """Each array, with axes of size 1 added until it has one."""
    return _at_least(np.atleast_1d, arrays)


def atleast_2d(*arrays: Numeric) -> Numeric:
    """Each array, with axes of size 1 added until it has two."""
    return _at_least(np.atleast_2d, arrays)


def atleast_3d(*arrays: Numeric) -> Numeric:
    """Each array, with axes of size 1 added until it has three."""
    return _at_least(np.atleast_3d, arrays)


def vstack(arrays: Sequence[Numeric]) -> Numeric:
    """The arrays as rows, one below the other."""
    return concatenate(map(atleast_2d, arrays), 0)


def hstack(arrays: Sequence[Numeric]) -> Numeric:
    """Matrices side by side, or vectors end to end."""
    parts = list(map(atleast_1d, arrays))
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0)


def column_stack(arrays: Sequence[Numeric]) -> Numeric:
    """The arrays as columns, side by side."""
    return concatenate([x if x.ndim > 1 else x[:, None] for x in map(atleast_1d, arrays)], 1)


def append(x: Numeric, values: Numeric, axis: int | None = None) -> Numeric:
    """x with `values` after it, along an axis or with both flattened."""
    return concatenate([x, values], axis)


def array_split(x: Numeric, indices_or_sections: Any, axis: int = 0) -> list[Numeric]:
    """x cut into so many parts of nearly equal size, or cut at the given places."""
    x, axis = one_axis(x, axis)
    parts = np.array_split(np.arange(x.shape[axis]), indices_or_sections)
    return [x[along(axis, slice(p[0], p[-1] + 1) if len(p) else slice(0))] for p in parts]


def split(x: Numeric, indices_or_sections: Any, axis: int = 0) -> list[Numeric]:
    """x cut into so many equal parts, or cut at the given places."""
    x = as_operand(x)
    parts = array_split(x, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(
            f"Cannot split axis {axis} of shape {x.shape} into {indices_or_sections} equal parts. "
            "Use array_split, or give the places to cut at."
        )
    return parts


def vsplit(x: Numeric, indices_or_sections: Any) -> list[Numeric]:
    """`split`, between rows."""
    return split(x, indices_or_sections, 0)


def hsplit(x: Numeric, indices_or_sections: Any) -> list[Numeric]:
    """`split`, between the columns of a matrix or the elements of a vector."""
    return split(x, indices_or_sections, 1 if as_operand(x).ndim > 1 else 0)
