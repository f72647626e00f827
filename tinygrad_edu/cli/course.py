"""`tinygrad-edu course`: the lessons, as notebooks."""

import argparse
from pathlib import Path

from ..teaching.course import Lesson, lessons, write_if_absent
from ..text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="for the notebooks; none is ever overwritten")
    add("--solutions", action="store_true", help="also write them solved, into FOLDER/solutions")
    add_lessons(parser)


def add_lessons(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lessons", type=Path, metavar="FOLDER", help="yours, in place of ours")


def own_lessons(folder: Path, out: Path | None) -> list[Lesson]:
    """`out` is to be given to students."""
    folder = folder.expanduser()
    if out and folder.resolve().is_relative_to(out.resolve()):
        raise ValueError(f"Students are to get {out}, and your solutions are in it. Move them out.")
    course = lessons(folder)
    print(*(lesson.summary() for lesson in course), sep="\n")
    return course


def run(arguments: argparse.Namespace) -> None:
    out = arguments.folder.expanduser()
    course = own_lessons(arguments.lessons, out) if arguments.lessons else lessons()
    folders = [out, out / "solutions"] if arguments.solutions else [out]
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise OSError(f"{folder} is a file. Move it, or name another folder.")

    kept = 0
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        written = sum(
            write_if_absent(each.notebook(solved=folder != out), folder / f"{each.name}.ipynb")
            for each in course
        )
        kept += len(course) - written
        print(f"Wrote {counted(written, 'notebook')} to {folder}")
    if kept:
        print(f"Left {counted(kept, 'notebook')} untouched. For a fresh copy, rename the old one.")
    print("Open the folder in Jupyter or VS Code. To get Jupyter: pip install jupyterlab")
