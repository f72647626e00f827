"""Charts of a model's predictions over its rows. Plots, the explorer and the report share them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...engine import Array
from ...training.rows import Rows
from . import bins
from .chart import MODEL_COLOUR, Axis, Chart, Mark, every_point, span
from .predictor import Predictor
from .regions import outlines

MOST_CLASSES = 20  # to name or to count in
MOST_REGIONS = 6
MOST_OUTPUTS = 10
MOST_BINS = 25
UNDECIDED = 1e-3  # chances all this near each other make a boundary of rounding noise


@dataclass
class PredictionCharts:
    """With no `most_dots`, each dot is a bin of rows. Curves, regions and axes reach only as far as
    the dots do, so then not even the end of an axis comes from one row."""

    model: Predictor
    most_dots: int | None
    points: int = 200  # along a curve, and along each side of a grid

    def best(self) -> Chart | None:
        """None for a model that no chart suits, such as one of sequences."""
        model, features, classes = self.model, len(self.model.feature_names), self.model.classes
        outputs = model.one_prediction.size
        matches_targets = outputs == model.rows.y[0].size
        if features == 1 and (len(classes) or (matches_targets and outputs == 1)):
            return self.curve(0)
        if len(classes):
            has_map = features == 2 and model.smooth and len(classes) <= MOST_REGIONS
            return self.boundary(0, 1) if has_map else self.confidence()
        return self.against_targets() if matches_targets and outputs <= MOST_OUTPUTS else None

    def curve(self, feature: int) -> Chart:
        model, name = self.model, self.model.rows.y_name
        by_class = model.has_output_for_each_class
        if not (len(model.classes) if by_class else model.one_prediction.size == 1):
            raise ValueError("A curve needs one target for each row. Leave out feature=.")
        marks = []
        if by_class:  # each class's rows lie in a line of their own, under the curves
            for k, rows in self._by_class():
                x = rows.as_column().x[:, feature]
                marks += self._dots(rows, [(x, np.full(len(x), -0.05 - 0.04 * k))], colour=k)
        else:
            for colour, (rows, which) in enumerate(self._parts()):
                points = rows.as_column().x[:, feature], rows.y.ravel()
                marks += self._dots(rows, [points], which, colour)

        seen = every_point(mark.frames[0] for mark in marks)[0]
        x = span(seen[np.isfinite(seen)], self.points, 0) if model.smooth else np.unique(seen)
        curves = [model.along({feature: x}, frame) for frame in self._frames()]
        if by_class:
            for k, label in enumerate(model.class_names[:MOST_CLASSES]):
                marks.append(Mark("line", [(x, curve[:, k]) for curve in curves], label, k))
        else:
            marks.append(Mark("line", [(x, curve) for curve in curves], "model", MODEL_COLOUR))
        if model.threshold != 0.5:
            marks.append(Mark("guide", [(x[[0, -1]], [model.threshold] * 2)], "threshold"))
        if model.meaning != "value":
            name = f"probability of {name if by_class else model.output_names[0]}"
        across = Axis(model.feature_names[feature])
        return Chart("The fit" + self._held(1), across, Axis(name), marks, self._note())

    def against_targets(self) -> Chart:
        marks = self._against_predictions(lambda target, guess: target)
        ends = span(np.asarray(marks[0].frames[-1][1]), 2, 0.01)
        marks.append(Mark("guide", [(ends, ends)], "a perfect fit"))
        note, up = self._note(self.model.rows.y[0].size), Axis(self.model.rows.y_name)
        return Chart("Predictions against targets", Axis("predicted"), up, marks, note)

    def residuals(self) -> Chart:
        marks, outputs = self._against_predictions(np.subtract), self.model.rows.y[0].size
        ends = span(np.asarray(marks[0].frames[-1][0]), 2, 0.01)
        marks.append(Mark("guide", [(ends, [0, 0])], "no error"))
        note = f"{self._note(outputs)} A bend or a funnel is a pattern that the model has missed."
        up = Axis(f"{self.model.rows.y_name} − predicted")
        return Chart("Residuals", Axis("predicted"), up, marks, note)

    def boundary(self, first: int, second: int) -> Chart:
        model, marks = self.model, []
        model.check_classes()
        for k, rows in self._by_class():
            x, y = rows.as_column().x[:, [first, second]].T
            if self.most_dots is None:
                groups = bins.patches(x, y, most_across=5)
                x, y = (bins.means(values, groups, rows.weight) for values in (x, y))
            marks.append(Mark("dots", [(x, y)], model.class_names[k], k))
        x, y = (span(seen, self.points, 0.1) for seen in every_point(m.frames[0] for m in marks))

        def regions(frame: int) -> dict[int, Array]:
            def decide(points: Array) -> Array:
                predictions = model.along({first: points[:, 0], second: points[:, 1]}, frame)
                is_undefined = np.isnan(predictions).reshape(len(points), -1).any(axis=1)
                return np.where(is_undefined, -1, model.decide(predictions))

            coarse = model.chances(model.over((first, second), x[::8], y[::8], frame))
            return outlines(x, y, decide) if (np.ptp(coarse, axis=1) > 2 * UNDECIDED).any() else {}

        found, nowhere = [regions(frame) for frame in self._frames()], np.empty((0, 2))
        for k in sorted(set().union(*found), reverse=True):
            marks.insert(0, Mark("region", [frame.get(k, nowhere).T for frame in found], "", k))
        across = Axis(model.feature_names[first], x[[0, -1]])
        up = Axis(model.feature_names[second], y[[0, -1]])
        note = f"{self._note(spread=False)} Shading shows the predicted class."
        return Chart("Decision boundary" + self._held(2), across, up, marks, note, tight=True)

    def confidence(self) -> Chart:
        model, marks = self.model, []
        for k, rows in self._by_class():
            chances = (model.chances(model.predict(rows.x, frame)) for frame in self._frames())
            jitter = np.random.default_rng(k).uniform(-0.2, 0.2, len(rows))  # to part the dots
            height = k + jitter * (self.most_dots is not None)
            marks += self._dots(rows, [(p[:, k].clip(0, 1), height) for p in chances], colour=k)
        across = Axis("probability given to the row’s true class", [0, 1])
        note = f"{self._note(spread=False)} The further right, the better."
        up = Axis("", names=model.class_names)
        return Chart(f"Predictions of {model.rows.y_name}", across, up, marks, note)

    def _dots(
        self, rows: Rows, frames: Sequence[tuple[Array, Array]], name: str = "", colour: int = 0
    ) -> list[Mark]:
        if self.most_dots is not None:
            return [Mark("dots", frames, name, colour)]
        x, y = frames[-1]
        groups = bins.bins(x, MOST_BINS)
        across, up = (bins.means(values, groups, rows.weight) for values in (x, y))
        marks = [Mark("dots", [(across, up)], name, colour)]
        if self.model.meaning == "value":
            spread = np.array([y[group].std() for group in groups])
            ends = np.column_stack([up - spread, up + spread, np.nan * up]).ravel()
            marks.append(Mark("spread", [(across.repeat(3), ends)], "", colour))
        return marks

    def _frames(self) -> range:
        return range(len(self.model.frames))

    def _against_predictions(self, height: Callable[[Array, Array], Array]) -> list[Mark]:
        """Dots whose height comes from the target and the prediction."""
        model, marks = self.model, []
        if model.one_prediction.size != model.rows.y[0].size:
            raise ValueError("This plot needs a model that gives one output for each target.")
        for colour, (rows, which) in enumerate(self._parts(model.one_prediction.size)):
            guesses = (model.predict(rows.x, frame).ravel() for frame in self._frames())
            points = [(guess, height(rows.y.ravel(), guess)) for guess in guesses]
            marks += self._dots(rows, points, which, colour)
        return marks

    def _shown(self, rows: Rows, dots_each: int = 1) -> Rows:
        return rows if self.most_dots is None else rows.sample(max(1, self.most_dots // dots_each))

    def _parts(self, dots_each: int = 1) -> list[tuple[Rows, str]]:
        rows, held_out = self._shown(self.model.rows, dots_each), self.model.validation_rows
        if held_out is None:
            return [(rows, "")]
        return [(rows, "training rows"), (self._shown(held_out, dots_each), "validation rows")]

    def _by_class(self) -> Iterator[tuple[int, Rows]]:
        rows = self._shown(self.model.rows)
        labels = self.model.labels(rows.y)
        return ((k, rows.take(labels == k)) for k in np.unique(labels).tolist())

    def _held(self, varied: int) -> str:
        return "\n(other features at their means)" * (len(self.model.feature_names) > varied)

    def _note(self, dots_each: int = 1, spread: bool = True) -> str:
        if self.most_dots is None:
            bar = ", and its bar is their standard deviation either way"
            bar *= spread and self.model.meaning == "value"
            return f"Each dot is the mean of at least {bins.FEWEST_ROWS} similar rows{bar}."
        shown, total = len(self._shown(self.model.rows, dots_each)), len(self.model.rows)
        some = f", for {shown:,} of the {total:,}" * (shown < total)
        return f"Each dot is {'a row' if dots_each == 1 else 'one output of a row'}{some}."
