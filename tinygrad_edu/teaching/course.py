"""Lessons, ours or a teacher's: their format, and the part of one that a student is given."""

import os
import re
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..files import write_whole
from ..text import counted, quoted

# A wheel holds examples/ under the name lessons/ (see setup.py). A clone has it where it is.
PACKAGE = Path(__file__).parents[1]
FOLDER = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent / "examples"

# Whatever looks like a heading starts a cell, and must then be a heading that we know. So a slip
# in `# %% Solution 1a` is refused, and does not publish the solution.
CELL_START = re.compile(r"^(?=[ \t]*#[ \t]*%%)", re.MULTILINE)
HEADING = re.compile(
    r"# %%(?: \[(?P<text>markdown)\]| (?P<kind>Answer|Solution|Hidden) (?P<exercise>\w+))?"
    r"(?: points=(?P<points>\d+(?:\.\d+)?))?"
)
JUPYTEXT_HEADER = re.compile(r"\A# ---\n.*?# ---\n", re.DOTALL)
CHECK = re.compile(r"""^ *with exercise\(\s*["'](\w+)["']""", re.MULTILINE)
BY_HAND = re.compile(r"^ *with .*\bno_autodiff\(\)", re.MULTILINE)
LINK = re.compile(r"\]\((?:\./)?([^/:()]+)\.py\)")  # in Markdown, to a lesson in the same folder
FOLDED = {"jupyter": {"source_hidden": True}}
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Cell:
    kind: str  # markdown, code, answer or check; or, kept from students, solution or hidden
    source: str
    exercise: str = ""
    points: float = 1


class Lesson:
    """A script in percent format, as docs/own-lessons.md describes it.

    An answer is known by the name of its exercise, whatever its place or the text round it.
    """

    def __init__(self, name: str, source: str, week: str = "") -> None:
        self.name, self.week = name, week  # such as 01_chain_rule, and "Week 1: Gradients"
        self.source = JUPYTEXT_HEADER.sub("", source.replace("\r\n", "\n"))
        self.cells = [self._cell(part) for part in CELL_START.split(self.source) if part.strip()]
        self.points = {x.exercise: x.points for x in self.cells if x.kind == "answer"}
        self.exercises = [x.exercise for x in self.cells if x.kind == "answer"]
        self.solutions = {x.exercise: x.source for x in self.cells if x.kind == "solution"}
        checks = [x for x in self.cells if x.kind in ("check", "hidden")]
        self.by_hand = {x.exercise for x in checks if BY_HAND.search(x.source)}

        text = "\n".join(x.source for x in self.cells if x.kind == "markdown")
        if not (title := re.search(r"(?m)^# +(.+)", text)):
            raise ValueError(
                f"{name}.py has no title. Start it with `# %% [markdown]`, `# # Title`."
            )
        self.title = title[1]
        checked = {*CHECK.findall(self.source), *(x.exercise for x in checks)}
        for each in filter(None, (x.exercise for x in self.cells if x.kind != "check")):
            if self.exercises.count(each) != 1:
                raise ValueError(f"{name}.py needs exactly one cell `# %% Answer {each}`.")
            if each not in checked:
                raise ValueError(f'{name}.py needs a check: `with exercise("{each}"):`.')
        if len(self.solutions) < sum(x.kind == "solution" for x in self.cells):
            raise ValueError(f"{name}.py has two solutions to one exercise. Join them in one cell.")

    def _cell(self, text: str) -> Cell:
        first, _, rest = (text if CELL_START.match(text) else f"# %%\n{text}").partition("\n")
        source, heading = rest.strip("\n"), HEADING.fullmatch(first.rstrip())
        if not heading or (heading["points"] and heading["kind"] != "Answer"):
            raise ValueError(
                f"{self.name}.py has the heading {quoted(first)}. Write `# %%`, alone or with one "
                "of `[markdown]`, `Answer 1a`, `Answer 1a points=2`, `Solution 1a` or `Hidden 1a`."
            )
        if heading["text"]:
            return Cell("markdown", re.sub(r"(?m)^# ?", "", source))
        if kind := heading["kind"]:
            return Cell(kind.lower(), source, heading["exercise"], float(heading["points"] or 1))
        check = CHECK.search(source)
        return Cell("check", source, check[1]) if check else Cell("code", source)

    def summary(self) -> str:
        """So that its writer can see that each cell was taken as they meant it."""
        hidden = sum(cell.kind == "hidden" for cell in self.cells)
        return (
            f"{self.name}: {counted(len(self.points), 'exercise')} out of "
            f"{sum(self.points.values()):g}. Kept from students: "
            f"{counted(len(self.solutions), 'solution')} and {counted(hidden, 'hidden check')}."
        )

    def shown(self, solved: bool = False) -> list[Cell]:
        """What a student sees. Both the site and the notebooks are made from this alone."""
        answers = self.solutions if solved else {}
        return [
            replace(x, source=answers.get(x.exercise, x.source)) if x.kind == "answer" else x
            for x in self.cells
            if x.kind not in ("solution", "hidden")
        ]

    def notebook(self, solved: bool = False) -> str:
        """The text of its .ipynb file."""
        v4: Any = import_module("nbformat.v4")  # which has no types, and is not in the browser
        notebook = v4.new_notebook(metadata={"kernelspec": KERNEL, "lesson": self.name})
        for cell in self.shown(solved):
            if cell.kind == "markdown":
                notebook.cells.append(v4.new_markdown_cell(LINK.sub(r"](\1.ipynb)", cell.source)))
            else:
                notes = {"answer": {"title": f"Answer {cell.exercise}"}, "check": FOLDED}
                metadata = notes.get(cell.kind, {})
                notebook.cells.append(v4.new_code_cell(cell.source, metadata=metadata))
        return str(v4.writes(notebook))


def lessons(folder: Path = FOLDER) -> list[Lesson]:
    """Every lesson in `folder`: those in its plan, and then the rest by name."""
    paths = {path.stem: path for path in sorted(folder.glob("[!._]*.py"))}
    weeks, found = _plan(folder / "README.md"), []
    for path in filter(None, map(paths.get, weeks | paths)):
        # Our own solutions are kept apart, so that a lesson can be read and run as a script.
        files = filter(Path.exists, [path, folder / "solutions" / path.name])
        found.append(Lesson(path.stem, "\n".join(map(_read, files)), weeks.get(path.stem, "")))
    if not found:
        raise FileNotFoundError(f"{folder} is not a folder of lessons. Each is a .py file.")
    return found


def _plan(path: Path) -> dict[str, str]:
    """The week of each lesson that a table links to. The row's other cells name the week."""
    weeks = {}
    for row in re.findall(r"(?m)^\|(.+)\|", _read(path) if path.exists() else ""):
        week = ": ".join(x.strip() for x in row.split("|") if not LINK.search(x))
        for name in LINK.findall(row):
            weeks[unquote(name)] = f"Week {week}" if week[:1].isdigit() else week
    return weeks


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{path} is not in UTF-8. Save it again, as UTF-8.") from None


def write_if_absent(notebook: str, path: Path) -> bool:
    """Write the notebook, unless something has its name already: that may be a student's work."""
    if os.path.lexists(path):
        return False
    write_whole(path, notebook.encode())
    return True
