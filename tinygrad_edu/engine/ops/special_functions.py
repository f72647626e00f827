"""The less common functions of one or two numbers, as NumPy and SciPy have them."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .axes import as_operand
from .built_in import in_front_of
from .functions import sigmoid, softplus

_SHARED_FACTS = {"elementwise": True}  # true of every op in this file
_LN2, _LN10 = math.log(2), math.log(10)

# fmt: off
tan = Op("tan", np.tan, lambda g, out, x: g * (1 + out**2), in_c="tan")
sinh = Op("sinh", np.sinh, lambda g, out, x: g * np.cosh(x), in_c="sinh")
cosh = Op("cosh", np.cosh, lambda g, out, x: g * np.sinh(x), in_c="cosh")
arcsin = Op("arcsin", np.arcsin, lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)),
            in_c="asin", poles=True)
arccos = Op("arccos", np.arccos, lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)),
            in_c="acos", poles=True)
arctan = Op("arctan", np.arctan, lambda g, out, x: g / (1 + x**2), in_c="atan")
arcsinh = Op("arcsinh", np.arcsinh, lambda g, out, x: g / np.hypot(x, 1), in_c="asinh")
arccosh = Op("arccosh", np.arccosh, lambda g, out, x: g / np.sinh(out), in_c="acosh", poles=True)
arctanh = Op("arctanh", np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)),
             in_c="atanh", poles=True)
log2 = Op("log2", np.log2, lambda g, out, x: g / (x * _LN2), in_c="log2", poles=True)
log10 = Op("log10", np.log10, lambda g, out, x: g / (x * _LN10), in_c="log10", poles=True)
arctan2 = Op("arctan2", np.arctan2,
             lambda g, out, y, x: g * np.cos(out) / np.hypot(x, y),
             lambda g, out, y, x: -g * np.sin(out) / np.hypot(x, y),
             in_c="atan2")
hypot = Op("hypot", np.hypot,  # like that of norm, its slope at the origin is 0
           lambda g, out, a, b: g * (a / np.where(out == 0, 1, out)),
           lambda g, out, a, b: g * (b / np.where(out == 0, 1, out)),
           in_c="hypot")
logaddexp = Op(
    "logaddexp", np.logaddexp,
    lambda g, out, a, b: g * sigmoid(a - b),
    lambda g, out, a, b: g * sigmoid(b - a),
    poles=True,
    written_out=lambda a, b: np.maximum(a, b) + softplus(np.where(a == b, 0, -abs(a - b))))
# fmt: on


def _quotient(a: Array, b: Array) -> Array:
    """a / b, but 0 for 0 / 0."""
    return a / np.where((a == 0) & (b == 0), 1, b)


quotient: Op = Op(
    "quotient",
    _quotient,
    lambda g, out, a, b: quotient(g, b),
    lambda g, out, a, b: -g * quotient(out, b),
    symbol="/",
    poles=True,
)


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


_astype = Op("astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g, linear=True)


def astype(x: Numeric, dtype: Any) -> Numeric:
    """x as another type of number."""
    dtype = np.dtype(dtype)
    if dtype.kind not in "iub" and dtype.name not in ("float32", "float64"):
        raise TypeError(f"A tensor cannot hold {dtype}. Use float32, float64, an integer or bool.")
    return _astype(x, dtype=dtype.name)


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


_MARKS = 2048  # in each unit of the table of erf
_PEAK = 2 / math.sqrt(math.pi)  # erf's slope at 0


@cache
def _erf_table(dtype: np.dtype[np.floating]) -> Array:
    """From -6 to 6. Beyond those, erf has rounded to ±1."""
    return np.array([math.erf(k / _MARKS) for k in range(-6 * _MARKS, 6 * _MARKS + 1)], dtype)


@np.errstate(invalid="ignore", under="ignore")  # a NaN has no mark, but gives NaN all the same
def _erf(x: Array) -> Array:
    """The error function. The normal distribution has (1 + erf(x / √2)) / 2 below x."""
    # NumPy lacks it, and Python's takes one number at a time. So look up the nearest mark, and add
    # the area under the slope from there to x: the midpoint rule, with a term for the curvature.
    x = np.clip(as_floats(x), -6, 6)
    mark = np.rint(x * _MARKS)
    gap = x - mark / _MARKS
    square = (x - gap / 2) ** 2
    area = gap * np.exp(-square) * (_PEAK + gap**2 * (square - 0.5) * (_PEAK / 6))
    return _erf_table(x.dtype).take(mark.astype(int) + 6 * _MARKS, mode="clip") + area


@np.errstate(invalid="ignore")  # which comparing with a NaN would set off
def _gammaln(x: Array) -> Array:
    """The log of the size of the gamma function: gammaln(n + 1) is log(n!)."""
    # Python raises an error at the poles, and where the result would overflow.
    infinite = (x > np.float64(1e305)) | ((x <= 0) & (x == np.floor(x)))
    logs = np.vectorize(math.lgamma, otypes=[float])(np.where(infinite, 1, x).astype(float))
    return np.where(infinite, np.inf, logs.astype(as_floats(x).dtype))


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


def _huber(error: Numeric, delta: Numeric) -> Numeric:
    """error² / 2 up to ±delta, and a straight line beyond."""
    slope = np.clip(error, -delta, delta)
    return slope * (error - slope / 2)


# fmt: off
erf = Op("erf", _erf, lambda g, out, x: g * _PEAK * np.exp(-(x**2)), in_c="erf")
gammaln = Op("gammaln", _gammaln, lambda g, out, x: g * digamma(x), in_c="lgamma", poles=True)
huber_of_error = Op("huber_of_error", _huber,
                    lambda g, out, error, delta: g * np.clip(error, -delta, delta),
                    lambda g, out, error, delta: g * np.maximum(abs(error) - delta, 0),
                    textbook=lambda e, d: np.where(abs(e) <= d, e**2 / 2, d * (abs(e) - d / 2)))
# fmt: on
