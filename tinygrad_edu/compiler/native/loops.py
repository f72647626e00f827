"""A formula over strided arrays. One axis is taken a whole vector at a time."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from .formulas import Formula, apply, evaluate, one_at_a_time
from .llvm import Function, Variable, vector_bytes
from .module import Axes, Axis, Module, View, axes_of, moved, nest

_INT, _ONE_PLACE = np.dtype(np.int32), 8  # so few elements are not worth a call


class _Plan(NamedTuple):
    """All that the code of one nest of loops depends on. The output is the first array."""

    axes: Axes
    dtypes: tuple[np.dtype[Any], ...]  # of the arrays
    formula: Formula
    operands: tuple[Any, ...]  # a constant's type and bytes, or an array's number
    combine: str | None = None  # how to join the values that meet where the output is broadcast
    onto: bool = False  # they also join what it holds, as in out += formula
    in_order: bool = False  # each element may need the one before it


def fill(module: Module, out: View, formula: Formula, sources: list[Any], **how: Any) -> None:
    """out = formula, which reads `sources`: views and constants. `how` is the rest of a _Plan."""
    if out.array.size:
        distinct = {id(x): x for x in (out, *sources) if isinstance(x, View)}
        views, number = list(distinct.values()), {key: i for i, key in enumerate(distinct)}
        axes, dtypes = axes_of(out.array.shape, views), tuple(x.array.dtype for x in views)
        operands = (
            number[id(x)] if isinstance(x, View) else (x.dtype, x.tobytes()) for x in sources
        )
        plan = _Plan(axes, dtypes, formula, tuple(operands), **how)
        if out.array.size <= _ONE_PLACE and module.is_short():
            _write(module.step, list(map(module.address, views)), plan)
        else:
            module.call(_write, views, plan)


def _write(f: Function, addresses: list[str], plan: _Plan) -> None:
    across, lanes = _vector_axis(plan)
    others = [axis for axis in plan.axes if axis is not across]
    dtype, combine, stride = plan.dtypes[0], plan.combine, across.strides[0]
    with f.with_lanes(lanes), ExitStack() as loops:
        addresses = loops.enter_context(nest(f, (x for x in others if x.strides[0]), addresses))
        old: int | str = 0  # the lanes that an earlier vector has dealt with
        if stride:
            addresses, old = loops.enter_context(_vectors(f, across, addresses))
        if combine is None:
            f.store(_value(f, addresses, across, plan), addresses[0], dtype, stride)
            return

        nothing = f.constant(neutral(combine, dtype))
        total = Variable(f, dtype, f.load(addresses[0], dtype, stride) if plan.onto else nothing)
        with ExitStack() as inner:
            at = inner.enter_context(nest(f, (x for x in others if not x.strides[0]), addresses))
            if not stride:
                at, old = inner.enter_context(_vectors(f, across, at))
            value = _value(f, at, across, plan)
            if plan.onto or not stride:
                value = _only_new(f, value, dtype, old, nothing)
            total.set(apply(f, combine, dtype, total.get(), value))
        if stride:
            f.store(total.get(), addresses[0], dtype, stride)
        else:
            _store_combined(f, total.get(), combine, dtype, addresses[0])


def _value(f: Function, addresses: list[str], across: Axis, plan: _Plan) -> str:
    arrays = list(zip(addresses, plan.dtypes, across.strides, strict=True))
    values = (
        f.load(*arrays[x]) if isinstance(x, int) else f.constant(np.frombuffer(x[1], x[0])[0])
        for x in plan.operands
    )
    return evaluate(f, plan.formula, values)


@contextmanager
def _vectors(f: Function, axis: Axis, at: list[str]) -> Iterator[tuple[list[str], int | str]]:
    with f.pieces(axis.size, f.lanes) as (start, old):
        yield moved(f, at, axis, start), old


def _vector_axis(plan: _Plan) -> tuple[Axis, int]:
    """The axis along which vectors cost least, and their number of lanes."""
    if not plan.axes or plan.in_order or one_at_a_time(plan.formula):
        return Axis(1, (0,) * len(plan.dtypes)), 1
    floats = [dtype.itemsize for dtype in plan.dtypes if dtype.kind == "f"]
    most = vector_bytes() // (min(floats) if floats else 8)
    terms = math.prod(axis.size for axis in plan.axes if not axis.strides[0])

    def cost(axis: Axis) -> float:
        """For each element, counted in loads and stores."""
        lanes = min(most, axis.size)
        steps = [stride / x.itemsize for stride, x in zip(axis.strides, plan.dtypes, strict=True)]
        reading = sum(1 if step in (0, 1) else 3 if step == 2 else lanes for step in steps[1:])
        vectors = -(-axis.size // lanes) / axis.size
        if not steps[0]:
            return (2 + reading) * vectors + 2 * math.log2(lanes) / terms
        return (2 + reading + (1 if steps[0] == 1 else 2 * lanes) / terms) * vectors

    best = min(reversed(plan.axes), key=cost)
    # A vector may span a few registers. A total then need not wait for each addition in turn, and
    # a short axis needs no loop.
    if best.size <= (4 if plan.combine else 2) * most:
        return best, best.size
    return best, 4 * most if plan.combine else most


def _only_new(f: Function, value: str, dtype: np.dtype[Any], old: int | str, nothing: str) -> str:
    """`value`, with `nothing` in the first `old` lanes, which must not count twice."""
    if not old:
        return value
    lanes = f"<{', '.join(f'i32 {i}' for i in range(f.lanes))}>"
    first_new = f.spread(f.let(f"trunc i64 {old} to i32"), "i32")
    return apply(f, "where", dtype, apply(f, "less", _INT, lanes, first_new), nothing, value)


def _store_combined(f: Function, vector: str, combine: str, dtype: np.dtype[Any], at: str) -> None:
    """Join the lanes of `vector` into one number, by folding it in half again and again."""
    with f.with_lanes(f.lanes):
        while f.lanes > 1:
            kind, nothing = f.type(dtype), f.constant(neutral(combine, dtype))
            half = -(-f.lanes // 2)
            if half == 1:
                a, b = (f.let(f"extractelement {kind} {vector}, i32 {i}") for i in (0, 1))
            else:
                a, b = (f.shuffle(kind, vector, nothing, range(i, i + half)) for i in (0, half))
            f.lanes = half
            vector = apply(f, combine, dtype, a, b)
        f.store(vector, at, dtype)


def neutral(combine: str, dtype: np.dtype[Any]) -> Any:
    """The number that `combine` leaves any other alone with, as 0 for a sum."""
    if combine not in ("maximum", "minimum"):
        return dtype.type(combine == "multiply")
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).min if combine == "maximum" else np.iinfo(dtype).max)
    if dtype.kind == "b":
        return np.bool_(combine == "minimum")
    return dtype.type(-np.inf if combine == "maximum" else np.inf)


def each_row(module: Module, matrix: View, rows: View, picked: View, adding: bool) -> None:
    """picked = matrix[rows] or, the other way, matrix[rows] += picked."""
    if picked.array.size:
        target, source = (matrix, picked) if adding else (picked, matrix)
        dtype, strides = matrix.array.dtype, (target.array.strides[-1], source.array.strides[-1])
        row = (Axis(picked.array.shape[-1], strides),) * (picked.array.shape[-1] > 1)
        plan = _Plan(row, (dtype, dtype), dtype, (1,), "add" if adding else None, adding)
        views = [rows, picked.at((..., 0)), matrix.at((0, 0))]
        axes = axes_of(rows.array.shape, views)
        module.call(_write_rows, views, axes, matrix.array.strides[0], plan)


def _write_rows(f: Function, addresses: list[str], axes: Axes, row_bytes: int, plan: _Plan) -> None:
    with nest(f, axes, addresses) as (row, picked, matrix):
        in_matrix = f.at(matrix, f.load(row, np.dtype(np.int64)), row_bytes)
        _write(f, [in_matrix, picked] if plan.onto else [picked, in_matrix], plan)
