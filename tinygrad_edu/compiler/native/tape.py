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
        depths: dict[Tensor, int] = {}
        runs = defaultdict(list)
        self.places: dict[Any, int] = {}
        self.sources: list[Tensor] = []
        constants = {}
        for node in nodes:
            operands: list[Any] = []
            formula = formula_of(node, (), operands)
            keys = [x if isinstance(x, Tensor) else x.tobytes() for x in operands]
            depth = 0
            for key in keys:
                if key in depths:
                    depth = max(depth, depths[key])
                elif key not in self.places:
                    self.places[key] = len(self.places)
                    if isinstance(key, Tensor):
                        self.sources.append(key)
                    else:
                        constants[self.places[key]] = key
            # Nodes of one depth cannot depend on each other, so they may run in any order.
            depths[node] = depth + 1
            runs[depth, formula].append((node, keys))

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
        for place, bits in constants.items():
            self.registers[place, : len(bits)] = list(bits)

    def play(self, module: Module) -> None:
        f = module.step
        registers = module.fixed(self.registers)
        operands = module.fixed(np.array(self._operands, np.uint32))
        runs = module.fixed(np.array(self._runs, np.int64))
        with f.loop(len(self._runs)) as i:
            run = f.at(runs, i, 4 * 8)
            kind, length, result, operand = (
                f.let(f"load i64, ptr {f.at(run, k, 8)}") for k in range(4)
            )
            results, reads = f.at(registers, result, _WORD), f.at(operands, operand, 4)
            n = f.label()
            cases = " ".join(f"i64 {k}, label %{n}.{k}" for k in self._kinds.values())
            f.do(f"switch i64 {kind}, label %{n}.done [{cases}]")
            for formula, k in self._kinds.items():
                f.do(f"{n}.{k}:")
                _play_run(f, formula, length, registers, reads, results)
                f.do(f"br label %{n}.done")
            f.do(f"{n}.done:")


def _play_run(
    f: Function, formula: Formula, length: str, registers: str, reads: str, results: str
) -> None:
    dtypes = _operand_dtypes(formula)
    with f.loop(length) as i:
        row, values = f.at(reads, i, 4 * len(dtypes)), []
        for k, dtype in enumerate(dtypes):
            place = f.let(f"zext i32 {f.let(f'load i32, ptr {f.at(row, k, 4)}')} to i64")
            values.append(f.load(f.at(registers, place, _WORD), dtype))
        f.store(evaluate(f, formula, iter(values)), f.at(results, i, _WORD), dtype_of(formula))


def _operand_dtypes(formula: Formula) -> list[np.dtype[Any]]:
    if not isinstance(formula, tuple):
        return [formula]
    return [dtype for part in formula[2:] for dtype in _operand_dtypes(part)]
