"""What can be measured in the graph of a loss. training/advice.py tries the remedies."""

from .findings import Diagnosis, Finding
from .loss_graph import Graph

__all__ = ["Diagnosis", "Finding", "Graph"]
