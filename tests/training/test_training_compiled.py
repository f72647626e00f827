"""`fit` compiles only what is built in, only when it pays, and never to a different answer."""

import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.training import steps

LONG = steps.WORTH_COMPILING


@pytest.fixture
def compiles(monkeypatch):
    """Fit, and say which back ends compiled a step."""
    calls = []

    def jit_step(*args, backend):
        calls.append(backend)
        return tg.jit_step(*args, backend=backend)

    monkeypatch.setattr(steps, "jit_step", jit_step)

    def fit(model, X, y, epochs=LONG, **options):
        calls.clear()
        tg.fit(model, X, y, epochs=epochs, **options)
        return calls

    return fit


def test_only_a_long_run_is_compiled(compiles, xor):
    net = nn.Sequential(nn.Linear(2, 3), tg.tanh, nn.Dropout(0.1), nn.Linear(3, 2), tg.softmax)
    assert compiles(net, *xor)
    assert not compiles(net, *xor, epochs=LONG - 1)


def test_users_own_code_is_never_compiled(compiles, xor):
    class Layer(nn.Linear): ...

    class Descent(optim.SGD): ...

    patched, plain = nn.Neuron(2), nn.Neuron(2)
    patched.forward = lambda x: x @ patched.weight
    own_op = tg.Op("tanh", np.tanh, lambda g, out, x: g * (1 - out**2), elementwise=True)
    assert not compiles(nn.Sequential(Layer(2, 1)), *xor)
    assert not compiles(nn.Sequential(nn.Linear(2, 1), lambda x: x), *xor)
    assert not compiles(nn.Neuron(2, own_op), *xor)
    assert not compiles(patched, *xor)
    assert not compiles(plain, *xor, loss=lambda p, y: nn.mse(p, y))
    assert not compiles(plain, *xor, penalty=lambda: plain.bias**2)
    assert not compiles(plain, *xor, optimizer=Descent(plain.parameters(), 0.1))


def test_native_code_is_for_the_sizes_of_batch_that_repay_it(compiles, moons, monkeypatch):
    if not steps.has_native_code():
        pytest.skip("needs llvmlite")
    assert compiles(nn.Neuron(2), *moons(), batch_size=9) == ["native", "numpy"]
    assert compiles(nn.Neuron(2), *moons(), epochs=2000, validation=0.2) == ["numpy"]
    monkeypatch.setitem(sys.modules, "tinygrad_edu.compiler.native", None)  # as if not installed
    assert compiles(nn.Neuron(2), *moons(), epochs=2000) == ["numpy"]


@pytest.mark.parametrize("worth_native_code", [0, np.inf])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_compiled_run_is_the_engines_run(moons, monkeypatch, weighted, worth_native_code):
    monkeypatch.setattr(steps, "WORTH_NATIVE_CODE", worth_native_code)

    def run(worth_compiling):
        monkeypatch.setattr(steps, "WORTH_COMPILING", worth_compiling)
        tg.seed(1)
        net = nn.Sequential(
            nn.Linear(2, 8, bias=False),
            nn.BatchNorm(8),
            nn.LayerNorm(8),
            nn.Dropout(0.2),
            nn.MLP([8, 4, 1]),
        )
        weight = np.arange(1, 101) if weighted else None
        history = tg.fit(
            net, *moons(), epochs=10, batch_size=32, validation=0.1, sample_weight=weight
        )
        return [history.loss, history.validation_loss, *net.state_dict().values()]

    for compiled, eager in zip(run(0), run(np.inf), strict=True):
        np.testing.assert_allclose(compiled, eager, rtol=1e-9)
