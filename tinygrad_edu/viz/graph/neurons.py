"""The textbook figures: one neuron with its weights, and a net as layers of neurons."""

import numpy as np

from ...text import counted, format_number, printable
from .dense_layers import Dense
from .scene import Box, BoxKind, Edge, Line, Role, Scene

MOST_INPUTS = 12  # of a single neuron
MOST_NEURONS = 8  # of a layer
MOST_LAYERS = 8


def neuron_scene(layers: list[Dense], input_names: list[str] | None = None) -> Scene:
    n_inputs = len(layers[0].weight)
    if input_names is not None and (isinstance(input_names, str) or len(input_names) != n_inputs):
        raise ValueError(
            f"This model takes {counted(n_inputs, 'input')}. "
            "Give input_names a list with one name for each."
        )
    sizes = [np.abs(layer.weight) for layer in layers]
    largest = max(float(size.max(initial=0, where=np.isfinite(size))) for size in sizes)
    given = None if input_names is None else [printable(str(name)) for name in input_names]
    if len(layers) == 1 and layers[0].weight.shape[1] == 1:
        return _one_neuron(layers[0], given, largest)
    return _net(layers, given, largest)


def _one_neuron(layer: Dense, names: list[str] | None, largest: float) -> Scene:
    scene = Scene(legend={"positive": "positive weight", "negative": "negative weight"})
    heights = _column(scene, "input", len(layer.weight), MOST_INPUTS, x=0, gap=62)
    reach = max(230, 1.25 * max(heights.values()))  # so that no line is too steep for its label
    for i, y in heights.items():
        _add_input(scene, i, y, names)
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
    return scene


def _net(layers: list[Dense], names: list[str] | None, largest: float) -> Scene:
    scene = Scene(legend={"positive": "positive weight", "negative": "negative weight"})
    sizes = [len(layers[0].weight), *(len(layer.bias) for layer in layers)]
    gap, step = 56, 190
    floor = -gap * (min(max(sizes), MOST_NEURONS + 1) - 1) / 2 - 56
    before = _column(scene, "input", sizes[0], MOST_NEURONS, x=0, gap=gap)
    for i, y in before.items():
        _add_input(scene, i, y, names)
    _add_caption(scene, "inputs", 0, floor, counted(sizes[0], "input"), layers[0].before)
    hidden = sizes[0] - len(before)

    shown = _shown(len(layers), MOST_LAYERS)
    previous, x = "input", 0
    for k in shown:
        layer, name, x = layers[k], f"neuron{k}_", x + step
        heights = _column(scene, name, sizes[k + 1], MOST_NEURONS, x=x, gap=gap)
        hidden += sizes[k + 1] - len(heights)
        for j, y in heights.items():
            bias = format_number(layer.bias[j], digits=2)
            scene.boxes.append(_box(f"{name}{j}", "neuron", "detail", bias, x, y))
        if k and k - 1 not in shown:
            skipped = f"⋯ {counted(len(layers) - len(shown), 'more layer')} ⋯"
            scene.boxes.append(_box("more_layers", "text", "value", skipped, x - step / 2, 0))
        else:
            for i, j in [(i, j) for i in before for j in heights]:
                ends = f"{previous}{i}", f"{name}{j}"
                scene.edges.append(
                    _weight(f"weight{k}_{i}_{j}", *ends, layer.weight[i, j], largest)
                )
        size = counted(sizes[k + 1], "output" if k == len(layers) - 1 else "neuron")
        _add_caption(scene, f"layer{k}", x, floor, size, layer.after)
        previous, before = name, heights

    scene.notes.append(
        f"A line’s width is the size of its weight, up to {format_number(largest, digits=3)}. "
        "Each neuron shows its bias."
    )
    if hidden:
        scene.notes.append("Wide layers show only their first and last neurons.")
    if not all(np.isfinite(layer.weight).all() for layer in layers):
        scene.notes.append("Some weights are NaN or ∞. They are drawn in grey.")
    return scene


def _shown(count: int, most: int) -> list[int]:
    """All if they fit, and otherwise the first and the last few."""
    if count <= most + 1:
        return list(range(count))
    return [*range(most // 2), *range(count - most // 2, count)]


def _column(scene: Scene, name: str, count: int, most: int, x: int, gap: int) -> dict[int, float]:
    """The height of each neuron that is shown. Dots take the place of the others."""
    slots: list[int | None] = [*_shown(count, most)]
    if len(slots) < count:
        slots.insert(most // 2, None)
        scene.boxes.append(_box(f"{name}more", "text", "title", "⋮", x, 0))
    top = gap * (len(slots) - 1) / 2
    return {i: top - gap * slot for slot, i in enumerate(slots) if i is not None}


def _add_input(scene: Scene, i: int, y: float, names: list[str] | None) -> None:
    if names is None:
        scene.boxes.append(_box(f"input{i}", "input", "value", f"x{i}", 0, y))
    else:
        scene.boxes.append(_box(f"input{i}", "named_input", "value", names[i], 0, y))


def _add_caption(scene: Scene, name: str, x: int, y: float, size: str, steps: list[str]) -> None:
    lines = (Line("title", size), Line("detail", printable(", ".join(steps), 30)))
    scene.boxes.append(Box(name, "text", lines, position=(x, y)))


def _box(name: str, kind: BoxKind, role: Role, text: str, x: float, y: float) -> Box:
    return Box(name, kind, (Line(role, text),), position=(x, y))


def _weight(
    name: str, source: str, target: str, weight: float, largest: float, *lines: Line
) -> Edge:
    if not np.isfinite(weight) or weight == 0:
        return Edge(name, source, target, "zero", lines)
    strength = min(1.0, float(abs(weight) / largest)) if largest else 1.0
    return Edge(name, source, target, "positive" if weight > 0 else "negative", lines, (), strength)
