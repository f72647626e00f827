"""On any graph, the formula gives what the backward pass gives."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu import ops

ROWS = np.array([2, 0, 0])
# Each takes two tensors. A step whose shapes do not fit is skipped.
STEPS = [
    *[lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / b] * 4,
    lambda a, b: -a,
    lambda a, b: 1 - a,
    lambda a, b: 0.5 * a + 2,
    lambda a, b: a * 0,
    lambda a, b: a / a + (b - b),
    lambda a, b: a**2,
    lambda a, b: a**-1,
    lambda a, b: a**0,
    lambda a, b: (a * a + 1) ** 0.5,
    lambda a, b: abs(a) ** b,
    lambda a, b: 2**a,
    *[lambda a, b, f=f: f(a) for f in (np.exp, np.log, np.sqrt, np.sin, np.cos, np.tanh, abs)],
    *[lambda a, b, f=f: f(a) for f in (tg.sigmoid, tg.relu, tg.gelu, tg.leaky_relu, tg.softplus)],
    lambda a, b: 1 / (1 + np.exp(-a)),
    lambda a, b: np.maximum(a, b),
    lambda a, b: np.minimum(a, 0),
    lambda a, b: np.clip(a, -1, 1),
    lambda a, b: np.where(a > b, a, 2 * b),
    lambda a, b: np.where(a > 0, np.sqrt(a), b),
    lambda a, b: np.where(b != 0, a / b, 0),
    lambda a, b: np.where((a > 0) & ~(b > 1), np.log(a), 1),
    lambda a, b: a * (a > 0) + a * (b > 0),
    lambda a, b: a * (1 - (b > 0)),
    lambda a, b: a.sum(),
    lambda a, b: a.sum(0),
    lambda a, b: a.mean(),
    lambda a, b: a.mean(-1, keepdims=True),
    lambda a, b: a.max(-1),
    lambda a, b: a.prod(),
    lambda a, b: a.var(0),
    lambda a, b: a.cumsum(),
    lambda a, b: tg.norm(a),
    lambda a, b: tg.softmax(a),
    lambda a, b: tg.log_softmax(a),
    lambda a, b: tg.logsumexp(a),
    lambda a, b: a @ b,
    lambda a, b: a @ b.T,
    lambda a, b: np.outer(a, b),
    lambda a, b: np.einsum("ij,j->i", a, b),
    lambda a, b: a.T,
    lambda a, b: a.reshape(-1),
    lambda a, b: a[None],
    lambda a, b: a[..., 0],
    lambda a, b: a[..., ROWS],
    lambda a, b: a[a > 0].sum(),
    lambda a, b: np.broadcast_to(a, (2, 3)),
    lambda a, b: np.stack([a, b]),
    lambda a, b: np.concatenate([a, b]),
    *[lambda a, b, f=f: f(a) for f in (np.flip, np.sort, np.arctan, np.diff, np.squeeze)],
    lambda a, b: np.roll(a, 1),
    lambda a, b: np.tril(np.atleast_2d(a)),
    lambda a, b: np.tile(a, 2),
    lambda a, b: np.pad(a, 1),
    lambda a, b: tg.windows(a, 2).max(-1),
    lambda a, b: a[..., ::-1],
    lambda a, b: a[..., None] * b,
    lambda a, b: np.exp(a) / np.exp(a).sum(-1, keepdims=True),
    lambda a, b: np.exp(a) / np.exp(a).sum(0),
    lambda a, b: np.exp(a - a.max()) / np.exp(a - a.max()).sum(),
    lambda a, b: -(b * np.log(tg.softmax(a))).sum() / 3,
    lambda a, b: np.log(tg.softmax(a)[[0, 1], [2, 0]]),
    lambda a, b: np.tanh(np.tanh(a @ b.T) @ b),
    lambda a, b: a.detach() * b,
    lambda a, b: a * (ops.random_like(a) > 0.5),
    lambda a, b: tg.nn.huber(a, b),
    lambda a, b: tg.nn.binary_cross_entropy(tg.sigmoid(a), b > 0),
    lambda a, b: tg.nn.cross_entropy(a, [0, 2]),
]


def random_graph(seed, steps, shapes, singular):
    """A loss and its leaves. With `singular`, values are 0s and ties, where rules have corners."""
    rng = np.random.default_rng(seed)
    tg.seed(seed)

    def values(shape):
        return rng.choice([-1.0, 0.0, 1.0, 2.0], shape) if singular else rng.normal(size=shape)

    leaves = [
        tg.Parameter(values(shape), name) if shape else tg.Value(values(shape), name)
        for name, shape in zip("abcde", shapes, strict=False)
    ]
    nodes = [*leaves, tg.Tensor(rng.integers(0, 3, shapes[0]), name="counts") * leaves[0]]
    while len(nodes) < len(leaves) + steps:
        a = nodes[-1] if rng.random() < 0.6 else nodes[rng.integers(len(nodes))]
        try:
            node = STEPS[rng.integers(len(STEPS))](a, nodes[rng.integers(len(nodes))])
        except (ValueError, IndexError):
            continue
        if 0 < node.size <= 40 and (abs(node.value) < 100).all():
            nodes.append(node.named(f"h{len(nodes)}") if rng.random() < 0.2 else node)
    return nodes[-1].sum() + (nodes[-2] * nodes[-2]).mean(), leaves


def check(loss, leaves, scope=None):
    if loss.requires_grad:
        loss.backward()
    for leaf in leaves:
        explanation = tg.explain(loss, leaf)
        expected = np.zeros(leaf.shape) if leaf.grad is None else leaf.grad
        found = eval(explanation.formula, scope or explanation.namespace)
        assert np.shape(found) == leaf.shape, explanation.formula
        assert np.result_type(found).kind == "f", explanation.formula
        np.testing.assert_allclose(found, expected, 1e-7, 1e-8, err_msg=explanation.formula)
        assert "∂" in str(explanation)
        assert explanation._repr_latex_().count("$") == 2


@pytest.mark.parametrize("singular", [False, True])
@pytest.mark.parametrize(
    "shapes", [[(), (), ()], [(3,), (), (2, 3), (2, 1)], [(2, 3), (3, 3), (3,), (1,)]], ids=str
)
@pytest.mark.slow
def test_random_graphs(shapes, singular):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", tg.BroadcastWarning)
        for seed in range(25):
            check(*random_graph(seed, 3 + seed % 10, shapes, singular))


@pytest.mark.parametrize("name", sorted(CASES))
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(data=st.data())
@pytest.mark.slow
def test_every_op_with_only_np_tg_and_the_leaves_in_scope(name, data):
    call = data.draw(CASES[name])
    leaves = [tg.Parameter(value, f"x{i}") for i, value in enumerate(call.args)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tg.BroadcastWarning)
        loss = np.sin(call.function(*leaves) + 0.5).sum()
    check(loss, leaves, {"np": np, "tg": tg} | {leaf.name: leaf.data for leaf in leaves})
