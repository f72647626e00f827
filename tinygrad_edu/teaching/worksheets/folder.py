"""The folder that `tinygrad-edu worksheet` writes."""

import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from ...files import whole_folder
from ...text import csv_text, for_excel
from ...viz.recording import Recording
from . import pages
from .problem import RECORD, Question, Worksheet, fields_of

SHEETS = "sheets"  # all that is in here may go to students


def contents(worksheet: Worksheet) -> dict[str, bytes]:
    """Each file, by its path in the folder."""
    pages.check_fits(worksheet)
    title, copies = worksheet.title, worksheet.copies
    recordings = [Recording(worksheet.problem.loss(copy.values)) for copy in copies]
    sheets = pages.sheets(worksheet, recordings)
    solutions = pages.solutions(worksheet, recordings)
    files = {
        RECORD: worksheet.as_json().encode(),
        "key.csv": _key(worksheet, recordings),
        "solutions.html": pages.page(f"Solutions to {title}", solutions),
        "print.html": pages.page(title, sheets),
    }
    for copy, sheet in zip(copies, sheets, strict=True):
        path = f"{SHEETS}/{worksheet.file_stem(copy, copy.student.name)}.html"
        files[path] = pages.page(f"{title}, copy {copy.number}", [sheet], can_save=True)
    return files


def _key(worksheet: Worksheet, recordings: list[Recording]) -> bytes:
    rows = []
    for copy, recording in zip(worksheet.copies, recordings, strict=True):
        found = {x.name: g for x, g in recording.gradients.items() if x.op is None}
        gradients = {Question(x, True, ()).heading: found[x] for x in copy.values if x in found}
        fields = (fields_of(*pair).items() for pair in (copy.values | gradients).items())
        written = {heading: f"{x + 0.0:.12g}" for heading, x in chain(*fields)}
        rows.append({"copy": copy.number, **copy.student._asdict(), **written})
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
