"""Functions of one number, applied to each element: exp, log and the activations."""

import math

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .arithmetic import subtract

_SHARED_FACTS = {"elementwise": True}  # true of every op in this file


def _sign(x: Numeric) -> Numeric:
    return np.where(x != x, x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


def _relu(x: Array) -> Array:
    """x where it is above 0, and else 0."""
    return np.maximum(x, 0)


# fmt: off
exp = Op("exp", np.exp, lambda g, out, x: g * out,
         in_c="exp", poles=True,
         remedy="Use tg.softmax, tg.logsumexp or tg.sigmoid, which do not overflow, or rescale.")
expm1 = Op("expm1", np.expm1, lambda g, out, x: g * np.exp(x), in_c="expm1", poles=True)
log = Op("log", np.log, lambda g, out, x: g / x,
         in_c="log", poles=True,
         remedy="A log needs a number above 0. For the log of a probability, use "
         "nn.binary_cross_entropy or tg.log_softmax, which stay finite.")
log1p = Op("log1p", np.log1p, lambda g, out, x: g / (1 + x), in_c="log1p", poles=True)
sqrt = Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out), in_c="sqrt", poles=True)
square = Op("square", np.square, lambda g, out, x: g * 2 * x, written_out=lambda x: x * x)
sin = Op("sin", np.sin, lambda g, out, x: g * np.cos(x), in_c="sin")
cos = Op("cos", np.cos, lambda g, out, x: -g * np.sin(x), in_c="cos")
abs = Op("abs", np.abs, lambda g, out, x: g * np.sign(x))  # at 0 the slope is 0
sign = Op("sign", np.sign, None, written_out=_sign)

tanh = Op("tanh", np.tanh, lambda g, out, x: g * (1 - out**2), in_c="tanh", activation="squash")
relu = Op("relu", _relu, lambda g, out, x: g * (x > 0), activation="rectifier", chooses=True)
# fmt: on


@np.errstate(over="ignore")
def _sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)): an S-shaped curve that turns any number into a probability."""
    return 1 / (1 + np.exp(-as_floats(x)))  # far below 0 this is 1 / ∞, which is rightly 0


def _softplus(x: Array) -> Array:
    """log(1 + exp(x)): a relu with a rounded corner."""
    x = as_floats(x)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # so that exp cannot overflow


@np.errstate(over="ignore")
def _subtract_sigmoid(one: Array, p: Array, x: Array) -> Array:
    """1 - p, for p = sigmoid(x). It works from x, since p rounds to 1 once x is past 37."""
    return 1 / (1 + np.exp(as_floats(x)))


sigmoid = Op(
    "sigmoid",
    _sigmoid,
    lambda g, out, x: g * out * subtract_sigmoid(1, out, x),  # the slope is out * (1 - out)
    activation="squash",
    takes="logit",
)
subtract_sigmoid: Op = Op(
    "subtract_sigmoid",
    _subtract_sigmoid,
    lambda g, out, one, p, x: subtract.differentiate(0, g, out, (one, p), {}),
    lambda g, out, one, p, x: subtract.differentiate(1, g, out, (one, p), {}),
    None,
    twin_of=subtract,
)
softplus = Op(
    "softplus", _softplus, lambda g, out, x: g * sigmoid(x), activation="rectifier", takes="logit"
)

_leaky_relu = Op(
    "leaky_relu",
    lambda x, negative_slope: np.where(x > 0, x, negative_slope * x),
    lambda g, out, x, negative_slope: np.where(x > 0, g, negative_slope * g),
    activation="rectifier",
    chooses=True,
    defaults={"negative_slope": 0.01},
)


def leaky_relu(x: Numeric, negative_slope: float = 0.01) -> Numeric:
    """A relu with a small slope below 0, so that some gradient always gets through."""
    return _leaky_relu(x, negative_slope=float(negative_slope))


# GELU in its tanh form is x * gate, with gate = sigmoid(A x + B x³).
_A = 2 * math.sqrt(2 / math.pi)
_B = _A * 0.044715
_SETTLED = 30.0  # beyond ±30 the gate is exactly 0 or 1, and x³ could overflow


def _gelu(x: Numeric) -> Numeric:
    """A smooth relu, in its tanh form."""
    near = np.clip(x, -_SETTLED, _SETTLED)
    return np.clip(x, -_SETTLED, np.inf) * sigmoid(near * (_A + _B * near**2))


def _gelu_rule(g: Numeric, out: Numeric, x: Numeric) -> Numeric:
    near = np.clip(x, -_SETTLED, _SETTLED)
    square = near**2
    gate = sigmoid(near * (_A + _B * square))
    return g * (gate + near * gate * (1 - gate) * (_A + 3 * _B * square))


gelu = Op("gelu", _gelu, _gelu_rule, activation="rectifier")
