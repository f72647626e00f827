"""Solving with a Hessian or a Gram matrix, by writing it as L Lᵀ for a triangle L."""

from functools import cached_property

import numpy as np

from ...engine import Array
from .design_matrix import EPSILON, Design

WORST_CONDITION = 1e8  # this leaves standard errors 8 right digits


class Cholesky:
    def __init__(self, matrix: Array) -> None:
        self.matrix, damping = matrix, 0.0
        while np.isfinite(damping):
            try:
                self._factor(matrix + damping * np.eye(len(matrix)) if damping else matrix)
                return
            except np.linalg.LinAlgError:  # separated classes leave some direction flat
                damping = max(100 * damping, EPSILON * np.trace(matrix), EPSILON**2)
        raise ArithmeticError("The Hessian is not finite. Check the table for extreme values.")

    def _factor(self, matrix: Array) -> None:
        # Not SciPy's, which is faster alone: its threads and NumPy's would fight over the cores.
        self._lower = np.linalg.cholesky(matrix)

    def solve(self, vector: Array) -> Array:
        """The x for which matrix @ x is `vector`. Both count as flat, whatever their shape."""
        return self._solve(vector.ravel()).reshape(vector.shape)

    def _solve(self, vector: Array) -> Array:
        if len(vector) <= 200:
            return self.inverse_root @ (self.inverse_root.T @ vector)
        from scipy.linalg import cho_solve  # now worth its import, as it skips the zeros

        return cho_solve((self._lower.T, False), vector, check_finite=False)

    @cached_property
    def inverse_root(self) -> Array:
        """The U for which U Uᵀ is the inverse of the matrix."""
        return np.linalg.inv(self._lower.T)

    @cached_property
    def least_curvature(self) -> float:
        """No eigenvalue is below this. Finding the eigenvalues would take several times as long."""
        return float(1 / np.einsum("ij,ij", self.inverse_root, self.inverse_root))

    @property
    def well_conditioned(self) -> bool:
        most = np.linalg.norm(self.matrix, 1)  # and none is above this
        return bool(0 < most < self.least_curvature * WORST_CONDITION)


class CholeskyWithLevels(Cholesky):
    """No row has two levels of one column, so their terms meet only on the diagonal. Each is then
    eliminated by a division, and only the other terms need a triangle."""

    def __init__(self, matrix: Array, levels: slice) -> None:
        self._levels, self._others = levels, np.delete(np.arange(len(matrix)), levels)
        super().__init__(matrix)

    def _factor(self, matrix: Array) -> None:
        self._diagonal = matrix.diagonal()[self._levels]
        between = matrix[self._levels, self._others]
        if not self._diagonal.min() > 0:
            raise np.linalg.LinAlgError
        self._multiples = between / self._diagonal[:, None]
        self._rest = Cholesky(matrix[self._others][:, self._others] - between.T @ self._multiples)

    def _solve(self, vector: Array) -> Array:
        x, of_levels = np.empty_like(vector), vector[self._levels]
        x[self._others] = self._rest.solve(vector[self._others] - of_levels @ self._multiples)
        x[self._levels] = of_levels / self._diagonal - self._multiples @ x[self._others]
        return x

    @cached_property
    def inverse_root(self) -> Array:
        root = np.zeros(self.matrix.shape)
        np.fill_diagonal(root[self._levels, self._levels], self._diagonal**-0.5)
        root[np.ix_(self._others, self._others)] = self._rest.inverse_root
        root[self._levels, self._others] = -self._multiples @ self._rest.inverse_root
        return root


def factored(matrix: Array, design: Design) -> Cholesky:
    """For a matrix with a row for each of the solver's weights."""
    if design.is_sparse and design.basis is None and len(matrix) == design.width:
        return CholeskyWithLevels(matrix, design.most_levels)
    return Cholesky(matrix)
