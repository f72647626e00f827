"""Plots of plain numbers, and of any module or function, with no history."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import generator

X = np.random.default_rng(0).normal(size=(80, 2))
RIGHT = X[:, 0] > 0
BLUE, ORANGE = np.array([10, 110, 189]) / 255, np.array([184, 74, 0]) / 255


def drawn(plot, *subject, **options):
    ax = Figure(figsize=(4, 3), dpi=20).subplots()
    assert plot(*subject, ax=ax, **options) is ax
    return ax


def keys(ax):
    return [text.get_text() for text in ax.get_legend().texts]


@pytest.mark.parametrize(
    "losses",
    [
        [3, 2, 1], (3.0, 2.0, 1.0), np.array([[3], [2], [1]]), pd.Series([3, 2, 1], [7, 8, 9]),
        tg.Tensor([3, 2, 1]), [tg.Value(x) * 1 for x in (3, 2, 1)], {1: 3, 2: 2, 3: tg.Value(1)},
        [np.array([x]) for x in (3, 2, 1)],
    ],
)  # fmt: skip
def test_losses_however_they_were_kept(losses):
    [line] = drawn(tg.plot_loss, losses).lines
    assert line.get_xydata().tolist() == [[1, 3], [2, 2], [3, 1]]


def test_a_loop_that_overflowed_shows_its_climb():
    ax = drawn(tg.plot_loss, [1, 1e50, 1e300, np.inf])
    assert ax.get_ylim()[1] > 1e50 and "not drawn: 2" in ax.get_title()


def test_losses_by_name():
    ax = drawn(tg.plot_loss, {"train": [3, np.nan, 1], "test": {0: 4, 100: 2}, "later": []})
    assert keys(ax) == ["train", "test", "later"]
    assert ax.lines[1].get_xydata().tolist() == [[0, 4], [100, 2]]
    assert "not drawn: 1" in ax.get_title()
    assert keys(drawn(tg.plot_loss, [[2, 1], [4, 3]], labels=["a", "b"])) == ["a", "b"]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lambda x: 5 * x[:, 0], RIGHT),  # a logit
        (lambda x: 0.5 + 0.4 * x[:, :1], RIGHT),  # fitted to 0 and 1 themselves
        (lambda x: tg.sigmoid(0.1 * x[:, 0]), RIGHT),
        (lambda x: np.asarray(x)[:, 0] > 0, RIGHT),
        (lambda x: x[:, 0], 2 * RIGHT - 1),
        (lambda x: x @ np.array([[-1, 1], [0, 0]]), RIGHT * 1),
        (lambda x: tg.softmax(x @ np.array([[-1, 1], [0, 0]])), np.eye(2)[RIGHT * 1]),
    ],
)
def test_a_functions_boundary_is_where_it_changes_its_mind(model, y):
    second_class = drawn(tg.plot_boundary, model, X, y).patches[1].get_path().vertices
    assert second_class[:, 0].min() == pytest.approx(0, abs=0.01)


def test_a_modules_fit_leaves_it_as_it_was():
    net = nn.Sequential(nn.Linear(1, 4), nn.BatchNorm(4), tg.tanh, nn.Dropout(), nn.Linear(4, 1))
    before = net.state_dict(), generator().bit_generator.state
    x, y = drawn(tg.plot_fit, net, X[:, 0], X[:, 1]).lines[0].get_data()
    drawn(tg.plot_activations, net, X[:, 0])
    np.testing.assert_equal((net.state_dict(), generator().bit_generator.state), before)
    assert net.training and net[3].training
    net.eval()
    assert y == pytest.approx(net(x[:, None]).data.ravel())


def test_a_function_of_indices():
    table = tg.Parameter(np.eye(3)[[1, 2, 0]])
    ax = drawn(tg.plot_fit, lambda x: table[x], [0, 1, 2, 2], [1, 2, 0, 0])
    assert list(np.argmax([line.get_ydata() for line in ax.lines], axis=0)) == [1, 2, 0]
    ax = drawn(tg.plot_fit, lambda x: table[x].sum(1), [[0, 0], [1, 1], [2, 2]], [1, 2, 2])
    assert ax.images[0].get_array().tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
    assert ax.get_title() == "66.7% right on the rows given"
    padded = drawn(tg.plot_fit, lambda x: table[x], [[0, 1], [2, 0]], [[1, 2], [0, -100]])
    assert np.array_equal(padded.images[0].get_array(), np.eye(3))


def test_activations_are_those_that_training_sees():
    net = nn.Sequential(nn.BatchNorm(2), tg.relu)
    outline = drawn(tg.plot_activations, net, 100 * X).patches[0].get_path().vertices
    assert outline[:, 0].max() == pytest.approx(((X - X.mean(0)) / X.std(0)).max(), rel=0.01)
    W1, W2 = (tg.Tensor(np.eye(2), requires_grad=True) for _ in range(2))
    with tg.no_grad():
        ax = drawn(tg.plot_activations, lambda x: tg.tanh(tg.tanh(x @ W1) @ W2), X)
    assert [name.get_text() for name in ax.get_yticklabels()] == ["1. tanh", "2. tanh"]
    assert len(drawn(tg.plot_activations, tg.relu(X @ W1).sum()).get_yticklabels()) == 1


def test_the_gradient_flow_of_a_loss_even_after_its_step():
    net, last = nn.MLP([1, 1, 2], init="zeros"), tg.Parameter([3.0, 4.0])
    loss = (net(np.array([[2.0]])) * last).sum()
    last.data = [0, 0]
    ax = drawn(tg.plot_gradient_flow, loss)
    assert [name.get_text() for name in ax.get_xticklabels()] == ["layers.0", "layers.1", "last"]
    # Only the second layer's bias has a gradient, and that is what `last` held.
    assert ax.lines[0].get_ydata() == pytest.approx([np.nan, 5, np.nan], nan_ok=True)
    assert keys(ax) == ["exactly 0"]
    assert not np.any(net[1].bias.grad)


def colours_of(ax):
    return ax.images[0].to_rgba(ax.images[0].get_array())[..., :3]


def test_positive_is_blue_and_negative_orange_as_in_the_pictures():
    [colours] = colours_of(drawn(tg.plot_images, [[-2, 0, 2, 1]]))
    assert colours == pytest.approx(np.array([ORANGE, [1] * 3, BLUE, (1 + BLUE) / 2]), abs=0.01)
    [colours] = colours_of(drawn(tg.plot_images, tg.Tensor([[0, 5]])))
    assert colours == pytest.approx(np.array([[1] * 3, BLUE]), abs=0.01)


@pytest.mark.parametrize("shape", [(6, 4, 5), (6, 1, 4, 5), (3, 2, 4, 5), (7, 1, 1)])
def test_each_image_lies_under_its_label(shape):
    count = int(np.prod(shape[:-2]))
    images = np.arange(count).reshape(*shape[:-2], 1, 1) + np.zeros(shape)
    ax = drawn(tg.plot_images, images, tg.Tensor(np.arange(count)))
    sheet = ax.images[0].get_array()
    assert sheet.count() == images.size and len(ax.texts) == count
    for label in ax.texts:
        x, y = map(int, label.get_position())
        assert label.get_text() == f"{sheet[y:, x].compressed()[0]:g}"


def test_three_channels_are_colours_and_too_many_images_are_counted():
    red = np.array([255, 0, 0], np.uint8).reshape(1, 3, 1, 1)
    assert drawn(tg.plot_images, red).images[0].get_array().tolist() == [[[1, 0, 0]]]
    assert (
        "300 images of 2 × 2: the first 256"
        in drawn(tg.plot_images, np.ones((300, 2, 2))).get_title()
    )


def test_points_by_colour_or_by_name():
    ax = drawn(tg.plot_points, pd.DataFrame(X, columns=["u", "v"]), np.where(RIGHT, 10, 9))
    assert (keys(ax), ax.get_ylabel()) == (["9", "10"], "v")
    assert np.array_equal(ax.collections[1].get_offsets(), X[RIGHT])
    assert keys(drawn(tg.plot_points, {"real": X, "fake": tg.Tensor(X)})) == ["real", "fake"]
    ax = drawn(tg.plot_points, [[5, 6], [7, 8]], "ab")
    assert [(x.get_text(), *x.get_position()) for x in ax.texts] == [("a", 5, 6), ("b", 7, 8)]
    assert ax.get_xlim()[0] < 5 < 7 < ax.get_xlim()[1]


@pytest.mark.parametrize(
    ("plot", "given", "message"),
    [
        (tg.plot_loss, [np.ones((3, 2))], "one loss for each step"),
        (tg.plot_loss, [{"train": 3.0}], "a list of losses"),
        (tg.plot_loss, [["low", "high"]], "must be numbers"),
        (tg.plot_fit, [lambda x: (x, x), X, X], "several results"),
        (tg.plot_fit, [tg.relu, X, X[1:]], "80 rows"),
        (tg.plot_activations, [tg.relu], "pass X"),
        (tg.plot_gradient_flow, [0.5], r"without \.item"),
        (tg.plot_images, [np.ones(64)], "reshape"),
        (tg.plot_images, [np.ones((3, 2, 2)), [1, 2]], "3 in all, not 2"),
        (tg.plot_points, [np.ones((4, 3))], "two columns"),
        (tg.plot_points, [np.ones((600, 2)), range(600)], "too many"),
    ],
)
def test_mistakes_are_named(plot, given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot(*given)


def test_a_net_that_is_in_no_variable_still_has_its_gradients_plotted_by_layer():
    loss = nn.MLP([2, 3, 3, 1], "tanh")(np.ones((4, 2))).sum()
    ticks = drawn(tg.plot_gradient_flow, loss).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["layers.0", "layers.1", "layers.2"]
