"""The call from Python into native code, and the loop over training steps."""

import ctypes
import sys
from collections import Counter
from functools import cached_property
from itertools import starmap
from threading import RLock
from typing import Any

import numpy as np

from ...engine import TraceError
from ..numpy_backend import NumPyKernel
from ..program import Program
from .codegen import Generator
from .llvm import Function, compile_module
from .lowering import LOWERINGS
from .module import Module, address_of

# An array keeps the address of its data, and a NumPy scalar its value, just after the header
# that every Python object has. Reading them there saves a microsecond for each argument.
_HEADER = object.__basicsize__
_FLAGS = _HEADER + 6 * 8  # an array's; the lowest bit says that it is in row order
_TUPLE_ITEMS = tuple.__basicsize__
_SLOW_TO_WRITE = 500  # nodes; the source of a larger program waits until it is wanted
_STRIDED = -1  # the answer to an array that is not in row order


def check_layouts() -> None:
    """Neither Python nor NumPy promises those places, so look before native code relies on them."""

    def holds(thing: Any, offset: int, expected: Any) -> bool:
        wanted = bytes(expected.tobytes())
        inside = offset + len(wanted) <= thing.__sizeof__()
        return inside and ctypes.string_at(id(thing) + offset, len(wanted)) == wanted

    table = np.ones((2, 3))
    scalars = np.float64(0.1), np.float32(0.1), np.int64(-7), np.uint8(7), np.True_
    if not (
        (sys.implementation.name, sys.maxsize, sys.byteorder) == ("cpython", 2**63 - 1, "little")
        and holds(scalars, _TUPLE_ITEMS, np.array([*map(id, scalars)], np.uint64))
        and holds(table, _HEADER, np.uint64(address_of(table)))
        and all(holds(x, _FLAGS, np.int32(x.flags.num)) for x in (table, table.T))
        and all(holds(x, _HEADER, x) for x in scalars)
    ):
        raise ImportError(
            "This build of Python or NumPy does not keep its numbers where native code looks for "
            'them. Use backend="numpy".'
        )


check_layouts()


class NativeKernel:
    """Does what the NumPy back end does. If a check fails, that one runs, and raises the error."""

    def __init__(self, program: Program) -> None:
        self._program = program
        if len(program.nodes) < _SLOW_TO_WRITE:
            _ = self._reference  # now, so as not to keep the trace's arrays
        program = program.rewritten(LOWERINGS)
        if any(node.dtype.char == "e" for node in program.nodes):
            raise TraceError("Native code has no float16. Convert the input to float32 first.")
        self._holders, self._places = _output_holders(program)
        module = Generator(program).module
        entry = _entry(module, program, self._holders, self._places)
        self._kept_alive = module.kept_alive
        self._engine = compile_module(f"{module.assembly()}\n{entry}")
        signature = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_int64)
        self._entry: Any = signature(self._engine.get_function_address("entry"))
        self._lock = RLock()  # all calls share one table and one set of scratch memory

    @cached_property
    def _reference(self) -> NumPyKernel:
        return NumPyKernel(vars(self).pop("_program"))

    @property
    def source(self) -> str:
        return self._reference.source

    def run(self, values: list[Any]) -> Any:
        holders = [*starmap(np.empty, self._holders)]
        with self._lock:
            done = self._entry((*values, *holders, *holders), 1)
        if done == _STRIDED:
            return self.run(_in_row_order(values))
        return self._outputs(holders) if done else self._reference.run(values)

    def repeat(self, values: list[Any], steps: int) -> tuple[int, Any]:
        """Take training steps until a check fails. Return how many, and the last outputs."""
        odd, even = ([*starmap(np.empty, self._holders)] for _ in range(2))
        with self._lock:
            done = self._entry((*_in_row_order(values), *odd, *even), steps)
        if not done:
            return self._reference.repeat(values, 1)
        return done, self._outputs(odd if done % 2 else even)

    def _outputs(self, holders: list[Any]) -> list[Any]:
        return [holders[h] if i is None else holders[h][i] for h, i in self._places]


def _in_row_order(values: list[Any]) -> list[Any]:
    return [np.ascontiguousarray(x) if x.shape else x for x in values]


def _output_holders(program: Program) -> tuple[list[Any], list[tuple[int, int | None]]]:
    """The shape and dtype of each array to be filled, and where in them each output lies.

    Scalars of one dtype share an array.
    """
    scalars = Counter(x.dtype for x in program.outputs if not x.shape)
    holders: list[Any] = [((n,), dtype) for dtype, n in scalars.items()]
    places: list[tuple[int, int | None]] = []
    for x in program.outputs:
        if x.shape:
            places.append((len(holders), None))
            holders.append((x.shape, x.dtype))
        else:
            scalars[x.dtype] -= 1
            places.append((list(scalars).index(x.dtype), scalars[x.dtype]))
    return holders, places


def _entry(module: Module, program: Program, holders: list[Any], places: Any) -> str:
    """entry((*inputs, *holders, *spare holders), steps), which returns the steps completed."""
    n_in, n_out = len(program.inputs), len(program.outputs)
    table = module.fixed(module.table[1:])  # from the slot of the first input
    plan = [(i, bool(x.shape), 0) for i, x in enumerate(program.inputs)]
    for first in (n_in, n_in + len(holders)):
        plan += [(first + h, True, (i or 0) * holders[h][1].itemsize) for h, i in places]

    f, no_flags = Function(module.declarations), module.fixed(np.array(1, np.int32))
    with f.loop(len(plan)) as slot:
        item, is_array, offset = f.record(module.fixed(np.array(plan, np.int64)), slot, 3)
        argument = f.let(f"load ptr, ptr {f.at(f.at('%arguments', _TUPLE_ITEMS, 1), item, 8)}")
        body = f.at(argument, _HEADER, 1)
        is_array, data = f.let(f"trunc i64 {is_array} to i1"), f.let(f"load ptr, ptr {body}")
        start = f.let(f"select i1 {is_array}, ptr {data}, ptr {body}")
        flags = f.let(f"select i1 {is_array}, ptr {f.at(argument, _FLAGS, 1)}, ptr {no_flags}")
        in_order = f.let(f"trunc i32 {f.let(f'load i32, ptr {flags}')} to i1")
        f.return_if(f.let(f"xor i1 {in_order}, true"), f"i64 {_STRIDED}")
        f.do(f"store ptr {f.at(start, offset, 1)}, ptr {f.at(table, slot, 8)}")

    with f.loop("%steps") as done:
        succeeded = f.let(f"call i1 @step(ptr {module.fixed(module.table)})")
        f.return_if(f.let(f"xor i1 {succeeded}, true"), f"i64 {done}")
        if program.carried:
            # This step's outputs are the next one's inputs, and it writes to the spare set.
            with f.loop(n_out) as k:
                output, spare = (f.at(f.at(table, n, 8), k, 8) for n in (n_in, n_in + n_out))
                written, free = (f.let(f"load ptr, ptr {at}") for at in (output, spare))
                f.do(f"store ptr {free}, ptr {output}", f"store ptr {written}, ptr {spare}")
            with f.loop(program.carried) as k:
                written = f.let(f"load ptr, ptr {f.at(f.at(table, n_in + n_out + 1, 8), k, 8)}")
                f.do(f"store ptr {written}, ptr {f.at(table, k, 8)}")
    return f.define("i64 @entry(ptr %arguments, i64 %steps)", "i64 %steps")
