"""Where values live.

Inputs and outputs move from call to call, so their addresses are in a table. Its slots are the
inputs, the outputs and the spare outputs. Further slots are memory of our own, which stays put.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import Tensor
from ..program import Program
from .module import View, address_of
from .schedule import read_by


class Memory:
    def __init__(self, program: Program) -> None:
        def borrowed(slot: int, x: Tensor) -> View:
            array = np.empty(x.shape, x.dtype)
            return View(slot, address_of(array), array)

        self.views = {x: borrowed(slot, x) for slot, x in enumerate(program.inputs)}
        self.outputs = [borrowed(len(self.views) + i, x) for i, x in enumerate(program.outputs)]
        self._as_output = dict(zip(program.outputs, self.outputs, strict=True))
        self.first_own = len(self.views) + 2 * len(self.outputs)
        self.own: list[Any] = []
        self._free: dict[int, list[int]] = defaultdict(list)  # slots, by their size in bytes
        self._busy_until: dict[int, int] = {}  # the last task that needs each slot of scratch
        self._release_after: dict[int, list[int]] = defaultdict(list)
        self.last_read: dict[Tensor, int] = {}  # by a task other than the one that makes it
        self._now = 0

    def fixed(self, array: Any) -> View:
        """A slot that is never used for anything else."""
        self.own.append(array)
        return View(self.first_own + len(self.own) - 1, address_of(array), array)

    def scratch(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> View:
        size = math.prod(shape) * dtype.itemsize
        slot = self._free[size].pop() if self._free[size] else self.fixed(_aligned(size)).slot
        self._hold(slot, self._now)
        block = self.own[slot - self.first_own]
        return View(slot, address_of(block), block.view(dtype).reshape(shape))

    def allot(self, node: Tensor, like: Any = None) -> View:
        """Unless it is an output, its axes lie in memory in the order of those of `like`."""
        view = self._as_output.get(node)
        if view is None and like is not None:
            order = np.argsort([-abs(stride) for stride in like.strides], kind="stable")
            view = self.scratch(tuple(node.shape[i] for i in order), node.dtype)
            view = view.through(np.transpose, np.argsort(order))
        self.views[node] = view or self.scratch(node.shape, node.dtype)
        return self.views[node]

    def replace(self, node: Tensor, copy: View) -> None:
        """Let later tasks read `node` from a copy that is in scratch."""
        self.views[node] = copy
        self._hold(copy.slot, self.last_read[node])

    def recycling(self, tasks: list[Any], fused: set[Tensor]) -> Iterator[Any]:
        """Each task in turn. After each, scratch that no later one reads is free for reuse."""
        last_read = self.last_read
        made = [task if isinstance(task, list) else [task] for task in tasks]
        for time, nodes in enumerate(made):
            last_read |= dict.fromkeys(set(read_by(nodes, fused)).difference(nodes), time)
        last_read |= dict.fromkeys(self._as_output, len(tasks))

        for self._now, task in enumerate(tasks):
            yield task
            for node in made[self._now]:
                if node in self.views and self.views[node].slot in self._busy_until:
                    self._hold(self.views[node].slot, last_read.get(node, self._now))
            for slot in self._release_after.pop(self._now, ()):
                if self._busy_until.get(slot) == self._now:
                    del self._busy_until[slot]
                    self._free[self.own[slot - self.first_own].size].append(slot)

    def _hold(self, slot: int, until: int) -> None:
        if until > self._busy_until.get(slot, -1):
            self._busy_until[slot] = until
            self._release_after[until].append(slot)


def _aligned(size: int) -> Any:
    """Bytes that start on a cache line, so that no vector load straddles two."""
    block = np.empty(size + 64, np.uint8)
    start = -address_of(block) % 64
    return block[start : start + size]
