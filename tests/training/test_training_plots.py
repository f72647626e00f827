import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import generator
from tinygrad_edu.viz.plots import numbers

PLOTS = ("plot_loss", "plot_fit", "plot_boundary", "plot_gradient_flow", "plot_descent")


def drawn(plot, history, **options):
    ax = Figure(figsize=(4, 3), dpi=40).subplots()
    assert getattr(tg, plot)(history, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.get_title() and ax.get_xlabel() and ax.get_ylabel()
    return ax


def test_the_loss_curves(moons):
    history = tg.fit(nn.MLP([2, 4, 1]), *moons(), validation=0.2, epochs=30)
    training, validation, best = drawn("plot_loss", history).lines
    assert list(training.get_ydata()) == history.loss
    assert list(validation.get_ydata()) == history.validation_loss
    assert best.get_xdata()[0] == history.best_epoch


def test_the_fitted_line_over_the_data(line, heights, descend):
    history = descend(line, *heights, 0.0001, 1000)
    ax = drawn("plot_fit", history)
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(11.054217552953 * x + 1.939642955172)
    assert np.array_equal(ax.collections[0].get_offsets(), np.column_stack(heights))
    assert not numbers.fit_curve(history, history.snapshots[0].parameters).y.any()


def test_the_surface_shows_the_path_and_the_bottom_that_it_missed(line, heights, descend):
    history, (x, y) = descend(line, *heights, 0.0001, 1000), heights
    surface = numbers.loss_surface(history, points=5)
    m, c = np.meshgrid(surface.x, surface.y)
    assert surface.loss == pytest.approx(((m[..., None] * x + c[..., None] - y) ** 2).mean(-1))
    assert surface.path[[0, -1]].ravel() == pytest.approx([0, 0, 11.0542176, 1.939643])
    assert surface.bottom == pytest.approx(np.polyfit(x, y, 1))
    ax = drawn("plot_descent", history, parameters=("bias", "weight"))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("bias", "weight")


@pytest.mark.parametrize(
    ("activation", "classes", "loss"),
    [
        ("sigmoid", [0, 1], None),
        (None, [0, 1], "binary_cross_entropy_with_logits"),
        (None, [0, 1], "mse"),
        (None, [-1, 1], lambda p, y: tg.relu(1 - y * p).mean()),
    ],
)
def test_the_boundary_lies_between_the_classes(activation, classes, loss):
    X, y = [[-1, 0], [-1, 5], [1, 0], [1, 5]], np.repeat(classes, 2)
    history = tg.fit(nn.Neuron(2, activation), X, y, loss=loss, epochs=300)
    grid = numbers.boundary_grid(history, points=11)
    assert not grid.label[1:-1, :2].any()
    assert grid.label[1:-1, -2:].all()


def test_many_classes_and_features():
    y = np.arange(60) % 6
    X = np.eye(6)[y] + np.random.default_rng(0).normal(0, 0.05, (60, 6))
    history = tg.fit(nn.Linear(6, 6), X, y, epochs=100)
    assert np.array_equal(drawn("plot_fit", history).images[0].get_array(), 10 * np.eye(6))
    assert len(drawn("plot_fit", history, feature=2).lines) == 6
    ax = drawn("plot_boundary", history, features=("x4", 1))
    assert (ax.get_xlabel(), len(ax.get_legend().texts)) == ("x4", 6)
    assert "means" in ax.get_title()
    with pytest.raises(ValueError, match="no feature 'age'"):
        tg.plot_boundary(history, features=("age", 1))
    with pytest.raises(ValueError, match="two different"):
        tg.plot_descent(history, parameters=("bias[0]", "bias[0]"))


def test_many_features_show_predictions_against_targets():
    X = np.random.default_rng(0).normal(size=(20, 3))
    model = nn.Neuron(3)
    history = tg.fit(model, X, X.sum(1), epochs=5)
    points = drawn("plot_fit", history).collections[0].get_offsets()
    assert np.array_equal(points, np.column_stack([X.sum(1), model(X).data]))
    with pytest.raises(ValueError, match="plot_fit"):
        tg.plot_boundary(history)


def test_a_model_of_indices():
    history = tg.fit(nn.Embedding(3, 3), [0, 1, 2, 2], [1, 2, 0, 0], epochs=200)
    assert list(numbers.fit_curve(history).y.argmax(1)) == [1, 2, 0]
    drawn("plot_fit", history)


def test_gradient_flow_slopes_for_sigmoids_and_is_level_for_relus(moons, descend):
    def rise(activation):
        history = descend(nn.MLP([2, *[16] * 10, 1], activation), *moons(), 0.1, 2)
        ax = drawn("plot_gradient_flow", history)
        assert [t.get_text() for t in ax.get_xticklabels()] == [f"layers.{i}" for i in range(11)]
        return np.ptp(np.log(ax.lines[0].get_ydata())) / np.ptp(np.log(ax.get_ylim()))

    assert rise("sigmoid") > 0.7
    assert rise("relu") < 0.3


def test_names_are_never_mathematics(xor):
    bad = r"$\nonsense^$"
    model = nn.Module()
    model.parts = {bad: tg.Parameter([1.0, 1.0])}
    model.forward = lambda x: tg.sigmoid(x @ model.parts[bad])
    X, y = pd.DataFrame(xor[0], columns=[bad, "$5 to $9"]), pd.Series(xor[1], name=bad)
    history = tg.fit(model, X, y, epochs=3)
    for plot in PLOTS:
        drawn(plot, history)  # Matplotlib would raise on the unknown command
    assert drawn("plot_boundary", history).get_ylabel() == r"\$5 to \$9"


@pytest.mark.parametrize("lr", [0.04, 1e50, 1e300])
def test_a_run_that_diverged_can_be_plotted(line, heights, descend, lr):
    with pytest.raises(tg.DivergenceError) as caught:
        descend(line, *heights, lr, 100)
    for plot in set(PLOTS) - {"plot_boundary"}:
        drawn(plot, caught.value.history)


def test_looking_changes_nothing(xor):
    noise = lambda x: x + 0.01 * tg.ops.random_like(x)  # noqa: E731
    model = nn.Sequential(nn.Neuron(2), nn.Dropout(), noise)
    history = tg.fit(model, *xor, epochs=5)
    model.train()
    model[0].bias.data = 7
    model(xor[0]).sum().backward()

    def everything():
        numbers = [(p.data.tolist(), p.grad.tolist()) for p in model.parameters()]
        return numbers, model[1].training, generator().bit_generator.state

    before = everything()
    with tg.no_grad():
        tg.diagnose(history)
        assert not history.converged
        for plot in PLOTS:
            drawn(plot, history)
    assert everything() == before


@pytest.mark.parametrize("plot", PLOTS)
def test_a_plot_takes_a_history(line, plot):
    with pytest.raises(TypeError, match=r"history = tg\.fit"):
        getattr(tg, plot)(line)


def test_matplotlib_loads_only_to_draw():
    code = """
import sys, tinygrad_edu as tg
from tinygrad_edu.viz.plots import numbers
history = tg.fit(tg.nn.Neuron(1), [1, 2], [1, 2], epochs=2)
numbers.fit_curve(history)
assert not {"matplotlib", "pandas", "tqdm"} & set(sys.modules)
import matplotlib
matplotlib.use("agg")
assert tg.plot_loss(history).lines
"""
    subprocess.run([sys.executable, "-c", code], check=True)
