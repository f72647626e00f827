"""From the bytes of a CSV or TSV file to a grid."""

import csv
import io
import math
import re
from itertools import groupby, islice

import charset_normalizer
import numpy as np

from .grid import Grid, TableError, check_cells
from .numbers import table_decimal

# Left to choose among all code pages, the detector takes a lone ° for Chinese.
ENCODINGS = ["utf_16", "utf_8", "cp1252"]
# The comma loses a tie, because it is also common inside numbers and text.
SEPARATORS = "\t;|,"


def read_delimited(data: bytes, separator: str | None, encoding: str | None) -> Grid:
    text, notes = _decode(data, encoding)
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # a first line meant for Excel
        text, separator = text[hint.end() :], separator or hint[1]
    separator = separator or max(SEPARATORS, key=lambda mark: _evenness(text[:500_000], mark))
    check_cells(text.count(separator) + max(text.count("\n"), text.count("\r")))

    rows, lines = _split(text, separator)
    lengths = np.array([len(row) for row in rows], dtype=np.intp)
    width = int(lengths.max(initial=0))
    check_cells(len(rows) * width, width)
    for row in rows:
        row.extend([""] * (width - len(row)))
    cells = np.array(rows, dtype=object).reshape(len(rows), width)
    decimal = table_decimal(cells, separator if width > 1 else None)
    return Grid(cells, np.array(lines, dtype=np.intp), lengths, decimal, notes)


def _decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    names = [encoding.removesuffix("-sig")] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(data, cp_isolation=names, threshold=math.inf)
    match = max(matches, key=lambda m: "utf_8" in m.could_be_from_charset, default=None)
    if match is None or re.search("[\x01-\x08]", str(match)[:10_000]):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise TableError(
            f"The file is neither an xlsx workbook nor {expected} text. "
            "Save it as CSV in UTF-8, or pass encoding='cp1251' or whichever it is."
        )
    notes = []
    if not encoding and match.encoding == "cp1252" and not data.isascii():
        notes.append("Read the file as Windows-1252. If letters look wrong, pass encoding=.")
    return str(match).replace("\0", "").lstrip("\ufeff").rstrip("\x1a"), notes


def _evenness(text: str, separator: str) -> float:
    """How well a separator fits: its longest runs of split rows and of equally split rows."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        widths = [len(row) for row in islice(reader, 200) if "".join(row).strip()]
    except csv.Error:
        widths = []
    split = [len(list(run)) for is_split, run in groupby(widths, lambda n: n > 1) if is_split]
    equal = [len(list(run)) for width, run in groupby(widths) if width > 1]
    if not split or (widths[0] == 1 and max(split) == 1):
        return 0.5 if separator == "," else 0  # one column, in which a comma must be quoted
    return max(split) + max(equal)


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows that hold anything, and the line on which each starts."""
    # Without strict, one unclosed quote would swallow the rows that follow it.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows, lines, line = [], [], 1
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"The row on line {line} has an unmatched quote or an overlong cell ({error}). "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None
    return rows, lines
