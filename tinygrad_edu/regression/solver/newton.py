"""Newton's method: step to where the loss would be least, if its curvature stayed as it is here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...engine import Array
from ...training.quasi_newton import quasi_newton
from .many_classes import start_for_many_classes
from .problem import MAX_HESSIAN, Point, Problem
from .row_losses import squared_error

MAX_STEPS = 200
TOLERANCE = 1e-8  # for the last step, which leaves an error of about its own square
NO_GAIN = 1e-12
CHEAP_HESSIAN = 2e7  # multiplications; up to here, Newton's method needs no help to start
ROWS_PER_WEIGHT = 20  # enough for a sample of the rows to give a good start


@dataclass
class Solution:
    point: Point
    step: Array  # the next one, which has not been taken
    converged: bool
    unbounded: Array | None = None  # directions in which the weights can grow for ever

    @property
    def weights(self) -> Array:
        return self.point.weights + self.step if self.converged else self.point.weights


def solve(
    problem: Problem,
    *,
    start: Array | None = None,
    tolerance: float = TOLERANCE,
    hopeless: Callable[[Point], bool] = lambda point: False,
) -> Solution:
    """Step until the weights stop moving, or until it is plain that they never will."""
    if start is None and (near := _quick_start(problem, tolerance)) is not None:
        solution = solve(problem, start=near, tolerance=tolerance, hopeless=hopeless)
        if solution.converged:  # the loss is convex; but a sample can mislead, so else start afresh
            return solution
    point = problem.at(np.zeros((problem.design.rank, problem.outputs)) if start is None else start)
    last_size = np.inf
    for _ in range(MAX_STEPS):
        step = _newton_step(problem, point)
        size = np.abs(step).max(initial=0)
        if size <= tolerance * (1 + np.abs(point.weights).max(initial=0)):
            return Solution(point, step, converged=True)
        # Steps that gain nothing and do not shrink are on their way to infinity.
        gain = -np.sum(point.gradient * step)
        if (gain < NO_GAIN and size > last_size / 2) or hopeless(point):
            break
        lower = _downhill(problem, point, step)
        if lower is None:
            break
        point, last_size = lower, size
    return Solution(point, step, converged=False)


def _quick_start(problem: Problem, tolerance: float) -> Array | None:
    """Where a Hessian is dear, come near the minimum with a rough one."""
    design = problem.design
    rows = slice(None, None, 17)  # a prime, which few tables have as a period
    count = design.rank * problem.outputs
    if problem.loss is squared_error or not count:
        return None
    if len(problem.targets[rows]) >= max(ROWS_PER_WEIGHT * count, 2_000) and not problem.wide:
        # In a long table, a sample's fit and its Hessian are nearly the table's own.
        sample = replace(problem, design=design.sample(rows), targets=problem.targets[rows])
        if (near := solve(sample, tolerance=1e-3)).converged:
            return quasi_newton(problem.rough, near.weights, near.point.cholesky.solve, tolerance)
    is_dear = len(problem.targets) * count**2 >= CHEAP_HESSIAN
    if problem.outputs > 1 and is_dear and design.width <= MAX_HESSIAN:
        return start_for_many_classes(problem, tolerance / 10)
    return None


def _downhill(problem: Problem, point: Point, step: Array) -> Point | None:
    """Far from the minimum a full step can overshoot, so halve it until the loss does not rise."""
    for halvings in range(50):
        trial = problem.at(point.weights + step / 2**halvings)
        if trial.loss <= point.loss + NO_GAIN:
            return trial
    return None


def _newton_step(problem: Problem, point: Point) -> Array:
    """Solve hessian @ step = -gradient."""
    if point.hessian is not None:
        return point.cholesky.solve(-point.gradient)

    # Conjugate gradients need only products with the Hessian.
    from scipy.sparse.linalg import LinearOperator, cg

    def times(vector: Array) -> Array:
        return problem.hessian_times(point, vector.reshape(point.weights.shape)).ravel()

    downhill = -point.gradient.ravel()
    hessian = LinearOperator((downhill.size, downhill.size), times, dtype=float)
    size = np.linalg.norm(downhill)  # once it is tiny, a rough step can show that the fit is done
    accuracy = (
        1e-10 if problem.loss is squared_error else np.clip(size**0.5, 1e-10 / (size + 1e-9), 0.1)
    )
    step = cg(hessian, downhill, rtol=float(accuracy), atol=1e-14, maxiter=500)[0]
    return step.reshape(point.weights.shape)
