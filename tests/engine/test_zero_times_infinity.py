"""An element that has no effect on the loss gets a gradient of 0, whatever slope lies behind it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NAN, INF = np.nan, np.inf


def by_backward(f, x):
    x = tg.Parameter(x)
    f(x).backward()
    return x.grad


def as_graph(f, x):
    x = tg.Parameter(x)
    return tg.gradients(f(x), [x])[0].data


def compiled(backend):
    def gradient(f, x):
        slope = tg.jit(tg.grad(f), backend=backend)
        for _ in range(2):  # traced on numbers that show no trouble
            slope(np.full(np.shape(x), 0.5))
        return slope(np.array(x, float))

    return gradient


WAYS = {"backward": by_backward, "graph": as_graph} | {b: compiled(b) for b in ("numpy", "native")}
KEEP_FIRST = np.array([[True], [False]])
MASK = np.array([[0, 0], [-INF, -INF]])
own_sqrt = tg.Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out), elementwise=True)
bare_sqrt = tg.Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out))
own_root = tg.Op("root", lambda x, n: x ** (1 / n), lambda g, out, x, n: g * out / (n * x), None,
                 elementwise=True)  # fmt: skip


def masked_rows(q):
    return tg.softmax(q[:, None] * [[0.0, 1.0]] + MASK)


CASES = {
    "relu, then sqrt": (lambda x: tg.sqrt(tg.relu(x)).sum(), [-1, 4], [0, 0.25]),
    "relu, then a user's sqrt": (lambda x: own_sqrt(tg.relu(x)).sum(), [-1, 4], [0, 0.25]),
    "relu, then one with no facts": (lambda x: bare_sqrt(tg.relu(x)).sum(), [-1, 4], [0, 0.25]),
    "relu, then a user's root": (lambda x: own_root(tg.relu(x), 2).sum(), [-1, 4], [0, 0.25]),
    "a user's sqrt, then a slice": (lambda x: own_sqrt(x)[1:].sum(), [-1, 4], [0, 0.25]),
    "a user's sqrt, then max": (lambda x: own_sqrt(x).max(), [0, 4], [0, 0.25]),
    "a user's real 0 times infinity": (lambda x: (own_sqrt(x) ** 2).sum(), [0, 4], [NAN, 1]),
    "relu, then a power": (lambda x: (tg.relu(x) ** 0.5).sum(), [-1, 4], [0, 0.25]),
    "relu, a sum, sqrt": (lambda x: tg.sqrt(tg.relu(x).sum()), [-1, -4], [0, 0]),
    "relu, a product, sqrt": (lambda x: tg.sqrt(tg.relu(x) @ [1, 2]), [-1, -4], [0, 0]),
    "clip, then sqrt": (lambda x: tg.sqrt(x.clip(0, 9)).sum(), [-1, 4], [0, 0.25]),
    "max, then sqrt": (lambda x: tg.sqrt(x.max()), [-1, 0], [0, INF]),
    "log, then relu": (lambda x: tg.relu(tg.log(x)).sum(), [0, 4], [0, 0.25]),
    "log, then maximum": (lambda x: tg.maximum(2 * tg.log(x), -9).sum(), [0, 4], [0, 0.5]),
    "log, then clip": (lambda x: tg.log(x).clip(-9, 9).sum(), [0, 4], [0, 0.25]),
    "sqrt, then max": (lambda x: tg.sqrt(x).max(), [0, 4], [0, 0.25]),
    "sqrt, then a slice": (lambda x: tg.sqrt(x)[1:].sum(), [-1, 4], [0, 0.25]),
    "a gap, then indices": (lambda x: ((x * [NAN, 3]) ** 2)[[1]].sum(), [1, 1], [0, 18]),
    "a dropped softmax row": (
        lambda q: tg.where(KEEP_FIRST, masked_rows(q) * [1, 2], 0).sum(),
        [1, 1],
        [np.e / (1 + np.e) ** 2, 0],
    ),
    "a dropped row of attention": (
        lambda q: tg.where(KEEP_FIRST[:, 0], masked_rows(q) @ tg.stack([1, 1 + q[1]]), 0).sum(),
        [1, 1],
        [np.e / (1 + np.e) ** 2, np.e / (1 + np.e)],
    ),
    "a dropped logsumexp": (
        lambda q: tg.where(KEEP_FIRST[:, 0], tg.logsumexp(q[:, None] + MASK, -1), 0).sum(),
        [1, 1],
        [1, 0],
    ),
    "a real 0 times infinity stays": (lambda x: (tg.sqrt(x) ** 2).sum(), [0, 4], [NAN, 1]),
    "a pole that counts stays": (lambda x: tg.sqrt(x)[:1].sum(), [0, 4], [INF, 0]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES)
def test_the_gradient(case, way):
    f, x, expected = CASES[case]
    assert_allclose(WAYS[way](f, x), expected)


def test_a_nan_that_passes_a_relu_is_real():
    assert_array_equal(tg.grad(lambda x: tg.relu(tg.sqrt(x)).sum())([-1.0, 4.0]), [NAN, 0.25])


@pytest.mark.parametrize(
    "f", [tg.sqrt, lambda x: x**0.5, tg.log, lambda x: tg.sqrt(2 * x) / 2**0.5]
)
def test_a_pole_stays_in_its_own_entry_of_a_jacobian(f):
    assert_allclose(tg.jacobian(f)([0.0, 4.0]), [[INF, 0], [0, 0.25]])
    assert_allclose(tg.jit(tg.jacobian(f))(np.array([0.0, 4.0])), [[INF, 0], [0, 0.25]])
    assert_allclose(tg.jvp(f, ([0.0, 4.0],), ([0.0, 1.0],))[1], [0, 0.25])


def test_a_pole_stays_in_its_own_column_of_a_tall_jacobian():
    found = tg.jacobian(lambda x: tg.concatenate([x**0.5] * 6))([0.0, 4.0])
    assert_allclose(found, [[INF, 0], [0, 0.25]] * 6)


def test_a_pole_stays_in_its_own_entry_of_a_hessian():
    assert_allclose(tg.hessian(lambda x: (x**1.5).sum())([0.0, 4.0]), [[INF, 0], [0, 0.375]])
