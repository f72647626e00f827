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
from tinygrad_edu.viz.plots import numbers, regions

PLOTS = ("plot_loss", "plot_fit", "plot_boundary", "plot_gradient_flow", "plot_descent")
HEIGHTS = np.array([5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0]), np.array([54, 75, 67, 65, 54, 59, 69])
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


@pytest.fixture(autouse=True)
def seeded():
    tg.seed(0)


@pytest.fixture
def line():
    return nn.Neuron(1, init="zeros")


def rings():
    X = np.random.default_rng(0).normal(size=(100, 2))
    return X, np.hypot(*X.T) > 1.2


def descend(model, X, y, lr, epochs):
    return tg.fit(model, X, y, optimizer=tg.optim.SGD(model.parameters(), lr), epochs=epochs)


def drawn(plot, *subject, **options):
    ax = Figure(figsize=(4, 3), dpi=40).subplots()
    assert getattr(tg, plot)(*subject, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.get_title() and ax.get_xlabel() and ax.get_ylabel()
    return ax


def test_the_loss_curves():
    history = tg.fit(nn.MLP([2, 4, 1]), *rings(), validation=0.2, epochs=30)
    training, validation, best = drawn("plot_loss", history).lines
    assert list(training.get_ydata()) == history.loss
    assert list(validation.get_ydata()) == history.validation_loss
    assert best.get_xdata()[0] == history.best_epoch


def test_the_fitted_line_over_the_data(line):
    history = descend(line, *HEIGHTS, 0.0001, 1000)
    ax = drawn("plot_fit", history)
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(11.054217552953 * x + 1.939642955172)
    assert np.array_equal(ax.collections[0].get_offsets(), np.column_stack(HEIGHTS))
    assert not numbers.fit_curve(history, history.snapshots[0].parameters).y.any()


def test_the_surface_shows_the_path_and_the_bottom_that_it_missed(line):
    history, (x, y) = descend(line, *HEIGHTS, 0.0001, 1000), HEIGHTS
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
    assert np.array_equal(points, np.column_stack([model(X).data, X.sum(1)]))
    with pytest.raises(ValueError, match="plot_fit"):
        tg.plot_boundary(history)


def test_a_model_of_indices():
    history = tg.fit(nn.Embedding(3, 3), [0, 1, 2, 2], [1, 2, 0, 0], epochs=200)
    assert list(numbers.fit_curve(history).y.argmax(1)) == [1, 2, 0]
    drawn("plot_fit", history)


def test_gradient_flow_slopes_for_sigmoids_and_is_level_for_relus():
    def rise(activation):
        history = descend(nn.MLP([2, *[16] * 10, 1], activation), *rings(), 0.1, 2)
        ax = drawn("plot_gradient_flow", history)
        assert [t.get_text() for t in ax.get_xticklabels()] == [f"layers.{i}" for i in range(11)]
        return np.ptp(np.log(ax.lines[0].get_ydata())) / np.ptp(np.log(ax.get_ylim()))

    assert rise("sigmoid") > 0.7
    assert rise("relu") < 0.3


def test_names_are_never_mathematics():
    bad = r"$\nonsense^$"
    model = nn.Module()
    model.parts = {bad: tg.Parameter([1.0, 1.0])}
    model.forward = lambda x: tg.sigmoid(x @ model.parts[bad])
    X, y = pd.DataFrame(XOR[0], columns=[bad, "$5 to $9"]), pd.Series(XOR[1], name=bad)
    history = tg.fit(model, X, y, epochs=3)
    for plot in PLOTS:
        drawn(plot, history)  # Matplotlib would raise on the unknown command
    assert drawn("plot_boundary", history).get_ylabel() == r"\$5 to \$9"


@pytest.mark.parametrize("lr", [0.04, 1e50, 1e300])
def test_a_run_that_diverged_can_be_plotted(line, lr):
    with pytest.raises(tg.DivergenceError) as caught:
        descend(line, *HEIGHTS, lr, 100)
    for plot in set(PLOTS) - {"plot_boundary"}:
        drawn(plot, caught.value.history)


def test_looking_changes_nothing():
    noise = lambda x: x + 0.01 * tg.ops.random_like(x)  # noqa: E731
    model = nn.Sequential(nn.Neuron(2), nn.Dropout(), noise)
    history = tg.fit(model, *XOR, epochs=5)
    model.train()
    model[0].bias.data = 7
    model(XOR[0]).sum().backward()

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


def test_runs_side_by_side():
    runs = [descend(nn.Neuron(1), *HEIGHTS, lr, 30) for lr in (0.001, 0.01)]
    ax = drawn("plot_loss", runs, labels=["_slow", "$fast"])
    assert [list(line.get_ydata()) for line in ax.lines] == [run.loss for run in runs]
    assert [text.get_text() for text in ax.get_legend().texts] == ["_slow", r"\$fast"]
    assert drawn("plot_loss", runs).get_legend().texts[1].get_text() == "run 2"
    with pytest.raises(ValueError, match="2 names"):
        tg.plot_loss(runs, labels=["one"])
    with pytest.raises(TypeError, match="history"):
        tg.plot_loss([])


def test_each_layers_activations(line):
    (X, y), net = rings(), nn.MLP([2, 5, 5, 1], "relu")
    net[1].bias.data = np.full(5, -100)
    history = tg.fit(net, X, y, epochs=2)
    first, second = numbers.activations(history, history.kept.parameters).values()
    assert first == pytest.approx(np.maximum(X @ net[0].weight.data + net[0].bias.data, 0).ravel())
    assert not second.any()
    ax = drawn("plot_activations", history)
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert names == ["1. relu in layers.0", "2. relu in layers.1"]
    x, y = ax.patches[0].get_path().to_polygons()[1].T  # the second layer's outline, after training
    assert np.unique(x[y < y.max()]) == pytest.approx(np.unique(x)[:2])  # only the first bar rises
    with pytest.raises(ValueError, match="no activation"):
        tg.plot_activations(descend(line, *HEIGHTS, 0.01, 1))


def test_a_recurrent_module_that_returns_a_tuple():
    X, net = np.random.default_rng(0).normal(size=(6, 4, 2)), nn.RNN(2, 3)
    history = tg.fit(net, X, X[:, :, :1], loss=lambda out, y: ((out[0] - y) ** 2).mean(), epochs=2)
    [(name, values)] = numbers.activations(history, history.kept.parameters).items()
    assert name == "1. tanh, 4 uses"
    assert np.sort(values) == pytest.approx(np.sort(net(X)[0].data, None))
    drawn("plot_activations", history)
    assert "Gradient size" in tg.explore(history).html
    with pytest.raises(ValueError, match="several results"):
        tg.plot_fit(history)


def test_residuals_of_an_estimator():
    x, y = HEIGHTS
    X = pd.DataFrame({"height": x})
    model, guess = tg.LinearRegression().fit(X, y), np.polyval(np.polyfit(x, y, 1), x)
    points = drawn("plot_residuals", model, X, y).collections[0].get_offsets()
    assert np.allclose(points, np.column_stack([guess, y - guess]))
    assert drawn("plot_fit", model, X, y).get_xlabel() == "height"
    with pytest.raises(TypeError, match="pass X and y"):
        tg.plot_residuals(model)
    with pytest.raises(ValueError, match="two classes"):
        tg.plot_roc(model, X, y)


def test_the_roc_curve_is_scikit_learns():
    from sklearn.metrics import roc_auc_score, roc_curve

    X, y = rings()
    names = np.where(y, "outer", "inner")
    model, history = tg.LogisticRegression().fit(X, names), tg.fit(nn.Neuron(2, "sigmoid"), X, y)
    for subject, scores in [
        ((model, X, names), model.predict_proba(X)[:, 1]),
        ((history,), history.predict(X)),
    ]:
        expected = roc_curve(y, scores, drop_intermediate=False)[:2]
        ax = drawn("plot_roc", *subject)
        assert np.allclose(ax.lines[0].get_data(), expected)
        assert f"{roc_auc_score(y, scores):.3f}" in ax.get_title()
    legend = drawn("plot_boundary", model, X, names).get_legend()
    assert [text.get_text() for text in legend.texts] == ["inner", "outer"]


def test_outlines_of_a_disc_and_of_the_square_round_it():
    grid = np.linspace(-2, 2, 41)
    found = regions.outlines(grid, grid, lambda points: (np.hypot(*points.T) < 1.23).astype(int))
    assert np.hypot(*found[1][:-1].T) == pytest.approx(1.23, abs=0.003)
    x, y = found[0].T  # a hole runs the other way round, so its area counts against
    area = np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2
    assert abs(area) == pytest.approx(16 - np.pi * 1.23**2, rel=1e-3)


def test_an_expression_is_drawn_only_where_it_is_defined():
    X = pd.DataFrame(np.random.default_rng(0).uniform(0.01, 4, (80, 2)), columns=["u", "v"])
    root = tg.ExpressionRegression("a * sqrt(u)").fit(X, 3 * np.sqrt(X["u"]))
    x, y = drawn("plot_fit", root, X, 3 * np.sqrt(X["u"])).lines[0].get_data()
    assert y == pytest.approx(3 * np.sqrt(x))
    y = np.log(X["u"]) + np.random.default_rng(1).logistic(size=80) > X["v"] - 2
    model = tg.ExpressionRegression("sigmoid(a * log(u) + b * v + c)").fit(X, y)
    ax = drawn("plot_boundary", model, X, y)
    assert ax.get_xlim()[0] < -0.3
    assert min(patch.get_path().vertices[:, 0].min() for patch in ax.patches) > -0.001
