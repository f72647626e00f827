"""Numbers as people write them: 1,234.5 or 1 234,5 or ($12.00) or 5 kg."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .cells import Cells, Floats, Mask, Shape, Texts
from .dates import MONTH
from .words import NOT_AVAILABLE

CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč"
UNIT = r"%|°[CF]?|[mk]?g|lbs?|oz|[mck]?m|m²|mi|ft|in|m?s|min|h|m?[lL]|k?Wh?|Hz|[kMG]B|km/h|mph"
# What statistical offices put after a figure: 2.1 p is provisional, and 2.1* has a footnote.
FLAG = r"\*+|[†‡]|[(\[][a-z]{1,2}[)\]]"
LETTER_FLAG = r"[bdeprsu]{1,2}"
# Any other word may be a unit too, but only the rest of its column can tell.
NO_UNIT = rf"(?i:[ap]\.?m|{MONTH})\b"
WORD = rf"{FLAG}|(?<= )(?!{NO_UNIT})(?:sq\.? )?[^\W\d_][^\s\d]{{0,14}}|[a-z]{{3,12}}|[nuµμ]M"
NUMBER = re.compile(
    rf"\s*(?P<bracket>\()?(?P<sign>[-+])?(?:(?P<before>{CURRENCY}) *)?(?P<inner_sign>[-+])?"
    r"(?P<digits>(?P<mantissa>[.,]?[09](?:[09.,' ]*[09])?\.?)(?:[eE][-+]?[09]+)?)"
    rf"(?: ?(?P<after>{CURRENCY}|{UNIT}))?(?P<last_sign>-)?(?(bracket)\))"
    rf"(?: ?(?P<word>(?(after)(?:{FLAG})|(?:{WORD}))))?\s*"
)
# Digits come ungrouped, in threes, or in the Indian way (12,34,567).
MANTISSA = {
    ".": re.compile(r"([09]*|9{1,3}([,' ])[09]99(\2[09]99)*|99?(,99)+,999)(\.[09]*)?"),
    ",": re.compile(r"([09]*|9{1,3}([.' ])[09]99(\2[09]99)*)(,[09]+)?"),
}


def unit_key(unit: str) -> str:
    """What "Month" and "months", or "KM" and "kms", share. Only mW and MW differ by case."""
    unit = unit.rstrip(".")
    key = unit if re.fullmatch("[mM][A-Z][a-z]?", unit) else unit.lower()
    return key.removesuffix("s") if len(key) > 2 else key


@dataclass
class _Notation:
    """One way in which a column spells numbers."""

    shape: Shape
    marks: list[str]  # the decimal marks under which it is a number
    unit: str
    is_flagged: bool

    @property
    def is_doubtful(self) -> bool:
        return len(self.marks) == 2 and self.shape.match["mantissa"].lstrip("9") in (".999", ",999")


class Numbers:
    """The spellings in a column that are numbers, in any unit. `unit` is the column's own.

    `expected` is the unit, or "", if an earlier table has shown that the column holds numbers.
    """

    def __init__(self, cells: Cells, expected: str | None = None) -> None:
        self.cells, self.notations = cells, []
        shapes = list(cells.shapes(NUMBER))
        # Ages such as 20- are not negative, but an account's 12.50- is.
        has_signs = expected is not None or any(
            not s.match["last_sign"] and re.search(r"[-+(.,]", s.match[0]) for s in shapes
        )
        words = {shape.match["word"] or "" for shape in shapes}
        are_flags = len(words) > 1 and all(re.fullmatch(f"{LETTER_FLAG}|{FLAG}|", w) for w in words)
        spellings: Counter[str] = Counter()
        for shape in shapes:
            spellings[unit_key(shape.match["word"] or "")] += len(shape.spellings)
        for shape in shapes:
            part = shape.match.groupdict("")
            marks = [mark for mark in ".," if MANTISSA[mark].fullmatch(part["mantissa"])]
            is_flagged = bool(part["word"] and (are_flags or re.fullmatch(FLAG, part["word"])))
            word = "" if is_flagged else part["word"]
            # A unit goes with several numbers, unlike the words in "1 Low" and "2 High".
            is_unit = not word or spellings[unit_key(word)] > 1 or len(spellings) == 1
            is_unit |= unit_key(word) == unit_key(expected or "")
            if marks and is_unit and (has_signs or not part["last_sign"]):
                unit = f"{part['before']}{part['after']} {word}".strip()
                self.notations.append(_Notation(shape, marks, unit, is_flagged))

        self.found: Mask = np.zeros(len(cells.spellings), dtype=bool)
        self.units: Counter[str] = Counter()
        for notation in self.notations:
            self.found[notation.shape.spellings] = True
            self.units[notation.unit] += notation.shape.count
        if any(re.fullmatch(CURRENCY, unit) for unit in self.units):
            del self.units[""]  # a currency sign need not be in every cell
        known = [unit for unit in self.units if expected and unit_key(unit) == unit_key(expected)]
        self.unit = max(known or self.units, key=lambda unit: self.units[unit], default="")
        self.doubtful = [notation.shape for notation in self.notations if notation.is_doubtful]

    def decimal(self) -> str | None:
        """The decimal mark that most cells prove, as 12,5 does and 1,234 does not."""
        votes: Counter[str] = Counter()
        for notation in self.notations:
            if len(notation.marks) == 1:
                votes[notation.marks[0]] += notation.shape.count
        # One slip such as 12,34 must not turn a whole column of thousands into decimals.
        if votes.total() < 0.03 * sum(shape.count for shape in self.doubtful):
            return None
        return max(votes, key=lambda mark: votes[mark], default=None)

    def signs_of_thousands(self) -> int:
        """How many of two signs there are that 1.100 is a whole number: it stands among hundreds
        such as 950, or it ends in a needless 0 although other cells have no decimals."""
        whole = {n.shape.match["digits"] for n in self.notations} & {"9", "99", "999"}
        ends_in_0 = any(n[-1] == "0" for shape in self.doubtful for n in shape.part("mantissa"))
        return ("999" in whole) + bool(whole and ends_in_0)

    def are_codes(self) -> bool:
        """Whether these are digit strings that a float would spoil: 02134, or a card number."""
        shapes = [(n.shape.match[0].strip(), n.shape.count) for n in self.notations]
        if not shapes or not all(shape.isdigit() for shape, _ in shapes):
            return False
        padded = sum(count for shape, count in shapes if re.match(r"0\d\d", shape))
        if len({len(shape) for shape, _ in shapes}) == 1:
            return padded > 0 or len(shapes[0][0]) > 15
        return padded > 0.05 * self.cells.count(self.found)

    def values(self, decimal: str | None = None) -> Floats:
        """Each spelling's number, with NaN for words and for another unit or notation."""
        decimal = decimal or self.decimal() or "."
        to_python = str.maketrans(decimal, ".", ".,' ".replace(decimal, ""))
        values = np.full(len(self.found), np.nan)
        units = (unit_key(self.unit), "" if re.fullmatch(CURRENCY, self.unit) else None)
        for notation in self.notations:
            if decimal in notation.marks and unit_key(notation.unit) in units:
                shape = notation.shape
                digits = ";".join(shape.part("digits")).translate(to_python).split(";")
                signs = shape.match.group("bracket", "sign", "inner_sign", "last_sign")
                sign = -1 if {"-", "("} & {*signs} else 1
                values[shape.spellings] = sign * np.array(list(map(float, digits)))
        values[np.isinf(values)] = np.nan
        return values


def marks_in(columns: Iterable[Texts]) -> tuple[set[str], bool]:
    """The decimal marks that these columns prove, and whether any has a cell such as 1,234."""
    marks, has_doubtful_comma = set(), False
    for cells in map(Cells, columns):
        numbers = Numbers(cells)
        if 2 * cells.count(numbers.found) >= cells.count(cells.spellings != "") - 1:
            marks.add(numbers.decimal() or "")
            has_doubtful_comma |= any("," in shape.match[0] for shape in numbers.doubtful)
    return marks - {""}, has_doubtful_comma


@dataclass
class PlainNumbers:
    """A column that is so tidy that pandas' parser reads it alone."""

    values: Floats
    has_decimals: bool


def are_plain(sample: Texts, mark: str) -> bool:
    """Whether the cells are bare numbers, other than 1.100 among 950 and the like."""
    text, point = "\n".join([*sample, ""]), re.escape(mark)
    number = rf"-?(?:0|[1-9]\d{{0,14}}+)(?:{point}\d++)?(?:[eE][-+]?\d+)?"
    gaps = "|".join(map(re.escape, NOT_AVAILABLE))
    if not re.fullmatch(rf"(?:(?:{number}|{gaps})\n)*+", text, re.A) or not re.search(r"\d", text):
        return False
    proves_mark = re.search(rf"{point}(?!\d\d\d\n)", text)
    return bool(mark not in text or proves_mark or not re.search(r"(?m)^-?\d+$", text))
