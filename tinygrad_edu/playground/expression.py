"""The Expression tab: a typed expression, with its graph, gradients and derivation."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..engine import Array, Parameter, Tensor, as_tensor, describe_non_finite
from ..optim import SGD
from ..symbolic.parser import (
    CONSTANTS,
    FUNCTIONS,
    NAME,
    Expression,
    evaluate,
    read_value,
    single_number,
)
from ..text import format_number, quoted
from ..viz import explain
from ..viz.explorer.walk import walk
from ..viz.graph.boxes import MAX_BOXES
from ..viz.recording import Recording

NOT_VARIABLES = {"e", *CONSTANTS, *(name for name, _ in FUNCTIONS)}  # unless given a value
LEFT_SIDE = re.compile(rf"\s*({NAME.pattern})\s*(\([\w\s,]*\)\s*)?=(?!=)")
Texts = Mapping[str, str]  # each variable's value, as it was typed


def show(text: str, values: Texts, fixed: Collection[str], wrt: str = "") -> dict[str, Any]:
    """A variable with no value starts at 1. One that is `fixed` is data, and has no gradient."""
    values = _values_for(text, values)
    rows = [{"name": k, "value": v, "fixed": k in fixed, "gradient": ""} for k, v in values.items()]
    try:
        result, learned = _computed(text, values, fixed)
    except (ValueError, TypeError, ArithmeticError) as error:
        return {"variables": rows, "error": str(error)}  # the cause may be among the rows

    # mx may be meant as m*x. A name that has been given a value is surely meant as it stands.
    said = [f"{quoted(k)} is one variable." for k, v in values.items() if len(k) > 1 and v == "1"]
    recording = Recording(result)
    for row in rows:
        if (variable := learned.get(str(row["name"]))) is not None:
            gradient = recording.gradients.get(variable, np.zeros(variable.shape))
            row["gradient"] = f"∂{result.name}/∂{variable.name} = {written(gradient, 4)}"
    wrt = wrt if wrt in learned else next(iter(learned), "")
    return {
        "variables": rows,
        "result": f"{result.name} = {format_number(result.item(), digits=6)}",
        "read": " ".join([*said, "A product needs a *, as in m*x."]) if said else "",
        "walk": walk(recording, max_boxes=MAX_BOXES),
        "wrt": wrt,
        "derivation": str(explain(result, learned[wrt])) if wrt else "",
    }


def descend(text: str, values: Texts, fixed: Collection[str], rate: str) -> dict[str, Any]:
    """The values after one step of gradient descent."""
    result, learned = _computed(text, _values_for(text, values), fixed)
    if not result.requires_grad:
        raise ValueError("No variable has a gradient to follow. Untick “fixed” beside one.")
    result.backward()
    SGD(learned.values(), read_rate(rate)).step()
    return {"values": {name: written(x.value, 7) for name, x in learned.items()}}


def read_rate(text: str) -> float:
    try:
        if 0 < (rate := float(text)) < np.inf:
            return rate
    except ValueError:
        pass
    raise ValueError(f"The learning rate is a number above 0, such as 0.03, not {text[:40]!r}.")


def _named(text: str) -> tuple[str, str]:
    """Both "L = w*x" and "L(w) = w*x" name the result. Spaces stand in, so no character moves."""
    if (left := LEFT_SIDE.match(text)) and not (left[2] and left[1] in NOT_VARIABLES):
        return left[1], text[left.end() :].rjust(len(text))
    return "f", text


def _values_for(text: str, given: Texts) -> Texts:
    names = Expression(_named(text)[1]).names
    values = {name: value for name, value in given.items() if name in names}
    return values | {name: "1" for name in names if name not in {*values, *NOT_VARIABLES}}


def _computed(text: str, values: Texts, fixed: Collection[str]) -> tuple[Tensor, dict[str, Tensor]]:
    variables = {}
    for name, value in values.items():
        try:
            variables[name] = (Tensor if name in fixed else Parameter)(read_value(value), name=name)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    name, formula = _named(text)
    result = as_tensor(evaluate(formula, variables))
    if not np.isfinite(result.value).all():  # the engine's own remedies are for programs
        step = "".join(re.findall(r": (.*?)\. ", describe_non_finite(result))[:1])
        cause = f", because {step}" if step else ""
        raise ValueError(f"The expression is not finite here{cause}. Change a value, or edit it.")
    result = single_number(result, name)
    return result, {name: x for name, x in variables.items() if name not in fixed}


def written(value: Array, digits: int) -> str:
    numbers = ", ".join(format_number(x, digits=digits) for x in np.ravel(value))
    return f"[{numbers}]" if np.ndim(value) else numbers
