"""Matrix products too small to repay a call to BLAS, a tile of the result at a time."""

from collections.abc import Iterator
from typing import Any

from .llvm import Function, type_of, vector_bytes
from .loops import Module, View

LARGEST = 100_000  # multiplications
_TILE_ROWS, _TILE_BYTES = 4, 2 * vector_bytes()  # so that the sums stay in eight registers


def multiply(module: Module, a: View, b: View, out: View) -> None:
    """out = a @ b, where the rows of `b` and of `out` are contiguous."""
    rows, columns = out.array.shape[-2:]
    for top, tiles_down, height in _tiles(rows, _TILE_ROWS):
        for left, tiles_across, width in _tiles(columns, _TILE_BYTES // out.array.itemsize):
            down = slice(top, top + tiles_down * height, height)
            across = slice(left, left + tiles_across * width, width)
            target = out.at((..., down, across))
            corners = [target, a.at((..., down, slice(1))), b.at((..., slice(1), across))]
            with module.loops(target.array.shape, corners) as (f, addresses):
                _tile(f, addresses, a.array, b.array, out.array, height, width)


def _tiles(length: int, size: int) -> Iterator[tuple[int, int, int]]:
    """The start, number and size of the whole tiles, and then of one for what is left."""
    whole, rest = divmod(length, size)
    if whole:
        yield 0, whole, size
    if rest:
        yield whole * size, 1, rest


def _tile(
    f: Function, addresses: list[str], a: Any, b: Any, out: Any, height: int, width: int
) -> None:
    """Each row of the tile is one vector, to which every k adds a[row, k] * b[k, :]."""
    at_out, at_a, at_b = addresses
    number = type_of(out.dtype)
    vector = f"<{width} x {number}>"
    sums = [f.variable(vector) for _ in range(height)]
    f.do(*(f"store {vector} zeroinitializer, ptr {total}" for total in sums))
    with f.loop(a.shape[-1]) as k:
        row_of_b = f.let(f"load {vector}, ptr {f.at(at_b, k, b.strides[-2])}, align 1")
        for row, total in enumerate(sums):
            factor = f.load(f.at(f.at(at_a, row, a.strides[-2]), k, a.strides[-1]), a.dtype)
            first = f.let(f"insertelement {vector} poison, {number} {factor}, i32 0")
            repeated = f.let(
                f"shufflevector {vector} {first}, {vector} poison, <{width} x i32> zeroinitializer"
            )
            term = f.let(f"fmul contract {vector} {repeated}, {row_of_b}")
            so_far = f.let(f"load {vector}, ptr {total}")
            f.do(f"store {vector} {f.let(f'fadd contract {vector} {so_far}, {term}')}, ptr {total}")
    for row, total in enumerate(sums):
        result = f.let(f"load {vector}, ptr {total}")
        f.do(f"store {vector} {result}, ptr {f.at(at_out, row, out.strides[-2])}, align 1")
