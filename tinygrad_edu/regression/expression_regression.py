"""Fitting a model that its user writes, such as a * exp(-b * time) + c."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..engine import Array, Numeric, Tensor, describe_non_finite
from ..tables import readings_of
from ..text import format_number, joined, listed, quoted
from .data.inputs import as_column, as_table
from .data.targets import holds_classes
from .data.training_rows import Training
from .data.user_function import (
    checked_start,
    columns_named,
    function_of,
    parameters_named,
    places_among_terms,
)
from .estimator import Classifier, check_choice
from .results.fitted import Fitted
from .results.fitted_curve import FittedCurve
from .results.uncertainty import p_values
from .solver.curves import Curve
from .solver.design_matrix import Design
from .solver.gauss_newton import CurveProblem, Point
from .solver.starts import search, solve_curve


@dataclass(kw_only=True, eq=False, repr=False)
class ExpressionRegression(Classifier):
    """Least squares for a numeric target. For two classes, the expression is the probability of
    the second, and the loss is the log loss.

    Names that are columns are data, and the rest are parameters. `expression` may also be a
    Python function, whose arguments are those names. `start` has first values for any of the
    parameters, and `task` is "regression" or "classification" if the target should not decide.
    """

    expression: str | Callable[..., Numeric] = field(kw_only=False)
    start: Mapping[str, float] | None = None
    task: str | None = None

    @property
    def params_(self) -> dict[str, float]:
        return self._by_name(self.fitted.coefficients)

    @property
    def params_stderr_(self) -> dict[str, float]:
        return self._by_name(self.fitted.stderr)

    @property
    def pvalues_(self) -> dict[str, float]:
        return self._by_name(p_values(self.fitted))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """Only for two classes. Other code looks for this method to tell a classifier."""
        if self._estimator_type != "classifier":
            raise AttributeError("predict_proba needs a model that was fitted to two classes.")
        return super().predict_proba

    def graph(self, row: Any) -> Tensor:
        """The fitted expression for one row, such as {"time": 2}, for tg.draw and tg.explain."""
        fitted = self.fitted
        assert isinstance(fitted, FittedCurve)
        coded = self.encode([dict(row)] if hasattr(row, "keys") else [np.ravel(row)])
        return fitted.graph(coded[0])

    def _by_name(self, values: Array) -> dict[str, float]:
        return dict(zip(self.fitted.coefficient_names, values[:, 0].tolist(), strict=True))

    @property
    def _estimator_type(self) -> str:
        has_classes = self._fitted is not None and self._fitted.classes is not None
        return "classifier" if has_classes or self.task == "classification" else "regressor"

    def for_other_rows(self) -> Self:
        # From this fit's parameters, so that it is the same minimum that gets scored.
        firsts = {f.name: f.levels[0] for f in self.fitted.coding.features if len(f.levels) == 2}
        return replace(self, missing="mean", start=self.params_, reference=firsts)

    def _fit(self, X: Any, y: Any, weights: Any) -> Fitted:
        training, curve, start = self._understand(X, y, weights)
        matrix = np.asarray(training.matrix, float)
        problem = CurveProblem(curve, matrix, training.targets, training.shares)
        given = np.array([start.get(name, np.nan) for name in curve.parameters], float)
        if not np.isnan(given).any():
            _check_defined(problem, given, training, "at the values in start=")
        point, from_given = solve_curve(problem, given)
        if point is None:
            _check_defined(problem, search(problem, given), training, "at the best start found")
            raise ValueError(
                "The numbers overflow from every start tried. If a column is far from 0, as dates "
                "are, count from near its values, as in (date - 19000). Or pass start=."
            )
        if not from_given:
            note = "The values in start= led to no clear minimum, so others were tried."
            training.remarks.note(note)

        values = point.parameters[:, None]
        fitted = FittedCurve.of(
            training, curve=curve, coefficients=values, converged=point.converged,
            stderr=np.full_like(values, np.nan),
        )  # fmt: skip
        fitted.score_on(training, self.cut)
        if training.classes is not None:
            fitted.converged &= bool(point.loss > 1e-8)  # or else every row is certain
        _warn_of_doubts(fitted, point)
        if fitted.converged and fitted.measure_noise(training, point.root.shape[1]):
            root = point.root / np.sqrt(training.weights.sum())
            fitted.covariance_root = root[:, None]
            stderr = fitted.noise * np.linalg.norm(root, axis=1)
            fitted.stderr = np.where(point.tangled, np.nan, stderr)[:, None]
        return fitted

    def _understand(self, X: Any, y: Any, weights: Any) -> tuple[Training, Curve, dict[str, float]]:
        """The rows, the expression with each name's part, and the first values."""
        check_choice("task", self.task, (None, "regression", "classification"))
        function = function_of(self.expression)
        start = checked_start(self.start, function.names)
        table, named = as_table(X)
        target = as_column(y, "y", X, len(table))
        if not named and table.shape[1] == 1 and "x" in function.names:
            found = {"x": "x0"}
        else:
            found = columns_named(function, list(table.columns), start)
        parameters = parameters_named(function, found, start, getattr(y, "name", None))
        start = getattr(function, "defaults", {}) | start
        if named:  # the other columns, and their gaps, have no effect
            readings, X = readings_of(X), table.loc[:, table.columns.isin(list(found.values()))]
            X.attrs = {"readings": readings}

        classify = holds_classes(target) if self.task is None else self.task == "classification"
        by_level = [column for name, column in found.items() if name.startswith(f"{column}[")]
        training = self._prepare(X, y, weights, classify=classify, every_level=by_level)
        if training.classes is not None and len(training.classes) > 2:
            raise ValueError(
                f"An expression gives a number, or the probability of one of two classes, but "
                f"{quoted(training.target)} has {len(training.classes)}. Use LogisticRegression."
            )
        Design(training.matrix, training.shares, training.coding.terms)  # refuses extreme values
        Design(training.targets[:, None], training.shares, [training.target])
        places = places_among_terms(found, training.coding)
        for name, place in places.items():
            if name == found[name] != (term := training.coding.terms[place]):
                training.remarks.note(f"{name} is 1 for {term}, and otherwise 0.")
        if "e" in parameters and "e" not in (self.start or {}):
            note = "e is fitted as a parameter. For the constant, write e^x or exp(1)."
            training.remarks.note(note)
        curve = Curve(function, places, parameters, classify)
        curve.check()
        return training, curve, start


def _check_defined(problem: CurveProblem, values: Array, training: Training, when: str) -> None:
    curve = problem.curve
    undefined = ~np.isfinite(curve.output(values, problem.matrix))
    if not undefined.any():
        return
    row = undefined.argmax()
    result = curve.graph(values, problem.matrix[row])
    data = problem.matrix[row]
    cells = joined(f"{k} = {format_number(data[i], digits=6)}" for k, i in curve.columns.items())
    if np.isfinite(result.value):
        cause = (
            f"It gives {format_number(result.item(), digits=6)}, but for two classes it must be a "
            'probability. Put it inside sigmoid(...), or pass task="regression".'
        )
    else:
        first_op = describe_non_finite(result).partition(". ")[0]
        cause = f"{first_op}. Leave those rows out, or change the model or start=."
    raise ValueError(
        f"The model is undefined in {undefined.sum():,} of the rows {when}, first in row "
        f"{quoted(training.row_names[row])}, where {cells}. {cause}"
    )


def _warn_of_doubts(fitted: FittedCurve, point: Point) -> None:
    names = np.array(fitted.curve.parameters)
    if not fitted.converged:
        moving = names[np.abs(point.step) > 1e-3 * np.abs(point.parameters)].tolist()
        causes = "the model may not suit the data"
        causes = causes if fitted.classes is None else f"the classes may be separated, or {causes}"
        fitted.remarks.warn(
            "The fit did not converge, so there are no standard errors. "
            + (f"It was still moving {listed(moving)}. " if moving else "")
            + f"Perhaps no finite values are best ({causes}), or the best lie at a corner, as of "
            "relu or abs. Try other values in start=, or a model with fewer parameters."
        )
    elif point.tangled.any():
        tangled = names[point.tangled].tolist()
        problem = "cannot be told apart" if len(tangled) > 1 else "has no effect here"
        fitted.remarks.warn(
            f"{listed(tangled, 20)} {problem}: other values give the same predictions, so these "
            "are arbitrary and have no standard errors. Replace one with a number, or take it out."
        )
