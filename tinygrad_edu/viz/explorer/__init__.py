"""One offline HTML page for stepping through a graph, or through a training run.

Python works out every number and every picture. The scripts in static/ only choose which of them
to show. Start with page.py, then walk.py for a graph and timeline.py for a run.
"""

from .page import Explorer, explore

__all__ = ["Explorer", "explore"]
