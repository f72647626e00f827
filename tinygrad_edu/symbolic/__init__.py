"""Graphs as formulas: simplified, and written as NumPy, as maths or as LaTeX."""

from .names import Identifiers
from .numbers import format_array, format_number
from .numpy_source import Code, Precedence, has_literal, literal, spell

__all__ = [
    "Code", "Identifiers", "Precedence", "format_array", "format_number", "has_literal", "literal",
    "spell",
]  # fmt: skip
