"""The textbook figures: one neuron with its weights, and a net as layers of neurons."""

from itertools import product

import numpy as np

from ...text import counted, format_number, printable
from .dense_layers import Dense
from .scene import Box, BoxKind, Edge, Line, Role, Scene

# How many inputs or neurons a column shows, and the points between them.
ALONE, IN_A_NET = (12, 62), (8, 56)
MOST_LAYERS = 8


def neuron_scene(layers: list[Dense], input_names: list[str] | None = None) -> Scene:
    n_inputs = len(layers[0].weight)
    if input_names is not None and (isinstance(input_names, str) or len(input_names) != n_inputs):
        raise ValueError(
            f"This model takes {counted(n_inputs, 'input')}. "
            "Give input_names a list with one name for each."
        )
    largest = max(np.abs(x.weight).max(initial=0, where=np.isfinite(x.weight)) for x in layers)
    is_alone = len(layers) == len(layers[0].bias) == 1
    scene = Scene(legend={"positive": "positive weight", "negative": "negative weight"})
    heights = _column(scene, "input", n_inputs, *(ALONE if is_alone else IN_A_NET), x=0)
    kind: BoxKind = "input" if input_names is None else "named_input"
    for i, y in heights.items():
        name = f"x{i}" if input_names is None else printable(str(input_names[i]))
        scene.boxes.append(_box(f"input{i}", kind, "value", name, 0, y))
    if is_alone:
        _add_neuron(scene, layers[0], heights, largest)
    else:
        _add_net(scene, layers, heights, largest)
    return scene


def _add_neuron(scene: Scene, layer: Dense, heights: dict[int, float], largest: float) -> None:
    reach = max(230, 2 * max(heights.values()))  # so that no line is too steep for its label
    for i in heights:
        weight = layer.weight[i, 0]
        label = Line("value", f"× {format_number(weight)}")
        scene.edges.append(_weight(f"weight0_{i}_0", f"input{i}", "sum", weight, largest, label))

    bias = (Line("title", "bias"), Line("value", format_number(layer.bias[0])))
    scene.boxes.append(Box("bias", "parameter", bias, position=(reach, 92)))
    scene.boxes.append(_box("sum", "sum", "title", "Σ", reach, 0))
    scene.edges.append(Edge("bias_sum", "bias", "sum"))
    last, x = "sum", reach + 32.0
    for i, step in enumerate([*layer.after, "output"]):
        is_output = i == len(layer.after)
        name, half_width = "output" if is_output else f"activation{i}", 12 + 4.5 * len(step)
        x += 44 + half_width
        scene.boxes.append(_box(name, "loss" if is_output else "activation", "title", step, x, 0))
        scene.edges.append(Edge(f"{last}_{name}", last, name))
        last, x = name, x + half_width

    formula = "Σ weight × input + bias"
    for step in layer.after:
        formula = f"{step}({formula})"
    scene.notes.append(f"{', '.join(layer.before)} comes first." if layer.before else "")
    if hidden := len(layer.weight) - len(heights):
        scene.notes.append(f"{counted(hidden, 'input')} not shown.")
    scene.notes.append(f"output = {formula}")


def _add_net(scene: Scene, layers: list[Dense], before: dict[int, float], largest: float) -> None:
    sizes = [len(layers[0].weight), *(len(layer.bias) for layer in layers)]
    (most, gap), step = IN_A_NET, 190
    floor = -gap * (min(max(sizes), most + 1) - 1) / 2 - 56
    scene.boxes.append(_caption("inputs", 0, floor, counted(sizes[0], "input"), layers[0].before))

    shown = _shown(len(layers), MOST_LAYERS)
    previous, x = "input", 0
    for k in shown:
        layer, name, x = layers[k], f"neuron{k}_", x + step
        heights = _column(scene, name, sizes[k + 1], most, gap, x)
        for j, y in heights.items():
            bias = format_number(layer.bias[j], digits=2)
            scene.boxes.append(_box(f"{name}{j}", "neuron", "detail", bias, x, y))
        if k and k - 1 not in shown:
            skipped = f"⋯ {counted(len(layers) - len(shown), 'more layer')} ⋯"
            scene.boxes.append(_box("more_layers", "text", "value", skipped, x - step / 2, 0))
        else:
            for i, j in product(before, heights):
                names = f"weight{k}_{i}_{j}", f"{previous}{i}", f"{name}{j}"
                scene.edges.append(_weight(*names, layer.weight[i, j], largest))
        size = counted(sizes[k + 1], "output" if k == len(layers) - 1 else "neuron")
        scene.boxes.append(_caption(f"layer{k}", x, floor, size, layer.after))
        previous, before = name, heights

    scene.notes.append(
        f"A line’s width is the size of its weight, up to {format_number(largest, digits=3)}. "
        "Each neuron shows its bias."
    )
    if max(sizes) > most + 1:
        scene.notes.append("Wide layers show only their first and last neurons.")
    if not all(np.isfinite(layer.weight).all() for layer in layers):
        scene.notes.append("Some weights are NaN or ∞. They are drawn in grey.")


def _shown(count: int, most: int) -> list[int]:
    """All if they fit, and otherwise the first and the last few."""
    if count <= most + 1:
        return list(range(count))
    return [*range(most // 2), *range(count - most // 2, count)]


def _column(scene: Scene, name: str, count: int, most: int, gap: int, x: int) -> dict[int, float]:
    """The height of each neuron that is shown. Dots take the place of the others."""
    slots: list[int | None] = [*_shown(count, most)]
    if len(slots) < count:
        slots.insert(most // 2, None)
        scene.boxes.append(_box(f"{name}more", "text", "title", "⋮", x, 0))
    top = gap * (len(slots) - 1) / 2
    return {i: top - gap * slot for slot, i in enumerate(slots) if i is not None}


def _caption(name: str, x: int, y: float, size: str, steps: list[str]) -> Box:
    lines = (Line("title", size), Line("detail", printable(", ".join(steps), 30)))
    return Box(name, "text", lines, position=(x, y))


def _box(name: str, kind: BoxKind, role: Role, text: str, x: float, y: float) -> Box:
    return Box(name, kind, (Line(role, text),), position=(x, y))


def _weight(
    name: str, source: str, target: str, weight: float, largest: float, *lines: Line
) -> Edge:
    if not np.isfinite(weight) or weight == 0:
        return Edge(name, source, target, "zero", lines)
    strength = float(abs(weight) / largest)
    return Edge(name, source, target, "positive" if weight > 0 else "negative", lines, (), strength)
