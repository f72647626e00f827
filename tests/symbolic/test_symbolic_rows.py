"""That n is the count of the rows, and that no other number is taken for it."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.viz.graph.one_row import Row
from tinygrad_edu.viz.recording import Recording


def test_a_number_that_equals_the_count_stays_that_number():
    x, y, w = tg.Tensor(np.arange(8.0)), tg.Tensor(np.ones(8)), tg.Value(2)
    loss = ((w * x - y) ** 2).sum() / (2 * 2**2)
    assert tg.explain(loss, w).formula == "np.sum((w * x - y) * x) / 4"
    assert "L  = v4/8" in str(tg.explain(loss, w))


@pytest.mark.parametrize(
    ("reduce", "formula"),
    [
        (lambda e: e.mean(1).sum(), "2 * np.sum((w * X - Y) * X) / 3"),
        (lambda e: e.sum(1).mean(), "2 * np.sum((w * X - Y) * X) / len(X)"),
        (lambda e: e.mean(), "2 * np.mean((w * X - Y) * X)"),
    ],
)
def test_a_picture_and_a_derivation_find_the_same_rows(reduce, formula):
    X, Y, w = tg.Tensor(np.ones((8, 3))), tg.Tensor(np.ones((8, 3))), tg.Value(2)
    loss = reduce((w * X - Y) ** 2)
    explanation = tg.explain(loss, w)
    assert Row(Recording(loss), 0).count == 8
    assert "n = 8" in str(explanation) and explanation.formula == formula


def test_one_row_can_be_drawn_but_is_not_counted():
    x, y, W = tg.Tensor([[1, 2, 3]]), tg.Tensor([[1, 2]]), tg.Parameter(np.ones((3, 2)))
    loss = ((x @ W - y) ** 2).mean()
    assert Row(Recording(loss), 0).count == 1
    assert tg.explain(loss, W).formula == "x.T @ (x @ W - y)"


def test_an_array_that_is_used_twice_has_one_name_and_one_count():
    x, w = np.array([1.0, 2, 3]), tg.Value(2)
    explanation = tg.explain((w * x).mean() + ((w + x) ** 2).mean(), w)
    found = eval(explanation.formula, explanation.namespace | {"x": np.arange(5.0)})
    assert found == pytest.approx(2 + 2 * (2 + 2))

    first = w * x
    x[:] = 0  # now its two uses differ
    explanation = tg.explain((first + w * x).sum(), w)
    assert eval(explanation.formula, explanation.namespace) == 6


# Each keeps the shape (rows, 4). k is a plain number, and often equal to a count by chance.
STEPS = [
    lambda h, y, W, k: np.tanh(h @ W),
    lambda h, y, W, k: np.sin((W @ h.T).T),
    lambda h, y, W, k: h * y + W[0],
    lambda h, y, W, k: h / k,
    lambda h, y, W, k: (1 / k) * h + k,
    lambda h, y, W, k: h - h.mean(0),
    lambda h, y, W, k: h - h.mean(1, keepdims=True),
    lambda h, y, W, k: h - h.sum(0) / k,
    lambda h, y, W, k: h + h.sum(1, keepdims=True) / k,
    lambda h, y, W, k: h / (1 + h.var(0, ddof=1)),
    lambda h, y, W, k: h * h.std(),
    lambda h, y, W, k: tg.softmax(h, 0) + y,
    lambda h, y, W, k: np.cumsum(h, 0) / k,
    lambda h, y, W, k: np.sin(h.reshape(-1, 2)).reshape(-1, 4),
    lambda h, y, W, k: tg.softmax(h @ h.T) @ y,
    lambda h, y, W, k: h + (h @ y.T).mean(),
    lambda h, y, W, k: np.concatenate([h[:, 2:], y[:, :2] * h[:, :2]], axis=1),
]
ENDS = [
    lambda e, k: e.mean(),
    lambda e, k: e.mean() / k,
    lambda e, k: e.sum() / k,
    lambda e, k: 1 / k * e.sum(),
    lambda e, k: e.mean(1).sum(),
    lambda e, k: e.sum(1).mean(),
    lambda e, k: e.ravel().mean(),
    lambda e, k: tg.norm(e) ** 2 / k,
]


@pytest.mark.parametrize("seed", range(60))
def test_a_formula_made_on_some_rows_holds_on_others(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([2, 3, 4, 8]))
    numbers = [rows, 2 * rows, 4 * rows, rows - 1, 4]
    steps = [(STEPS[i], int(rng.choice(numbers))) for i in rng.choice(len(STEPS), 3)]
    end, k = ENDS[seed % len(ENDS)], int(rng.choice(numbers))
    W = tg.Parameter(rng.normal(size=(4, 4)) / 2, "W")

    def loss(x, y):
        y = tg.Tensor(y, name="y")
        h = tg.Tensor(x, name="x") @ W
        for step, number in steps:
            h = step(h, y, W, number)
        return end((h - y) ** 2, k)

    explanation = tg.explain(loss(*rng.normal(size=(2, rows, 4))), W)
    x, y = rng.normal(size=(2, 11, 4))
    found = eval(explanation.formula, explanation.namespace | {"x": x, "y": y})
    expected = tg.gradients(loss(x, y), [W])[0].data
    np.testing.assert_allclose(found, expected, 1e-9, 1e-9, err_msg=explanation.formula)
