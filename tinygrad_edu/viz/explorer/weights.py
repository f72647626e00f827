"""A net's neurons and weights, at each frame.

Places across the figure are percentages, so it fits any screen while its text keeps its size.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...engine import Array
from ...nn import Module
from ...text import counted, format_number, printable
from ...training.objective import State
from ..graph.dense_layers import Dense, layers_of
from .charts import Figure
from .markup import Html, tag

MOST_NEURONS = 8  # of a layer
MOST_LAYERS = 12
ROW = 2.8  # the height of a neuron's row, in ems


def weights_figure(
    model: Module,
    states: Sequence[State],
    inputs: dict[int, str],
    spreads: Array,
    outputs: Sequence[str],
) -> Html | None:
    """None for a model that is not a row of layers.

    `inputs` names those that may be shown, by position. `spreads` has the standard deviation of
    every input: a weight matters more on an input that varies more.
    """
    try:
        layers = layers_of(model)
    except ValueError:
        return None
    if len(spreads) != len(layers[0].weight) or len(layers) > MOST_LAYERS or not inputs:
        return None
    frames = [[layer.with_state(state) for state in states] for layer in layers]
    weights = [np.array([layer.weight for layer in each]) for each in frames]
    biases = [np.array([layer.bias for layer in each]) for each in frames]
    effects = [np.abs(weights[0]) * spreads[:, None], *map(np.abs, weights[1:])]
    effects = [np.where(np.isfinite(effect), effect, 0) for effect in effects]
    shown = [_strongest(effects[0][-1], [*inputs])]
    shown += [_strongest(effect[-1], range(effect.shape[1])) for effect in effects[1:]]
    shown.append([*range(min(MOST_NEURONS, biases[-1].shape[1]))])

    figure = Figure("Weights", _note(layers, shown))
    figure.key("line.positive", "positive")
    figure.key("line.negative", "negative")

    def place(column: int, neuron: int) -> tuple[str, str]:
        down = (shown[column].index(neuron) + 0.5) / len(shown[column])
        return f"{100 * column / len(layers):.1f}%", f"{100 * down:.1f}%"

    alone = len(layers) == len(shown[-1]) == 1  # then there is room for its numbers in full
    lines, neurons = [], []
    for k, (weight, effect, bias) in enumerate(zip(weights, effects, biases, strict=True)):
        largest = effect[:, shown[k]][:, :, shown[k + 1]].max() or 1
        for i, j in product(shown[k], shown[k + 1]):
            name, ((x1, y1), (x2, y2)) = f"w{k}_{i}_{j}", (place(k, i), place(k + 1, j))
            lines.append(tag(f"line.{name}", x1=x1, y1=y1, x2=x2, y2=y2))
            signs = [int(w > 0) - int(w < 0) for w in weight[:, i, j]]
            figure.change(f".{name}", "data-sign", signs)
            widths = np.round(0.4 + 6.6 * effect[:, i, j] / largest, 1)
            figure.change(f".{name}", "stroke-width", widths.tolist())
        for j in shown[k + 1]:
            x, y = place(k + 1, j)
            neurons += [tag("circle", cx=x, cy=y, r="1.5em"), tag(f"text.b{k}_{j}", x=x, y=y)]
            figure.change(f".b{k}_{j}", "text", ["Σ"] if alone else [*map(_short, bias[:, j])])

    def named(name: str, key: str, sign: str, numbers: Array) -> Html:
        if alone:
            figure.change(f".{key}", "text", [f"{sign} {format_number(x)}" for x in numbers])
        return tag("li", tag("span", printable(name, 200)), tag(f"small.{key}"))

    if len(outputs) != biases[-1].shape[1]:
        outputs = [f"output {j}" for j in range(biases[-1].shape[1])]
    drawing = tag(
        "div.net",
        tag("ul", *(named(inputs[i], f"input{i}", "×", weights[0][:, i, 0]) for i in shown[0])),
        tag("svg", *lines, *neurons, role="img", aria_label="Neurons and weights"),
        tag("ul", *(named(outputs[j], "bias", "bias", biases[-1][:, j]) for j in shown[-1])),
        style=f"--height: {ROW * max(map(len, shown)):g}em",
    )
    return figure.around(drawing, "figure.tall.neurons")


def _short(bias: float) -> str:
    return format_number(round(bias, 2) + 0.0 if abs(bias) < 1 else bias, digits=2)


def _strongest(effect: Array, allowed: Sequence[int]) -> list[int]:
    """The neurons that do most to the next layer, in their own order."""
    return sorted(sorted(allowed, key=lambda i: -effect[i].max())[:MOST_NEURONS])


def _note(layers: list[Dense], shown: list[list[int]]) -> str:
    sizes = [len(layers[0].weight), *(len(layer.bias) for layer in layers)]
    parts = [counted(sizes[0], "input")]
    for size, layer in zip(sizes[1:], layers, strict=True):
        parts.append(", ".join([counted(size, "neuron"), *layer.after]))
    note = f"{' → '.join(parts)}. A line’s width shows its effect within its layer"
    note += ": from an input, the weight × that input’s standard deviation."
    note += " A circle holds a bias." * (sizes[1:] != [1])
    note += " Only the strongest are drawn." * (sizes[:-1] != [*map(len, shown[:-1])])
    return note + f" The outputs are the first {MOST_NEURONS}." * (sizes[-1] > MOST_NEURONS)
