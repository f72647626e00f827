import io
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.optim import SGD, Adam


def same(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def test_the_tutorials_descent_is_flat_but_not_converged(line, heights, descend):
    history = descend(line, *heights, 0.0001, 1000)
    assert line.weight.item() == pytest.approx(11.054217552953, abs=1e-11)
    assert line.bias.item() == pytest.approx(1.939642955172, abs=1e-11)
    assert (len(history.loss), history.steps) == (1000, 1000)
    assert history.loss[0] == pytest.approx(np.mean(heights[1] ** 2))
    assert history.loss[-1] == pytest.approx(history.loss[-2], rel=1e-4)
    assert not history.converged
    assert "Standardise" in str(tg.diagnose(history))


def test_standardised_descent_converges(line, heights, descend):
    x, y = heights
    assert not descend(line, (x - x.mean()) / x.std(), y, 0.1, 20).converged
    assert descend(line, (x - x.mean()) / x.std(), y, 0.1, 100).converged


@pytest.mark.parametrize("scale", [1, 1e3, 1e9])
def test_a_valley_of_any_narrowness_is_not_convergence(line, descend, scale):
    x = np.array([2, 3, 4, 5, 6.0]) * scale
    assert not descend(line, x, 50 + 10 * x / scale, 0.001 / scale**2, 300).converged


def test_a_valley_with_no_curvature_is_not_convergence(line, heights, descend):
    assert not descend(line, *heights, 0.01, 600, loss="mae").converged
    line.weight.data, line.bias.data = 50 / 3, -88 / 3  # the best of the lines through two rows
    assert descend(line, *heights, 1e-6, 5, loss="mae").converged


def test_a_function_trains_through_its_optimiser(heights):
    m, c = tg.Parameter(0, name="m"), tg.Parameter(0)
    history = tg.fit(lambda x: m * x + c, *heights, optimizer=SGD([m, c], 0.0001), epochs=1000)
    assert m.item() == pytest.approx(11.054217552953, abs=1e-11)
    assert list(history.gradient_sizes) == ["m", "parameter 2"]


def test_each_epoch_shows_every_row_once_in_a_new_order():
    seen = []

    def loss(prediction, target):
        seen.append(target.data.tolist())
        return nn.mse(prediction, target)

    # The last batch has one row, which a layer of one input could take for no rows at all.
    tg.fit(nn.MLP([1, 3, 2]), np.arange(9), np.c_[:9, :9], loss=loss, batch_size=4, epochs=2)
    batches = [[row[0] for row in batch] for batch in seen[1:-1]]  # without the trial and the check
    assert list(map(len, batches)) == [4, 4, 1] * 2
    first, second = np.concatenate(batches[:3]), np.concatenate(batches[3:])
    assert sorted(first) == sorted(second) == list(range(9))
    assert list(first) != list(second)


def test_an_epochs_loss_counts_each_row_alike(line, heights, descend):
    history = descend(line, *heights, 0, 1, batch_size=3)
    assert history.loss == pytest.approx([np.mean(heights[1] ** 2)])


def test_the_same_seed_gives_the_same_run(moons):
    def run(seed):
        tg.seed(seed)
        model = nn.Sequential(nn.Linear(2, 8), tg.relu, nn.Dropout(0.3), nn.Linear(8, 1))
        history = tg.fit(model, *moons(), epochs=5, batch_size=16, validation=0.2)
        return history.loss, history.validation_loss, model[0].weight.data.tolist()

    assert run(1) == run(1) != run(2)


def test_dropout_is_on_in_training_and_off_afterwards(line, heights, descend):
    model = nn.Sequential(line, nn.Dropout(0.5)).eval()
    line.bias.data = 60
    history = descend(model, *heights, 0, 10, validation=heights)
    assert len(set(history.loss)) > 1
    assert history.validation_loss == pytest.approx([np.mean((heights[1] - 60) ** 2)] * 10)
    assert (model(heights[0]).data == 60).all()
    assert line.weight.grad is None


def test_float32_stays_float32(moons):
    model = nn.Sequential(
        nn.Linear(2, 4, dtype=np.float32),
        nn.LayerNorm(4, dtype=np.float32),
        nn.Dropout(0.1),
        nn.Linear(4, 1, dtype=np.float32),
    )
    history = tg.fit(model, *moons(), epochs=3, sample_weight=np.arange(100))
    assert {p.dtype for p in model.parameters()} == {np.dtype(np.float32)}
    assert history.loss_graph(history.kept.parameters).dtype == np.float32


def test_frozen_parameters_stay(moons):
    model = nn.MLP([2, 4, 1])
    model[0].weight.requires_grad = False
    before = model.state_dict()
    tg.fit(model, *moons(), epochs=3)
    assert np.array_equal(model[0].weight.data, before["layers.0.weight"])
    assert not np.array_equal(model[1].weight.data, before["layers.1.weight"])


@pytest.mark.parametrize("loss", ["mse", "huber", lambda p, y: (p - y) ** 2])
def test_a_weight_counts_as_repeats(heights, descend, loss):
    (x, y), counts = heights, [1, 0, 3, 1, 2, 1, 4]
    weighted, repeated = nn.Neuron(1, init="zeros"), nn.Neuron(1, init="zeros")
    first = descend(weighted, x, y, 0.01, 20, loss=loss, sample_weight=counts)
    second = descend(repeated, x.repeat(counts), y.repeat(counts), 0.01, 20, loss=loss)
    assert first.loss == pytest.approx(second.loss)
    assert first.baseline == pytest.approx(second.baseline)


def test_a_penalty_gives_ridge_regression(line, heights, descend):
    x, y = heights[0] - heights[0].mean(), heights[1]
    history = descend(line, x, y, 0.3, 100, penalty=lambda: 0.5 * (line.weight**2).sum())
    assert line.weight.item() == pytest.approx((x @ y / 7) / (x @ x / 7 + 0.5))
    assert history.converged


def test_early_stopping_restores_the_best_parameters(moons):
    model, held_out = nn.MLP([2, 32, 32, 1]), moons(100, 0.4, seed=1)
    history = tg.fit(model, *moons(30, 0.4), validation=held_out, patience=15)
    assert history.stopped == "early"
    assert history.best_epoch == np.argmin(history.validation_loss) + 1 == len(history.loss) - 15
    now = nn.binary_cross_entropy_with_logits(model(held_out[0]), held_out[1]).item()
    assert now == pytest.approx(min(history.validation_loss))
    assert same(history.kept.parameters, model.state_dict())
    assert history.kept.epoch in [snapshot.epoch for snapshot in history.snapshots]


def test_a_held_out_fraction_is_apart_and_has_its_share_of_each_class():
    x, y = np.arange(100.0), np.arange(100) >= 90
    history = tg.fit(nn.Neuron(1, "sigmoid"), x, y, validation=0.2, epochs=1)
    held_out = history.validation_rows
    assert (len(held_out), held_out.y.sum()) == (20, 2)
    assert sorted([*held_out.x.ravel(), *history.rows.x.ravel()]) == list(x)


def test_data_frames_are_matched_by_name():
    X = pd.DataFrame({"a": [1, 2, 3], "b": [True, False, True], "c": pd.array([0.5, 1, 2.5])})
    y = pd.Series([1.0, 2, 4], name="price")
    history = tg.fit(nn.Neuron(3), X, y, validation=(X[["c", "a", "b"]], y), epochs=3)
    assert history.validation_loss[:2] == pytest.approx(history.loss[1:])
    assert (history.rows.x_names, history.rows.y_name) == (("a", "b", "c"), "price")


X3, Y3 = [[1.0, 2], [3, 4], [5, 6]], [1.0, 2, 3]
FRAME = pd.DataFrame(X3, columns=["age", "fare"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": [[1, 2], [3, np.nan], [5, 6]]}, r"X holds nan in row 1 .*column 1"),
        ({"X": FRAME.replace(6, np.inf)}, r"inf in row 2 .*column 'fare'"),
        ({"X": FRAME.assign(age=pd.array([1, None, 3]))}, r"row 1 .*column 'age'"),
        ({"X": FRAME.assign(fare=[1, 2, "free"])}, r"'free' in row 2 .*column 'fare'"),
        ({"X": FRAME.assign(age=pd.Timestamp(0))}, r"row 0 .*column 'age'"),
        ({"X": [[1, 2], [3, 4], ["n/a", 6]]}, r"'n/a' in row 2 .*column 0"),
        ({"X": [[1, 2], [3], [5, 6]]}, "differ in length"),
        ({"X": np.ones((0, 2)), "y": []}, "at least one row"),
        ({"X": "data.csv"}, "X must be an array"),
        ({"X": np.ones((3, 5))}, "takes 2 input.* given 5"),
        ({"y": [1, None, 3]}, "y holds None in row 1"),
        ({"y": ["cat", "dog", "cat"]}, "y holds 'cat' in row 0"),
        ({"y": [1, 2]}, "X has 3 rows, but y has 2"),
        ({"y": np.ones((3, 2))}, r"shape \(3,\).*shape \(3, 2\)"),
        ({"validation": (X3, [1, np.nan, 3])}, "validation y holds nan in row 1"),
        ({"validation": (np.ones((3, 3)), Y3)}, "same columns"),
        ({"X": FRAME, "validation": (FRAME.add_suffix("s"), Y3)}, "same columns"),
        ({"validation": 1}, "between 0 and 1"),
        ({"validation": 0.99}, "leaves rows to train on"),
        ({"validation": np.ones((3, 2))}, "pair"),
        ({"patience": 3}, "validation"),
        ({"epochs": 0}, "epochs must be a whole number"),
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"loss": "l2"}, "mse, mae"),
        ({"loss": lambda p, y: nn.mse(p, y).item()}, "no gradient"),
        ({"loss": lambda p, y: nn.mse(p.detach(), y)}, "does not depend"),
        ({"loss": lambda p, y: nn.mse(p, y) + 1, "sample_weight": Y3}, "penalty="),
        ({"sample_weight": [1, -1, 1]}, "0 or more"),
        ({"sample_weight": [0, 0, 0]}, "above 0"),
        ({"penalty": 0.1}, "penalty is a function"),
        ({"optimizer": "adam"}, "tg.optim.SGD"),
        ({"optimizer": SGD(nn.Neuron(2).parameters(), 0.1)}, "make the optimiser anew"),
        ({"model": nn.MLP}, "trains a module"),
        ({"model": nn.Dropout()}, "nothing to learn"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(given, message):
    model = nn.Neuron(2)
    before = model.state_dict()
    with pytest.raises((ValueError, TypeError), match=message):
        tg.fit(**{"model": model, "X": X3, "y": Y3} | given)
    assert same(model.state_dict(), before)
    assert model.training


@pytest.mark.parametrize("label", [3, -1])
@pytest.mark.parametrize("held_out", [False, True])
def test_a_bad_label_anywhere_is_met_before_the_first_step(label, held_out):
    model, X, good = nn.MLP([2, 3]), np.ones((50, 2)), [0] * 50
    before, bad = model.state_dict(), [*good[1:], label]
    with pytest.raises(ValueError, match=f"label {label} .* 0 to 2"):
        tg.fit(model, X, good if held_out else bad, batch_size=2, validation=(X, bad))
    assert same(model.state_dict(), before)


def test_a_number_too_large_for_float32_is_refused():
    with pytest.raises(ValueError, match=r"1e\+60 in row 1 .* too large for float32"):
        tg.fit(nn.Neuron(1, dtype=np.float32), [1, 1e60], [1, 2])


@pytest.mark.parametrize("batch_size", [7, 3])
def test_ctrl_c_in_the_middle_of_a_step_keeps_only_whole_steps(heights, capsys, batch_size):
    class Interrupted(Adam):
        def update(self, value, grad, state, lr):
            if self.steps == 6 and not value.ndim:  # the weight has moved, and the bias has not
                raise KeyboardInterrupt
            return super().update(value, grad, state, lr)

    def run(kind, epochs):
        tg.seed(0)
        model = nn.Neuron(1)
        optimizer = kind(model.parameters(), 0.1)
        history = tg.fit(model, *heights, optimizer=optimizer, epochs=epochs, batch_size=batch_size)
        return history, optimizer

    history, optimizer = run(Interrupted, 100)
    whole, whole_optimizer = run(Adam, 6 if batch_size == 7 else 2)
    assert (history.stopped, history.steps, history.loss) == ("interrupted", 6, whole.loss)
    assert same(history.model.state_dict(), whole.model.state_dict())
    assert all(map(same, optimizer.states, whole_optimizer.states))
    assert "keeps its 6 steps" in capsys.readouterr().err


def test_quiet_in_logs_and_a_bar_when_asked(line, heights, capsys):
    tg.fit(line, *heights, epochs=5)
    assert capsys.readouterr() == ("", "")
    tg.fit(line, *heights, epochs=5, progress=True)
    assert "5/5" in capsys.readouterr().err


def test_a_terminal_gets_a_bar_on_long_runs_only(line, heights, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    for seconds_a_look, shown in ((0, False), (1, True)):
        clock = iter(np.arange(1000.0) * seconds_a_look)
        monkeypatch.setattr("tqdm.std.time", clock.__next__)
        tg.fit(line, *heights, epochs=5)
        assert ("/5" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("epochs", [1, 2, 97, 98, 99, 500])
def test_snapshots_are_bounded_and_true(line, heights, descend, epochs):
    history = descend(line, *heights, 0.001, epochs)
    taken = [snapshot.epoch for snapshot in history.snapshots]
    assert taken == sorted(set(taken))
    assert (taken[0], taken[-1]) == (0, epochs)
    assert min(epochs, 90) < len(taken) <= 100
    x, y = heights
    for i, (epoch, values) in enumerate(history.snapshots[:-1]):
        error = values["weight"] * x + values["bias"] - y
        assert np.mean(error**2) == pytest.approx(history.loss[epoch])
        assert history.gradient_sizes["weight"][i] == pytest.approx(abs(2 * np.mean(error * x)))


def test_a_history_outlives_changes_to_the_model_and_the_data(line, heights):
    history = tg.fit(line, *heights, epochs=50)
    expected = line(heights[0]).data
    x = heights[0].copy()
    line.weight.data -= 5
    heights[0][:] = 0
    for kept in (history, pickle.loads(pickle.dumps(history))):
        assert np.array_equal(kept.predict(x), expected)
        assert kept.final_loss == pytest.approx(np.mean((expected - heights[1]) ** 2))


def test_memory_is_flat(line):
    """A schedule is asked for its rate at each step, which makes it a place to measure from."""
    used = np.zeros(4501)

    def rate(step):
        used[step] = used[step] or tracemalloc.get_traced_memory()[0]
        return 0.01

    x = np.linspace(-1, 1, 4500)  # Python itself keeps the first 2,000 small tuples that are freed
    tracemalloc.start()
    try:
        tg.fit(line, x, x, optimizer=SGD(line.parameters(), rate), epochs=1, batch_size=1)
    finally:
        tracemalloc.stop()
    assert used[3000] > 0
    assert used[4499] - used[3000] < 1500 * 8  # less than one pointer for each step


@pytest.mark.parametrize("kind", [SGD, tg.optim.Adam, tg.optim.AdamW])
def test_a_loss_that_weight_decay_raises_has_not_diverged(kind):
    w, x = tg.Parameter(1.0), np.array([0.9, 1.0, 1.0, 1.1])
    optimizer = kind([w], 0.002, weight_decay=100)
    history = tg.fit(lambda x: w * x, x, x, loss="mse", optimizer=optimizer, epochs=2000)
    assert history.loss[-1] > 0.9
    with pytest.raises(tg.DivergenceError):
        tg.fit(lambda x: w * x, x, x, loss="mse", optimizer=SGD([w], 0.1, weight_decay=100))
