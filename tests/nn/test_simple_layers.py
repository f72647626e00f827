import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_dropout_drops_its_share_and_keeps_the_mean():
    x, layer = tg.Parameter(np.ones(20_000, np.float32)), nn.Dropout(0.25)
    out = layer(x)
    out.sum().backward()
    assert np.unique(out.data) == pytest.approx([0, 4 / 3])
    assert out.data.mean() == pytest.approx(1, abs=0.02)
    assert out.dtype == np.float32
    assert np.array_equal(x.grad, out.data)
    assert not np.array_equal(layer(x).data, out.data)
    assert layer.eval()(x) is x


@pytest.mark.parametrize("p", [1, -0.1, float("nan")])
def test_dropout_takes_a_share(p):
    with pytest.raises(ValueError, match="share to drop"):
        nn.Dropout(p)


def test_layer_norm():
    x, layer = np.random.default_rng(0).normal(5, 3, (4, 4, 4)), nn.LayerNorm(4)
    layer.weight.data, layer.bias.data = [1, 2, 3, 4], [0, 1, 0, -1]
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    assert layer(x).data == pytest.approx(normal * [1, 2, 3, 4] + [0, 1, 0, -1])
    assert tg.gradcheck(lambda x: (layer(x) ** 3).sum(), x[0])
    assert list(layer(np.full(4, 7.0)).data) == [0, 1, 0, -1]
    with pytest.raises(ValueError, match=r"takes shape \(\.\.\., 4\), but was given \(4, 1\)"):
        layer(np.ones((4, 1)))


def test_embedding_looks_rows_up_and_adds_their_gradients():
    layer = nn.Embedding(4, 3)
    out = layer([[1, 1], [3.0, 1]])
    out.sum().backward()
    assert np.array_equal(out.data, layer.weight.data[[[1, 1], [3, 1]]])
    assert list(layer.weight.grad[:, 0]) == [0, 3, 0, 1]
    assert layer(2).shape == (3,)
    assert np.array_equal(layer([True, False]).data, layer([1, 0]).data)


@pytest.mark.parametrize("index", [4, -1, 1.5, np.nan])
def test_embedding_refuses_a_bad_index(index):
    with pytest.raises(ValueError, match=f"index {index} .* 0 to 3"):
        nn.Embedding(4, 3)([0, index])
