"""A node's value and gradient in full or, where that would swell the page, a corner of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...engine import Array, Tensor
from ...text import format_array, format_number, printable
from ..graph.named_formulas import gradient_name
from ..recording import Recording
from .markup import Html, join, table, tag

MOST_NUMBERS = 1024  # of one array
MOST_IN_ALL = 60_000
MOST_COLUMNS = 32
MOST_LISTED = 5000  # nodes, of a fold


class Labels(NamedTuple):
    """Names to use instead of 0, 1, 2."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()


def node_details(
    recording: Recording, nodes: Collection[Tensor], labels: Mapping[Tensor, Labels]
) -> dict[int, Html]:
    most = MOST_NUMBERS
    while most > 4 and sum(2 * min(node.size, most) for node in nodes) > MOST_IN_ALL:
        most //= 2

    def details(node: Tensor) -> Html:
        named, shape = labels.get(node, Labels()), f"shape {node.shape}" if node.shape else ""
        title = tag("h3", recording.names[node], " ", tag("small", shape))
        parts = [title, grid(recording.values[node], named, most)]
        if node in recording.gradients:
            numbers = grid(recording.gradients[node], named, most)
            parts.append(_gradient(gradient_name(recording, node), numbers))
        return tag("div", *parts)

    return {recording.numbers[node]: details(node) for node in nodes}


def listing(recording: Recording, nodes: Sequence[Tensor]) -> Html:
    """A line for each node of a fold that is too large to draw open, with parameters first."""
    shown = sorted(nodes, key=lambda x: x.op is not None or not x.requires_grad)[:MOST_LISTED]
    cut = f"The page lists {len(shown):,} of its {len(nodes):,} nodes." * (len(shown) < len(nodes))

    def lines(arrays: Mapping[Tensor, Array]) -> Html:
        return table(
            [], [[recording.names[x], format_array(arrays[x])] for x in shown if x in arrays]
        )

    gradients = _gradient("Every gradient inside", lines(recording.gradients))
    parts = tag("p.remark", cut), tag("h3", "Every value inside"), lines(recording.values)
    return tag("div", *parts, gradients if recording.gradients else "")


def _gradient(title: str, numbers: Html) -> Html:
    """The page holds back what is `final` until the walk has reached it."""
    return tag("div.gradient", tag("h3", title), tag("div.final", numbers))


def grid(array: Array, labels: Labels, most: int, digits: int = 6) -> Html:
    if not array.shape:  # with every digit that it has
        return tag("p.number", str(array) if np.isfinite(array) else format_number(array))
    outer, width = (array.shape, 1) if array.ndim == 1 else (array.shape[:-1], array.shape[-1])
    columns = range(min(width, MOST_COLUMNS, most))
    count = min(math.prod(outer), most // max(1, len(columns)))
    rows = []
    for row in range(count):
        at = np.unravel_index(row, outer)
        label = printable(labels.rows[row], 100) if labels.rows else ", ".join(map(str, at))
        numbers = np.atleast_1d(array[at])[: len(columns)]
        rows.append([label, *(format_number(number, digits=digits) for number in numbers)])
    names = [printable(labels.columns[i], 100) if labels.columns else str(i) for i in columns]
    cells = table(["", *names] if array.ndim > 1 else [], rows)
    cut = f"The page holds {count * len(columns):,} of its {array.size:,} numbers."
    return cells if count * len(columns) == array.size else join([cells, tag("p.remark", cut)])
