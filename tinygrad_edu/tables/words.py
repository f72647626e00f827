"""Comparing names and words whatever their spelling, and the words that mean "missing"."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from ..text import listed, quoted
from .messages import TableError

# What programs write for a gap. It is one in any column.
NOT_AVAILABLE = {"", "NA", "NaN", "nan", "<NA>", "#N/A", "\\N"}
# These are written as `fold` leaves them. Among text they may be levels, as the genotype null is.
MISSING = {"", "na", "n/a", "n.a", "nan", "<na>", "null", "missing", "?", "-", "--", "—", "\\n"}
MISSING |= {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", ":"}
UNCALCULATED = "#formula!"  # stands for a workbook's formula that has no stored result
MISSING_QUANTITY = MISSING | {"none", "nat", "unknown", "not available", UNCALCULATED}
# Statistical offices add the reason: c is confidential, u unreliable, x unknown, z not applicable.
MISSING_QUANTITY |= {gap.format(why) for gap in (": {}", "[{}]") for why in "cuxz"}
SURELY_NO_QUANTITY = MISSING_QUANTITY - {"none", "-", "--", "—"}  # the others may mean 0
STRAIGHTEN = str.maketrans("’\u2018\u201c\u201d–−", "''\"\"--", "\u200b\ufeff")
TIME_NAME = re.compile(
    r"(?i)(?<![a-z])(t|time\w*|date\w*|(second|minute|hour|day|week|month|quarter|year)s?|period)"
    r"(?![a-z])"
)


def tidy(text: str) -> str:
    """The text with single spaces inside, none around it, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What is left of a spelling without its case, spacing, typography and final period."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(STRAIGHTEN)
    return " ".join(text.casefold().split()).rstrip(".")


def name_key(name: str) -> str:
    return re.sub("[ _-]", "", fold(name))


def find_column(columns: Iterable[str], name: str) -> str:
    """The column that `name` means, whatever its letter case, spaces, hyphens and underscores."""
    names = list(columns)
    if name in names:
        return name
    matches = [column for column in names if name_key(column) == name_key(name)]
    if len(matches) == 1:
        return matches[0]
    by_key = {name_key(column): column for column in names}
    close = matches or [by_key[k] for k in difflib.get_close_matches(name_key(name), by_key, 1)]
    advice = f"Did you mean {' or '.join(map(quoted, close))}?" if close else ""
    advice = advice or f"The columns are {listed(names, 20)}."
    raise TableError(f"There is no column {quoted(name)}. {advice}")
