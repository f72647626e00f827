"""Graphs as formulas: simplified, and written as NumPy, as maths or as LaTeX."""

from .local import inlined_text, local_derivative_text, operation_text

__all__ = ["inlined_text", "local_derivative_text", "operation_text"]
