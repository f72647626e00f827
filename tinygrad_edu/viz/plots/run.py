"""Plots of how training went: the loss, the gradients, and the path of the parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...training import History
from .numbers import Choice, loss_surface
from .style import BLUE, GREY, ORANGE, RED, axes, check_history, label, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 5
MOST_TICKS = 24
LEAST_RANGE = 1e5  # of the gradient axis, so that healthy differences look small


def plot_loss(history: History, *, ax: "Axes | None" = None) -> "Axes":
    """The loss at each epoch, with the validation loss if there is one."""
    from matplotlib.ticker import MaxNLocator

    check_history(history)
    ax = axes(ax)
    curves = [(history.loss, "training", BLUE, "-")]
    if history.validation_loss:
        curves.append((history.validation_loss, "validation", ORANGE, "--"))
    for losses, name, colour, line in curves:
        epochs, marker = np.arange(1, len(losses) + 1), "o" if len(losses) < 20 else ""
        ax.plot(epochs, losses, color=colour, linestyle=line, marker=marker, label=name)
    if history.best_epoch is not None:
        best = f"best epoch, {history.best_epoch:,}"
        ax.axvline(history.best_epoch, color=GREY, linestyle=":", label=best)
        ax.legend()
    shown = np.array(history.loss + history.validation_loss)
    shown = shown[np.isfinite(shown) & (shown != 0)]
    if shown.size and 0 < 20 * shown.min() < shown.max():
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    title = "Loss, until it diverged" if history.stopped == "diverged" else "Loss"
    label(ax, title, "epoch", history.loss_name.replace("_", " "))
    return ax


def plot_gradient_flow(history: History, *, ax: "Axes | None" = None) -> "Axes":
    """The size of each layer's gradient, at a few epochs. A steep line means trouble."""
    from matplotlib import colormaps

    check_history(history)
    ax = axes(ax)
    layers, sizes = list(history.gradient_sizes), np.array([*history.gradient_sizes.values()])
    places = np.arange(len(layers))
    shown = np.unique(np.linspace(0, len(history.snapshots) - 1, MOST_LINES).round().astype(int))
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(shown)))
    for i, colour, marker in zip(shown, colours, "os^Dv", strict=False):
        name = f"epoch {history.snapshots[i].epoch:,}"
        ax.plot(places, sizes[:, i], color=colour, marker=marker, label=name)
    drawn = sizes[:, shown]
    if (np.isfinite(drawn) & (drawn > 0)).any():
        ax.set_yscale("log", nonpositive="mask")
        low, high = ax.get_ylim()
        room = max(1, LEAST_RANGE * low / high) ** 0.5
        ax.set_ylim(low / room, high * room)
        if (zero := (drawn == 0).any(1)).any():  # a log scale has no place for 0
            floor: dict[str, Any] = {
                "transform": ax.get_xaxis_transform(),
                "clip_on": False,
                "color": RED,
            }
            ax.plot(places[zero], np.zeros(zero.sum()), "X", label="exactly 0", **floor)
    every = -(-len(layers) // MOST_TICKS)
    names = [text(layer) for layer in layers[::every]]
    ax.set_xticks(places[::every], names, rotation=45, ha="right", rotation_mode="anchor")
    ax.grid(axis="y", alpha=0.3)
    ax.legend()
    label(ax, "Gradient flow", "layer, from input to output", "length of the gradient")
    return ax


def plot_descent(
    history: History, *, parameters: Sequence[Choice] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The loss over two parameters, and the path that training took through the snapshots.

    parameters: two names, such as ("weight[0]", "bias"). By default, the two that moved most.
    """
    from matplotlib.colors import LogNorm, Normalize

    check_history(history)
    surface = loss_surface(history, parameters)
    ax = axes(ax)
    loss = np.ma.masked_invalid(surface.loss)
    if has_slope := loss.count() and loss.min() < loss.max():
        low, high = loss.min(), loss.max()
        steep = 0 < 20 * low < high
        levels = (np.geomspace if steep else np.linspace)(low, high, 16)
        norm = (LogNorm if steep else Normalize)(low, high)
        bands = ax.contourf(
            surface.x, surface.y, loss, levels, norm=norm, cmap="Blues_r", alpha=0.7
        )
        name = text(history.loss_name.replace("_", " "))
        bar = ax.figure.colorbar(bands, ax=ax, label=name, format="%.3g", ticks=levels[::3])
        bar.minorticks_off()
    ax.plot(*surface.path.T, color=RED, marker=".", markersize=5, linewidth=1, label="path")
    ends: dict[str, Any] = {"markeredgecolor": "black", "linestyle": ""}
    kept = [snapshot.epoch for snapshot in history.snapshots].index(history.kept.epoch)
    last = len(surface.path) - 1
    if kept != last:
        ax.plot(*surface.path[last], marker="s", color=GREY, label="last", **ends)
    name = "end" if kept == last else f"kept (epoch {history.kept.epoch:,})"
    ax.plot(*surface.path[kept], marker="*", markersize=13, color=ORANGE, label=name, **ends)
    ax.plot(*surface.path[0], marker="o", color="white", label="start", **ends)
    if surface.bottom is not None:
        ax.plot(*surface.bottom, marker="X", color="white", label="lower loss", **ends)
    ax.legend()
    held = "\n(other parameters at their final values)" if surface.is_slice else ""
    if not has_slope:
        held += "\n(the loss is flat here, so there are no contours)"
    label(ax, f"The path of descent{held}", *surface.names)
    return ax
