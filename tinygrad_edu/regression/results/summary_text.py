"""Paragraphs, tables and lists, written as text for a terminal and as HTML for a notebook."""

import sys
import textwrap
import unicodedata
from typing import NamedTuple

from ...text import for_stdout, printable

WIDTH = 100


class Bullets(NamedTuple):
    title: str
    items: list[str]


Table = dict[str, list[str]]  # the cells under each heading
Block = str | Table | Bullets


class Summary(str):
    """The text of a summary. `parts` has its blocks by topic, and `_repr_html_()` is its HTML."""

    blocks: list[Block]
    parts: dict[str, list[Block]]

    @classmethod
    def of(cls, title: str, parts: dict[str, list[Block]]) -> "Summary":
        blocks = [title, *(block for part in parts.values() for block in part)]
        summary = cls("\n\n".join(map(_as_text, blocks)))
        summary.blocks, summary.parts = blocks, parts
        return summary

    def __str__(self) -> str:
        return for_stdout(super().__str__())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        # The classes stop a notebook from typesetting whatever lies between two dollar signs.
        parts = "\n".join(map(as_html, self.blocks))
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{parts}\n</div>'


def _printable(text: str) -> str:
    """Line breaks and terminal escapes in a user's text are shown, not obeyed."""
    return printable(text, longest=sys.maxsize)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)


def _wrapped(text: str, first: str = "") -> str:
    return textwrap.fill(
        _printable(text), WIDTH, initial_indent=first, subsequent_indent="  ",
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


def _as_text(block: Block) -> str:
    if isinstance(block, str):
        return _wrapped(block)
    if isinstance(block, Bullets):
        return "\n".join([block.title, *(_wrapped(item, "- ") for item in block.items)])
    columns: list[list[str]] = []
    for heading, cells in block.items():
        texts = [_printable(text) for text in (heading, *cells)]
        width = max(map(_width, texts))
        align = str.rjust if columns else str.ljust
        columns.append([align(text, width + len(text) - _width(text)) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def as_html(block: Block) -> str:
    from ...viz.explorer.markup import join, table, tag

    if isinstance(block, str):
        return tag("p", _printable(block))
    if isinstance(block, Bullets):
        items = (tag("li", _printable(item)) for item in block.items)
        return join([tag("h2", block.title), tag("ul", *items)])
    rows = zip(*block.values(), strict=True)
    return table([*map(_printable, block)], [[*map(_printable, row)] for row in rows])
