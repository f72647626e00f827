"""The training loop, its record, and what can be learned from that record.

Read fitting.py for `fit`, loop.py for the loop, and diagnosis.py for `diagnose`.
"""

from .diagnosis import Diagnosis, diagnose
from .divergence import DivergenceError
from .findings import Finding
from .fitting import fit
from .history import History, Snapshot

__all__ = ["Diagnosis", "DivergenceError", "Finding", "History", "Snapshot", "diagnose", "fit"]
