"""`diagnose` tries its advice, and the defaults and helpers for a loop of one's own."""

import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.optim import SGD, Adam, cosine_decay
from tinygrad_edu.training import trials

X = np.random.default_rng(0).normal(size=(200, 2))
CROSS = 1 * (X[:, 0] * X[:, 1] > 0)
PICTURES, LABELS = tg.data.digits()
DIGITS = PICTURES.reshape(-1, 64)


def first_of(history):
    return tg.diagnose(history).findings[0]


@pytest.mark.parametrize(("rate", "epochs"), [(0.99, 20), (0.99, 100), (1, 100), (1, 1000)])
def test_a_rate_that_only_just_holds_is_too_large(heights, descend, rate, epochs):
    x, y = (heights[0] - heights[0].mean()) / heights[0].std(), heights[1]
    diagnosis = tg.diagnose(descend(nn.Neuron(1), x, y, rate, epochs))
    assert diagnosis.kinds == ["rate_too_large"] and "Lower" in diagnosis.findings[0].advice
    least = np.mean((np.polyval(np.polyfit(x, y, 1), x) - y) ** 2)
    followed = descend(nn.Neuron(1), x, y, diagnosis.remedy.rate, epochs)
    assert [followed.final_loss, diagnosis.remedy.loss] == pytest.approx([least] * 2, rel=0.1)


def test_a_deep_sigmoid_net_is_told_of_its_gradient_and_of_what_helped(descend):
    net = nn.MLP([64, 32, 32, 32, 32, 10], "sigmoid")
    diagnosis = tg.diagnose(descend(net, DIGITS, LABELS, 0.1, 30))
    assert (diagnosis.kinds, diagnosis.remedy.change) == (["vanishing_gradients"], "adam")


@pytest.mark.parametrize("rows", [4, 200])
def test_layers_with_no_activation(xor, rows):
    found = first_of(tg.fit(nn.MLP([2, 8, 8, 1], None), *(xor if rows == 4 else (X, CROSS))))
    assert found.kind == "no_activation" and "Add an activation" in found.advice


def test_no_activation_does_no_harm_on_a_straight_line():
    assert tg.diagnose(tg.fit(nn.MLP([2, 8, 1], None), X, X @ [1, 2])).findings == []


def test_a_neuron_is_told_whether_there_is_more_to_learn():
    coins = np.random.default_rng(1).integers(2, size=len(X))
    assert "nothing to learn" in first_of(tg.fit(nn.Neuron(2, "sigmoid"), X, coins)).advice
    assert "more to learn" in first_of(tg.fit(nn.Neuron(2, "sigmoid"), X, CROSS)).what
    noisy = X @ [1, 2] + np.random.default_rng(1).normal(0, 2, len(X))
    assert tg.diagnose(tg.fit(nn.Neuron(2), X, noisy)).findings == []


def test_with_no_net_to_compare_it_does_not_say_that_there_is_nothing_to_learn():
    symbols, coins = np.arange(200) % 2, np.arange(200) // 2 % 2
    model = nn.Sequential(nn.Embedding(2, 2), nn.Linear(2, 2))
    assert "may need more" in first_of(tg.fit(model, symbols, coins, epochs=50)).advice


def test_a_relu_on_the_logits():
    net = nn.Sequential(nn.MLP([2, 8, 1]), tg.relu)
    history = tg.fit(net, X, CROSS, loss="binary_cross_entropy_with_logits")
    assert first_of(history).kind == "limited_logits"


def test_a_spent_schedule():
    net = nn.MLP([2, 8, 1])
    optimizer = Adam(net.parameters(), cosine_decay(0.01, 3))
    tg.fit(net, X, CROSS, optimizer=optimizer, epochs=3)
    found = first_of(tg.fit(net, X, CROSS, optimizer=optimizer, epochs=300))
    assert found.kind == "zero_rate" and "schedule" in found.what


def test_it_gives_the_same_answer_twice_and_changes_nothing():
    net = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm(8), tg.relu, nn.Dropout(0.1), nn.Linear(8, 1))
    optimizer = SGD(net.parameters(), 1e-4, momentum=0.9)
    history = tg.fit(net, X, CROSS, optimizer=optimizer, epochs=20, batch_size=50)
    net.eval()
    nn.mse(net(X), CROSS).backward()

    def everything():
        modes = [(m.training, m.held_in_eval) for m in net.named_modules().values()]
        grads, stream = [p.grad for p in net.parameters()], tg.engine.generator().bit_generator
        return [net.state_dict(), modes, grads, vars(optimizer) | {"params": 0}, stream.state]

    before = everything()
    first, second = tg.diagnose(history), tg.diagnose(history)
    assert first == second and first.remedy.rate > 1e-4
    np.testing.assert_equal(everything(), before)


def test_it_stops_when_time_is_up_and_says_so(descend, monkeypatch):
    history = descend(nn.MLP([2, 8, 1]), X, CROSS, 1e-5, 50)
    monkeypatch.setattr(time, "monotonic", iter(range(0, 10**6, int(trials.TIME_LIMIT))).__next__)
    diagnosis = tg.diagnose(history)
    assert "Time ran out" in str(diagnosis) and "nothing to learn" not in str(diagnosis)


@pytest.mark.parametrize("sizes", [[64, 32, 8, 32, 64], [64, 128, 12, 128, 64]])
@pytest.mark.parametrize("seed", range(2))
def test_the_defaults_train_an_autoencoder(sizes, seed):
    tg.seed(seed)
    history = tg.fit(nn.MLP(sizes, dtype=np.float32), DIGITS, DIGITS, epochs=13)
    assert history.final_loss < 0.6 * history.baseline


def test_a_history_says_what_was_chosen():
    assert tg.fit(nn.MLP([2, 400, 1]), X, CROSS, epochs=3).settings == {
        "loss": "binary_cross_entropy_with_logits", "optimizer": "StaggeredAdam",
        "rate": 0.25 / 20, "batch_size": 200, "epochs": 3,
    }  # fmt: skip


def test_trying_a_batch_takes_no_more_memory_than_the_run():
    def peak(**options):
        model = nn.Sequential(nn.Linear(1, 100), lambda h: h.mean((1, 2)))
        tracemalloc.start()
        try:
            tg.fit(model, np.ones((250, 700, 1)), np.arange(250), epochs=1, **options)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak() < 1.2 * peak(batch_size=32)


@pytest.mark.parametrize("by_hand", [False, True])
def test_uneven_padding_counts_each_real_label_once(by_hand):
    def masked(logits, y):
        each = nn.cross_entropy(logits, tg.maximum(y, 0), reduction="none")
        return (each * (y >= 0)).sum() / (y >= 0).sum()

    random = np.random.default_rng(0)
    x, y = random.normal(size=(40, 9, 2)), random.integers(3, size=(40, 9))
    y[:20, 1:] = -1
    net, loss = nn.Linear(2, 3), masked if by_hand else partial(nn.cross_entropy, ignore_index=-1)
    history = tg.fit(net, x, y, loss=loss, epochs=2, batch_size=10, validation=(x, y), patience=9)
    logits, labels = net(x).data[y >= 0], y[y >= 0]
    expected = np.mean(np.log(np.exp(logits).sum(1)) - logits[range(len(labels)), labels])
    assert [history.final_loss, min(history.validation_loss)] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("scale", [np.var, np.std, lambda y: abs(y).max(), lambda y: abs(y).sum()])
def test_a_mean_that_is_scaled_by_its_batch_counts_by_its_rows(scale):
    x, y = X[:20], X[:20, 0] * np.repeat([1, 30], 10)
    net = nn.Neuron(2)
    history = tg.fit(
        net, x, y, loss=lambda p, y: nn.mse(p, y) / scale(y), epochs=1, batch_size=10
    )  # fmt: skip
    errors = (net(x).data - y) ** 2
    each = [errors[half].mean() / scale(y[half]) for half in (slice(10), slice(10, 20))]
    assert history.final_loss == pytest.approx(np.mean(each))


def test_batches_cover_each_row_once_and_keep_the_arrays_in_step():
    def epoch():
        return list(tg.batches(pd.DataFrame(X), tg.Tensor(X[:, 0]), range(200), size=64))

    tg.seed(1)
    first, second = epoch(), epoch()
    assert [len(rows) for _, _, rows in first] == [64, 64, 64, 8]
    order = np.concatenate([rows for _, _, rows in first])
    assert sorted(order) == list(range(200)) != list(order)
    assert all((x == X[rows]).all() and (y.data == X[rows, 0]).all() for x, y, rows in first)
    tg.seed(1)
    assert list(second[0][2]) != list(first[0][2]) == list(epoch()[0][2])
    assert [list(x) for x in tg.batches([5, 6, 7], size=2, shuffle=False)] == [[5, 6], [7]]


@pytest.mark.parametrize("arrays", [(X, CROSS[1:]), (X, CROSS, 16), ()])
def test_batches_of_what_has_no_matching_rows(arrays):
    with pytest.raises(ValueError, match="same number of rows"):
        tg.batches(*arrays)
