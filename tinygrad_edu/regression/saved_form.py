"""A fitted estimator as plain data, and back. These keys are the saved format: never rename one."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..engine import Array
from ..symbolic.parser import Expression
from .data.coding import Coding, Feature, label_of
from .data.targets import class_array
from .estimator import Estimator
from .expression_regression import ExpressionRegression
from .linear import LinearRegression, LogisticRegression
from .nets import MLPClassifier, MLPRegressor
from .remarks import Remarks
from .results.fitted import FittedLayers
from .results.fitted_curve import FittedCurve
from .solver.curves import Curve

_KINDS = (LinearRegression, LogisticRegression, MLPRegressor, MLPClassifier, ExpressionRegression)
ESTIMATORS: dict[str, type[Estimator]] = {kind.__name__: kind for kind in _KINDS}
# The fields of a fit that are saved as they are.
PLAIN = ("target", "converged", "rows_used", "degrees_of_freedom", "noise")
ARRAYS = ("centre", "coefficients", "stderr", "covariance_root")


def to_record(estimator: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    if type(estimator) not in _KINDS:
        raise TypeError(
            f"tg.save(obj, path) takes a state_dict or a fitted {', '.join(ESTIMATORS)}, but was "
            f"given a {type(estimator).__name__}."
        )
    fitted = estimator.fitted
    description = {
        "estimator": type(estimator).__name__,
        "options": estimator.get_params(),
        **asdict(fitted.coding),
        **{name: getattr(fitted, name) for name in PLAIN},
        "classes": fitted.classes,
        "metrics": fitted.metrics,
        "warnings": fitted.remarks.warnings,
        "notes": fitted.remarks.notes,
        "changes": fitted.remarks.changes,
    }
    arrays = {name: array for name in ARRAYS if (array := vars(fitted).get(name)) is not None}
    if isinstance(fitted, FittedCurve):
        curve = fitted.curve
        if not isinstance(curve.function, Expression):
            raise TypeError(
                "A model that is a Python function cannot be saved, because opening a file must "
                'run no code. Write it as text, such as "a * exp(-b * x)", or keep its params_.'
            )
        description["expression"] = curve.function.text
        description |= {"columns": curve.columns, "parameters": curve.parameters}
    else:
        description |= {"layers": len(fitted.layers), "activation": fitted.activation}
        for number, (weight, bias) in enumerate(fitted.layers):
            arrays |= {f"layers.{number}.weight": weight, f"layers.{number}.bias": bias}
    return plain(description), arrays


def from_record(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> Estimator:
    options: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in record["options"].items()
    }
    estimator = ESTIMATORS[record["estimator"]](**options)
    features = [Feature(**feature) for feature in record["features"]]
    parts: dict[str, Any] = {
        "coding": Coding(features, record["named"], record["missing"]),
        "classes": record["classes"] and class_array(record["classes"]),
        "remarks": Remarks(record["warnings"], record["notes"], record.get("changes", [])),
        "metrics": {k: math.nan if v is None else v for k, v in record["metrics"].items()},
        **{name: record[name] for name in PLAIN},
        **{name: arrays[name] for name in ARRAYS if name in arrays},
    }
    if isinstance(estimator, ExpressionRegression):
        function, classify = Expression(record["expression"]), bool(record["classes"])
        curve = Curve(function, record["columns"], record["parameters"], classify)
        estimator._fitted = FittedCurve(curve=curve, **parts)
    else:
        layers = [
            (arrays[f"layers.{number}.weight"], arrays[f"layers.{number}.bias"])
            for number in range(record["layers"])
        ]
        estimator._fitted = FittedLayers(layers=layers, activation=record["activation"], **parts)
    return estimator


def from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """Of how a column was read, version 1 kept only the unit. It has no covariance."""
    for feature in record["features"]:
        unit = feature.pop("unit", "")
        feature["reading"] = {"kind": "number", "unit": unit} if unit else {}
    return record | {"noise": 1.0}


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON, which has null where Python has NaN or infinity."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else label_of(value)
