"""Arithmetic as people type it, read by a small parser of our own. Nothing is run as Python."""

import difflib
import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..engine import Numeric, Tensor, describe_non_finite, ops

MAX_LENGTH = 500
MAX_DEPTH = 40

Values = Mapping[str, Numeric]
Part = Callable[[Values], Numeric]  # a piece of the expression: give it values, and it computes

_OF_A_LIST = ("max", "mean", "min", "norm", "softmax", "sum")
_OTHER_NAMES = {
    "ln": "log", "σ": "sigmoid", "max": "maximum", "min": "minimum", "pow": "power",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan",
}  # fmt: skip


def _functions() -> dict[tuple[str, int], Callable[..., Numeric]]:
    """Each function by its name and its number of arguments."""
    found = {(name, 1): getattr(ops, name) for name in _OF_A_LIST}
    for name, op in ops.BUILT_IN.items():
        if op.elementwise and name in ops.__all__ and not op.twin_of:
            found[name, len(op.rules)] = getattr(ops, name)
    for other, usual in _OTHER_NAMES.items():
        found |= {(other, n): f for (name, n), f in found.items() if name == usual}
    return found


FUNCTIONS = _functions()
_FUNCTION_NAMES = {name for name, _ in FUNCTIONS}
CONSTANTS = {"pi": np.float64(math.pi), "π": np.float64(math.pi)}
_COMPARISONS = {"<": ops.less, "<=": ops.less_equal, ">": ops.greater, ">=": ops.greater_equal}
_COMPARISONS |= {"==": ops.equal, "!=": ops.not_equal}
_SUMS = {"+": ops.add, "-": ops.subtract}
_PRODUCTS = {"*": ops.multiply, "/": ops.divide, "@": ops.matmul}
# The signs that come with a formula pasted from a slide, or from our own output.
_PRINTED = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/"})
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"

NAME = re.compile(rf"[^\W\d{_RAISED}][^\W{_RAISED}]*")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_QUOTED = re.compile("|".join(f"{mark}[^{mark}]+{mark}" for mark in "\"'`"))
_TOKEN = re.compile(
    rf"{_QUOTED.pattern}|{_NUMBER.pattern}|{NAME.pattern}|[{_RAISED}]+|\*\*|[<>=!]=|\S|\Z"
)


def read_value(text: str) -> Any:
    """A number, or numbers in square brackets."""
    text = text.translate(_PRINTED).strip()
    listed = text.startswith("[") and text.endswith("]")
    try:
        numbers = [float(part) for part in (text[1:-1].split(",") if listed else [text])]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(
            f"{text[:40]!r} is not a finite number. Write a number such as -1.5, with a point, "
            'or a list such as "[1, 2, 3]".'
        )
    return np.array(numbers) if listed else np.float64(numbers[0])


def read_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """From ["w=2"] to {"w": "2"}."""
    values: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (equals and NAME.fullmatch(name)):
            raise ValueError(
                f"{assignment[:40]!r} is not NAME=VALUE. Write values as w=2, without spaces, "
                "and put the expression in quotes."
            )
        if name in values:
            raise ValueError(f"{name} is given twice. Keep one of its values.")
        values[name] = value
    return values


class Expression:
    """An expression that has been read. Call it with a value for each of its `names`.

    A name in quotes may have any characters. Unless they are given values, pi is the constant,
    and so is an e that is raised to a power.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(
                f"The expression has {len(text):,} characters, and the limit is {MAX_LENGTH}. "
                "Shorten it, or write it as a Python function."
            )
        parser = _Parser(text)
        self.text, self._whole = text, parser.comparison()
        parser.expect("")
        self.names, self.in_quotes = list(parser.names), parser.in_quotes
        self.raises_e = parser.raises_e

    def __call__(self, values: Values) -> Numeric:
        with np.errstate(all="ignore"):  # the caller says where an infinity or a NaN came from
            return self._whole({**CONSTANTS, **values})

    def __str__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Expression, (self.text,)


def evaluate(text: str, variables: Values) -> Any:
    """The value of the expression. It must use each of the variables. A lone e is the constant."""
    expression = Expression(text)
    for name in expression.names:
        if name in variables or name in (*CONSTANTS, "e"):
            continue
        if name in _FUNCTION_NAMES:
            raise ValueError(f"{name} is a function. Give it brackets, as in {name}(x).")
        raise ValueError(f"{name} has no value. Give it one after the expression, as in {name}=2.")
    used = [*expression.names, *["e"] * expression.raises_e]
    if unused := [name for name in variables if name not in used]:
        raise ValueError(f"The expression has no {unused[0]}. Check the spelling, or leave it out.")
    return expression({"e": _E, **variables})


def single_number(result: Tensor, name: str = "f") -> Tensor:
    """An expression's result, as a backward pass needs it."""
    if result.size != 1:
        raise ValueError(
            f"The expression gives {result.size} numbers, and a gradient starts from one. "
            "Put it inside sum(...) or mean(...)."
        )
    if not np.isfinite(result.value).all():
        raise ValueError(f"The expression is not finite here. {describe_non_finite(result)}")
    if result.op is None:  # a lone variable keeps its own name
        result = ops.identity(result)
    return result.named(name)


_E = np.float64(math.e)


def _applied(function: Callable[..., Numeric], *parts: Part) -> Part:
    return lambda values: function(*[part(values) for part in parts])


def _power_of_e(e: Numeric, exponent: Numeric) -> Numeric:
    return ops.exp(exponent) if e is _E else ops.power(e, exponent)


class _Parser:
    """A method for each level of precedence, loosest first. Each reads its part of the text."""

    def __init__(self, text: str) -> None:
        # Translation keeps every character's place, so names in quotes can be taken as typed.
        self.text, self.tokens = text, deque(_TOKEN.finditer(text.translate(_PRINTED)))
        self.names: dict[str, None] = {}  # in the order of their first use
        self.in_quotes: set[str] = set()
        self.raises_e = False
        self.depth = 0

    def comparison(self) -> Part:
        left = self.sum()
        if self.peek() not in _COMPARISONS:
            return left
        compared = _applied(_COMPARISONS[self.take()], left, self.sum())
        return lambda values: 1.0 * compared(values)  # 1 or 0

    def sum(self) -> Part:
        return self.chain(self.product, _SUMS)

    def product(self) -> Part:
        return self.chain(self.signed, _PRODUCTS)

    def chain(self, read: Callable[[], Part], operators: Mapping[str, Callable[..., Any]]) -> Part:
        """Such as a - b + c, which is worked from the left."""
        result = read()
        while self.peek() in operators:
            result = _applied(operators[self.take()], result, read())
        return result

    def signed(self) -> Part:
        self.depth += 1  # every kind of nesting passes through here
        if self.depth > MAX_DEPTH:
            raise ValueError(f"The expression is nested more than {MAX_DEPTH} deep. Flatten it.")
        if self.peek() in _SUMS:
            result = _applied(ops.negative, self.signed()) if self.take() == "-" else self.signed()
        else:
            result = self.power()
        self.depth -= 1
        return result

    def power(self) -> Part:
        if self.peek() == "e" and self.peek(1) in ("^", "**"):
            self.take()
            self.take()
            self.raises_e = True
            return _applied(_power_of_e, lambda values: values.get("e", _E), self.signed())
        base = self.atom()
        if self.peek() in ("^", "**"):
            self.take()
            return _applied(ops.power, base, self.signed())
        if self.peek().startswith(tuple(_RAISED)):
            exponent = read_value(self.take().translate(str.maketrans(_RAISED, "0123456789")))
            return _applied(ops.power, base, lambda values: exponent)
        return base

    def atom(self) -> Part:
        if self.peek() == "(":
            self.take()
            inside = self.comparison()
            self.expect(")")
            return inside
        if _NUMBER.fullmatch(self.peek()):
            number = read_value(self.take())
            return lambda values: number
        if _QUOTED.fullmatch(self.peek()):
            start, end = self.tokens.popleft().span()
            self.in_quotes.add(name := self.text[start + 1 : end - 1])
        elif not NAME.fullmatch(self.peek()):
            raise self.unexpected("a number, a name or a bracket")
        elif self.peek(1) == "(":
            return self.call(self.take())
        else:
            name = self.take()
        self.names[name] = None
        return lambda values: values[name]

    def call(self, name: str) -> Part:
        counts = " or ".join(str(count) for known, count in FUNCTIONS if known == name)
        if not counts:
            close = difflib.get_close_matches(name.lower(), _FUNCTION_NAMES, n=1)
            advice = f"Did you mean {close[0]}?" if close else "There are exp, log, sqrt and more."
            raise ValueError(
                f"There is no function {name}. {advice} For a product, write {name}*(...)."
            )
        arguments: list[Part] = []
        while not arguments or self.peek() == ",":
            self.take()  # the bracket, or a comma
            arguments.append(self.comparison())
        self.expect(")")
        if (name, len(arguments)) not in FUNCTIONS:
            raise ValueError(f"{name} takes {counts} argument(s), not {len(arguments)}.")
        return _applied(FUNCTIONS[name, len(arguments)], *arguments)

    def peek(self, ahead: int = 0) -> str:
        """The next token. The last is "", at the end of the text."""
        return self.tokens[ahead].group()

    def take(self) -> str:
        return self.tokens.popleft().group()

    def expect(self, token: str) -> None:
        if self.peek() != token:
            raise self.unexpected(f"an operator or {repr(token) if token else 'the end'}")
        self.take()

    def unexpected(self, wanted: str) -> ValueError:
        found = self.peek()
        if not found:
            return ValueError(f"The expression ends where {wanted} should come. Finish it.")
        if found == "(" or NAME.fullmatch(found) or _NUMBER.fullmatch(found):  # a new factor
            remedy = "Write * for each product, as in 2*x, and brackets for a function, as in"
            remedy += " sin(x). Put a name with spaces in quotes."
        elif found in "=~":
            remedy = "Write only the right-hand side."
        else:
            remedy = "Use only numbers, names, functions, brackets and + - * / ^ @ < >."
        column = self.tokens[0].start() + 1
        return ValueError(
            f"Found {found!r} at character {column}, where {wanted} should be. {remedy}"
        )
