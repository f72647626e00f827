"""Graphs as formulas: simplified, and written as NumPy, as maths or as LaTeX."""

from .local import LocalDerivative, local_derivative_text, operation_text
from .names import Identifiers
from .numbers import format_array, format_number
from .numpy_source import Code, Precedence, has_literal, literal, spell

__all__ = [
    "Code", "Identifiers", "LocalDerivative", "Precedence", "format_array", "format_number",
    "has_literal", "literal", "local_derivative_text", "operation_text", "spell",
]  # fmt: skip
