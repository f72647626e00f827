"""How sure a fit is: p-values, intervals, and how much each row sways it.

Near the fit, an output moves by its sensitivities (its derivative by each coefficient) times the
move of the coefficients. So their covariance gives the variance of every prediction.
"""

import numpy as np

from ...engine import Array, grad, ops
from ..solver.design_matrix import row_blocks
from ..solver.row_losses import RowDerivatives, log_loss
from .fitted import Fitted


def p_values(fitted: Fitted) -> Array:
    """For each coefficient, and two-sided: by Student's t for least squares, and else by the
    normal distribution. A net has none."""
    if fitted.coefficients is None:
        return None
    from scipy.special import ndtr, stdtr

    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no error at all
        tail, freedom = -np.abs(fitted.coefficients / fitted.stderr), fitted.degrees_of_freedom
    return 2 * (ndtr(tail) if freedom is None else stdtr(freedom, tail))


def interval(estimates: Array, stderr: Array, freedom: int | None, level: float = 0.95) -> Array:
    """The two ends, along a new last axis."""
    from scipy.special import ndtri, stdtrit

    upper = (1 + level) / 2
    reach = stderr * (ndtri(upper) if freedom is None else stdtrit(freedom, upper))
    return np.stack([estimates - reach, estimates + reach], axis=-1)


def prediction_interval(
    fitted: Fitted, matrix: Array, outputs: Array, level: float, of_row: bool
) -> Array:
    outputs, spreads = _outputs_and_spreads(fitted, matrix, outputs)
    if fitted.classes is None:  # a new row also has noise of its own
        stderr = fitted.noise * np.hypot(spreads[:, 0], of_row)
        return interval(outputs[:, 0], stderr, fitted.degrees_of_freedom, level)
    # An interval for the log odds keeps both ends between 0 and 1.
    ends = ops.sigmoid(interval(outputs, spreads, None, level))
    return ends[:, 0] if outputs.shape[1] == 1 else ends


def influence(fitted: Fitted, matrix: Array, targets: Array, weights: Array) -> dict[str, Array]:
    """Leverage is how strongly a row draws its own prediction, from 0 to 1. Cook's distance is
    how far all the predictions would move without the row, against their uncertainty."""
    outputs, spreads = _outputs_and_spreads(fitted, matrix, fitted.outputs(matrix))
    if outputs.shape[1] > 1:
        raise ValueError("Influence needs a numeric target or two classes. Fit a class at a time.")
    residuals, information = targets - outputs[:, 0], 1.0
    if fitted.classes is not None:
        found = RowDerivatives(log_loss, outputs, targets)
        residuals, information = -found.slopes[:, 0], found.curvatures()[:, 0, 0]
    leverage = weights * information * spreads[:, 0] ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = weights * (residuals * spreads[:, 0] / fitted.noise) ** 2 * weights
        distance = surprise / (1 - leverage) ** 2 / _root(fitted).shape[-1]
    distance[leverage > 1 - 1e-8] = np.nan  # the row alone decides a coefficient
    return {"residual": residuals, "leverage": leverage, "cooks_distance": distance}


def _root(fitted: Fitted) -> Array:
    if fitted.covariance_root is None:
        raise ValueError(
            "Intervals and influence need the covariance of the coefficients, which this model "
            "lacks. A net has none, nor has a fit whose summary gives no standard errors. If the "
            "model was saved in format version 1, fit it again."
        )
    return fitted.covariance_root


def _outputs_and_spreads(fitted: Fitted, matrix: Array, outputs: Array) -> tuple[Array, Array]:
    """Each output, and its standard error for a noise of 1. With more than two classes, both
    are for the log odds of each class against all the others."""
    root, spreads = _root(fitted), np.empty_like(outputs)
    for rows in row_blocks(len(matrix), root[0].size):
        moves = np.tensordot(fitted.sensitivities(matrix[rows]), root, 1)
        if outputs.shape[1] > 1:
            logits, units = outputs[rows].copy(), np.eye(outputs.shape[1], dtype=bool)
            slopes = [grad(lambda z, k: _log_odds(z, k).sum())(logits, k) for k in units]
            outputs[rows] = np.column_stack([_log_odds(logits, k) for k in units])
            moves = np.stack(slopes, axis=1) @ moves
        spreads[rows] = np.linalg.norm(moves, axis=-1)
    return outputs, spreads


def _log_odds(logits: Array, chosen: Array) -> Array:
    return logits[:, chosen.argmax()] - ops.logsumexp(logits[:, ~chosen], axis=1)
