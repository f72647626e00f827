"""A node's value and gradient in full or, where that would swell the page, a corner of them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...engine import Array, Tensor
from ...text import format_array, format_number, printable
from ..naming import derivative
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
    recording: Recording, nodes: list[Tensor], labels: Mapping[Tensor, Labels]
) -> dict[str, dict[str, Html]]:
    most = MOST_NUMBERS
    while most > 4 and sum(2 * min(node.size, most) for node in nodes) > MOST_IN_ALL:
        most //= 2
    details = {}
    for node in nodes:
        name, named = recording.names[node], labels.get(node, Labels())
        shape = tag("small", f"shape {node.shape}") if node.shape else ""
        value = join([tag("h3", name, shape), grid(recording.values[node], named, most)])
        details[str(recording.numbers[node])] = found = {"value": value}
        if node in recording.gradients:
            title = tag("h3", derivative(recording.names[recording.root], name))
            numbers = tag("div.final", grid(recording.gradients[node], named, most))
            found["gradient"] = tag("div.gradient", title, numbers)
    return details


def listing(recording: Recording, nodes: Sequence[Tensor]) -> dict[str, Html]:
    """A line for each node of a fold that is too large to draw open, with parameters first."""
    shown = sorted(nodes, key=lambda node: node.op is not None or not node.requires_grad)
    del shown[MOST_LISTED:]

    def lines(title: str, arrays: Mapping[Tensor, Array]) -> list[Html]:
        rows = [
            [recording.names[x], format_array(arrays[x], shown=3)] for x in shown if x in arrays
        ]
        cut = f"The page lists {len(shown):,} of its {len(nodes):,} nodes."
        more = tag("p.remark", cut * (len(shown) < len(nodes)))
        return [tag("h3", title), tag("div.final", table([], rows), more)]

    gradients = tag("div.gradient", *lines("Every gradient inside", recording.gradients))
    values = join(lines("Every value inside", recording.values))
    return {"value": values, "gradient": gradients if recording.gradients else Html()}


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
    if (shown := count * len(columns)) == array.size:
        return cells
    return join(
        [cells, tag("p.remark", f"The page holds {shown:,} of its {array.size:,} numbers.")]
    )
