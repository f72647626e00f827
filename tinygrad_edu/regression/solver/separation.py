"""Separated classes: when the log loss has no minimum.

A row's margins are the logit of its own class less that of each other class. The classes are
separated if some direction of the weights raises a margin and lowers none: along it, the loss
falls for ever. Large weights prove nothing, so separation is reported only when such a direction
has been found and checked on every row.
"""

from typing import NamedTuple

import numpy as np

from ...engine import Array
from .design_matrix import row_blocks, weighted_products
from .newton import Solution
from .problem import CERTAIN, Point, Problem, by_class

ROUNDING = 1e-10


class Separation(NamedTuple):
    terms: list[int]  # chief ones first
    whole: bool
    unbounded: Array | None = None  # the directions that no row settles, if some are settled


def find_separation(problem: Problem, solution: Solution) -> Separation | None:
    point = solution.point
    if problem.has_a_minimum or not point.weights.size:
        return None
    direction, free, whole = None, None, problem.all_certain(point)
    if whole:
        direction = point.weights
    elif point.hessian is None:  # too wide to search all directions
        terms = _lone_separators(problem, np.less_equal)
        return Separation(terms, whole=False) if terms else None
    elif not solution.converged or point.cholesky.least_curvature < ROUNDING:
        found = _search(problem, point, solution.step) or _search(problem, point, point.weights)
        direction, free = found or (None, None)
    if direction is None:
        return None

    design = problem.design
    sizes = np.linalg.norm(design.to_standard(direction)[int(design.intercept) :], axis=1)
    involved = [int(term) for term in np.argsort(-sizes) if sizes[term] > 1e-6 * sizes.max()]
    alone = set(_lone_separators(problem, np.less if whole else np.less_equal))
    if problem.outputs == len(involved) == 1 and not (whole or alone):
        return None  # an extreme value has made the other rows look tied, and they are not
    if whole and problem.outputs > 1:  # setting one class apart is only part of the story
        alone.clear()
    unbounded = None if free is None or free.shape[1] == len(free) else free
    return Separation([term for term in involved if term in alone] or involved, whole, unbounded)


def _search(problem: Problem, point: Point, guess: Array) -> tuple[Array, Array] | None:
    """The part of `guess` that leaves the margins in doubt as they are, if it lowers no other.
    With it come all the directions that leave those margins alone."""
    in_doubt = problem.margins(point.sums) < CERTAIN
    while not in_doubt.all():
        free = _directions_that_keep(problem, in_doubt)
        direction = (free @ (free.T @ guess.ravel())).reshape(guess.shape)
        blocks = problem.design.blocks(problem.outputs)
        change = problem.margins(np.vstack([problem.sums(block, direction) for _, block in blocks]))
        if change.max() <= 1e-6 * np.abs(guess).max():
            return None
        lowered = change < -ROUNDING * change.max()
        if not lowered.any():
            return direction, free
        if in_doubt[lowered].all():
            return None
        in_doubt |= lowered
    return None


def _directions_that_keep(problem: Problem, chosen: Array) -> Array:
    """An orthonormal basis of the changes of weights that leave the chosen margins alone."""
    logits = by_class(problem.mixing).T
    products: Array = 0
    for rows, block in problem.design.blocks(logits.size):
        differences = (logits[problem.targets[rows], None] - logits) * chosen[rows, :, None]
        products += weighted_products(block, differences.mT @ differences)
    eigenvalues, eigenvectors = np.linalg.eigh(products)
    return eigenvectors[:, eigenvalues <= 1e-13 * eigenvalues[-1]]


def _lone_separators(problem: Problem, below: np.ufunc) -> list[int]:
    """The terms that have all of one class on one side of a threshold, and the rest beyond it."""
    design, classes = problem.design, problem.outputs + 1
    lowest = np.full((classes, design.matrix.shape[1]), np.inf)
    highest = -lowest
    for rows in row_blocks(*design.matrix.shape):
        for label in np.unique(problem.targets[rows]):
            members = design.raw(rows)[problem.targets[rows] == label]
            lowest[label] = np.minimum(lowest[label], members.min(axis=0))
            highest[label] = np.maximum(highest[label], members.max(axis=0))
    if not design.intercept:  # the threshold can only be 0
        lowest, highest = np.minimum(lowest, 0), np.maximum(highest, 0)

    found = np.zeros_like(design.constant)
    for label in range(classes):
        others = np.arange(classes) != label
        found |= below(highest[label], lowest[others].min(axis=0))
        found |= below(highest[others].max(axis=0), lowest[label])
    return [int(term) for term in np.flatnonzero(found & ~design.constant)]
