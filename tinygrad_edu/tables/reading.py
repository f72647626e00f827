"""A file to a DataFrame: bytes, then a grid of rows, then the table's body, then typed columns."""

import gzip
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..files import PathLike
from . import grid
from .body import Body, read_body
from .cells import Cells
from .columns import DATE_NAME, ColumnReader
from .delimited import as_utf8, read_delimited
from .messages import Log, OpenQuestions, StrayCellWarning, TableError
from .new_rows import as_series, check_unit
from .options import Names, Options, chosen
from .records import Habits, Readings, readings_of
from .words import name_key
from .workbooks import XLS, ZIP, read_workbook


def read_table(
    path: PathLike, *, like: object = None, columns: Names | None = None, **options: Any
) -> pd.DataFrame:
    """Read a CSV or TSV file or a workbook. Options are needed only where a message asks for one.

    `columns` names the only ones to read. `like` is a fitted model or an earlier table, whose way
    of reading each column is used again. `as_is=True` finds the table and its number format, and
    changes nothing in it.

    For the form of the file: `separator`, `encoding`, `header` (the line of the names, or 0),
    `sheet`, `decimal`, `date_order` ("dmy", "mdy" or "ymd") and `first_year`. For its content:
    `missing_codes`; `skip_lines` and `keep_lines`; `replace={column: {cell: value}}`; and
    `gaps`, `keep`, `categorical`, `text`, `hours` and `minutes`, which each name columns.

    `attrs["notes"]` says what was skipped, merged or assumed, and `changes_of` picks out the
    changes. By column name, `attrs["strays"]` has a message where cells could not be read,
    `attrs["units"]` has the unit, and `attrs["readings"]` has the record of how it was read.
    """
    told, kept, log = Options(**options), readings_of(like), Log()
    if like is not None and not kept:
        raise TableError("like= takes a table from read_table, or a model that was fitted on one.")
    kept_loosely = {name_key(name): reading for name, reading in kept.items()}

    def wants_text(name: str, mark: str) -> bool:
        reading = kept_loosely.get(name_key(name), {})
        is_alike = (reading.get("kind", "number"), reading.get("decimal", mark)) == ("number", mark)
        is_told = "replace" in reading or name in (*told.named["text"], *told.named["replace"])
        return not is_alike or is_told or bool(DATE_NAME.search(name))

    body = _read(path, told, log, wants_text)
    names = list(body.columns)
    used = set(names if columns is None else chosen(columns, names))
    typed, readings, strays = {}, Readings(), {}
    for name in filter(used.__contains__, names):
        reading = kept.get(name) or kept_loosely.get(name_key(name), {})
        reader = ColumnReader(name, body.lines, told, body.habits, reading)
        values = as_series(reader.read(body.columns.pop(name)), reader.reading["kind"]).rename(name)
        typed[name], readings[name] = values, reader.reading
        check_unit(values, reader.reading, reading)
        log.notes += reader.log.notes
        log.changes += reader.log.changes
        log.doubts += reader.log.doubts
        if reader.log.doubts:  # in the draft, cells in doubt must not pass for empty ones
            typed[name] = values.where(~values.index.isin(reader.strays), values.ffill().bfill())
        elif len(reader.strays) and "gaps" not in reader.told:
            strays[name] = next(note for note in reader.log.notes if note.startswith("Could not"))
    units = {name: reading["unit"] for name, reading in readings.items() if "unit" in reading}
    table = pd.DataFrame(typed, copy=len(typed) > 50)  # pandas wants a wide table in one block
    table.attrs = {"notes": log.notes, "changes": log.changes, "strays": strays, "units": units}
    table.attrs["readings"] = readings
    if log.doubts:
        raise OpenQuestions(log.doubts, table)
    for message in strays.values():
        warnings.warn(message, StrayCellWarning, stacklevel=2)
    return table


def read_cells(path: PathLike, **options: Any) -> pd.DataFrame:
    """The rows and columns of `read_table`, with every cell as the text that was written.

    The index is each row's line in the file. `attrs` holds the "notes", the "header" as
    written, and the file's "habits", such as its decimal mark, which `type_column` falls back on.
    """
    log = Log()
    body = _read(path, Options(**options), log, None)
    if log.doubts:
        raise OpenQuestions(log.doubts)
    texts = {name: cells.texts for name, cells in body.columns.items() if isinstance(cells, Cells)}
    table = pd.DataFrame(texts, index=pd.Index(body.lines, name="line"), dtype=str)
    table.attrs = {"notes": log.notes, "header": body.header, "habits": body.habits}
    table.attrs["names"] = list(texts)
    return table


def _read(
    path: PathLike, options: Options, log: Log, wants_text: Callable[[str, str], bool] | None
) -> Body:
    data = _read_bytes(Path(path).expanduser())
    known = Habits(decimal=options.decimal) if options.decimal else Habits()
    if data.startswith((ZIP, XLS)):
        found, decimal = read_workbook(data, options.sheet, options.decimal, log)
        known = Habits(decimal=decimal, point_is_usual=False)
    elif options.sheet is not None:
        raise TableError("sheet= is for workbooks, and this file is not one. Leave it out.")
    else:
        data = as_utf8(data, options.encoding, log.notes)
        found = read_delimited(data, options.separator, log)
    return read_body(found, options, known, wants_text)


def _read_bytes(path: Path) -> bytes:
    grid.check_bytes(path.stat().st_size)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:  # a pipe or a packed file has no size to go by
            data: bytes = file.read(grid.MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"The file cannot be unpacked ({error}). Get a fresh copy.") from None
    grid.check_bytes(len(data))
    return data
