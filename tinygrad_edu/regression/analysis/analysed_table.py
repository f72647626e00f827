"""What an analysis found: as a summary, as JSON, and as numbers for charts."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ...engine import Array
from ...viz.plots.roc import roc_points
from ..data.targets import coded_target
from ..estimator import Estimator
from ..remarks import Remarks
from ..results.fitted_curve import FittedCurve
from ..results.metrics import Metrics
from ..results.summary import Shown, figures, summarise
from ..results.summary_text import Summary
from ..results.uncertainty import p_values
from ..saved_form import plain
from .few_rows import rare_cells, safe_to_show, safer_references, with_levels

INFLUENTIAL_ROWS = 5


@dataclass
class Analysis:
    estimator: Estimator
    table: pd.DataFrame  # the features and then the target, in all the rows that were offered
    all_weights: Array
    used: Array  # true for the rows that were fitted
    left_out: dict[str, str]  # columns, each with the reason
    remarks: Remarks  # about the table; the fit has its own
    weights_name: str | None = None  # of the column that gave the weights
    held_out: Metrics | None = None
    held_outputs: Array = None  # each from a fit that did not see its row, or else NaN
    reword: Callable[[str], str] = str  # for a command, whose options are spelt as flags
    shown: Shown | None = None  # only in a private analysis

    def __post_init__(self) -> None:
        rows = self.table[self.used]
        self.X, self.y = rows.iloc[:, :-1], rows.iloc[:, -1]
        self.weights = self.all_weights[self.used]

    @cached_property
    def targets(self) -> Array:
        """Numbers, or positions among the classes."""
        return coded_target(self.estimator.fitted.classes, self.y)

    @property
    def roc(self) -> tuple[Array, Array]:
        """For two classes: false and true positive rates, on the held-out rows if there are any."""
        logits = self.held_outputs
        if logits is None:
            logits = self.estimator.fitted.outputs(self.estimator.encode(self.X))
        rows = ~np.isnan(logits[:, 0])
        return roc_points(self.targets[rows] == 1, logits[rows, 0], self.weights[rows])[:2]

    @property
    def all_remarks(self) -> Remarks:
        fitted = self.estimator.fitted
        both = self.remarks.after(fitted.remarks)
        if self.shown is not None:
            both = both.private(compress(fitted.coding.terms, ~self.shown.terms))
        return both.reworded(self.reword)

    @property
    def columns_with_rare_levels(self) -> list[str]:
        """Or with a number that is the same in all but a few rows."""
        cells = rare_cells(self.table[self.used], with_levels(self.estimator.fitted))
        return list(self.table.columns[cells.any(axis=0)])

    def private(self) -> "Analysis":
        """The same, fit to pass on: it tells of no single row, and hides what rests on few."""
        estimator, table = self.estimator, self.table[self.used]
        if reference := safer_references(estimator.fitted, table):
            estimator = replace(estimator, reference={**(estimator.reference or {}), **reference})
            estimator.fit_quietly(self.table.iloc[:, :-1], self.table.iloc[:, -1], self.all_weights)
        fitted = estimator.fitted
        shown = safe_to_show(fitted, table, estimator.encode(self.X).astype(float, copy=False))
        if fitted.classes is not None and not shown.outputs.all():
            rare = ~np.isin(fitted.classes, self.y[shown.rows].unique())
            classes = fitted.classes.astype(object)
            classes[rare] = [f"(rare {number + 1})" for number in range(rare.sum())]
            estimator = copy.copy(estimator)
            estimator._fitted = replace(fitted, classes=classes)
        return replace(self, estimator=estimator, shown=shown)

    @cached_property
    def influential_rows(self) -> pd.DataFrame:
        """The rows with the largest Cook's distance, if the model has one."""
        fitted = self.estimator.fitted
        is_exact = fitted.metrics.get("r2", 0) > 1 - 1e-12  # the residuals are rounding
        if self.shown or is_exact or fitted.covariance_root is None or fitted.task == "softmax":
            return pd.DataFrame()
        rows = self.estimator.influence(self.X, self.y, self.weights).dropna()
        return rows.nlargest(INFLUENTIAL_ROWS, "cooks_distance")

    def summary(self) -> Summary:
        rows, titles = self.influential_rows, ("residual", "leverage", "Cook's distance")
        table = {"rows that sway the fit most": [f"row {name}" for name in rows.index]}
        table |= zip(titles, map(figures, rows.to_numpy().T), strict=False)
        return summarise(
            self.estimator.fitted, held_out=self.held_out, remarks=self.all_remarks,
            shown=self.shown, influence=[table] if len(rows) else [],
        )  # fmt: skip

    def as_dict(self) -> dict[str, Any]:
        """In the types of strict JSON. For softmax, coefficients are keyed by class first."""
        fitted = self.estimator.fitted
        result: dict[str, Any] = {
            "task": fitted.task,
            "target": fitted.target,
            "features": fitted.coding.names,
            "categorical": [feature.name for feature in fitted.coding.features if feature.levels],
            "left_out": self.left_out,
            "classes": fitted.classes,
            "rows_used": fitted.rows_used,
            "converged": fitted.converged,
        }
        if isinstance(fitted, FittedCurve):
            result["model"] = str(fitted.curve.function)
        result["intercept"], result["coefficients"] = self._by_term(fitted.coefficients)
        result["intercept_stderr"], result["stderr"] = self._by_term(fitted.stderr)
        result["intercept_pvalue"], result["pvalues"] = self._by_term(p_values(fitted))
        result |= {
            "metrics": fitted.metrics | {"held_out": self.held_out},
            "influential_rows": self.influential_rows.reset_index(names="row").to_dict("records"),
            "changes": self.all_remarks.changes,
            "warnings": self.all_remarks.warnings,
            "notes": self.all_remarks.notes,
        }
        return dict(plain(result))

    def _by_term(self, table: Array | None) -> tuple[Any, Any]:
        fitted = self.estimator.fitted
        if table is None:
            return None, {}
        if isinstance(fitted, FittedCurve):  # its parameters stand in for the terms
            return None, dict(zip(fitted.coefficient_names, table[:, 0], strict=True))
        by_term = [dict(zip(fitted.coding.terms, column, strict=True)) for column in table[1:].T]
        if fitted.classes is None or fitted.task == "logistic":
            return table[0, 0], by_term[0]
        classes = list(map(str, fitted.classes))
        return dict(zip(classes, table[0], strict=True)), dict(zip(classes, by_term, strict=True))
