"""Functions of one number, applied to each element: exp, log and the activations."""

import math
from typing import Any

import numpy as np

from ..op import Op, Rule
from ..values import Array, as_floats


def _function(name: str, forward: Any, rule: Rule | None) -> Op:
    return Op(name, forward, rule, elementwise=True)


exp = _function("exp", np.exp, lambda g, out, x: g * out)
expm1 = _function("expm1", np.expm1, lambda g, out, x: g * np.exp(x))
log = _function("log", np.log, lambda g, out, x: g / x)
log1p = _function("log1p", np.log1p, lambda g, out, x: g / (1 + x))
sqrt = _function("sqrt", np.sqrt, lambda g, out, x: g / (2 * out))
square = _function("square", np.square, lambda g, out, x: g * 2 * x)
sin = _function("sin", np.sin, lambda g, out, x: g * np.cos(x))
cos = _function("cos", np.cos, lambda g, out, x: -g * np.sin(x))
tanh = _function("tanh", np.tanh, lambda g, out, x: g * (1 - out**2))
abs = _function("abs", np.abs, lambda g, out, x: g * np.sign(x))
sign = _function("sign", np.sign, None)


def _sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)), arranged so that exp never sees a positive number and overflows."""
    x = as_floats(x)
    small = np.exp(-np.abs(x))
    return np.maximum(x >= 0, small) / (1 + small)  # 1 on top for x ≥ 0, and else exp(x)


def _softplus(x: Array) -> Array:
    """log(1 + exp(x)), arranged likewise."""
    x = as_floats(x)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


sigmoid = _function("sigmoid", _sigmoid, lambda g, out, x: g * out * (1 - out))
softplus = _function("softplus", _softplus, lambda g, out, x: g * sigmoid(x))
relu = _function("relu", lambda x: np.maximum(x, 0), lambda g, out, x: g * (x > 0))

_leaky_relu = _function(
    "leaky_relu",
    lambda x, negative_slope: np.where(x > 0, x, negative_slope * x),
    lambda g, out, x, negative_slope: np.where(x > 0, g, negative_slope * g),
)


def leaky_relu(x: Any, negative_slope: float = 0.01) -> Any:
    return _leaky_relu(x, negative_slope=float(negative_slope))


# GELU in its tanh form is x * gate, with gate = sigmoid(A x + B x³).
_A = 2 * math.sqrt(2 / math.pi)
_B = _A * 0.044715
_SETTLED = 30.0  # beyond ±30 the gate is exactly 0 or 1, and x³ could overflow


def _gelu(x: Any) -> Any:
    near = np.clip(x, -_SETTLED, _SETTLED)
    return np.maximum(x, -_SETTLED) * sigmoid(near * (_A + _B * near**2))


def _gelu_rule(g: Any, out: Any, x: Any) -> Any:
    near = np.clip(x, -_SETTLED, _SETTLED)
    gate = sigmoid(near * (_A + _B * near**2))
    return g * (gate + near * gate * (1 - gate) * (_A + 3 * _B * near**2))


gelu = _function("gelu", _gelu, _gelu_rule)
