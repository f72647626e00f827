"""Recurrent layers and attention. Recorded values are from PyTorch 2.13."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import ancestors, leaves

KINDS = [nn.RNN, nn.LSTM, nn.GRU]


def wave(*shape, k=1):
    return np.sin(k * np.arange(1, np.prod(shape) + 1)).reshape(shape)


@pytest.mark.parametrize(
    ("kind", "last_output", "first_gradient"),
    [
        (nn.RNN, [-0.931224675577, 0.92173237148], [0.562696486359, 0.019125202059]),
        (nn.LSTM, [0.041729419713, -0.293242355499], [0.189011784194, -0.281396598304]),
        (nn.GRU, [0.595606988686, -0.419143153293], [-0.551582233298, -0.106398060837]),
    ],
)
def test_recurrent_layers_give_pytorchs_numbers(kind, last_output, first_gradient):
    layer, x = kind(2, 2), tg.Parameter(wave(1, 3, 2))
    for k, parameter in enumerate(layer.parameters(), 2):
        parameter.data = wave(*parameter.shape, k=k)
    outputs, _ = layer(x)
    outputs.sum().backward()
    assert_allclose([outputs.data[0, -1], x.grad[0, 0]], [last_output, first_gradient], atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_each_sequence_of_a_batch_ends_as_it_would_alone(kind):
    layer, x = kind(2, 3), wave(2, 4, 2)
    x[0, 2:] = np.nan
    outputs, last = layer(x, lengths=[2, 4])
    for row, length in enumerate([2, 4]):
        alone = layer(x[row : row + 1, :length])[1]
        for together, single in zip(leaves(last), leaves(alone), strict=True):
            assert_allclose(together.data[row], single.data[0])
    assert not outputs.data[0, 2:].any()
    outputs.sum().backward()
    assert all(np.isfinite(p.grad).all() for p in layer.parameters())


@pytest.mark.parametrize("kind", KINDS)
def test_a_sequence_can_be_read_in_pieces(kind):
    layer, x = kind(2, 3, bias=False, dtype=np.float32), wave(2, 37, 2)
    rest = layer(x[:, 5:], state=layer(x[:, :5])[1])[0]
    assert_allclose(rest.data, layer(x)[0].data[:, 5:], atol=1e-6)
    assert rest.dtype == np.float32
    assert list(layer.state_dict()) == ["weight_input", "weight_hidden"]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 2), {}, r"\(rows, time, 2\).*given \(4, 2\).*x\[None\]"),
        ((1, 0, 2), {}, "at least one step"),
        ((1, 4, 2), {"state": np.ones((1, 3))}, r"\(1, 3\) and \(1, 3\), but has \(1, 3\)"),
        ((1, 4, 2), {"lengths": [1, 2]}, r"\(2,\).*\(1,\)"),
        *[((1, 4, 2), {"lengths": [n]}, f"length is {n}.*0 to 4") for n in (5, -1, 1.5)],
    ],
)
def test_a_bad_sequence_is_refused(shape, options, message):
    with pytest.raises(ValueError, match=message):
        nn.LSTM(2, 3)(np.ones(shape), **options)


def test_a_layer_after_a_recurrent_one_must_choose_from_its_tuple():
    with pytest.raises(TypeError, match="outputs, last_state"):
        nn.Sequential(nn.GRU(2, 3), nn.Linear(3, 1))(np.ones((1, 4, 2)))


def test_causal_attention_gives_pytorchs_numbers():
    q = tg.Parameter(wave(2, 2))
    out = nn.attention(q, wave(3, 2, k=2), wave(3, 1, k=3), causal=True)
    out.sum().backward()
    assert_allclose(out.data, [[0.14112000806], [0.032353475508]], atol=1e-11)
    assert_allclose(q.grad, [[0, 0], [0.067777804114, -0.099562256139]], atol=1e-11)


@pytest.mark.parametrize("causal", [False, True])
def test_a_query_that_sees_nothing_gives_zero(causal):
    q, v = tg.Parameter(wave(2, 2)), tg.Parameter([[3.0], [5.0]])
    out = nn.attention(q, q, v, mask=[[0, int(causal)], [0, 1]], causal=causal)
    out.sum().backward()
    assert (out.data.tolist(), v.grad.tolist()) == ([[0], [5]], [[0], [1]])
    assert not q.grad.any()


def test_hidden_places_have_no_effect_on_any_head():
    x = wave(2, 4, 6)
    causal = nn.SelfAttention(6, 2, causal=True)
    assert_allclose(causal(x).data[:, :2], causal(x[:, :2]).data)
    layer, mask = nn.SelfAttention(6, 2), np.arange(4) < np.array([[3], [4]])
    masked = layer(x, mask=mask[:, None, :]).data
    assert_allclose(masked[0, :3], layer(x[0, :3]).data)
    assert_allclose(masked[1], layer(x[1]).data)


@pytest.mark.parametrize("padding", [np.nan, np.inf])
@pytest.mark.parametrize("backend", [None, "numpy", "native"])
@pytest.mark.parametrize("how", [{"mask": [1, 1, 1, 0, 0]}, {"causal": True}])
def test_padding_that_is_hidden_has_no_effect_on_outputs_or_gradients(padding, backend, how):
    layer = nn.SelfAttention(4, 2, causal="causal" in how)

    def results(x):
        x, mask = tg.identity(x), how.get("mask") and how["mask"][: x.shape[1]]
        out = nn.attention(x, 2 * x, -x, **(how | {"mask": mask})) + layer(x, mask=mask)
        return [out[:, :3], *tg.gradients(tg.sin(out[:, :3]).sum(), [x, *layer.parameters()])]

    padded = wave(2, 5, 4)
    expected = results(tg.Parameter(padded[:, :3]))
    padded[:, 3:] = padding
    found = (tg.jit(results, backend=backend) if backend else results)(tg.Parameter(padded))
    assert not np.any(found[1].data[:, 3:])
    found[1] = found[1][:, :3]
    for got, wanted in zip(found, expected, strict=True):
        assert_allclose(got.data, wanted.data, atol=1e-12)


def test_a_nan_reaches_just_the_queries_that_see_it():
    x = wave(3, 2)
    x[1, 0] = np.nan
    mask = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0]])
    for out in (
        nn.attention(wave(3, 2), wave(3, 2), x, mask=mask),
        nn.SelfAttention(2, 1)(x, mask=mask),
    ):
        assert np.isnan(out.data).any(1).tolist() == [False, True, True]
    assert np.isnan(nn.attention(x, wave(3, 2), wave(3, 2), causal=True).data[:, 0]).tolist() == [
        0,
        1,
        0,
    ]


def test_bad_attention_is_refused():
    x = np.ones((2, 3, 4))
    with pytest.raises(ValueError, match="heads must divide the width, 4, but is 3"):
        nn.SelfAttention(4, 3)
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(2, 3, 3\).*mask\[:, None, :\]"):
        nn.SelfAttention(4, 2)(x, mask=np.ones((2, 3), bool))
    with pytest.raises(ValueError, match="mask holds -inf"):
        nn.attention(x, x, x, mask=[0, 0, -np.inf])
    with pytest.raises(ValueError, match=r"q \(2, 3, 4\), k \(2, 3, 2\)"):
        nn.attention(x, x[..., :2], x)


def named_parts(*results):
    return {x.name: x for x in ancestors(*results) if x.name}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_an_lstm_names_its_parts():
    layer, x = nn.LSTM(2, 3), wave(4, 1, 2)
    parts = named_parts(layer(x)[0])
    i, f, g, o = np.split(x[:, 0] @ layer.weight_input.data + layer.bias.data, 4, axis=1)
    cell = sigmoid(i) * np.tanh(g)
    expected = {"input gate": sigmoid(i), "forget gate": sigmoid(f), "output gate": sigmoid(o)}
    expected |= {"candidate": np.tanh(g), "cell": cell, "h": sigmoid(o) * np.tanh(cell)}
    for name, value in expected.items():
        assert_allclose(parts[name].data, value, atol=1e-14)
    assert parts["h0"] is not parts["c0"]


def test_a_gru_names_its_parts():
    layer, x = nn.GRU(2, 3), wave(4, 1, 2)
    parts = named_parts(layer(x)[0])
    r, z, n = np.split(x[:, 0] @ layer.weight_input.data, 3, axis=1)
    expected = {"reset gate": sigmoid(r), "update gate": sigmoid(z), "candidate": np.tanh(n)}
    for name, value in expected.items():
        assert_allclose(parts[name].data, value, atol=1e-14)


def test_attention_names_its_parts_and_renames_nothing_of_the_users():
    layer, x = nn.SelfAttention(4, 1), wave(1, 3, 4)
    parts = named_parts(layer(x))
    q, k, v = (x @ part.weight.data for part in (layer.query, layer.key, layer.value))
    scores = q @ k.mT / 2
    weights = np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)
    for name, value in {"Q": q, "K": k, "V": v, "scores": scores, "weights": weights}.items():
        assert_allclose(parts[name].data[:, 0], value, atol=1e-14)
    mine = tg.Tensor(x)
    assert set(named_parts(nn.attention(mine, x, x))) == {"K", "V", "scores", "weights"}


def test_the_weights_of_attention_are_those_that_it_used():
    q, k, v = wave(3, 2), wave(4, 2, k=2), wave(4, 5, k=3)
    mask = np.array([[1, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]])
    out, weights = nn.attention(q, k, v, mask=mask, return_weights=True)
    expected = np.exp(q @ k.T / np.sqrt(2)) * mask
    assert_allclose(weights.data, expected / np.maximum(expected.sum(1, keepdims=True), 1e-300))
    assert_allclose(out.data, weights.data @ v)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_context_gives_the_keys_and_values(compiled):
    layer, x, context = nn.SelfAttention(4, 2), wave(2, 3, 4), wave(2, 5, 4, k=2)
    assert_allclose(layer(x, context=x.copy()).data, layer(x).data)
    out, weights = layer(x, context=context[:, :2], return_weights=True)
    assert (out.shape, weights.shape) == ((2, 3, 4), (2, 2, 3, 2))

    def masked(x, context):
        return layer(x, context=context, mask=[1, 1, 0, 0, 0], return_weights=True)

    context[:, 2:] = np.nan  # hidden
    x[1, 0] = out.data[1, 0] = weights.data[1, :, 0] = np.nan  # a query's own NaN is not
    found = (tg.jit(masked) if compiled else masked)(tg.Tensor(x), tg.Tensor(context))
    found = [np.array(part.tolist()) for part in found]
    assert_allclose(found[0], out.data)
    assert_allclose(found[1][..., :2], weights.data)
    assert not found[1][0, ..., 2:].any()


@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5, 4), (5, 4), (4,)])
def test_a_context_that_does_not_fit_is_refused(shape):
    with pytest.raises(ValueError, match=re.escape(f"(rows, time, 4), but was given {shape}")):
        nn.SelfAttention(4, 2)(np.ones((2, 3, 4)), context=np.ones(shape))
