"""`draw`, and the picture that it returns."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

import graphviz

from ...engine import Tensor
from ...files import PathLike, write_whole
from ...nn import Module
from ...text import counted, listed
from ..recording import Recording
from .blocks import block_scene
from .boxes import MAX_BOXES, graph_scene
from .dense_layers import layers_of
from .dot import Direction, to_dot
from .layout import render
from .neurons import neuron_scene
from .scene import Scene
from .wording import Show

Way = Literal["auto", Direction]

TIMEOUT = 30.0
SLIDE = (16, 9)
_FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}


class Picture:
    """A drawing. It shows itself in a notebook, and edits to `.dot` show in all that follows."""

    def __init__(self, scene: Scene, *, direction: Way = "down", timeout: float | None = TIMEOUT):
        self.scene, self._direction, self.timeout = scene, direction, timeout

    @cached_property
    def dot(self) -> graphviz.Digraph:
        ways = get_args(Direction) if self._direction == "auto" else [self._direction]
        dots = {(dot := to_dot(self.scene, way)).source: dot for way in ways}
        if len(dots) == 1:  # as for neurons too, which have their places already
            return dot
        scales = [*map(_scale_on_slide, render([*dots], "svg", dot.engine, self.timeout))]
        return [*dots.values()][scales.index(max(scales))]

    def svg(self) -> str:
        return self._as("svg").decode()

    def save(self, path: PathLike) -> None:
        """Write the picture as SVG, PNG, PDF or DOT, as the ending of `path` says."""
        write_whole(path, self._as(format_of(path)))

    def _as(self, format: str) -> bytes:
        if format == "dot":
            return str(self.dot.source).encode()
        return render([self.dot.source], format, self.dot.engine, self.timeout)[0]

    def _repr_svg_(self) -> str:
        """A notebook cuts off what is wider than its cell."""
        return self.svg().replace("<svg ", '<svg style="max-width:100%;height:auto" ', 1)

    def __repr__(self) -> str:
        return f'<Picture of {counted(len(self.scene.boxes), "node")}; see it with .save("a.svg")>'


def svgs(scenes: Sequence[Scene]) -> list[str]:
    """Many graphs, laid out in one run of Graphviz. They are for a page, and have no captions."""
    sources = [to_dot(Scene(scene.boxes, scene.edges, scene.groups)).source for scene in scenes]
    return [svg.decode() for svg in render(sources, "svg", "dot", TIMEOUT + len(scenes))]


def _scale_on_slide(svg: bytes) -> float:
    size = re.findall(rb'<svg width="([\d.]+)pt" height="([\d.]+)pt"', svg)[0]
    return min(room / float(length) for room, length in zip(SLIDE, size, strict=True))


def draw(
    tensor_or_module: Tensor | Sequence[Tensor] | Module,
    path: PathLike | None = None,
    *,
    direction: Way = "auto",
    show: Show = "numbers",
    row: int | None = None,
    depth: int | None = None,
    max_boxes: int | None = MAX_BOXES,
    example: object = None,
    input_names: list[str] | None = None,
    timeout: float | None = TIMEOUT,
) -> Picture:
    """The graph of a tensor or of several, or a module's neurons or blocks. `path` saves it too.

    direction: "down", "right", or "auto" for the one that is larger on a 16:9 slide.
    show: "numbers", "shapes", or "blank" for the inputs and empty places for the rest.
    row: follow this one row of the data, as plain numbers.
    depth: how many levels of modules to open. 0 folds them all; None opens as many as fit.
    max_boxes: fold until there are no more boxes than this. None shows everything. In a net
        of several layers, the longest path is also kept to a fifth of this, to fit a slide.
    example: an input for a module, or a tuple of inputs. The module is then drawn as blocks.
    input_names: for a module that is drawn as neurons, what to call its inputs.
    timeout: the seconds that Graphviz may take. None is no limit.
    """
    if path is not None:
        format_of(path)  # refuse it before any work is done
    for name, value, kind in [("direction", direction, Way), ("show", show, Show)]:
        if not (isinstance(value, str) and value in get_args(kind)):
            raise ValueError(f"{name} is one of {listed(get_args(kind))}, not {value!r}.")
    check_whole_number("depth", depth, least=0)
    check_whole_number("max_boxes", max_boxes, least=1)
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout <= 1e6):
        raise ValueError(f"timeout is a number of seconds above 0, or None, not {timeout!r}.")

    if isinstance(tensor_or_module, Module):
        if row is not None or show == "blank":
            raise ValueError('row and show="blank" are for a graph. Draw model(x), or a loss.')
        if example is not None and input_names is not None:
            raise ValueError("input_names is for neurons, and example draws blocks. Give one.")
        if example is None and (depth is not None or show == "shapes"):
            raise ValueError("depth and shapes are for blocks. Give the module an example=x.")
        if example is None:
            scene = neuron_scene(layers_of(tensor_or_module), input_names)
        else:
            scene = block_scene(tensor_or_module, example, depth)
    else:
        recording = Recording(*_results(tensor_or_module))
        if input_names is not None or example is not None:
            raise ValueError("example and input_names are for a module. For a tensor, use .named.")
        scene = graph_scene(
            recording, row=row, depth=depth, max_boxes=max_boxes, show=show, figures=True
        )
    picture = Picture(scene, direction=direction, timeout=timeout)
    if path is not None:
        picture.save(path)
    return picture


def _results(given: object) -> list[Tensor]:
    """The tensors to draw, led by the first that has gradients: one tracked number."""
    results: list[Any] = [*given] if isinstance(given, list | tuple) and given else [given]
    if wrong := [type(x).__name__ for x in results if not isinstance(x, Tensor)]:
        raise TypeError(
            f"draw takes a tensor or a module, or a list of tensors, not a {wrong[0]}. Pass the "
            "loss itself (not its .data or .item()), a net, or a fitted estimator's .model_."
        )
    gradients = [x for x in results if x.context.backward]
    leads = gradients or [x for x in results if x.requires_grad and x.size == 1]
    return [*dict.fromkeys(leads + results)]


def format_of(path: PathLike) -> str:
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise ValueError(f"Cannot save {str(path)!r}. End the name in .svg, .png, .pdf or .dot.")
    return _FORMATS[ending]


def check_whole_number(name: str, value: int | None, least: int) -> None:
    if value is not None and not (hasattr(value, "__index__") and value >= least):
        raise ValueError(f"{name} is a whole number from {least} up, or None, not {value!r}.")
