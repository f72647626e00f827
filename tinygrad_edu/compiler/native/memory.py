"""Where values live: in an input, in an output, or in a block of scratch that others use later."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...engine import Tensor
from ..program import Program
from .module import Module, View, address_of


class Memory:
    """The table has a slot for each input, then for each output, and then for each spare output."""

    def __init__(self, module: Module, program: Program, last_read: dict[Tensor, int]) -> None:
        self.module, self.last_read = module, last_read
        self.views = {x: _stand_in(x, slot) for slot, x in enumerate(program.inputs, 1)}
        first = 1 + len(program.inputs)
        self.outputs = [_stand_in(x, slot) for slot, x in enumerate(program.outputs, first)]
        self._as_output = dict(zip(program.outputs, self.outputs, strict=True))
        self._free: dict[int, list[Any]] = defaultdict(list)  # blocks, by their size in bytes
        self._busy: dict[int, list[Any]] = defaultdict(list)  # by the last task that reads them
        self.now = 0  # the number of the task in hand

    def allot(self, node: Tensor) -> View:
        """Room for `node`, in row order."""
        self.views[node] = self._as_output.get(node) or self.scratch(node)
        return self.views[node]

    def next_task(self) -> None:
        """What no later task reads is now free."""
        for block in self._busy.pop(self.now, ()):
            self._free[block.size].append(block)
        self.now += 1

    def scratch(self, node: Tensor) -> View:
        """Room of its size, for as long as `node` is read."""
        size = node.size * node.dtype.itemsize
        block = self._free[size].pop() if self._free[size] else _aligned(size)
        self._busy[self.last_read[node]].append(block)
        return self.module.own(block.view(node.dtype).reshape(node.shape))


def _stand_in(x: Tensor, slot: int) -> View:
    array = np.empty(x.shape, x.dtype)
    return View(array, slot, address_of(array))


def _aligned(size: int) -> Any:
    """Bytes that start on a cache line, so that no vector load straddles two."""
    block = np.empty(size + 64, np.uint8)
    start = -address_of(block) % 64
    return block[start : start + size]
