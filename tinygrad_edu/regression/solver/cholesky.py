"""Solving with a Hessian or a Gram matrix, by writing it as L Lᵀ for a triangle L."""

from functools import cached_property

import numpy as np

from ...engine import Array
from .design_matrix import EPSILON

WORST_CONDITION = 1e8  # this leaves standard errors 8 right digits


class Cholesky:
    def __init__(self, matrix: Array) -> None:
        self.matrix, damping = matrix, 0.0
        while np.isfinite(damping):
            try:
                # Not SciPy's, whose threads would fight with NumPy's over the cores.
                self._lower = np.linalg.cholesky(matrix + damping * np.eye(len(matrix)))
                return
            except np.linalg.LinAlgError:  # separated classes leave some direction flat
                damping = max(100 * damping, EPSILON * np.trace(matrix), EPSILON**2)
        raise ArithmeticError("The Hessian is not finite. Check the table for extreme values.")

    def solve(self, vector: Array) -> Array:
        """The x for which matrix @ x is `vector`. Both count as flat, whatever their shape."""
        if vector.size <= 200:  # importing SciPy would take far longer than a small fit
            return (self.inverse_root @ (vector.ravel() @ self.inverse_root)).reshape(vector.shape)
        from scipy.linalg import cho_solve

        return cho_solve((self._lower.T, False), vector.ravel()).reshape(vector.shape)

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
