"""Training: fitting.py has `fit`, loop.py the loop, and advice.py `diagnose`."""

from .advice import diagnose
from .divergence import DivergenceError
from .fitting import fit
from .history import History, Snapshot
from .rows import batches

__all__ = ["DivergenceError", "History", "Snapshot", "batches", "diagnose", "fit"]
