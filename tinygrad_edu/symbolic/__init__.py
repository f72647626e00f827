"""Graphs as formulas: simplified, and written as NumPy, as maths or as LaTeX."""

from .local import inlined_text, local_derivative_text, operation_text
from .numpy_source import Identifiers, has_literal, literal, spell
from .precedence import Code, Precedence

__all__ = [
    "Code", "Identifiers", "Precedence", "has_literal", "inlined_text", "literal",
    "local_derivative_text", "operation_text", "spell",
]  # fmt: skip
