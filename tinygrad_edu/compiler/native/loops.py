"""Arrays in native code, and nests of loops over them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from .llvm import Function


class View(NamedTuple):
    """An array in native code: some of the memory whose address is in a slot of the table.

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


@contextmanager
def each_element(
    f: Function, shape: tuple[int, ...], views: Sequence[View], pointer: Callable[[int], str]
) -> Iterator[list[str]]:
    """Repeat the block for each element of `shape`. Gives that element's address in each view."""
    arrays = [np.broadcast_to(view.array, shape) if shape else view.array for view in views]
    addresses = [f.at(pointer(view.slot), view.offset, 1) for view in views]
    with ExitStack() as loops:
        for size, strides in _merged_axes(shape, arrays):
            counter = loops.enter_context(f.loop(size))
            addresses = [f.at(at, counter, n) for at, n in zip(addresses, strides, strict=True)]
        yield addresses


def _merged_axes(shape: tuple[int, ...], arrays: list[Any]) -> list[tuple[int, list[int]]]:
    """Each loop's length and strides, outermost first: short steps go inside, where they can be
    vectorised, and axes that lie end to end in every array become one."""
    axes = [(n, [array.strides[i] for array in arrays]) for i, n in enumerate(shape) if n > 1]
    axes.sort(key=lambda axis: -max(map(abs, axis[1])))
    merged: list[tuple[int, list[int]]] = []
    for size, strides in axes:
        if merged and merged[-1][1] == [stride * size for stride in strides]:
            size *= merged.pop()[0]
        merged.append((size, strides))
    return merged


class Module:
    """The function `step`, which is given the table of addresses, and the loops that it calls."""

    def __init__(self) -> None:
        self.declarations: set[str] = set()
        self.step = Function(self.declarations)
        self.kept_alive: list[Any] = []  # arrays whose addresses are in the code
        self._loops: dict[str, str] = {}  # by their text, so that like layers share their code

    def pointer(self, slot: int) -> str:
        return self.step.let(f"load ptr, ptr {self.step.at('%table', slot, 8)}")

    def fixed(self, array: Any) -> str:
        """The address of an array that is known when compiling."""
        self.kept_alive.append(array)
        return f"inttoptr (i64 {address_of(array)} to ptr)"

    @contextmanager
    def loops(
        self, shape: tuple[int, ...], views: Sequence[View]
    ) -> Iterator[tuple[Function, list[str]]]:
        """Loops in a function of their own, which can promise LLVM that slots do not overlap."""
        if math.prod(shape) == 1:
            with each_element(self.step, shape, views, self.pointer) as addresses:
                yield self.step, addresses
            return
        f = Function(self.declarations)
        names = {slot: f"%p{i}" for i, slot in enumerate(dict.fromkeys(v.slot for v in views))}
        with each_element(f, shape, views, names.__getitem__) as addresses:
            yield f, addresses
        parameters = ", ".join(f"ptr noalias {name}" for name in names.values())
        inlining = "noinline" if math.prod(shape) > 64 else ""
        text = f.define(f"internal void @NAME({parameters}) {inlining}", "void")
        name = self._loops.setdefault(text, f"@loops{len(self._loops)}")
        self.step.do(f"call void {name}({', '.join(f'ptr {self.pointer(s)}' for s in names)})")

    def assembly(self) -> str:
        loops = [text.replace("@NAME", name) for text, name in self._loops.items()]
        step = self.step.define("internal i1 @step(ptr noalias %table)", "i1 true")
        return "\n".join([*sorted(self.declarations), *loops, step])
