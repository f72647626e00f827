"""Softmax and its kin, which are ops of their own so that they never overflow."""

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .axes import Axes, as_axes, realign

_SHARED_FACTS = {"takes": "class_logits", "poles": True}  # true of every op in this file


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
    defaults={"axis": None, "keepdims": False},
)
_softmax = Op(
    "softmax",
    _softmax_forward,
    lambda g, out, x, axis: out * (g - np.sum(g * out, axis, keepdims=True)),
    along_axis=True,
    activation="softmax",
    defaults={"axis": -1},
)
_log_softmax = Op(
    "log_softmax",
    _log_softmax_forward,
    lambda g, out, x, axis: g - np.exp(out) * np.sum(g, axis, keepdims=True),
    along_axis=True,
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
