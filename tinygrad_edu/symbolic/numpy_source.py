"""One op as a line of NumPy, which needs only `np` and `tg` in scope.

The source gives exactly the op's values. Its parentheses are the fewest that keep the order of
the arithmetic, so `a + (b + c)` keeps them.
"""

import keyword
import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..engine import Op, Options
from ..engine.ops.axes import ARRAY, Key
from ..text import UniqueNames
from .precedence import Code, Precedence, infix, needed_by_sides
from .syntax_tree import RowCount

SPELLED_OUT = 64  # an array without a name is written as its numbers, up to this many
_BY_POSITION = ("shape", "axes", "classes")


class Identifiers(UniqueNames):
    """Identifiers for users' names, which may be any text and must never become code.

    It never gives a keyword, `np`, `tg` or anything in `reserved`. It may hide a builtin.
    `scope` holds what the source refers to by these identifiers, such as a user's op.
    """

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        super().__init__([*keyword.kwlist, "np", "tg", "__debug__", "__builtins__", *reserved])
        self.scope: dict[str, Any] = {}
        self._references: dict[int, str] = {}  # by the id of the thing

    def refer_to(self, thing: Any, name: str) -> Code:
        if id(thing) not in self._references:
            self._references[id(thing)] = identifier = self.new(name)
            self.scope[identifier] = thing
        return Code(self._references[id(thing)])

    def is_free(self, name: str) -> bool:
        """Whether `new(name)` would give exactly `name`."""
        return name not in self.taken and name == _identifier(name)

    def new(self, name: str) -> str:
        """For "my rate": my_rate, then my_rate_2, my_rate_3 and so on."""
        return super().new(_identifier(name))


def _identifier(name: str) -> str:
    # Python reads identifiers in this form, so to it "ﬁ" and "fi" are one variable.
    name = unicodedata.normalize("NFKC", name)
    if name.isidentifier():
        return name
    words = "".join(c if f"_{c}".isidentifier() else " " for c in name).split()
    name = "_".join(words)
    return unicodedata.normalize("NFKC", name if name.isidentifier() else f"x{name}")


def spell(op: Op, arguments: Sequence[Code], options: Options, identifiers: Identifiers) -> Code:
    """The source of `op(*arguments, **options)`.

    A user's op goes into the scope of `identifiers`, with any option that cannot be written out.
    """
    if not op.built_in:
        named = {k: identifiers.refer_to(x, k) for k, x in options.items() if not _is_short(x)}
        return _call(identifiers.refer_to(op, str(op.name)).text, arguments, {**options, **named})
    first = arguments[0]
    # An operator does for a call of NumPy, except that & and | would work on the bits of integers.
    if (own := infix(op)) and op.source == f"np.{op.name}":
        left, right = map(Code.at_least, arguments, needed_by_sides(own))
        return Code(f"{left} {op.symbol} {right}", own)

    if op.copies:
        return first
    match op.name:
        case "negative":
            return Code(f"-{first.at_least(Precedence.POWER)}", Precedence.NEGATION)
        case "power":
            exponent = arguments[1].at_least(Precedence.NEGATION)
            return Code(f"{first.at_least(Precedence.ATOM)} ** {exponent}", Precedence.POWER)
        case "transpose" if options["axes"] is None:
            return Code(f"{first.at_least(Precedence.ATOM)}.T")
        case "astype":
            return Code(f"{first.at_least(Precedence.ATOM)}.astype(np.{options['dtype']})")
        case "index":
            inside = index_text(options["key"], [array.text for array in arguments[1:]])
            return Code(f"{first.at_least(Precedence.ATOM)}[{inside}]")
        case "scatter_add":
            inside = index_text(options["key"], [array.text for array in arguments[1:]])
            place = inside if options["key"] == (ARRAY,) else f"np.s_[{inside}]"
            return _call("tg.scatter_add", [first, Code(place), literal(options["shape"])], {})
        case "einsum":
            order = {"optimize": True} if len(arguments) > 2 else {}
            return _call("np.einsum", [literal(options["subscripts"]), *arguments], order)
    if op.variadic:
        arguments = [Code(f"[{_listed(arguments)}]")]

    chosen = chosen_options(op, options)
    chosen.pop("edges", None)  # of a concatenation, which finds them for itself
    positional = [literal(chosen.pop(key)) for key in _BY_POSITION if key in chosen]
    return _call(str(op.source), [*arguments, *positional], chosen)


def chosen_options(op: Op, options: Options) -> dict[str, Any]:
    """The options that a person would have to write: those that are not the defaults."""
    defaults = op.defaults if op.built_in else {}
    return {key: x for key, x in options.items() if key not in defaults or x != defaults[key]}


def index_text(key: Key, arrays: Iterable[str]) -> str:
    """What goes between square brackets, such as `1:, rows`."""
    remaining = iter(arrays)
    parts = []
    for part in key:
        if isinstance(part, slice):
            ends = [part.start, part.stop] + ([] if part.step is None else [part.step])
            parts.append(":".join("" if end is None else str(end) for end in ends))
        else:
            parts.append(next(remaining) if part == ARRAY else literal(part).text)
    return ", ".join(parts) or "()"


def _is_short(value: Any) -> bool:
    return _has_literal(value) and getattr(value, "size", 1) <= SPELLED_OUT


def _has_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_has_literal, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype.kind in "fiub" and value.dtype.itemsize <= 8
    return value is None or value is ... or type(value) in (bool, int, float, str, Code, RowCount)


def literal(value: Any) -> Code:
    """Source that gives `value` again, with its type: a number, an array, text or a tuple."""
    if isinstance(value, Code):
        return value
    if isinstance(value, RowCount):
        return Code(f"{value.times} * " * (value.times > 1) + value.symbol.identifier)
    if not _has_literal(value):
        raise TypeError(f"A {type(value).__name__} cannot be written as source. Give it a name.")
    if isinstance(value, np.generic):
        return Code(f"np.{value.dtype.name}({literal(value.item()).text})")
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, list):
        return Code(f"[{_listed(map(literal, value))}]")
    if isinstance(value, tuple):
        return Code(f"({_listed(map(literal, value))}{',' if len(value) == 1 else ''})")

    text = "..." if value is ... else repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        text = text.replace("inf", "np.inf").replace("nan", "np.nan")
    return Code(text, Precedence.NEGATION if text.startswith("-") else Precedence.ATOM)


def _array(value: Any) -> Code:
    dtype = Code(f"np.{value.dtype.name}")
    if not value.size:
        return _call("np.zeros", [literal(value.shape), dtype], {})
    inferred = value.dtype.name in ("float64", "int64", "bool")
    return _call("np.array", [literal(value.tolist())] + ([] if inferred else [dtype]), {})


def _call(function: str, arguments: Sequence[Code], options: Options) -> Code:
    parts = [argument.text for argument in arguments]
    for key, value in options.items():
        plain = key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
        text = literal(value).text
        parts.append(f"{key}={text}" if plain and key != "__debug__" else f"**{{{key!r}: {text}}}")
    return Code(f"{function}({', '.join(parts)})")


def _listed(items: Iterable[Code]) -> str:
    return ", ".join(item.text for item in items)
