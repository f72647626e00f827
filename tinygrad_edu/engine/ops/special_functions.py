"""The less common functions of one or two numbers, as NumPy and SciPy have them."""

import math
from collections.abc import Callable

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .axes import as_operand
from .built_in import in_front_of
from .functions import sigmoid, softplus

_LN2, _LN10 = math.log(2), math.log(10)

# fmt: off
tan = Op("tan", np.tan, lambda g, out, x: g * (1 + out**2), elementwise=True, in_c="tan")
sinh = Op("sinh", np.sinh, lambda g, out, x: g * np.cosh(x), elementwise=True, in_c="sinh")
cosh = Op("cosh", np.cosh, lambda g, out, x: g * np.sinh(x), elementwise=True, in_c="cosh")
arcsin = Op("arcsin", np.arcsin, lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)),
            elementwise=True, in_c="asin", poles=True)
arccos = Op("arccos", np.arccos, lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)),
            elementwise=True, in_c="acos", poles=True)
arctan = Op("arctan", np.arctan, lambda g, out, x: g / (1 + x**2), elementwise=True, in_c="atan")
arcsinh = Op("arcsinh", np.arcsinh, lambda g, out, x: g / np.hypot(x, 1),
             elementwise=True, in_c="asinh")
arccosh = Op("arccosh", np.arccosh, lambda g, out, x: g / np.sinh(out),
             elementwise=True, in_c="acosh", poles=True)
arctanh = Op("arctanh", np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)),
             elementwise=True, in_c="atanh", poles=True)
log2 = Op("log2", np.log2, lambda g, out, x: g / (x * _LN2),
          elementwise=True, in_c="log2", poles=True)
log10 = Op("log10", np.log10, lambda g, out, x: g / (x * _LN10),
           elementwise=True, in_c="log10", poles=True)
arctan2 = Op("arctan2", np.arctan2,
             lambda g, out, y, x: g * np.cos(out) / np.hypot(x, y),
             lambda g, out, y, x: -g * np.sin(out) / np.hypot(x, y),
             elementwise=True, in_c="atan2")
hypot = Op("hypot", np.hypot,  # like that of norm, its slope at the origin is 0
           lambda g, out, a, b: g * (a / np.where(out == 0, 1, out)),
           lambda g, out, a, b: g * (b / np.where(out == 0, 1, out)),
           elementwise=True, in_c="hypot")
logaddexp = Op(
    "logaddexp", np.logaddexp,
    lambda g, out, a, b: g * sigmoid(a - b),
    lambda g, out, a, b: g * sigmoid(b - a),
    elementwise=True, poles=True,
    written_out=lambda a, b: np.maximum(a, b) + softplus(np.where(a == b, 0, -abs(a - b))))
# fmt: on


def exp2(x: Numeric) -> Numeric:
    """2 ** x."""
    return 2.0 ** as_operand(x)


def reciprocal(x: Numeric) -> Numeric:
    """1 / x, in floats even for whole numbers."""
    return 1 / as_operand(x)


def deg2rad(x: Numeric) -> Numeric:
    """Degrees as radians."""
    return as_operand(x) * (math.pi / 180)


def rad2deg(x: Numeric) -> Numeric:
    """Radians as degrees."""
    return as_operand(x) * (180 / math.pi)


def _on_floats(op: Op) -> Callable[[Numeric], Numeric]:
    """Rounding leaves whole numbers as they are."""
    return in_front_of(op, lambda x: op(x) if as_operand(x).dtype.kind == "f" else as_operand(x))


# These are flat between their steps, and so have no gradient.
floor = _on_floats(Op("floor", np.floor, None, elementwise=True, in_c="floor"))
ceil = _on_floats(Op("ceil", np.ceil, None, elementwise=True, in_c="ceil"))
rint = _on_floats(Op("rint", np.rint, None, elementwise=True, in_c="rint"))


def round(x: Numeric, decimals: int = 0) -> Numeric:
    """x, to so many decimal places. It has no gradient."""
    x, scale = as_operand(x), 10.0 ** abs(decimals)
    if decimals < 0:
        return (rint(x / scale) * scale).astype(x.dtype)
    return rint(x * scale) / scale if decimals and x.dtype.kind == "f" else rint(x)


@np.errstate(invalid="ignore")  # which comparing with a NaN would set off
def _on_each(function: Callable[[float], float], x: Array) -> Array:
    """NumPy lacks these two, and Python's math module takes one number at a time."""
    return np.vectorize(function, otypes=[float])(x.astype(float)).astype(as_floats(x).dtype)


def _erf(x: Array) -> Array:
    """The error function. The normal distribution has (1 + erf(x / √2)) / 2 below x."""
    return _on_each(math.erf, x)


def _gammaln(x: Array) -> Array:
    """The log of the size of the gamma function: gammaln(n + 1) is log(n!)."""
    # Python raises an error at the poles, and where the result would overflow.
    infinite = (x > np.float64(1e305)) | ((x <= 0) & (x == np.floor(x)))
    return np.where(infinite, np.inf, _on_each(math.lgamma, np.where(infinite, 1, x)))


def digamma(x: Numeric) -> Numeric:
    """The slope of `gammaln`. It is made of ordinary ops, so it needs no rule of its own."""
    x = as_floats(as_operand(x))
    is_negative = x < 0
    y = np.where(is_negative, 1 - x, x)  # reflected, and put right again below
    # Step up by 10, to where a short series is exact, and then take those ten steps off again.
    steps = (1 / (y[..., None] + np.arange(10, dtype=x.dtype)[(None,) * x.ndim])).sum(-1)
    series, far = 0, y + 10
    for coefficient in (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12):
        series = (series + coefficient) / far / far
    reflection = np.where(is_negative, math.pi / tan(math.pi * np.where(is_negative, x, 0.5)), 0)
    return np.log(far) - 0.5 / far - series - steps - reflection


erf = Op(
    "erf",
    _erf,
    lambda g, out, x: g * (2 / math.sqrt(math.pi)) * np.exp(-(x**2)),
    elementwise=True,
    in_c="erf",
)
gammaln = Op(
    "gammaln",
    _gammaln,
    lambda g, out, x: g * digamma(x),
    elementwise=True,
    in_c="lgamma",
    poles=True,
)
