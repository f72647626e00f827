"""The Net tab's figure of the net. It is laid out once, and each frame sends only what changes."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..diagnosis import Graph
from ..diagnosis.blocked_gradients import uses_of_weights
from ..diagnosis.curvature import gradient_arrays
from ..engine import Array
from ..text import format_number
from ..viz.explorer.charts import MARGIN
from ..viz.explorer.markup import Html, join, tag
from ..viz.plots.chart import span
from .net_plots import class_colours, pixels
from .net_run import Net
from .own_answer import formula

MOST_DRAWN = 10  # neurons of a layer
GRID, EVERY = 72, 3  # the side of the fit's shading. A neuron's map takes every third point.


def wiring(net: Net) -> Html:
    """A weight's key is w0_1_2, from input 1 to neuron 2 of layer 0. A bias's is b0_2."""
    drawn, last = [min(size, MOST_DRAWN) for size in net.sizes], len(net.model)
    outputs = [f"P({name})" for name in net.table.classes[-net.sizes[-1] :]] or [net.table.target]

    def place(column: int, j: int) -> tuple[str, str]:
        return f"{(column + 0.5) / len(drawn):.1%}", f"{(j + 0.5) / drawn[column]:.1%}"

    def neuron(column: int, j: int, name: str, label: str, **more: str) -> Html:
        picture = tag("canvas", width=GRID // EVERY, height=GRID // EVERY)
        more |= {"style": "left: {}; top: {}".format(*place(column, j)), "aria_label": name}
        return tag("div.square", picture, tag("small", label), tabindex=0, role="img", **more)

    neurons = [neuron(0, i, name, name) for i, name in enumerate(net.inputs[:MOST_DRAWN])]
    is_deep = last > 6  # then a heading has room only for the number
    heads, layers = [tag("div", "layer" if is_deep else "in")], []
    for k in range(last):
        lines, name = [], net.layer_name(k)
        for i, j in product(range(drawn[k]), range(drawn[k + 1])):
            (x1, y1), (x2, y2) = place(k, i), place(k + 1, j)
            line, words = tag("line", x1=x1, y1=y1, x2=x2, y2=y2), f"weight {i + 1} → {j + 1}"
            lines.append(tag("g.weight", line, line, id=f"w{k}_{i}_{j}", name=f"{words} in {name}"))
        layers.append(tag("g.layer", *lines))
        for j in range(drawn[k + 1]):
            words, label = f"neuron {j + 1} of {name}", outputs[j] if k + 1 == last else ""
            neurons.append(neuron(k + 1, j, words, label, id=f"b{k}_{j}"))
        fewer = tag("button", "−", id=f"n{k}_-1", aria_label=f"Fewer neurons in {name}")
        more = tag("button", "+", id=f"n{k}_1", aria_label=f"More neurons in {name}")
        head = tag("div", str(k + 1) if is_deep else name, tag("div", fewer, more))
        heads.append(head if k + 1 < last else tag("div", "out"))
    size = f"--columns: {len(drawn)}; --rows: {max(drawn)}"
    wires = tag("div.wires", tag("svg", *layers), *neurons, style=size)
    feet = tag("div.columns.feet", *[tag("div")] * len(drawn))
    return join([tag("div.columns", *heads), wires, feet])


def grid(x: Array) -> Array:
    """Rows in which the first two inputs vary, as pixels do. Any others are at their means."""
    axes = np.meshgrid(*(span(column, 2 * GRID + 1, MARGIN)[1::2] for column in x.T[:2]))
    rows = np.tile(x.mean(0), (axes[0].size, 1))
    rows[:, :2] = np.dstack(axes)[::-1].reshape(len(rows), -1)
    return rows


def maps(net: Net, values: list[Array]) -> str:
    """What each neuron gives over the grid: as shades or, if there is one input, as a curve."""
    classes = len(net.table.classes)
    values = [*values[:-1], 2 * values[-1] - 1 if classes == 2 else values[-1]]
    each = np.hstack([layer[:, :MOST_DRAWN] for layer in values]).T
    each = each.reshape(len(each), -1, GRID)[..., EVERY // 2 :: EVERY]
    each = each[:, EVERY // 2 :: EVERY] if len(net.table.inputs) > 1 else each
    each = each / np.fmax(1, abs(each).max((1, 2), keepdims=True))
    if len(net.table.inputs) == 1:  # fill from 0 to the curve
        up = np.linspace(1, -1, GRID // EVERY)[:, None]
        each = np.sign(each) * (up * each > 0) * np.clip(12 * (abs(each) - abs(up)) + 0.5, 0, 1)
    colours = 1 * (each > 0)
    if classes:  # an output has its class's colour, or if it is the only one, the likelier class's
        likeliest = colours[-1] if classes == 2 else np.arange(classes)[:, None, None]
        colours[-net.sizes[-1] :] = class_colours(net.table)[likeliest]
    return pixels(colours, 0.8 * abs(each))


class View(NamedTuple):
    lines: list[Array]  # for each weight, from -1 to 1, or NaN if there is nothing to show
    opacities: Any  # of each layer's lines
    texts: list[Any]  # in each neuron
    feet: list[str]  # under each column
    story: str = ""

    def changes(self, net: Net) -> list[tuple[str, str, list[Any]]]:
        """Each is a selector, an attribute, and a value for each element."""
        lines = np.concatenate([each[:MOST_DRAWN, :MOST_DRAWN].ravel() for each in self.lines])
        biases = [_short(b) for layer in net.model for b in layer.bias.value[:MOST_DRAWN]]
        return [
            (".weight", "data-sign", [f"{sign:.0f}" for sign in (np.sign(lines) + 0).tolist()]),
            (".weight", "stroke-width", np.fmax(0.5, 4.5 * abs(lines)).round(1).tolist()),
            (".layer", "stroke-opacity", (0.75 * np.nan_to_num(self.opacities)).tolist()),
            (".square", "data-text", [text for each in self.texts for text in each[:MOST_DRAWN]]),
            (".square[id]", "data-bias", biases),
            (".feet div", "html", self.feet),
            (".wires", "data-output", [self.feet[-1]]),
            ("#story", "html", [join([self.story])]),
        ]


def of_weights(net: Net) -> View:
    weights = [layer.weight.value for layer in net.model]
    fit = formula(net) * (len(net.inputs) < 8)
    story = fit and f"In the data’s own units: {fit}."
    story += " The squares vary only the first two inputs." * (len(net.table.inputs) > 2)
    feet = [f"{MOST_DRAWN} of {size}" * (size > MOST_DRAWN) for size in net.sizes]
    lines = [w / max(2, abs(w).max()) for w in weights]
    return View(lines, np.ones(len(lines)), _dead(net), feet, story)


def of_gradients(net: Net) -> View:
    """The errors are those that `diagnose` compares, so the figure and its advice agree."""
    run, weights = net.loop.history, [layer.weight for layer in net.model]
    loss = run.objective.unpenalised(*run.sample.batch())
    found, uses = gradient_arrays(loss, weights), uses_of_weights(Graph(loss))
    errors = np.array([max(uses[weight].values()) for weight in weights])
    largest = max(abs(gradient).max() for gradient in found) or 1
    lines = [np.sign(gradient) * np.sqrt(abs(gradient) / largest) for gradient in found]
    opacities = np.where(errors > 0, np.fmax(0.1, (errors / errors.max()) ** 0.15), 1)
    return View(lines, opacities, _dead(net), ["error", *(_short(size, 1) for size in errors)])


def of_point(net: Net, point: int, stage: int) -> View:
    """The stages go forward, a column of neurons at a time, and then back.

    On one point, a bias's gradient is its neuron's error: the gradient of the neuron's sum.
    """
    run, last = net.loop.history, len(net.model)
    inputs = net.table.x[net.is_trained][[point]]
    values = [each[0] for each in net.values(inputs)]
    loss = run.objective.unpenalised(*run.rows.batch([point]))
    is_back, reached = stage > last, min(stage, 2 * last + 1 - stage)
    lines, texts, feet = [], [[*map(_short, values[0])]], ["value"]
    for k, layer in enumerate(net.model):
        line, shown, foot = values[k][:, None] * layer.weight.value, values[k + 1], "value"
        if is_back and k + 1 >= reached:
            (line, shown), foot = gradient_arrays(loss, [layer.weight, layer.bias]), "error"
        elif is_back or k >= reached:
            line, foot = np.nan * line, foot * is_back
        lines.append(line / (abs(line).max() or 1))
        texts.append([_short(number) * bool(foot) for number in shown])
        feet.append(foot)

    y, name = run.rows.y[point], net.layer_name(reached - 1)
    truth = f"class {net.table.classes[int(y)]}" if net.table.classes else _short(y, 3)
    truth += " in standardised units" * net.scales_y
    story = "Each input is in its square, on the left."
    if stage:
        story = f"Forward to {name}. A line carries a value × its weight. A neuron adds those to "
        takes = f", and takes the {net.activation}" if stage < last and net.activation else ""
        story += f"its bias{takes}."
    if stage == last:
        story += f" The right answer is {truth}, so this point’s loss is {_short(loss.item(), 3)}."
    elif stage == last + 1:
        story = "Now back. A square shows an error: how fast the loss rises with its sum. A "
        story += "line is its weight’s gradient: the value at its start × the error at its end."
    elif is_back:
        story = f"Back to {name}. A neuron adds up the errors ahead of it × their weights, and "
        story += "multiplies by its own slope. Click a line for its whole derivation."
    if net.scales_x:
        place = f"({', '.join(_short(x, 2) for x in inputs[0])}) " * (inputs.size < 3)
        story = f"The point {place}goes in standardised. {story}"
    opacities = [1 if k + 1 == reached else 0.4 for k in range(last)]
    return View(lines, opacities, texts, feet, story)


def _dead(net: Net) -> list[list[str]]:
    """A hidden neuron is dead if it gives 0 for every training point."""
    _, *hidden, _ = net.values(net.table.x[net.is_trained])
    said = [np.where(each.any(0), "", "dead").tolist() for each in hidden]
    return [[""] * net.sizes[0], *said, [""] * net.sizes[-1]]


def _short(x: float, digits: int = 0) -> str:
    """It has to fit in a neuron."""
    if 0 < abs(x) < 0.00095 and digits < 3:  # any more rounds to 0.001
        return f"{x:.0e}".replace("e-0", "e-")
    return format_number(x, digits=digits or 1 + (abs(x) >= 0.1))
