"""Matrix products, a tile of the result at a time. A tile's sums stay in registers throughout."""

from typing import Any

import numpy as np

from ...engine import Tensor
from . import loops
from .llvm import Function, Variable, vector_bytes
from .memory import Memory
from .module import Axes, Axis, Module, View, axes_of, moved, nest

LARGEST = 4_000_000  # multiplications; beyond this, NumPy's use of several cores repays calling it
_SUMS = 24 if vector_bytes() == 64 else 12  # the registers that a tile may use


def multiply(module: Module, memory: Memory, node: Any) -> None:
    left, right = node.inputs
    a, b, out = memory.views[left], memory.views[right], memory.allot(node)
    (m, k), n = left.shape[-2:], right.shape[-1]

    def with_rows(view: View, x: Tensor) -> View:
        """A view of `x` or, if its rows are not in one piece, a copy."""
        if _has_rows(view):
            return view
        copy = memory.scratch(x).through(np.reshape, view.array.shape)
        loops.fill(module, copy, x.dtype, [view])
        return copy

    if m * k * n > LARGEST and min(m, n) > 32:
        a = a if _has_rows(_transposed(a)) else with_rows(a, left)
        b = b if _has_rows(_transposed(b)) else with_rows(b, right)
        module.call_python(_by_numpy, [a, b, out])
        return

    # Vectors lie along the rows of the result or, if that is less work, of outᵀ = bᵀ @ aᵀ.
    lanes, batches = vector_bytes() // node.dtype.itemsize, node.size // (m * n)
    # A copy of b is kept, as each step of a recurrent net wants the same one.
    copying_b = 0 if _has_rows(b) or memory.last_read[right] > memory.now else right.size / batches
    copying_a = 0 if _has_rows(_transposed(a)) else left.size / batches
    if n * k * -(-m // lanes) + copying_a + 2 * m * n < m * k * -(-n // lanes) + copying_b:
        out, a, b = _transposed(out), _transposed(b), with_rows(_transposed(a), left)
    else:
        b = memory.views[right] = with_rows(b, right)

    corners = [x.at((..., 0, 0)) for x in (out, a, b)]
    rows = Axis(out.array.shape[-2], (out.array.strides[-2], a.array.strides[-2], 0))
    columns = Axis(out.array.shape[-1], (out.array.strides[-1], 0, b.array.strides[-1]))
    inner = Axis(k, (0, a.array.strides[-1], b.array.strides[-2]))
    batch = axes_of(node.shape[:-2], corners)
    module.call(_write, corners, node.dtype, batch, (rows, columns, inner))


def _by_numpy(a: Any, b: Any, out: Any) -> bool:
    # Not another BLAS, such as SciPy's: its threads and NumPy's would fight over the cores.
    np.matmul(a, b, out=out)
    return True


def _transposed(x: View) -> View:
    return x.through(np.swapaxes, -1, -2)


def _has_rows(x: View) -> bool:
    return bool(x.array.strides[-1] == x.array.itemsize or x.array.shape[-1] == 1)


def _even(length: int, most: int) -> int:
    """A size of `most` or less, whose pieces cover `length` with little overlap."""
    return -(-length // -(-length // most))


def _write(
    f: Function, at: list[str], dtype: np.dtype[Any], batch: Axes, axes: tuple[Axis, Axis, Axis]
) -> None:
    """Each row of a tile is a few vectors, to which every k adds a[row, k] * b[k, :].

    `at` has the addresses of out, a and b, and each axis has their strides in that order.
    """
    rows, columns, inner = axes
    f.lanes = min(vector_bytes() // dtype.itemsize, columns.size)
    vectors = _even(-(-columns.size // f.lanes), _SUMS // 6)
    width = min(vectors * f.lanes, columns.size)
    starts = [min(j * f.lanes, width - f.lanes) for j in range(vectors)]
    height = _even(rows.size, _SUMS * 2 // 3 // vectors)
    with (
        nest(f, batch, at) as matrices,
        f.pieces(columns.size, width) as (left, _),
        f.pieces(rows.size, height) as (top, _),
    ):
        corner = moved(f, moved(f, matrices, columns, left), rows, top)
        zero = f.constant(dtype.type(0))
        sums = {(i, j): Variable(f, dtype, zero) for i in range(height) for j in starts}
        with nest(f, [inner], corner) as (_, a, b):
            of_b = {j: f.load(f.at(b, j, dtype.itemsize), dtype, dtype.itemsize) for j in starts}
            for i in range(height):
                factor = f.load(f.at(a, i, rows.strides[1]), dtype)
                for j, vector in of_b.items():
                    sums[i, j].set(f.intrinsic("fmuladd", dtype, factor, vector, sums[i, j].get()))
        for (i, j), total in sums.items():
            out = f.at(f.at(corner[0], i, rows.strides[0]), j, columns.strides[0])
            f.store(total.get(), out, dtype, columns.strides[0])
