"""A model together with some rows: all that a chart of its predictions needs to know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...engine import Array
from ...training import History
from ...training.defaults import Meaning, takes_indices
from ...training.objective import State
from ...training.rows import Rows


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

    @classmethod
    def of_run(cls, history: History, states: Sequence[State | None] = (None,)) -> "Predictor":
        if history.objective.several_outputs:
            raise ValueError(
                "This model returns several results, and a plot cannot tell which is its "
                "prediction. Fit a module that returns only that one."
            )
        frames = [partial(history.predict, parameters=state) for state in states]
        smooth = not takes_indices(history.model)
        return cls(history.rows, history.meaning, frames, history.validation_rows, smooth=smooth)

    def predict(self, x: Array, frame: int = -1) -> Array:
        return self.frames[frame](x)

    @cached_property
    def feature_names(self) -> list[str]:
        count = self.rows.x[0].size
        return list(self.rows.x_names) or (["x"] if count == 1 else [f"x{i}" for i in range(count)])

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
                "Use tg.plot_fit(history)."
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

    @cached_property
    def means(self) -> Array:
        return np.average(self.rows.as_column().x, axis=0, weights=self.rows.weight)
