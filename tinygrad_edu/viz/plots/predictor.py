"""A model together with some rows: all that a chart of its predictions needs to know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...engine import Array, Tensor, as_tensor, changed, no_grad, ops
from ...nn import probing
from ...training import History
from ...training.defaults import Meaning, loss_for, meaning_of, takes_indices
from ...training.objective import ROWS_AT_ONCE, State
from ...training.rows import Rows, as_rows

SEVERAL_RESULTS = (
    "This model returns several results, and a plot cannot tell which is its prediction. "
    "Plot a function that returns only that one, as in (lambda x: model(x)[0], X, y)."
)


@dataclass
class Predictor:
    rows: Rows
    meaning: Meaning
    # The model at each moment that is to be shown. It gives values or probabilities, never logits.
    frames: Sequence[Callable[[Array], Array]]
    validation_rows: Rows | None = None
    given_names: Sequence[str] = ()  # of the classes
    smooth: bool = True  # it has an answer between one row and another, as it has not for indices
    threshold: float = 0.5  # between two classes
    rows_name: str = "the rows given"

    @classmethod
    def of_run(cls, history: History, states: Sequence[State | None] = (None,)) -> "Predictor":
        if history.objective.several_outputs:
            raise ValueError(SEVERAL_RESULTS)
        frames = [partial(history.predict, parameters=state) for state in states]
        smooth = not takes_indices(history.model)
        known = history.rows, history.meaning, frames, history.validation_rows
        return cls(*known, smooth=smooth, rows_name="the training rows")

    @classmethod
    def of_function(cls, model: Any, X: Any, y: Any) -> "Predictor":
        """Any module or function. With no loss to read, its outputs mean what they would to fit."""
        rows = as_rows(X, y, dtype=float)
        x, target = rows.sample(ROWS_AT_ONCE).batch()
        with probing(), changed(tracking=True):
            out = _prediction(model, x)
            labels = target.value.clip(0) if out.ndim > 2 else target  # a sequence may be padded
            meaning = meaning_of(out, loss_for(None, model, out, rows.y)(out, labels), rows.y)
        if meaning in ("value", "logit") and np.isin(rows.y, (0, 1)).all():
            meaning = "logit" if _are_logits(out.value.ravel(), target.value.ravel()) else "value"

        def predict(x: Array) -> Array:
            # Never one row alone, which a model may take to have no axis for rows.
            parts = np.array_split(x.repeat(1 + (len(x) == 1), 0), len(x) // ROWS_AT_ONCE + 1)
            with probing(), no_grad(), np.errstate(all="ignore"):
                out = np.concatenate([_prediction(model, Tensor(part)).value for part in parts])
            squash: Any = {"logit": ops.sigmoid, "class_logits": ops.softmax}.get(meaning)
            return (squash(out) if squash else out)[: len(x)]

        try:
            predict(rows.x[:2] + 0.5)
        except (IndexError, TypeError, ValueError):  # it takes indices
            return cls(rows, meaning, [lambda x: predict(x.astype(int))], smooth=False)
        return cls(rows, meaning, [predict])

    def predict(self, x: Array, frame: int = -1) -> Array:
        return self.frames[frame](x)

    @cached_property
    def feature_names(self) -> list[str]:
        count = self.rows.x[0].size
        names = enumerate(self.rows.x_names or [""] * count)
        return [name or ("x" if count == 1 else f"x{i}") for i, name in names]

    @cached_property
    def one_prediction(self) -> Array:
        return self.predict(self.rows.x[:1])[0]

    @property
    def has_output_for_each_class(self) -> bool:
        return self.meaning.startswith("class")

    @cached_property
    def classes(self) -> Array:
        """Empty unless each row belongs to one of a few classes."""
        if self.given_names:
            return np.arange(len(self.given_names))
        if self.has_output_for_each_class:
            return np.arange(self.one_prediction.size * (self.one_prediction.ndim == 1))
        found = np.unique(self.rows.y)
        are_two = self.rows.y.size == len(self.rows) and len(found) == 2
        return found if are_two else found[:0]

    def check_classes(self) -> None:
        if not len(self.classes):
            raise ValueError(
                "A boundary needs a model that puts each row in one class: targets of two values, "
                "or one output for each class. For other models, use tg.plot_fit."
            )

    @property
    def class_names(self) -> Sequence[str]:
        return self.given_names or [f"class {float(k):g}" for k in self.classes]

    @property
    def output_names(self) -> Sequence[str]:
        """What each of the model's outputs stands for."""
        if self.has_output_for_each_class:
            return self.class_names
        return [self.rows.y_name + (f" = {self.given_names[1]}" if self.given_names else "")]

    def labels(self, y: Array) -> Array:
        """The class of each target, as a position in `classes`."""
        return y.argmax(-1) if y.size > len(y) else np.searchsorted(self.classes, y.ravel())

    def chances(self, predictions: Array) -> Array:
        """A column for each class. A model fitted to two values has scores, which may pass 1."""
        if self.has_output_for_each_class:
            return predictions
        low, high = self.classes.astype(float) if self.meaning == "value" else (0, 1)
        score = (predictions.ravel() - low) / (high - low)
        return np.column_stack([1 - score, score])

    def decide(self, predictions: Array) -> Array:
        """The predicted class, as a position in `classes`."""
        if self.has_output_for_each_class:
            return predictions.argmax(-1)
        return (self.chances(predictions)[:, 1] > self.threshold).astype(int)

    def along(self, given: dict[int, Array], frame: int = -1) -> Array:
        """The predictions where some features have the `given` values, and the rest their means."""
        if len(self.means) > 1 and not self.smooth:
            raise ValueError(
                "This model takes indices, and has no answer between them. "
                "Use tg.plot_fit, with no feature=."
            )
        parts, count = [], len(next(iter(given.values())))
        step = max(1, 1_000_000 // len(self.means))  # rows at a time, to bound the memory
        for start in range(0, count, step):
            x = np.tile(self.means, (min(step, count - start), 1))
            for feature, values in given.items():
                x[:, feature] = values[start : start + step]
            parts.append(self.predict(x.reshape(-1, *self.rows.x.shape[1:]), frame))
        out = np.concatenate(parts).reshape(count, -1)
        return out[:, 0] if out.shape[1] == 1 else out

    def over(self, pair: Sequence[int], x: Array, y: Array, frame: int = -1) -> Array:
        """The predictions on a grid of two features, line by line along `x`."""
        return self.along({pair[0]: np.tile(x, len(y)), pair[1]: y.repeat(len(x))}, frame)

    @cached_property
    def means(self) -> Array:
        return np.average(self.rows.as_column().x, axis=0, weights=self.rows.weight)


def _prediction(model: Any, x: Tensor) -> Tensor:
    if isinstance(given := model(x), tuple | dict):
        raise ValueError(SEVERAL_RESULTS)
    out = as_tensor(given)
    return out if out.dtype.kind == "f" else Tensor(out.value.astype(float))


def _are_logits(outputs: Array, targets: Array) -> bool:
    """A model of 0s and 1s may have learned them or their logits, so try both."""
    plain, squashed = (np.mean((guess - targets) ** 2) for guess in (outputs, ops.sigmoid(outputs)))
    return bool(squashed < plain and not 0 <= outputs.min() <= outputs.max() <= 1)
