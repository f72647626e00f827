"""Following one row. Shares are checked against a backward pass of that row's own loss."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.viz.graph.one_row import Row
from tinygrad_edu.viz.recording import Recording


@pytest.mark.parametrize("row", [3, -4, np.int64(3)])
def test_one_person_of_the_height_data(drawn, height_regression, row):
    picture = drawn(height_regression()[0], row=row)
    assert picture.box("height") == ["height", "5.5"]
    assert picture.box("error")[1:] == ["-9", "∂L/∂error = -2.571"]
    assert picture.box("m")[2:] == ["∂L/∂m = -77.14", "row 3’s share: -14.14"]  # 2 × -9 × 5.5 / 7
    assert picture.labels("m", "v1") == [["↑ × 5.5"]]
    assert picture.labels("error", "squared") == [["↑ × -18"]]
    assert picture.labels("squared", "L") == [["↑ × 0.1429"]]
    assert picture.box("L")[-1] == "all 7 rows mix here"
    assert "other rows" not in picture.caption


@pytest.mark.parametrize("row", [7, -8])
def test_a_row_out_of_range(height_regression, row):
    with pytest.raises(IndexError, match="from 0 to 6"):
        tg.draw(height_regression()[0], row=row)


@pytest.mark.parametrize("row", [1.0, "1", True, [1]])
def test_a_row_that_is_no_whole_number(height_regression, row):
    with pytest.raises(TypeError, match="row=3"):
        tg.draw(height_regression()[0], row=row)


def test_a_graph_without_rows():
    with pytest.raises(ValueError, match="no rows of data"):
        tg.draw((tg.Parameter([1, 2, 3]) * 2).sum(), row=0)
    with pytest.raises(ValueError, match="no rows of data"):
        tg.draw(nn.Neuron(2)([1, 2]), row=0)  # two features


def test_three_weights_are_not_three_rows(drawn):
    x = tg.Tensor([[1, 2, 3], [4, 5, 6], [7, 8, 10]], name="x")
    w, scale = tg.Parameter([1, 0, 2], name="w"), tg.Tensor([1, 1, 2], name="scale")
    picture = drawn(((x * scale).named("scaled") @ w).named("y").sum(), row=1)
    assert picture.box("x")[1] == "[4, 5, 6]  shape (3,)"
    assert picture.box("scale")[1] == "[1, 1, 2]  shape (3,)"
    assert picture.box("w")[1::2] == ["[1, 0, 2]  shape (3,)", "row 1’s share: [4, 5, 12]"]
    assert picture.labels("w", "y") == [["↑ × [4, 5, 12]"]]


def test_rows_that_mix_on_the_way(drawn):
    z = tg.Tensor([1, 2, 6], name="x") * tg.Value(1, name="w")
    picture = drawn(((z - z.mean().named("centre")) ** 2).sum(), row=0)
    with pytest.raises(ValueError, match="no rows of data"):
        tg.draw(nn.Neuron(2)([1, 2]), row=0)  # two features
    assert picture.box("centre")[-1] == "all 3 rows mix here"
    assert "depend on the other rows" in picture.caption


MIXING = {
    "softmax": lambda z: tg.softmax(z, axis=0),
    "cumsum": lambda z: tg.cumsum(z, axis=0),
    "reversal": lambda z: z[::-1],
    "pairs": lambda z: z @ z.T,
    "own": tg.Op("centre", lambda z: z - z.mean(0), lambda g, out, z: g - g.mean(0)),
}


@pytest.mark.parametrize("mix", MIXING.values(), ids=MIXING)
def test_ops_that_mix_rows(mix):
    z = tg.Tensor(np.arange(9.0).reshape(3, 3)) @ tg.Parameter(np.eye(3))
    mixed = mix(z)
    assert mixed in Row(Recording((mixed + z).sum()), 1).mixers


unit = tg.Op(
    "unit", lambda z: z / z.sum(1, keepdims=True), lambda g, out, z: g / z.sum(1, keepdims=True)
)
LABELS = np.array([2, 0, 1])
# Each gives one loss for each row, from data x and parameters w and b. Every axis has length 3.
PER_ROW = {
    "layer": lambda x, w, b: tg.tanh(x @ w + b).sum(1),
    "columns": lambda x, w, b: (tg.tanh(w @ x.T + b[:, None]) ** 2).sum(0),
    "derived": lambda x, w, b: ((x @ w.T) * tg.exp(b)).max(-1),
    "twice": lambda x, w, b: tg.sin(tg.sin(x @ w) @ w) @ b,
    "einsum": lambda x, w, b: tg.einsum("ni,ij,j->n", x, w, b) ** 2,
    "reshaped": lambda x, w, b: ((x @ w).reshape(3, 3, 1)[:, :, 0] * b).sum(1),
    "joined": lambda x, w, b: tg.concatenate([x @ w, x * b], axis=1).var(1),
    "stacked": lambda x, w, b: tg.stack([x @ b, x @ w[0]]).prod(0),
    "classes": lambda x, w, b: tg.ops.softmax_log_loss(x @ w + b, LABELS),
    "picked": lambda x, w, b: -tg.log_softmax(x @ w + b)[np.arange(3), LABELS],
    "embedding": lambda x, w, b: ((w[LABELS] + b) * x).sum(1) ** 2,
    "masked": lambda x, w, b: tg.where(x > 0, (x * 1) ** b, x @ w).sum(1),
    "one weight for each row": lambda x, w, b: (x @ w).sum(1) * b,
    "own": lambda x, w, b: (unit(x @ w) * b).sum(1),
}


@pytest.mark.parametrize("per_row", PER_ROW.values(), ids=PER_ROW)
def test_a_share_is_the_gradient_of_that_rows_loss(per_row):
    rng = np.random.default_rng(3)
    x = tg.Tensor(rng.normal(size=(3, 3)))
    w, b = tg.Parameter(rng.normal(size=(3, 3))), tg.Parameter(rng.normal(size=3))
    with np.errstate(invalid="ignore"):
        losses = per_row(x, w, b)
    for i in range(3):
        row = Row(Recording(losses.mean()), i)
        assert not row.coupled
        assert np.array_equal(row.view(x, x.data), x.data[i])
        w.grad = b.grad = None
        (losses[i] / 3).backward()
        np.testing.assert_allclose(row.shares[w], w.grad, atol=1e-12, equal_nan=False)
        np.testing.assert_allclose(row.shares[b], b.grad, atol=1e-12, equal_nan=False)
    assert tg.draw(losses.mean(), row=0).scene.boxes


def test_a_nan_in_another_row_stays_out_of_the_share(drawn):
    x = tg.Tensor([[1, 2], [np.nan, 1], [3, 4]], name="x")
    picture = drawn(((x @ tg.Parameter([1, 1], name="w")) ** 2).sum(), row=0)
    with pytest.raises(ValueError, match="no rows of data"):
        tg.draw(nn.Neuron(2)([1, 2]), row=0)  # two features
    assert picture.box("w")[3] == "row 0’s share: [6, 12]"


def test_a_penalty_is_no_rows_share(drawn):
    w = tg.Value(2, name="w")
    picture = drawn((w * tg.Tensor([1, 2])).sum() + w**2, row=1)
    assert picture.box("w")[2:] == ["∂L/∂w = 7", "row 1’s share: 2"]


def test_a_row_through_a_net(drawn, classifier_loss):
    net = nn.MLP([2, 5, 1], activation="tanh")
    picture = drawn(classifier_loss(net), row=99)
    assert picture.box("x")[1].endswith("(2,)")
    assert picture.box("a1")[1].endswith("(5,)")
    assert "row 99’s share" in picture.box("layers.0.weight")


def test_a_fold_gives_no_share_for_only_some_of_its_parameters():
    x = tg.Tensor([[1.0, 5], [2, 3], [6, 1]])
    for layer, has_share in ((nn.BatchNorm(2), False), (nn.Linear(2, 2), True)):
        loss = ((layer(x) - x) ** 2).sum()
        assert ("share‖" in tg.draw(loss, row=2, depth=0).svg()) == has_share
