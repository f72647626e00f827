"""Columns that repeat others, and columns that nearly do.

Cholesky's method is fast, but squares the condition number. Where that would cost digits, the
table is factored as Q R instead. R shows which columns add nothing to those before them, and the
solver works on the orthonormal Q, for which Cholesky's method is safe again.
"""

import numpy as np

from ...engine import Array
from ...text import joined, listed, quoted
from ..data.training_rows import Training
from ..remarks import Remarks
from .cholesky import Cholesky
from .design_matrix import EPSILON, Design, row_blocks
from .newton import Solution, solve
from .problem import MAX_HESSIAN, Problem
from .row_losses import RowDerivatives

# A column is judged by the fraction of it that earlier columns leave unexplained. More than this
# is always real. Less is real unless rounding, in the data or in QR, can account for it.
SURELY_REAL = 1e-3
ARITHMETIC_NOISE = 1e-13
STRONG_CORRELATION = 0.8


def choose_basis(design: Design, l2: float, precision: Array) -> dict[int, list[int]]:
    """Set `design.basis` if need be. For each redundant term, give the terms that it repeats.

    `precision` is the relative rounding error of each term, as the user stored it.
    """
    lead = int(design.intercept)
    penalty = np.diag(np.r_[np.zeros(lead), np.full(design.width - lead, l2)])
    if Cholesky(design.gram + penalty).well_conditioned:
        return {}
    from scipy.linalg import qr_delete, solve_triangular

    noise = ARITHMETIC_NOISE + np.r_[[0] * lead, 4 * precision * design.size * design.factor]
    r = _triangle(design, design.shares, np.sqrt(penalty) if l2 else penalty[:0])
    kept: list[int] = []
    repeats = {}
    for column in range(design.width):
        at = len(kept)
        unexplained = abs(r[at, at]) if at < len(r) else 0.0
        if unexplained < SURELY_REAL:
            recipe = np.abs(solve_triangular(r[:at, :at], r[:at, at])) if at else np.zeros(0)
            if unexplained <= noise[column] + recipe @ noise[kept]:
                used = np.flatnonzero(recipe > 1e-6 * recipe.max(initial=0))
                if not design.constant[column - lead]:
                    repeats[column - lead] = [kept[i] - lead for i in used if kept[i] >= lead]
                if at < len(r) and column + 1 < design.width:
                    r = qr_delete(np.eye(len(r)), r, at, which="col")[1]
                continue
        kept.append(column)

    rank = len(kept)
    design.basis = np.zeros((design.width, rank))
    if rank:
        design.basis[kept] = solve_triangular(r[:rank, :rank], np.eye(rank))
    return repeats


def steadied(problem: Problem, solution: Solution) -> Solution:
    """The Hessian can be ill conditioned though the table is not, as when one extreme value sets
    a column's scale and then has no curvature. Go on in a basis that suits the rows that count."""
    design, point = problem.design, solution.point
    if problem.has_a_minimum or problem.wide or not design.rank or point.cholesky.well_conditioned:
        return solution
    weights = design.shares.copy()
    for rows in row_blocks(len(weights), problem.outputs**2):
        found = RowDerivatives(problem.loss, point.sums[rows], problem.targets[rows])
        weights[rows] *= np.trace(found.curvatures(), axis1=1, axis2=2)
    r = design.from_standard(_triangle(design, weights, np.zeros((0, design.width))).T).T
    r = np.linalg.qr(r, mode="r")
    if np.linalg.cond(r) * EPSILON > 1:
        return solution
    design.basis = design.to_standard(np.linalg.inv(r))
    return solve(problem, start=r @ point.weights)


def _triangle(design: Design, weights: Array, r: Array) -> Array:
    """The R of QR, for the rows of `r` and of the table. Each block is folded into the last R."""
    for rows in row_blocks(len(design.shares), design.width, at_least=4 * design.width):
        block = design.standardised(rows) * np.sqrt(weights[rows, None])
        r = np.linalg.qr(np.vstack([r, block]), mode="r")
    return r


def warn_of_repeats(repeats: dict[int, list[int]], terms: list[str], remarks: Remarks) -> None:
    remarks.repeats = {terms[i]: [terms[j] for j in sources] for i, sources in repeats.items()}
    recipes = (f"{quoted(term)} (from {listed(of, 3)})" for term, of in remarks.repeats.items())
    if repeats:
        remarks.warn(
            "Collinear, so given weight 0, because each can be computed from earlier columns: "
            f"{joined(recipes, 20)}. The earlier columns' coefficients include their effect."
        )


def note_correlations(design: Design, training: Training) -> None:
    if design.width > MAX_HESSIAN:
        return
    terms = training.coding.terms
    centred = design if design.intercept else Design(design.matrix, design.shares, terms)
    means = centred.gram[0, 1:]  # which are 0, but for the levels of a sparse table
    correlations = np.triu(centred.gram[1:, 1:] - np.outer(means, means), 1)
    # The levels of one column exclude each other, which is no news.
    for _, span in training.coding.spans():
        correlations[span, span] = 0
    if design.basis is not None:
        repeated = ~design.basis[-len(terms) :].any(axis=1)
        correlations[:, repeated] = correlations[repeated] = 0
    pairs = np.argwhere(np.abs(correlations) >= STRONG_CORRELATION)
    pairs = pairs[np.argsort(-np.abs(correlations[tuple(pairs.T)]), kind="stable")]
    named = (
        f"{quoted(terms[i])} with {quoted(terms[j])} ({correlations[i, j]:.2f})" for i, j in pairs
    )
    if len(pairs):
        note = f"Strongly correlated, so their effects are hard to tell apart: {joined(named)}."
        training.remarks.note(note)
