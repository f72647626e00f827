"""`tinygrad-edu mark`: marks and feedback for what a class handed in."""

import argparse
import os
import sys
from pathlib import Path

from ..files import check_writable, write_whole
from ..teaching.worksheets.folder import check_is_new, write_folder
from ..teaching.worksheets.hand_ins import Reader
from ..teaching.worksheets.problem import Worksheet
from ..teaching.worksheets.results import Results
from ..text import for_excel
from .tabular import LAYOUT, add_reading_flags, errors_with_flags, options_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="the one that `tinygrad-edu worksheet` made")
    add("answers", type=Path, nargs="+", help="saved sheets, a folder of them, or spreadsheets")
    add("-o", "--out", type=Path, metavar="CSV", help="default: FOLDER/marks.csv")
    add("--reveal", action="store_true", help="put the answers in the feedback")
    add_reading_flags(parser, LAYOUT)


def run(arguments: argparse.Namespace) -> None:
    worksheet = Worksheet.from_folder(arguments.folder)
    table = arguments.out or arguments.folder / "marks.csv"
    if table.suffix.lower() != ".csv":
        raise ValueError(f"Marks are written as CSV, so end {table} in .csv.")
    feedback, summary = (table.with_name(f"{table.stem}-{x}") for x in ("feedback", "summary.txt"))
    for path in (table, summary):
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists, and is never overwritten. Give another --out.")
        check_writable(path)
    check_is_new(feedback)

    reader = Reader(worksheet, **options_of(arguments, LAYOUT))
    with errors_with_flags():
        hand_ins = list(reader.read(arguments.answers))
    for note in reader.notes:
        print(note, file=sys.stderr)
    if not hand_ins:
        raise ValueError("\n".join(["There are no answers to mark.", *reader.unmarked[:10]]))
    results = Results(worksheet, hand_ins, arguments.reveal)
    text = results.summary(reader.unmarked)
    write_folder(feedback, results.feedback())
    write_whole(table, results.table())
    write_whole(summary, for_excel(text))
    print(f"{text}\nThe marks are in {table}, and each student's feedback is in {feedback}.")
