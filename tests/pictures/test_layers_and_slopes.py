"""Pictures, derivations and diagnose share one idea of a layer, and one of a local slope."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.diagnosis.loss_graph import Graph
from tinygrad_edu.symbolic.layers import Layers, origin
from tinygrad_edu.symbolic.slopes import local_slope

X = np.random.default_rng(0).normal(size=(6, 6))
LAYERS = {
    "rows": lambda h, W, b: tg.tanh(h @ W + b),
    "columns": lambda h, W, b: tg.tanh(W @ h + b),
    "transposed": lambda h, W, b: tg.relu(b + h @ W.T),
    "einsum": lambda h, W, b: tg.sigmoid(tg.einsum("ij,jk->ik", h, W) + b),
}


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_every_tool_finds_the_same_layers(layer):
    weights = [(tg.Parameter(X / 3), tg.Parameter(X[0])) for _ in range(4)]
    h = X
    for W, b in weights:
        h = layer(h, W, b)
    loss = h.sum() + (weights[0][0] * weights[0][0]).sum()  # a penalty is no layer
    found = Layers.behind(loss).all
    assert [x.biases for x in found] == [[b] for _, b in weights]
    assert Graph(loss).layers == [product for x in found for product in x.products]
    folds = [box for box in tg.draw(loss).scene.boxes if box.lines[0].text.startswith("layer")]
    assert [[x for x in box.nodes if x.op] for box in folds] == [x.nodes for x in found]


def test_slices_of_a_scaled_input_are_no_gates():
    scaled = X * tg.Parameter(X[0]) + tg.Parameter(X[1])
    assert not Layers.behind(tg.tanh(scaled[0]) * tg.tanh(scaled[1])).gates
    z = X @ tg.Parameter(X)
    assert Layers.behind(tg.tanh(z[:, :3]) * tg.tanh(z[:, 3:])).gates


def test_a_slice_has_an_origin_and_a_concatenation_is_its_own():
    x = tg.Tensor(X)
    assert origin(x[:, 2:].T) is x
    assert origin(both := tg.concatenate([x, tg.Parameter(X)])) is both


def test_a_local_slope_needs_no_gradient_and_is_not_summed():
    w, x = tg.Value(2), tg.Parameter([1, 3])
    np.testing.assert_equal(local_slope(w * x, 0), [1, 3])
    np.testing.assert_allclose(local_slope(tg.tanh(x), 0), 1 / np.cosh([1, 3]) ** 2)


def test_a_slope_from_written_numbers_follows_the_formula_that_is_shown():
    written = np.float64(0.9), [np.float64(2)]
    assert local_slope(tg.sigmoid(tg.Value(2)), 0, written) == pytest.approx(0.9 * 0.1)
