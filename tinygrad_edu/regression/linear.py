"""Linear, logistic and softmax regression: one neuron, or one layer of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import Array, ops
from ..progress import progress_bar
from ..text import counted, listed
from .data.training_rows import Training
from .estimator import Classifier, Estimator, check_choice, check_number
from .results.fitted import Fitted, FittedLayers
from .results.metrics import classification_metrics, regression_metrics
from .results.uncertainty import p_values
from .solver.cholesky import Cholesky
from .solver.collinearity import choose_basis, note_correlations, steadied, warn_of_repeats
from .solver.design_matrix import Design, design_for, target_scale
from .solver.gradient_descent import descend
from .solver.last_digits import precise_dot, refine
from .solver.newton import Solution, solve
from .solver.problem import MAX_HESSIAN, Problem
from .solver.row_losses import log_loss, squared_error
from .solver.separation import find_separation

ALWAYS_REFINED_CELLS = 100_000  # a table this small is refined even if it is well conditioned
UNBOUNDED = 1e4  # a standard error of the log odds that leaves any probability possible


@dataclass(kw_only=True, eq=False, repr=False)
class LinearModel(Estimator):
    """`epochs` and `lr` are for solver="gd". By default the rate suits the curvature."""

    fit_intercept: bool = True
    l2: float = 0.0
    solver: str = "newton"
    epochs: int = 2000
    lr: float | None = None

    @property
    def coef_(self) -> Array:
        return self._by_class(self.fitted.coefficients)[..., 1:]

    @property
    def intercept_(self) -> Any:
        return _first(self._by_class(self.fitted.coefficients))

    @property
    def stderr_(self) -> Array:
        return self._by_class(self.fitted.stderr)[..., 1:]

    @property
    def intercept_stderr_(self) -> Any:
        return _first(self._by_class(self.fitted.stderr))

    @property
    def pvalues_(self) -> Array:
        return self._by_class(p_values(self.fitted))[..., 1:]

    @property
    def intercept_pvalue_(self) -> Any:
        return _first(self._by_class(p_values(self.fitted)))

    def _by_class(self, table: Any) -> Array:
        return (table.T if self.fitted.task == "softmax" else table[:, 0]).copy()

    def _start(self, X: Any, y: Any, weights: Any) -> tuple[Training, Design]:
        check_choice("solver", self.solver, ("newton", "gd"))
        check_choice("fit_intercept", self.fit_intercept, (True, False))
        check_number("l2", self.l2, least=0)
        check_number("epochs", self.epochs, least=1, whole=True)
        check_number("lr", self.lr or 0, least=0)
        sparse = self.solver == "newton"
        training = self._prepare(X, y, weights, intercept=self.fit_intercept, may_be_sparse=sparse)
        if self.l2:
            training.why_no_errors = f"The penalty l2={self.l2:g} pulls coefficients towards 0"
        return training, design_for(training, intercept=bool(self.fit_intercept))

    def _solve(self, problem: Problem, training: Training) -> Solution:
        design, terms, remarks = problem.design, training.coding.terms, training.remarks
        if len(training.targets) < design.width and not self.l2:
            remarks.warn(
                f"There are more coefficients ({design.width:,}) than rows "
                f"({len(training.targets):,}), so many fits are equally good, and this one may "
                "predict badly. Pass l2=0.01, or use fewer columns."
            )
        if not problem.wide:
            warn_of_repeats(choose_basis(design, self.l2, training.precision), terms, remarks)

        solution = solve(problem)
        separation = find_separation(problem, solution)
        solution = solution if separation else steadied(problem, solution)
        if separation is not None:
            solution.converged, solution.unbounded = False, separation.unbounded
            remarks.warn(
                "No finite fit exists, because the classes are "
                f"{'perfectly' if separation.whole else 'partly'} separated by "
                f"{listed(terms[i] for i in separation.terms)}. The model still classifies, but "
                "some probabilities are too sure, and some coefficients are arbitrarily large "
                "and have no standard errors. Pass l2=0.01 for a finite fit."
            )
        elif not solution.converged:
            remarks.warn(
                "Newton's method did not converge, so there are no standard errors. Check for "
                "extreme values and for columns that nearly repeat others, or pass a larger l2=."
            )
        note_correlations(design, training)
        if self.solver == "newton":
            return solution

        reached = descend(problem, solution, training, self.epochs, self.lr)
        if solution.converged and not reached.converged:
            remarks.warn(
                f"Gradient descent has not converged in {counted(self.epochs, 'epoch')}, so there "
                'are no standard errors. Raise epochs=, change lr=, or pass solver="newton".'
            )
        return reached


class LinearRegression(LinearModel):
    """Least squares: a neuron with no activation."""

    def _fit(self, X: Any, y: Any, weights: Any) -> Fitted:
        training, design = self._start(X, y, weights)
        targets = training.targets
        offset, scale = target_scale(targets, design, training.target)
        problem = Problem(design, squared_error, (targets - offset) / scale, 1, self.l2)
        solution = self._solve(problem, training)
        standard = design.to_standard(solution.weights) * scale
        step, errors = 0 * standard, (solution.point.sums[:, 0] - problem.targets) * scale

        is_small = len(targets) * design.width <= ALWAYS_REFINED_CELLS
        if self.solver == "newton" and not problem.wide and (is_small or design.basis is not None):
            root = solution.point.cholesky.inverse_root
            standard, step, errors = refine(problem, root, standard, targets, offset)

        fitted = _in_units(training, design, solution, standard, step, offset)
        fitted.metrics = regression_metrics(targets, errors, training.weights)
        if fitted.metrics["r2"] > 1 - 1e-12 and len(targets) > design.rank:
            fitted.remarks.note("The fit is exact. Check that no column gives the target away.")
        _add_errors(fitted, training, problem, solution, mixing=np.eye(1))
        return fitted


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(LinearModel, Classifier):
    """A neuron with a sigmoid or, for more than two classes, a layer with a softmax.

    Coefficients are log odds against the first class.
    """

    def _fit(self, X: Any, y: Any, weights: Any) -> Fitted:
        training, design = self._start(X, y, weights)
        labels, outputs = training.targets, int(training.targets.max())
        problem = Problem(design, log_loss, labels, outputs, self.l2)
        with progress_bar(desc="Fitting", unit=" rows read", unit_scale=True) as bar:
            if bar is not None:
                problem.count_rows = bar.update
            solution = self._solve(problem, training)
        # This turns the solver's outputs into those that are reported.
        mixing = problem.mixing - problem.mixing[:, :1] * (outputs > 1)
        standard = design.to_standard(solution.weights) @ mixing
        fitted = _in_units(training, design, solution, standard, 0 * standard)
        logits = solution.point.sums
        fitted.metrics = classification_metrics(labels, logits, training.weights, self.cut)
        _add_errors(fitted, training, problem, solution, mixing)
        return fitted


def _in_units(
    training: Training, design: Design, solution: Solution, standard: Array, step: Array,
    offset: float = 0.0,
) -> FittedLayers:  # fmt: skip
    """The intercept can be a small difference of large numbers, so there the last step counts."""
    (weights, bias), (of_weights, of_bias) = design.to_units(standard), design.to_units(step)
    high, low = np.vstack([bias, bias**0, weights]), np.vstack([of_bias, 0 * bias, of_weights])
    intercept = sum(precise_dot(high, low, np.r_[1, offset, -design.centre]))
    weights, bias = weights + of_weights, bias + of_bias
    coefficients = np.vstack([intercept, weights]) + 0.0  # which turns -0.0 into 0.0
    return FittedLayers.of(
        training, converged=solution.converged, history=solution.history, centre=design.centre,
        layers=[(weights, bias + offset)], coefficients=coefficients,
        stderr=np.full_like(coefficients, np.nan),
    )  # fmt: skip


def _add_errors(
    fitted: FittedLayers, training: Training, problem: Problem, solution: Solution, mixing: Array
) -> None:
    """The covariance of the weights is the inverse of the Hessian, times the noise squared."""
    design, point, unbounded = problem.design, solution.point, solution.unbounded
    if problem.wide and not training.why_no_errors:
        fitted.remarks.note(
            f"With more than {MAX_HESSIAN:,} coefficients there are no standard errors, and "
            "collinear columns share their weight without being named."
        )
        return
    holds = fitted.measure_noise(training, design.rank * problem.outputs)
    if not (holds and design.rank and (solution.converged or unbounded is not None)):
        return

    def in_units(directions: Array) -> tuple[Array, Array]:
        """Carry directions into the user's units, as weights are carried. Each coefficient's
        standard error is then the length of a row, so no digits cancel on the way."""
        by_output = mixing.T @ directions.reshape(design.rank, len(mixing), -1)
        weights, bias = design.to_units(design.to_standard(by_output.reshape(design.rank, -1)))
        shape = (1 + len(weights), mixing.shape[1], -1)
        at_zero = np.vstack([bias - design.centre @ weights, weights]).reshape(shape)
        return np.vstack([bias, weights]).reshape(shape), ops.norm(at_zero, axis=-1)

    # Ours is the Hessian of the mean loss, and a squared error is twice a log-likelihood.
    scale = np.sqrt((2 if fitted.classes is None else 1) / training.weights.sum())
    if unbounded is None:
        fitted.covariance_root, lengths = in_units(point.cholesky.inverse_root * scale)
    else:  # the rows that are not separated still settle all other directions
        bounded = np.linalg.svd(unbounded)[0][:, unbounded.shape[1] :]
        root = bounded @ Cholesky(bounded.T @ point.hessian @ bounded).inverse_root * scale
        fitted.covariance_root = in_units(np.hstack([root, UNBOUNDED * unbounded]))[0]
        drifts = in_units(unbounded)[1] > 1e-6 * in_units(np.eye(len(unbounded)))[1]
        lengths = np.where(drifts, 0, in_units(root)[1])
    fitted.stderr = np.where(lengths > 0, lengths * fitted.noise, np.nan)  # a fixed 0 has none


def _first(values: Array) -> Any:
    return float(values[0]) if values.ndim == 1 else values[:, 0]
