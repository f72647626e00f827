"""The functions of one program, the arrays that they work on, and loops over those arrays."""

import ctypes
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .llvm import Function

_LONG_STEP = 2000  # instructions
OWN = 0  # the slot of the table that stays 0, from which the offsets of our own memory count


class View(NamedTuple):
    """An array in native code.

    `array` is the same view of a NumPy array, so NumPy works out the strides of every slice,
    transpose and broadcast for us. Memory of our own stays put, and is that very array. Inputs and
    outputs move from call to call, so for them it only stands in, and a table has their addresses.
    """

    array: Any
    slot: int = OWN  # in the table
    origin: int = 0  # the address of the array that stands in for the whole input or output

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


Axes = tuple[Axis, ...]


def axes_of(shape: tuple[int, ...], views: Sequence[View]) -> Axes:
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

    def __init__(self, slots: int) -> None:
        self.declarations: set[str] = set()
        self.kept_alive: list[Any] = []  # whatever has its address in the code
        self.table = np.zeros(1 + slots, np.uint64)
        self._step = Function(self.declarations)
        self._numbers: dict[Hashable, int] = {}  # of the functions in `_definitions`
        self._definitions: list[str] = []
        self._calls: list[tuple[int, int]] = []  # not yet in `step`: a number, and its arguments

    @property
    def step(self) -> Function:
        """Ready for the next instruction, which will come after all the calls so far."""
        f = self._step
        if self._calls:
            with f.loop(len(self._calls)) as i:
                number, places = f.record(self.fixed(np.array(self._calls, np.int64)), i, 2)
                function = f.let(f"load ptr, ptr {f.at('@loops', number, 8)}")
                f.do(f"call void {function}(ptr %table, i64 {places})")
            self._calls = []
        return f

    def is_short(self) -> bool:
        """Whether `step` can take more instructions, and still be quick to compile."""
        return len(self._step.lines) < _LONG_STEP

    def address(self, view: View) -> str:
        if view.slot == OWN:
            return _pointer(view.offset)
        start = self.step.let(f"load ptr, ptr {self.step.at('%table', view.slot, 8)}")
        return self.step.at(start, view.offset, 1)

    def own(self, array: Any) -> View:
        self.kept_alive.append(array)
        return View(array)

    def fixed(self, array: Any) -> str:
        """The address of an array that is known when compiling."""
        return self.address(self.own(array))

    def call(self, write: Callable[..., None], views: Sequence[View], *plan: Hashable) -> None:
        """Call the code that `write(f, addresses, *plan)` writes. Equal plans share one function,
        and the calls are only a list. So LLVM sees one step of a recurrent net, however long."""
        number = self._numbers.setdefault((write, plan), len(self._numbers))
        if number == len(self._definitions):
            f = Function(self.declarations)
            start = f.let("inttoptr i64 %places to ptr")
            write(f, [_address_at(f, start, i) for i in range(len(views))], *plan)
            header = f"internal void @loops{number}(ptr %table, i64 %places)"
            self._definitions.append(f.define(header, "void"))
        places = self.own(np.array([(view.slot, view.offset) for view in views], np.int64))
        self._calls.append((number, places.offset))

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
        if view.slot == OWN:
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
        return "\n".join([*sorted(self.declarations), *self._definitions, listed, step])


def _address_at(f: Function, places: str, index: int) -> str:
    slot, offset = f.record(places, index, 2)
    start = f.let(f"load ptr, ptr {f.at('%table', slot, 8)}")
    return f.let(f"getelementptr i8, ptr {start}, i64 {offset}")


def _pointer(address: int) -> str:
    return f"inttoptr (i64 {address} to ptr)"
