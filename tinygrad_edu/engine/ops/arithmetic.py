"""Arithmetic and comparisons. Each rule is g, the gradient of the output, times a local slope."""

import operator

import numpy as np

from ..details.values import NUMBERS, Numeric, as_floats
from ..op import Op

_SHARED_FACTS = {"elementwise": True}  # true of every op in this file

add = Op(
    "add",
    operator.add,
    lambda g, out, a, b: g,
    lambda g, out, a, b: g,
    symbol="+",
    linear=True,
)
subtract = Op(
    "subtract",
    operator.sub,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g,
    symbol="-",
    linear=True,
)
multiply = Op(
    "multiply",
    operator.mul,
    lambda g, out, a, b: g * b,
    lambda g, out, a, b: g * a,
    symbol="*",
    product=True,
)
divide = Op(
    "divide",
    operator.truediv,
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b,
    symbol="/",
    poles=True,
)
remainder = Op(
    "remainder",
    np.remainder,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g * np.rint((a - out) / b),  # a % b is a less a whole number of b's
)
negative = Op("negative", operator.neg, lambda g, out, x: -g, symbol="-", linear=True)


def _power_base_rule(g: Numeric, out: Numeric, x: Numeric, n: Numeric) -> Numeric:
    # x ** 0 is flat even at 0, where n * x ** (n - 1) would be 0 times infinity.
    if isinstance(n, NUMBERS):
        return g * n * (x if n == 2 else x ** (n - 1 if n else 1))
    return g * n * x ** np.where((x == 0) & (n == 0), 1, n - 1.0)


def _power_exponent_rule(g: Numeric, out: Numeric, x: Numeric, n: Numeric) -> Numeric:
    # 0 ** n is flat in n, though log(0) is infinite.
    return g * out * np.log(np.where(x == 0, 1, x))


# A negative x with a fractional n gives NaN.
power = Op(
    "power",
    operator.pow,
    _power_base_rule,
    _power_exponent_rule,
    symbol="**",
    poles=True,
    in_c="pow",
)

# These give masks or whole numbers, which have no gradient. So each rule is None.
less = Op("less", operator.lt, None, None, symbol="<")
less_equal = Op("less_equal", operator.le, None, None, symbol="<=")
greater = Op("greater", operator.gt, None, None, symbol=">")
greater_equal = Op("greater_equal", operator.ge, None, None, symbol=">=")
equal = Op("equal", operator.eq, None, None, symbol="==")
not_equal = Op("not_equal", operator.ne, None, None, symbol="!=")

logical_and = Op("logical_and", np.logical_and, None, None, symbol="&")
logical_or = Op("logical_or", np.logical_or, None, None, symbol="|")
logical_not = Op("logical_not", np.logical_not, None, symbol="~", written_out=lambda x: x == 0)
isnan = Op("isnan", np.isnan, None, written_out=lambda x: x != x)
isfinite = Op("isfinite", np.isfinite, None, written_out=lambda x: abs(as_floats(x)) < np.inf)

bitwise_and = Op("bitwise_and", np.bitwise_and, None, None)
bitwise_or = Op("bitwise_or", np.bitwise_or, None, None)
bitwise_xor = Op("bitwise_xor", np.bitwise_xor, None, None)
invert = Op("invert", np.invert, None, written_out=lambda x: x ^ ~np.zeros((), x.dtype))
