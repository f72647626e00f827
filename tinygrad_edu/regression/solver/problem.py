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
from .cholesky import Cholesky
from .design_matrix import Design, weighted_products
from .row_losses import Loss, RowDerivatives, contrasts, squared_error

MAX_HESSIAN = 2_000  # with more weights than this, the Hessian is never formed
CERTAIN = 10.0  # a margin at which the odds are 22,000 to 1


@dataclass
class Point:
    """What one pass over the rows finds at these weights."""

    weights: Array  # (design.rank, outputs)
    sums: Array  # (rows, 1), or (rows, classes) for softmax
    loss: float
    gradient: Array
    hessian: Array  # None if there are too many weights, or if it was not asked for

    @cached_property
    def cholesky(self) -> Cholesky:
        return Cholesky(self.hessian)


@dataclass
class Problem:
    """The mean loss of the rows, plus l2 times the sum of the squared standardised weights."""

    design: Design
    loss: Loss
    targets: Array
    outputs: int
    l2: float
    count_rows: Callable[[int], object] = lambda rows: None  # for a progress bar

    def __post_init__(self) -> None:
        self.wide = self.design.width * self.outputs > MAX_HESSIAN
        self.mixing = contrasts(self.outputs)
        self.has_a_minimum = self.l2 or self.loss is squared_error  # whatever the rows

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

    def at(self, weights: Array, *, with_hessian: bool = True) -> Point:
        design, mixing = self.design, self.mixing
        with_hessian &= not self.wide
        sums = np.empty((len(self.targets), mixing.shape[1]), order="F")
        loss, gradient = 0.0, np.zeros((design.rank, mixing.shape[1]))
        products: Array = 0
        for rows, block in design.blocks(mixing.size if with_hessian else 4 * mixing.shape[1]):
            sums[rows] = self.sums(block, weights)
            found, shares = self.derivatives(sums[rows], rows), design.shares[rows, None]
            if with_hessian:
                products += weighted_products(block, shares[:, None] * found.curvatures())
            loss += (shares * found.losses).sum()
            gradient += block.T @ (shares * found.slopes)

        penalty, hessian = self.penalty(design.to_standard(weights)), None
        if with_hessian:
            for _ in ("columns", "rows"):  # from the classes to the solver's outputs
                mixed = products.reshape(-1, mixing.shape[1]) @ mixing.T
                products = mixed.reshape(len(products), -1).T if mixed.size else products
            bends = design.in_basis(np.diag(penalty.curvature_times(1.0)[:, 0]))
            hessian = products + np.kron(bends, np.eye(self.outputs))
        gradient = gradient @ mixing.T + design.from_standard(penalty.slopes)
        return Point(weights, sums, float(loss + penalty.losses.sum()), gradient, hessian)

    def hessian_times(self, point: Point, direction: Array) -> Array:
        product = self.penalty(point.weights).curvature_times(direction).copy()
        for rows, block in self.design.blocks(4 * self.outputs):
            found = self.derivatives(point.sums[rows], rows)
            change = found.curvature_times(self.sums(block, direction))
            product += block.T @ (self.design.shares[rows, None] * change) @ self.mixing.T
        return product

    def margins(self, sums: Array) -> Array:
        """The logit of each row's own class less that of each class, with shape (rows, classes)."""
        logits = by_class(sums)
        return np.take_along_axis(logits, self.targets[:, None], axis=1) - logits

    def all_certain(self, point: Point) -> bool:
        """Whether these weights themselves separate every row from all other classes."""
        if self.has_a_minimum or point.loss > self.outputs * np.exp(-CERTAIN):
            return False
        return bool(np.sum(self.margins(point.sums) > CERTAIN) == len(point.sums) * self.outputs)


def by_class(sums: Array) -> Array:
    """With two classes there is one sum, and the first class has a logit of 0."""
    return sums * [0, 1] if sums.shape[1] == 1 else sums
