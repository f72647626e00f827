"""`tinygrad-edu worksheet`: a different sheet for each student, with the key and solutions."""

import argparse
import sys
from itertools import zip_longest
from pathlib import Path

from ..engine import ops
from ..teaching.worksheets.choosing import choose
from ..teaching.worksheets.folder import SHEETS, check_is_new, contents, write_folder
from ..teaching.worksheets.problem import Copy, Student, Worksheet
from ..teaching.worksheets.roster import read_roster
from ..teaching.worksheets.setting import set_problem
from ..text import counted, printable, quoted
from .tabular import (
    LAYOUT,
    ROWS,
    add_reading_flags,
    check_files,
    errors_with_flags,
    options_of,
    with_flags,
)

USUAL_COPIES, MOST_COPIES = 30, 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("expression", help='such as "(w*x + b - y)^2", or a net such as 2-2-1')
    add("ranges", nargs="*", metavar="NAME=RANGE", help="such as w=-3..3 (the default) or x=2")
    add("-o", "--out", type=Path, required=True, metavar="FOLDER", help="a new one")
    add("--copies", type=int, help=f"default: one each, or {USUAL_COPIES}")
    add("--roster", metavar="FILE", help="a list or a spreadsheet of students")
    add("--names", metavar="COLUMN", help="the roster's column of names")
    add("--seed", type=int, default=0, help="another seed gives other numbers")
    add("--title", help="default: the name of the folder")
    activations = [x for x, op in ops.BUILT_IN.items() if op.activation and op.elementwise]
    add("--activation", choices=activations, help="of a net (default: relu)")
    add_reading_flags(parser, LAYOUT | ROWS)


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.out
    check_is_new(folder)
    problem, variables = set_problem(arguments.expression, arguments.ranges, arguments.activation)
    students = _students(arguments)
    count = (len(students) or USUAL_COPIES) if arguments.copies is None else arguments.copies
    if not 1 <= count <= MOST_COPIES:
        raise ValueError(f"A worksheet has from 1 to {MOST_COPIES:,} copies, not {count:,}.")
    if count < len(students):
        raise ValueError(f"The roster has {len(students)} students. Raise --copies, or omit it.")

    values, fineness = choose(problem, variables, count, arguments.seed)
    pairs = enumerate(zip_longest(values, students), 1)
    copies = [Copy(number, each, student or Student()) for number, (each, student) in pairs]
    title = printable(arguments.title or folder.resolve().name, 60)
    write_folder(folder, contents(Worksheet(title, problem, copies)))

    whose = f", from {quoted(students[0].name)} to {quoted(students[-1].name)}" if students else ""
    print(f"Made {counted(count, 'sheet')}{whose}.")
    if fineness:
        print(f"The ranges gave too few different sheets, so the numbers go in {fineness}.")
    print(
        f"For students: {folder / SHEETS} has a page each; {folder / 'print.html'} prints them all."
    )
    print(f"For you alone: {folder / 'key.csv'} and {folder / 'solutions.html'}.")


def _students(arguments: argparse.Namespace) -> list[Student]:
    if arguments.roster is None:
        if arguments.names:
            raise ValueError("--names chooses a column of the roster. Give --roster FILE too.")
        return []
    check_files([arguments.roster], [])
    options = options_of(arguments, LAYOUT | ROWS)
    with errors_with_flags():
        students, notes = read_roster(Path(arguments.roster), arguments.names, **options)
    for note in notes:
        print(f"{arguments.roster}: {with_flags(note)}", file=sys.stderr)
    return students
