"""What `explain` says, and that its formula is right."""

import math
import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

X = np.random.default_rng(0).normal(size=(6, 3))
Y = np.array([0, 1, 1, 0, 1, 0])


def value_of(explanation):
    return eval(explanation.formula, explanation.namespace)


@pytest.fixture
def heights():
    height = tg.Tensor([5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0], name="height")
    weight = tg.Tensor([54, 75, 67, 65, 54, 59, 69], name="weight")
    m, c = tg.Parameter(10, name="m"), tg.Parameter(1, name="c")
    pred = (m * height + c).named("pred")
    return ((pred - weight) ** 2).mean(), m, c


def test_the_height_regression(heights):
    loss, m, c = heights
    explanation = tg.explain(loss, m)
    assert explanation.formula == "2 * np.mean((m * height + c - weight) * height)"
    assert tg.explain(loss, c).formula == "2 * np.mean(m * height + c - weight)"
    assert value_of(explanation) == pytest.approx(-540 / 7)
    assert explanation.latex.replace(r"\text", "").replace("{", "").replace("}", "") == (
        r"2 \cdot \operatornamemean((m \cdot height + c - weight) \cdot height)"
    )
    for line in [
        "∂L/∂v2 = ∂L/∂v3 × ∂v3/∂v2",
        "= (1/n) × (2·v2) = 2·(pred − weight)/n",
        "= 0.1429 × [-4, -24, -16, …] = [-0.5714, -3.429, -2.286, …]",
        "∂L/∂m = sum(∂L/∂v1 × ∂v1/∂m)",
        "∂L/∂m = 2·mean((pred − weight)·height)",
        "= -77.14",
    ]:
        assert f" {line}\n" in str(explanation)
    assert m.grad is None and loss.grad is None


def test_it_explains_the_pass_that_ran(heights):
    loss, m, c = heights
    before = str(tg.explain(loss, m))
    loss.backward()
    tg.optim.SGD([m, c], 0.01).step()
    with tg.no_grad():
        assert str(tg.explain(loss, m)) == before
    assert value_of(tg.explain(loss, m)) == pytest.approx(-540 / 7)


@pytest.mark.parametrize(
    ("activation", "loss", "for_weight", "for_bias"),
    [
        (None, nn.mse, "2 * (X.T @ (Z - Y)) / len(X)", "2 * np.mean(Z - Y)"),
        (
            "sigmoid",
            nn.binary_cross_entropy,
            "X.T @ (tg.sigmoid(Z) - Y) / len(X)",
            "np.mean(tg.sigmoid(Z) - Y)",
        ),
        (None, nn.mae, "X.T @ np.sign(Z - Y) / len(X)", "np.mean(np.sign(Z - Y))"),
    ],
)
def test_a_neuron(activation, loss, for_weight, for_bias):
    neuron = nn.Neuron(3, activation)
    result = loss(neuron(X), Y)
    found = [tg.explain(result, p).formula for p in neuron.parameters()]
    assert [f.replace("X @ weight + bias", "Z") for f in found] == [for_weight, for_bias]


@pytest.mark.parametrize("sigmoid", [tg.sigmoid, lambda z: 1 / (1 + np.exp(-z))])
@pytest.mark.parametrize(
    "loss",
    [
        nn.binary_cross_entropy,
        lambda p, y: -(y * np.log(p) + (1 - y) * np.log(1 - p)).mean(),
        lambda p, y: (-y * np.log(p) - (1 - y) * np.log(1 - p)).mean(),
    ],
)
def test_cross_entropy_comes_down_to_p_minus_y_however_it_is_written(sigmoid, loss):
    x, y = tg.Tensor(X[:, 0], name="x"), tg.Tensor(Y, name="y")
    w, b = tg.Parameter(0.5, "w"), tg.Parameter(0.1, "b")
    explanation = tg.explain(loss(sigmoid(w * x + b), y), w)
    assert explanation.formula == "np.mean((tg.sigmoid(w * x + b) - y) * x)"


def test_a_saturated_sigmoid_is_exact_and_says_why():
    z = tg.Value(40, "z")
    explanation = tg.explain(nn.binary_cross_entropy(z.sigmoid(), 0), z)
    assert value_of(explanation) == 1
    assert "Rounding makes this ∞ × 0" in str(explanation)


@pytest.mark.parametrize(
    ("f", "formula"),
    [
        (lambda x: x**3 + 2 * x**2 - x, "3 * x ** 2 + 4 * x - 1"),
        (lambda x: (2 * x + 1) ** 3, "6 * (2 * x + 1) ** 2"),
        (lambda x: 1 / x, "-1 / x ** 2"),
        (lambda x: np.sqrt(x**2 + 1), "x / np.sqrt(x ** 2 + 1)"),
        (lambda x: np.log(x.sigmoid()), "1 - tg.sigmoid(x)"),
        (lambda x: np.cos(x) ** 2 + np.sin(x) ** 2, "0.0"),
        (lambda x: tg.gradients(x**4, [x])[0], "12 * x ** 2"),
        (lambda x: x, "1.0"),
    ],
)
def test_school_derivatives(f, formula):
    x = tg.Value(2, "x")
    assert tg.explain(f(x), x).formula == formula


@pytest.mark.parametrize(
    ("f", "gradient"),
    [
        (lambda x: (x % 2 * x).sum(), [4, 5, 7]),
        (lambda x: (x.at[0].set(x[1]) ** 2).sum(), [0, 14, 11]),
        (lambda x: (x.at[[0, 0]].add(x[2]) ** 2).sum(), [28, 7, 67]),
    ],
)
def test_remainders_and_changed_elements(f, gradient):
    x = tg.Parameter([3, 3.5, 5.5], "x")
    np.testing.assert_allclose(value_of(tg.explain(f(x), x)), gradient)


def test_paths_add_up():
    x = tg.Value(2, "x")
    text = str(tg.explain(x * x + np.sin(x), x))
    assert "x is used 3 times" in text
    assert "∂L/∂x = ∂L/∂v1 × ∂v1/∂x + ∂L/∂v2 × ∂v2/∂x" in text
    assert "= 1 × (x + x) + 1 × cos(x) = 2·x + cos(x)" in text
    assert "= 1 × 4 + 1 × (-0.4161) = 3.584" in text


@pytest.mark.parametrize(
    ("f", "at", "gradient"),
    [
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [-1, 0, 4], [0, 0, 0.25]),
        (lambda x: np.where(x != 0, x / x, 5 * x).sum(), [0, 2], [5, 0]),
        (lambda x: (np.sqrt(x) ** 2).sum(), [0, 4], [np.nan, 1]),  # as the backward pass has it
        (lambda x: (x ** np.arange(3)).sum(), 0, 1),
        (lambda x: np.sqrt(x[x > 0].sum()), [-1, -2], [0, 0]),
        (lambda x: tg.norm(x) ** 2, [0, 0], [0, 0]),
        (lambda x: np.maximum(x, 1).sum(), [0, 1, 2], [0, 0.5, 1]),
        (lambda x: (x * (x > 0) + x * (x > -1)).sum(), [-2, 0, 1], [0, 1, 2]),
        (lambda x: (x + np.zeros((2, 3)) - x + x).sum(), [[1], [2]], [[3], [3]]),
        (lambda x: (x * np.uint8([200]) * np.uint8([2])).sum(), [1], [400]),
    ],
)
def test_singular_points_masks_and_broadcasting(f, at, gradient):
    x = tg.Parameter(at, "x")
    with np.errstate(all="ignore"):
        found = value_of(tg.explain(f(x), x))
    np.testing.assert_allclose(found, np.array(gradient, float), strict=True)


def iterated(step, slope, start, times):
    """A chain of tensors, and its derivative by the chain rule in plain floats."""
    x = h = tg.Value(start, "x")
    expected = 1.0
    for _ in range(times):
        expected *= slope(h.item())
        h = step(h)
    return tg.explain(h, x, max_steps=None), expected


@pytest.mark.parametrize(
    ("step", "slope", "start", "times"),
    [
        (lambda h: h + h, lambda h: 2, 1, 50),
        (lambda h: h * h, lambda h: 2 * h, 1, 60),
        (lambda h: h * h + np.sin(h), lambda h: 2 * h + math.cos(h), -0.3, 50),
        (np.sin, math.cos, 1, 1500),
        (lambda h: 4 * np.sin(h / 4), lambda h: math.cos(h / 4), 1, 100),
        (lambda h: 1e3 * np.tanh(h), lambda h: 1e3 / math.cosh(min(h, 300)) ** 2, 1, 120),
    ],
)
def test_length_grows_with_the_graph_and_not_with_its_paths(step, slope, start, times):
    explanation, expected = iterated(step, slope, start, times)
    assert value_of(explanation) == pytest.approx(expected, rel=1e-9, abs=0)
    assert len(explanation.formula) < 120 * times
    assert len(explanation.latex) < 250 * times
    assert len(str(explanation)) < 1500 * times


def test_a_python_sum_over_1000_rows():
    xs, ys = np.random.default_rng(1).normal(size=(2, 1000))
    w = tg.Value(0.5, "w")
    explanation = tg.explain(sum((np.tanh(w * x) - y) ** 2 for x, y in zip(xs, ys, strict=True)), w)
    expected = np.sum(2 * (np.tanh(xs / 2) - ys) * xs / np.cosh(xs / 2) ** 2)
    assert eval(explanation.formula, {"np": np, "w": 0.5}) == pytest.approx(expected)
    text = str(explanation)
    assert "w is used 1,000 times" in text and "4,971 more" in text
    assert text.count("\n") < 300


NAMES = [
    "<a> <b>", "dir\\", "a\\Nb", "R&amp;D", 'say "hi"', "{x", "a|b", "</script>", "身長", "$5 100%",
    "np", "lambda", "sum", "t1", "v1", "L", "w", "w", "ﬁ", "fi", "x); exit(", "two\nlines", None,
]  # fmt: skip


def test_any_names_work_and_stay_text():
    leaves = [tg.Value(1 + i / 10, name) for i, name in enumerate(NAMES)]
    explanation = tg.explain(math.prod(np.sin(leaf) for leaf in leaves), leaves[0])
    others = math.prod(math.sin(leaf.item()) for leaf in leaves[1:])
    assert value_of(explanation) == pytest.approx(math.cos(1) * others)
    namespace = explanation.namespace
    assert namespace["np"] is np
    for name in ("身長", "sum", "t1", "v1", "L", "fi"):
        assert namespace[name] == leaves[NAMES.index(name)].item()
    assert all(name in str(explanation) for name in NAMES[:10])

    latex = explanation._repr_latex_()[1:-1]
    assert not re.search(r"<[a-zA-Z/]|&amp|(?<!\\)[$%#]|\\N", latex)
    unescaped = re.sub(r"\\[{}]", "", latex)
    assert unescaped.count("{") == unescaped.count("}")


def test_layers_are_told_apart_by_their_paths():
    net = nn.MLP([3, 4, 4, 1], "tanh")
    loss = nn.mse(net(X), Y)
    loss.backward()
    explanation = tg.explain(loss, net[0].weight)
    assert "∂L/∂layers.0.weight" in str(explanation)
    assert np.array_equal(explanation.namespace["layers_1_weight"], net[1].weight.data)
    np.testing.assert_allclose(value_of(explanation), net[0].weight.grad)


def test_users_ops_unnamed_data_and_random_masks_are_in_the_namespace():
    scale = tg.Op(
        "sin",
        lambda x, by: x * by["k"],
        lambda g, out, x, by: scale(g, by=by),
        elementwise=True,
    )
    w, data = tg.Parameter(3), np.linspace(1, 2, 100)
    kept = nn.Dropout(0.5)(scale(w * data, by={"k": 5}))
    explanation = tg.explain((kept**2).sum(), w)
    assert value_of(explanation) == pytest.approx(2 * (kept.data**2).sum() / 3)
    assert explanation.namespace["sin"] is scale


def test_a_leaf_that_changed_between_two_uses():
    x = tg.Value(3, "x")
    first = x * x
    x.data = 10
    assert value_of(tg.explain(first + x * x, x)) == 2 * 3 + 2 * 10


def test_an_inner_node_and_an_unused_leaf():
    x, unused = tg.Parameter([1, 2], "x"), tg.Parameter([1, 2, 3], "unused")
    h = (3 * x).named("h")
    loss = (h * h).sum()
    assert value_of(tg.explain(loss, h)).tolist() == [6, 12]
    explanation = tg.explain(loss, unused)
    assert value_of(explanation).tolist() == [0, 0, 0]
    assert "No path" in str(explanation)


def test_refusals_name_the_remedy():
    w, data = tg.Parameter([1, 2], "w"), tg.Tensor([1, 2], name="data")
    with tg.no_grad():
        without_graph = w.sum()
    for arguments, message in [
        ((w * data, w), r"\.sum\(\) or \.mean\(\)"),
        (((w * data).sum(), data), "'data' does not track a gradient"),
        ((w.sum(), "w"), "wrt is a str"),
        ((3.0, w), "loss is a float"),
        ((without_graph, w), "outside no_grad"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            tg.explain(*arguments)
    with pytest.raises(ValueError, match="from 3 up"):
        tg.explain(w.sum(), w, max_steps=0)


def test_float32_an_empty_array_and_a_loss_with_an_axis():
    x = tg.Parameter(np.float32([1, 2]), "x")
    found = value_of(tg.explain((0.5 * x**2 + x[:0].sum()).sum(keepdims=True), x))
    assert found.tolist() == [1, 2]
    empty = tg.Parameter(np.zeros((0, 2)), "empty")
    assert value_of(tg.explain(np.exp(empty * x).sum(), empty)).shape == (0, 2)
    assert value_of(tg.explain(np.exp(empty * x).sum(), x)).tolist() == [0, 0]


def test_a_gradient_that_is_a_sum_is_not_set_equal_to_itself():
    z, y = tg.Parameter(0, name="z"), tg.Tensor(1.0, name="y")
    loss = tg.nn.binary_cross_entropy_with_logits(z, y, reduction="none")
    assert "σ(z) − y = σ(z) − y" not in (text := str(tg.explain(loss, z)))
    assert "∂L/∂z = σ(z) − y = -0.5" in text
