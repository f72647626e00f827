"""Newton's method: step to where the loss would be least, if its curvature stayed as it is here."""

from dataclasses import dataclass

import numpy as np

from ...engine import Array
from ...training import History
from ...training.quasi_newton import quasi_newton
from .problem import MAX_HESSIAN, Point, Problem
from .row_losses import squared_error

MAX_STEPS = 200
TOLERANCE = 1e-8  # for the last step, which leaves an error of about its own square
NO_GAIN = 1e-12
CHEAP_HESSIAN = 2e7  # multiplications; up to here, Newton's method needs no help to start


@dataclass
class Solution:
    point: Point
    step: Array  # the next one, which has not been taken
    converged: bool
    unbounded: Array | None = None  # directions in which the weights can grow for ever
    history: History | None = None  # of gradient descent, if that found it

    @property
    def weights(self) -> Array:
        return self.point.weights + self.step if self.converged else self.point.weights


def solve(problem: Problem, start: Array | None = None) -> Solution:
    """Step until the weights stop moving, or until it is plain that they never will."""
    if start is None and (near := _start_for_many_classes(problem)) is not None:
        solution = solve(problem, near)
        if solution.converged:  # or else start afresh: separation is judged by Newton's own path
            return solution
    point = problem.at(np.zeros((problem.design.rank, problem.outputs)) if start is None else start)
    last_size = np.inf
    for _ in range(MAX_STEPS):
        step = _newton_step(problem, point)
        size = np.abs(step).max(initial=0)
        if size <= TOLERANCE * (1 + np.abs(point.weights).max(initial=0)):
            return Solution(point, step, converged=True)
        # Steps that gain nothing and do not shrink are on their way to infinity.
        gain = -np.sum(point.gradient * step)
        if (gain < NO_GAIN and size > last_size / 2) or problem.all_certain(point):
            break
        # Far from the minimum a full step can overshoot, so halve it until the loss does not rise.
        trials = (problem.at(point.weights + step / 2**halvings) for halvings in range(50))
        lower = next((trial for trial in trials if trial.loss <= point.loss + NO_GAIN), None)
        if lower is None:
            break
        point, last_size = lower, size
    return Solution(point, step, converged=False)


def _start_for_many_classes(problem: Problem) -> Array | None:
    """Softmax has a Hessian that is dear. L-BFGS comes so near that it is formed only once.

    As a guess at it, this takes all rows and classes to curve alike. A poor guess costs steps,
    and changes no result.
    """
    design, shape = problem.design, (problem.design.rank, problem.outputs)
    is_cheap = len(problem.targets) * np.prod(shape, dtype=float) ** 2 < CHEAP_HESSIAN
    if problem.outputs == 1 or is_cheap or design.width > MAX_HESSIAN:
        return None

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        point = problem.at(weights, with_hessian=False)
        return point.loss, point.gradient

    guess = design.in_basis(design.gram) / problem.outputs + 2 * problem.l2 * np.eye(design.rank)
    inverse = np.linalg.pinv(guess, hermitian=True)
    return quasi_newton(loss_and_gradient, np.zeros(shape), inverse.__matmul__, TOLERANCE / 10)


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
    rough = np.clip(size**0.5, 1e-10 / (size + 1e-9), 0.1)
    accuracy = 1e-10 if problem.loss is squared_error else rough
    step = cg(hessian, downhill, rtol=float(accuracy), atol=1e-14, maxiter=500)[0]
    return step.reshape(point.weights.shape)
