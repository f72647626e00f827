"""Plots of how training went: the loss, the activations, the gradients, and the parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import Array, Tensor, changed
from ...nn import Module, probing
from ...text import counted
from ...training import History
from ...training.objective import ROWS_AT_ONCE
from ...training.rows import as_rows
from .chart import FAR, Axis, Chart, Mark, Shades, every_point, gaps_in, is_steep, numbers_in, span
from .numbers import Choice, activations, activations_behind, gradient_sizes, loss_surface
from .showing import Axes, refuse, show

MOST_LINES = 5
MOST_TICKS = 24
MOST_HISTOGRAMS = 16
LEAST_RANGE = 1e5  # of the gradient axis, so that healthy differences look small
LAYERS = "layer, from input to output"


def plot_loss(history: Any, *, labels: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """The loss as training went on, with the validation loss if a history has one.

    A run is a history, a list of losses, or a dict of the loss at each of some steps. To compare
    several, give a dict that names them, or a list of them with a name for each in `labels`.
    """
    runs, names = [history], [""]
    if isinstance(history, Mapping) and any(_is_run(*item) for item in history.items()):
        runs, names = [*history.values()], [*history]
    elif isinstance(history, list | tuple) and (not history or _is_run(0, history[0])):
        runs, names = [*history], [f"run {i + 1}" * (len(history) > 1) for i in range(len(history))]
    if not runs:
        refuse(history, "give a list of losses that is not empty")
    labels = names if labels is None else labels
    if isinstance(labels, str) or len(labels) != len(runs):
        raise ValueError(f"Give labels a list of {counted(len(runs), 'name')}, one for each run.")

    marks, title, is_alone = [], "Loss", len(runs) == 1
    for i, (run, name) in enumerate(zip(runs, map(str, labels), strict=True)):
        if not isinstance(run, History):
            marks.append(_loss_line(run, name, i))
            continue
        diverged = " (diverged)" * (run.stopped == "diverged" and not is_alone)
        key = name + diverged or "training" * bool(run.validation_loss)
        marks.append(_loss_line(run.loss, key, i))
        if run.validation_loss:
            key = f"{name}, " * bool(name) + "validation"
            marks.append(_loss_line(run.validation_loss, key, i + is_alone)._replace(kind="dashes"))
    losses = every_point(mark.frames[0] for mark in marks)[1]
    if is_alone and isinstance(runs[0], History):
        title = loss_title(runs[0])
        if (best := runs[0].best_epoch) is not None:
            ends = span(losses[np.isfinite(losses)], 2, 0)
            marks.append(Mark("guide", [([best, best], ends)], f"best epoch, {best:,}"))
    kinds = {getattr(run, "loss_name", "loss").replace("_", " ") for run in runs}
    up = Axis(kinds.pop() if len(kinds) == 1 else "each run’s own loss", log=is_steep(losses))
    across = "epoch" if all(isinstance(run, History) for run in runs) else "step or epoch"
    return show(Chart(title + gaps_in(losses), Axis(across, whole=True), up, marks), ax)


def _is_run(key: object, item: Any) -> bool:
    """As opposed to the loss at one step."""
    return isinstance(key, str) or isinstance(item, History | Mapping | list) or np.size(item) > 1


def _loss_line(run: Any, name: str, colour: int) -> Mark:
    given = [*run.values()] if isinstance(run, Mapping) else run
    if not np.iterable(given):
        refuse(run, "give a list of losses")
    losses = np.atleast_1d(numbers_in(given, "losses").squeeze())
    if losses.ndim > 1:
        raise ValueError(f"Give one loss for each step, not an array of shape {losses.shape}.")
    steps = [*run] if isinstance(run, Mapping) else np.arange(1, len(losses) + 1)
    losses[np.abs(losses) >= FAR] = np.nan
    return Mark("line", [(steps, losses)], name, colour, joints=len(losses) < 20)


def loss_title(history: History) -> str:
    return "Loss, until it diverged" if history.stopped == "diverged" else "Loss"


def plot_activations(history: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """A histogram of what each layer's activation gives.

    A spike at 0 shows dead ReLUs, and piles at the two ends show a saturated tanh or sigmoid.
    history: a history, for before training and after it; a module or a function, followed by X;
        or a loss, for the forward pass that made it.
    """
    if isinstance(history, History) and X is None:
        moments = {"after": history.kept, "before training": history.snapshots[0]}
        found = {key: activations(history, at.parameters) for key, at in moments.items()}
    elif isinstance(history, Tensor) and X is None:
        found = {"": activations_behind(history)}
    elif callable(history) and X is not None:
        x = as_rows(X, X, dtype=float).sample(ROWS_AT_ONCE).batch()[0]
        parts = history.named_modules().values() if isinstance(history, Module) else []
        modes = [(part, part.training) for part in parts]
        with probing(*parts), changed(tracking=True):
            for part, mode in modes:  # in training, batch norm gives other numbers
                part.training = mode
            found = {"": activations_behind(history(x))}
    else:
        refuse(history, "give a loss; or a module or a function, and pass X too")
    if not (layers := list(next(iter(found.values())))):
        raise ValueError(
            "This model's graph has no activation, such as relu or tanh, so there is nothing to "
            "plot. If it is compiled, pass the plain function."
        )
    names = layers[:: -(-len(layers) // MOST_HISTOGRAMS)]
    every = np.concatenate([values.get(name, []) for values in found.values() for name in names])
    edges, marks = span(every[np.isfinite(every)], 61, 0.001), list[Mark]()
    for key, values in found.items():
        outlines = [_histogram(values.get(name, []), edges, i) for i, name in enumerate(names)]
        marks.append(Mark("guide" if marks else "region", [np.hstack(outlines)], key))
    title = "Activations\n(a bar’s height is the square root of its count)" + gaps_in(every)
    room = 0.2 * len(names) * (len(found) > 1)  # for the legend
    up = Axis(LAYERS, [len(names) - 0.5, -0.55 - room], names=names)
    return show(Chart(title, Axis("value"), up, marks), ax)


def _histogram(values: Any, edges: Array, row: int) -> Array:
    """Its outline, as a closed ring."""
    counts = np.histogram(values, edges)[0]
    heights = np.sqrt(counts / max(1, counts.max()))  # or a spike would flatten the rest
    x, y = np.r_[edges.repeat(2), edges[0], np.nan], np.r_[0, heights.repeat(2), 0, 0, np.nan]
    return np.array([x, row + 0.4 - 0.85 * y])


def plot_gradient_flow(history: History | Tensor, *, ax: Axes | None = None) -> Axes:
    """The size of each layer's gradient, for a loss or at a few epochs. A steep line is trouble."""
    if isinstance(history, History):
        count = len(history.snapshots)
        shown = np.linspace(0, count - 1, min(count, MOST_LINES)).round().astype(int)
        keys = [f"epoch {history.snapshots[i].epoch:,}" for i in shown]
        layers = {name: np.take(sizes, shown) for name, sizes in history.gradient_sizes.items()}
    elif isinstance(history, Tensor) and history.op and history.requires_grad and history.size == 1:
        keys, layers = [""], {name: np.r_[size] for name, size in gradient_sizes(history).items()}
    else:
        refuse(history, "give a loss: one number, without .item(), and not made under no_grad")
    sizes, places = np.array([*layers.values()]), np.arange(len(layers))
    # A log scale has no place for 0.
    drawn = np.where(np.isfinite(sizes) & (sizes > 0), sizes, np.nan)
    marks = [Mark("line", [(places, drawn[:, i])], key, i, True) for i, key in enumerate(keys)]
    low, high = np.nanmin(drawn, initial=1e300), np.nanmax(drawn, initial=0)
    low, high = (low, high) if high else (1, 1)
    room = max(2, (LEAST_RANGE * low / high) ** 0.5)
    if (zero := (sizes == 0).any(1)).any():
        room *= 10
        marks.append(Mark("dots", [(places[zero], [2 * low / room] * zero.sum())], "exactly 0", 8))
    every = -(-len(layers) // MOST_TICKS)
    across = Axis(LAYERS, names=[name * (i % every == 0) for i, name in enumerate(layers)])
    up = Axis("length of the gradient", [low / room, high * room], log=True)
    return show(Chart("Gradient flow" + gaps_in(sizes), across, up, marks), ax)


def plot_descent(
    history: History, *, parameters: Sequence[Choice] | None = None, ax: Axes | None = None
) -> Axes:
    """The loss over two parameters, and the path that training took through the snapshots.

    parameters: two names, such as ("weight[0]", "bias"). By default, the two that moved most.
    """
    if not isinstance(history, History):
        refuse(history, "")
    surface = loss_surface(history, parameters)
    kept = [snapshot.epoch for snapshot in history.snapshots].index(history.kept.epoch)
    stops = {"start": (surface.path[0], 7), "end": (surface.path[-1], 1)}
    if kept < len(surface.path) - 1:
        stops[f"kept (epoch {history.kept.epoch:,})"] = surface.path[kept], 3
    if surface.bottom is not None:
        stops["lower loss"] = surface.bottom, 8
    marks = [Mark("line", [surface.path.T], "path", 5, joints=True)]
    marks += [Mark("dots", [at[:, None]], name, colour) for name, (at, colour) in stops.items()]
    title = "The path of descent" + "\n(other parameters at their final values)" * surface.is_slice
    across, up = map(Axis, surface.names, (surface.x[[0, -1]], surface.y[[0, -1]]))
    chart, known = Chart(title, across, up, marks, tight=True), surface.loss[surface.loss < np.inf]
    if known.size and (low := known.min()) < (high := known.max()):
        levels = (np.geomspace if low > 0 and is_steep([low, high]) else np.linspace)(low, high, 17)
        name = history.loss_name.replace("_", " ")
        chart.shades = Shades(surface.loss[::-1], levels, (0.75, 0), name, smooth=True)
    else:
        chart.title += "\n(the loss is flat here, so there are no contours)"
    return show(chart, ax)
