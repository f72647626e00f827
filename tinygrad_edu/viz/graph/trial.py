"""Watching what a module does to an example, and `summary`, which gives that as a table."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...engine import Shape, Tensor, changed, leaves, map_tree, ops
from ...nn import Module, Sequential, probing
from ...text import DefaultName, for_stdout, printable


class Trial:
    """One call of a module, which leaves the module as it was."""

    def __init__(self, module: Module, example: object) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"Expected a module, such as a net, not a {type(module).__name__}.")
        self.shapes: dict[int, list[Shape]] = {}  # by a module's id: of what its first call gave
        self.parts = module.named_modules()
        arguments = [*map(_as_input, example if isinstance(example, tuple) else [example])]
        self.inputs = _tensors(arguments)
        with probing(module) as undo, changed(tracking=True, modules=()), np.errstate(all="ignore"):
            for part in self.parts.values():
                if "forward" in vars(part):
                    undo.callback(vars(part).update, forward=part.forward)
                vars(part)["forward"] = self._watched(part, part.forward)
                undo.callback(vars(part).pop, "forward", None)
            self.outputs = _tensors(module(*arguments))
        if not self.outputs:
            raise ValueError(f"This {type(module).__name__} gave no tensor. Return its result.")

    def _watched(self, part: Module, forward: Callable[..., object]) -> Callable[..., object]:
        def watched(*inputs: object, **options: object) -> object:
            result = forward(*inputs, **options)
            if isinstance(result, Tensor) and any(result is x for x in inputs):
                result = ops.identity(result).named("same")  # or dropout would leave no trace
            self.shapes.setdefault(id(part), [x.shape for x in _tensors(result)])
            return result

        return watched


def _as_input(argument: object) -> object:
    if isinstance(argument, tuple) and all(isinstance(x, Tensor | np.ndarray) for x in argument):
        return map_tree(_as_input, argument)  # such as an LSTM's state, (h, c)
    if isinstance(argument, Tensor):
        argument = argument.value  # without the graph that made it
    if not isinstance(argument, str | bool | int | None):
        with suppress(TypeError, ValueError):  # such as words, which the module itself looks up
            return Tensor(argument, name=DefaultName("input"))
    return argument


def _tensors(result: object) -> list[Tensor]:
    return list(dict.fromkeys(x for x in leaves(result) if isinstance(x, Tensor)))


def size_of(module: Module) -> int:
    return sum(parameter.size for parameter in module.parameters())


@dataclass(frozen=True)
class Summary:
    """Print it. Each row is a module's path, its class, its output shapes and its parameters."""

    rows: list[tuple[str, str, list[Shape], int]]
    parameters: int
    notes: dict[str, list[str]]  # by path: what a class does not say, such as "relu" or "frozen"

    def __repr__(self) -> str:
        table = [("Layer", "Kind", "Output shape", "Parameters")]
        for path, kind, shapes, size in self.rows:
            outer = sum(path.startswith(f"{other}.") for other, *_ in self.rows)
            gave = ", ".join(map(str, shapes)) or "not called"
            does = printable(", ".join([kind, *self.notes[path]]), 80)
            table.append(("  " * outer + printable(path), does, gave, f"{size:,}"))
        table[-1] = ("Total", *table[-1][1:])
        a, b, c, d = (max(map(len, column)) for column in zip(*table, strict=True))
        head, *body, total = [f"{w:{a}}  {x:{b}}  {y:{c}}  {z:>{d}}" for w, x, y, z in table]
        rule = "─" * len(head)
        return for_stdout("\n".join([head, rule, *body, *[rule] * bool(body), total]))


def summary(module: Module, *, example: object) -> Summary:
    """A table of the module's layers, with the shape that each gives and its parameters.

    example: an input, such as a few rows. A tuple holds several inputs.
    """
    trial = Trial(module, example)
    whole, *parts = [
        (path, type(part).__name__, trial.shapes.get(id(part), []), size_of(part))
        for path, part in trial.parts.items()
    ]
    return Summary([*parts, whole], size_of(module), _notes(trial.parts))


def _notes(parts: dict[str, Module]) -> dict[str, list[str]]:
    """A function in a Sequential, such as tg.relu, is noted at the layer that it follows."""
    notes: dict[int, list[str]] = defaultdict(list)
    for part in reversed(parts.values()):
        owner = part
        for step in part if isinstance(part, Sequential) else [getattr(part, "activation", None)]:
            if isinstance(step, Module):
                owner = step
            elif callable(step):
                name = getattr(step, "__name__", getattr(step, "name", "function"))
                notes[id(owner)].append(name)
        frozen = [not x.requires_grad for x in part.parameters()]
        notes[id(part)] += ["frozen" if all(frozen) else "partly frozen"] * any(frozen)
    return {path: notes[id(part)] for path, part in parts.items()}
