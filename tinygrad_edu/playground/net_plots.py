"""The page's one kind of plot, and the Net tab's pictures of the data, the fit and the loss.

Places are percentages, so a plot fills its panel on any screen while its text keeps its size.
"""

from base64 import b64encode
from typing import Any

import numpy as np

from ..engine import Array
from ..text import format_number
from ..viz.explorer.charts import MARGIN, Scale, path
from ..viz.explorer.markup import Html, join, tag
from ..viz.plots.chart import COLOURS, Axis, is_steep, span
from .datasets import DATASETS, Table, dataset
from .net_run import Net

# Of two classes, the second is the one that a positive output stands for, and so it is blue.
PALETTE = ("#ee8433", "#2f8be0", *COLOURS[2:4], "#8f6bd8", *COLOURS[4:9])
RGB = np.array([[*bytes.fromhex(colour[1:])] for colour in PALETTE], np.uint8)
PENS = "ABC"
CURVE_POINTS, LOSS_POINTS = 300, 150
PLAIN = -1  # the colour of what is of no class
Trace = tuple[str, int, Any, Any]  # how it is drawn, its colour, its x and its y


def class_colours(table: Table) -> Array:
    """Each one's place in PALETTE. A drawn class keeps its pen's, whichever others are drawn."""
    order = [*PENS] if {*table.classes} <= {*PENS} else table.classes
    return np.array([order.index(name) for name in table.classes])


def pixels(colours: Array, opacities: Array) -> str:
    """Red, green, blue and opacity, a byte each. So they suit a light page and a dark one."""
    alpha = np.nan_to_num(255 * opacities[..., None]).astype(np.uint8)
    return b64encode(np.concatenate([RGB[colours], alpha], -1).tobytes()).decode()


def shading(net: Net, answers: Array) -> str:
    """The likeliest class at each place, as strong as its lead over the next."""
    if not (net.table.classes and len(net.table.inputs) == 2):
        return ""
    each = chances(answers)
    return pixels(class_colours(net.table)[each.argmax(1)], 0.45 * np.diff(np.sort(each))[:, -1])


def fit(net: Net, point: int | None) -> tuple[Html, Array]:
    """The plot, and where each training point is in it, as shares of its width and height."""
    table, classes, traces = net.table, len(net.table.classes), list[Trace]()
    x, y = table.x[:, 0], table.y
    across, up = _axis(table.inputs[0], x), _axis(table.target, y)
    if len(table.inputs) == 1:
        along = span(x, CURVE_POINTS, MARGIN)
        for k, curve in enumerate(net.predict(along[:, None]).T):
            traces.append(("line", class_colours(table)[k] if classes > 2 else PLAIN, along, curve))
        y = -0.04 * (y + 1) if classes > 2 else y
        up = _axis("probability", np.r_[y, 1]) if classes else up
    elif classes and len(table.inputs) == 2:
        y, up = table.x[:, 1], _axis(table.inputs[1], table.x[:, 1])
    elif classes:  # each class has a band, in which its points are spread out
        x, y = chances(net.predict(table.x))[range(len(y)), y], np.arange(len(y)) / 9 % 0.6 - y
        across, up = _axis("probability given to the true class", np.arange(2)), _axis("", y)
    else:
        x, across = net.predict(table.x)[:, 0], _axis("predicted", y)
        traces.append(("dashes", PLAIN, up.in_view, up.in_view))
    chosen = np.isin(range(len(x)), [] if point is None else np.flatnonzero(net.is_trained)[point])
    layers = ("dots", ~chosen), ("hollow", ~net.is_trained), ("halo", chosen), ("dots", chosen)
    traces += [trace for kind, rows in layers for trace in _dots(kind, table, x, y, rows)]
    picture, (x_scale, y_scale) = plot(across, up, traces)
    return picture, np.column_stack([x_scale.place(x), y_scale.place(y)])[net.is_trained] / 1000


def loss(net: Net) -> tuple[Html, Html]:
    """The plot, and its key, which has the latest scores."""
    run = net.loop.history
    epochs = np.unique(np.linspace(0, run.kept_epoch, LOSS_POINTS).astype(int))
    now = run.objective.mean_loss(run.rows, {}) if run.objective.penalty else run.final_loss
    curves = {"line": [*run.loss[: run.kept_epoch], now]}
    if run.validation_rows:  # a run that blew up in mid-epoch has no figure for that epoch
        curves["dashes"] = [net.first_held_out_loss, *run.validation_loss, np.nan]
    losses = np.array([[each[min(e, len(each) - 1)] for e in epochs] for each in curves.values()])
    known, log = losses[np.isfinite(losses) & (losses > 0)], is_steep(losses)
    name = "mean squared error" if run.meaning == "value" else "cross-entropy"
    name += ", standardised" * net.scales_y
    up = Axis(name, [0.8 * known.min(initial=1e99) * log, 1.2 * known.max(initial=0)], log)
    traces = [(kind, PLAIN, epochs, each) for kind, each in zip(curves, losses, strict=True)]

    is_right, key = chances(net.predict(net.table.x)).argmax(1) == net.table.y, []
    training = "── With penalty" if run.objective.penalty else "── Training"
    parts = {training: net.is_trained, "┄┄ Held out": ~net.is_trained}
    for (name, rows), last in zip(parts.items(), losses[:, -1], strict=False):
        right = f", {is_right[rows].mean():.1%} right" * bool(net.table.classes)
        key.append(tag("div", f"{name} {format_number(last)}{right}"))
    return plot(Axis("epoch", [0, max(10, run.kept_epoch)], whole=True), up, traces)[0], join(key)


def key(net: Net) -> Html:
    named = zip(net.table.classes, class_colours(net.table), strict=True)
    keys = [tag("span.key.dots", name, style=f"--colour: {PALETTE[k]}") for name, k in named]
    return join([*keys, tag("span.key", "○ held out" * bool(net.share))])


def data_choices() -> Html:
    """A picture of each data set, to choose it by."""
    choices = []
    for name in DATASETS:
        table = dataset(name)
        x, y = np.column_stack([table.x, table.y]).T[:2]
        picture, _ = plot(_axis("", x), _axis("", y), _dots("dots", table, x, y))
        button = tag("input", type="radio", name="data", value=name)
        choices.append(tag("label", button, tag("svg", picture), name.replace("xor", "XOR")))
    return join(choices)


def chances(answers: Array) -> Array:
    """A column for each class."""
    return np.hstack([1 - answers, answers]) if answers.shape[1] == 1 else answers


def _axis(name: str, values: Array) -> Axis:
    return Axis(name, span(values, 2, MARGIN))


def _dots(kind: str, table: Table, x: Array, y: Array, rows: Array | bool = True) -> list[Trace]:
    colours = class_colours(table)[table.y] if table.classes else np.full(len(x), PLAIN)
    groups = {k: rows & (colours == k) for k in {*colours.tolist()}}
    return [(kind, k, x[group], y[group]) for k, group in groups.items() if group.any()]


@np.errstate(all="ignore")
def plot(across: Axis, up: Axis, traces: list[Trace]) -> tuple[Html, tuple[Scale, Scale]]:
    """The axes hold what they have in view, and widen for a trace that goes further."""
    x = Scale.holding(across, [], 0, 1000, 0).widened(np.hstack([trace[2] for trace in traces]))
    y = Scale.holding(up, [], 1000, 0, 0).widened(np.hstack([trace[3] for trace in traces]))
    paths = []
    for kind, k, xs, ys in traces:
        outline = path("line" if kind in ("line", "dashes") else "dots", (xs, ys), (x, y))
        style = "" if k == PLAIN else f"--colour: {PALETTE[k]}"
        paths.append(tag(f"path.trace.{kind}", d=outline, style=style))
    parts = [tag("svg", *paths, viewBox="0 0 1000 1000", preserveAspectRatio="none")]
    for place, text in x.ticks(across, 5):
        parts.append(tag("text.across", text, x=f"{place / 10}%", y="100%", dy="1.2em"))
    parts += [tag("text.up", text, x=-5, y=f"{place / 10}%") for place, text in y.ticks(up, 5)]
    parts.append(tag("text.across", across.label, x="50%", y="100%", dy="2.4em"))
    return join([*parts, tag("text", up.label, y=-5)]), (x, y)
