"""The outline of the region in which a model predicts each class, by marching squares."""

from collections.abc import Callable

import numpy as np

from ...engine import Array

FINER = 24  # points at which the model is asked, between two grid points of different classes
Corner = tuple[int, int]


def outlines(x: Array, y: Array, decide: Callable[[Array], Array]) -> dict[int, Array]:
    """For each class, rings of points with NaN between them. `decide` gives the class of points."""
    # A border of no class, lying on the grid's own edge, closes every ring.
    grid = np.stack(np.meshgrid(np.pad(x, 1, "edge"), np.pad(y, 1, "edge")), axis=-1)
    labels = decide(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    labels = np.pad(labels[1:-1, 1:-1], 1, constant_values=-1)
    rings = {int(k): _rings(labels == k) for k in np.unique(labels)[1:]}

    # Find where between its two grid points each ring passes.
    pairs = np.array([pair for k in rings for ring in rings[k] for pair in ring])
    inner, outer = tuple(pairs[:, 0].T), tuple(pairs[:, 1].T)
    start, way = grid[inner], grid[outer] - grid[inner]
    shares, moves = np.zeros(len(start)), way.any(axis=1)
    if moves.any():
        steps = (np.arange(FINER)[:, None, None] + 0.5) / FINER
        asked = decide((start[moves] + steps * way[moves]).reshape(-1, 2)).reshape(FINER, -1)
        shares[moves] = (asked == labels[inner][moves]).mean(axis=0)
    points, gap = iter(start + shares[:, None] * way), [np.nan, np.nan]
    found = {k: [[next(points) for _ in ring] for ring in rings[k]] for k in rings}
    return {k: np.vstack([[*ring, ring[0], gap] for ring in found[k]]) for k in rings}


def _rings(inside: Array) -> list[list[tuple[Corner, Corner]]]:
    """Each ring is a list of the pairs of neighbours, (inside, outside), that it passes between."""
    corners_inside = np.lib.stride_tricks.sliding_window_view(inside, (2, 2)).sum(axis=(2, 3))
    following = {}
    for i, j in np.argwhere(corners_inside % 4).tolist():
        # Going round a square, a ring comes in where we leave the region, and goes where we return.
        corners = [(i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j)]
        sides = zip(corners, corners[1:] + corners[:1], strict=True)
        crossed = [(a, b) for a, b in sides if inside[a] != inside[b]]
        for (a, b), (c, d) in zip(crossed, crossed[1:] + crossed[:1], strict=True):
            if inside[a]:
                following[a, b] = d, c
    rings = []
    while following:
        ring = [next(iter(following))]
        while (pair := following.pop(ring[-1])) in following:
            ring.append(pair)
        rings.append(ring)
    return rings
