"""A training run as figures that move together, with a frame for each snapshot."""

from collections.abc import Sequence

import numpy as np

from ...text import format_number, printable
from ...training import History
from ..plots.chart import Axis, Chart, Mark, is_steep
from ..plots.training_plots import LEAST_RANGE, loss_title
from .charts import SHORT, ChartFigure
from .markup import Html, data, filled, join

MOST_BARS = 16
Losses = dict[str, list[float]]


@np.errstate(all="ignore")  # a run that diverged has overflowed
def timeline(history: History, figures: Sequence[Html | None], about: str = "") -> Html:
    """`figures`, which have a frame for each snapshot, come before the loss and the gradients."""
    losses, epochs = _losses(history), [snapshot.epoch for snapshot in history.snapshots]
    shown = [*filter(None, figures), _loss_figure(history, epochs, losses), _gradients(history)]
    captions = []
    for frame, epoch in enumerate(epochs):
        parts = [f"Epoch {epoch:,} of {max(epochs):,}" if epoch else "Before training"]
        parts += [f"{name} {format_number(values[frame])}" for name, values in losses.items()]
        captions.append(" · ".join(parts + ["kept"] * (epoch == history.best_epoch)))
    content = data({"captions": captions, "kept": epochs.index(history.kept.epoch)})
    player = filled("player.html", unit="epoch")
    return filled("timeline.html", about=about, figures=join(shown), player=player, data=content)


def _losses(history: History) -> Losses:
    """At each snapshot's own weights. `history.loss` will not do: it is taken before each step."""
    loss_at, states = history.objective.loss_if_any, [s.parameters for s in history.snapshots]
    losses = {"loss": [loss_at(history.rows, state) for state in states]}
    if (held_out := history.validation_rows) is not None:
        first = history.objective.mean_loss(held_out, states[0], penalised=False)
        by_epoch = dict(enumerate([first, *history.validation_loss]))
        losses["validation"] = [by_epoch.get(s.epoch, np.nan) for s in history.snapshots]
    return losses


def _loss_figure(history: History, epochs: list[int], losses: Losses) -> Html:
    marks = []
    for colour, (name, values) in enumerate(losses.items()):
        key = "training" if name == "loss" else name
        marks.append(Mark("line", [(epochs, values)], key, colour))
        now = [([epoch], [value]) for epoch, value in zip(epochs, values, strict=True)]
        marks.append(Mark("now", now, "", colour))
    up = Axis("loss", log=is_steep([*losses.values()]))
    note = history.loss_name.replace("_", " ")
    chart = Chart(loss_title(history), Axis("epoch", whole=True), up, marks, note)
    return ChartFigure(chart, SHORT).html("figure")


def _gradients(history: History) -> Html:
    layers = list(history.gradient_sizes)
    layers = layers[:: -(-len(layers) // MOST_BARS)]
    sizes = np.array([history.gradient_sizes[layer] for layer in layers])
    drawn = sizes[np.isfinite(sizes) & (sizes > 0)]
    high = drawn.max() if drawn.size else 1.0
    low = min(drawn.min(initial=high) / 2, high / LEAST_RANGE)
    places = np.arange(len(layers)).repeat(3)
    ends = [[(low, size or np.nan, np.nan) for size in frame] for frame in sizes.T]
    bars = Mark("bars", [(np.ravel(frame), places) for frame in ends], colour=1)
    across = Axis("length of the gradient", [low, high], log=True)
    note = "The layer nearest the input is at the top. Where there is no bar, the gradient is 0."
    chart = Chart("Gradient size", across, Axis("", names=layers), [bars], note)
    figure = ChartFigure(chart, SHORT)
    for i, layer in enumerate(layers):
        texts = [f"{printable(layer)}: {format_number(size, digits=3)}" for size in sizes[i]]
        figure.change(f".row{i}", "text", texts)
    return figure.html("figure.spoils-quiz")
