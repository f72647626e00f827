"""What a heat map shows of an array: a fair sample of a matrix, or the first few images."""

import math
from collections.abc import Sequence

import numpy as np

from ...engine import Array, Shape, Tensor, ops
from ..recording import Recording

MAP_CELLS = (12, 24)  # the most that the map of a matrix has, down and across
TILE_SIDE, TILES_ACROSS = 32, 90  # the most cells along one tile, and along all together
MOST_TILES = 6

_RESIZING = ("pad", "scatter_add", "repeat", "concatenate")  # a border of zeros is a scatter_add


def sample(arrays: Sequence[Array], most: Shape = MAP_CELLS) -> list[Array]:
    """Which rows and columns to show, of a matrix and of its gradient.

    They are taken evenly from the weakest to the strongest, and keep their order.
    So a layer with half its units dead has half its columns blank.
    """
    chosen = []
    for across, count in zip((1, 0), most, strict=True):
        sizes = [np.abs(x).mean(across, dtype=np.float64) for x in arrays]
        kinds = [np.where(np.isfinite(x), x > 0, 2) for x in sizes]  # dead, alive or broken
        ranked = np.lexsort([sizes[0], *reversed(kinds)])
        places = np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)
        chosen.append(np.sort(ranked[places]))
    return chosen


def cells_of(arrays: Sequence[Array], tiled: bool) -> list[Array]:
    """The same real elements of each array, as (tiles, rows, columns). A matrix is one tile."""
    if tiled:
        channels, down, across = [1, *arrays[0].shape][-3:]
        steps = [slice(None, None, math.ceil(n / TILE_SIDE)) for n in (down, across)]
        count = min(MOST_TILES, channels) if channels > 1 else MOST_TILES  # one row's channels
        tiles = [x.reshape(-1, down, across)[:count, *steps] for x in arrays]
        return [x[: TILES_ACROSS // max(x.shape[1:])] for x in tiles]
    matrices = [np.reshape(x, (-1, *np.shape(x)[-1:], 1))[..., 0] for x in arrays]
    return [x[np.ix_(*places)][None] for places in [sample(matrices)] for x in matrices]


def images_in(recording: Recording) -> set[Tensor]:
    """The nodes whose last two axes an op uses as one thing: an image, a kernel, a head's matrix.

    A shape proves nothing, so an array is never taken for images because it looks like some.
    """
    found: set[Tensor] = set()
    alike: list[list[Tensor]] = []  # if one of them is an image, they all are
    for node, op in ((x, x.op) for x in recording.nodes if x.op):
        inputs = [x for x in recording.sources[node].values() if x.ndim == node.ndim]
        is_per_head = op is ops.matmul and len(inputs) == 2 < node.ndim
        if is_per_head or (op.in_words and node.ndim == 4):
            found.update([node, *inputs])
        elif op is ops.matmul and node.ndim == 2:  # one head of attention: weights @ V
            found.update(x for x in inputs[:1] if x.op and x.op.activation == "softmax")
        elif op.elementwise or op.activation or op.copies:
            alike.append([node, *(x for x in inputs if x.shape == node.shape)])
        elif (op.built_in and op.name in _RESIZING) or _turns_over(node):
            alike.append([node, *inputs])
    for nodes in [*alike, *reversed(alike)]:
        found.update([] if found.isdisjoint(nodes) else nodes)
    return found


def _turns_over(x: Tensor) -> bool:
    return bool(x.options.get("axes") == (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def window_facts(nodes: Sequence[Tensor]) -> list[str]:
    """Such as "5 × 5, stride 1, padding 2", if one of these ops slides a window."""
    sliding = [x for x in nodes if x.op and x.op.in_words and not x.context.backward]
    if len(sliding) != 1:
        return []
    options = {"stride": 1, "padding": 0, **sliding[0].options}
    size = options.pop("size", None) or sliding[0].input_values[1].shape[2:]
    facts = {"size": np.broadcast_to(size, sliding[0].ndim - 2), **options}
    said = [f"{name} {' × '.join(map(str, np.ravel(x)))}" for name, x in facts.items()]
    return [", ".join(x for x in said if x != "dilation 1")]
