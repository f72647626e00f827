"""Compile a function: follow one call of it, and replay the graph without the engine."""

from .function import jit
from .step import jit_step

__all__ = ["jit", "jit_step"]
