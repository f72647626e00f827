"""Each row's loss as a function of the neuron's sum, and its derivatives by backprop.

Sums have shape (rows, outputs). There is one output or, for softmax, a logit for each class.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import Array, Tensor, backpropagate, changed, ops

Loss = Callable[[Any, Array], Any]


def squared_error(sums: Any, targets: Array) -> Any:
    return (sums - targets[:, None]) ** 2


def log_loss(sums: Any, labels: Array) -> Any:
    if sums.shape[1] == 1:
        return ops.log_loss_of_logit(sums, labels[:, None].astype(float))
    return ops.softmax_log_loss(sums, labels)[:, None]


def contrasts(outputs: int) -> Array:
    """The matrix that turns the solver's weights into weights for each sum.

    Adding one number to all logits changes no probability, so the solver has one output fewer
    than there are classes. Rows that are orthonormal and add up to 0 make a penalty on its
    weights treat all classes alike.
    """
    if outputs == 1:
        return np.eye(1)
    from scipy.linalg import helmert

    return helmert(outputs + 1)


class RowDerivatives:
    """A row's loss depends on that row's sums alone. So one backward pass from the total gives
    every row's slope, and a second pass, through the graph of the first, every row's curvature."""

    def __init__(self, loss: Loss, sums: Array, targets: Array) -> None:
        with changed(tracking=True):  # even if the caller is inside no_grad
            self._sums = Tensor(sums, requires_grad=True)
            losses = loss(self._sums, targets)
        with changed(tracking=True, backward=True):
            seed = Tensor(np.ones_like(losses.value))
            self._graph_of_slopes = backpropagate(losses, seed)[self._sums]
        self.losses, self.slopes = losses.value, self._graph_of_slopes.value

    def curvature_times(self, change: Array) -> Array:
        """How fast the slopes change as the sums move by `change`."""
        seed = np.empty_like(self._sums.value)  # in the same order in memory
        seed[:] = change
        return backpropagate(self._graph_of_slopes, seed)[self._sums]

    def curvatures(self) -> Array:
        """The second derivatives, with shape (rows, outputs, outputs)."""
        units = np.eye(self._sums.shape[1])
        return np.array([self.curvature_times(unit).T for unit in units]).transpose(2, 0, 1)
