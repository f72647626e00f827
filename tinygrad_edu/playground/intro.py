"""The first screen: a line through seven people, which is also a neuron, and its way downhill."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import data
from ..engine import Parameter
from ..viz.explorer.markup import Html, join, tag
from ..viz.plots.chart import Axis
from .net_plots import PLAIN, plot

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
            texts[f"{name}-move"] = "small now" if abs(gradient) < FLAT else move
        fits = bool(max(abs(w.grad), abs(b.grad)) < FLAT)
        states.append({"ends": [*(w.item() * EDGES + b.item())], "texts": texts, "fits": fits})
        w, b = (Parameter(p.value - RATE * p.grad) for p in (w, b))
    return states


def chart() -> Html:
    """What stays still. intro.js draws the line, and takes each error's other end to it."""
    axes = Axis("height (ft)", ACROSS), Axis("weight (kg)", UP)
    picture, (across, up) = plot(*axes, [("dots", PLAIN, HEIGHT, WEIGHT)])
    misses = [
        tag("line.miss.trace.colour5", x1=f"{x:.2%}", x2=f"{x:.2%}", y1=f"{y:.2%}")
        for x, y in zip(across.place(HEIGHT) / 1000, up.place(WEIGHT) / 1000, strict=True)
    ]
    return join([*misses, picture])
