"""A large graph of scalars as a tape: lists of numbers for a few short loops to follow.

LLVM would need minutes for 100,000 instructions. There is one loop for each kind of formula, and
the tape is sorted so that like formulas come in long runs.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from ...engine import Tensor
from . import loops
from .formulas import Formula, dtype_of, evaluate, formula_of
from .llvm import Function
from .memory import Memory
from .module import Module, View

_WORD = 8  # bytes in a register, which holds a number of any type


def play(module: Module, memory: Memory, nodes: list[Any]) -> None:
    """Each node, and each tensor or constant that they read, gets a register."""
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
    places = {key: place for place, key in enumerate(given)}
    registers = module.own(np.zeros((len(given) + len(nodes), _WORD), np.uint8))

    def register(x: Tensor) -> View:
        return View(registers.array[places[x], : x.dtype.itemsize].view(x.dtype).reshape(()))

    for key in given:
        if isinstance(key, Tensor):
            loops.fill(module, register(key), key.dtype, [memory.views[key]])
        else:
            registers.array[places[key], : len(key)] = list(key)
    for (_, formula), run in sorted(runs.items(), key=lambda item: item[0][0]):
        tape = np.array([len(run), *(places[key] for _, keys in run for key in keys)], np.int32)
        module.call(_write, [module.own(tape), registers, registers.at((len(places),))], formula)
        places |= {node: place for place, (node, _) in enumerate(run, len(places))}
    memory.views |= {x: register(x) for x in nodes if x in memory.last_read}


def _write(f: Function, addresses: list[str], formula: Formula) -> None:
    """A run's tape has its length, and then the register of each operand of each node."""
    tape, registers, results = addresses
    # Nothing is fused, so each part is an operand, or the cast of one.
    dtypes = [part[-1] if isinstance(part, tuple) else part for part in formula[2:]]

    def number(at: str) -> str:
        return f.let(f"zext i32 {f.let(f'load i32, ptr {at}')} to i64")

    with f.loop(number(tape)) as i:
        row = f.at(f.at(tape, 1, 4), i, 4 * len(dtypes))
        places = (f.at(registers, number(f.at(row, k, 4)), _WORD) for k in range(len(dtypes)))
        value = evaluate(f, formula, map(f.load, places, dtypes))
        f.store(value, f.at(results, i, _WORD), dtype_of(formula))
