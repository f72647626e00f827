"""Each layer works with each tool."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn


class Reader(nn.Module):
    def __init__(self, layer, **options):
        self.layer, self.options = layer, options

    def forward(self, x):
        result = self.layer(x, **self.options)
        return result[0] if isinstance(result, tuple) else result


SEQUENCES, IMAGES = (3, 3, 2), (2, 1, 3, 4)
LAYERS = {
    "Conv1d": (lambda: nn.Conv1d(3, 2, 2, "tanh", padding="same", dilation=2), SEQUENCES),
    "Conv2d": (lambda: nn.Conv2d(1, 2, 2, stride=(1, 2), padding=1, bias=False), IMAGES),
    "MaxPool2d": (lambda: nn.Sequential(nn.Conv2d(1, 1, 1), nn.MaxPool2d(2, padding=1)), IMAGES),
    "AvgPool2d": (lambda: nn.Sequential(nn.Conv2d(1, 1, 1), nn.AvgPool2d(2, stride=1)), IMAGES),
    "upsample": (lambda: nn.Sequential(nn.Conv2d(1, 1, 1), lambda x: nn.upsample(x, 2)), IMAGES),
    "BatchNorm": (lambda: nn.BatchNorm(3), SEQUENCES),
    "RNN": (lambda: Reader(nn.RNN(2, 2), lengths=[1, 3, 2]), SEQUENCES),
    "LSTM": (lambda: Reader(nn.LSTM(2, 2)), SEQUENCES),
    "GRU": (lambda: Reader(nn.GRU(2, 2)), SEQUENCES),
    "SelfAttention": (
        lambda: Reader(nn.SelfAttention(2, 2, causal=True), mask=[0, 1, 1]),
        SEQUENCES,
    ),
    "no bias": (lambda: nn.MLP([2, 3, 2], "tanh", bias=False), SEQUENCES),
}


@pytest.fixture(params=LAYERS)
def model_and_rows(request):
    make, shape = LAYERS[request.param]
    tg.seed(0)
    return nn.Sequential(make(), nn.Flatten()), np.random.default_rng(0).normal(size=shape)


def loss_of(model):
    return lambda x: tg.sin(model(x) + 1).mean()


def test_second_derivatives(model_and_rows):
    model, x = model_and_rows
    assert tg.gradcheck(lambda x: tg.sin(tg.grad(loss_of(model))(x) + 1).sum(), x)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_a_compiled_step_is_the_engines(model_and_rows, backend):
    if backend == "native":
        pytest.importorskip("llvmlite")
    model, x = model_and_rows
    twin = copy.deepcopy(model)
    step = tg.jit_step(loss_of(twin), tg.optim.SGD(twin.parameters(), 0.1), backend=backend)
    optimizer = tg.optim.SGD(model.parameters(), 0.1)
    for scale in (1, 2, 3, 4):
        optimizer.zero_grad()
        loss_of(model)(scale * x).backward()
        optimizer.step()
        step(scale * x)
    assert step.traces <= 2
    for name, value in model.state_dict().items():
        assert_allclose(twin.state_dict()[name], value, atol=1e-12)


def test_pictures_and_derivations(model_and_rows):
    model, x = model_and_rows
    loss = loss_of(model)(x)
    assert "mean" in tg.draw(loss).dot.source
    assert "weight" in str(tg.explain(loss, model.parameters()[0]))


def test_fit_diagnose_and_saving(model_and_rows, tmp_path):
    model, x = model_and_rows
    untrained, y = copy.deepcopy(model), 0.5 * copy.deepcopy(model)(x).data
    history = tg.fit(model, x, y, loss="mse", epochs=10)
    assert history.loss[-1] < history.loss[0]
    assert set(tg.diagnose(history).kinds) <= {"unfinished", "underfitting"}
    tg.save(model.state_dict(), tmp_path / "model")
    untrained.load_state_dict(tg.load(tmp_path / "model"))
    assert_allclose(untrained.eval()(x).data, history.predict(x))
