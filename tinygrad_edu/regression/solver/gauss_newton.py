"""Fitting an expression from a given start.

Near any point the expression is nearly linear in its parameters, with the Jacobian as its table.
A Gauss-Newton step solves that linear fit. Far from the minimum such steps overshoot, so SciPy's
trust-region method goes first. It judges by the loss, which is flat at the minimum and so settles
only half the digits. Plain steps judge by the slope, and settle the rest.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...engine import Array, Numeric, ops
from .curves import Curve, with_jacobian
from .row_losses import RowDerivatives, log_loss

MAX_STEPS = 100
TANGLED = 1e-12  # a direction that moves the outputs this much less than another moves nothing


@dataclass
class Point:
    """What the linear fit finds at these parameters."""

    parameters: Array
    loss: float
    rounding: float  # the part of the residuals that rounding alone can explain
    root: Array  # root @ root.T is the inverse of JᵀJ, in the directions that move the outputs
    tangled: Array  # which parameters can change, alone or together, with no effect on any output
    step: Array
    gain: float  # the size of the part of the residuals that the step would remove
    converged: bool


def _linear_fit(triangle: Array) -> tuple[Array, Array, Array, float]:
    """The root, tangled, step and gain of a Point, from the R of its Jacobian and residuals."""
    table, residuals = triangle[:-1, :-1], triangle[:-1, -1]
    lengths = np.abs(np.hypot.reduce(table, axis=0))
    lengths = np.where(lengths > 1e-150, lengths, np.inf)
    left, sizes, right = np.linalg.svd(table / lengths)
    real = sizes > TANGLED * sizes[0]
    root, removed = right[real].T / sizes[real] / lengths[:, None], left[:, real].T @ residuals
    tangled = np.linalg.norm(right[~real], axis=0) > 1e-6
    return root, tangled, -root @ removed, float(np.linalg.norm(removed))


@dataclass
class CurveProblem:
    curve: Curve
    matrix: Array
    targets: Array
    shares: Array  # the rows' weights, which add up to 1

    def sample(self, most: int) -> "CurveProblem":
        """Some rows, with each column's extremes, where an expression is first undefined."""
        if len(self.targets) <= most:
            return self
        rows = np.random.default_rng(0).choice(len(self.targets), most, replace=False)
        rows = np.unique([*rows, *self.matrix.argmin(axis=0), *self.matrix.argmax(axis=0)])
        shares = self.shares[rows] / self.shares[rows].sum()
        return replace(self, matrix=self.matrix[rows], targets=self.targets[rows], shares=shares)

    @np.errstate(all="ignore")
    def residuals(self, parameters: Numeric) -> Numeric:
        """Numbers whose squares add up to the loss."""
        output = self.curve.output(parameters, self.matrix)
        if self.curve.probability:
            losses = ops.log_loss_of_logit(output, self.targets.astype(float))
            return ops.sqrt(2 * self.shares * losses + 1e-300)
        return (output - self.targets) * np.sqrt(self.shares)

    @np.errstate(all="ignore")
    def at(self, parameters: Array) -> Point | None:
        """One pass over the rows. None if the expression is undefined in any."""
        shares, of_classes = self.shares, self.curve.probability
        output = partial(self.curve.output, matrix=self.matrix)
        outputs, slopes = with_jacobian(output, parameters, len(shares))
        reach = np.sqrt(shares @ slopes**2)  # how far a unit of each parameter moves the outputs
        if of_classes:
            # To second order, a row's log loss is a squared error weighted by its curvature.
            found = RowDerivatives(log_loss, outputs[:, None], self.targets)
            pulls, loss = found.slopes[:, 0], 2 * shares @ found.losses[:, 0]
            bends = np.maximum(found.curvatures()[:, 0, 0], 1e-10 * np.abs(pulls) + 1e-300)
            errors, shares = pulls / bends, shares * bends
        else:
            errors = outputs - self.targets
            loss = shares @ errors**2
        table = np.c_[slopes, errors] * np.sqrt(shares)[:, None]
        square = np.zeros((table.shape[1],) * 2)  # so that R is square, however few the rows
        triangle = np.linalg.qr(np.vstack([square, table]), mode="r")
        if not all(np.isfinite(part).all() for part in (loss, reach, triangle)):
            return None
        rounding = 4e-16 * (np.sqrt(self.shares @ self.targets**2) + reach @ np.abs(parameters))
        root, tangled, step, gain = _linear_fit(triangle)
        # As separated classes drift apart, each step gains next to nothing but moves the log odds.
        drifts = of_classes and np.abs(step * reach).max() > 1e-5
        converged = gain <= 1e-6 * loss**0.5 + rounding and not drifts
        return Point(parameters, loss, rounding, root, tangled, step, gain, converged)


@np.errstate(all="ignore")
def approach(problem: CurveProblem, start: Array, *, scaled: bool, patience: int) -> Array:
    """Come near a minimum. `scaled` measures steps by their effect, and not in units."""
    from scipy.optimize import least_squares

    def jacobian(parameters: Array) -> Array:
        return with_jacobian(problem.residuals, parameters, len(problem.targets))[1]

    try:
        return least_squares(
            problem.residuals, start, jacobian, x_scale="jac" if scaled else 1.0,
            ftol=1e-12, xtol=1e-14, gtol=None, max_nfev=patience,
        ).x  # fmt: skip
    except (ValueError, np.linalg.LinAlgError):  # its own arithmetic overflowed
        return start


def settle(problem: CurveProblem, parameters: Array) -> Point | None:
    """Take Gauss-Newton steps for as long as they help."""
    point = problem.at(parameters)
    for _ in range(MAX_STEPS):
        if point is None or point.gain <= 1e-13 * point.loss**0.5:
            break
        noise = 2 * point.rounding * point.loss**0.5 + 1e-14 * point.loss
        for halvings in range(3 if point.converged else 12):
            trial = problem.at(point.parameters + point.step / 2**halvings)
            # Once the loss has no digits left to fall in, a smaller gain shows the progress.
            if trial and trial.loss < point.loss + (noise if trial.gain < point.gain else -noise):
                break
        else:
            break
        point = trial
    return point
