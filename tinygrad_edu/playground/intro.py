"""The first screen: a line through seven people, which is also a neuron, and its way downhill."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import data
from ..engine import Parameter
from ..viz.explorer.markup import Html, join, tag

HEIGHT, WEIGHT = data.heights()
# The edges of the chart. Its handles slide along the left one and the right one.
ACROSS, UP = (4.8, 6.4), (40, 90)
FIRST_ENDS = (68, 47)
# On standardised heights the loss is a round bowl, and this rate goes halfway down at each step.
# On raw heights it is a narrow valley, where no rate gets far.
X, EDGES = ((np.array(feet) - HEIGHT.mean()) / HEIGHT.std() for feet in (HEIGHT, ACROSS))
RATE = 0.25
FLAT = 0.5  # gradients below this move the line by a pixel or two


def descend(ends: Sequence[float] = FIRST_ENDS, steps: int = 12) -> list[dict[str, Any]]:
    """The line with these weights at the chart's two edges, and then the line after each step."""
    w, b = map(Parameter, np.polyfit(EDGES, ends, 1))
    states = []
    for _ in range(steps + 1):
        loss = ((w * X + b - WEIGHT) ** 2).mean()
        loss.backward()
        slope = w.item() / HEIGHT.std()
        intercept = b.item() - slope * HEIGHT.mean()
        line = f"weight = {slope:z.1f} × height + {intercept:z.1f}".replace("+ -", "− ")
        texts = {"loss": f"{loss.item():.2f}", "line": line}
        for name, parameter in {"w": w, "b": b}.items():
            gradient = float(parameter.grad)
            move = f"positive, so lower {name}" if gradient > 0 else f"negative, so raise {name}"
            texts[name] = f"{name} = {parameter.item():z.2f}"
            texts[f"{name}-gradient"] = f"∂L/∂{name} = {gradient:z.2f}"
            texts[f"{name}-move"] = "nearly 0" if abs(gradient) < FLAT else move
        fits = bool(max(abs(w.grad), abs(b.grad)) < FLAT)
        states.append({"ends": [*(w.item() * EDGES + b.item())], "texts": texts, "fits": fits})
        w, b = (Parameter(p.value - RATE * p.grad) for p in (w, b))
    return states


def chart() -> Html:
    """What stays still, in percentages so that it fits any screen. intro.js does the rest."""
    marks = []
    for feet in (5, 5.5, 6):
        x = _share(feet, *ACROSS)
        marks.append(tag("text.across", f"{feet} ft", x=x, y="100%", dy="1.5em"))
    for kilograms in range(UP[0], UP[1] + 1, 10):
        y = _share(kilograms, *UP[::-1])
        marks.append(tag("line", x2="100%", y1=y, y2=y))
        marks.append(tag("text.up", f"{kilograms} kg", x="-1.3em", y=y))
    for feet, kilograms in zip(HEIGHT, WEIGHT, strict=True):
        x, y = _share(feet, *ACROSS), _share(kilograms, *UP[::-1])
        marks.append(tag("line.miss.colour5", x1=x, x2=x, y1=y, stroke_width=2.5))
        marks.append(tag("circle", cx=x, cy=y, r="0.45em"))
    return join(marks)


def _share(value: float, start: float, end: float) -> str:
    return f"{(value - start) / (end - start):.2%}"
