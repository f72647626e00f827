"""Corners, ties, unused branches, infinities and empty arrays."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg

inf, nan = np.inf, np.nan


def assert_gradient(f, at, expected):
    """By the pass on arrays, and by the pass that builds a graph."""
    x = tg.Parameter(at)
    y = f(x).sum()
    assert_allclose(tg.gradients(y, [x])[0].data, expected, rtol=1e-12, strict=False)
    assert_allclose(tg.grad(lambda x: f(x).sum())(at), expected, rtol=1e-12, strict=False)


@pytest.mark.parametrize(
    ("f", "at", "expected"),
    [
        (lambda x: x**0, 0, 0),
        (lambda x: x**1, 0, 1),
        (lambda x: x ** [0, 1, 2], 0, 1),
        (lambda x: x ** np.array([0, 1, 2], np.uint8), 0, 1),
        (lambda n: 0**n, 2, 0),
        (lambda n: tg.Tensor([0.0, 1.0]) ** n, 2, 0),
        (lambda x: tg.norm(x) ** 2, [0, 0], [0, 0]),
        (lambda x: tg.norm(x, axis=1), [[0, 0], [3, 4]], [[0, 0], [0.6, 0.8]]),
        (tg.std, [3, 3, 3], [0, 0, 0]),
        (tg.std, [0.1, 0.1, 0.1], [0, 0, 0]),
        (abs, 0, 0),
        (tg.relu, 0, 0),
        (tg.sqrt, 0, inf),
        (tg.prod, [2, 0, 3], [0, 6, 0]),
        (tg.prod, [0, 0, 3], [0, 0, 0]),
        (tg.max, [4, 4, 1], [0.5, 0.5, 0]),
        (lambda x: x.min(axis=0), [[1, 2], [1, 3]], [[0.5, 1], [0.5, 0]]),
        (lambda x: tg.maximum(x, x), 2, 1),
        (lambda x: tg.minimum(x, 2), 2, 0.5),
        (lambda x: tg.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (lambda x: np.clip(x, None, 1), [-1, 2], [1, 0]),
        (tg.max, [-inf, 1], [0, 1]),
        (tg.logsumexp, [-inf, 0, 0], [0, 0.5, 0.5]),
        (lambda x: tg.softmax(x)[1], [-inf, 0, 0], [0, 0.25, -0.25]),
        (lambda x: tg.log_softmax(x)[1], [900, 0], [-1, 1]),
    ],
)
def test_gradient_at_a_special_point(f, at, expected):
    assert_gradient(f, at, expected)


def test_second_derivatives_at_special_points():
    assert tg.hessian(tg.prod)([0, 0, 3]).tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    assert tg.hessian(lambda x: (x ** [0, 1, 2]).sum())(0) == 2
    assert tg.hessian(lambda x: x**1)(0) == 0
    assert tg.hessian(lambda x, n: x**n, (0, 1))(4, 0)[0][1] == 0.25


@pytest.mark.parametrize(
    ("f", "values", "slopes"),
    [
        (tg.sigmoid, [0, 1], [0, 0]),
        (tg.tanh, [-1, 1], [0, 0]),
        (tg.softplus, [0, None], [0, 1]),
        (tg.gelu, [0, None], [0, 1]),
        (tg.relu, [0, None], [0, 1]),
    ],
)
@pytest.mark.parametrize("far", [800, 1e30, inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activations_far_from_zero_do_not_overflow(f, values, slopes, far, dtype):
    x = np.array([-far, far], dtype)
    assert f(tg.Tensor(x)).data.tolist() == [x[1] if v is None else v for v in values]
    assert_gradient(f, x, slopes)


def test_softmax_family_does_not_overflow():
    assert tg.log_softmax(tg.Tensor([900, 0]))[1].item() == -900
    assert tg.logsumexp(tg.Tensor([[-inf, -inf], [inf, 900]]), axis=1).data.tolist() == [-inf, inf]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's own, from the forward pass
class TestOutOfDomain:
    @pytest.mark.parametrize(
        ("f", "expected"),
        [
            (lambda x: tg.where(x > 0, tg.sqrt(x), 0), [0, 0, 0.25]),
            (lambda x: tg.where(x <= 0, 0, 3 * tg.log(x) + 1), [0, 0, 0.75]),
            (lambda x: tg.where(x > 0, tg.where(x < 9, x**0.5, 0), x), [1, 1, 0.25]),
            (lambda x: tg.where((x > 0)[:, None], tg.sqrt(x)[:, None], 0), [0, 0, 0.25]),
            (lambda x: tg.where([[0, 0, 1], [0, 0, 1]], tg.sqrt(x), 0), [0, 0, 0.5]),
            (lambda x: tg.where(x > 0, tg.log(x[:, None] * [1, 2]).sum(1), 0), [0, 0, 0.5]),
            (lambda x: tg.where(False, tg.sqrt(x), x), [1, 1, 1]),
            # A NaN that no `where` masked out stays visible.
            (lambda x: tg.sqrt(x) * [0, 0, 1], [nan, nan, 0.25]),
            (lambda x: tg.where(x > 0, (root := tg.sqrt(x)), 0) + 0 * root, [nan, nan, 0.25]),
            (lambda x: 0 * (root := tg.sqrt(x)) + tg.where(x > 0, root, 0), [nan, nan, 0.25]),
            (
                lambda x: tg.where(x > 0, (r := tg.sqrt(x)), 0) + tg.where(x < 0, r, 0),
                [nan, 0, 0.25],
            ),
        ],
    )
    def test_unused_branch(self, f, expected):
        assert_gradient(f, [-1, 0, 4], expected)

    def test_unused_branch_with_a_broadcast_parameter(self):
        data = np.array([-1, 0, np.e])
        assert_gradient(lambda w: tg.where(data > 0, w * tg.log(tg.Tensor(data)), 0), 2, 1)

    def test_unused_branch_in_second_and_forward_derivatives(self):
        def f(x):
            return tg.where(x > 0, tg.sqrt(x), 0)

        at = np.array([-1.0, 0, 4])
        assert_allclose(tg.hessian(lambda x: f(x).sum())(at), np.diag([0, 0, -1 / 32]))
        assert_allclose(tg.jvp(f, [at], [np.ones(3)])[1], [0, 0, 0.25])

    def test_a_power_is_never_complex(self):
        results = [tg.Value(-4) ** 0.5, tg.Tensor([-4]) ** 0.5, (-4) ** tg.Value(0.5)]
        assert all(np.isnan(result.data).all() for result in results)
        assert np.isnan(tg.power(-4, 0.5))

    def test_dividing_by_zero_follows_numpy(self):
        assert (1 / tg.Value(0)).item() == (tg.Value(1) / 0).item() == inf

    def test_backward_names_the_first_op_to_go_non_finite(self):
        z = tg.Value(40)
        with pytest.raises(tg.NonFiniteError, match=r"log\(0\) = -inf"):
            (-tg.log(1 - tg.sigmoid(z))).backward()
        assert z.grad is None

    def test_a_masked_nan_is_not_blamed(self):
        x = tg.Parameter([-1, 1000])
        loss = (tg.where(x > 0, tg.sqrt(x), 0) + tg.exp(x)).sum()
        with pytest.raises(tg.NonFiniteError, match=r"exp\(1000\) = inf at index \[1\]"):
            loss.backward()

    def test_a_nan_in_the_data_is_named(self):
        loss = (tg.Value(1) * tg.Tensor([1, nan], name="age")).sum()
        with pytest.raises(tg.NonFiniteError, match=r"'age', which holds nan at index \[1\]"):
            loss.backward()

    def test_grad_returns_what_it_gets(self):
        assert tg.value_and_grad(tg.log)(0) == (-inf, inf)


@pytest.mark.parametrize(
    "f",
    [
        tg.sum,
        tg.prod,
        tg.norm,
        tg.cumsum,
        lambda x: x.mean(axis=1),
        lambda x: tg.softmax(x),
        lambda x: x @ np.ones((3, 2)),
        lambda x: x.T @ x,
        lambda x: x[[]] * tg.exp(x),
        lambda x: tg.concatenate([x, np.ones((1, 3))]),
    ],
)
def test_empty_arrays(f):
    x, bias = tg.Parameter(np.zeros((0, 3))), tg.Parameter([1, 2, 3])
    f(x + bias).sum().backward()
    assert x.grad.shape == (0, 3)
    assert bias.grad.tolist() == [0, 0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_is_right_to_the_last_digits(dtype):
    rng = np.random.default_rng(0)
    near_zero = [*10 ** rng.uniform(-30, 0, 2000), *rng.uniform(-0.002, 0.002, 2000)]
    x = np.array([*rng.uniform(-7, 7, 5000), *near_zero, 0, 1e38, np.inf, -np.inf, np.nan], dtype)
    expected = [math.erf(number) for number in x.tolist()]
    np.testing.assert_allclose(tg.erf(x), expected, rtol=3 * np.finfo(dtype).eps)
    assert tg.erf(x).dtype == tg.erf(x[0]).dtype == dtype
