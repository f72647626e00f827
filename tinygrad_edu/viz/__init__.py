"""Seeing a computation. The folders are the kinds of view; the files serve them all."""

from .explain.derivation import explain
from .graph.trial import summary
from .graph.picture import Picture, draw

__all__ = ["Picture", "draw", "explain", "summary"]
