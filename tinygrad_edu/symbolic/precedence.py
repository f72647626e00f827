"""When an operand needs brackets. Python source, plain maths and LaTeX all decide it here."""

from enum import IntEnum
from typing import NamedTuple

from ..engine import Op


class Precedence(IntEnum):
    """How tightly a piece of text holds together, loosest first."""

    LOGIC = 0
    COMPARISON = 1
    SUM = 2
    QUOTIENT = 3  # only in maths, where a/b and a @ b get brackets beside a product
    PRODUCT = 4
    NEGATION = 5  # only in Python
    POWER = 6
    ATOM = 7


class Code(NamedTuple):
    """A piece of source or of maths. `Code("x")` is a variable."""

    text: str
    precedence: int = Precedence.ATOM

    def at_least(self, precedence: int) -> str:
        """The text, in parentheses if it holds together less tightly than `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"


_OF_SYMBOL = {
    **dict.fromkeys("&|", Precedence.LOGIC),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), Precedence.COMPARISON),
    **dict.fromkeys("+-", Precedence.SUM),
    **dict.fromkeys("*/@", Precedence.PRODUCT),
}


def infix(op: Op) -> Precedence | None:
    """The precedence of a built-in op that stands between its two inputs."""
    return _OF_SYMBOL.get(op.symbol or "") if op.built_in and len(op.rules) == 2 else None


def needed_by_sides(own: int) -> tuple[int, int]:
    """a - b - c groups from the left, so its right side needs more. a < b < c does not group."""
    return (own + 1 if own <= Precedence.COMPARISON else own), own + 1
