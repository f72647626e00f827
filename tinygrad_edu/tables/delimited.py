"""From the bytes of a CSV, TSV or other text file to a grid."""

import codecs
import csv
import io
import math
import re
from itertools import groupby, islice, pairwise

import numpy as np

from .cells import Cells
from .dates import Dates
from .grid import Grid
from .messages import Log, TableError
from .numerals import Numbers

# Left to choose among all code pages, the detector takes a lone ° for Chinese.
ENCODINGS = ["utf_16", "utf_8", "cp1252"]
# The comma loses a tie, because it is also common inside numbers and text.
SEPARATORS = "\t;|,"
SAMPLE_BYTES = 500_000
OWN_SEPARATOR = "\x1f"  # for text that is rewritten here: no cell holds this character


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    import charset_normalizer

    try:
        names = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else ENCODINGS
    except LookupError:
        raise TableError(f"encoding={encoding!r} is unknown. Give one such as 'cp1251'.") from None
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=names, threshold=math.inf, preemptive_behaviour=False
    )
    match = max(matches, key=lambda m: "utf_8" in m.could_be_from_charset, default=None)
    if match is None or re.search("[\x01-\x08]", str(match)[:10_000]):
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise TableError(
            f"The file is neither a workbook nor {expected} text. "
            "Save it as CSV in UTF-8, or pass encoding='cp1251' or whichever it is."
        )
    if not encoding and match.encoding == "cp1252" and not data.isascii():
        notes.append("Read the file as Windows-1252. If letters look wrong, pass encoding=.")
    text = data if match.encoding == "utf_8" else str(match).encode()
    return text.replace(b"\0", b"").removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a")


def read_delimited(data: bytes, separator: str | None, log: Log) -> Grid:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise TableError(f"separator= must be one character, 'tab' or 'space', not {separator!r}.")
    if hint := re.match(rb'"?sep=([ -~\t])"?(?=[\r\n])', data):  # a first line meant for Excel
        data, separator = data[hint.end() :], separator or hint[1].decode()

    if separator is None:
        sample = data[:SAMPLE_BYTES].decode(errors="ignore")
        scores = {mark: _evenness(sample, mark) for mark in SEPARATORS}
        separator = max(scores, key=lambda mark: scores[mark])
        if _is_lined_up(sample, separator, scores[separator]):
            separator = " "
        elif separator == "," and _is_one_column_of_numbers(sample):
            log.notes.append("Read one column. If commas separate its cells, pass separator=.")
            separator = "\t"
    if separator == " ":
        log.notes.append("Split the lines at their spaces. If that is wrong, pass separator=.")
        data, separator = _split_at_spaces(data.decode()).encode(), OWN_SEPARATOR
    elif not separator.isascii():  # pandas splits at single bytes
        text = re.sub(f'("[^"]*")|{separator}', lambda m: m[1] or OWN_SEPARATOR, data.decode())
        data, separator = text.encode(), OWN_SEPARATOR
    return Grid(data, separator, log)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [row for row in islice(reader, 200) if "".join(row).strip()]
    except csv.Error:
        return []


def _evenness(text: str, separator: str) -> float:
    """How well a separator fits: its longest runs of split rows and of equally split rows."""
    widths = [len(row) for row in _first_rows(text, separator)]
    split = [len(list(run)) for is_split, run in groupby(widths, lambda n: n > 1) if is_split]
    equal = [len(list(run)) for width, run in groupby(widths) if width > 1]
    if not split or (widths[0] == 1 and max(split) == 1):
        return 0.5 if separator == "," else 0  # one column, in which a comma must be quoted
    return max(split) + max(equal)


def _is_one_column_of_numbers(text: str) -> bool:
    """Whether one name stands above cells such as 1,5. With one column, nothing quotes them."""
    name, *lines = text.strip().splitlines()[:200] or [""]
    if "," in name or "," not in "".join(lines):
        return False
    cells = Cells(np.array(lines, dtype=object))
    return not cells.words(Numbers(cells).found).any()


def _is_lined_up(text: str, rival: str, its_evenness: float) -> bool:
    """Whether spaces split the text into columns. "5 kg", "1 200" and "Ann Lee" are one cell."""
    lines = [line.strip() for line in text.splitlines()[:200] if line.strip()]
    lower = lines[len(lines) // 2 :]
    if len(lines) < 2 or any(" " not in line and "\t" not in line for line in lower):
        return False
    if rival not in lines[0] + "," and all(rival in line for line in lines[-3:]):
        return False  # only an instrument's settings are lined up, above the table
    split = _split_at_spaces("\n".join(text.splitlines()[:200]))
    if _evenness(split, OWN_SEPARATOR) <= max(its_evenness, len(lines)):
        return False
    has_wide_gaps = all("  " in line for line in lower)
    if its_evenness > len(lines) and not (has_wide_gaps and rival not in lines[0]):
        return False
    if has_wide_gaps or " " not in lines[0]:
        return has_wide_gaps
    last_row = Cells(np.array(_first_rows(split, OWN_SEPARATOR)[-1], dtype=object))
    whole_lines = Cells(np.array(lower, dtype=object))
    is_one_cell = (Numbers(whole_lines).found | Dates(whole_lines).found).all()
    return bool(Numbers(last_row).found.any() and not is_one_cell)


def _split_at_spaces(text: str) -> str:
    """The text split in the most even of three ways: at every gap, at wide gaps, or at the
    places where all the lines have a gap, which is the only way to tell which cell is empty."""
    lines = [line.rstrip() for line in text.expandtabs().splitlines()]
    ways = [
        [re.findall(cell, line) for line in lines]
        for cell in (r'"[^"]*"(?!\S)|\S+', r"\S+(?: \S+)*")
    ]
    # A title comes before the first line of several cells, and need not be lined up.
    top = next((row for row, cells in enumerate(ways[1]) if len(cells) > 1), len(lines))
    inked = bytearray(b" " * max(map(len, lines), default=0))
    for start, end in {word.span() for line in lines[top:] for word in re.finditer(r"\S+", line)}:
        inked[start:end] = b"x" * (end - start)
    cuts = list(pairwise([*(word.start() for word in re.finditer(b"x+", inked)), None]))
    ways.append(ways[1][:top] + [[line[a:b].strip() for a, b in cuts] for line in lines[top:]])

    for rows in ways[:2]:
        for names, below in pairwise(rows[:200]):  # NumPy writes the names as a comment
            if names[:1] == ["#"] != below[:1] and len(names) == len(below) + 1:
                del names[0]
        # R and pandas write no name above the names of the rows.
        if len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and lines[0].startswith((" ", '"')):
            rows[0].insert(0, "")

    def fit(rows: list[list[str]]) -> tuple[int, int]:
        """The longest run of equally split rows, and their width if the columns are sound."""
        runs = [list(run) for width, run in groupby(filter(any, rows), len) if width > 1]
        head, *body = max(runs, key=len, default=[[]])
        is_sound = all(head[1:]) and all(map(any, zip(*body, strict=True)))
        return len(body), len(head) * is_sound

    return "\n".join(map(OWN_SEPARATOR.join, max(ways, key=fit)))
