"""A node's value and gradient in full or, where that would swell the page, a part of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...engine import Array, Shape, Tensor
from ...text import format_array, format_number, printable
from ..graph.heat_maps import sample
from ..graph.named_formulas import gradient_name
from ..recording import Recording
from .markup import Html, join, table, tag

MOST_NUMBERS = 1024  # of one array
MOST_IN_ALL = 60_000
MOST_COLUMNS = 32  # of an array that is not shown whole
MOST_LISTED = 5000  # nodes, of a fold


class Labels(NamedTuple):
    """Names to use instead of 0, 1, 2."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()


def node_details(
    recording: Recording, nodes: Collection[Tensor], labels: Mapping[Tensor, Labels]
) -> dict[int, Html]:
    rooms = {}
    for is_leaf in (True, False):  # the many steps of a loop must not crowd out the weights
        alike, most = [x for x in nodes if (x.op is None) == is_leaf], MOST_NUMBERS
        while most > 4 and sum(2 * min(node.size, most) for node in alike) > MOST_IN_ALL // 2:
            most //= 2
        rooms[is_leaf] = most

    def details(node: Tensor) -> Html:
        named, shape = labels.get(node, Labels()), f"shape {node.shape}" if node.shape else ""
        title = tag("h3", recording.names[node], " ", tag("small", shape))
        arrays = [x[node] for x in (recording.values, recording.gradients) if node in x]
        value, *gradient = grids(arrays, named, rooms[node.op is None])
        gradient = [_gradient(gradient_name(recording, node), x) for x in gradient]
        return tag("div", title, tag("div.values", value), *gradient)

    return {recording.numbers[node]: details(node) for node in nodes}


def listing(recording: Recording, nodes: Sequence[Tensor]) -> Html:
    """A line for each node of a fold that is too large to draw open, with parameters first."""
    shown = sorted(nodes, key=lambda x: x.op is not None or not x.requires_grad)[:MOST_LISTED]
    cut = f"The page lists {len(shown):,} of its {len(nodes):,} nodes." * (len(shown) < len(nodes))

    def lines(arrays: Mapping[Tensor, Array]) -> Html:
        known = [x for x in shown if x in arrays]
        return table([], [[recording.names[x], format_array(arrays[x])] for x in known])

    gradients = _gradient("Every gradient inside", lines(recording.gradients))
    parts = tag("p.remark", cut), tag("h3", "Every value inside"), lines(recording.values)
    return tag("div", *parts, gradients if recording.gradients else "")


def _gradient(title: str, numbers: Html) -> Html:
    """The page holds back what is `final` until the walk has reached it."""
    return tag("div.gradient", tag("h3", title), tag("div.final", numbers))


def corner(shape: Shape, most: int = MOST_NUMBERS) -> tuple[int, int]:
    """How many lines of an array fit, and how many numbers in each."""
    lines, width = (shape[0], 1) if len(shape) == 1 else (math.prod(shape[:-1]), shape[-1])
    columns = width if lines * width <= most else min(width, max(MOST_COLUMNS, most // lines), most)
    return min(lines, most // max(1, columns)), columns


def grids(arrays: Sequence[Array], labels: Labels, most: int, digits: int = 6) -> list[Html]:
    """The same elements of each: all, or a fair sample of a matrix, or else the first."""
    first = arrays[0]
    if not first.shape:  # with every digit that it has
        return [tag("p.number", str(x) if np.isfinite(x) else format_number(x)) for x in arrays]
    room = corner(first.shape, most)
    is_cut, is_matrix = math.prod(room) < first.size, first.ndim == 2
    lines, columns = sample(arrays, room) if is_cut and is_matrix else map(range, room)
    places = [np.unravel_index(line, first.shape[:-1] or first.shape) for line in lines]
    names = [printable(labels.columns[i], 100) if labels.columns else str(i) for i in columns]
    which = f"{'a sample of' if is_matrix else 'a corner,'} {math.prod(room):,}"
    remark = tag("p.remark", f"The page holds {which} of its {first.size:,} numbers." * is_cut)

    def row(array: Array, at: tuple[Array, ...]) -> list[str]:
        label = printable(labels.rows[at[0]]) if labels.rows else ", ".join(map(str, at))
        numbers = np.atleast_1d(array[at])[columns]
        return [label, *(format_number(number, digits=digits) for number in numbers)]

    header = ["", *names] * (first.ndim > 1)
    return [join([table(header, [row(x, at) for at in places]), remark]) for x in arrays]
