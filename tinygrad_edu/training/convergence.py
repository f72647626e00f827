"""Could the loss be lower? A loss also goes flat in a long, shallow valley, far from the bottom.

So we look along a few directions and measure the real loss there. The curvature picks the most
telling one: Newton's step goes straight down such a valley.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..engine.values import Array
from .curvature import flat, gradient_arrays, hessian_product_over, projected_hessian, unflat
from .objective import Objective, State
from .rows import Rows


class Point(NamedTuple):
    loss: float
    parameters: State


def lower_points(objective: Objective, rows: Rows, state: State, earlier: State) -> Iterator[Point]:
    """The lowest point in each direction from `state`, cheapest direction first."""
    names, wrt = list(objective.learned), list(objective.learned.values())
    here = flat(state[name] for name in names)

    @np.errstate(all="ignore")
    def lowest_along(direction: Array, powers: range) -> Point:
        places = (unflat(here + 4.0**power * direction, wrt) for power in powers)
        states = ({**state, **dict(zip(names, place, strict=True))} for place in places)
        tried = (Point(objective.loss_if_any(rows, moved), moved) for moved in states)
        return min(tried, key=lambda point: point.loss)

    yield lowest_along(here - flat(earlier[name] for name in names), range(-2, 5))

    with objective.looking(state):
        loss, gradient = 0.0, np.zeros_like(here)
        for share, batch in objective.in_parts(rows):
            value = objective(*batch)
            loss += share * float(value.value)
            gradient += share * flat(gradient_arrays(value, wrt))
        downhill = -gradient * abs(loss) / (gradient @ gradient)  # far enough to reach 0, if flat
    if not np.isfinite(downhill).all():
        return
    yield lowest_along(downhill, range(-5, 1))

    with objective.looking(state):
        projected = projected_hessian(hessian_product_over(objective, rows), gradient)
        step = None if projected is None else _newton_step(*projected, gradient)
    if step is not None:
        yield lowest_along(step, range(-7, 2))


def _newton_step(basis: Array, hessian: Array, gradient: Array) -> Array:
    # Scaled first, so that a parameter whose input is in millions does not drown the others.
    scale = np.sqrt(np.abs(np.diag(hessian)))
    scale[scale < 1e-150] = 1
    curvatures, axes = np.linalg.eigh(hessian / np.outer(scale, scale))
    # By their size only: where the loss curves downwards, that still points downhill.
    lengths = axes.T @ (basis @ gradient / scale) / np.maximum(np.abs(curvatures), 1e-14)
    return -(axes @ lengths / scale) @ basis
