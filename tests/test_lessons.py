"""Every lesson runs, and prints what its text promises."""

import re
import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

LESSONS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
TUTORIAL = "m = 11.054217552953, c = 1.939642955172"
OPTIMUM = "m = 17.0113636 and c = -31.2488636"

# Text that must be printed, or a pattern whose number must lie in a range.
EXPECTED = {
    "01": ["w: 30, x: 20, b: 10", "moves y 30.000 times", "2 * a + np.cos(a)"],
    "02": [f"By hand: {TUTORIAL}", f"By backprop: {TUTORIAL}", "2 * np.mean((m * height + c - w"],
    "03": ["Converged: False", "Standardise", "rate is too large", "Converged: True", OPTIMUM],
    "04": [
        (r"Without rooms: \S+ \S+ area (\d+)", 1925, 2075),
        (r"Without rooms: .*? ± (\d+)", 20, 30),
        (r"With rooms: .*? ± (\d+)", 100, 200),
        (r"district\[suburbs\] (-\d+)", -59_000, -41_000),
    ],
    "05": ["chance of 75%", "male: weight -2.4201", "- y) / 2201", "right for 67.7%"],
    "06": [
        "One neuron gives the chances [0.5 0.5 0.5 0.5]",
        "A hidden layer gives the chances [0. 1. 1. 0.]",
        (r"The neuron gets (\d+)%", 75, 94),
        (r"The net gets (\d+)%", 97, 100),
    ],
    "07": [(r"One layer reads ([\d.]+)%", 50, 90), (r"A hidden layer reads ([\d.]+)%", 90, 100)],
    "08": [(r"sigmoid layers: (\d+)%", 40, 60), "vanish", (r"relu layers: (\d+)%", 90, 100)],
    "09": [
        "right: True",
        "differences give 0.2.",
        "at 1 is -0.5",
        (r"fell from \S+ to (\S+)", 0, 0.01),
    ],
    "10": ["slope 12 and second derivative 12", OPTIMUM, "Step 5: bias 2.0438", "-2.4201 ± 0.1404"],
    "11": [
        TUTORIAL.replace(",", " and"),
        "new_m = m - lr * d_m",
        "With tg.where: 2 and 3",
        "m = 17.01 and c = -31.25",
    ],
    "12": [(r"Reversed ([\d.]+)%", 99, 100), "looks most at [5 4 3 2 1 0]"],
}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_lesson(lesson, tmp_path, monkeypatch, capsys):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(lesson))
    plt.close("all")
    printed = " ".join(capsys.readouterr().out.split())
    for expected in EXPECTED[lesson.name[:2]]:
        if isinstance(expected, str):
            assert expected in printed
        else:
            pattern, low, high = expected
            assert low <= float(re.search(pattern, printed)[1]) <= high
