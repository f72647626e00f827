import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.optim import SGD, Adam, RMSprop

DEEP = [2, *[16] * 10, 1]


def loss_of(model, X, y):
    return nn.binary_cross_entropy_with_logits(model(X), y)


def only(subject, kind, **options):
    diagnosis = tg.diagnose(subject, **options)
    assert diagnosis.kinds == [kind]
    return diagnosis.findings[0]


def test_the_largest_stable_rate_on_the_heights(line, heights, descend):
    design = np.column_stack([heights[0], np.ones(7)])
    exact = 2 / np.linalg.eigvalsh(2 * design.T @ design / 7)[-1]
    for subject in (nn.mse(line(heights[0]), heights[1]), descend(line, *heights, 0.0001, 10)):
        diagnosis = tg.diagnose(subject)
        assert diagnosis.largest_stable_rate == pytest.approx(exact, rel=1e-12)
        assert round(diagnosis.largest_stable_rate, 6) == 0.031196
        assert "is 0.031195." in str(diagnosis)
    assert descend(line, *heights, 0.031195, 500).stopped == "finished"


def test_the_curvature_of_a_wide_model_over_many_batches(descend):
    X = np.random.default_rng(0).normal(size=(1500, 60)) * np.linspace(0.5, 2, 60)
    design = np.column_stack([X, np.ones(1500)])
    sharpest = np.linalg.eigvalsh(2 * design.T @ design / 1500)[-1]
    history = descend(nn.Neuron(60), X, X[:, 0], 0.001, 1, momentum=0.5)
    assert tg.diagnose(history).largest_stable_rate == pytest.approx(3 / sharpest, rel=1e-6)


def test_a_rate_is_checked_against_a_loss():
    w = tg.Parameter(3.0)
    assert "1.01 is above 0.99999" in only(w**2, "rate_too_large", lr=1.01).what
    assert tg.diagnose(w**2, lr=0.99).findings == []


@pytest.mark.parametrize(("lr", "latest"), [(0.04, 20), (0.0312, 60), (10, 10), (1e200, 2)])
def test_too_large_a_rate_stops_the_run_early(line, heights, descend, lr, latest):
    with pytest.raises(tg.DivergenceError, match=r"rate is too large.* 0\.031195") as caught:
        descend(line, *heights, lr, 1000)
    error = caught.value
    assert error.step <= latest
    assert f"step {error.step}." in str(error)
    assert np.isfinite(nn.mse(line(heights[0]), heights[1]).item())
    assert (error.history.stopped, error.history.converged) == ("diverged", False)


def test_the_last_step_is_checked_too(line, heights, descend):
    with pytest.raises(tg.DivergenceError, match="step 1"):
        descend(line, *heights, 1e307, 1)
    assert line.weight.item() == 0


def test_a_short_run_above_the_limit(line, heights, descend):
    assert tg.diagnose(descend(line, *heights, 0.033, 10)).kinds[0] == "rate_too_large"


def test_a_net_that_blows_up_in_batches(moons, descend):
    model = nn.MLP([2, 16, 16, 1], "leaky_relu", dtype=np.float32)
    with pytest.raises(tg.DivergenceError, match="too large"):
        descend(model, *moons(), 5, 100, loss="mse", batch_size=10)
    assert all(np.isfinite(p.data).all() for p in model.parameters())


def test_too_large_a_rate_for_adam(moons):
    model = nn.MLP([2, 16, 16, 1], "tanh")
    history = tg.fit(model, *moons(), optimizer=Adam(model.parameters(), 30), epochs=100)
    assert "rate_too_large" in tg.diagnose(history).kinds


def test_a_leap_from_a_perfect_fit_is_not_divergence(line):
    line.weight.data = 2 + 1e-9
    optimizer = Adam(line.parameters(), 0.5)
    history = tg.fit(line, [-1, 0, 1], [-2, 0, 2], optimizer=optimizer, epochs=100)
    assert max(history.loss) > 1e12 * history.loss[0]
    assert history.stopped == "finished"


def test_a_negative_loss_is_not_divergence(line, heights, descend):
    history = descend(line, *heights, 0.01, 100, loss=lambda p, y: nn.mse(p, y) - 1e4)
    assert history.stopped == "finished"


def test_a_run_that_steps_out_of_a_logs_range(line, descend):
    line.bias.data = 1
    with pytest.raises(tg.DivergenceError, match=r"step \d+\..*non-finite is log") as caught:
        descend(line, [0, 0], [2, 3], 0.1, 100, loss=lambda p, y: (0 * tg.log(p) + p).mean())
    assert "too large" not in str(caught.value)
    assert line.bias.item() > 0


def test_a_run_whose_gradient_is_not_finite(line, descend):
    with pytest.raises(tg.DivergenceError, match=r"(?s)step 1\..*backward pass.*sqrt"):
        descend(line, [1, 2], [0, 3], 0.1, 9, loss=lambda p, y: tg.sqrt((p - y) ** 2).mean())
    assert line.weight.item() == 0


def test_the_first_non_finite_value_forward():
    w = tg.Parameter([1.0, -2.0], name="w")
    with np.errstate(invalid="ignore"):
        found = only((tg.log(w).named("size") * 2).sum(), "non_finite")
    assert found.where == "'size'"
    assert "log(-2)" in str(found)


def test_the_first_non_finite_value_backward():
    w = tg.Parameter([1.0, 0.0], name="w")
    found = only(tg.sqrt(w**2).sum(), "non_finite")
    assert re.search(r"backward.*sqrt passes back inf for the input 0.*'w'", found.what)


def test_what_the_engine_gets_round_is_not_reported():
    w = tg.Parameter([-1.0, 4.0])
    with np.errstate(invalid="ignore"):
        assert tg.diagnose(tg.where(w > 0, tg.sqrt(w), 0).sum()).findings == []
    saturated = nn.binary_cross_entropy(tg.sigmoid(tg.Parameter([40.0, 50.0])), [0, 0])
    assert tg.diagnose(saturated).kinds == ["overconfident"]  # and not "saturated"


def test_a_column_against_a_row(moons):
    (X, y), model = moons(), nn.Linear(2, 1)
    with pytest.warns(tg.BroadcastWarning):
        loss = ((model(X) - y) ** 2).mean()
        history = tg.fit(model, X, y, loss=lambda p, t: ((p - t) ** 2).mean(), epochs=50)
    assert "(100, 1) and (100,)" in only(loss, "broadcast").what
    assert tg.diagnose(history).kinds[0] == "broadcast"
    assert tg.diagnose(((model(X)[:, 0] - y) ** 2).mean()).findings == []


def test_ten_sigmoid_layers_stall_and_ten_relu_layers_train(moons, descend):
    stalled = descend(nn.MLP(DEEP, "sigmoid"), *moons(), 0.1, 200)
    assert stalled.loss[-1] == pytest.approx(np.log(2), abs=1e-3)
    assert not stalled.converged
    found = only(stalled, "vanishing_gradients")
    assert found.where == "layers.0"
    assert "Use Adam" in found.advice  # which was tried
    assert "ReLU" in only(loss_of(stalled.model, *moons()), "vanishing_gradients").advice
    assert stalled.gradient_sizes["layers.0"][0] < 1e-4 * stalled.gradient_sizes["layers.10"][0]

    trained = descend(nn.MLP(DEEP, "relu"), *moons(), 0.1, 200)
    assert trained.loss[-1] < 0.05
    assert tg.diagnose(trained).findings == []


@pytest.mark.parametrize(
    ("spread", "kinds"),
    [(0.05, ["vanishing_gradients"]), (0.35, []), (1, ["exploding_gradients", "overconfident"])],
)
def test_the_size_of_the_first_weights(moons, spread, kinds):
    random = np.random.default_rng(0)
    model = nn.MLP(DEEP, "leaky_relu", init=lambda shape: random.normal(0, spread, shape))
    assert tg.diagnose(loss_of(model, *moons())).kinds == kinds


def test_a_net_written_without_modules(moons):
    (h, y), random = moons(), np.random.default_rng(0)
    for _ in range(10):
        h = tg.sigmoid(h @ tg.Parameter(random.normal(0, 0.5, (h.shape[1], 4))))
    assert only(nn.mse(h[:, 0], y), "vanishing_gradients").where == "matmul 1 of 10"


def test_dead_relus(moons, descend):
    model = nn.Sequential(nn.Linear(2, 8), tg.relu, nn.Linear(8, 8), tg.relu, nn.Linear(8, 1))
    assert tg.diagnose(loss_of(model, *moons())).findings == []
    model[2].bias.data = -50
    assert "8 of 8 in layers.2" in only(loss_of(model, *moons()), "dead_relu").what
    history = descend(model, *moons(), 0.5, 50)
    assert only(history, "dead_relu").where == "layers.2"
    assert not history.converged


def test_a_hinge_loss_is_not_a_dead_layer():
    w = tg.Parameter([5.0, 5.0, 5.0, 5.0])
    assert tg.diagnose(tg.relu(1 - w).mean() + (w**2).mean()).findings == []


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_saturated_units(moons, activation):
    model = nn.MLP([2, 16, 1], activation)
    assert tg.diagnose(loss_of(model, *moons())).findings == []
    model[0].weight.data *= 1000
    assert only(loss_of(model, *moons()), "saturated").where == "layers.0"


def test_identical_units(moons, descend):
    model = nn.MLP([2, 8, 1], "tanh", init="zeros")
    history = descend(model, *moons(), 0.1, 20)
    assert only(history, "identical_units").where == "layers.0"
    assert not history.converged


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1e-4, 0), (1, 15)])
def test_unscaled_inputs_are_named(moons, scale, shift):
    pd = pytest.importorskip("pandas")
    X, y = moons()
    frame = pd.DataFrame({"fine": X[:, 0], "area": X[:, 1] * scale + shift, "one": 1, "none": 0})
    model = nn.Neuron(4, init="zeros")
    history = tg.fit(model, frame, y, optimizer=SGD(model.parameters(), 1e-8), epochs=10)
    assert only(history, "unscaled_inputs").where == "'area'"
    assert only(nn.mse(model(frame), y), "unscaled_inputs").where == "column 1 of 'frame'"


def test_a_model_that_scales_its_own_inputs_is_not_blamed(heights):
    m, x = tg.Parameter(1.0), tg.Tensor(heights[0], name="height")
    assert only(nn.mse(m * x, heights[1]), "unscaled_inputs").where == "'height'"
    assert tg.diagnose(nn.mse(m * ((x - x.mean()) / x.std()), heights[1])).findings == []


def test_overfitting(moons):
    def run(**options):
        model = nn.MLP([2, 32, 32, 1])
        return tg.fit(model, *moons(40, 0.35), validation=moons(200, 0.35, seed=1), **options)

    history = run(epochs=400, early_stopping=False)
    assert f"at epoch {history.best_epoch}" in only(history, "overfitting").what
    assert tg.diagnose(run(epochs=400)).findings == []


def test_unfinished_training(line, heights, descend):
    x, y = heights
    assert "to 1.95 " in only(descend(line, x - x.mean(), y, 0.001, 50), "unfinished").advice


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu"])
@pytest.mark.parametrize(
    "make", [lambda p: SGD(p, 0.05, 0.9), lambda p: Adam(p, 0.03), lambda p: RMSprop(p, 0.01)]
)
@pytest.mark.parametrize(("loss", "noise"), [(None, 0.1), ("mse", 0.4)])
def test_healthy_runs(moons, activation, make, loss, noise):
    model = nn.MLP([2, 12, 12, 1], activation)
    data, optimizer = moons(120, noise), make(model.parameters())
    history = tg.fit(model, *data, loss=loss, optimizer=optimizer, epochs=60, batch_size=30)
    assert str(tg.diagnose(history)).startswith("Found nothing wrong.")


def test_an_op_with_no_second_derivative_is_still_examined():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * np.asarray(x) ** 2)
    diagnosis = tg.diagnose(cube(tg.Parameter([1.0, 2.0])).sum())
    assert (diagnosis.findings, diagnosis.largest_stable_rate) == ([], None)


def test_what_is_not_a_loss():
    with pytest.raises(TypeError, match="not a float"):
        tg.diagnose(0.5)
    with pytest.raises(ValueError, match="one number"):
        tg.diagnose(tg.Parameter([1, 2]))
    with tg.no_grad():
        only(tg.Parameter(1) * 2, "no_gradient")
