"""A small autodiff framework for learning and teaching backpropagation."""

__version__ = "0.1.0"
