"""Arithmetic and comparisons. Each rule is g times the local derivative."""

import operator
from typing import Any

import numpy as np

from ..op import Op, Rule
from ..values import NUMBERS


def _infix(name: str, symbol: str, forward: Any, *rules: Rule | None) -> Op:
    return Op(name, forward, *rules, elementwise=True, symbol=symbol)


def _power_base_rule(g: Any, out: Any, x: Any, n: Any) -> Any:
    # x ** 0 is flat even at 0, where n * x ** (n - 1) would be 0 times infinity.
    if isinstance(n, NUMBERS):
        return g * n * (x if n == 2 else x ** (n - 1 if n else 1))
    return g * n * x ** np.where((x == 0) & (n == 0), 1, n - 1.0)


def _power_exponent_rule(g: Any, out: Any, x: Any, n: Any) -> Any:
    # 0 ** n is flat in n, though log(0) is infinite.
    return g * out * np.log(np.where(x == 0, 1, x))


add = _infix("add", "+", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
subtract = _infix("subtract", "-", operator.sub, lambda g, out, a, b: g, lambda g, out, a, b: -g)
multiply = _infix(
    "multiply", "*", operator.mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a
)
divide = _infix(
    "divide", "/", operator.truediv, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b
)
power = _infix("power", "**", operator.pow, _power_base_rule, _power_exponent_rule)
negative = Op("negative", operator.neg, lambda g, out, x: -g, elementwise=True, symbol="-")

less = _infix("less", "<", operator.lt, None, None)
less_equal = _infix("less_equal", "<=", operator.le, None, None)
greater = _infix("greater", ">", operator.gt, None, None)
greater_equal = _infix("greater_equal", ">=", operator.ge, None, None)
equal = _infix("equal", "==", operator.eq, None, None)
not_equal = _infix("not_equal", "!=", operator.ne, None, None)

logical_and = _infix("logical_and", "&", np.logical_and, None, None)
logical_or = _infix("logical_or", "|", np.logical_or, None, None)
logical_not = Op("logical_not", np.logical_not, None, elementwise=True, symbol="~")
isnan = Op("isnan", np.isnan, None, elementwise=True)
isfinite = Op("isfinite", np.isfinite, None, elementwise=True)
