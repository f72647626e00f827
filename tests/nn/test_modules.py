import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_a_neuron_is_weight_times_x_plus_bias():
    neuron = nn.Neuron(2, "sigmoid")
    neuron.weight.data, neuron.bias.data = [1, -2], 0.5
    assert_allclose(neuron([[3, 1], [0, 0]]).data, 1 / (1 + np.exp([-1.5, -0.5])))
    assert (neuron.weight.shape, neuron.bias.shape, neuron([3, 1]).shape) == ((2,), (), ())


def test_shapes():
    x = np.ones((5, 2))
    assert nn.Linear(2, 1)(x).shape == (5, 1)
    assert nn.MLP([2, 4, 1])(x).shape == nn.Neuron(1)(x[:, 0]).shape == (5,)
    assert nn.Sequential(nn.Linear(2, 4), tg.tanh, nn.Linear(4, 3))(x).shape == (5, 3)


def test_an_mlp_has_no_activation_on_its_last_layer():
    net, x = nn.MLP([2, 4, 3], "tanh"), np.array([[1.0, -2.0]])
    w1, b1, w2, b2 = net.state_dict().values()
    assert_allclose(net(x).data, np.tanh(x @ w1 + b1) @ w2 + b2)


def test_wrong_width():
    with pytest.raises(ValueError, match=r"takes 3 input.*given 2"):
        nn.MLP([3, 4, 1])([1, 2])


def test_float32_from_end_to_end():
    net = nn.MLP([2, 4, 3], dtype=np.float32)
    optimizer = tg.optim.AdamW(net.parameters(), clip_norm=0.1)
    loss = nn.cross_entropy(net(np.ones((2, 2))), [0, 2])
    loss.backward()
    optimizer.step()
    kinds = {array.dtype for p in net.parameters() for array in (p.data, p.grad)}
    assert kinds == {loss.dtype} == {np.dtype(np.float32)}


@pytest.mark.parametrize(
    ("options", "variance"),
    [
        ({"activation": "relu"}, 2 / 200),
        ({"activation": "tanh"}, 2 / 800),
        ({"activation": "relu", "init": "glorot"}, 2 / 800),
        ({"init": "zeros"}, 0),
    ],
)
def test_initialisation_suits_the_activation(options, variance):
    tg.seed(0)
    assert nn.Linear(200, 600, **options).weight.data.var() == pytest.approx(variance, rel=0.02)


def test_the_same_seed_gives_the_same_net():
    weights = []
    for seed in (1, 1, 2):
        tg.seed(seed)
        weights.append(nn.Neuron(3).weight.data.tolist())
    assert weights[0] == weights[1] != weights[2]


class Tangle(nn.Module):
    def __init__(self):
        self.scale = tg.Parameter(1)
        self.heads = {"a": [nn.Neuron(1)], "again": self.scale}
        self.constant, self.itself = tg.Tensor(1), self


def test_parameters_are_found_everywhere_and_once():
    model = Tangle()
    assert list(model.named_parameters()) == ["scale", "heads.a.0.weight", "heads.a.0.bias"]
    assert len(model.parameters()) == 3
    assert not model.eval().heads["a"][0].training
    twin = copy.deepcopy(model)
    assert twin.scale is twin.heads["again"] is not model.scale


def test_weights_that_do_not_fit_change_nothing():
    model = nn.MLP([2, 3, 1])
    before = model([1, 2]).item()
    with pytest.raises(ValueError, match=r"'layers.1.weight' has shape \(3, 2\), not \(3, 1\)"):
        model.load_state_dict(nn.MLP([2, 3, 2]).state_dict())
    assert model([1, 2]).item() == before
    other = nn.MLP([2, 3, 1])
    other.load_state_dict(model.state_dict())
    assert other([1, 2]).item() == before


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Neuron(0), "above 0"),
        (lambda: nn.Neuron(1, "sigmod"), "sigmoid"),
        (lambda: nn.Linear(1, 1, init="xavier"), "glorot"),
        (lambda: nn.Linear(1, 1, dtype=int), "float32"),
        (lambda: nn.MLP([2]), "list of sizes"),
        (lambda: nn.Sequential([nn.Neuron(1)]), "argument of its own"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()
