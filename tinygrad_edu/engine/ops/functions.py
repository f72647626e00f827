"""Functions of one number, applied to each element: exp, log and the activations."""

import math

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .arithmetic import subtract
from .built_in import elementwise

# Each is a name, a description, the function and its rule. Then come facts for the tools.
# fmt: off
exp = elementwise(
    "exp", "e to the power x.", np.exp, lambda g, out, x: g * out, in_c="exp", poles=True,
    remedy="Use tg.softmax, tg.logsumexp or tg.sigmoid, which do not overflow, or rescale.")
expm1 = elementwise(
    "expm1", "exp(x) - 1, exact near 0.", np.expm1, lambda g, out, x: g * np.exp(x),
    in_c="expm1", poles=True)
log = elementwise(
    "log", "The natural logarithm.", np.log, lambda g, out, x: g / x, in_c="log", poles=True,
    remedy="A log needs a number above 0. For the log of a probability, use "
    "nn.binary_cross_entropy or tg.log_softmax, which stay finite.")
log1p = elementwise(
    "log1p", "log(1 + x), exact near 0.", np.log1p, lambda g, out, x: g / (1 + x),
    in_c="log1p", poles=True)
sqrt = elementwise(
    "sqrt", "The square root.", np.sqrt, lambda g, out, x: g / (2 * out), in_c="sqrt", poles=True)
square = elementwise(
    "square", "x * x.", np.square, lambda g, out, x: g * 2 * x, written_out=lambda x: x * x)
sin = elementwise(
    "sin", "The sine of x radians.", np.sin, lambda g, out, x: g * np.cos(x), in_c="sin")
cos = elementwise(
    "cos", "The cosine of x radians.", np.cos, lambda g, out, x: -g * np.sin(x), in_c="cos")
abs = elementwise(
    "abs", "x without its sign. The slope at 0 is 0.", np.abs, lambda g, out, x: g * np.sign(x))
sign = elementwise(
    "sign", "-1, 0 or 1. It has no gradient.", np.sign, None,
    written_out=lambda x: np.where(x != x, x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)))

tanh = elementwise(
    "tanh", "An S-shaped curve from -1 to 1.", np.tanh, lambda g, out, x: g * (1 - out**2),
    in_c="tanh", activation="squash")
relu = elementwise(
    "relu", "x where it is above 0, and else 0.", lambda x: np.maximum(x, 0),
    lambda g, out, x: g * (x > 0), activation="rectifier", chooses=True)
# fmt: on


@np.errstate(over="ignore")
def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-as_floats(x)))  # far below 0 this is 1 / ∞, which is rightly 0


def _softplus(x: Array) -> Array:
    """log(1 + exp(x)), arranged so that exp never sees a positive number and overflows."""
    x = as_floats(x)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


sigmoid = elementwise(
    "sigmoid",
    "1 / (1 + exp(-x)): an S-shaped curve that turns any number into a probability.",
    _sigmoid,
    lambda g, out, x: g * out * subtract_sigmoid(1, out, x),  # the slope is out * (1 - out)
    activation="squash",
    takes="logit",
)
subtract_sigmoid: Op = elementwise(
    "subtract_sigmoid",
    "1 - p, for p = sigmoid(x). It works from x, since p rounds to 1 once x is past 37.",
    lambda one, p, x: _sigmoid(-x),
    lambda g, out, one, p, x: subtract.differentiate(0, g, out, (one, p), {}),
    lambda g, out, one, p, x: subtract.differentiate(1, g, out, (one, p), {}),
    None,
    twin_of=subtract,
)
softplus = elementwise(
    "softplus",
    "log(1 + exp(x)): a relu with a rounded corner.",
    _softplus,
    lambda g, out, x: g * sigmoid(x),
    activation="rectifier",
    takes="logit",
)

_leaky_relu = elementwise(
    "leaky_relu",
    "",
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
    near = np.clip(x, -_SETTLED, _SETTLED)
    return np.clip(x, -_SETTLED, np.inf) * sigmoid(near * (_A + _B * near**2))


def _gelu_rule(g: Numeric, out: Numeric, x: Numeric) -> Numeric:
    near = np.clip(x, -_SETTLED, _SETTLED)
    square = near**2
    gate = sigmoid(near * (_A + _B * square))
    return g * (gate + near * gate * (1 - gate) * (_A + 3 * _B * square))


gelu = elementwise(
    "gelu", "A smooth relu, in its tanh form.", _gelu, _gelu_rule, activation="rectifier"
)
