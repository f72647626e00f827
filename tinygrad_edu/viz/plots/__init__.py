"""Plots of a training run. Each takes the history from `fit`, and `ax=`, and returns the axes.

numbers.py works out what they show, and needs no Matplotlib.
"""

from .model import plot_boundary, plot_fit
from .run import plot_descent, plot_gradient_flow, plot_loss

__all__ = ["plot_boundary", "plot_descent", "plot_fit", "plot_gradient_flow", "plot_loss"]
