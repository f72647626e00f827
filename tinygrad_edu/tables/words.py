"""Names and levels: which spellings mean the same thing, and which mean "missing"."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .grid import Mask, TableError, Texts, quote

MISSING = {"", "na", "n/a", "n.a", "nan", "<na>", "null", "missing", "?", "-", "--", "—", "\\n"}
MISSING |= {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# These are real levels in a column of text, but gaps among numbers or dates.
MISSING_QUANTITY = MISSING | {"none", "nat", "unknown", "not available"}
STRAIGHTEN = str.maketrans("’\u2018\u201c\u201d–−", "''\"\"--", "\u200b\ufeff")


def tidy(text: str) -> str:
    """The text with single spaces inside, none around it, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What is left of a spelling without its case, spacing, typography and final period."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(STRAIGHTEN)
    return " ".join(text.casefold().split()).rstrip(".")


def spelt_as(cells: Texts, spellings: set[str]) -> Mask:
    codes, distinct = pd.factorize(cells)
    return np.array([fold(cell) in spellings for cell in distinct], dtype=bool)[codes]


def merge_levels(cells: Texts, known: Iterable[str]) -> tuple[Texts, list[tuple[str, str]]]:
    """Give each level its known or commonest spelling, and gaps None. Also list the changes."""
    codes, distinct = pd.factorize(cells)
    spellings = [tidy(cell).replace("’", "'") for cell in distinct]
    exact = set(known)
    chosen = {fold(level): level for level in sorted(exact, reverse=True)}
    if "+" in spellings:
        exact.add("-")

    levels = np.full(len(distinct), None, dtype=object)
    changes = []
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        spelling, key = spellings[code], fold(spellings[code])
        # In genotypes (AA, Aa, aa), sodium (Na) and the name Nan, the case is the meaning.
        if spelling in exact or re.fullmatch(r"(?i:([a-z])\1)|Nan?", spelling):
            levels[code] = spelling
        elif key in chosen or key not in MISSING:
            levels[code] = chosen.setdefault(key, spelling)
            if levels[code] != spelling:
                changes.append((spelling, levels[code]))
    return levels[codes], changes


def find_column(columns: Iterable[str], name: str) -> str:
    """The column that `name` means, whatever its letter case, spaces, hyphens and underscores."""
    names = list(columns)
    if name in names:
        return name

    def key(text: str) -> str:
        return re.sub("[ _-]", "", fold(text))

    matches = [column for column in names if key(column) == key(name)]
    if len(matches) == 1:
        return matches[0]
    by_key = {key(column): column for column in names}
    close = matches or [by_key[k] for k in difflib.get_close_matches(key(name), by_key, n=1)]
    if close:
        advice = f"Did you mean {' or '.join(map(quote, close))}?"
    else:
        advice = f"The columns are {', '.join(map(quote, names[:20]))}"
        advice += " and others." if len(names) > 20 else "."
    raise TableError(f"There is no column {quote(name)}. {advice}")
