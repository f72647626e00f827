"""Expressions as maths in plain text, such as 2·mean((pred − y)·x)."""

import re
import reprlib
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ..engine import Array, Op, Options
from ..engine.ops.axes import ARRAY
from ..text import format_array, format_number
from .arrange import AS_FLOAT
from .array_algebra import only_reshapes
from .numpy_source import chosen_options, index_text
from .precedence import Code, Precedence, infix, needed_by_sides
from .syntax_tree import (
    Call,
    Derivative,
    Expr,
    Number,
    Slope,
    Symbol,
    filled_with,
    is_call,
    parts,
    swaps_rows_and_columns,
)

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
LETTER_AND_NUMBER = re.compile(r"([A-Za-zα-ω])([0-9]*)")
_ONE_WORD = re.compile(r".|[\w.…\N{PRIME}']([\w.…\N{PRIME}']|\[[^][]*\])*")  # as layers[0].w is
_MANY = 8
_PIXELS = 25  # a single image of up to this many is written in full

# A product whose two sides stay apart, as the links of the chain rule do.
TIMES = Op("times", np.multiply, None, None, symbol="×")


class Notation:
    """Writes expressions. The LaTeX notation changes only the signs and the small methods."""

    SIGNS: ClassVar[dict[str, str]] = {
        "+": " + ", "-": " − ", "*": "·", "@": " @ ", "<=": " ≤ ", ">=": " ≥ ", "==": " = ",
        "!=": " ≠ ", "<": " < ", ">": " > ", "&": " and ", "|": " or ", "times": " × ",
        "minus": "−", "dots": "…", "transpose": "ᵀ", "sigmoid": "σ", "each": " ⊙ ", "beside": " ",
        "prime": "\N{PRIME}",
    }  # fmt: skip

    def __init__(self, *, times: bool = False, textbook: bool = False) -> None:
        """`times` writes a × b for a·b. `textbook` writes (δ₂ W₂ᵀ) ⊙ a for (δ2 @ W2ᵀ)·a."""
        self.textbook = textbook
        self.signs = self.SIGNS | ({"*": self.SIGNS["times"]} if times else {})
        if textbook:
            self.signs["@"] = self.SIGNS["beside"]

    def write(
        self, root: Expr, letters: Mapping[Expr, Symbol] | None = None, *, at_least: int = 0
    ) -> str:
        """`root`, with `letters` in place of some of its symbols."""
        letters = letters or {}
        if type(root) is Symbol and root.name and root not in letters and not at_least:
            return self.name(root.name)  # by itself, no name needs brackets
        pieces: dict[Expr, Code] = {}
        for expr in parts(root):
            if isinstance(expr, Call):
                args = [as_seen_by(expr, arg) for arg in expr.args]
                operands = [self._operand(expr, letters.get(x, x), pieces[x]) for x in args]
                pieces[expr] = self._call(expr, operands)
            else:
                pieces[expr] = self._atom(letters.get(expr, expr))
        return self._inside(pieces[root], at_least, signed=True)

    def _operand(self, call: Call, x: Expr, piece: Code) -> Code:
        is_ratio = isinstance(x, Symbol) and str(x.name).startswith("∂")
        crowds = ("*", "@", "/") if isinstance(x, Derivative) else ("/",)
        return self.set_apart(piece) if is_ratio and call.op.symbol in crowds else piece

    def _atom(self, expr: Expr) -> Code:
        if isinstance(expr, Number):
            text = self.numerals(format_number(abs(expr.value), digits=6))
            plain = Code(text, Precedence.ATOM if len(text.split()) == 1 else Precedence.PRODUCT)
            return self._negated(plain) if expr.value < 0 else plain
        if isinstance(expr, Slope):
            head = self.function(expr.of) + self.signs["prime"]
            return self._function(head, [self.write(expr.at)])
        if isinstance(expr, Derivative):
            sides = (self._inside(self._atom(x), Precedence.ATOM) for x in (expr.top, expr.bottom))
            return self.derivative(*sides)
        assert isinstance(expr, Symbol)
        if expr.name is None:
            value = as_image(expr.value)
            is_whole = value is not expr.value and value.size <= _PIXELS
            return Code(self.numerals(format_array(value, shown=_PIXELS if is_whole else 3)))
        text = self.name(expr.name)
        if expr.name.startswith("∂"):
            return Code(text, Precedence.POWER)
        return Code(text if _ONE_WORD.fullmatch(expr.name) else self.bracket(text))

    def _call(self, call: Call, args: list[Code]) -> Code:
        name, first = call.name, args[0]
        if call.op is AS_FLOAT or call.op.copies:
            return first
        if infix(call.op) is not None:
            return self.fraction(*args) if call.op.symbol == "/" else self._infix(call, *args)
        if name is None and call.op.symbol and len(args) == 2 and not call.options:
            sides = [self._inside(arg, Precedence.POWER) for arg in args]
            if call.op is TIMES:
                return Code(self.signs["times"].join(sides), Precedence.PRODUCT)
            return Code(self.words(f" {call.op.symbol} ").join(sides), Precedence.COMPARISON)

        match name:
            case "negative":
                return self._negated(first)
            case "power" | "square":
                exponent = args[1] if name == "power" else Code("2")
                return self.power(self._inside(first, Precedence.ATOM), exponent)
            case "sqrt":
                return self.root(first)
            case "abs":
                return Code(self.bracket(first.text, "|", "|"))
            case "transpose" if swaps_rows_and_columns(call):
                return self._transposed(first)
            case "outer" if self.textbook:
                sides = [self._inside(first, Precedence.POWER), self._transposed(args[1]).text]
                return Code(self.signs["beside"].join(sides), Precedence.QUOTIENT)
            case "index":
                return Code(self._inside(first, Precedence.ATOM) + self._index(call, args))
            case "scatter_add":
                place = self.words("at ") + self._index(call, args)
                return self._function(self.function("scatter"), [first.text, place])
            case "broadcast_to" if fill := filled_with(call):
                return self._function(self.function(fill), list(map(repr, call.shape)))
            case str() if squash := call.op.implied_activation:
                probability = self._function(self._head(squash), [first.text])
                return self._function(self.function("log_loss"), [probability.text, args[1].text])

        head = self._head(name) if name else self.function(call.op.symbol or call.op.name)
        chosen = chosen_options(call.op, call.options)
        options = {key: x for key, x in chosen.items() if not name or _is_maths(key, x)}
        return self._function(head, [arg.text for arg in args], options)

    def _infix(self, call: Call, left: Code, right: Code) -> Code:
        own, sign = infix(call.op) or Precedence.LOGIC, self.signs[str(call.op.symbol)]
        before, after = needed_by_sides(own)
        if call.name == "matmul":
            own, before, after = Precedence.QUOTIENT, Precedence.POWER, Precedence.POWER
        elif call.name == "multiply":
            after = own
            sign = self.signs["each"] if self.textbook and all(x.shape for x in call.args) else sign
        text = self._inside(left, before, signed=True) + sign
        text += self._inside(right, after, signed=own <= Precedence.COMPARISON)
        return Code(text, own)

    def _head(self, name: str) -> str:
        return self.signs[name] if name == "sigmoid" else self.function(name)

    def _transposed(self, matrix: Code) -> Code:
        text = self._inside(matrix, Precedence.ATOM) + self.signs["transpose"]
        return Code(text, Precedence.POWER)

    def _function(self, head: str, args: list[str], options: Options | None = None) -> Code:
        if len(args) > _MANY:
            args = [*args[:2], self.signs["dots"], args[-1]]
        for key, value in (options or {}).items():
            if key in ("axis", "size") and isinstance(value, tuple) and len(value) == 1:
                value = value[0]
            shown = " ".join(reprlib.repr(value).split())
            args.append(self.words(shown if key in ("shape", "subscripts") else f"{key}={shown}"))
        return Code(head + self.bracket(", ".join(args)))

    def _index(self, call: Call, args: list[Code]) -> str:
        arrays = (arg.text for arg in args[1:])
        places = [
            next(arrays) if part == ARRAY else self.words(index_text((part,), ()))
            for part in call.options["key"]
        ]
        return self.bracket(", ".join(places), "[", "]")

    def _negated(self, piece: Code) -> Code:
        text = self.signs["minus"] + self._inside(piece, Precedence.PRODUCT)
        return Code(text, Precedence.PRODUCT)

    def _inside(self, piece: Code, needed: int, *, signed: bool = False) -> str:
        """The piece as an operand that has `needed`, and may start with a minus if `signed`."""
        bare = piece.precedence >= needed and (signed or not piece.text.startswith(("-", "−")))
        return piece.text if bare else self.bracket(piece.text)

    def words(self, text: str) -> str:
        return text

    function = numerals = words

    def name(self, text: str) -> str:
        lowered = self.textbook and LETTER_AND_NUMBER.fullmatch(text)
        return text.translate(_SUBSCRIPTS) if lowered else text

    def bracket(self, text: str, left: str = "(", right: str = ")") -> str:
        return f"{left}{text}{right}"

    def derivative(self, top: str, bottom: str) -> Code:
        return Code(f"∂{top}/∂{bottom}", Precedence.POWER)

    def set_apart(self, derivative: Code) -> Code:
        """∂L/∂a·b could be read as a derivative by a·b."""
        return Code(self.bracket(derivative.text))

    def fraction(self, top: Code, bottom: Code) -> Code:
        above = self._inside(top, Precedence.PRODUCT, signed=True)
        return Code(f"{above}/{self._inside(bottom, Precedence.POWER)}", Precedence.QUOTIENT)

    def power(self, base: str, exponent: Code) -> Code:
        digits = exponent.text.replace("−", "-")
        if digits.isascii() and digits.removeprefix("-").isdigit():
            return Code(base + digits.translate(_SUPERSCRIPTS), Precedence.POWER)
        return Code(f"{base}^{self._inside(exponent, Precedence.ATOM)}", Precedence.POWER)

    def root(self, piece: Code) -> Code:
        return Code(f"√{self._inside(piece, Precedence.ATOM)}", Precedence.POWER)


def _is_maths(option: str, value: object) -> bool:
    """Some options are only a matter for NumPy, and steps of 1 go without saying."""
    if option in ("stride", "dilation"):
        return not np.all(np.asarray(value) == 1)
    return option not in ("keepdims", "classes", "onto", "kind", "edges")


def as_image(value: Array) -> Array:
    """A batch of one image or signal, with one channel, is written without those two axes."""
    return value[0, 0] if np.ndim(value) > 2 and value.shape[:2] == (1, 1) else value


def as_vector(x: Expr) -> Expr:
    """`x`, less a change from a vector to a column or back, which only NumPy cares about."""
    if not only_reshapes(x):
        return x
    before, after = x.args[0].shape, x.shape
    return x.args[0] if before == (*after, 1) or after == (*before, 1) else x


def as_seen_by(user: Call, x: Expr) -> Expr:
    """An input of `user`, as maths would write it."""
    if user.op.indexed and x is not user.args[0] and is_call(x, "astype"):
        return x.args[0]
    is_broadcast = user.op.elementwise and user.shape != x.shape  # then a column does differ
    return x if is_broadcast else as_vector(x)
