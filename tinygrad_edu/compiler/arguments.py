"""Sort a call's arguments into three kinds.

Arrays and tensors become inputs of the program, and may hold other values at the next call.
Flags, words and objects are fixed: another one needs another trace.
Plain numbers, lists of numbers and tables are *loose*. A tensor could stand in for one, but does
not always mean the same: `a + b` joins two lists. meaning.py tries both, and compares.
"""

import inspect
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from ..engine import Tensor, is_branch, map_tree, to_array
from .conditions import contents, same

_READY = {np.dtype(name) for name in ("float64", "float32", "int64", "bool")}


def _is_array(x: Any) -> bool:
    if isinstance(x, Tensor):
        return not x.requires_grad
    return (type(x) is np.ndarray or isinstance(x, np.generic)) and x.dtype.kind in "fiub"


def is_number(x: Any) -> bool:
    return type(x) in (int, float)


def _is_loose(x: Any) -> bool:
    is_data = hasattr(type(x), "__array__") and not isinstance(x, Tensor | str)
    return is_number(x) or is_data or type(x) in (list, tuple)


class _Fixed:
    def __init__(self, x: Any) -> None:
        self.x = x

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Fixed):
            return False
        # Each mention of `net.forward` makes a new method object.
        return same(self.x, other.x) or (inspect.ismethod(self.x) and self.x == other.x)


class Arguments:
    """`arrays` and `loose` are in the order of the call. `layout` describes everything else."""

    def __init__(self, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.args, self.options = args, options
        self.arrays: list[Any] = []
        self.loose: list[Any] = []
        self.fixed: list[Any] = []
        self.layout = self._split((*args, options) if options else args)

    def _split(self, items: Any) -> list[Any]:
        layout: list[Any] = []
        for x in items:
            if type(x) is np.ndarray and x.dtype in _READY and x.ndim:
                self.arrays.append(x)
                layout.append(None)
            elif _is_array(x):
                self.arrays.append(x.value if isinstance(x, Tensor) else to_array(x))
                layout.append(None)
            elif is_branch(x):
                keys, parts = (list(x), x.values()) if isinstance(x, dict) else (None, x)
                layout.append((type(x), x is self.options, keys, self._split(parts)))
            elif _is_loose(x):
                self.loose.append(x)
                layout.append(type(x))
            else:
                self.fixed.append(x)
                layout.append(_Fixed(x))
        return layout

    def loose_contents(self) -> tuple[Any, ...]:
        return tuple(repr(x) if is_number(x) else contents(x) for x in self.loose)

    def values(self, loose_too: bool) -> list[Any]:
        """What the program is given. Empty, and so unfit, if a table now holds text."""
        try:
            return [*self.arrays, *map(to_array, self.loose)] if loose_too else self.arrays
        except (TypeError, ValueError):
            return []


class StandIns:
    """The arguments with a fresh tensor in place of each array, and maybe of each loose one."""

    def __init__(
        self, f: Callable[..., Any], given: Arguments, *, loose_too: bool, real: bool = False
    ) -> None:
        self.f, self.given, self._loose_too, self._real = f, given, loose_too, real
        self.copies: list[tuple[Any, Any]] = []  # with `real`, each array and the copy given to f
        self.arrays: dict[Tensor, str] = {}  # each with the name of its argument
        self.loose: dict[Tensor, str] = {}
        self.args = list(map(self._replace, given.args, _positional_names(f)))
        self.options = {name: self._replace(x, name) for name, x in given.options.items()}

    def containers(self) -> Any:
        """What the copies of the caller's lists and dicts hold now."""
        return map_tree(id, [self.args, self.options])

    def _replace(self, tree: Any, name: str) -> Any:
        def stand_in(x: Any) -> Any:
            if self._real and type(x) is np.ndarray:
                self.copies.append((x, x.copy()))
                return self.copies[-1][1]
            if _is_array(x) or (self._loose_too and _is_loose(x)):
                tensor = Tensor(x.value if isinstance(x, Tensor) else x)
                if isinstance(x, Tensor):  # with its own type, where a new tensor widens int32
                    tensor.assign(x.value.copy())
                (self.arrays if _is_array(x) else self.loose)[tensor] = name
                return tensor
            return x

        return map_tree(stand_in, tree)


def _positional_names(f: Any) -> Iterator[str]:
    try:
        parameters = list(inspect.signature(getattr(f, "forward", f)).parameters.values())
    except ValueError:  # a function written in C
        parameters = []
    return chain((p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD), repeat("x"))
