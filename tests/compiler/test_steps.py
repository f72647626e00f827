"""`jit_step` trains exactly as the engine does."""

import _thread
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import data, nn, optim

X = np.random.default_rng(0).normal(size=(12, 2))
LABELS = np.arange(12) % 3


def eager_step(loss_fn, optimizer):
    def step(*args):
        optimizer.zero_grad()
        loss = loss_fn(*args)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def line(backend, lr):
    m, c = tg.Parameter(0, name="m"), tg.Parameter(0, name="c")
    step = tg.jit_step(
        lambda height, weight: nn.mse(m * height + c, weight),
        optim.SGD([m, c], lr),
        backend=backend,
    )
    return step, m, c


def test_the_tutorials_answer(backend):
    step, m, c = line(backend, 0.0001)
    assert step(*data.heights()) == 4059
    step.run(*data.heights(), steps=999)
    assert (m.item(), c.item()) == pytest.approx((11.054217552953, 1.939642955172), abs=1e-12)
    assert step.optimizer.steps == 1000
    assert "new_m = m - lr * d_m" in step.source
    assert "error = m * height + c - weight" in step.source


def test_ten_million_native_epochs_reach_the_optimum():
    step, m, c = line("native", 0.0001)
    step.run(*data.heights(), steps=10_000_000)
    assert (round(m.item(), 2), round(c.item(), 2)) == (17.01, -31.25)


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (lambda params: optim.SGD(params, 0.1, clip_norm=0.1), np.float64),
        (lambda params: optim.SGD(params, optim.cosine_decay(0.1, 12), 0.9), np.float64),
        (lambda params: optim.RMSprop(params), np.float64),
        (lambda params: optim.Adam(params, 0.01), np.float64),
        (lambda params: optim.AdamW(params, 0.01), np.float32),
    ],
)
def test_every_optimiser_with_dropout_and_changes_along_the_way(make, dtype, backend):
    def train(compiled):
        tg.seed(0)
        net = nn.Sequential(
            nn.Linear(2, 5, activation="gelu", dtype=dtype),
            nn.LayerNorm(5, dtype=dtype),
            nn.Dropout(0.3),
            nn.Linear(5, 3, dtype=dtype),
        )
        unused = tg.Parameter(1)
        optimizer = make([*net.parameters(), unused])

        def loss_fn(x, labels):
            return nn.cross_entropy(net(x), labels)

        eager = eager_step(loss_fn, optimizer)
        step = tg.jit_step(loss_fn, optimizer, backend=backend) if compiled else eager
        losses = [step(X, LABELS), step(X, LABELS[::-1]), eager(X, LABELS)]
        if compiled:
            losses.append(step.run(X, LABELS, steps=7))
        else:
            losses.append([step(X, LABELS) for _ in range(7)][-1])
        optimizer.lr = 0.05
        net[0].bias.data += 1
        losses.append(step(X, LABELS))
        net.eval()
        net[0].weight.requires_grad = False
        optimizer.clip_norm = 0.01
        losses.append(step(X, LABELS))
        return [losses, optimizer.steps, *(p.data for p in optimizer.params)]

    for got, wanted in zip(train(True), train(False), strict=True):
        assert np.asarray(got).dtype == np.asarray(wanted).dtype or isinstance(got, list)
        assert_allclose(got, wanted, rtol=1e-9 if dtype == np.float64 else 1e-4)


def test_dropout_draws_a_new_mask_each_step_and_none_after_eval(backend):
    w, dropout = tg.Parameter(1), nn.Dropout(0.5)
    step = tg.jit_step(lambda x: dropout(w * x).sum(), optim.SGD([w], 0), backend=backend)
    assert len({step(X) for _ in range(5)}) == 5
    dropout.eval()
    assert step(X) == pytest.approx(X.sum())


def test_a_step_changes_no_recorded_value_and_no_array_of_the_users(backend):
    w = tg.Parameter([1.0, 2.0])
    optimizer = optim.SGD([w], 0.1, momentum=0.5)
    step = tg.jit_step(lambda w, x: (w * x).sum(), optimizer, backend=backend)
    earlier, kept, x = (w * w).sum(), w.data, np.ones(2)
    step.run(w, x, steps=2)
    earlier.backward()
    assert (w.grad.tolist(), kept.tolist(), x.tolist()) == ([2, 4], [1, 2], [1, 1])
    assert_allclose(w.data, [0.75, 1.75])


def test_a_bad_label_changes_nothing(backend):
    net = nn.Linear(2, 3)
    optimizer = optim.Adam(net.parameters())
    step = tg.jit_step(lambda x, y: nn.cross_entropy(net(x), y), optimizer, backend=backend)
    step(X, LABELS)
    before = net.weight.data
    for call in (step, lambda *args: step.run(*args, steps=5)):
        with pytest.raises(ValueError, match=r"label 3 .*0 to 2"):
            call(X, LABELS + 1)
    assert (net.weight.data == before).all()
    assert optimizer.steps == 1


def test_a_run_that_blows_up_stops_where_the_engine_does(backend):
    step, m, _ = line(backend, 1.0)
    with pytest.raises(tg.NonFiniteError, match="first op to go non-finite is power"):
        step.run(*data.heights(), steps=10_000)
    twin, twin_m, _ = line("numpy", 1.0)
    with pytest.raises(tg.NonFiniteError), np.errstate(over="ignore"):
        while True:
            eager_step(twin.__wrapped__, twin.optimizer)(*data.heights())
    assert step.optimizer.steps == twin.optimizer.steps
    assert m.item() == pytest.approx(twin_m.item())
    with pytest.raises(tg.NonFiniteError):
        tg.jit_step(step.__wrapped__, step.optimizer, backend=backend)(*data.heights())


@pytest.mark.parametrize("arrange", [np.asfortranarray, lambda x: x[::-1].copy()[::-1]])
def test_data_may_lie_in_memory_in_any_order(backend, arrange):
    w = tg.Parameter([0, 0])
    step = tg.jit_step(lambda x: (x @ w)[0], optim.SGD([w], 1), backend=backend)
    step(X), step(arrange(X)), step.run(arrange(X), steps=2)
    np.testing.assert_allclose(w.data, -4 * X[0])


def test_ctrl_c_stops_a_run_between_steps(backend, request):
    # A shell has its background jobs ignore Ctrl-C, and then this run would never end.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    a, b = tg.Parameter(0), tg.Parameter([0.0])
    step = tg.jit_step(lambda: a + b.sum(), optim.SGD([a, b], 1), backend=backend)
    step()
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        step.run(steps=10**15)
    assert a.item() == b.item() == -step.optimizer.steps


def test_a_net_of_single_values(backend):
    def train(compiled):
        weights = [tg.Value(w) for w in np.random.default_rng(1).normal(size=12)]

        def loss_fn():
            total = 0
            for (a, b), y in zip(X.tolist(), LABELS.tolist(), strict=True):
                hidden = [(weights[i] * a + weights[i + 4] * b).relu() for i in range(4)]
                total += (sum(h * w for h, w in zip(hidden, weights[8:], strict=True)) - y) ** 2
            return total / len(X)

        optimizer = optim.SGD(weights, 0.01)
        step = (
            tg.jit_step(loss_fn, optimizer, backend=backend)
            if compiled
            else eager_step(loss_fn, optimizer)
        )
        return [step() for _ in range(4)] + [w.item() for w in weights]

    assert_allclose(train(True), train(False), rtol=1e-12)


def test_mistakes():
    w = tg.Parameter([1.0, 2.0])
    optimizer, doubled = optim.SGD([w], 1), 2 * w
    with pytest.raises(ValueError, match=r"one number.*\(2,\)"):
        tg.jit_step(lambda: w * 2, optimizer)()
    with pytest.raises(RuntimeError, match="none of the optimiser's parameters"):
        tg.jit_step(lambda: w.detach().sum(), optimizer)()
    with pytest.raises(tg.TraceError, match="before the call"):
        tg.jit_step(doubled.sum, optimizer)()
    with pytest.raises(ValueError, match="1 or more"):
        tg.jit_step(w.sum, optimizer).run(steps=0)
    with pytest.raises(ValueError, match='"numpy" or "native"'):
        tg.jit_step(w.sum, optimizer, backend="llvm")


@pytest.mark.parametrize("shape", [(), (3,), (40, 50)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_step_that_would_write_nan_is_not_taken(backend, shape, dtype):
    """w falls by 1 at each step. At 0 the loss is finite, but the rule gives 0 / 0."""
    start = np.full(shape, 99, dtype)
    start.flat[-1] = 16
    other, w = tg.Parameter(0, "other"), tg.Parameter(start, "w")
    same = tg.Op("same", lambda x: x * 1, lambda g, out, x: g * x / x, elementwise=True)
    optimizer = optim.SGD([other, w], 1)
    step = tg.jit_step(lambda: other + same(w).sum(), optimizer, backend=backend)
    fresh = tg.jit_step(step.__wrapped__, optimizer, backend=backend)
    for call in (lambda: step.run(steps=100), step, fresh):
        with pytest.raises(tg.NonFiniteError, match="would leave NaN in 'w'"):
            call()
        assert (optimizer.steps, other.item()) == (16, -16)
        np.testing.assert_array_equal(w.data, start - 16)


def test_a_step_that_is_not_compiled_writes_no_nan_either():
    w, ones = tg.Parameter(0, "w"), iter([1.0])
    step = tg.jit_step(lambda: (tg.sqrt(w) - tg.sqrt(w)) * next(ones), optim.SGD([w], 1))
    with pytest.raises(tg.NonFiniteError, match="NaN in 'w'"):
        step()
    assert w.item() == 0


def test_huge_and_infinite_parameters_are_no_nan(backend):
    w = tg.Parameter(np.float32([1, 3e38, 3e38, np.inf, -np.inf]))
    step = tg.jit_step(lambda: w[0], optim.SGD([w], 1), backend=backend)
    step(), step.run(steps=4)
    assert w.data[0] == -4
