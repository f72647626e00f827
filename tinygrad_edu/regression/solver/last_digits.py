"""The last digits of a least-squares fit.

Near the minimum, the errors and the gradient are small differences of large numbers. A few more
Newton steps, with both computed from the user's own numbers in twice the usual precision, remove
what rounding has left. Each number is carried as a pair of floats, so this works alike on all
machines, whatever their long double is.

The engine has no such pairs. It gives the slope of each row's loss, and the sum of slope · x is
then written out here, as it is in problem.py.
"""

import numpy as np

from ...engine import Array
from .design_matrix import row_blocks
from .problem import Problem
from .row_losses import RowDerivatives, squared_error

MAX_STEPS = 8


def refine(
    problem: Problem, root: Array, standard: Array, targets: Array, offset: float
) -> tuple[Array, Array, Array]:
    """Better standardised weights for `targets - offset`; a last step, which is too small to add
    to them without loss; and each row's error.

    `root @ root.T` is the inverse of the Hessian.
    """
    design, step, last_size = problem.design, np.zeros_like(standard), np.inf
    for _ in range(MAX_STEPS):
        standard = standard + step
        errors, gradient = _errors_and_gradient(problem, standard, targets, offset)
        whitened = root.T @ design.from_standard(gradient)
        step, size = -design.to_standard(root @ whitened), np.linalg.norm(whitened)
        if size >= last_size / 10:
            break
        last_size = float(size)
    return standard, step, errors


def _errors_and_gradient(
    problem: Problem, standard: Array, targets: Array, offset: float
) -> tuple[Array, Array]:
    design = problem.design
    weights, bias = design.to_units(standard)
    weights = np.r_[bias, weights[:, 0], -1.0]
    centre = np.r_[0, design.centre, offset]

    errors = np.empty(len(targets))
    parts: list[Array] = []
    for rows in row_blocks(len(targets), 8 * design.width):
        raw = np.column_stack([np.ones(len(targets[rows])), design.raw(rows), targets[rows]])
        high, low = two_sum(raw, -centre)
        pairs = np.column_stack(two_sum(*precise_dot(high.T, low.T, weights)))
        errors[rows] = pairs[:, 0]
        # The slope is linear in the error, so each half of a pair can be taken by itself.
        slopes = RowDerivatives(squared_error, pairs, np.zeros(len(raw))).slopes
        pulls, lost = two_product(design.shares[rows], slopes[:, 0])
        parts += precise_dot(high, low, pulls)
        parts.append((lost + design.shares[rows] * slopes[:, 1]) @ high)
    gradient = np.add(*precise_sum(np.array(parts)))[:-1] * np.r_[1, design.factor]
    return errors, gradient[-design.width :, None] + problem.penalty(standard).slopes


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """a + b as it is rounded, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """a × b as it is rounded, and exactly what the rounding lost (Dekker)."""
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    product = a * b
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def _halves(x: Array) -> tuple[Array, Array]:
    """Two floats of 26 bits that add up to x. A product of such halves is exact."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def precise_sum(terms: Array) -> tuple[Array, Array]:
    """The sum down each column, as a pair."""
    # Adding and removing a large number rounds all terms to one grid, on which they add exactly.
    large = 4 * np.abs(terms).sum(axis=0)
    coarse = (terms + large) - large
    return coarse.sum(axis=0), (terms - coarse).sum(axis=0)


def precise_dot(high: Array, low: Array, vector: Array) -> tuple[Array, Array]:
    """vector @ (high + low), as a pair."""
    products, lost = two_product(high, vector[:, None])
    total, rest = precise_sum(products)
    return total, rest + lost.sum(axis=0) + vector @ low
