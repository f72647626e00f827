"""Plots of a training run or a fitted model. Each takes `ax=`, and returns the axes.

Matplotlib is loaded only to draw. The explorer and the report use the same charts without it.
"""

from .model_plots import plot_boundary, plot_fit, plot_residuals, plot_roc
from .training_plots import plot_activations, plot_descent, plot_gradient_flow, plot_loss

__all__ = [
    "plot_activations", "plot_boundary", "plot_descent", "plot_fit", "plot_gradient_flow",
    "plot_loss", "plot_residuals", "plot_roc",
]  # fmt: skip
