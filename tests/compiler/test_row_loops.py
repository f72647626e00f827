"""A loop that indexes one array many times, with its gradient built as a graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu.engine import ancestors

N = 20
KEYS = {
    "rows": list(range(N)),
    "columns": [np.s_[:, j] for j in range(N)],
    "backwards": list(range(N))[::-1],
    "all but one": list(range(1, N)),
    "twice": [*range(N), *range(N)],
    "blocks": [np.s_[:, j : j + 5] for j in range(0, N, 5)],
    "blocks that stop short": [np.s_[j : j + 6] for j in range(0, 18, 6)],
    "overlapping": [np.s_[i : i + 3, ::2] for i in range(N)],
    "elements": [(i, -i) for i in range(N)],
    "lists": [[i, i, 0] for i in range(N)],
    "masks": [np.arange(N) > i for i in range(N)],
    "everything": [(), ..., None],
}


@pytest.mark.parametrize("backend", [None, "numpy", "native"])
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_each_piece_sends_its_gradient_to_its_own_place(keys, backend):
    def f(x):  # y is indexed often too, so that even a few pieces of x are collected
        y = 2 * x
        return (
            x.sum()
            + sum(k * (x[key] ** 3).sum() for k, key in enumerate(keys, 1))
            + sum(row.sum() for row in y)
        )

    x, v = np.random.default_rng(0).normal(size=(2, N, N))
    weights = np.zeros((N, N))
    for k, key in enumerate(keys, 1):
        np.add.at(weights, key, k)

    def both(x):
        return tg.grad(f)(x), tg.grad(lambda x: (tg.grad(f)(x) * v).sum())(x)

    gradient, curvature = (both if backend is None else tg.jit(both, backend=backend))(x)
    assert_allclose(gradient, 3 + 3 * weights * x**2)
    assert_allclose(curvature, 6 * weights * x * v)


@pytest.mark.parametrize("skipped", [0, 1])
def test_the_graph_grows_in_proportion_to_the_rows(skipped):
    def numbers_in_graph(rows):
        x = tg.Parameter(np.ones((rows, 5)))
        [gradient] = tg.gradients(sum((x[i] ** 2).sum() for i in range(skipped, rows)), x)
        return sum(node.size for node in ancestors(gradient))

    assert numbers_in_graph(400) < 11 * numbers_in_graph(40)
