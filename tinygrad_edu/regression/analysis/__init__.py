"""What `tinygrad-edu fit` does with a whole table. Nothing here prints or writes."""

from .analysed_table import Analysis
from .whole_table import analyse

__all__ = ["Analysis", "analyse"]
