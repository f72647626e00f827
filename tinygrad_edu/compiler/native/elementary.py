"""exp, log and tanh in plain arithmetic, so that they work on a whole vector at once.

The C library takes one number at a time. These use the method that it does: shrink the argument to
a small range with powers of 2, which are exact, and use a short Taylor series there.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .llvm import Function

Operand: TypeAlias = "Numbers | float"

# log 2 in two parts. The first has so few bits that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469058e-4


@dataclass
class Numbers:
    """A register of floats. Arithmetic on it writes instructions."""

    f: Function
    dtype: np.dtype[Any]
    name: str

    def _of(self, x: Operand) -> str:
        return x.name if isinstance(x, Numbers) else self.f.constant(self.dtype.type(x))

    def _let(self, instruction: str) -> "Numbers":
        return Numbers(self.f, self.dtype, self.f.let(instruction))

    def _do(self, instruction: str, other: Operand) -> "Numbers":
        return self._let(f"{instruction} {self.f.type(self.dtype)} {self.name}, {self._of(other)}")

    def __add__(self, other: Operand) -> "Numbers":
        return self._do("fadd", other)

    def __sub__(self, other: Operand) -> "Numbers":
        return self._do("fsub", other)

    def __mul__(self, other: Operand) -> "Numbers":
        return self._do("fmul", other)

    def __truediv__(self, other: Operand) -> "Numbers":
        return self._do("fdiv", other)

    def call(self, intrinsic: str, *others: Operand) -> "Numbers":
        result = self.f.intrinsic(intrinsic, self.dtype, self.name, *map(self._of, others))
        return Numbers(self.f, self.dtype, result)

    def times_plus(self, factor: Operand, term: Operand) -> "Numbers":
        return self.call("fmuladd", factor, term)

    def choose(self, test: str, limit: float, then: Operand, otherwise: Operand) -> "Numbers":
        """`test` is a comparison of LLVM's, such as "olt" for <, which is false for a NaN."""
        holds, kind = self._do(f"fcmp {test}", limit).name, self.f.type(self.dtype)
        choice = f"{holds}, {kind} {self._of(then)}, {kind} {self._of(otherwise)}"
        return self._let(f"select {self.f.type(np.dtype(bool))} {choice}")

    def on_bits(self, *steps: tuple[str, int]) -> "Numbers":
        """Treat the bits of each float as an integer, for some instructions with constants."""
        f, whole = self.f, np.dtype(f"i{self.dtype.itemsize}")
        bits = f.let(f"bitcast {f.type(self.dtype)} {self.name} to {f.type(whole)}")
        for instruction, number in steps:
            bits = f.let(f"{instruction} {f.type(whole)} {bits}, {f.constant(whole.type(number))}")
        return self._let(f"bitcast {f.type(whole)} {bits} to {f.type(self.dtype)}")

    def bits_of(self, number: float) -> int:
        return int(self.dtype.type(number).view(f"i{self.dtype.itemsize}"))


def _series(x: Numbers, coefficients: list[float]) -> Numbers:
    """c[0] + c[1] x + c[2] x² + ..."""
    total = x.times_plus(coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = total.times_plus(x, coefficient)
    return total


def _power_of_two(n: Numbers) -> Numbers:
    """Adding 2 ** (the number of digits) leaves n in the last bits. Shifted, it is an exponent."""
    info = np.finfo(n.dtype)
    return (n + (2.0**info.nmant + info.maxexp - 1)).on_bits(("shl", info.nmant))


def _split_exp(x: Numbers) -> tuple[Numbers, Numbers]:
    """A whole number n and a small p, for which exp(x) is 2 ** n * (1 + p)."""
    n = (x * (1 / math.log(2))).call("rint")
    rest = n.times_plus(-_LN2_LOW, n.times_plus(-_LN2_HIGH, x))
    terms = [1 / math.factorial(k) for k in range(2, 9 if x.dtype == np.float32 else 14)]
    return n, (rest * rest).times_plus(_series(rest, terms), rest)


def _exp(x: Numbers) -> Numbers:
    info = np.finfo(x.dtype)
    low, high = math.log(info.smallest_subnormal) - 1, math.log(info.max) + 1
    n, p = _split_exp(x.choose("olt", low, 0, x.choose("ogt", high, high, x)))
    half = (n * 0.5).call("rint")  # 2 ** n itself may be out of range, when the result is not
    scale = _power_of_two(half)
    return x.choose("olt", low, 0, p.times_plus(scale, scale) * _power_of_two(n - half))


def _tanh(x: Numbers) -> Numbers:
    """e / (e + 2), where e = exp(2x) - 1 is found without a subtraction that would lose digits."""
    size = x.call("fabs")
    n, p = _split_exp(size.choose("ogt", 20, 40, size + size))
    scale = _power_of_two(n)
    e = p.times_plus(scale, scale - 1)
    return (e / (e + 2)).call("copysign", x)


def _log(x: Numbers) -> Numbers:
    """For x = 2 ** n * (1 + f), with f small: n log 2 + 2 arctanh(f / (2 + f))."""
    info = np.finfo(x.dtype)
    digits, tiny, lowest = info.nmant, float(info.tiny), x.bits_of(math.sqrt(0.5))
    normal = x.choose("olt", tiny, x * 2.0**digits, x)
    centred = normal.on_bits(("add", x.bits_of(1) - lowest))  # so that 1 + f is from √½ to √2
    n = centred.on_bits(("lshr", digits), ("or", x.bits_of(2.0**digits)))
    n = n - (2.0**digits + info.maxexp - 1) - x.choose("olt", tiny, digits, 0)
    f = centred.on_bits(("and", 2**digits - 1), ("add", lowest)) - 1
    s = f / (f + 2)
    terms = [2 / k for k in range(3, 13 if x.dtype == np.float32 else 23, 2)]
    near_one = s.times_plus((s * s).times_plus(_series(s * s, terms), f * -1), f)
    result = n.times_plus(_LN2_HIGH, n.times_plus(_LN2_LOW, near_one))
    result = x.choose("oeq", math.inf, x, result)
    return x.choose("ogt", 0, result, x.choose("oeq", 0, -math.inf, math.nan))


def _log1p(x: Numbers) -> Numbers:
    """log(1 + x), and a correction for what rounding took from 1 + x."""
    u = x + 1
    correction = u.choose("oeq", 0, 0, u.choose("oeq", math.inf, 0, (x - (u - 1)) / u))
    return u.choose("oeq", 1, x, _log(u) + correction)


FUNCTIONS = {"exp": _exp, "log": _log, "log1p": _log1p, "tanh": _tanh}
