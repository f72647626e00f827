"""Matrix products, a tile of the result at a time. A tile's sums stay in registers throughout."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from . import loops
from .llvm import Function, vector_bytes
from .memory import Memory
from .module import Axis, Module, View, axes_of, moved, nest

LARGEST = 4_000_000  # multiplications; beyond this, NumPy's use of several cores repays calling it
_SUMS = 24 if vector_bytes() == 64 else 12  # the registers that a tile may use


class _Plan(NamedTuple):
    """Each axis has the strides of out, a and b, in that order."""

    dtype: np.dtype[Any]
    batch: tuple[Axis, ...]
    rows: Axis
    columns: Axis
    inner: Axis


def multiply(module: Module, memory: Memory, node: Any) -> None:
    a, b = (memory.views[x] for x in node.inputs)
    (m, k), n = a.array.shape[-2:], b.array.shape[-1]

    def in_row_order(x: View) -> View:
        copy = memory.scratch(x.array.shape, node.dtype)
        loops.fill(module, copy, node.dtype, [x])
        return copy

    if m * k * n > LARGEST and min(m, n) > 32:
        a, b = (x if _has_rows(x) or _has_rows(_transposed(x)) else in_row_order(x) for x in (a, b))
        module.call_python(_by_numpy, [a, b, memory.allot(node)])
        return

    # Vectors may lie along the result's rows, along its columns, or along the axis that is summed.
    lanes, batches = vector_bytes() // node.dtype.itemsize, node.size // (m * n)
    flipped = _transposed(b), _transposed(a)

    def copying(x: View) -> float:
        return 0 if _has_rows(x) else x.array.size / batches

    by_rows = m * k * -(-n // lanes) + copying(b)
    by_columns = n * k * -(-m // lanes) + copying(flipped[1]) + 2 * m * n  # out is transposed
    by_dots = m * n * (1.5 * -(-k // lanes) + 8) + copying(a) + copying(flipped[0])
    write = _write_rows
    if by_dots < min(by_rows, by_columns):
        a, b = (x if _has_rows(x) else in_row_order(x) for x in (a, flipped[0]))
        out, b, write = memory.allot(node), _transposed(b), _write_dots
    else:
        if by_columns < by_rows:  # as outᵀ = bᵀ @ aᵀ
            like = np.empty((2,) * node.ndim, bool).swapaxes(-1, -2)
            out, (a, b) = _transposed(memory.allot(node, like)), flipped
        else:
            out = memory.allot(node)
            if not _has_rows(b):  # kept, as each step of a recurrent net wants the same one
                memory.replace(node.inputs[1], b := in_row_order(b))
        b = b if _has_rows(b) else in_row_order(b)

    corners = [x.at((..., 0, 0)) for x in (out, a, b)]
    rows = Axis(out.array.shape[-2], (out.array.strides[-2], a.array.strides[-2], 0))
    columns = Axis(out.array.shape[-1], (out.array.strides[-1], 0, b.array.strides[-1]))
    inner = Axis(k, (0, a.array.strides[-1], b.array.strides[-2]))
    plan = _Plan(node.dtype, axes_of(node.shape[:-2], corners), rows, columns, inner)
    module.call(write, corners, plan)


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


class _Sums:
    """Registers that start at 0, and to each of which products are added."""

    def __init__(self, f: Function, dtype: np.dtype[Any], height: int, width: int) -> None:
        self.f, self.dtype, self.kind = f, dtype, f.type(dtype)
        self.places = {at: f.variable(self.kind) for at in np.ndindex(height, width)}
        f.do(*(f"store {self.kind} zeroinitializer, ptr {x}" for x in self.places.values()))

    def __getitem__(self, at: tuple[int, ...]) -> str:
        return self.f.let(f"load {self.kind}, ptr {self.places[at]}")

    def add(self, at: tuple[int, int], a: str, b: str) -> None:
        total = self.f.intrinsic("fmuladd", self.dtype, a, b, self[at])
        self.f.do(f"store {self.kind} {total}, ptr {self.places[at]}")


@contextmanager
def _tiles(f: Function, at: list[str], plan: _Plan, height: int, width: int) -> Iterator[list[str]]:
    """Repeat the block for each tile. Gives the address of its corner in out, a and b."""
    with (
        nest(f, plan.batch, at) as at,
        f.pieces(plan.columns.size, width) as (left, _),
        f.pieces(plan.rows.size, height) as (top, _),
    ):
        yield moved(f, moved(f, at, plan.columns, left), plan.rows, top)


def _write_rows(f: Function, addresses: list[str], plan: _Plan) -> None:
    """Each row of a tile is a few vectors, to which every k adds a[row, k] * b[k, :]."""
    dtype, _, rows, columns, inner = plan
    f.lanes = min(vector_bytes() // dtype.itemsize, columns.size)
    vectors = _even(-(-columns.size // f.lanes), _SUMS // 6)
    width = min(vectors * f.lanes, columns.size)
    starts = [min(j * f.lanes, width - f.lanes) for j in range(vectors)]
    height = _even(rows.size, min(8, _SUMS * 2 // 3 // vectors))
    with _tiles(f, addresses, plan, height, width) as corner:
        sums = _Sums(f, dtype, height, vectors)
        with nest(f, [inner], corner) as (_, a, b):
            of_b = [f.load(f.at(b, j, dtype.itemsize), dtype, dtype.itemsize) for j in starts]
            for i in range(height):
                factor = f.load(f.at(a, i, rows.strides[1]), dtype)
                for j, vector in enumerate(of_b):
                    sums.add((i, j), factor, vector)
        for i, j in sums.places:
            out = f.at(f.at(corner[0], i, rows.strides[0]), starts[j], columns.strides[0])
            f.store(sums[i, j], out, dtype, columns.strides[0])


def _write_dots(f: Function, addresses: list[str], plan: _Plan) -> None:
    """Each element of a tile is a dot product, taken a vector at a time."""
    dtype, _, rows, columns, inner = plan
    f.lanes = min(vector_bytes() // dtype.itemsize, inner.size)
    height, width = _even(rows.size, 4), _even(columns.size, 3)
    with _tiles(f, addresses, plan, height, width) as corner:
        sums = _Sums(f, dtype, height, width)
        with f.pieces(inner.size, f.lanes) as (k, old):
            _, a, b = moved(f, corner, inner, k)

            def vector(address: str) -> str:
                loaded = f.load(address, dtype, dtype.itemsize)
                return loops.only_new(f, loaded, dtype, old, "zeroinitializer")

            of_a = [vector(f.at(a, i, rows.strides[1])) for i in range(height)]
            of_b = [vector(f.at(b, j, columns.strides[2])) for j in range(width)]
            for i, j in sums.places:
                sums.add((i, j), of_a[i], of_b[j])
        for i, j in sums.places:
            out = f.at(f.at(corner[0], i, rows.strides[0]), j, columns.strides[0])
            loops.store_combined(f, sums[i, j], "add", dtype, out)
