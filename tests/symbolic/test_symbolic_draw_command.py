"""`tinygrad-edu draw`"""

import math
from xml.etree import ElementTree

import numpy as np
import pytest

from tinygrad_edu.cli import main
from tinygrad_edu.symbolic.parser import MAX_DEPTH, MAX_LENGTH, evaluate


def test_it_draws_and_derives(tmp_path, capsys):
    path = tmp_path / "g.svg"
    assert main(["draw", "sigmoid(w*x + b)", "w=2", "x=3", "b=-1", "-o", str(path)]) == 0
    slope = math.exp(-5) / (1 + math.exp(-5)) ** 2
    printed = capsys.readouterr().out
    drawn = "".join(ElementTree.parse(path).getroot().itertext())
    assert "∂f/∂w = f·(1 − f)·x" in printed
    for gradient in (3 * slope, 2 * slope, slope):
        assert f"= {gradient:.4g}\n" in printed
        assert f"{gradient:.4g}" in drawn


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["-log(p)", "p=0.25"], "∂f/∂p = −1/p"),
        (["x", "x=1"], "∂f/∂x = 1"),
        (["f*lambda", "f=1", "lambda=2", "--wrt", "lambda"], "with respect to lambda"),
        (["mean((m*x - y)^2)", "m=1", "x=[1, 2, 3]", "y=[3,5,6]"], "= 2·mean((m·x − y)·x)"),
        (["e^(2*x)", "x=0"], "= 2·exp(2·x)"),
    ],
)
def test_derivations(arguments, line, capsys):
    assert main(["draw", *arguments]) == 0
    assert f"{line}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x * 4", 13), ("x - 2 - 1", 0), ("12 / x / 2", 2), ("-x^2", -9), ("2^x^2", 512),
        ("x ** -1 * 6", 2), ("2 × x² − x·1e1 ÷ .5", -42), ("max(x, 4) + min(x)", 7),
        ("--+x", 3), ("ln(e) * x * cos(pi)", -3), (" x\n+ 1 ", 4),
    ],
)  # fmt: skip
def test_precedence_and_spellings(text, expected):
    assert evaluate(text, {"x": np.float64(3)}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["open('made', 'w')", "x=1"], "no function open"),
        (["x.real", "x=1"], "Found '.' at character 2"),
        (["x # + 1", "x=1"], "Found '#'"),
        (["2x", "x=1"], "as in 2*x"),
        (["sin x", "x=1"], "as in sin(x)"),
        (["(x", "x=1"], "ends where"),
        (["", "x=1"], "ends where"),
        (["sin(x, x)", "x=1"], "takes 1 argument"),
        (["x+" * MAX_LENGTH + "x", "x=1"], f"the limit is {MAX_LENGTH}"),
        (["(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH, "x=1"], "nested more than"),
        (["x*" + "-" * 400 + "x", "x=1"], "nested more than"),
        (["x*9^9^9^9", "x=1"], "not finite"),
        (["log(x)", "x=-1"], "log(-1) = nan"),
        (["x*y", "x=1"], "y has no value"),
        (["x", "x=1", "z=2"], "has no z"),
        (["x", "x=1", "x=2"], "given twice"),
        (["x", "x=1,5"], "with a point"),
        (["x", "x=nan"], "not a finite number"),
        (["x", "+", "1", "x=1"], "put the expression in quotes"),
        (["2*x", "x=[1,2]"], "sum(...)"),
        (["x", "x=1", "--wrt", "y"], "--wrt is one of x"),
        (["x", "x=1", "-o", "g.txt"], ".svg"),
    ],
)
def test_refusals(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["draw", *arguments]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out and not list(tmp_path.iterdir())
