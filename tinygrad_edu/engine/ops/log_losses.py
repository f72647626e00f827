"""Cross-entropies. They are ops of their own so that they never overflow.

Each gives one loss for each row; the functions in nn average them.
"""

import numpy as np

from ..details.values import Array, Numeric
from ..op import Op
from .effects import refuse
from .functions import sigmoid, softplus
from .indexing import _one_hot_forward, one_hot
from .probability import _shifted, softmax
from .special_functions import quotient

_SHARED_FACTS = {"is_loss": True, "checks": True}  # true of every op in this file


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


def _log_loss_rule(g: Numeric, out: Numeric, p: Numeric, y: Numeric, *logit: Numeric) -> Numeric:
    # A prediction that is certain and right would give 0 / 0 in the term that does not apply.
    return g * (quotient(1 - y, 1 - p) - quotient(y, p))


log_loss = Op(
    "log_loss",
    _log_loss,
    _log_loss_rule,
    lambda g, out, p, y: g * (np.log1p(-p) - np.log(p)),
    elementwise=True,
    takes="probability",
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
    twin_of=log_loss,
)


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
    textbook=lambda z, labels: -np.sum(one_hot(labels, z.shape[-1]) * np.log(softmax(z)), -1),
)
