"""What can be measured in the graph of a loss. training/advice.py tries the remedies."""

from . import observations
from .findings import Diagnosis, Finding
from .loss_graph import Graph
from .observations import diagnose_loss

__all__ = ["Diagnosis", "Finding", "Graph", "diagnose_loss", "observations"]
