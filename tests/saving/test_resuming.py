"""A run that is saved and resumed equals one that was never stopped."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim

X = np.random.default_rng(0).normal(size=(12, 3))
Y = np.sin(X.sum(1))


class FromPlainZeros(optim.Optimizer):
    def initial_state(self, value):
        return {"total": 0, "count": 0}

    def update(self, value, grad, state, lr):
        total, count = state["total"] + grad, state["count"] + 1
        return value - lr * total / count, {"total": total, "count": count}


OPTIMISERS = {
    "SGD": lambda params, lr: optim.SGD(params, lr, momentum=0.9),
    "RMSprop": optim.RMSprop,
    "Adam": optim.Adam,
    "AdamW": optim.AdamW,
}


def build(make, seed, dtype=np.float64):
    tg.seed(seed)
    layers = nn.Linear(3, 4, "tanh", dtype=dtype), nn.BatchNorm(4, dtype=dtype), nn.Dropout(0.25)
    net = nn.Sequential(*layers, nn.Neuron(4, dtype=dtype))
    return net, make(net.parameters(), optim.cosine_decay(0.05, 10))


def trainer(net, optimizer, way):
    def eager():
        optimizer.zero_grad()
        nn.mse(net(X), Y).backward()
        optimizer.step()

    def fit():
        tg.fit(net, X, Y, loss="mse", optimizer=optimizer, epochs=1, batch_size=6)

    if way == "native":
        pytest.importorskip("llvmlite")
    step = {"eager": eager, "fit": fit}.get(way)
    step = step or tg.jit_step(lambda: nn.mse(net(X), Y), optimizer, backend=way)

    def train(seeds):
        for seed in seeds:
            tg.seed(seed)
            step()

    return train


def check_resuming(make, way, folder, dtype=np.float64):
    net, optimizer = build(make, 0, dtype)
    train = trainer(net, optimizer, way)
    train([0, 1])
    tg.save(net.state_dict(), folder / "net")
    tg.save(optimizer.state_dict(), folder / "optimizer")
    train([2, 3])

    other, resumed = build(make, 1, dtype)
    train = trainer(other, resumed, way)
    if way in ("numpy", "native"):
        train([8, 9])  # code that is compiled already must notice, too
    other.load_state_dict(tg.load(folder / "net"))
    resumed.load_state_dict(tg.load(folder / "optimizer"))
    train([2, 3])
    for whole, pieced in ((net, other), (optimizer, resumed)):
        for name, value in whole.state_dict().items():
            np.testing.assert_array_equal(pieced.state_dict()[name], value, strict=True)


@pytest.mark.parametrize("way", ["eager", "numpy", "native", "fit"])
@pytest.mark.parametrize("kind", OPTIMISERS)
def test_each_optimiser_resumes_with_its_schedule(kind, way, tmp_path):
    check_resuming(OPTIMISERS[kind], way, tmp_path)


@pytest.mark.parametrize("kind", [optim.Adam, FromPlainZeros])
def test_float32_resumes_and_so_does_a_users_optimiser(kind, tmp_path):
    check_resuming(kind, "eager", tmp_path, np.float32)


def test_a_state_is_a_copy():
    w = tg.Parameter([1.0, 2.0])
    optimizer = optim.SGD([w], 0.1, momentum=0.5)
    state = {"steps": 3, "0.velocity": np.array([4.0, 8.0])}
    optimizer.load_state_dict(state)
    state["0.velocity"][:] = optimizer.state_dict()["0.velocity"][:] = 0
    w.grad = 0
    optimizer.step()
    assert (w.tolist(), optimizer.steps) == ([0.8, 1.6], 4)


@pytest.mark.parametrize(
    ("kind", "shapes", "message"),
    [
        (optim.SGD, [(2,)], "'0.mean' is missing.*same kind of optimiser"),
        (optim.Adam, [(3,)], r"'0.mean' has shape \(3,\), not \(2,\)"),
        (optim.Adam, [(2,), (2,)], "'1.mean' has no place"),
    ],
)
def test_anothers_state_is_refused(kind, shapes, message):
    optimizer = optim.Adam([tg.Parameter([1, 2])])
    state = kind([tg.Parameter(np.ones(shape)) for shape in shapes], 0.1).state_dict()
    with pytest.raises(ValueError, match=message):
        optimizer.load_state_dict(state | {"steps": 7})
    assert optimizer.steps == 0


def test_an_optimiser_itself_cannot_be_saved(tmp_path):
    with pytest.raises(TypeError, match=r"optimizer\.state_dict\(\)"):
        tg.save(optim.Adam([tg.Parameter(1)]), tmp_path / "x")


def test_a_fitted_model_comes_back_in_eval_mode(tmp_path):
    (net, _), (fresh, _) = build(optim.Adam, 0), build(optim.Adam, 1)
    tg.fit(net, X, Y, loss="mse", epochs=3)
    tg.save(net.state_dict(), tmp_path / "net")
    fresh.load_state_dict(tg.load(tmp_path / "net"))
    assert fresh(X[:2]).tolist() == net(X[:2]).tolist()
    np.testing.assert_equal(fresh.state_dict(), net.state_dict())

    whole = nn.Sequential(fresh, nn.Neuron(1))  # and it is not held there
    tg.fit(whole, X, Y, loss="mse", epochs=1)
    assert fresh[1].running_mean.tolist() != net[1].running_mean.tolist()


def test_each_part_comes_back_in_its_own_mode(tmp_path):
    (net, _), (fresh, _) = build(optim.Adam, 0), build(optim.Adam, 1)
    net[1].eval()
    tg.save(net.state_dict(), tmp_path / "net")
    fresh.load_state_dict(tg.load(tmp_path / "net"))
    assert [part.training for part in (fresh, *fresh)] == [True, True, False, True, True]


def test_loading_never_switches_training_on():
    (online, _), (target, _) = build(optim.Adam, 0), build(optim.Adam, 1)
    target.eval().load_state_dict(online.state_dict())
    assert not any(part.training for part in (target, *target))
