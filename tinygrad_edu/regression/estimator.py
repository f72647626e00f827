"""What the estimators share. They follow scikit-learn's conventions, without importing it."""

import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import nn
from ..engine import Array, ops
from ..optim import keep_freed_memory
from ..tables import Reading
from ..text import counted, listed, quoted
from ..training import History
from ..training.rows import Rows
from ..viz.plots.predictor import Predictor
from ..viz.plots.roc import roc_points
from .data.coding import Series, label_of
from .data.inputs import as_column, as_weights, columns_for, refuse_gaps
from .data.targets import coded_target, labels_in
from .data.training_rows import Training, by_column, prepare
from .remarks import FitWarning, NotFittedError
from .results import metrics, uncertainty
from .results.fitted import Fitted
from .results.metrics import Metrics
from .results.summary import summarise
from .results.summary_text import Summary


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator:
    """The fields are the options. `fit` checks them, and a fit that fails changes nothing."""

    missing: str = "raise"
    categorical: Any = ()
    reference: Any = None

    def __post_init__(self) -> None:
        self._fitted: Fitted | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn to predict `y` from the columns of `X`. A row of weight k counts k times."""
        fitted = self._fit(X, y, sample_weight)
        for message in fitted.remarks.warnings:
            warnings.warn(message, FitWarning, stacklevel=2)
        self._fitted = fitted
        return self

    def fit_quietly(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The same, with its warnings only in the summary. Python's filter for warnings is shared
        by all threads, so it is no way to silence one fit."""
        self._fitted = self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, weights: Any) -> Fitted:
        raise NotImplementedError

    def _prepare(self, X: Any, y: Any, weights: Any, **more: Any) -> Training:
        check_choice("missing", self.missing, ("raise", "drop", "mean"))
        keep_freed_memory()  # a fit, too, frees large arrays at every pass
        return prepare(X, y, weights, self.missing, self.categorical, self.reference, **more)

    def summary(self) -> Summary:
        """What was found, as text that a notebook shows as tables."""
        return summarise(self.fitted)

    def encode(self, X: Any) -> Array:
        """The numbers that `model_` takes for these rows: a column for each of `terms_`."""
        return self.fitted.coding.encode(columns_for(self.fitted.coding, X, type(self).__name__))

    def predict(self, X: Any) -> Array:
        """With missing="drop", a row with a gap keeps its place: as NaN, or None for a class."""
        outputs, classes = self._new_rows(X)[1], self.fitted.classes
        if classes is None:
            return outputs[:, 0]
        predictions, gaps = classes[metrics.likeliest(outputs, self.cut)], np.isnan(outputs[:, 0])
        return np.where(gaps, None, predictions) if gaps.any() else predictions

    def predict_interval(self, X: Any, level: float = 0.95, of: str | None = None) -> Array:
        """The lower and upper end for each row, with shape (rows, 2).

        of="row", the default, is where a new row's target will fall. of="mean" is where the mean
        of such rows lies. For classes it is always the probability: that of the second class or,
        with more than two, of each, with shape (rows, classes, 2).
        """
        check_fraction("level", level)
        kinds = ("row", "mean") if self.fitted.classes is None else ("mean",)
        check_choice("of", of, (None, *kinds))
        return uncertainty.prediction_interval(self.fitted, *self._new_rows(X), level, of != "mean")

    def metrics(self, X: Any, y: Any, sample_weight: Any = None) -> Metrics:
        """R² and RMSE on these rows. For classes: accuracy, precision, recall, AUC and more."""
        outputs, target, weights = self._scored_rows(X, y, sample_weight)
        classes = self.fitted.classes
        return metrics.scores(classes, coded_target(classes, target), outputs, weights, self.cut)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or accuracy. A class that training never saw counts as a miss."""
        if self.fitted.classes is None:
            return float(self.metrics(X, y, sample_weight)["r2"])
        logits, target, weights = self._scored_rows(X, y, sample_weight)
        labels = labels_in(self.fitted.classes, target, others_allowed=True)
        return float(np.average(metrics.likeliest(logits, self.cut) == labels, weights=weights))

    def influence(self, X: Any, y: Any, sample_weight: Any = None) -> pd.DataFrame:
        """For the rows that were fitted: each one's residual, leverage and Cook's distance."""
        matrix, classes = self.encode(X), self.fitted.classes
        target, weights, known = self._targets(matrix, X, y, sample_weight)
        targets = coded_target(classes, target)
        found = uncertainty.influence(self.fitted, matrix[known], targets, weights)
        table = pd.DataFrame(found, np.flatnonzero(known)).reindex(range(len(matrix)))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else table

    def on_rows(self, X: Any, y: Any, sample_weight: Any = None) -> Predictor:
        """The model with these rows, for a plot. Rows with gaps are left out."""
        fitted, x = self.fitted, self.encode(X).astype(float, copy=False)
        target, weights, known = self._targets(x, X, y, sample_weight, gaps_allowed=True)
        dates = {feature.name for feature in fitted.coding.features if feature.kind == "date"}
        names = tuple(term + " (days since 1970)" * (term in dates) for term in self.terms_)
        targets = coded_target(fitted.classes, target)
        rows = Rows(x if known.all() else x[known], targets, weights, names, fitted.target)
        if fitted.classes is None:
            return Predictor(rows, "value", [lambda x: fitted.outputs(x)[:, 0]])
        classes = [label_of(value) for value in fitted.classes]
        if len(classes) > 2:
            frames = [lambda x: ops.softmax(fitted.outputs(x))]
            return Predictor(rows, "class_probabilities", frames, given_names=classes)
        frames = [lambda x: ops.sigmoid(fitted.outputs(x)[:, 0])]
        return Predictor(rows, "probability", frames, given_names=classes, threshold=self.cut)

    def _new_rows(self, X: Any) -> tuple[Array, Array]:
        """The coded rows, and the outputs for them."""
        coding = self.fitted.coding
        table = columns_for(coding, X, type(self).__name__)
        if coding.missing == "mean" and (gaps := table.isna().to_numpy()).any():
            filled = f"Filled gaps with the training mean: {by_column(coding.names, gaps)}."
            warnings.warn(filled, FitWarning, stacklevel=3)
        matrix = coding.encode(table)
        outputs = self.fitted.outputs(matrix)
        empty = np.flatnonzero(np.isnan(outputs[:, 0]))
        if len(undefined := empty[~np.isnan(matrix[empty]).any(axis=1)]):
            warnings.warn(
                f"No prediction for {counted(len(undefined), 'row')} where the model is undefined, "
                f"first row {quoted(table.index[undefined[0]])}.", FitWarning, stacklevel=3,
            )  # fmt: skip
        return matrix, outputs

    def _scored_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Series, Array]:
        outputs = self.fitted.outputs(self.encode(X))
        target, weights, known = self._targets(outputs, X, y, sample_weight)
        return outputs[known], target, weights

    def _targets(
        self, rows: Array, X: Any, y: Any, weights: Any, gaps_allowed: bool = False
    ) -> tuple[Series, Array, Array]:
        """The targets and weights of the rows that can be scored, and which rows those are."""
        target, weights = as_column(y, "y", X, len(rows)), as_weights(weights, X, len(rows))
        if self.fitted.coding.missing == "raise" and not gaps_allowed:
            refuse_gaps(target, "Leave that row out, or fit with")
        known = target.notna().to_numpy() & ~np.isnan(rows).any(axis=1) & (weights > 0)
        if not known.any():
            raise ValueError("There is no row without gaps to score or to plot.")
        return target[known], weights[known], known

    @property
    def cut(self) -> float:
        """The probability above which the second of two classes is predicted."""
        return 0.5

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit(X, y) first.")
        return self._fitted

    @property
    def model_(self) -> nn.Module:
        return self.fitted.model

    @property
    def terms_(self) -> list[str]:
        return self.fitted.coding.terms

    @property
    def readings_(self) -> dict[str, Reading]:
        """How the columns were read from their file, for `read_table(path, like=model)`."""
        return {f.name: f.reading for f in self.fitted.coding.features if f.reading}

    @property
    def converged_(self) -> bool:
        return self.fitted.converged

    @property
    def metrics_(self) -> Metrics:
        """The scores on the rows that were fitted, with adjusted R² and AIC where they hold."""
        return dict(self.fitted.metrics)

    @property
    def history_(self) -> History | None:
        """The record of descent, on standardised data. None after Newton's method or loading."""
        return self.fitted.history

    @property
    def n_features_in_(self) -> int:
        return len(self.fitted.coding.features)

    @property
    def feature_names_in_(self) -> Array:
        if not self.fitted.coding.named:
            raise AttributeError("The model was fitted to columns without names.")
        return np.array(self.fitted.coding.names, dtype=object)

    def for_other_rows(self) -> Self:
        """An unfitted copy for a part of the same table, which may lack some of the levels."""
        return replace(self, missing="mean", reference=None)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def set_params(self, **params: Any) -> Self:
        options = self.get_params()
        if unknown := sorted(params.keys() - options.keys()):
            raise ValueError(f"There is no option {listed(unknown)}, only {listed(options, 20)}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        shown = (
            f"{option.name}={getattr(self, option.name)!r}"
            for option in sorted(fields(self), key=lambda option: bool(option.kw_only))
            if repr(getattr(self, option.name)) != repr(option.default)
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        # A history holds the training rows, which must not travel with a model.
        return vars(self) | {"_fitted": self._fitted and replace(self._fitted, history=None)}

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    @property
    def _estimator_type(self) -> str:
        return "classifier" if isinstance(self, Classifier) else "regressor"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        classifies = self._estimator_type == "classifier"
        return utils.Tags(
            estimator_type=self._estimator_type,
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else utils.RegressorTags(),
            input_tags=utils.InputTags(allow_nan=self.missing != "raise", string=True, sparse=True),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(Estimator):
    class_weight: Any = None
    threshold: float = 0.5  # the second of two classes is predicted above this probability

    def _prepare(self, X: Any, y: Any, weights: Any, **more: Any) -> Training:
        more.setdefault("classify", True)
        training = super()._prepare(X, y, weights, class_weight=self.class_weight, **more)
        if self.cut != 0.5 or self.class_weight is not None:
            if training.classes is None:
                raise ValueError("threshold= and class_weight= are for classes. Leave them out.")
            metrics.check_threshold(self.cut, len(training.classes))
        if self.cut != 0.5:
            note = f"The second class is predicted above a probability of {self.cut:g}."
            training.remarks.note(note)
        return training

    @property
    def cut(self) -> float:
        check_fraction("threshold", self.threshold)
        return self.threshold

    @property
    def classes_(self) -> Array:
        if self.fitted.classes is None:
            raise AttributeError("This model predicts a number, and has no classes. Use predict.")
        return self.fitted.classes

    def decision_function(self, X: Any) -> Array:
        """A logit for each class or, with two classes, just the log odds of the second."""
        logits = self._new_rows(X)[1]
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        logits = self._new_rows(X)[1]
        return ops.sigmoid(logits * [-1, 1]) if len(self.classes_) == 2 else ops.softmax(logits)

    def roc_curve(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Array, Array, Array]:
        """False positive rates, true positive rates, and the falling thresholds that give them."""
        if len(self.classes_) != 2:
            raise ValueError("A ROC curve is for two classes. Fit one class against the rest.")
        logits, target, weights = self._scored_rows(X, y, sample_weight)
        positive = labels_in(self.classes_, target) == 1
        false_rates, true_rates, cuts = roc_points(positive, logits[:, 0], weights)
        return false_rates, true_rates, ops.sigmoid(cuts)


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        known = " or ".join(repr(choice) for choice in choices if choice is not None)
        raise ValueError(f"{name}= is {known}, not {value!r}.")


def check_fraction(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name}= must be a number between 0 and 1, not {value!r}.")


def check_number(name: str, value: Any, *, least: float, whole: bool = False) -> None:
    kind, what = (Integral, "whole") if whole else (Real, "finite")
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value < math.inf:  # type: ignore[operator]
        raise ValueError(f"{name}= must be a {what} number from {least} up, not {value!r}.")
