"""A chart as SVG whose marks move. A mark has its attributes ready for every frame."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...engine import Array
from ...text import format_number, printable
from ..plots.chart import FAR, Axis, Chart, Points, every_point, span
from .markup import Html, data, tag

WIDTH, LEFT, RIGHT, TOP, FOOT = 400, 76, 386, 8, 44
SHORT, TALL = 225, 400
BAND = 32  # the least height of a named row
COLOURS = 6  # in figures.css
MARGIN = 0.06


class Figure:
    """A drawing with a title, and how it changes from frame to frame."""

    def __init__(self, title: str, note: str = "") -> None:
        self.title, self.note = title, note
        self.keys: list[Html] = []
        self.changes: list[tuple[str, str, Sequence[object]]] = []

    def key(self, kind: str, meaning: str) -> None:
        self.keys.append(tag(f"span.key.{kind}", printable(meaning, 100)))

    def change(self, selector: str, attribute: str, frames: Sequence[object]) -> None:
        self.changes.append((selector, attribute, frames if len(set(frames)) > 1 else frames[:1]))

    def around(self, drawing: Html, element: str) -> Html:
        caption = tag("figcaption", tag("h2", self.title), *self.keys)
        return tag(element, caption, drawing, tag("p.remark", self.note), data(self.changes))


@dataclass(frozen=True)
class Scale:
    """From the data's units to the drawing's. On a log scale, `low` and `high` are exponents."""

    low: float
    high: float
    start: float
    end: float
    log: bool

    @classmethod
    def holding(
        cls, axis: Axis, values: ArrayLike, start: float, end: float, margin: float
    ) -> "Scale":
        # The first named row is at the top, and each has room above it for its name.
        if axis.names and not axis.label:
            return cls(len(axis.names) - 0.6, -0.8, start, end, log=False)
        known = _straightened(np.r_[axis.in_view, values], axis.log)
        low, high = span(known[np.abs(known) < FAR], 2, margin)
        if np.any(np.diff(axis.in_view) < 0):
            low, high = high, low
        return cls(low, high, start, end, axis.log)

    def widened(self, values: ArrayLike) -> "Scale":
        """To take in `values` too. It grows by doubling, so it stays still for many frames."""
        known, length = _straightened(values, self.log), self.high - self.low
        known = known[np.abs(known) < FAR]
        beyond = self.low - known.min(initial=self.low), known.max(initial=self.high) - self.high
        if length <= 0 or max(beyond) <= 0:
            return self
        below, above = (x and length * 2 ** np.ceil(np.log2(x / length + 0.1)) for x in beyond)
        return replace(self, low=self.low - below, high=self.high + above)

    def place(self, values: ArrayLike) -> Array:
        part = (_straightened(values, self.log) - self.low) / (self.high - self.low)
        return self.start + np.clip(part, -20, 20) * (self.end - self.start)

    def ticks(self, axis: Axis, most: float) -> list[tuple[float, str]]:
        """Names or round numbers, each with its place and its text."""
        if axis.names or not axis.label:
            names = enumerate(axis.names if axis.label else ())
            return [(round(self.place(i), 1), printable(name, 32)) for i, name in names]
        low, high = sorted([self.low, self.high])
        rough = max((high - low) / most, float(axis.whole or self.log))
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
        found = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        values = 10.0**found if self.log else found
        if self.log and len(found) == 1:  # one power of ten does not show the scale
            values = np.outer([0.1, 0.2, 0.5, 1, 2, 5], values).ravel()
            values = values[(values >= 10**low) & (values <= 10**high)]
        digits = 3
        while digits < 15 and any(abs(float(f"{x:.{digits}g}") - x) > step / 9 for x in found):
            digits += 1
        return [(round(self.place(x), 1), format_number(x, digits=digits)) for x in values]


def _straightened(values: ArrayLike, log: bool) -> Array:
    array = np.asarray(values, float)
    return np.log10(array) if log else array


class ChartFigure(Figure):
    """The axes hold the marks that stay still, and widen for a frame whose marks go further."""

    @np.errstate(all="ignore")
    def __init__(self, chart: Chart, height: int = TALL) -> None:
        super().__init__(chart.title.replace("\n", " "), chart.note)
        self.chart, named_rows = chart, len(chart.y.names)
        self.height = max(SHORT, BAND * named_rows + FOOT) if named_rows else height
        still = every_point([mark.frames[0] for mark in chart.marks if len(mark.frames) == 1])
        margin = 0 if chart.tight else MARGIN
        x = Scale.holding(chart.x, still[0], 14 if named_rows else LEFT, RIGHT, margin)
        y = Scale.holding(chart.y, still[1], self.height - FOOT, TOP, margin)
        moving = [mark.frames for mark in chart.marks if len(mark.frames) > 1]
        frames = map(every_point, zip(*moving, strict=True))
        self.views = [(x.widened(across), y.widened(up)) for across, up in frames] or [(x, y)]

        self.marks = []
        for i, mark in enumerate(chart.marks):
            kind = mark.kind + f".colour{mark.colour % COLOURS}" * (mark.kind != "guide")
            self.marks.append(tag(f"path.{kind}.mark{i}"))
            each = list(mark.frames) * (len(self.views) // len(mark.frames))
            paths = [path(mark.kind, *frame) for frame in zip(each, self.views, strict=True)]
            self.change(f".mark{i}", "d", paths)
            if mark.name:
                self.key(kind, mark.name)

    @np.errstate(all="ignore")
    def html(self, element: str = "figure.tall") -> Html:
        parts = []
        for i, view in enumerate(dict.fromkeys(self.views)):
            parts.append(tag(f"g.axes.axes{i}", *axes(self.chart, *view, self.height)))
            self.change(f".axes{i}", "display", ["" if v == view else "none" for v in self.views])
        x, y = self.views[0]
        parts.append(window(x, y, *self.marks))
        for i, name in enumerate(self.chart.y.names):
            level = round(y.place(i - 0.28), 1)
            parts.append(tag(f"text.name.row{i}", printable(name, 48), x=x.start + 3, y=level))
        size = f"0 0 {WIDTH} {self.height}"
        drawing = tag("svg.chart", *parts, viewBox=size, role="img", aria_label=self.title)
        dots = sum(np.size(mark.frames[0][0]) for mark in self.chart.marks if mark.kind == "dots")
        return self.around(drawing, element + ".few" * (dots < 30))


def axes(chart: Chart, across: Scale, up: Scale, height: float) -> Iterator[Html]:
    for x, text in across.ticks(chart.x, min(5.5, 1 + (across.end - across.start) / 60)):
        yield tag("path.grid", d=f"M{x},{up.end}V{up.start}")
        if chart.x.is_slanted:
            yield tag("text.up", text, transform=f"translate({x} {up.start + 8}) rotate(-45)")
        else:
            yield tag("text.across", text, x=x, y=up.start + 17)
    for y, text in up.ticks(chart.y, (up.start - up.end + 52) // 40):
        yield tag("path.grid", d=f"M{across.start},{y}H{across.end}")
        yield tag("text.up", text, x=across.start - 6, y=y)
    middle = (across.start + across.end) / 2
    yield tag("text.across.name", printable(chart.x.label, 48), x=middle, y=height - 6)
    turned = f"translate(11 {(up.start + up.end) / 2}) rotate(-90)"
    yield tag("text.across.name", printable(chart.y.label, 48), transform=turned)


def window(across: Scale, up: Scale, *marks: Html) -> Html:
    """It cuts off what reaches beyond the axes."""
    box = {"x": across.start, "y": up.end}
    box |= {"width": across.end - across.start, "height": up.start - up.end}
    return tag("svg", *marks, viewBox=" ".join(map(str, box.values())), **box)


def path(kind: str, points: Points, view: tuple[Scale, Scale]) -> str:
    """A dot is a line of no length, with round ends."""
    across, up = (scale.place(values).tolist() for scale, values in zip(view, points, strict=True))
    parts, pen, is_dot = [], "M", kind in ("dots", "now")
    for x, y in zip(across, up, strict=True):
        if is_known := not math.isnan(x + y):
            parts.append(f"{pen}{x:.1f},{y:.1f}{'h0' * is_dot}")
        pen = " " if is_known and not is_dot else "M"
    return "".join(parts)
