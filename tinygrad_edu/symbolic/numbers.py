"""Numbers as people read them: a few significant digits, however large or small they are."""

import math
from typing import Any

import numpy as np


def format_number(x: Any, *, digits: int = 4) -> str:
    """77.14, 0.001234, 7e-10, 1.2e11. Only zero is written 0."""
    x = float(x)
    if x == 0:
        return "0"
    if not math.isfinite(x):
        return "NaN" if math.isnan(x) else "∞" if x > 0 else "-∞"
    if 10**digits - 0.5 <= abs(x) < 1e7:  # 12346 is shorter than 1.235e4
        return f"{x:.0f}"
    mantissa, _, exponent = f"{x:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def format_array(x: Any, *, shown: int = 3, digits: int = 4) -> str:
    """[5.1, 6.2, 5.8, …]: about `shown` numbers from the start, and no cost for the others."""
    x = np.asarray(x)
    if not x.ndim:
        return format_number(x, digits=digits)
    if not x.size:
        return "[]"
    if x.size <= shown + 1:  # the dots would be no shorter than what they hide
        return "[" + ", ".join(format_array(row, shown=shown, digits=digits) for row in x) + "]"
    if x.ndim == 1:
        parts = [format_number(number, digits=digits) for number in x[:shown]]
    else:
        rows = x[: max(1, shown // x[0].size)]
        parts = [format_array(row, shown=shown, digits=digits) for row in rows]
    return "[" + ", ".join(parts) + (", …]" if len(parts) < len(x) else "]")
