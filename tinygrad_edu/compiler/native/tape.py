"""A large graph of scalars as a tape: a list of numbers for a small interpreter to follow.

LLVM would need minutes for 100,000 instructions. The interpreter has one short loop for each
kind of formula, and the tape is sorted so that like formulas come in long runs.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from ...engine import Tensor
from .formulas import Formula, dtype_of, evaluate, formula_of
from .llvm import Function
from .module import Module

_WORD = 8  # bytes in a register, which holds a number of any type


class Tape:
    """`places` gives the register of each node, and of each of the `sources` that they read."""

    def __init__(self, nodes: list[Any]) -> None:
        depths: dict[Any, int] = {}
        runs = defaultdict(list)
        read: list[Any] = []
        for node in nodes:
            operands: list[Any] = []
            formula = formula_of(node, (), operands)
            keys = [x if isinstance(x, Tensor) else x.tobytes() for x in operands]
            read += keys
            # Nodes of one depth cannot depend on each other, so they may run in any order.
            depths[node] = 1 + max(depths.get(key, 0) for key in keys)
            runs[depths[node], formula].append((node, keys))
        given = [key for key in dict.fromkeys(read) if key not in depths]
        self.sources = [key for key in given if isinstance(key, Tensor)]
        self.places = {key: place for place, key in enumerate(given)}

        self._kinds: dict[Formula, int] = {}
        self._runs: list[tuple[int, int, int, int]] = []  # kind, length, first result and operand
        self._operands: list[int] = []
        for (_, formula), run in sorted(runs.items(), key=lambda item: item[0][0]):
            kind = self._kinds.setdefault(formula, len(self._kinds))
            self._runs.append((kind, len(run), len(self.places), len(self._operands)))
            for node, keys in run:
                self._operands += map(self.places.__getitem__, keys)
                self.places[node] = len(self.places)

        self.registers = np.zeros((len(self.places), _WORD), np.uint8)
        for place, key in enumerate(given):
            if isinstance(key, bytes):  # a constant
                self.registers[place, : len(key)] = list(key)

    def play(self, module: Module) -> None:
        f = module.step
        registers = module.fixed(self.registers)
        operands = module.fixed(np.array(self._operands, np.uint32))
        runs = module.fixed(np.array(self._runs, np.int64))
        with f.loop(len(self._runs)) as i:
            kind, length, result, operand = f.record(runs, i, 4)
            results, reads = f.at(registers, result, _WORD), f.at(operands, operand, 4)
            n = f.label()
            cases = " ".join(f"i64 {k}, label %{n}.{k}" for k in self._kinds.values())
            f.do(f"switch i64 {kind}, label %{n}.done [{cases}]")
            for formula, k in self._kinds.items():
                f.do(f"{n}.{k}:")
                with f.loop(length) as j:
                    value = _computed(f, formula, registers, reads, j)
                    f.store(value, f.at(results, j, _WORD), dtype_of(formula))
                f.do(f"br label %{n}.done")
            f.do(f"{n}.done:")


def _computed(f: Function, formula: Formula, registers: str, reads: str, i: int | str) -> str:
    """Node `i` of a run. Nothing is fused, so each part is an operand, or the cast of one."""
    dtypes = [part[-1] if isinstance(part, tuple) else part for part in formula[2:]]
    row, values = f.at(reads, i, 4 * len(dtypes)), []
    for k, dtype in enumerate(dtypes):
        place = f.let(f"zext i32 {f.let(f'load i32, ptr {f.at(row, k, 4)}')} to i64")
        values.append(f.load(f.at(registers, place, _WORD), dtype))
    return evaluate(f, formula, iter(values))
