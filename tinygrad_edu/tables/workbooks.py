"""From the bytes of an xlsx workbook to a grid."""

import io
import re
import zipfile
import zlib

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from .grid import Grid, TableError, check_bytes, check_cells, quote
from .numbers import table_decimal

# The address of a cell with content. A cell that is only formatted closes itself: <c r="A1"/>.
FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>/]*>""")
CELL_WITHOUT_ADDRESS = re.compile(rb"<(?:\w+:)?c\b(?![^<>]*\br=)")
SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d+)""")


def read_workbook(data: bytes, sheet: str | None, decimal: str | None) -> Grid:
    try:
        _check_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            chosen, notes = _choose_sheet(book, sheet)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise TableError(
            f"The file is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from None

    values = np.array(rows, dtype=object, ndmin=2)
    for (top, left), (bottom, _) in chosen.merged_cell_ranges or []:
        if top < values.shape[0] and left < values.shape[1]:
            values[top : bottom + 1, left] = values[top, left]  # it labels each row that it spans

    # Stored numbers have no decimal mark, so they are written with that of the text cells.
    text_only = np.frompyfunc(lambda value: value if isinstance(value, str) else "", 1, 1)
    decimal = decimal or table_decimal(text_only(values), None, strict=True)
    cells = np.frompyfunc(lambda value: _as_text(value, decimal or "."), 1, 1)(values)
    used = np.flatnonzero([bool("".join(row).strip()) for row in cells])
    return Grid(cells[used], used + 1, np.full(len(used), cells.shape[1]), decimal, notes)


def _check_size(data: bytes) -> None:
    """A tiny file can be huge once loaded: each sheet becomes a full rectangle, and each use of
    a shared text becomes a copy.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it is another kind of archive")
        check_bytes(sum(part.file_size for part in archive.infolist()))
        parts = archive.namelist()
        shared = b"".join(archive.read(part) for part in parts if "sharedstrings" in part.lower())
        text_sizes = [len(text) for text in re.split(rb"</(?:\w+:)?si>", shared)]
        for part in parts:
            xml = archive.read(part)
            height, width = _extent(xml)
            check_cells(height * width, width)
            uses = (int(use[1]) for use in SHARED_TEXT.finditer(xml))
            check_bytes(sum(text_sizes[use] for use in uses if use < len(text_sizes)))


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


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet that was asked for, or the first visible one that could hold a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = ", ".join(quote(sheet.name) for sheet in sheets)
    if wanted is not None:
        for sheet in sheets:
            if sheet.name.strip().casefold() == str(wanted).strip().casefold():
                return book.get_sheet_by_name(sheet.name, load_merged_cells=True), []
        raise TableError(f"The workbook has no sheet {wanted!r}. Its sheets are {names}.")

    best = None
    for sheet in sheets:
        if sheet.visible == SheetVisibleEnum.Visible:
            found = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
            if found.height > 1 and found.width > 1:
                best = found
                break
            if best is None or found.height > best.height:
                best = found
    if best is None:
        raise TableError(f"The workbook has no visible sheet. Pass sheet= with one of {names}.")
    note = f"Read the sheet {quote(best.name)} out of {names}. Pass sheet= for another."
    return best, [note] if len(sheets) > 1 else []


def _as_text(value: object, decimal: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(value).replace("\0", "")
