"""Numbers that stand for a gap, such as -999, and numbers that might."""

import decimal
import re

import numpy as np

from .cells import Floats

PROVEN = re.compile(r"-999+(\.9+|\.25)?")
# Nines, and the ends of a machine's integers and floats.
LIKELY = re.compile(
    r"-?99+(\.9+|\.25)?|-?32767|-32768|65535|-?214748364[78]|4294967295"
    r"|-?(3\.4028\d*e\+38|9\.9692\d*e\+36|1e\+[23]0)"
)
# Round negative numbers, and the codes that surveys put beside their nines.
LIKELY_IF_REPEATED = re.compile(r"-9|-[1-9]00+|-?(9+[678]|77+|88+)")


def find_codes(values: Floats, span: list[float]) -> tuple[list[float], list[float]]:
    """The codes that a column proves, and those in doubt. Either must stand apart from all the
    other values, and from the `span` in which the values of an earlier table lay."""

    def is_suspect(value: float) -> bool:
        text = f"{value:.12g}"
        is_repeated = LIKELY_IF_REPEATED.fullmatch(text) and np.sum(values == value) > 1
        return bool(LIKELY.fullmatch(text) or is_repeated)

    if not any(is_suspect(end.reduce(values)) for end in (np.fmin, np.fmax)):
        return [], []
    others, suspects = np.unique(values[~np.isnan(values)]).tolist(), []
    for end in (0, -1):
        while others and is_suspect(others[end]):
            suspects.append(others.pop(end))
    proven, doubtful = [], []
    for code in suspects if others or span else ():
        low, high = min([*others[:1], *span]), max([*others[-1:], *span])
        distance = max(low - code, code - high)
        is_far = distance > max(high - low, abs(code) / 2)
        if is_far and PROVEN.fullmatch(f"{code:.12g}"):
            proven.append(code)
        elif len(others) > 1 and (is_far or 4 * low > code < -9 or code < 0 <= low):
            doubtful.append(code)
    return proven, doubtful


def span_of(values: Floats) -> list[float]:
    """A range that holds 0 and all the values. Its ends have one digit, so as to be nobody's."""
    outwards = decimal.Context(prec=1, rounding=decimal.ROUND_UP)
    ends = (float(end.reduce(values, initial=0)) for end in (np.fmin, np.fmax))
    return [float(outwards.create_decimal(repr(end))) for end in ends]
