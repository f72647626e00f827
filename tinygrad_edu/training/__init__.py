"""The training loop, its record, and what can be learned from that record."""

from .history import History
from .loop import fit

__all__ = ["History", "fit"]
