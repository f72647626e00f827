"""Dots that each stand for several rows, so that a chart gives away no one row."""

import numpy as np

from ...engine import Array

FEWEST_ROWS = 5  # in a bin
USUAL_ROWS = 10  # or more, where there are enough


def bins(values: Array, most: int) -> list[Array]:
    """The positions in each bin. Bins are about equally full, and equal values share one."""
    order = np.argsort(values, kind="stable")
    size = max(len(values) / most, min(USUAL_ROWS, len(values) / 4), FEWEST_ROWS)
    changes = np.flatnonzero(np.diff(values[order])) + 1
    changes = changes[changes <= len(values) - max(FEWEST_ROWS, size / 2)]  # leave a last bin
    cuts = [0]
    while (later := np.searchsorted(changes, cuts[-1] + size)) < len(changes):
        cuts.append(changes[later])
    return np.split(order, cuts[1:]) if len(values) >= FEWEST_ROWS else []


def patches(x: Array, y: Array, most_across: int) -> list[Array]:
    """Bins of rows that are near each other in both directions."""
    across = min(most_across, max(1, round((len(x) / USUAL_ROWS) ** 0.5)))
    return [strip[part] for strip in bins(x, across) for part in bins(y[strip], across)]


def means(values: Array, groups: list[Array], weights: Array | None) -> Array:
    weights = np.ones(len(values)) if weights is None else weights
    return np.array([np.average(values[group], weights=weights[group]) for group in groups])
