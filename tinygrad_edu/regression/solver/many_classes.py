"""A start for softmax regression, so that its Hessian, which is dear, is formed only once.

L-BFGS needs a guess at that Hessian. Ours takes each class's weights by themselves, and leaves out
how the classes affect each other. A poor guess costs steps, and changes no result.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...engine import Array
from ...training.quasi_newton import quasi_newton
from .design_matrix import EPSILON
from .problem import Problem

MOST_TERMS = 150  # with more, a Hessian for each class costs more than the steps that it saves


def start_for_many_classes(problem: Problem, tolerance: float) -> Array:
    design, mixing = problem.design, problem.mixing

    gram = design.in_basis(design.gram) + problem.l2 * np.eye(design.rank)
    inverse, weights = np.linalg.pinv(gram, hermitian=True), np.zeros((design.rank, len(mixing)))
    # Start by giving all rows the same probabilities. Each class then curves as much as its own.
    shares = np.full(problem.outputs + 1, 1 / (problem.outputs + 1))
    if design.intercept:
        shares = np.bincount(problem.targets, design.shares, len(shares)) + EPSILON
        intercept = inverse @ design.from_standard(design.gram[0]) * (1 + problem.l2)
        weights = np.outer(intercept, mixing @ np.log(shares))
    guess: Callable[[Array], Array] = partial(_alike_times, inverse, mixing / shares @ mixing.T)
    for nearness in (0.3, 0.03) if design.rank <= MOST_TERMS else ():
        weights = quasi_newton(problem.rough, weights, guess, nearness)
        inverses = np.linalg.inv(_hessian_of_each_class(problem, weights))
        guess = partial(_each_times, inverses, mixing)
    return quasi_newton(problem.rough, weights, guess, tolerance)


def _alike_times(of_terms: Array, of_classes: Array, gradient: Array) -> Array:
    return of_terms @ gradient @ of_classes


def _each_times(inverses: Array, mixing: Array, gradient: Array) -> Array:
    return np.einsum("kij,jk->ik", inverses, gradient @ mixing) @ mixing.T


def _hessian_of_each_class(problem: Problem, weights: Array) -> Array:
    """The curvatures would take a backward pass for each class. But the rows that are not of a
    class have slopes above 0 there, and on average these add up to the same."""
    design, classes = problem.design, problem.outputs + 1
    total = np.zeros((classes, design.rank, design.rank))
    for rows, block in design.blocks(design.rank * min(design.rank, classes) + 4 * classes):
        slopes = problem.derivatives(problem.sums(block, weights), rows).slopes
        bends = slopes.clip(0, np.inf).T * design.shares[rows]
        x = np.ascontiguousarray(block.T if isinstance(block, np.ndarray) else block.T.toarray())
        if design.rank < classes:  # whichever table in between is the smaller
            total += (bends @ (x[:, None] * x).reshape(-1, x.shape[1]).T).reshape(total.shape)
        else:
            total += ((bends[:, None] * x).reshape(-1, x.shape[1]) @ x.T).reshape(total.shape)
    return total + problem.hessian_of_penalty + 1e-9 * np.eye(design.rank)
