"""From what a teacher types to a problem, and the range of each of its numbers."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...engine import Shape
from ...symbolic.parser import CONSTANTS, NAME, Expression, read_assignments, read_value
from ...text import LONGEST_NAME, listed, quoted
from .problem import LOSS, Problem

USUAL_RANGE, USUAL_WEIGHTS = "-3..3", "-2..2"
WIDEST, MOST_LAYERS = 4, 3  # what fits on a page
_NET = re.compile(r"\s*[0-9]+(\s*[-–]\s*[0-9]+)+\s*")
_HEADINGS = (LOSS, "copy", "name", "id")  # of the key


class Range(NamedTuple):
    """The numbers from `low` to `high`, in steps as fine as those two are written."""

    low: float
    high: float
    step: float

    def choices(self, step: float) -> list[float]:
        """With steps no coarser than `step`. A choice of two, such as a label, stays just that."""
        if round((self.high - self.low) / self.step) < 2:
            return sorted({self.low, self.high})
        count = round((self.high - self.low) / min(step, self.step))
        if count > 10_000:
            raise ValueError(f"{self.low:g}..{self.high:g} is too wide to be easy by hand.")
        numbers = {float(f"{x:.12g}") for x in np.linspace(self.low, self.high, count + 1)}
        return sorted(x for x in numbers if abs(x) > 1e-12)  # a zero hides every slip behind it


class Variable(NamedTuple):
    shape: Shape
    ranges: list[Range]  # one for each element


def set_problem(
    text: str, assignments: Sequence[str], activation: str | None = None
) -> tuple[Problem, dict[str, Variable]]:
    """`text` is an expression, or the widths of a net's layers, such as 2-2-1."""
    given = {name: _read_variable(x) for name, x in read_assignments(assignments).items()}
    if _NET.fullmatch(text):
        return _net([int(n) for n in re.findall("[0-9]+", text)], given, activation or "relu")
    if activation:
        raise ValueError("--activation is for a net, such as 2-2-1. Leave it out.")
    for name in Expression(text).names:
        if name not in (*CONSTANTS, "e"):
            given.setdefault(name, _read_variable(USUAL_RANGE))
    if not given:
        raise ValueError('The expression has no variables. Write one such as "(w*x - y)^2".')
    for name in given:
        if name in _HEADINGS or not NAME.fullmatch(name) or len(name) > LONGEST_NAME // 2:
            raise ValueError(
                f"A variable cannot be called {quoted(name)}. Use a short word without spaces, "
                f"other than {listed(_HEADINGS)}, which the key needs."
            )
    return Problem(text, []), given


def _net(
    widths: list[int], given: dict[str, Variable], activation: str
) -> tuple[Problem, dict[str, Variable]]:
    if not 1 <= min(widths) <= max(widths) <= WIDEST or len(widths) > MOST_LAYERS + 1:
        raise ValueError(
            f"A page has room for {MOST_LAYERS} layers of 1 to {WIDEST} neurons, as in 2-2-1."
        )
    layers: list[Shape] = [(n,) if n > 1 else () for n in widths]  # one neuron is a plain number
    shapes, text = {"x": layers[0], "y": layers[-1]}, "x"
    for number, (before, after) in enumerate(pairwise(layers), 1):
        shapes |= {f"W{number}": before + after, f"b{number}": after}
        text = f"{activation}({text})" if number > 1 else text
        text += f" {'@' if before else '*'} W{number} + b{number}"
    text = f"sum(({text} - y)^2)" if layers[-1] else f"({text} - y)^2"

    if unknown := [name for name in given if name not in shapes]:
        raise ValueError(f"This net has no {unknown[0]}. It has {listed(shapes, 12)}.")
    variables = {}
    for name, shape in shapes.items():
        usual = _read_variable(USUAL_RANGE if name in "xy" else USUAL_WEIGHTS)
        ranges = given.get(name, usual).ranges
        size = int(np.prod(shape))
        if len(ranges) not in (1, size):
            raise ValueError(f"{name} has {size} numbers. List that many, or give one range.")
        variables[name] = Variable(shape, ranges * (size // len(ranges)))
    return Problem(text, ["x", "y"]), variables


def _read_variable(text: str) -> Variable:
    if not (text.startswith("[") and text.endswith("]")):
        return Variable((), [_read_range(text)])
    ranges = [_read_range(part) for part in text[1:-1].split(",")]
    if len(ranges) > WIDEST:
        raise ValueError(f"A page has room for lists of {WIDEST} numbers. Shorten {quoted(text)}.")
    return Variable((len(ranges),), ranges)


def _read_range(text: str) -> Range:
    try:
        ends = [float(read_value(end)) for end in re.split(r"\.\.\.?|…", text)]
    except (ValueError, TypeError):
        ends = []
    if not 1 <= len(ends) <= 2 or ends[0] > ends[-1]:
        raise ValueError(
            f"{quoted(text)} is not a number or a range. Write 2, -3..3 or 0.1..0.9, with the "
            'lower end first, or a list of those, such as "[1..3, 1..3]".'
        )
    places = max(-int(Decimal(repr(end)).normalize().as_tuple().exponent) for end in ends)
    return Range(ends[0], ends[-1], 10.0 ** -max(places, 0))
