"""Weights cross to and from PyTorch. The recorded figures are from PyTorch 2.13."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn


def wave(*shape, k=1):
    return np.sin(k * np.arange(1, np.prod(shape, dtype=int) + 1)).reshape(shape)


def own_module(nn):
    class Block(nn.Module):
        def __init__(self, is_ours):
            super().__init__()
            self.layers = (list if is_ours else nn.ModuleList)([nn.Linear(2, 2), nn.Linear(2, 2)])
            self.inner = nn.Sequential(nn.Sequential(nn.Linear(2, 2)), nn.LayerNorm(2))

        def forward(self, x):
            return self.inner(self.layers[1](self.layers[0](x).tanh())) + x

    return Block(nn is tg.nn)


def recurrent(name, **options):
    def theirs(nn):
        return getattr(nn, name)(2, 2, batch_first=True, **options)

    return lambda: getattr(nn, name)(2, 2, **options), theirs, (2, 3, 2)


def attention(**options):
    def theirs(nn):
        return nn.MultiheadAttention(4, 2, batch_first=True, **options)

    return lambda: nn.SelfAttention(4, 2, **options), theirs, (1, 3, 4)


# Ours, the same from torch.nn, and the shape of the input. Most weights are square.
PAIRS = {
    "Linear": (lambda: nn.Linear(2, 2), lambda nn: nn.Linear(2, 2), (3, 2)),
    "oblong": (lambda: nn.Linear(2, 3, bias=False), lambda nn: nn.Linear(2, 3, False), (3, 2)),
    "Neuron": (lambda: nn.Neuron(2), lambda nn: nn.Linear(2, 1), (3, 2)),
    "MLP": (
        lambda: nn.MLP([2, 2, 2], "tanh"),
        lambda nn: nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2)),
        (3, 2),
    ),
    "Embedding": (lambda: nn.Embedding(2, 2), lambda nn: nn.Embedding(2, 2), None),
    "LayerNorm": (lambda: nn.LayerNorm(3), lambda nn: nn.LayerNorm(3), (2, 3)),
    "BatchNorm": (lambda: nn.BatchNorm(2), lambda nn: nn.BatchNorm1d(2), (3, 2)),
    "Conv1d": (lambda: nn.Conv1d(2, 2, 2), lambda nn: nn.Conv1d(2, 2, 2), (1, 2, 3)),
    "images": (
        lambda: nn.Sequential(
            *(nn.Conv2d(2, 2, 2, "tanh"), nn.MaxPool2d(2), nn.BatchNorm(2), tg.tanh),
            *(nn.Dropout(), nn.Flatten(), nn.Linear(2, 2)),
        ),
        lambda nn: nn.Sequential(
            *(nn.Conv2d(2, 2, 2), nn.Tanh(), nn.MaxPool2d(2), nn.BatchNorm2d(2), nn.Tanh()),
            *(nn.Dropout(), nn.Flatten(), nn.Linear(2, 2)),
        ),
        (2, 2, 3, 3),
    ),
    **{name: recurrent(name) for name in ("RNN", "LSTM", "GRU")},
    "GRU, no bias": recurrent("GRU", bias=False),
    "SelfAttention": attention(),
    "SelfAttention, no bias": attention(bias=False),
    "own module": (lambda: own_module(nn), own_module, (3, 2)),
}
# PyTorch's names and shapes, and its last two outputs when they hold `filled` values.
# fmt: off
RECORDED = {
    "Linear": ({"weight": (2, 2), "bias": (2,)}, [-0.51936502115, -0.28791922164]),
    "oblong": ({"weight": (3, 2)}, [-0.00850372344, 0.67160183836]),
    "Neuron": ({"weight": (1, 2), "bias": (1,)}, [0.84219008517, -0.51936502115]),
    "MLP": ({"0.weight": (2, 2), "0.bias": (2,), "2.weight": (2, 2), "2.bias": (2,)},
        [-0.87500724404, -0.20728741629]),
    "Embedding": ({"weight": (2, 2)}, [0.90929742683, -0.75680249531]),
    "LayerNorm": ({"weight": (3,), "bias": (3,)}, [0.50119998547, 0.03392617157]),
    "BatchNorm": ({"weight": (2,), "bias": (2,), "running_mean": (2,), "running_var": (2,),
        "num_batches_tracked": ()}, [-0.04656286979, 1.02241628545]),
    "Conv1d": ({"weight": (2, 2, 2), "bias": (2,)}, [-1.69871449133, -1.71928646036]),
    "images": ({"0.weight": (2, 2, 2, 2), "0.bias": (2,), "3.weight": (2,), "3.bias": (2,),
        "3.running_mean": (2,), "3.running_var": (2,), "3.num_batches_tracked": (),
        "7.weight": (2, 2), "7.bias": (2,)}, [-1.49778636616, -0.7472198013]),
    "RNN": ({"weight_ih_l0": (2, 2), "weight_hh_l0": (2, 2), "bias_ih_l0": (2,),
        "bias_hh_l0": (2,)}, [-0.97168302859, 0.25355906659]),
    "LSTM": ({"weight_ih_l0": (8, 2), "weight_hh_l0": (8, 2), "bias_ih_l0": (8,),
        "bias_hh_l0": (8,)}, [0.11256507891, -0.70277083982]),
    "GRU": ({"weight_ih_l0": (6, 2), "weight_hh_l0": (6, 2), "bias_ih_l0": (6,),
        "bias_hh_l0": (6,)}, [0.5666691196, -0.36722176618]),
    "GRU, no bias": ({"weight_ih_l0": (6, 2), "weight_hh_l0": (6, 2)},
        [0.09566942653, 0.31225090217]),
    "SelfAttention": ({"in_proj_weight": (12, 4), "in_proj_bias": (12,), "out_proj.weight": (4, 4),
        "out_proj.bias": (4,)}, [-0.28572578906, 1.06743124316]),
    "SelfAttention, no bias": ({"in_proj_weight": (12, 4), "out_proj.weight": (4, 4)},
        [0.09438524715, 0.08585858605]),
    "own module": ({"layers.0.weight": (2, 2), "layers.0.bias": (2,), "layers.1.weight": (2, 2),
        "layers.1.bias": (2,), "inner.0.0.weight": (2, 2), "inner.0.0.bias": (2,),
        "inner.1.weight": (2,), "inner.1.bias": (2,)}, [-1.53613480533, -1.31829755549]),
}
# fmt: on


def filled(shapes):
    values = {name: wave(*shape, k=k) for k, (name, shape) in enumerate(shapes.items(), 2)}
    return {name: abs(x) if "var" in name else x for name, x in values.items()}


def output(model, shape, convert=np.array):
    x = convert(np.array([1, 0]) if shape is None else wave(*shape))
    result = model.eval()(*[x] * (3 if type(model).__name__ == "MultiheadAttention" else 1))
    return np.ravel((result[0] if isinstance(result, tuple) else result).tolist())


@pytest.mark.parametrize("case", PAIRS)
def test_recorded_figures(case, tmp_path):
    (make, _, shape), (shapes, expected) = PAIRS[case], RECORDED[case]
    model, again = make(), make()
    model.load_state_dict(filled(shapes), layout="torch")
    assert_allclose(output(model, shape)[-2:], expected, atol=1e-10)

    state = model.state_dict(layout="torch")
    assert {name: x.shape for name, x in state.items()} == shapes
    tg.save(state, tmp_path / "state")
    again.load_state_dict(tg.load(tmp_path / "state"))  # the file knows its layout
    np.testing.assert_equal(again.state_dict(), model.state_dict())


@pytest.mark.parametrize("case", PAIRS)
def test_both_ways_with_pytorch_itself(case):
    torch = pytest.importorskip("torch")
    make, make_theirs, shape = PAIRS[case]
    ours, theirs = make(), make_theirs(torch.nn).double()
    rng = np.random.default_rng(0)

    for tensor in theirs.state_dict().values():
        tensor.copy_(torch.as_tensor(rng.uniform(0.1, 1, tensor.shape)))
    ours.load_state_dict(theirs.state_dict())
    assert_allclose(output(ours, shape), output(theirs, shape, torch.tensor), atol=1e-12)

    ours.load_state_dict({k: rng.uniform(0.1, 1, x.shape) for k, x in ours.state_dict().items()})
    theirs.load_state_dict({k: torch.tensor(x) for k, x in ours.state_dict(layout="torch").items()})
    assert_allclose(output(ours, shape), output(theirs, shape, torch.tensor), atol=1e-12)


def test_pytorchs_tensors_may_be_tracked_or_of_any_float():
    torch = pytest.importorskip("torch")
    ours, theirs = nn.Linear(2, 2, dtype=np.float32), torch.nn.Linear(2, 2, dtype=torch.bfloat16)
    ours.load_state_dict(dict(theirs.named_parameters()))
    assert (ours.weight.T.tolist(), ours.weight.dtype) == (theirs.weight.tolist(), np.float32)


def test_attention_to_a_context_and_its_weights_are_pytorchs():
    torch = pytest.importorskip("torch")
    ours, theirs = nn.SelfAttention(4, 2), attention()[1](torch.nn).double()
    ours.load_state_dict(theirs.state_dict())
    x, other = wave(2, 3, 4), wave(2, 5, 4, k=2)
    expected = theirs(*map(torch.tensor, (x, other, other)), average_attn_weights=False)
    for found, wanted in zip(ours(x, context=other, return_weights=True), expected, strict=True):
        assert_allclose(found.data, wanted.tolist(), atol=1e-12)


def test_a_modules_own_parameters_and_buffers_cross_as_they_are():
    class Linear(nn.Module):  # not ours, whatever its name
        def __init__(self):
            self.weight, self.calls = tg.Parameter([[1, 2], [3, 4]]), nn.Buffer(5)

    model, state = Linear(), {"weight": [[5, 6], [7, 8]], "calls": 9}
    model.load_state_dict(state, layout="torch")
    np.testing.assert_equal([model.state_dict(), model.state_dict(layout="torch")], [state] * 2)
    assert model.calls.dtype == np.int64


@pytest.mark.parametrize(
    ("shape", "layout", "message"),
    [
        ((3, 2), None, r'\(3, 2\), not \(2, 3\), so it fits only when transposed.*layout="torch"'),
        ((2, 3), "torch", r"\(2, 3\), not \(3, 2\), so it fits only when transposed"),
        ((3, 3), "torch", r"\(3, 3\), not \(3, 2\)\. "),
        ((3, 2), "jax", 'layout is "torch"'),
    ],
)
def test_what_does_not_fit_is_refused(shape, layout, message):
    model = nn.Linear(2, 3)
    with pytest.raises(ValueError, match=message):
        model.load_state_dict({"bias": np.ones(3), "weight": np.ones(shape)}, layout=layout)
    assert not model.bias.data.any()


def test_pytorch_is_never_imported():
    program = """
import sys, tinygrad_edu as tg
net = tg.nn.LSTM(2, 2)
net.load_state_dict(net.state_dict(layout="torch"))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
