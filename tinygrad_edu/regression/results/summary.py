"""What a summary says: the equation, the coefficients, the scores and the remarks."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine import Array
from ...text import counted, format_number, quoted
from ..remarks import Remarks
from .fitted import Fitted, FittedLayers, output_count
from .fitted_curve import FittedCurve
from .metrics import Metrics, precision_and_recall
from .summary_text import Block, Bullets, Summary, Table
from .uncertainty import interval, p_values

CHANGES = "What was changed in your data"
TERMS_IN_EQUATION = 16
CLASSES_IN_CONFUSION = 20
METRIC_NAMES = {
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "baseline_accuracy": "baseline: always guess the majority",
    "precision": "precision",
    "recall": "recall",
    "log_loss": "log loss",
    "auc": "AUC",
    "aic": "AIC",
}


class Shown(NamedTuple):
    """The parts of a fit that its reader may see. A report hides what rests on few rows."""

    rows: Array  # of those that were used
    intercept: bool
    terms: Array
    outputs: Array

    @classmethod
    def all_of(cls, fitted: Fitted) -> "Shown":
        sizes = fitted.rows_used, len(fitted.coding.terms), output_count(fitted.classes)
        rows, terms, outputs = (np.ones(size, bool) for size in sizes)
        return cls(rows, True, terms, outputs)


def summarise(
    fitted: Fitted, *, held_out: Metrics | None = None, remarks: Remarks | None = None,
    shown: Shown | None = None, influence: Iterable[Block] = (),
) -> Summary:  # fmt: skip
    """`remarks`, if given, replace the fit's own. Only coefficients that are `shown` appear."""
    remarks = remarks or fitted.remarks
    parts: dict[str, list[Block]] = {
        "changes": [Bullets(CHANGES, remarks.changes)] if remarks.changes else [],
        "warnings": [Bullets("Warnings", remarks.warnings)] if remarks.warnings else [],
        "model": [*_model_blocks(fitted, shown or Shown.all_of(fitted))],
        "scores": [*_metric_blocks(fitted, held_out)],
        "influence": [*influence],
        "notes": [Bullets("Notes", remarks.notes)] if remarks.notes else [],
    }
    rows = counted(fitted.rows_used, "row")
    return Summary.of(f"{fitted.title} of {quoted(fitted.target)} on {rows}", parts)


def _model_blocks(fitted: Fitted, shown: Shown) -> Iterator[Block]:
    if isinstance(fitted, FittedCurve):
        subject = fitted.target
        if fitted.classes is not None:
            subject = f"probability of {subject} {fitted.classes[1]}"
        yield f"{subject} = {' '.join(str(fitted.curve.function).split())}"
        columns = _coefficient_columns(fitted, np.s_[:, 0], "value")
        yield {"parameter": fitted.coefficient_names} | columns
        return
    assert isinstance(fitted, FittedLayers)
    if fitted.coefficients is None or fitted.stderr is None:
        sizes = [len(fitted.centre), *(len(bias) for _, bias in fitted.layers)]
        weights = sum(weight.size + bias.size for weight, bias in fitted.layers)
        yield (
            f"Layers {' → '.join(map(str, sizes))} with {fitted.activation}: {weights:,} "
            f"parameters. Inputs: {', '.join(fitted.coding.names)}."
        )
        return
    places = np.flatnonzero([shown.intercept, *shown.terms])
    names = np.array(fitted.coefficient_names, object)[places]
    for output in range(fitted.task == "softmax", output_count(fitted.classes)):
        if not shown.outputs[output]:
            continue
        estimates, stderr = fitted.coefficients[places, output], fitted.stderr[places, output]
        subject = fitted.target
        if (classes := fitted.classes) is not None:
            subject = f"log odds of {subject} {classes[output or 1]} against {classes[0]}"
        factors = np.where(places > 0, "·" + names, "")
        yield f"{subject} = {_sum_of(estimates, factors, len(fitted.stderr) - len(places))}"
        columns = _coefficient_columns(fitted, (places, output), "coefficient")
        if classes is not None and (fitted.converged or "std. error" in columns):
            finite = (fitted.converged | np.isfinite(stderr)) & (places > 0)
            with np.errstate(over="ignore"):
                columns["odds ratio"] = figures(np.where(finite, np.exp(estimates), np.nan), 6)
        yield {"term": [*names]} | columns
    features = fitted.coding.features
    if references := [f"{f.name}[{f.levels[0]}]" for f in features if f.coded_levels != f.levels]:
        yield f"Levels are compared with {', '.join(references)}."


def _sum_of(weights: Array, factors: Array, left_out: int) -> str:
    products = [(w, factor) for w, factor in zip(weights, factors, strict=True) if w] or [(0, "")]
    parts = [f"{'-' if w < 0 else '+'}{format_number(abs(w), digits=6)}{by}" for w, by in products]
    if left_out or len(parts) > TERMS_IN_EQUATION + 1:
        left_out += len(parts[TERMS_IN_EQUATION:])
        parts[TERMS_IN_EQUATION:] = [f"+{counted(left_out, 'more term')}"]
    later = "".join(f" {part[0]} {part[1:]}" for part in parts[1:])
    return parts[0].removeprefix("+") + later


def _coefficient_columns(fitted: Any, chosen: Any, title: str) -> Table:
    estimates, stderr = fitted.coefficients[chosen], fitted.stderr[chosen]
    columns = {title: figures(estimates, 6)}
    if not np.isnan(stderr).all():
        columns["std. error"] = figures(stderr)
        ends = interval(estimates, stderr, fitted.degrees_of_freedom)
        columns["95% from"], columns["to"] = map(figures, ends.T)
        chances = p_values(fitted)[chosen]
        columns["p-value"] = np.where(chances < 1e-300, "<1e-300", figures(chances, 2)).tolist()
    return columns


def _metric_blocks(fitted: Fitted, held_out: Metrics | None) -> Iterator[Block]:
    keys, classes = [key for key in METRIC_NAMES if key in fitted.metrics], fitted.classes

    def name(key: str) -> str:
        if classes is None or key not in ("precision", "recall"):
            return METRIC_NAMES[key]
        return f"{key} for {classes[1]}" if len(classes) == 2 else f"{key}, mean of the classes"

    def column(scores: Metrics) -> list[str]:
        return [(figures([scores[k]])[0] or "undefined") if k in scores else "" for k in keys]

    columns = {"score": list(map(name, keys)), "on the rows used": column(fitted.metrics)}
    if held_out:
        columns["held out"] = column(held_out)
        for end in ("lowest", "highest") if held_out["spread"] else ():
            columns[f"{end} fold"] = column({k: v[end] for k, v in held_out["spread"].items()})
    yield columns

    if classes is not None and len(classes) <= CLASSES_IN_CONFUSION:
        confusion = np.array(fitted.metrics["confusion_matrix"])
        columns = {"confusion matrix, on the rows used": [f"actual {label}" for label in classes]}
        columns |= {f"predicted {k}": figures(confusion[:, i], 9) for i, k in enumerate(classes)}
        if len(classes) > 2:
            columns["precision"], columns["recall"] = map(figures, precision_and_recall(confusion))
        yield columns


def figures(values: Iterable[float], digits: int = 4) -> list[str]:
    return ["" if np.isnan(x) else format_number(x, digits=digits) for x in values]
