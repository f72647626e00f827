"""How numbers, lists and users' own names are written in messages, pictures and spreadsheets."""

import math
import re
import sys
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

LONGEST_NAME = 40
_TURNS_TEXT_ROUND = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_PLAIN_NOTATION = {
    "∂": "d", "·": "*", "×": "*", "⊙": "*", "÷": "/", "−": "-", "–": "-", "—": "-", "±": "+/-",
    "Σ": "sum", "σ": "sigmoid", "λ": "lambda", "π": "pi", "√": "sqrt", "∞": "inf", "‖": "||",
    "≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "→": "->", "←": "<-", "↑": "^", "⋯": "...",
    "⋮": ":", "…": "...", "’": "'", "─": "-", "│": "|", "δ": "delta", "\N{PRIME}": "'",
    **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True)),
}  # fmt: skip
# A spreadsheet may start a cell after a semicolon, a tab or a line break, whatever the quotes.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r])')
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_NUMBER = re.compile(r"[-+][\d.,' ]*([eE][-+]?\d+)?%?")


class DefaultName(str):
    """The name that a layer gives a tensor, such as "weight". The user's own variable beats it."""

    def __str__(self) -> str:
        return self  # so that it is still a DefaultName after str()


class UniqueNames:
    """Hands out names: none twice, and none of those in `taken`.

    `pattern` makes a name that is free from one that is not, and a number.
    """

    def __init__(self, taken: Iterable[str] = (), pattern: str = "{}_{}") -> None:
        self.taken, self._pattern = set(taken), pattern
        self._last: dict[tuple[str, str], int] = {}  # so that the n-th "w" does not try n numbers

    def new(self, name: str) -> str:
        """For "w": w, then w_2, w_3 and so on."""
        if name in self.taken:
            return self._next(self._pattern, name, first=2)
        self.taken.add(name)
        return name

    def numbered(self, stem: str) -> str:
        """For "t": t1, then t2 and so on."""
        return self._next("{}{}", stem, first=1)

    def _next(self, pattern: str, stem: str, first: int) -> str:
        number = self._last.get((pattern, stem), first)
        while (name := pattern.format(stem, number)) in self.taken:
            number += 1
        self._last[pattern, stem] = number
        self.taken.add(name)
        return name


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


def quoted(value: Any) -> str:
    """A name or a value on one line, cut short if it is long."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:56] + "..." + text[-1]


def joined(items: Iterable[str], most: int = 6) -> str:
    """Items as "a, b and c", or as the first few "and 12 more"."""
    items = list(items)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed(values: Iterable[Any], most: int = 6) -> str:
    return joined(map(quoted, values), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str, longest: int = LONGEST_NAME) -> str:
    """`text` on one line, with control characters spelled out, and its middle cut if it is long."""
    if not text.isprintable():
        text = "".join(ascii(c)[1:-1] if _is_control(c) else c for c in text)
    if len(text) > longest:
        text = f"{text[: longest - longest // 3 - 1]}…{text[-(longest // 3) :]}"
    return text


def for_stdout(text: str) -> str:
    """`text` as `print` can write it. Return this from the `__str__` of anything with symbols.

    A Windows pipe has no ∂, so there ∂L/∂x = 2·x² becomes dL/dx = 2*x^2. A letter of the user's
    own that the pipe lacks is spelled out, as in \\u8eab.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        text = re.sub("[⁻⁰¹²³⁴-⁹ᵀᵘ]+", lambda up: "^" + unicodedata.normalize("NFKC", up[0]), text)
        text = text.translate(str.maketrans(_PLAIN_NOTATION))
        text = text.encode(encoding, "backslashreplace").decode(encoding)
    return text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    return "".join(",".join(map(_as_field, row)) + "\n" for row in rows)


def for_excel(text: str) -> bytes:
    """Without a byte order mark, Excel garbles all but ASCII."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _as_field(cell: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return str(cell)
    text = cell if _NUMBER.fullmatch(cell) else _FORMULA.sub("'", cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _is_control(character: str) -> bool:
    unwritable = unicodedata.category(character) in ("Cc", "Cs", "Cn", "Zl", "Zp")
    return unwritable or unicodedata.bidirectional(character) in _TURNS_TEXT_ROUND
