"""What lies behind each pixel of a convolution or a pooling, found by its op's own rules."""

import numpy as np

from ...engine import Array, Tensor, ops
from ..recording import Recording
from .inspector import MOST_NUMBERS, corner

MOST_PIXELS = 20_000  # in one image, over all its channels

# For each axis of the result and each place along it: on each axis of the input, the places that
# it draws on. A pixel draws on what all of its own places do.
Reach = list[list[list[list[int]]]]


def window_behind(recording: Recording, node: Tensor) -> Tensor | None:
    """The convolution or pooling that gave `node`, but for a bias or an activation."""
    while node.op and node.op.elementwise:
        whole = [x for x in recording.sources[node].values() if x.shape == node.shape]
        if len(whole) != 1:
            return None
        node = whole[0]
    slides = ops.built_in_name(node.shown_op) in ("conv", "max_pool", "avg_pool")
    largest = max(x.size for x in (node.value, *node.input_values[:1]))
    return node if slides and node.size and largest <= MOST_PIXELS * len(node) else None


def reach(node: Tensor, position: int) -> Reach:
    """For the pixels that the page holds."""
    lines, columns = corner(node.shape)
    counts = [*np.max(np.unravel_index(range(lines), node.shape[:-1]), 1) + 1, columns]
    op, rows = node.shown_op, counts[0]
    assert op is not None
    # With ones for inputs, no slope is 0 by chance, and every pixel of a window wins.
    shapes = [x.shape for x in node.input_values[: len(node.shown_inputs)]]
    ones = [np.ones((rows, *shapes[0][1:])), *map(np.ones, shapes[1:])]
    out = np.ones((rows, *node.shape[1:]))

    def places(g: Array) -> list[list[int]]:
        sent = op.differentiate(position, out * g, out, ones, node.options)
        return [np.unique(along[along < MOST_NUMBERS]).tolist() for along in np.nonzero(sent)]

    grids: Array = np.indices(out.shape, sparse=True)
    return [[places(grid == i) for i in range(n)] for grid, n in zip(grids, counts, strict=True)]
