"""Softmax and cross-entropy. They are ops of their own so that they never overflow."""

from typing import Any

import numpy as np

from ..op import Op
from ..randomness import generator
from ..values import Array, as_floats
from .choices import refuse
from .functions import sigmoid, softplus
from .reductions import realign, reduction
from .shapes import Axes, as_axes


def _shifted(x: Array, axis: Axes) -> tuple[Array, Array]:
    """`x` less its largest element, which changes no softmax and keeps exp at or below 1."""
    x = as_floats(x)
    largest = x.max(axis, keepdims=True)
    largest = np.where(np.isfinite(largest), largest, 0)
    return x - largest, largest


def _logsumexp(x: Array, axis: Axes, keepdims: bool) -> Array:
    shifted, largest = _shifted(x, axis)
    with np.errstate(divide="ignore", over="ignore"):  # infinite inputs have an infinite answer
        result = np.log(np.exp(shifted).sum(axis, keepdims=True)) + largest
    return result if keepdims else np.squeeze(result, axis)


def _softmax_forward(x: Array, axis: Axes) -> Array:
    weights = np.exp(_shifted(x, axis)[0])
    return weights / weights.sum(axis, keepdims=True)


def _log_softmax_forward(x: Array, axis: Axes) -> Array:
    shifted = _shifted(x, axis)[0]
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


logsumexp = reduction(
    "logsumexp",
    _logsumexp,
    lambda g, out, x, axis, keepdims: realign(g, axis, keepdims) * softmax(x, axis),
)
_softmax = Op(
    "softmax",
    _softmax_forward,
    lambda g, out, x, axis: out * (g - np.sum(g * out, axis, keepdims=True)),
)
_log_softmax = Op(
    "log_softmax",
    _log_softmax_forward,
    lambda g, out, x, axis: g - np.exp(out) * np.sum(g, axis, keepdims=True),
)


def softmax(x: Any, axis: Axes = -1) -> Any:
    return _softmax(x, axis=as_axes(axis))


def log_softmax(x: Any, axis: Axes = -1) -> Any:
    return _log_softmax(x, axis=as_axes(axis))


# The log losses give one loss for each row; the functions in nn average them.


def _check_unit_range(x: Array, what: str, remedy: str) -> None:
    message = f"Cross-entropy needs {what} from 0 to 1, but found {{:g}}. {remedy}"
    refuse((x < 0) | (x > 1), x, message=message)


def _check_targets(y: Array) -> None:
    _check_unit_range(y, "targets", "Code the two classes as 0 and 1.")


def _log_loss(p: Array, y: Array) -> Array:
    _check_targets(y)
    _check_unit_range(p, "predictions", "Add a sigmoid, or use binary_cross_entropy_with_logits.")
    with np.errstate(divide="ignore"):  # certain and wrong is an infinite loss
        return -y * np.log(np.where(y == 0, 1, p)) - (1 - y) * np.log1p(np.where(y == 1, 0, -p))


def _log_loss_of_logit(z: Array, y: Array) -> Array:
    _check_targets(y)
    # y · softplus(-z) + (1 - y) · softplus(z), with the part that both share taken once
    return y * np.maximum(-z, 0) + (1 - y) * np.maximum(z, 0) + softplus(-abs(z))


def _log_loss_rule(g: Any, out: Any, p: Any, y: Any, *logit: Any) -> Any:
    # A prediction that is certain and right would give 0 / 0 in the term that does not apply.
    return g * (quotient(1 - y, 1 - p) - quotient(y, p))


quotient: Op = Op(
    "quotient",
    lambda a, b: a / np.where((a == 0) & (b == 0), 1, b),
    lambda g, out, a, b: quotient(g, b),
    lambda g, out, a, b: -g * quotient(out, b),
    elementwise=True,
    symbol="/",
)
log_loss = Op(
    "log_loss",
    _log_loss,
    _log_loss_rule,
    lambda g, out, p, y: g * (np.log1p(-p) - np.log(p)),
    elementwise=True,
)
log_loss_of_logit = Op(
    "log_loss_of_logit",
    _log_loss_of_logit,
    lambda g, out, z, y: g * (sigmoid(z) - y),
    lambda g, out, z, y: -g * z,
    elementwise=True,
)
# For p = sigmoid(z). The value comes from z; guards.py tells how the gradient reaches it.
log_loss_of_sigmoid = Op(
    "log_loss_of_sigmoid",
    lambda p, y, z: _log_loss_of_logit(z, y),
    _log_loss_rule,
    lambda g, out, p, y, z: log_loss_of_logit.differentiate(1, g, out, (z, y), {}),
    None,
    elementwise=True,
)


def _one_hot_forward(labels: Array, classes: int) -> Array:
    chosen = labels[..., None] == np.arange(classes)
    message = (
        f"The label {{:g}} is not one of the {classes} classes. Labels are whole numbers "
        f"from 0 to {classes - 1}: renumber them, or give the model more outputs."
    )
    refuse(~chosen.any(-1), labels, message=message)
    return chosen


_one_hot = Op("one_hot", _one_hot_forward, None)


def one_hot(labels: Any, classes: int) -> Any:
    """For each label, a row of `classes` booleans that is true in the label's place."""
    return _one_hot(labels, classes=int(classes))


def _softmax_log_loss(z: Array, labels: Array) -> Array:
    return -np.where(one_hot(labels, z.shape[-1]), log_softmax(z), 0).sum(-1)


softmax_log_loss = Op(
    "softmax_log_loss",
    _softmax_log_loss,
    lambda g, out, z, labels: g[..., None] * (softmax(z) - one_hot(labels, z.shape[-1])),
    None,
)

# An op, so that compiled code draws new numbers at every call. Its input gives only the shape.
random_like = Op("random_like", lambda x: generator().random(x.shape), None)
