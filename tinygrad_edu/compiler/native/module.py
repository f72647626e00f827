"""The functions of one program, the arrays that they work on, and loops over those arrays."""

import ctypes
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .llvm import Function

Place = tuple[int, int]  # a slot of the table, and the bytes from there


class View(NamedTuple):
    """An array in native code: some of the memory of one slot (see memory.py).

    `array` is the same view of a NumPy array, so NumPy works out the strides of every slice,
    transpose and broadcast for us. Its contents mean nothing.
    """

    slot: int
    origin: int  # the address of the NumPy array that stands for the whole slot
    array: Any

    def through(self, function: Callable[..., Any], *args: Any, **options: Any) -> "View":
        return self._replace(array=function(self.array, *args, **options))

    def at(self, key: tuple[Any, ...]) -> "View":
        """Basic indexing. With ..., NumPy gives a view even of a single element."""
        return self._replace(array=self.array[key if ... in key else (*key, ...)])

    @property
    def offset(self) -> int:
        return address_of(self.array) - self.origin


def address_of(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


class Axis(NamedTuple):
    """One loop: its length, and the bytes that it steps by in each array."""

    size: int
    strides: tuple[int, ...]


def axes_of(shape: tuple[int, ...], views: Sequence[View]) -> tuple[Axis, ...]:
    """The loops that cover `shape`, outermost first. Short steps go inside, and axes that lie end
    to end in every array become one."""
    arrays = [view.array for view in views]
    axes = [
        Axis(size, tuple(x.strides[i] if -i <= x.ndim and x.shape[i] > 1 else 0 for x in arrays))
        for i, size in enumerate(shape, -len(shape))
        if size > 1
    ]
    axes.sort(key=lambda axis: -max(map(abs, axis.strides)))
    merged: list[Axis] = []
    for size, strides in axes:
        if merged and merged[-1].strides == tuple(stride * size for stride in strides):
            size *= merged.pop().size
        merged.append(Axis(size, strides))
    return tuple(merged)


def moved(f: Function, addresses: Sequence[str], axis: Axis, steps: int | str) -> list[str]:
    return [f.at(at, steps, stride) for at, stride in zip(addresses, axis.strides, strict=True)]


@contextmanager
def nest(f: Function, axes: Iterable[Axis], addresses: list[str]) -> Iterator[list[str]]:
    """Repeat the block at each place along `axes`. Gives that place's address in each array."""
    with ExitStack() as loops:
        for axis in axes:
            addresses = moved(f, addresses, axis, loops.enter_context(f.loop(axis.size)))
        yield addresses


class Module:
    """The function `step`, which is given the table of addresses, and the loops that it calls."""

    def __init__(self, slots_in_table: int) -> None:
        self.declarations: set[str] = set()
        self.kept_alive: list[Any] = []  # whatever has its address in the code
        self.table = np.zeros(slots_in_table + 1, np.uint64)  # the last stays 0
        self._step = Function(self.declarations)
        self._slots_in_table = slots_in_table
        self._numbers: dict[Hashable, int] = {}  # of the functions in `_definitions`
        self._definitions: list[str] = []
        self._calls: list[tuple[int, list[Place]]] = []  # not yet in `step`

    @property
    def step(self) -> Function:
        """Ready for the next instruction, which will come after all the calls so far."""
        if self._calls:
            calls = self.fixed(np.array([(n, len(at)) for n, at in self._calls], np.int64))
            places = self.fixed(np.array([x for _, at in self._calls for x in at], np.int64))
            room = self.fixed(np.empty(max(len(at) for _, at in self._calls), np.int64))
            arguments = f"ptr %table, i64 {len(self._calls)}, ptr {calls}, ptr {places}, ptr {room}"
            self._step.do(f"call void @call_each({arguments})")
            self._calls = []
        return self._step

    def address(self, view: View) -> str:
        if view.slot >= self._slots_in_table:
            return _pointer(address_of(view.array))
        start = self.step.let(f"load ptr, ptr {self.step.at('%table', view.slot, 8)}")
        return self.step.at(start, view.offset, 1)

    def _place(self, view: View) -> Place:
        zero = self._slots_in_table
        return (view.slot, view.offset) if view.slot < zero else (zero, address_of(view.array))

    def fixed(self, array: Any) -> str:
        """The address of an array that is known when compiling."""
        self.kept_alive.append(array)
        return _pointer(address_of(array))

    def call(self, write: Callable[..., None], views: Sequence[View], *plan: Hashable) -> None:
        """Call the code that `write(f, addresses, *plan)` writes. Equal plans share one function,
        and the calls are only a list. So LLVM sees one step of a recurrent net, however long."""
        number = self._numbers.setdefault((write, plan), len(self._numbers))
        if number == len(self._definitions):
            f = Function(self.declarations)
            places = (f.at("%addresses", i, 8) for i in range(len(views)))
            write(f, [f.let(f"load ptr, ptr {place}") for place in places], *plan)
            header = f"internal void @loops{number}(ptr %addresses)"
            self._definitions.append(f.define(header, "void"))
        self._calls.append((number, list(map(self._place, views))))

    def copy_scalars(self, pairs: list[tuple[View, View]]) -> None:
        """Each target from its source. One loop reads the places from a list, however long."""
        f = self.step
        for size in sorted({target.array.itemsize for target, _ in pairs}):
            rows = [self._place(a) + self._place(b) for a, b in pairs if a.array.itemsize == size]
            with f.loop(len(rows)) as i:
                row = f.at(self.fixed(np.array(rows, np.int64)), i, 4 * 8)
                target, source = (_address_at(f, row, k) for k in range(2))
                f.store(f.load(source, np.dtype(f"u{size}")), target, np.dtype(f"u{size}"))

    def call_python(self, job: Callable[..., bool], views: Sequence[View]) -> None:
        """Call `job` on the views, as NumPy arrays. The step fails unless it returns True. What
        it raises reaches our caller."""
        finders = list(map(self._finder, views))
        function = np.errstate(all="ignore")(lambda: job(*(find() for find in finders)))
        self.kept_alive.append(function)
        f, api = self.step, ctypes.pythonapi
        call, release = (
            _pointer(ctypes.cast(entry, ctypes.c_void_p).value or 0)
            for entry in (api.PyObject_CallNoArgs, api.Py_DecRef)
        )
        answer = f.let(f"call ptr {call}(ptr {_pointer(id(function))})")
        f.do(f"call void {release}(ptr {answer})")
        f.return_if(f.let(f"icmp ne ptr {answer}, {_pointer(id(True))}"), "i1 false")

    def _finder(self, view: View) -> Callable[[], Any]:
        """Our own memory stays put. An input or output is wherever the table says at the time."""
        if view.slot >= self._slots_in_table:
            return lambda: view.array
        table, slot, offset = self.table, view.slot, view.offset
        layout = view.array.__array_interface__

        def find() -> Any:
            here = layout | {"data": (int(table[slot]) + offset, False)}
            return np.asarray(SimpleNamespace(__array_interface__=here))

        return find

    def assembly(self) -> str:
        step = self.step.define("internal i1 @step(ptr noalias %table)", "i1 true")
        names = [f"ptr @loops{number}" for number in self._numbers.values()]
        listed = f"@loops = internal constant [{len(names)} x ptr] [{', '.join(names)}]"
        parts = [*self._definitions, listed, _call_each(Function(self.declarations)), step]
        return "\n".join([*sorted(self.declarations), *parts])


def _call_each(f: Function) -> str:
    """A call is a function's number, and how many of the places are its own."""
    next_place = f.variable("ptr")
    f.do(f"store ptr %places, ptr {next_place}")
    with f.loop("%count") as i:
        own = f.let(f"load ptr, ptr {next_place}")
        number, arrays = f.record("%calls", i, 2)
        with f.loop(arrays) as k:
            f.do(f"store ptr {_address_at(f, own, k)}, ptr {f.at('%addresses', k, 8)}")
        f.do(f"store ptr {f.at(own, arrays, 2 * 8)}, ptr {next_place}")
        function = f.let(f"load ptr, ptr {f.at('@loops', number, 8)}")
        f.do(f"call void {function}(ptr %addresses)")
    parameters = "ptr %table, i64 %count, ptr %calls, ptr %places, ptr %addresses"
    return f.define(f"internal void @call_each({parameters})", "void")


def _address_at(f: Function, places: str, index: int | str) -> str:
    slot, offset = f.record(places, index, 2)
    start = f.let(f"load ptr, ptr {f.at('%table', slot, 8)}")
    return f.let(f"getelementptr i8, ptr {start}, i64 {offset}")


def _pointer(address: int) -> str:
    return f"inttoptr (i64 {address} to ptr)"
