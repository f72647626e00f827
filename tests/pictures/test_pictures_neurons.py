"""The diagram of a neuron, and of a net."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.viz.graph.dense_layers import layers_of
from tinygrad_edu.viz.graph.neurons import neuron_scene


def stroke(picture, edge):
    path = picture.elements[edge][1]
    return path.get("stroke"), float(path.get("stroke-width", 1))


def test_one_neuron(drawn):
    neuron = nn.Neuron(3, "sigmoid")
    neuron.load_state_dict({"weight": [2.0, -0.5, 0.5], "bias": 7e-10})
    picture = drawn(neuron, input_names=["age", "fare", "class"])
    assert picture.labels("age", "Σ") == [["× 2"]]
    assert picture.labels("fare", "Σ") == [["× -0.5"]]
    assert picture.box("bias") == ["bias", "7e-10"]
    assert picture.box("sigmoid") == ["sigmoid"]
    big, negative, small = (stroke(picture, f"weight0_{i}_0") for i in range(3))
    assert big[0] == small[0] != negative[0]
    assert big[1] > small[1] == negative[1]


def test_wide_layers_are_cut_short(drawn):
    picture = drawn(nn.MLP([784, 100, 10, 3], activation="tanh"))
    assert picture.lines("inputs")[0] == "784 inputs"
    assert picture.lines("layer0") == ["100 neurons", "tanh"]
    assert picture.lines("layer2")[0] == "3 outputs"
    assert picture.lines("input783") == ["x783"]
    assert len(picture.of_class("edge")) == 8 * 8 + 8 * 8 + 8 * 3
    assert "first and last" in picture.caption


def test_deep_nets_are_cut_short(drawn):
    assert "⋯ 12 more layers ⋯" in drawn(nn.MLP([2] * 21)).texts


class Custom(nn.Module):
    def __init__(self, skip=False):
        self.last, self.first, self.skip = nn.Linear(3, 1), nn.Linear(2, 3), skip

    def forward(self, x):
        out = self.last(tg.tanh(self.first(x)))
        return tg.sigmoid(out + x.sum() if self.skip else out)


def test_layers_come_in_the_order_of_use():
    with tg.no_grad():
        layers = layers_of(Custom())
    assert [(x.paths[0], x.after) for x in layers] == [
        ("first.weight", ["tanh"]),
        ("last.weight", ["sigmoid"]),
    ]


def test_a_layer_needs_no_linear_module():
    class ByHand(nn.Module):
        def __init__(self):
            self.W, self.b, self.v = map(tg.Parameter, (np.ones((2, 3)), [4, 5, 6], np.ones(3)))

        def forward(self, x):
            return tg.relu(x @ self.W + self.b) @ self.v

    first, last = layers_of(ByHand())
    assert (first.paths, first.after, list(first.bias)) == (("W", "b"), ["relu"], [4, 5, 6])
    assert (last.weight.shape, last.after, list(last.bias)) == ((3, 1), [], [0])


def test_drawing_changes_neither_mode_nor_randomness():
    net = nn.Sequential(nn.Linear(2, 3), nn.LayerNorm(3), tg.relu, nn.Dropout(0.5), nn.Linear(3, 1))
    tg.seed(0)
    expected = net([[1, 2]]).item()
    tg.seed(0)
    assert layers_of(net)[0].after == ["LayerNorm", "relu"]
    assert net[3].training
    assert net([[1, 2]]).item() == expected


@pytest.mark.parametrize("module", [Custom(skip=True), nn.Sequential(tg.relu)])
def test_a_module_that_is_no_row_of_layers(module):
    with pytest.raises(ValueError, match=r"tg.draw\(model\(x\)\)"):
        tg.draw(module)


def test_earlier_weights_give_the_earlier_picture():
    net = nn.MLP([2, 3, 1])
    state, earlier = net.state_dict(), tg.draw(net).scene
    net[0].weight.data *= -2
    assert tg.draw(net).scene != earlier
    assert neuron_scene([layer.with_state(state) for layer in layers_of(net)]) == earlier


def test_weights_that_are_zero_or_not_finite(drawn):
    net = nn.MLP([2, 2, 1], init="zeros")
    assert len(drawn(net).of_class("zero")) == 6
    net[0].weight.data = [[np.nan, np.inf], [1, 0]]
    assert "NaN or ∞" in drawn(net).caption


@pytest.mark.parametrize("names", [["a"], "ab"])
def test_the_wrong_number_of_names(names):
    with pytest.raises(ValueError, match="takes 2 inputs"):
        tg.draw(nn.Neuron(2), input_names=names)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("sizes", [[1, 1], [5, 1], [13, 1], [40, 1], [2, 3, 1], [30, 9, 16, 4]])
def test_no_line_crosses_a_label(drawn, sizes, named):
    tg.seed(0)
    names = [f"column {'m' * (i % 9)}" for i in range(sizes[0])] if named else None
    assert drawn(nn.MLP(sizes), input_names=names).collisions() == []


def test_no_line_crosses_the_label_of_a_long_number(drawn):
    neuron = nn.Neuron(13)
    neuron.weight.data = np.full(13, -0.008888)
    assert drawn(neuron).collisions() == []
