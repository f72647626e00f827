"""The loss of one layer of neurons on a whole table, with its gradient and its Hessian.

A row's sum is z = x @ weights. Backprop gives the slope and the curvature of each row's loss in z.
The last link of the chain rule, from z to the weights, is applied here by hand: as dz/dweights is
x, the gradient is Σ slope · x and the Hessian is Σ curvature · x xᵀ. The engine would need a
backward pass for each weight to find that Hessian. A test checks that it finds the same one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...engine import Array
from .cholesky import Cholesky, factored
from .design_matrix import Design, row_blocks, weighted_products
from .row_losses import Loss, RowDerivatives, contrasts, squared_error

MAX_HESSIAN = 2_000  # with more weights than this, the Hessian is never formed


@dataclass
class Point:
    """What one pass over the rows finds at these weights."""

    weights: Array  # (design.rank, outputs)
    sums: Array  # (rows, 1), or (rows, classes) for softmax
    loss: float
    gradient: Array
    hessian: Array  # None if there are too many weights
    design: Design

    @cached_property
    def cholesky(self) -> Cholesky:
        return factored(self.hessian, self.design)


@dataclass
class Problem:
    """The mean loss of the rows, plus l2 times the sum of the squared standardised weights."""

    design: Design
    loss: Loss
    targets: Array
    outputs: int
    l2: float
    count_rows: Callable[[int], object] = lambda rows: None  # for a progress bar

    @property
    def wide(self) -> bool:
        return self.design.width * self.outputs > MAX_HESSIAN

    @property
    def mixing(self) -> Array:
        return contrasts(self.outputs)

    def sums(self, block: Array, weights: Array) -> Array:
        """Stored column by column, so that NumPy works along the rows, which are many."""
        return ((weights @ self.mixing).T @ block.T).T

    def derivatives(self, sums: Array, rows: slice) -> RowDerivatives:
        self.count_rows(len(sums))
        return RowDerivatives(self.loss, sums, self.targets[rows])

    def penalty(self, standard: Array) -> RowDerivatives:
        strength = np.full((self.design.width, 1), self.l2)
        strength[: int(self.design.intercept)] = 0
        return RowDerivatives(lambda weights, l2: l2 * weights**2, standard, strength)

    @property
    def hessian_of_penalty(self) -> Array:
        """For the weights of one output. It is the same for all, and at any weights."""
        curvatures = self.penalty(np.zeros((self.design.width, 1))).curvature_times(1.0)
        return self.design.in_basis(np.diag(curvatures[:, 0]))

    def at(self, weights: Array) -> Point:
        design, mixing = self.design, self.mixing
        # Where all rows have the same curvature, the products of their columns are known already.
        alike = self.loss is squared_error or (self.outputs == 1 and not weights.any())
        known = alike and design.basis is None
        sums = np.empty((len(self.targets), mixing.shape[1]), order="F")
        loss, gradient = 0.0, np.zeros((design.rank, mixing.shape[1]))
        hessian: Array = None
        for rows, block in design.blocks(4 * mixing.shape[1] if self.wide else mixing.size):
            sums[rows] = self.sums(block, weights)
            found, shares = self.derivatives(sums[rows], rows), design.shares[rows, None]
            curvatures = None if self.wide or known else found.curvatures()
            loss += (shares * found.losses).sum()
            gradient += block.T @ (shares * found.slopes)
            if curvatures is not None:
                part = weighted_products(block, shares[:, None] * curvatures)
                hessian = part if hessian is None else np.add(hessian, part, out=part)
        if known and not self.wide:
            hessian = found.curvatures()[0] * design.gram
        gradient = gradient @ mixing.T
        if hessian is not None and self.outputs > 1:  # from the classes to the solver's outputs
            for _ in ("columns", "rows"):
                hessian = (
                    (hessian.reshape(-1, mixing.shape[1]) @ mixing.T).reshape(len(hessian), -1).T
                )

        if self.l2:
            penalty = self.penalty(design.to_standard(weights))
            loss, gradient = (
                loss + penalty.losses.sum(),
                gradient + design.from_standard(penalty.slopes),
            )
            if hessian is not None:
                hessian += np.kron(self.hessian_of_penalty, np.eye(self.outputs))
        return Point(weights, sums, float(loss), gradient, hessian, design)

    def rough(self, weights: Array) -> tuple[float, Array]:
        """The loss and the gradient. It is quick, as it standardises the weights and not the table.
        Columns with large offsets then cost digits, so it serves only to find a start."""
        design, standard = self.design, self.design.to_standard(weights)
        slopes, bias = design.to_units(standard)
        bias = (bias - design.centre @ slopes) @ self.mixing
        loss, of_bias, of_slopes = 0.0, np.zeros_like(bias), np.zeros((len(slopes), len(bias)))
        stored = design.matrix.size // len(self.targets)
        for rows in row_blocks(len(self.targets), stored // 2 + 4 * len(bias)):
            raw = design.matrix[rows]
            found = self.derivatives(self.sums(raw, slopes) + bias, rows)
            loss += (design.shares[rows, None] * found.losses).sum()
            shared = design.shares[rows, None] * found.slopes
            of_bias += shared.sum(axis=0)
            of_slopes += raw.T @ shared
        centred = (of_slopes - np.outer(design.centre, of_bias)) * design.factor[:, None]
        gradient = (np.vstack([of_bias, centred]) if design.intercept else centred) @ self.mixing.T
        if self.l2:
            penalty = self.penalty(standard)
            loss, gradient = loss + penalty.losses.sum(), gradient + penalty.slopes
        return float(loss), design.from_standard(gradient)

    def hessian_times(self, point: Point, direction: Array) -> Array:
        product = self.penalty(point.weights).curvature_times(direction).copy()
        for rows, block in self.design.blocks(4 * self.outputs):
            found = self.derivatives(point.sums[rows], rows)
            change = found.curvature_times(self.sums(block, direction))
            product += block.T @ (self.design.shares[rows, None] * change) @ self.mixing.T
        return product
