"""Plots of a training run, of any model, and of plain numbers. Each takes `ax=`, and returns it.

A plot describes one Chart (chart.py). Matplotlib draws it (painting.py) or, where there is no
Matplotlib, the explorer's drawing does (svg_plot.py). showing.py chooses between them.
"""

from .data_plots import plot_images, plot_points
from .model_plots import plot_boundary, plot_fit, plot_residuals, plot_roc
from .training_plots import plot_activations, plot_descent, plot_gradient_flow, plot_loss

__all__ = [
    "plot_activations", "plot_boundary", "plot_descent", "plot_fit", "plot_gradient_flow",
    "plot_images", "plot_loss", "plot_points", "plot_residuals", "plot_roc",
]  # fmt: skip
