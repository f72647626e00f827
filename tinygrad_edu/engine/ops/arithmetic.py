"""Arithmetic and comparisons. Each rule is g, the gradient of the output, times a local slope."""

import operator

import numpy as np

from ..details.values import NUMBERS, Numeric, as_floats
from .built_in import elementwise

add = elementwise(
    "add",
    "a + b. Each input gets the whole gradient.",
    operator.add,
    lambda g, out, a, b: g,
    lambda g, out, a, b: g,
    symbol="+",
    linear=True,
)
subtract = elementwise(
    "subtract",
    "a - b.",
    operator.sub,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g,
    symbol="-",
    linear=True,
)
multiply = elementwise(
    "multiply",
    "a * b. The slope for each input is the other input.",
    operator.mul,
    lambda g, out, a, b: g * b,
    lambda g, out, a, b: g * a,
    symbol="*",
    product=True,
)
divide = elementwise(
    "divide",
    "a / b.",
    operator.truediv,
    lambda g, out, a, b: g / b,
    lambda g, out, a, b: -g * out / b,
    symbol="/",
    poles=True,
)
remainder = elementwise(
    "remainder",
    "a % b, which has the sign of b.",
    np.remainder,
    lambda g, out, a, b: g,
    lambda g, out, a, b: -g * np.rint((a - out) / b),
)
negative = elementwise(
    "negative", "-x.", operator.neg, lambda g, out, x: -g, symbol="-", linear=True
)


def _power_base_rule(g: Numeric, out: Numeric, x: Numeric, n: Numeric) -> Numeric:
    # x ** 0 is flat even at 0, where n * x ** (n - 1) would be 0 times infinity.
    if isinstance(n, NUMBERS):
        return g * n * (x if n == 2 else x ** (n - 1 if n else 1))
    return g * n * x ** np.where((x == 0) & (n == 0), 1, n - 1.0)


def _power_exponent_rule(g: Numeric, out: Numeric, x: Numeric, n: Numeric) -> Numeric:
    # 0 ** n is flat in n, though log(0) is infinite.
    return g * out * np.log(np.where(x == 0, 1, x))


power = elementwise(
    "power",
    "x ** n. A negative x with a fractional n gives NaN.",
    operator.pow,
    _power_base_rule,
    _power_exponent_rule,
    symbol="**",
    poles=True,
    in_c="pow",
)

# These give masks or whole numbers, which have no gradient. So each rule is None.
# fmt: off
less = elementwise("less", "a < b.", operator.lt, None, None, symbol="<")
less_equal = elementwise("less_equal", "a <= b.", operator.le, None, None, symbol="<=")
greater = elementwise("greater", "a > b.", operator.gt, None, None, symbol=">")
greater_equal = elementwise("greater_equal", "a >= b.", operator.ge, None, None, symbol=">=")
equal = elementwise("equal", "a == b.", operator.eq, None, None, symbol="==")
not_equal = elementwise("not_equal", "a != b.", operator.ne, None, None, symbol="!=")

logical_and = elementwise("logical_and", "Both are true.", np.logical_and, None, None, symbol="&")
logical_or = elementwise("logical_or", "Either is true.", np.logical_or, None, None, symbol="|")
logical_not = elementwise("logical_not", "It is false.", np.logical_not, None, symbol="~",
                          written_out=lambda x: x == 0)
isnan = elementwise("isnan", "It is NaN.", np.isnan, None, written_out=lambda x: x != x)
isfinite = elementwise("isfinite", "It is neither NaN nor infinite.", np.isfinite, None,
                       written_out=lambda x: abs(as_floats(x)) < np.inf)

bitwise_and = elementwise("bitwise_and", "a & b, on whole numbers.", np.bitwise_and, None, None)
bitwise_or = elementwise("bitwise_or", "a | b, on whole numbers.", np.bitwise_or, None, None)
bitwise_xor = elementwise("bitwise_xor", "a ^ b, on whole numbers.", np.bitwise_xor, None, None)
invert = elementwise("invert", "~x, on whole numbers.", np.invert, None,
                     written_out=lambda x: x ^ ~np.zeros((), x.dtype))
# fmt: on
