"""Nothing that a model uses or keeps is lost, and nothing frozen is changed."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim

X = np.random.default_rng(0).normal(size=(8, 2))
Y = X @ [1.0, 2.0]


def in_a_closure(inner):
    return nn.Sequential(nn.Linear(2, 2), lambda h: h + inner(h), nn.Neuron(2))


def in_a_namespace(inner):
    class Net(nn.Neuron):
        def forward(self, x):
            return super().forward(self.parts.inner(x))

    net = Net(2)
    net.parts = SimpleNamespace(inner=inner)
    return net


def in_a_class(inner):
    class Net(nn.Neuron):
        shared = inner

        def forward(self, x):
            return super().forward(self.shared(x))

    return Net(2)


@pytest.mark.parametrize("hide", [in_a_closure, in_a_namespace, in_a_class])
def test_a_parameter_that_a_model_does_not_list_is_refused_by_name(hide):
    inner = nn.Linear(2, 2)
    model = hide(inner)
    for use in (lambda: model(X), lambda: tg.fit(model, X, Y), lambda: model(X)):
        with pytest.raises(ValueError, match=r"'weight' of shape \(2, 2\) \(in a Linear\)"):
            use()
    model.inner = inner  # the remedy
    before = inner.weight.data.copy()
    tg.fit(model, X, Y, epochs=2)
    assert (model.state_dict()["inner.weight"] != before).all()


def test_a_layer_made_in_forward_is_refused():
    with pytest.raises(ValueError, match="Make it or its layer once"):
        nn.Sequential(lambda x: nn.Linear(2, 1)(x))(X)


def test_fit_refuses_a_weight_that_is_only_the_result_of_a_parameter():
    model = nn.Neuron(2)
    model.weight = 0.01 * model.weight
    with pytest.raises(ValueError, match=r"'weight' of shape \(2,\).*Parameter\(0.01 \* w\)"):
        tg.fit(model, X, Y)


def test_fit_notices_a_part_added_after_the_first_call():
    model, scale = nn.Sequential(nn.Neuron(2)), tg.Parameter(1.0, name="scale")
    model(X)
    model.layers.append(lambda h: scale * h)
    with pytest.raises(ValueError, match="'scale'"):
        tg.fit(model, X, Y)


def test_inputs_and_frozen_or_tied_parameters_are_not_taken_for_lost_ones():
    first, fixed, outside = nn.Linear(2, 2), nn.Linear(2, 2), tg.Parameter(X)
    fixed.weight.requires_grad = fixed.bias.requires_grad = False
    for given in (outside, 2 * outside):
        model = nn.Sequential(first, lambda h: fixed(h) @ first.weight.T)
        assert model(given).shape == (8, 2)


def test_a_parameter_frozen_after_the_backward_pass_is_not_stepped():
    a, b = tg.Parameter(1.0), tg.Parameter(1.0)
    optimizer = optim.SGD([a, b], 0.5, weight_decay=1)
    (a * b).backward()
    a.requires_grad = False
    optimizer.step()
    assert (a.item(), b.item()) == (1, 0)


def used_dropout(model, parameters):
    """At rate 0 nothing is learned, so only dropout can make the epochs differ."""
    return len(set(tg.fit(model, X, Y, optimizer=optim.SGD(parameters, 0), epochs=4).loss)) > 1


@pytest.mark.parametrize("as_function", [False, True])
def test_a_part_in_eval_mode_stays_so_and_a_whole_net_does_not(as_function):
    dropout = nn.Dropout()
    net = nn.Sequential(nn.Sequential(dropout), nn.Neuron(2))
    given = (lambda x: net(x)) if as_function else net, net.parameters()
    assert used_dropout(*given)
    assert used_dropout(*given)
    net.eval()
    assert used_dropout(*given)
    for part in (dropout, net[0]):
        part.eval()
        assert not used_dropout(*given)
        net.eval()
        assert not used_dropout(*given)
        part.train()
        assert used_dropout(*given)


def test_a_net_that_was_trained_alone_trains_with_dropout_inside_a_larger_one():
    net = nn.Sequential(nn.Dropout(), nn.Linear(2, 1))
    tg.fit(net, X, Y, epochs=1)
    larger = nn.Sequential(net, nn.Neuron(1))
    assert used_dropout(larger, larger.parameters())


def test_a_function_as_the_model_predicts_without_dropout():
    net = nn.Sequential(nn.Linear(2, 16), nn.Dropout(), nn.Neuron(16))
    history = tg.fit(lambda x: net(x), X, Y, optimizer=optim.Adam(net.parameters()), epochs=3)
    assert history.final_loss == pytest.approx(nn.mse(net(X), Y).item())
    net.train()
    assert np.ptp(history.predict(np.ones((4, 2)))) < 1e-12


def test_a_trained_net_that_a_function_only_uses_keeps_its_statistics():
    encoder, head = nn.BatchNorm(2), nn.Neuron(2)
    tg.fit(encoder, X, X, epochs=1)
    optimizer = optim.SGD(head.parameters(), 0.01)
    tg.fit(lambda x: head(encoder(x)), X + 5, Y, optimizer=optimizer, epochs=3)
    assert encoder.running_mean.data == pytest.approx(0.1 * X.mean(0))


class Counting(nn.Neuron):
    def __init__(self):
        super().__init__(2)
        self.calls = nn.Buffer(0)
        self.mask = nn.Buffer(-np.inf)

    def forward(self, x):
        self.calls += 1  # even in eval mode
        return super().forward(x)


@pytest.mark.parametrize("as_function", [False, True])
def test_only_steps_change_a_buffer(as_function):
    net = Counting()
    model, optimizer = (lambda x: net(x)) if as_function else net, optim.SGD(net.parameters(), 0.1)
    history = tg.fit(model, X, Y, optimizer=optimizer, epochs=5, batch_size=4, validation=(X, Y))
    _ = history.predict(X), history.converged, history.gradient_sizes, tg.diagnose(history)
    assert net.calls.item() == history.steps == 10
    name = "module 1: calls" if as_function else "calls"
    assert [s.parameters[name] for s in history.snapshots] == [0, 2, 4, 6, 8, 10]


def test_early_stopping_and_divergence_put_buffers_back():
    net = Counting()
    history = tg.fit(net, X, Y, validation=(X, -Y), patience=3)
    assert net.calls.item() == history.best_epoch == history.steps - 3
    net = Counting()
    with pytest.raises(tg.DivergenceError) as error:
        tg.fit(net, X, Y, optimizer=optim.SGD(net.parameters(), 100))
    assert net.calls.item() == error.value.history.steps


def test_columns_of_targets_and_a_named_row_are_matched_by_name():
    table = pd.DataFrame(X, columns=["a", "b"])
    y = table.rename(columns=str.upper) * [1, 5]
    history = tg.fit(nn.Linear(2, 2), table, y, validation=(table, y[["B", "A"]]), epochs=3)
    assert history.validation_loss[:2] == pytest.approx(history.loss[1:])
    expected = history.predict([[1, 0]])
    assert np.array_equal(history.predict(pd.Series({"b": 0, "c": 9, "a": 1})), expected)
    assert np.array_equal(history.predict(pd.Series([1, 0])), expected)
    with pytest.raises(ValueError, match="lacks 'a'"):
        history.predict(pd.Series({"b": 0, "c": 1}))
    with pytest.raises(ValueError, match="validation y lacks 'B'"):
        tg.fit(nn.Linear(2, 2), table, y, validation=(table, y.rename(columns={"B": "C"})))


@pytest.mark.parametrize("index", [range(8), [*"aabbccdd"]])
def test_rows_in_another_order_are_refused(index):
    table, y = pd.DataFrame(X, index), pd.Series(Y, index)
    moved = y.sort_values()
    for given in ({"y": moved}, {"sample_weight": abs(moved)}, {"validation": (table, moved)}):
        with pytest.raises(ValueError, match=r"different orders.*\.loc"):
            tg.fit(nn.Neuron(2), table, **{"y": y} | given)
    assert tg.fit(nn.Neuron(2), table, pd.Series(Y, range(5, 13)), epochs=1).steps == 1


@pytest.mark.parametrize("columns", [slice(None), slice(1, None)])
def test_a_rare_class_is_held_out_in_proportion_with_a_column_for_each_class(columns):
    y = np.eye(3)[[0] * 60 + [1] * 5 + [2] * 35][:, columns]
    for seed in range(5):
        tg.seed(seed)
        history = tg.fit(nn.Linear(1, y.shape[1]), np.ones(100), y, validation=0.2, epochs=1)
        assert history.validation_rows.y.sum(0).tolist() == [12, 1, 7][columns]


def test_a_net_its_history_and_its_optimiser_survive_pickling():
    net = nn.MLP([2, 4, 1])
    optimizer = optim.Adam(net.parameters(), optim.cosine_decay(0.1, 10))
    history = tg.fit(net, X, Y, optimizer=optimizer, epochs=5)
    twin, twin_optimizer, twin_history = pickle.loads(pickle.dumps((net, optimizer, history)))
    assert np.array_equal(twin_history.predict(X), history.predict(X))
    assert twin_optimizer.rate() == pytest.approx(0.05)
    later = tg.fit(twin, X, Y, optimizer=twin_optimizer, epochs=3)
    assert later.loss == tg.fit(net, X, Y, optimizer=optimizer, epochs=3).loss


@pytest.mark.parametrize("kind", [tuple, list])
def test_a_model_may_return_several_results_to_a_loss_that_takes_them(kind):
    class TwoHeads(nn.Neuron):
        def forward(self, x):
            return kind([super().forward(x), (self.weight**2).sum()])

    def loss(outputs, y):
        return nn.mse(outputs[0], y) + 0.5 * outputs[1]

    model, centred = TwoHeads(2), X - X.mean(0)
    optimizer = optim.SGD(model.parameters(), 0.3)
    history = tg.fit(model, centred, Y, loss=loss, optimizer=optimizer, epochs=100)
    ridge = np.linalg.solve(centred.T @ centred / 8 + 0.5 * np.eye(2), centred.T @ Y / 8)
    prediction, size = history.predict(centred)
    assert prediction == pytest.approx(centred @ ridge + Y.mean())
    assert size == pytest.approx(ridge @ ridge)
    assert history.converged
    assert tg.diagnose(history).findings == []


def test_a_tuple_has_no_default_loss():
    with pytest.raises(TypeError, match="returns a tuple, so fit needs a loss"):
        tg.fit(nn.GRU(2, 2), X[:, None], Y)


def test_four_threads_predict_as_one_does_and_leave_the_model_alone(moons):
    (X, y), net = moons(), nn.Sequential(nn.Linear(2, 8), nn.BatchNorm(8), nn.MLP([8, 4, 1]))
    histories = [tg.fit(net, X, y, epochs=5) for _ in range(2)]  # they share the model
    jobs = [(history, each.parameters) for history in histories for each in history.snapshots] * 20
    expected = [history.predict(X, parameters) for history, parameters in jobs]
    weights, filters, interval = net.state_dict(), warnings.filters[:], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda job: job[0].predict(X, job[1]), jobs))
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_equal(net.state_dict(), weights)
    assert warnings.filters == filters


def test_a_frozen_infinity_is_no_sign_of_trouble():
    net = nn.Neuron(2)
    net.mask = tg.Parameter(-np.inf)
    net.mask.requires_grad = False
    history = tg.fit(net, X, Y, epochs=5)
    assert (history.stopped, history.kept.epoch) == ("finished", 5)
