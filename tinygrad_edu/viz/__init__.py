"""Seeing a computation. For pictures, read picture.py, scene.py, graph.py and dot.py."""

from .explain import explain
from .picture import Picture, draw

__all__ = ["Picture", "draw", "explain"]
