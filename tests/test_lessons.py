"""The course, as a student gets it: installed from a wheel, and run as notebooks.

Each lesson prints what its text promises. Each exercise passes its solution, and passes neither
the untouched cell nor a likely mistake.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tinygrad_edu.teaching.course import lessons

ROOT = Path(__file__).parents[1]
TUTORIAL = "m = 11.054217552953, c = 1.939642955172"
OPTIMUM = "m = 17.0113636 and c = -31.2488636"

# Text that must be printed, or a pattern whose number must lie in a range.
EXPECTED = {
    "01": ["w: 30, x: 20, b: 10", "moves y 30.000 times", "2 * a + np.cos(a)"],
    "02": [f"By hand: {TUTORIAL}", f"By backprop: {TUTORIAL}", "2 * np.mean((m * height + c - w"],
    "03": ["Converged: False", "Standardise", "rate is too large", "Converged: True", OPTIMUM],
    "04": [
        (r"Without rooms: \S+ \S+ area (\d+)", 1925, 2075),
        (r"Without rooms: .*? \+/- (\d+)", 20, 30),
        (r"With rooms: .*? \+/- (\d+)", 100, 200),
        (r"district\[suburbs\] (-\d+)", -59_000, -41_000),
    ],
    "05": [
        "chance of 75%",
        "male: weight -2.4201",
        "people.T @ (tg.sigmoid(people @ weight + bias) - survived) / len(people)",
        "right for 67.7%",
        (r"falls on to (\S+)", 0.48, 0.495),
    ],
    "06": [
        "One neuron gives the chances [0.5 0.5 0.5 0.5]",
        "A hidden layer gives the chances [0. 1. 1. 0.]",
        (r"The neuron gets (\d+)%", 75, 94),
        (r"The net gets (\d+)%", 97, 100),
    ],
    "07": ["All 10 are right", "the local slope alone", "follows from your earlier slip"],
    "08": ["w: 15, x: 10", "The order of the pass", "learned XOR: 0.00 1.00 1.00 0.00"],
    "09": [
        "gradient = [ 0.705 -0.741 0.035] p - y = [ 0.705 -0.741 0.035]",
        (r"It reads ([\d.]+)%", 90, 100),
        (r"(\d+)% sure when it is right", 85, 100),
        (r"(\d+)% sure when it is wrong", 0, 75),
    ],
    "10": [
        (r"Descent ends with a loss of (\S+)", 2.44, 2.46),  # 50 × 0.963⁸⁰
        (r"Momentum ends with a loss of (\S+)", 0, 0.01),
        (r"Adam ends with a loss of (\S+)", 0, 0.5),
    ],
    "11": [
        (r"Left free: training loss ([\d.]+)", 0, 0.04),
        (r"Left free: .*? test loss (\S+)", 0.14, 1),
        (r"Stopped early: .*? test loss (\S+)", 0.08, 0.12),
        (r"Weight decay: .*? test loss (\S+)", 0.08, 0.12),
    ],
    "12": [
        (r"Spread 0.05: .*? with size (\S+)", 0, 1e-6),
        (r"Spread 0.25: .*? with size (\S+)", 0.3, 3),
        (r"Spread 1: .*? with size (\S+)", 1e5, 1e7),
        (r"Small weights: (\d+)%", 40, 60),
        "vanish",
        (r"He weights: (\d+)%", 90, 100),
        (r"with batch norm: (\d+)%", 90, 100),
    ],
    "13": [
        (r"plain net has 9,930 weights, and reads ([\d.]+)%", 50, 82),
        (r"convolutional net has 6,842 weights, and reads ([\d.]+)%", 88, 100),
    ],
    "14": [
        (r"Step 1 gets (\S+)", 0, 1e-4),
        (r"The RNN names the first symbol in (\d+)%", 0, 60),
        (r"The RNN .* Step 1 gets (\S+)", 0.01, 1),
        (r"The LSTM names the first symbol in (\d+)%", 95, 100),
    ],
    "15": [(r"Reversed ([\d.]+)%", 99, 100), "looks most at [5 4 3 2 1 0]"],
    "16": [
        (r"Counting pairs has a held-out loss of (\S+)", 2.3, 2.4),
        (r"The GPT has a held-out loss of (\S+)", 1.5, 2.15),  # far lower would mean that it peeks
    ],
    "17": [
        "right: True",
        "differences give 0.2.",
        "at 1 is -0.5",
        (r"fell from \S+ to (\S+)", 0, 0.01),
    ],
    "18": [
        "slope 12 and second derivative 12",
        OPTIMUM,
        "Step 5: bias 2.0438",
        "-2.4201 +/- 0.1404",
    ],
    "19": [
        TUTORIAL.replace(",", " and"),
        "new_m = m - lr * d_m",
        "With tg.where: 2 and 3",
        "m = 17.01 and c = -31.25",
    ],
}

# For each exercise: a part of its solution, and what a student might write in its place.
MISTAKES = {
    "1a": ("1e-6", "0.1"),
    "1b": (" + -12 * 1", ""),
    "2a": ("np.sign(error)", "error"),
    "2b": ("parameter.grad = 0", "pass"),
    "3a": ("0.5", "0.45"),
    "3b": ("axis=0", ""),
    "4a": ("model.intercept_ + ", ""),
    "4b": ("levels[1:]", "levels[:-1]"),
    "5a": ("1 - chance", "1"),
    "5b": ("(1 - male)", "male"),
    "6a": ("[1, -2]", "[1, -1]"),
    "6b": ("b1 @ W2 + b2", "b2"),
    "7a": (" + -10 * 0.5", ""),
    "7b": ("d_Z.sum(axis=0)", "d_Z"),
    "8a": ("reversed(order)", "order"),
    "8b": ("1 - t**2", "1 - self.data**2"),
    "9a": ("logits.max(axis=1, keepdims=True)", "logits.max()"),
    "9b": (" / len(X)", ""),
    "10a": ("1 / (1 - 0.95)", "1.95"),
    "10b": (" / (1 - 0.9**t)", ""),
    "11a": ("decay / 2", "decay"),
    "11b": (" / (1 - p)", ""),
    "12a": ("1 / n_in", "2 / n_in"),
    "12b": ("z.mean(axis=0)", "z.data.mean(axis=0)"),
    "13a": ("@ kernel", "@ kernel[::-1]"),
    "13b": ("upstream)\n", "upstream[::-1])\n"),
    "14a": ("h @ W", "W @ h"),
    "14b": ("upstream *= w", "pass"),
    "15a": ("-np.inf", "0"),
    "15b": ("20 *", "1 *"),
    "16a": ("-np.inf", "0"),
    "16b": ("piece[:, 1:]", "piece[:, :-1]"),
    "17a": ("g * b", "b"),
    "17b": ("self.slope * x", "0.25 * x"),
    "18a": ("slope(x) / bend(x)", "slope(x) * bend(x)"),
    "18b": ("2 /", "1 /"),
    "19a": ("tg.where(abs(error) < 1,", "tg.where(error < 1,"),
}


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


def mistaken_cells(solved):
    """Each answer with its mistake, and its check. Last first: one may use an earlier one."""
    for at, cell in reversed(list(enumerate(solved))):
        if answer_name(cell):
            right, wrong = MISTAKES[answer_name(cell)]
            assert right in cell.source + "\n"
            yield nbformat.v4.new_code_cell((cell.source + "\n").replace(right, wrong))
            yield nbformat.v4.new_code_cell(solved[at + 1].source)


def printed_by(cells, stream="stdout"):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join("".join(x.text for x in outputs if x.get("name") == stream).split())


def verdicts_in(cells):
    return dict(re.findall(r"Exercise (\w+): ([a-z ]+)\.", printed_by(cells)))


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_lesson(lesson, installed, tmp_path, monkeypatch):
    untouched, solved = (
        nbformat.read(installed / folder / f"{lesson.name}.ipynb", as_version=4)
        for folder in ("course", "course/solutions")
    )
    pairs = zip(untouched.cells, solved.cells, strict=True)
    assert [answer_name(a) for a, b in pairs if a.source != b.source] == lesson.exercises != []

    # One kernel does it all, as a student's would, so that the lesson trains its nets only once.
    absent = ["pandas", "scipy", "matplotlib", "safetensors"] if lesson.needs_only_numpy else []
    setup = nbformat.v4.new_code_cell(
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "import tinygrad_edu; print(tinygrad_edu.__file__)"
    )
    first = untouched.cells
    second = solved.cells[next(at for at, cell in enumerate(first) if answer_name(cell)) :]
    third = list(mistaken_cells(second))
    untouched.cells = [setup, *first, *second, *third]
    monkeypatch.setenv("PYTHONPATH", str(installed / "site"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(untouched, resources={"metadata": {"path": tmp_path}}).execute()

    assert str(installed) in printed_by([setup])
    assert verdicts_in(first) == dict.fromkeys(lesson.exercises, "not started")
    assert verdicts_in(second) == dict.fromkeys(lesson.exercises, "passed")
    assert verdicts_in(third) == dict.fromkeys(lesson.exercises, "not yet")
    assert "Warning" not in printed_by(first + second, "stderr")

    printed = printed_by(first + second)
    for expected in EXPECTED[lesson.name[:2]]:
        if isinstance(expected, str):
            assert expected in printed
        else:
            pattern, low, high = expected
            assert low <= float(re.search(pattern, printed)[1]) <= high
