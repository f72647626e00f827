"""Models as students write them: each trains properly, or is told why not."""

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.diagnosis.loss_graph import Graph

X = np.random.default_rng(0).normal(size=(100, 2))
LINE = X @ [1, 2] + 0.5
CROSS = 1 * (X[:, 0] * X[:, 1] > 0)


@pytest.mark.parametrize(
    "squash",
    [
        lambda z: 1 / (1 + np.exp(-z)),
        lambda z: 0.5 + 0.5 * np.tanh(z),
        lambda z: 1 - tg.sigmoid(z),
        tg.Op("own", lambda z: tg.sigmoid(z), lambda g, p, z: g * p * (1 - p), elementwise=True),
    ],
)
def test_a_sigmoid_written_out_is_not_taken_for_a_logit(squash):
    history = tg.fit(nn.Sequential(nn.Neuron(2), squash), X, LINE > 0)
    assert np.mean((history.predict(X) > 0.5) == (LINE > 0)) >= 0.97


def test_a_softmax_written_out_is_not_applied_twice():
    net = nn.Sequential(nn.Linear(2, 2), lambda z: z.exp() / z.exp().sum(1, keepdims=True))
    expected = -np.log(net(X).data[range(100), CROSS]).mean()
    assert tg.fit(net, X, CROSS, epochs=1).loss == pytest.approx([expected])


def test_a_history_predicts_by_column_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    history = tg.fit(nn.Neuron(2), table, LINE)
    shuffled = table.assign(c="x")[["c", "b", "a"]]
    np.testing.assert_array_equal(history.predict(shuffled), history.predict(table))
    with pytest.raises(ValueError, match="lacks 'b'"):
        history.predict(table.rename(columns={"b": "z"}))


class Line(nn.Module):
    def __init__(self, kind):
        self.w, self.b = [kind(0.1), kind(0.2)], tg.Parameter(0)

    def forward(self, x):
        return self.w[0] * x[:, 0] + self.w[1] * x[:, 1] + self.b * tg.Value(1)


def test_values_kept_as_weights_are_refused():
    with pytest.raises(ValueError, match=r"2 tracked tensors.*tg\.Parameter"):
        tg.fit(Line(tg.Value), X, LINE)
    assert tg.fit(Line(tg.Parameter), X, LINE).converged


def kinds(model, y, **options):
    return tg.diagnose(tg.fit(model, X, y, **options)).kinds


def test_a_layer_cut_off():
    layers = nn.Linear(2, 4), nn.Neuron(4)
    cut = nn.Sequential(layers[0], lambda h: tg.Tensor(h.data), layers[1])
    [finding] = tg.diagnose(tg.fit(cut, X, LINE, epochs=20)).findings
    assert (finding.kind, finding.where) == ("no_gradient", "layers.0.weight and layers.0.bias")
    assert kinds(nn.Sequential(*layers), LINE) == []


def test_squashing_twice():
    net = nn.Sequential(nn.MLP([2, 8, 2]), tg.softmax)
    assert kinds(net, CROSS, loss=nn.cross_entropy) == ["squashed_twice"]
    assert kinds(nn.Sequential(nn.MLP([2, 8, 2]), tg.softmax), CROSS) == []
    loss = nn.binary_cross_entropy_with_logits(nn.Neuron(2, "sigmoid")(X), CROSS)
    assert tg.diagnose(loss).kinds == ["squashed_twice"]


def test_a_loss_with_no_floor():
    assert "unbounded_loss" in kinds(nn.MLP([2, 8, 1]), CROSS, loss=lambda p, y: (p - y).mean())
    assert kinds(nn.Neuron(2), LINE, loss=lambda p, y: nn.mse(p, y) - 5) == []


def test_unscaled_targets():
    assert kinds(nn.MLP([2, 8, 1]), 1e5 * LINE + 3e5)[0] == "unscaled_targets"
    assert kinds(nn.MLP([2, 8, 1]), LINE) == kinds(nn.Neuron(2), 1e5 * LINE + 3e5) == []


def test_a_net_that_ends_in_a_neuron_is_a_net():
    net = nn.Sequential(nn.Linear(2, 8, "tanh"), nn.Neuron(8))
    assert kinds(net, 1e5 * LINE + 3e5)[0] == "unscaled_targets"


@pytest.mark.parametrize(
    ("output", "is_net"),
    [
        (lambda w, v: X @ w, False),
        (lambda w, v: X @ w + X**2 @ v, False),
        (lambda w, v: X @ w[:, 0] + w[:, 0] @ w[:, 0], False),
        (lambda w, v: (X @ w).tanh() @ v, True),
        (lambda w, v: (X @ w).tanh() @ w, True),
        (lambda w, v: w[[0, 1, 1]] @ v, True),
    ],
    ids=["layer", "side by side", "penalty", "stacked", "tied", "embedding"],
)
def test_hidden_layers_are_told_by_the_graph(output, is_net):
    w, v = tg.Parameter(np.eye(2)), tg.Parameter(np.eye(2))
    assert Graph(output(w, v).sum()).has_hidden_layers() == is_net


def test_learning_that_does_not_carry_over():
    coin = np.random.default_rng(1).integers(2, size=len(X))
    history = tg.fit(nn.MLP([2, 64, 64, 1]), X, coin, validation=0.3)
    assert "nothing to learn" in tg.diagnose(history).findings[0].advice
    assert kinds(nn.MLP([2, 64, 64, 1]), CROSS, validation=0.3) == []


def test_a_leap_that_leaves_a_net_in_a_poor_minimum():
    net = nn.MLP([2, 8, 1])
    assert "rate_too_large" in kinds(net, CROSS, optimizer=tg.optim.Adam(net.parameters(), 10))


def test_a_loss_from_code_with_no_module():
    loss = eval("lambda p, y: (p - y) ** 2", {})
    assert tg.fit(nn.Neuron(2), X, LINE, loss=loss).converged


def test_a_softmax_down_the_rows_is_named():
    model = nn.Sequential(nn.Linear(2, 3), lambda z: tg.softmax(z, axis=0))
    assert tg.diagnose(tg.fit(model, X, CROSS, epochs=20)).kinds[0] == "softmax_axis"


@pytest.mark.parametrize(("momentum", "kinds"), [(0.001, ["stale_statistics"]), (0.1, [])])
def test_running_averages_that_lag_are_named(momentum, kinds):
    tg.seed(0)
    model = nn.Sequential(nn.BatchNorm(2, momentum=momentum), nn.Linear(2, 1))
    assert tg.diagnose(tg.fit(model, X + 4, LINE, epochs=400)).kinds == kinds


def test_a_saturated_net_is_not_told_that_a_larger_rate_is_stable():
    tg.seed(0)
    model, y = nn.MLP([2, 8, 3], "tanh"), (X > 0).sum(1)
    found = tg.diagnose(
        tg.fit(model, X, y, optimizer=tg.optim.SGD(model.parameters(), 100), epochs=150)
    )
    assert "rate_too_large" in found.kinds
    assert found.largest_stable_rate > 100
    assert "largest stable rate" not in str(found)
