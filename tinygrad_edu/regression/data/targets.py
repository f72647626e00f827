"""The target as numbers: its own values, or each row's position among the classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...engine import Array
from ...text import listed, quoted
from .coding import Feature, Series, are_finite, as_numbers, kind_of, label_of

MAX_CLASSES = 200


def holds_classes(target: Series) -> bool:
    """For when the user has not said. Words are classes, and so are numbers if there are two."""
    kind = kind_of(target.dropna())
    if kind != "number":
        return kind != "duration"
    return target[:100].nunique() <= 2 == target.nunique()  # the first rows settle most cases


def numeric_target(target: Series) -> Array:
    subject = f"For regression, the target {quoted(target.name)}"
    return as_numbers(target, "duration" if kind_of(target) == "duration" else "number", subject)


def classes_of(target: Series, reference: Any) -> tuple[Array, Array]:
    """The classes in order, with any `reference` first, and each row's position among them."""
    name = quoted(target.name)
    codes, found = pd.factorize(target)
    values = [value.item() if isinstance(value, np.generic) else value for value in found]
    kind = kind_of(found)
    if kind == "number":
        numbers = as_numbers(target, kind, f"The target {name}")
        if len(values) > 2 and (numbers % 1).any():
            raise ValueError(
                f"The target {name} looks continuous, with values such as {listed(values, 3)}. "
                "Use regression, or turn the values into text if they are classes."
            )
        values = [v if isinstance(v, int) else float(v) for v in values]
    elif kind != "boolean" and not all(isinstance(value, str) for value in values):
        raise ValueError(
            f"Unknown label type: the target {name} has {listed(values, 3)}. Classes are all text, "
            "all numbers or all booleans, so convert it with .astype(str)."
        )
    if len(values) == 1:
        raise ValueError(
            f"The target {name} has only one class, {quoted(values[0])}, in the rows that can be "
            "used. A classifier needs rows of at least two."
        )
    if len(values) > MAX_CLASSES:
        raise ValueError(
            f"The target {name} has {len(values):,} different values, past the limit of "
            f"{MAX_CLASSES} classes. Group them, or use regression if they are quantities."
        )
    order = found.argsort() if getattr(target.dtype, "ordered", False) else np.argsort(values)
    if reference is not None:
        first = _position_of(reference, values, "reference=")
        order = np.append(first, order[order != first])
    return class_array([values[i] for i in order]), np.argsort(order)[codes]


def class_array(values: list[Any]) -> Array:
    return np.array(values, dtype=object if isinstance(values[0], str) else None)


def labels_in(classes: Array, target: Series, others_allowed: bool = False) -> Array:
    """Each row's position among the classes of a fitted model, or -1 for any other value."""
    positions = {value: i for i, value in enumerate(classes.tolist())}
    codes, found = pd.factorize(target)
    labels = np.array([positions.get(value, -1) for value in found])
    of_one_kind = isinstance(found[0], str) == isinstance(classes[0], str)
    if (labels < 0).any() and not (others_allowed and of_one_kind):
        raise ValueError(
            f"y has {listed(found[labels < 0], 3)}, but the model's classes are "
            f"{listed(classes)}. Spell them alike, or leave those rows out."
        )
    return labels[codes]


def coded_target(classes: Array | None, target: Series) -> Array:
    return numeric_target(target) if classes is None else labels_in(classes, target)


def class_weights(class_weight: Any, classes: Array, labels: Array, shares: Array) -> Array:
    """What the rows of each class are multiplied by. "balanced" gives all classes one total."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return 1 / np.bincount(labels, shares)
    are_numbers = isinstance(class_weight, Mapping) and are_finite(class_weight.values())
    if not are_numbers or min(class_weight.values(), default=1) <= 0:
        raise ValueError('class_weight= is "balanced", or weights above 0, as in {"yes": 10}.')
    weights = np.ones(len(classes))
    for label, weight in class_weight.items():
        weights[_position_of(label, classes.tolist(), "class_weight=")] = weight
    return weights


def _position_of(label: Any, classes: list[Any], option: str) -> int:
    levels = Feature("the target", kind_of(pd.Series(classes)), list(map(label_of, classes)))
    return levels.position_of(label, option)
