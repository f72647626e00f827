"""From the bytes of an xlsx, xls or ods workbook to a grid."""

import csv
import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ..text import quoted
from .cells import Texts
from .grid import Grid, check_bytes, check_cells
from .header_and_footnotes import figures_and_words
from .messages import Log, TableError
from .numerals import marks_in
from .words import UNCALCULATED

DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, SyntaxError)
ZIP, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how these files begin
COVER = re.compile(r"(?i)\W*(cover|title|read ?me|notes|about|contents|info|metadata|toc)\b.*")
# A formula, and its stored result. Programs that write formulas do not calculate them.
FORMULA = re.compile(
    rb"""<c r="([A-Z]+)(\d+)"(?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?"""
)
# The address of a cell with content. A cell that is only formatted closes itself: <c r="A1"/>.
FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>/]*>""")
CELL_WITHOUT_ADDRESS = re.compile(rb"<(?:\w+:)?c\b(?![^<>]*\br=)")
REPEATS = re.compile(rb"""[^>]*-repeated=["'](\d+)""")
SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d+)""")


def read_workbook(
    data: bytes, sheet: str | None, decimal: str | None, log: Log
) -> tuple[Grid, str | None]:
    """The sheet as a grid, and the decimal mark of the numbers that were typed in it as text."""
    try:
        parts = _unpack(data) if data.startswith(ZIP) else {}
        is_ods = "content.xml" in parts
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            chosen = _choose_sheet(book, sheet, not is_ods, log)
            check_cells(chosen.total_height * chosen.total_width, chosen.total_width)
            values = np.array(chosen.to_python(skip_empty_area=False), dtype=object, ndmin=2)
        if "xl/workbook.xml" in parts:
            values = _mark_uncalculated(values, parts, chosen.name)
    except DAMAGED as error:
        raise TableError(
            f"The file is not a readable xlsx, xls or ods workbook ({error}). Save it again as "
            "xlsx or CSV, with no password."
        ) from None

    for (top, left), (bottom, _) in [] if is_ods else chosen.merged_cell_ranges or []:
        if top < values.shape[0] and left < values.shape[1]:
            values[top : bottom + 1, left] = values[top, left]  # it labels each row that it spans

    # Stored numbers have no decimal mark, so they are written with that of the text cells.
    text_only = np.frompyfunc(lambda value: value if isinstance(value, str) else "", 1, 1)
    marks, _ = marks_in(text_only(values[:: 1 + len(values) // 1000]).T)
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(_as_text(values, decimal or "."))
    grid = Grid(text.getvalue().encode(), "\t", log)
    grid.lines = np.arange(1, len(grid.lines) + 1)  # a cell with two lines is still in one row
    return grid, decimal


def _mark_uncalculated(values: Texts, parts: dict[str, bytes], sheet: str) -> Texts:
    book, xml = parts["xl/workbook.xml"], b""
    entries = [e for e in ElementTree.fromstring(book).iterfind(".//*") if e.get("name") == sheet]
    for link in ElementTree.fromstring(parts.get("xl/_rels/workbook.xml.rels", b"")):
        if any(link.get("Id") in entry.attrib.values() for entry in entries):
            target = link.get("Target", "")
            xml = parts.get(target[1:] if target.startswith("/") else f"xl/{target}", b"")
    formulas = FORMULA.findall(xml)
    # XlsxWriter stores 0 for every result, and asks the spreadsheet to calculate them on opening.
    all_0 = b'fullCalcOnLoad="1"' in book and all(result == b"0" for *_, result in formulas)
    cells = [(int(row), _column_number(c)) for c, row, result in formulas if all_0 or not result]
    if cells:
        extra = np.maximum(np.max(cells, axis=0) - values.shape, 0)
        values = np.pad(values, [(0, extra[0]), (0, extra[1])], constant_values="")
        values[tuple(np.transpose(cells) - 1)] = UNCALCULATED
    return values


def _unpack(data: bytes) -> dict[str, bytes]:
    """The parts of a workbook, if it is within the limits. A tiny file can be huge once loaded:
    each sheet becomes a full rectangle, and each use of a shared text becomes a copy.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
            raise zipfile.BadZipFile("it is another kind of archive")
        check_bytes(sum(part.file_size for part in archive.infolist()))
        parts = {name: archive.read(name) for name in archive.namelist()}
    _check_repeats(parts.get("content.xml", b""))
    shared = b"".join(xml for name, xml in parts.items() if "sharedstrings" in name.lower())
    text_sizes = [len(text) for text in re.split(rb"</(?:\w+:)?si>", shared)]
    for xml in parts.values():
        height, width = _extent(xml)
        check_cells(height * width, width)
        uses = (int(use[1]) for use in SHARED_TEXT.finditer(xml))
        check_bytes(sum(text_sizes[use] for use in uses if use < len(text_sizes)))
    return parts


def _check_repeats(xml: bytes) -> None:
    """An ods workbook can write a row or a cell once, and say how many times it comes."""
    size = height = width = rows_so_far = 0
    for row in re.split(rb"<table:table-row\b", xml)[1:]:
        head, *cells = re.split(rb"<table:(?:covered-)?table-cell\b", row)
        n_rows, *n_cells = (int(n[1]) if (n := REPEATS.match(x)) else 1 for x in (head, *cells))
        rows_so_far += n_rows
        if filled := [i for i, cell in enumerate(cells) if b"value-type" in cell]:
            height, width = rows_so_far, max(width, sum(n_cells[: filled[-1] + 1]))
            size += n_rows * sum(
                n_cells[i] * len(re.sub(b"<.*?>", b"", b"<" + cells[i])) for i in filled
            )
        if b"</table:table>" in row:
            check_cells(height * width, width)
            height = width = rows_so_far = 0
    check_bytes(size)


def _extent(xml: bytes) -> tuple[int, int]:
    """The rows and columns of a sheet. Its own <dimension> also counts cells that are empty."""
    height, letters = 0, set()
    for cell in FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    width = max(map(_column_number, letters), default=0)
    if CELL_WITHOUT_ADDRESS.search(xml):  # some programs leave it to the order of the cells
        rows = re.split(rb"[<:]row\b", xml)[1:]
        numbers = (re.match(rb"""[^>]*\br=["'](\d+)""", row) for row in rows)
        height = max(height, len(rows), *(int(number[1]) for number in numbers if number))
        width = max(width, 0, *(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows))
    return height, width


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, merges: bool, log: Log
) -> CalamineSheet:
    """The sheet that was asked for, or the first visible one that is not a cover."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = ", ".join(quoted(sheet.name) for sheet in sheets)
    if wanted is not None:
        for sheet in sheets:
            if sheet.name.strip().casefold() == str(wanted).strip().casefold():
                return book.get_sheet_by_name(sheet.name, load_merged_cells=merges)
        raise TableError(f"The workbook has no sheet {wanted!r}. Its sheets are {names}.")

    best = None
    for sheet in sorted(sheets, key=lambda sheet: bool(COVER.fullmatch(sheet.name))):
        if sheet.visible == SheetVisibleEnum.Visible:
            found = book.get_sheet_by_name(sheet.name, load_merged_cells=merges)
            if best is None or _is_better(found, best):
                best = found
            if _has_figures(best):
                break
    if best is None:
        raise TableError(f"The workbook has no visible sheet. Pass sheet= with one of {names}.")
    if len(sheets) > 1:
        log.notes.append(f"Read the sheet {quoted(best.name)} of {names}. Pass sheet= for another.")
    return best


def _has_figures(sheet: CalamineSheet) -> bool:
    """Whether some column is mostly numbers or dates, which is not so on a cover sheet."""
    top = np.array(sheet.to_python(nrows=200), dtype=object, ndmin=2)
    if not top.size:
        return False
    _, figures, words = figures_and_words(_as_text(top, "."))
    most_words = words[len(top) // 2 :].sum(axis=0) + words.sum(axis=0) / 2
    return bool((figures.sum(axis=0) > most_words).any())


def _is_better(sheet: CalamineSheet, earlier: CalamineSheet) -> bool:
    """Whether a sheet is more likely to be the table than an earlier one that has no figures."""
    if min(earlier.height, earlier.width) < 2:
        return sheet.height > earlier.height or _has_figures(sheet)
    is_larger = sheet.height * sheet.width >= earlier.height * earlier.width
    return is_larger and _has_figures(sheet) and not COVER.fullmatch(sheet.name)


def _as_text(values: Texts, decimal: str) -> Texts:
    def written(value: object) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, float):
            text = repr(value).removesuffix(".0")
            if text[-4:-3] == "." and 1 <= abs(value) < 1000:
                text += "0"  # so that 1.234 can never be taken for thousands
            return text.replace(".", decimal)
        return str(value).replace("\0", "")

    return np.asarray(np.frompyfunc(written, 1, 1)(values))
