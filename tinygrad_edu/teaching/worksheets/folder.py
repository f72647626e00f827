"""The folder that `tinygrad-edu worksheet` writes."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ...files import whole_folder
from ...text import csv_text, for_excel
from . import pages
from .problem import RECORD, Worksheet, fields_of

SHEETS = "sheets"  # all that is in here may go to students


def contents(worksheet: Worksheet) -> dict[str, bytes]:
    """Each file, by its path in the folder."""
    title, sheets = worksheet.title, list(pages.sheets(worksheet))
    files = {
        RECORD: json.dumps(asdict(worksheet)).encode(),
        "key.csv": _key(worksheet),
        "solutions.html": pages.page(f"Solutions to {title}", pages.solutions(worksheet)),
        "print.html": pages.page(title, sheets),
    }
    for copy, sheet in zip(worksheet.copies, sheets, strict=True):
        path = f"{SHEETS}/{worksheet.file_stem(copy, copy.student.name)}.html"
        files[path] = pages.page(f"{title}, copy {copy.number}", [sheet], can_save=True)
    return files


def _key(worksheet: Worksheet) -> bytes:
    rows = []
    for copy, key in zip(worksheet.copies, worksheet.keys, strict=True):
        row: dict[str, object] = {"copy": copy.number, **copy.student._asdict()}
        gradients = {x.heading: g for x, g in key.items() if x.node in copy.values}
        for heading, array in (copy.values | gradients).items():
            row |= {field: f"{x + 0.0:.12g}" for field, x in fields_of(heading, array).items()}
        rows.append(row)
    return as_csv(rows, unless_empty=("name", "id"))


def as_csv(rows: list[dict[str, object]], unless_empty: tuple[str, ...]) -> bytes:
    headings = [x for x in rows[0] if x not in unless_empty or any(row[x] for row in rows)]
    return for_excel(csv_text([headings, *([row[x] for x in headings] for row in rows)]))


def check_is_new(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(
            f"{folder} exists already, and is never overwritten. Choose another name."
        )


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """All of it, or none of it."""
    with whole_folder(folder.resolve()) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
        check_is_new(folder)  # last, in case another run got there first
