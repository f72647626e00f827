"""Numbers as people write them: 1,234.5 or 1 234,5 or ($12.00) or 5 kg.

A cell's shape is its text with 9 for each digit but a leading zero: 12.50 has the shape 99.99.
A column of a million numbers has only a few shapes. So the patterns here are matched once for
each shape, and all the cells of a shape are converted together.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .grid import Mask, Texts

CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč"
UNIT = r"%|°[CF]?|[mk]?g|lbs?|oz|[mck]?m|m²|mi|ft|in|m?s|min|h|m?[lL]|k?Wh?|Hz|[kMG]B|km/h|mph"
NUMBER = re.compile(
    rf"\s*(?P<bracket>\()?(?P<sign>[-+])?(?:(?P<before>{CURRENCY}) *)?(?P<inner_sign>[-+])?"
    r"(?P<digits>(?P<mantissa>[.,]?[09](?:[09.,' ]*[09])?\.?)(?:[eE][-+]?[09]+)?)"
    rf"(?: ?(?P<after>{CURRENCY}|{UNIT}))?(?P<last_sign>-)?(?(bracket)\))\s*"
)
# Digits come ungrouped, in threes, or in the Indian way (12,34,567).
MANTISSA = {
    ".": re.compile(r"([09]*|9{1,3}([,' ])[09]99(\2[09]99)*|99?(,99)+,999)(\.[09]*)?"),
    ",": re.compile(r"([09]*|9{1,3}([.' ])[09]99(\2[09]99)*)(,[09]+)?"),
}
# Full-width forms, typographic minus signs and apostrophes, and no-break spaces.
TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
TO_ASCII.update(str.maketrans("−–’\u00a0\u2009\u202f", "--'   "))
TO_SHAPE = str.maketrans("012345678\x01", "9999999990")


@dataclass
class Shape:
    """The cells of a column that spell a number in the same way."""

    rows: NDArray[np.intp]
    match: re.Match[str]

    @property
    def unit(self) -> str:
        return (self.match["before"] or "") + (self.match["after"] or "")

    @property
    def marks(self) -> list[str]:
        """The decimal marks under which this is a number."""
        return [mark for mark in ".," if MANTISSA[mark].fullmatch(self.match["mantissa"])]

    @property
    def ambiguous(self) -> bool:
        return self.match["mantissa"].lstrip("9") in (".999", ",999") and len(self.marks) == 2

    @property
    def negative(self) -> bool:
        signs = self.match.group("bracket", "sign", "inner_sign", "last_sign")
        return "-" in signs or "(" in signs


class Numbers:
    """The cells of one column that are spelt like numbers."""

    def __init__(self, cells: Texts) -> None:
        text = "\0".join(cells.tolist()).translate(TO_ASCII)
        self.cells = np.array(text.split("\0"), dtype=object)[: len(cells)]
        self.found: Mask = np.zeros(len(cells), dtype=bool)
        self.shapes: list[Shape] = []

        leading_zeros_marked = re.sub(r"0(?<![0-9.,]0)", "\x01", text)
        shapes = np.array(leading_zeros_marked.translate(TO_SHAPE).split("\0"), dtype=object)
        codes, distinct = pd.factorize(shapes[: len(cells)])
        order = np.argsort(codes, kind="stable")
        edges = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        for code, spelling in enumerate(distinct):
            if len(spelling) < 400 and (match := NUMBER.fullmatch(spelling)):
                shape = Shape(order[edges[code] : edges[code + 1]], match)
                if shape.marks:
                    self.shapes.append(shape)
                    self.found[shape.rows] = True

    def decimal(self) -> str | None:
        """The decimal mark that most cells prove, as 12,5 does and 1,234 does not."""
        votes: Counter[str] = Counter()
        for shape in self.shapes:
            if len(shape.marks) == 1:
                votes[shape.marks[0]] += len(shape.rows)
        # One slip such as 12,34 must not turn a whole column of thousands into decimals.
        if votes.total() < 0.03 * sum(len(s.rows) for s in self.shapes if s.ambiguous):
            return None
        return max(votes, key=lambda mark: votes[mark], default=None)

    def ambiguous_rows(self) -> list[int]:
        """The first row of each shape whose value depends on the decimal mark."""
        return [int(shape.rows[0]) for shape in self.shapes if shape.ambiguous]

    def look_grouped(self) -> bool:
        """Whether whole hundreds such as 955 stand among cells such as 1,046."""
        return any(shape.match["digits"] == "999" for shape in self.shapes)

    def unit(self) -> str:
        """The unit or currency of most cells. A currency sign need not be in every cell."""
        votes: Counter[str] = Counter()
        for shape in self.shapes:
            votes[shape.unit] += len(shape.rows)
        if any(re.fullmatch(CURRENCY, unit) for unit in votes):
            del votes[""]
        return max(votes, key=lambda unit: votes[unit], default="")

    def are_codes(self) -> bool:
        """Whether these are digit strings that a float would spoil: 02134, or a card number."""
        spellings = [shape.match[0].strip() for shape in self.shapes]
        if not spellings or not all(spelling.isdigit() for spelling in spellings):
            return False
        padded = sum(len(s.rows) for s in self.shapes if re.match(r"0\d", s.match["digits"]))
        if len(set(map(len, spellings))) == 1:
            return padded > 0 or len(spellings[0]) > 15
        return bool(padded > 0.05 * self.found.sum())

    def values(self, decimal: str) -> NDArray[np.float64]:
        """The numbers, with NaN for words and for cells in another unit or notation."""
        values = np.full(len(self.cells), np.nan)
        unit = self.unit()
        units = (unit, "") if re.fullmatch(CURRENCY, unit) else (unit,)
        to_plain = str.maketrans(decimal, ".", ".,' ".replace(decimal, ""))
        for shape in self.shapes:
            if decimal in shape.marks and shape.unit in units:
                start, end = shape.match.span("digits")
                digits = "\0".join([cell[start:end] for cell in self.cells[shape.rows]])
                sizes = np.array(digits.translate(to_plain).split("\0"), dtype=np.float64)
                values[shape.rows] = -sizes if shape.negative else sizes
        values[np.isinf(values)] = np.nan
        return values


def table_decimal(cells: Texts, separator: str | None, *, strict: bool = False) -> str | None:
    """The decimal mark for columns that prove none themselves, or None if it is in doubt.

    With no evidence, 1.234 is taken to have a decimal point, unless `strict`.
    """
    sample = cells[:: max(1, len(cells) // 1000)]
    columns = [Numbers(column) for column in sample.T]
    columns = [
        numbers
        for numbers in columns
        if 2 * numbers.found.sum() >= np.count_nonzero(numbers.cells != "") - 1
    ]
    marks = {numbers.decimal() for numbers in columns} - {None}
    doubtful = "".join(n.cells[row] for n in columns for row in n.ambiguous_rows())
    if separator == ",":
        marks.add(".")
    if marks:
        return marks.pop() if len(marks) == 1 else None
    # Semicolons are the habit of decimal-comma countries, so there even 1.234 is in doubt.
    return None if separator == ";" or "," in doubtful or (strict and doubtful) else "."
