"""That a derivation ends as a textbook's does, however the net was written."""

import cProfile
import io
import pstats
import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

rng = np.random.default_rng(0)


def weights(*shape):
    return tg.Parameter(rng.normal(size=shape) / 2)


def data(*shape):
    return tg.Tensor(rng.normal(size=shape))


def lines_of(*args):
    """The lines of the result, once its formula has been checked against the backward pass."""
    explanation = tg.explain(*args)
    found = eval(explanation.formula, explanation.namespace)
    np.testing.assert_allclose(found, tg.gradients(args[0], args[1:])[0].data, atol=1e-12)
    return [" ".join(line.split("   where")[0].split()) for line in explanation.result.splitlines()]


def test_a_deep_net_ends_in_the_recursion():
    x, y = data(8, 3), data(8, 1)
    W1, W2, W3, W4 = weights(3, 5), weights(5, 5), weights(5, 5), weights(5, 1)
    b1, b2 = weights(5), weights(5)
    z4 = tg.relu(np.tanh(tg.sigmoid(x @ W1 + b1) @ W2 + b2) @ W3) @ W4
    loss = ((z4 - y) ** 2).mean()
    assert lines_of(loss, W1)[2:8] == [
        "δ₄ = 2·(z₄ − y)/n",
        "δ₃ = (δ₄ W₄ᵀ) ⊙ (z₃ > 0)",
        "δ₂ = (δ₃ W₃ᵀ) ⊙ (1 − a₂²)",
        "δ₁ = (δ₂ W₂ᵀ) ⊙ a₁ ⊙ (1 − a₁)",
        "",
        "∂L/∂W₁ = xᵀ δ₁",
    ]
    assert "∂L/∂W₂ = a₁ᵀ δ₂" in lines_of(loss, W2)
    assert "∂L/∂b₂ = sum(δ₂, axis=0)" in lines_of(loss, b2)


@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid", "gelu", "leaky_relu"])
def test_four_layers_take_four_short_lines(activation):
    net = nn.MLP([30, 40, 40, 40, 10], activation)
    loss = nn.cross_entropy(net(rng.normal(size=(8, 30))), np.arange(8))
    assert sum(line.startswith("δ") for line in lines_of(loss, net[0].weight)) == 4
    for parameter in net.parameters():
        result = tg.explain(loss, parameter).result
        assert max(map(len, result.splitlines())) <= 100
        assert len(result.splitlines()) <= 10
    assert "W₂ is layers.1.weight" in tg.explain(loss, net[0].bias).result


def test_examples_in_columns_and_a_sigmoid_by_hand():
    X, Y = data(3, 8), tg.Tensor(rng.integers(0, 2, (1, 8)))
    W1, b1, W2 = weights(4, 3), weights(4, 1), weights(1, 4)
    A1 = 1 / (1 + np.exp(-(W1 @ X + b1)))
    A2 = 1 / (1 + np.exp(-(W2 @ A1)))
    loss = -np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2))
    expected = {"δ₂ = (A₂ − Y)/n", "δ₁ = (W₂ᵀ δ₂) ⊙ A₁ ⊙ (1 − A₁)", "∂L/∂W₁ = δ₁ Xᵀ"}
    assert expected <= set(lines_of(loss, W1))


def test_one_example_gives_an_outer_product():
    x, y, W1, W2 = data(3), data(2), weights(4, 3), weights(2, 4)
    loss = ((W2 @ np.tanh(W1 @ x) - y) ** 2).sum() / 2
    assert "∂L/∂W₁ = δ₁ xᵀ" in lines_of(loss, W1)


def test_a_recurrent_net_adds_up_its_steps():
    xs, U, W, h = data(3, 5, 2), weights(2, 4), weights(4, 4), data(5, 4)
    for t in range(3):
        h = np.tanh(xs[t] @ U + h @ W)
    lines = lines_of((h * h).mean(), U)
    assert "δ₁ = (δ₂ Wᵀ) ⊙ (1 − a₁²)" in lines
    assert "∂L/∂U = xs[0]ᵀ δ₁ + xs[1]ᵀ δ₂ + xs[2]ᵀ δ₃" in lines


def shifted(z):
    e = np.exp(z - z.max(1, keepdims=True))
    return e / e.sum(1)[:, None]


@pytest.mark.parametrize(
    "log_p",
    [
        lambda z: np.log(np.exp(z) / np.exp(z).sum(1, keepdims=True)),
        lambda z: np.log(shifted(z)),
        lambda z: np.log(np.exp(z) * np.exp(z).sum(1, keepdims=True) ** -1),
        lambda z: np.log(tg.softmax(z)),
        lambda z: z - np.log(np.exp(z).sum(1, keepdims=True)),
        lambda z: z - tg.logsumexp(z, 1, keepdims=True),
        tg.log_softmax,
    ],
)
def test_a_softmax_and_log_loss_by_hand_reach_p_minus_y(log_p):
    z, labels = weights(6, 3), np.array([0, 2, 1, 1, 0, 2])
    y = np.eye(3)[labels]
    for loss, count in [(-(y * log_p(z)).sum() / 6, 6), (-(y * log_p(z)).sum(1).mean(), "len(y)")]:
        assert tg.explain(loss, z).formula == f"(tg.softmax(z) - y) / {count}"
    loss = -log_p(z)[np.arange(6), labels].mean()
    assert lines_of(loss, z)[-2].endswith("= (softmax(z) − one_hot(labels))/n")


def test_a_softmax_in_named_steps_behind_two_layers_reaches_p_minus_y():
    x, W1, W2, labels = data(6, 2), weights(2, 4), weights(4, 3), np.array([0, 2, 1, 1, 0, 2])
    logits = np.tanh(x @ W1) @ W2
    counts = np.exp(logits - logits.max(1, keepdims=True))
    share = counts.sum(1, keepdims=True) ** -1
    chances = counts * share
    loss = -np.log(chances[np.arange(6), labels]).mean()
    assert "δ₂ = (chances − one_hot(labels))/n" in lines_of(loss, W1)


def test_targets_are_taken_to_add_up_to_1_only_if_they_do_and_it_is_said():
    z, y = weights(2, 3), tg.Tensor([[0.5, 0.5, 0], [0, 0, 1]])
    p = np.exp(z) / np.exp(z).sum(1, keepdims=True)
    lines = lines_of(-(y * np.log(p)).sum() / 3, z)
    assert "y add up to 1" in lines[0] and lines[1] == "∂L/∂z = (p − y)/3"
    y = tg.Tensor([[0.5, 0.7, 0], [0, 0, 1]])
    assert "add up" not in lines_of(-(y * np.log(p)).sum(), z)[0]
    x, w = tg.Tensor([0.25, 0.75]), tg.Value(2)
    assert tg.explain((w * x).sum(), w).formula == "np.sum(x)"


def test_a_probability_that_rounds_to_0_gives_no_nan():
    z, labels = tg.Parameter([[0, -900, 1], [1, 2, 3]]), np.array([0, 1])
    p = tg.softmax(z)
    loss = -np.log(p[np.arange(2), labels]).mean()
    assert "NaN" not in "".join(lines_of(loss, z) + lines_of(loss, p))


@pytest.mark.parametrize(
    ("f", "formula"),
    [
        (lambda x: x / 4 + 0.1 * x**2, "1 / 4 + 0.2 * x"),
        (lambda x: 11 * x / 4, "11 / 4"),
        (lambda x: 1 / 3 * x * x, "2 * x / 3"),
        (lambda x: x ** (1 / 3), "x ** (-2 / 3) / 3"),
        (lambda x: np.log(1 + np.exp(x)), "tg.sigmoid(x)"),
    ],
)
def test_fractions_stay_fractions(f, formula):
    x = tg.Value(2)
    assert tg.explain(f(x), x).formula == formula


def test_a_name_that_is_not_one_word_gets_brackets():
    total, c = tg.Value(3, "a + b"), tg.Value(2, "c")
    assert lines_of(total * c * c, c)[0] == "∂L/∂c = 2·(a + b)·c"
    assert lines_of(total * c, total)[0] == "∂L/∂(a + b) = c"
    assert "(" in tg.explain(total * c * c, c).latex


def recurrent(x, y, W, b):
    h = np.tanh(x[:, :1] * b[None])
    for t in range(1, 4):
        h = np.tanh(h @ W + x[:, t, None] * b[None])
    return nn.mse(h, y)


LOSSES = [
    lambda x, y, W, b: nn.mse(np.tanh(np.tanh(x @ W + b) @ W) @ W, y),
    lambda x, y, W, b: ((x @ W + b - y) ** 2).sum() / 4,
    lambda x, y, W, b: 1 / 10 * ((x @ W + b - y) ** 2).sum() + (W**2).mean(),
    lambda x, y, W, b: ((x @ W + b - y) ** 2 / 4).sum(1).mean(),
    lambda x, y, W, b: ((W @ x.T + b[:, None] - y.T) ** 2).mean(),
    lambda x, y, W, b: (x @ W + b).mean(),
    lambda x, y, W, b: (x @ W + b).sum() ** 2,
    lambda x, y, W, b: ((x @ W * b).var(0, ddof=1) * b).sum(),
    lambda x, y, W, b: (((h := x @ W + b) - h.mean(0)) / h.std(0) * y * b).mean(),
    lambda x, y, W, b: (((h := x @ W + b) - h.mean(1, keepdims=True)) * y).mean(),
    lambda x, y, W, b: np.sin(np.einsum("ij,jk->ki", x, W).T + b).mean(),
    lambda x, y, W, b: np.sin(np.stack([x @ W, y * b])[0] + b).mean(),
    lambda x, y, W, b: np.sin((x @ W + b).reshape(-1, 2, 2)[:, 0]).mean(),
    lambda x, y, W, b: np.sin((x @ W + b).reshape(len(x), 2, 2).mT).mean(),
    lambda x, y, W, b: nn.cross_entropy(W[x.argmax(1)] + b, y.argmax(1)),
    lambda x, y, W, b: nn.cross_entropy(
        (x @ W + b).reshape(-1, 2, 2).reshape(-1, 2), y.reshape(-1, 2, 2).argmax(2).ravel()
    ),
    lambda x, y, W, b: np.sin((x @ W + b).ravel()).mean(),
    lambda x, y, W, b: (x @ W + b).ravel().sum() ** 2,
    lambda x, y, W, b: tg.norm(x @ W + b - y) ** 2 / 5,
    lambda x, y, W, b: np.sin(np.cumsum(x @ W + b, 0) * np.flip(y, 0)).mean(),
    recurrent,
]


@pytest.mark.parametrize("rows", [4, 5])  # with 4, every size in the net is the same
@pytest.mark.parametrize("loss", LOSSES)
def test_the_formula_holds_on_twice_the_rows(loss, rows):
    x, y, W, b = data(rows, 4), data(rows, 4), weights(4, 4), weights(4)
    more = {"x": rng.normal(size=(2 * rows, 4)), "y": rng.normal(size=(2 * rows, 4))}
    expected = tg.gradients(loss(*map(tg.Tensor, more.values()), W, b), [W, b])
    for parameter, gradient in zip((W, b), expected, strict=True):
        explanation = tg.explain(loss(x.named("x"), y.named("y"), W, b), parameter)
        found = eval(explanation.formula, explanation.namespace | more)
        np.testing.assert_allclose(found, gradient.data, atol=1e-12, err_msg=explanation.formula)


def test_the_count_of_rows_takes_no_name_of_the_users():
    x, n = data(5), tg.Value(2)
    explanation = tg.explain(np.sin(x * n).mean(), n)
    assert "N = 5" in str(explanation)


@pytest.mark.parametrize(
    ("layers", "shape"),
    [
        (lambda: [nn.Conv2d(1, 2, 3, "relu", padding=1), nn.MaxPool2d(2)], (5, 1, 4, 2)),
        (lambda: [nn.Conv1d(2, 2, 2), tg.tanh], (5, 2, 3)),
        (lambda: [nn.Linear(3, 4), nn.BatchNorm(4), tg.tanh], (5, 3)),
        (lambda: [nn.Linear(3, 4), nn.LayerNorm(4), tg.gelu], (5, 3)),
        (lambda: [nn.RNN(3, 2), lambda both: both[0]], (5, 2, 3)),
        (lambda: [nn.LSTM(3, 2), lambda both: both[0]], (5, 2, 3)),
        (lambda: [nn.GRU(3, 2), lambda both: both[0]], (5, 2, 3)),
        (lambda: [nn.Linear(3, 2), nn.SelfAttention(2, 2, causal=True)], (5, 2, 3)),
    ],
)
def test_each_kind_of_layer_ends_in_a_few_lines_that_hold_for_more_rows(layers, shape):
    net = nn.Sequential(*layers(), nn.Flatten(), nn.Linear(4, 3))
    x, first = data(*shape), net.parameters()[0]
    lines = lines_of(nn.cross_entropy(net(x), [0, 1, 2, 0, 1]), first)
    assert len(lines) < 30 and max(map(len, lines)) <= 110

    explanation, more = tg.explain(np.sin(net(x)).mean(), first), data(10, *shape[1:])
    found = eval(explanation.formula, explanation.namespace | {"x": more.data})
    expected = tg.gradients(np.sin(net(more)).mean(), [first])[0].data
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [int, float])
def test_an_embeddings_formula_holds_for_more_rows(dtype):
    table, ids = nn.Embedding(5, 3), np.array([[0, 4], [2, 2], [1, 0]], dtype)
    explanation = tg.explain(np.sin(table(ids)).mean(), table.weight)
    more = np.vstack([ids, ids[::-1, ::-1], ids[:1]])
    expected = tg.gradients(np.sin(table(more)).mean(), [table.weight])[0].data
    found = eval(explanation.formula, explanation.namespace | {"ids": more})
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_an_lstm_has_one_delta_for_each_step_and_not_for_each_gate():
    cell, head = nn.LSTM(3, 2), nn.Linear(2, 3)
    loss = nn.cross_entropy(head(cell(data(5, 4, 3))[1][0]), [0, 1, 2, 0, 1])
    lines = lines_of(loss, cell.weight_input)
    assert [line[:2] for line in lines if line.startswith("δ")] == ["δ₅", "δ₄", "δ₃", "δ₂", "δ₁"]


@pytest.mark.parametrize("step", [lambda h, w: np.sin(h), lambda h, w: h + np.tanh(w * h) / 7])
def test_work_grows_in_proportion_to_the_graph(step):
    def calls(steps):
        h = w = tg.Value(0.5)
        for _ in range(steps):
            h = step(h, w)
        profile = cProfile.Profile()
        profile.runcall(tg.explain, h, w, max_steps=3)
        return pstats.Stats(profile).total_calls

    calls(1)  # the first call imports things
    assert calls(120) < 4.5 * calls(30)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_layers_machinery_does_not_show(dtype):
    net = nn.Sequential(nn.Embedding(5, 3, dtype=dtype), nn.MLP([3, 4, 1], "tanh", dtype=dtype))
    score = net(np.array([0, 4, 2], dtype))
    loss = nn.binary_cross_entropy_with_logits(score, [0, 1, 1])
    for wrt in (net.parameters()[0], score):
        explanation = tg.explain(loss, wrt)
        found = eval(explanation.formula, explanation.namespace)
        np.testing.assert_allclose(found, tg.gradients(loss, [wrt])[0].data, atol=1e-6)
        assert found.shape == wrt.shape
        text = str(explanation).partition("In NumPy")[0]
        assert "log_loss(σ(score), y)" in text and "Back to score" in text
        for machinery in ("logit", "[..., 0]", "None", "where(", "refuse", "astype"):
            assert machinery not in text


def test_the_output_of_a_net_can_be_the_loss():
    net, x = nn.MLP([3, 4, 1], "tanh"), data(3)
    assert lines_of(net(x), net[0].weight)[0].startswith("∂L/∂layers.0.weight = outer(x, ")


def test_it_prints_where_there_are_no_greek_letters(monkeypatch):
    net = nn.MLP([3, 4, 4, 1], "gelu")
    explanation = tg.explain(nn.mse(net(data(5, 3)), np.ones(5)), net[0].weight)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    for text in (str(explanation), explanation.result):
        print(text)
        assert "delta1 = (delta2 W2^T) * gelu'(z1)" in text and "\\u" not in text
