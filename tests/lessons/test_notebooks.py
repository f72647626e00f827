"""The course, as a student gets it: installed from a wheel, and run as notebooks.

Each lesson prints what its text promises. Each exercise passes its solution, and passes neither
the untouched cell nor a likely mistake.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from a_student import broken_claims, steps
from nbclient import NotebookClient

from tinygrad_edu.teaching.course import lessons

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package from a wheel in site/, and the notebooks that it wrote in course/."""
    folder, source = tmp_path_factory.mktemp("student"), tmp_path_factory.mktemp("source")
    for name in ("tinygrad_edu", "examples"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(folder / "site")}
        subprocess.run([sys.executable, "-m", *arguments], cwd=folder, env=environment, check=True)

    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    python("pip", "wheel", *offline, source)
    shutil.rmtree(source)
    python("pip", "install", *offline, "--no-compile", "--target", "site", *folder.glob("*.whl"))
    python("tinygrad_edu", "course", "course", "--solutions")
    return folder


def answer_name(cell):
    return cell.metadata.get("title", "").removeprefix("Answer ")


def printed_by(cells, stream="stdout"):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join("".join(x.text for x in outputs if x.get("name") == stream).split())


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_lesson(lesson, installed, tmp_path, monkeypatch):
    untouched, solved = (
        nbformat.read(installed / folder / f"{lesson.name}.ipynb", as_version=4)
        for folder in ("course", "course/solutions")
    )
    pairs = zip(untouched.cells, solved.cells, strict=True)
    assert [answer_name(a) for a, b in pairs if a.source != b.source] == lesson.exercises != []

    shown = [cell.source for cell in lesson.shown() if cell.kind != "markdown"]
    assert [cell.source for cell in untouched.cells if cell.cell_type == "code"] == shown

    # One kernel does it all, as a student's would, so that the lesson trains its nets only once.
    sources, attempts = zip(*steps(lesson), strict=True)
    where = "import tinygrad_edu; print(tinygrad_edu.__file__)"
    setup, *cells = untouched.cells = list(map(nbformat.v4.new_code_cell, [where, *sources]))
    monkeypatch.setenv("PYTHONPATH", str(installed / "site"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(untouched, resources={"metadata": {"path": tmp_path}}).execute()

    assert str(installed) in printed_by([setup])
    done = list(zip(cells, attempts, strict=True))
    for cell, attempt in done:
        if attempt:
            attempt.assert_got(printed_by([cell]))
    right = [cell for cell, attempt in done if not attempt or attempt.what.endswith("solved")]
    assert "Warning" not in printed_by(right, "stderr")
    assert broken_claims(lesson, printed_by(right)) == []
