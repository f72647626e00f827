"""Softmax and cross-entropy. They are ops of their own so that they never overflow."""

import numpy as np

from ..details.context import generator
from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .axes import Axes, as_axes, as_index, realign
from .choices import refuse
from .functions import sigmoid, softplus


def _shifted(x: Array, axis: Axes) -> Array:
    """`x` less its largest element, which changes no softmax and keeps exp at or below 1."""
    x = as_floats(x)
    return x - x.max(axis, keepdims=True)


def _logsumexp_forward(x: Array, axis: Axes, keepdims: bool) -> Array:
    largest = as_floats(x).max(axis, keepdims=True)
    largest = np.where(np.isfinite(largest), largest, 0)
    with np.errstate(divide="ignore", over="ignore"):  # infinite inputs have an infinite answer
        result = np.log(np.exp(x - largest).sum(axis, keepdims=True)) + largest
    return result if keepdims else np.squeeze(result, axis)


def _softmax_forward(x: Array, axis: Axes) -> Array:
    weights = np.exp(_shifted(x, axis))
    return weights / weights.sum(axis, keepdims=True)


def _log_softmax_forward(x: Array, axis: Axes) -> Array:
    shifted = _shifted(x, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


_logsumexp = Op(
    "logsumexp",
    _logsumexp_forward,
    lambda g, out, x, axis, keepdims: realign(g, axis, keepdims) * softmax(x, axis),
    reduces=True,
    poles=True,
    takes="class_logits",
    defaults={"axis": None, "keepdims": False},
)
_softmax = Op(
    "softmax",
    _softmax_forward,
    lambda g, out, x, axis: out * (g - np.sum(g * out, axis, keepdims=True)),
    along_axis=True,
    poles=True,
    activation="softmax",
    takes="class_logits",
    defaults={"axis": -1},
)
_log_softmax = Op(
    "log_softmax",
    _log_softmax_forward,
    lambda g, out, x, axis: g - np.exp(out) * np.sum(g, axis, keepdims=True),
    along_axis=True,
    poles=True,
    takes="class_logits",
    defaults={"axis": -1},
)


def logsumexp(x: Numeric, axis: Axes = None, *, keepdims: bool = False) -> Numeric:
    """log(sum(exp(x))): a smooth maximum."""
    return _logsumexp(x, axis=as_axes(axis), keepdims=bool(keepdims))


def softmax(x: Numeric, axis: Axes = -1) -> Numeric:
    """exp(x) / sum(exp(x)): scores turned into probabilities that add up to 1."""
    return _softmax(x, axis=as_axes(axis))


def log_softmax(x: Numeric, axis: Axes = -1) -> Numeric:
    """log(softmax(x)), which stays finite where the probability would round to 0."""
    return _log_softmax(x, axis=as_axes(axis))


# The log losses give one loss for each row; the functions in nn average them.


def _check_unit_range(x: Array, what: str, remedy: str) -> None:
    message = f"Cross-entropy needs {what} from 0 to 1, but found {{:g}}. {remedy}"
    refuse((x < 0) | (x > 1), x, message=message)


def _check_targets(y: Array) -> None:
    _check_unit_range(y, "targets", "Code the two classes as 0 and 1.")


def _log_loss(p: Array, y: Array) -> Array:
    """The loss of a probability p, for a target y of 0 or 1."""
    _check_targets(y)
    _check_unit_range(p, "predictions", "Add a sigmoid, or use binary_cross_entropy_with_logits.")
    with np.errstate(divide="ignore"):  # certain and wrong is an infinite loss
        return y * -np.log(np.where(y == 0, 1, p)) - (1 - y) * np.log1p(np.where(y == 1, 0, -p))


def _log_loss_of_logit(z: Array, y: Array) -> Array:
    """The log loss of sigmoid(z), for a target y."""
    _check_targets(y)
    # y · softplus(-z) + (1 - y) · softplus(z), with the part that both share taken once
    return y * np.maximum(-z, 0) + (1 - y) * np.maximum(z, 0) + softplus(-abs(z))


def _log_loss_of_sigmoid(p: Array, y: Array, z: Array) -> Array:
    """log_loss(p, y) for p = sigmoid(z). It works from z, so it is exact where p has rounded."""
    return _log_loss_of_logit(z, y)


def _quotient(a: Array, b: Array) -> Array:
    """a / b, but 0 for 0 / 0."""
    return a / np.where((a == 0) & (b == 0), 1, b)


def _log_loss_rule(g: Numeric, out: Numeric, p: Numeric, y: Numeric, *logit: Numeric) -> Numeric:
    # A prediction that is certain and right would give 0 / 0 in the term that does not apply.
    return g * (quotient(1 - y, 1 - p) - quotient(y, p))


quotient: Op = Op(
    "quotient",
    _quotient,
    lambda g, out, a, b: quotient(g, b),
    lambda g, out, a, b: -g * quotient(out, b),
    elementwise=True,
    symbol="/",
    poles=True,
)
log_loss = Op(
    "log_loss",
    _log_loss,
    _log_loss_rule,
    lambda g, out, p, y: g * (np.log1p(-p) - np.log(p)),
    elementwise=True,
    takes="probability",
    is_loss=True,
    checks=True,
    poles=True,
    textbook=lambda p, y: -y * np.log(p) - (1 - y) * np.log(1 - p),
)
log_loss_of_logit = Op(
    "log_loss_of_logit",
    _log_loss_of_logit,
    lambda g, out, z, y: g * (sigmoid(z) - y),
    lambda g, out, z, y: -g * z,
    elementwise=True,
    takes="logit",
    is_loss=True,
    checks=True,
    textbook=lambda z, y: log_loss(sigmoid(z), y),
)
log_loss_of_sigmoid = Op(
    "log_loss_of_sigmoid",
    _log_loss_of_sigmoid,
    _log_loss_rule,
    lambda g, out, p, y, z: log_loss_of_logit.differentiate(1, g, out, (z, y), {}),
    None,
    elementwise=True,
    takes="probability",
    is_loss=True,
    checks=True,
    twin_of=log_loss,
)


def _one_hot_forward(labels: Array, classes: int) -> Array:
    message = (
        f"The label {{:g}} is not one of the {classes} classes. Labels are whole numbers "
        f"from 0 to {classes - 1}: renumber them, or give the model more outputs."
    )
    return as_index(labels, classes, message)[..., None] == np.arange(classes)


_one_hot = Op("one_hot", _one_hot_forward, None, checks=True)


def one_hot(labels: Numeric, classes: int) -> Numeric:
    """For each label, a row of `classes` booleans that is true in the label's place."""
    return _one_hot(labels, classes=int(classes))


def _softmax_log_loss(z: Array, labels: Array) -> Array:
    """The loss of each row of logits: minus the log of the probability of its label."""
    shifted, chosen = _shifted(z, -1), _one_hot_forward(labels, z.shape[-1])
    return np.log(np.exp(shifted).sum(-1)) - np.where(chosen, shifted, 0).sum(-1)


softmax_log_loss = Op(
    "softmax_log_loss",
    _softmax_log_loss,
    lambda g, out, z, labels: g[..., None] * (softmax(z) - one_hot(labels, z.shape[-1])),
    None,
    takes="class_logits",
    is_loss=True,
    checks=True,
    textbook=lambda z, labels: -np.sum(one_hot(labels, z.shape[-1]) * np.log(softmax(z)), -1),
)


def _random_like(x: Array) -> Array:
    """Numbers from 0 to 1, in the shape of x. It is an op so that compiled code draws anew."""
    return generator().random(x.shape)


random_like = Op("random_like", _random_like, None, random=True)
