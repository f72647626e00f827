"""Marking gradients that were worked by hand. Read by_hand.py, slips.py and then marker.py."""

from .answers import mark, read_number
from .feedback import SLIP_NAMES, Marks

__all__ = ["SLIP_NAMES", "Marks", "mark", "read_number"]
