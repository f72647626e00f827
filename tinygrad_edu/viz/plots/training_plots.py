"""Plots of how training went: the loss, the gradients, and the path of the parameters."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from ...text import counted
from ...training import History
from .chart import is_steep, span
from .numbers import Choice, activations, loss_surface
from .painting import BLUE, COLOURS, GREY, ORANGE, RED, axes, check_history, label, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 5
MOST_TICKS = 24
MOST_HISTOGRAMS = 16
LEAST_RANGE = 1e5  # of the gradient axis, so that healthy differences look small


def plot_loss(
    history: History | Sequence[History],
    *,
    labels: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The loss at each epoch, with the validation loss if there is one.

    Given a list of histories, it draws the runs side by side. `labels` has a name for each.
    """
    from matplotlib.ticker import MaxNLocator

    given = history if isinstance(history, list | tuple) and history else [history]
    runs = [check_history(run) for run in given]
    if labels is None:
        labels = [f"run {i + 1}" for i in range(len(runs))] if len(runs) > 1 else [""]
    if isinstance(labels, str) or len(labels) != len(runs):
        raise ValueError(f"Give labels a list of {counted(len(runs), 'name')}, one for each run.")

    ax, keys = axes(ax), {}
    for run, name, colour in zip(runs, map(str, labels), cycle(COLOURS)):
        diverged = " (diverged)" * (run.stopped == "diverged" and len(runs) > 1)
        curves = [(run.loss, name + diverged or "training", colour, "-")]
        if run.validation_loss:
            shade = colour if len(runs) > 1 else ORANGE
            curves.append(
                (run.validation_loss, f"{name}, " * bool(name) + "validation", shade, "--")
            )
        for losses, key, shade, line in curves:
            epochs, marker = np.arange(1, len(losses) + 1), "o" if len(losses) < 20 else ""
            keys[ax.plot(epochs, losses, color=shade, linestyle=line, marker=marker)[0]] = text(key)
    if len(runs) == 1 and (best := runs[0].best_epoch) is not None:
        keys[ax.axvline(best, color=GREY, linestyle=":")] = f"best epoch, {best:,}"
    if len(keys) > 1 or any(labels):
        ax.legend(keys, keys.values())
    if is_steep([loss for run in runs for loss in run.loss + run.validation_loss]):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    names = {run.loss_name.replace("_", " ") for run in runs}
    up = names.pop() if len(names) == 1 else "each run’s own loss"
    label(ax, loss_title(runs[0]) if len(runs) == 1 else "Loss", "epoch", up)
    return ax


def loss_title(history: History) -> str:
    return "Loss, until it diverged" if history.stopped == "diverged" else "Loss"


def plot_activations(history: History, *, ax: "Axes | None" = None) -> "Axes":
    """A histogram of what each layer's activation gives, before training and after it.

    A spike at 0 shows dead ReLUs, and piles at the two ends show a saturated tanh or sigmoid.
    """
    check_history(history)
    before, after = (
        activations(history, s.parameters) for s in (history.snapshots[0], history.kept)
    )
    if not after:
        raise ValueError(
            "This model has no activation, such as relu or tanh, so there is nothing to plot."
        )
    names = list(after)[:: -(-len(after) // MOST_HISTOGRAMS)]
    every = np.concatenate([found.get(name, []) for found in (before, after) for name in names])
    edges = span(every[np.isfinite(every)], 61, 0.001)
    ax = axes(ax)
    for place, name in enumerate(names):
        for found, fill, colour in [(after, True, BLUE), (before, False, "black")]:
            counts = np.histogram(found.get(name, []), edges)[0]
            heights = np.sqrt(counts / max(1, counts.max()))  # or a spike would flatten the rest
            ax.stairs(0.85 * heights - place, edges, baseline=-place, fill=fill, color=colour)
    ax.set_yticks(0.4 - np.arange(len(names)), [text(name) for name in names])
    ax.set_ylim(0.9 - len(names), 1 + 0.12 * len(names))  # with room for the legend
    ax.legend(ax.patches[1::-1], ["before training", "after"], ncols=2, loc="upper center")
    title = "Activations\n(a bar’s height is the square root of its count)"
    label(ax, title, "value", "layer, from input to output")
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
        steep = low > 0 and is_steep([low, high])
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
