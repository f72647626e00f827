"""The page that `tinygrad-edu fit --report` writes."""

from .report_page import report

__all__ = ["report"]
