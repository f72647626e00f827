"""Small runs of benchmarks/marking.py, whose students do their own arithmetic."""

import runpy
from pathlib import Path

import numpy as np
import pytest

simulated = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "marking.py"))


@pytest.mark.parametrize(
    "setting", [["(relu(w*x + b) - y)^2"], ["(sigmoid(w*x) / u - y)^2"], ["2-2-1", "tanh"]]
)
@pytest.mark.slow
def test_a_class_is_marked_fairly(setting):
    faults, shares = simulated["a_class"](setting, copies=2, seed=3)
    assert set(faults) - {"a second slip undid the first"} == {"honest sheets"}
    assert np.mean(shares.pop("copied")) <= 0.25
    assert max(shares["0"] + shares["1"]) <= 0.2


def test_half_double_and_minus_do_not_pass():
    counts = +simulated["random_problems"](8, seed=3)
    assert set(counts) - {"passed, as rounding allows"} == {"problems", "wrong answers"}
