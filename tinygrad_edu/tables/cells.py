"""A column of text cells, arranged so that little work is needed to read it.

Each distinct spelling is kept once. A spelling's shape is its text with 9 for each digit but a
leading zero, so 12.50 has the shape 99.99. A million numbers or dates have only a few shapes, so
a pattern is matched once for each shape, and its spellings are converted together.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .bulk import factorize
from .words import MISSING_QUANTITY, fold

Texts = NDArray[np.object_]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
Floats = NDArray[np.float64]

# Full-width forms, typographic minus signs and apostrophes, and no-break spaces.
TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
TO_ASCII.update(str.maketrans("−–’\u00a0\u2009\u202f", "--'   "))
TO_NINES = bytes.maketrans(b"012345678\xff", b"9999999990")  # UTF-8 never has the byte FF


@dataclass
class Shape:
    match: re.Match[str]  # of a pattern, on the shape
    spellings: Positions  # which spellings have this shape
    texts: Texts  # those spellings, with plain digits and signs
    count: int  # how many cells have it

    def part(self, group: str) -> list[str]:
        """What each of the spellings has in a group of the pattern."""
        start, end = self.match.span(group)
        return [text[start:end] for text in self.texts]


class Cells:
    """Row r holds `spellings[codes[r]]`. Masks and values elsewhere go by spelling, not by row."""

    def __init__(self, texts: Texts) -> None:
        self.codes, self.spellings = factorize(texts)
        self.counts = np.bincount(self.codes)

    @property
    def texts(self) -> Texts:
        return np.asarray(self.spellings[self.codes])

    def count(self, chosen: Mask) -> int:
        return int(self.counts[chosen].sum())

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.fromiter(map(bool, map(test, self.spellings)), bool, len(self.spellings))

    def words(self, understood: Mask, gaps: set[str] = MISSING_QUANTITY) -> Mask:
        """The spellings that are not understood, and do not mean "missing" either."""
        words = ~understood
        words[words] = [fold(word) not in gaps for word in self.spellings[words]]
        return words

    def shapes(self, pattern: re.Pattern[str]) -> Iterator[Shape]:
        """The shapes that match a pattern."""
        texts, shapes, order, edges = self._sorted_by_shape
        for position, shape in enumerate(shapes):
            if len(shape) < 400 and (match := pattern.fullmatch(shape)):
                alike = order[edges[position] : edges[position + 1]]
                yield Shape(match, alike, texts[alike], int(self.counts[alike].sum()))

    @cached_property
    def _sorted_by_shape(self) -> tuple[Texts, Texts, Positions, Positions]:
        texts, joined = self.spellings, "\0".join(["", *self.spellings])
        if not joined.isascii():
            joined = joined.translate(TO_ASCII)
            texts = np.array(joined.split("\0")[1:], object)
        marked = re.sub(rb"0(?<![\d.,:/]0)(?<!\d-0)", b"\xff", joined.encode(errors="replace"))
        nines = marked.translate(TO_NINES).decode().split("\0")[1:]
        codes, shapes = factorize(np.array(nines, object))
        edges = np.append(0, np.bincount(codes).cumsum())
        return texts, shapes, np.argsort(codes, kind="stable"), edges
