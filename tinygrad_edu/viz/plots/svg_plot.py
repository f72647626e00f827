"""A plot where there is no Matplotlib, as in a browser: the explorer's drawing, standing still."""

import base64
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np

from ...engine import Array
from ...files import PathLike, write_whole
from ...text import format_number, printable
from ..explorer.charts import FOOT, LEFT, MARGIN, Scale, axes, path, window
from ..explorer.markup import Html, static, tag
from .chart import COLOURS, MOST_IN_LEGEND, Chart, Mark, Shades, every_point

WIDTH, HEIGHT = 440, 330  # between the axes
LINE, LETTER = 20, 8  # the room that text takes
STYLE = """
.chart { --ink: #1f2933; --faint: #5f6b7a; --rule: #e1e4e8; font-family: sans-serif }
.chart .dashes { stroke-width: 2.2; stroke-dasharray: 6 6 }
.chart .small { font-size: 12px; dominant-baseline: central }
"""
SAMPLES = {"dots": [(9, 0)], "region": [(0, -5), (18, -5), (18, 5), (0, 5), (0, -5)]}  # in a legend
_new: list["SvgPlot"] = []


class SvgPlot:
    """It stands in for Matplotlib's axes and their figure, as far as a lesson needs them."""

    def __init__(self, chart: Chart) -> None:
        self.chart, self.figure = chart, self
        _new.append(self)
        if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
            shell.events.register("post_execute", _display_new)

    def set_title(self, title: str) -> None:
        self.chart.title = str(title)

    def set_xlabel(self, label: str) -> None:
        self.chart.x = self.chart.x._replace(label=str(label))

    def set_ylabel(self, label: str) -> None:
        self.chart.y = self.chart.y._replace(label=str(label))

    def set_aspect(self, aspect: Literal["auto", "equal"]) -> None:
        self.chart.aspect = aspect

    def savefig(self, name: PathLike, **options: object) -> None:
        """Always as SVG, to which options such as dpi mean nothing."""
        target = Path(name).with_suffix(".svg")
        write_whole(target, self.svg().encode())
        if target != Path(name):
            print(f"Saved as {target}, since any other kind of picture needs Matplotlib.")

    def svg(self) -> str:
        return _drawing(self.chart)

    def _repr_svg_(self) -> str:
        _new[:] = [plot for plot in _new if plot is not self]
        return self.svg()

    def __repr__(self) -> str:
        return '<Plot; see it with .figure.savefig("plot.svg")>'

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"{name} needs Matplotlib, which is not here. Without it, a plot has only set_title, "
            "set_xlabel, set_ylabel, set_aspect and figure.savefig."
        )


def new_plots() -> list[SvgPlot]:
    """Those made since it was last asked, which a notebook shows at the end of a cell."""
    plots, _new[:] = _new[:], []
    return plots


def _display_new() -> None:
    sys.modules["IPython.display"].display(*new_plots())


@np.errstate(all="ignore")
def _drawing(chart: Chart) -> Html:
    titles = [printable(line, 64) for line in chart.title.splitlines()]
    left = max(LEFT, 30 + _room(chart.y.names)) if chart.y.label else 10
    top, margin = LINE * len(titles) + 10, 0 if chart.tight else MARGIN
    points = every_point(mark.frames[-1] for mark in chart.marks)
    x = Scale.holding(chart.x, points[0], left, left + WIDTH, margin)
    y = Scale.holding(chart.y, points[1], top + HEIGHT, top, margin)
    if chart.aspect == "equal":
        shape = abs((y.high - y.low) / (x.high - x.low))
        x = replace(x, end=left + round(min(WIDTH, WIDTH / shape)))
        y = replace(y, start=top + round(min(WIDTH, WIDTH * shape)))
    height = y.start + FOOT + 0.7 * _room(chart.x.names) * chart.x.is_slanted

    marks = [part for mark in chart.marks for part in _mark(mark, (x, y), bool(chart.shades))]
    parts = [tag("text.name", line, x=left, y=LINE * i) for i, line in enumerate(titles, 1)]
    keys = [mark for mark in chart.marks if mark.name]
    right = x.end + 14
    if shades := chart.shades:
        values = _resampled(shades.values) if shades.smooth else shades.values
        marks.insert(0, _image(shades.pixels(values), x.start, x.end, y))
        if shades.label:
            parts += _colour_bar(shades, right, y)
            right += 110
    parts += [*axes(chart, x, y, height), window(x, y, *marks)]
    page = Scale(0, 1000, 0, 1000, log=False)
    for i, mark in enumerate(keys := keys if len(keys) <= MOST_IN_LEGEND else []):
        level, outline = top + 8 + 16 * i, SAMPLES.get(mark.kind, [(0, 0), (18, 0)])
        sample = [np.add(outline, (right, level)).T]
        parts += _mark(mark._replace(frames=sample, joints=False), (page, page), False)
        parts.append(tag("text.name.small", printable(mark.name, 32), x=right + 26, y=level))
    right += 32 * bool(keys) + _room(mark.name for mark in keys)
    width = max(right, left + _room(titles, 64))
    size = {"width": width, "height": max(height, top + 16 * len(keys))}
    parts[:0] = tag("style", str(static("figures.css")), STYLE), tag("rect", fill="white", **size)
    box = "0 0 {width} {height}".format(**size)
    return tag("svg.chart", *parts, xmlns="http://www.w3.org/2000/svg", viewBox=box, **size)


def _room(texts: Iterable[str], longest: int = 32) -> int:
    return LETTER * min(longest, max(map(len, texts), default=0))


def _mark(mark: Mark, view: tuple[Scale, Scale], is_shaded: bool) -> Iterator[Html]:
    (x, y), style = mark.frames[-1], f"--colour: {COLOURS[mark.colour % len(COLOURS)]};"
    if mark.kind == "text":
        across, down = view[0].place(x).round(1), view[1].place(y).round(1)
        for text, left, top in zip(mark.texts, across, down, strict=True):
            yield tag("text.across.name.small", printable(text, 64), x=left, y=top)
        return
    style *= mark.kind != "guide"
    style += "stroke-width: 10" * (mark.kind == "dots" and np.size(x) < 30)
    style += "fill: none; stroke: black" * (mark.kind == "region" and is_shaded)
    shape = (mark.colour + mark.colour // len(COLOURS)) % 2  # round or square
    for kind in [mark.kind, *["dots"] * mark.joints]:
        yield tag(f"path.{kind}.colour{shape}", d=path(kind, (x, y), view), style=style)


def _colour_bar(shades: Shades, left: float, y: Scale) -> Iterator[Html]:
    yield _image(shades.palette[::-1, None], left, left + 14, y)
    for value, level in zip(shades.ticks, np.linspace(y.start, y.end, 5), strict=True):
        yield tag("text.small", format_number(value, digits=3), x=left + 18, y=level)
    turned = f"translate({left + 88} {(y.start + y.end) / 2}) rotate(-90)"
    yield tag("text.across.name", printable(shades.label, 48), transform=turned)


def _resampled(values: Array) -> Array:
    """Straight lines between the samples, both ways, so that the bands have smooth edges."""
    for _ in range(2):
        known, wanted = (np.linspace(0, 1, count) for count in (values.shape[1], 2 * WIDTH))
        values = np.array([np.interp(wanted, known, row) for row in values]).T
    return values


def _image(pixels: Array, left: float, right: float, y: Scale) -> Html:
    """As a PNG file, in which each row starts with a 0, for no filter."""
    levels = (255 * pixels).round().astype(np.uint8)
    rows = np.pad(levels.reshape(len(pixels), -1), [(0, 0), (1, 0)])
    header = struct.pack(">IIBBxxx", pixels.shape[1], len(pixels), 8, 2)
    png = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"):
        png += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    box = {"x": left, "y": y.end, "width": right - left, "height": y.start - y.end}
    data = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return tag("image", href=data, preserveAspectRatio="none", image_rendering="pixelated", **box)
