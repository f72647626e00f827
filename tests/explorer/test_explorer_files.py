"""What is in the explorer's file. None of this needs a browser."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.viz.explorer import walk
from tinygrad_edu.viz.explorer.edge_terms import Working
from tinygrad_edu.viz.recording import Recording


def test_sizes(height_loss, moons_run, tmp_path):
    for subject, limit in [(height_loss, 300_000), (moons_run, 3_000_000)]:
        tg.explore(subject, tmp_path / "page.html")
        assert (tmp_path / "page.html").stat().st_size < limit


def test_a_large_array_does_not_swell_the_page():
    html = tg.explore(tg.Parameter(np.ones((1000, 1000))).sum()).html
    assert len(html) < 300_000
    assert "of its 1,000,000 numbers" in html


def test_exploring_changes_nothing(height_loss, moons_run):
    before = moons_run.model.state_dict()
    assert tg.explore(height_loss).html == tg.explore(height_loss).html
    tg.explore(moons_run)
    assert all(node.grad is None for node in tg.engine.ancestors(height_loss))
    np.testing.assert_equal(moons_run.model.state_dict(), before)


@pytest.mark.filterwarnings("ignore::tinygrad_edu.BroadcastWarning")
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=4)
@given(data=st.data())
@pytest.mark.slow
def test_every_op_can_be_walked_through(name, data):
    call = data.draw(CASES[name])
    args = [tg.Tensor(x, np.asarray(x).dtype.kind == "f") for x in call.args]
    loss = (call.function(*args) * tg.Value(1)).sum()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            walk, "pictures", lambda scenes: [""] * len(scenes)
        )  # layout is slow, and tested elsewhere
        assert "All the gradients are known" in tg.explore(loss).html
    recording = Recording(loss)
    for step in recording.steps.values():  # the terms on a card add up to what the engine found
        if np.size(step.contribution) and np.isfinite(step.contribution).all():
            with np.errstate(all="ignore"):
                terms = Working(recording, *step[:2]).terms
            assert terms.sum() == pytest.approx(np.ravel(step.contribution)[0], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "columns", "classes", "title"),
    [
        (lambda: nn.Neuron(1), 1, 0, "The fit"),
        (lambda: nn.Neuron(1, "sigmoid"), 1, 2, "The fit"),
        (lambda: nn.MLP([3, 4, 1]), 3, 0, "Predictions against targets"),
        (lambda: nn.MLP([2, 4, 3]), 2, 3, "Decision boundary"),
        (lambda: nn.MLP([1, 4, 3]), 1, 3, "The fit"),
        (lambda: nn.MLP([5, 40, 8], dtype=np.float32), 5, 8, "Predictions of y"),
    ],
)
def test_the_chart_suits_the_model(model, columns, classes, title):
    X = np.random.default_rng(0).normal(size=(40, columns))
    y = np.arange(40) % classes if classes else X.sum(axis=1)
    assert f"<h2>{title}</h2>" in tg.explore(tg.fit(model(), X, y, epochs=3, validation=0.2)).html


def test_several_targets_have_a_chart():
    t = np.linspace(0, 6, 60)
    history = tg.fit(nn.MLP([1, 4, 2]), t, np.c_[np.sin(t), np.cos(t)], epochs=3)
    assert "Each dot is one output of a row." in tg.explore(history).html


def test_bad_input(height_loss, tmp_path):
    with pytest.raises(TypeError, match=r"not its \.data"):
        tg.explore(height_loss.item())
    with pytest.raises(ValueError, match=r"End the name in \.html"):
        tg.explore(height_loss, tmp_path / "notes.txt")
    assert list(tmp_path.iterdir()) == []


def test_a_sure_neurons_boundary_is_straight():
    X = np.random.default_rng(0).normal(size=(50, 2))
    neuron = nn.Neuron(2, "sigmoid")
    neuron.weight.data = [3000, 1000]
    frozen = tg.optim.SGD(neuron.parameters(), 0)
    html = tg.explore(tg.fit(neuron, X, X @ [3, 1] > 0, optimizer=frozen, epochs=1)).html
    sides = [set(path[1:].split()) for path in re.findall(r'"\.mark[01]","d",\["(.*?)"', html)[:2]]
    x, y = np.array([point.split(",") for point in sides[0] & sides[1]], float).T
    assert len(x) > 20
    assert abs(np.polyval(np.polyfit(y, x, 1), y) - x).max() < 0.2


def test_explore_needs_no_threads_and_no_large_library():
    code = """
import sys, threading
sys.modules.update(dict.fromkeys(["matplotlib", "contourpy", "scipy", "pandas"]))
threading.Thread.start = None
import tinygrad_edu as tg
from tinygrad_edu.viz.explorer import walk
walk.pictures = lambda scenes: ["" for scene in scenes]  # a browser has a Graphviz of its own
history = tg.fit(tg.nn.MLP([2, 3, 1]), [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], epochs=3)
assert "Decision boundary" in tg.explore(history).html
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_callers_names_are_used():
    slope, height = tg.Value(2), tg.Tensor(5.0)
    guess = slope * height
    assert "Back from guess to slope" in tg.explore((guess - 3) ** 2).html
