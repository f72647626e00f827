"""What a picture shows: boxes, edges and groups, with no word of DOT or of layout.

Ids become the ids of the SVG's elements. They count nodes in the order in which they were made,
so a box has the same id at every depth of folding, and in every graph that was built alike.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...engine import Array, Step, Tensor

UPSTREAM = "↑"  # on an edge, the gradient that comes up it

Role = Literal["title", "frame", "value", "gradient", "detail"]
Cells = Literal["numbers", "blank", "heat", "tiles"]
BoxKind = Literal[
    "parameter", "data", "operation", "loss", "backward", "folded",  # in a graph
    "input", "named_input", "neuron", "sum", "activation", "text",  # in a neuron diagram
    "block", "function", "join",  # in a diagram of modules
]  # fmt: skip
EdgeKind = Literal["gradient", "plain", "skip", "positive", "negative", "zero"]


class Line(NamedTuple):
    """One line of a label. The text is plain: whoever writes it into a file escapes it."""

    role: Role
    text: str


class Grid(NamedTuple):
    """An array as coloured cells, with its numbers, with room to write them, or as heat maps."""

    caption: Line
    array: Array
    cells: Cells
    beside: tuple[Array, ...] = ()  # it and its gradient or value, which show the same elements


class Chart(NamedTuple):
    """A bar for each time round a loop."""

    caption: Line
    bars: tuple[tuple[str, float], ...]  # each with its label
    linked: bool = True  # False if some times are left out


@dataclass(frozen=True)
class Box:
    id: str
    kind: BoxKind
    lines: tuple[Line, ...]
    nodes: tuple[Tensor, ...] = ()  # more than one if it is folded
    group: str | None = None
    alarm: bool = False  # a NaN or an infinity starts here
    position: tuple[float, float] | None = None  # in points, y upward; None leaves it to layout
    opens: bool = False  # it is a fold, which `graph_scene` opens if it is given the id
    figures: tuple[Grid | Chart, ...] = ()  # with its lines
    narrow: bool = False  # it shares the width of the picture with several others


@dataclass(frozen=True)
class Edge:
    """It points the way of the forward pass. The gradient flows against it."""

    id: str
    source: str
    target: str
    kind: EdgeKind = "plain"
    lines: tuple[Line, ...] = ()
    steps: tuple[Step, ...] = ()  # the steps of the backward pass that cross it
    strength: float = 0.0  # for a weight, its size as a part of the largest


@dataclass(frozen=True)
class Group:
    """A frame round the boxes of an open fold, such as one call of a module."""

    id: str
    title: str
    parent: str | None


@dataclass
class Scene:
    boxes: list[Box] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)  # each after its parent
    legend: dict[BoxKind | EdgeKind, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    opened: frozenset[str] = frozenset()  # the ids of the folds that are open
