"""The engine and both back ends give the same values and gradients."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from op_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu import nn, ops
from tinygrad_edu.compiler.native import products
from tinygrad_edu.engine import DomainError

SINGULAR = [0.0, 0.0, 1.0, 1.0, -1.0, 0.5, np.inf, -np.inf, np.nan]


def assert_agreement(f, *args, rtol=1e-9, atol=1e-11):
    """`f` returns a flat list of results. A failed check counts as a result."""

    def outcome(function, args):
        tg.seed(0)
        try:
            with np.errstate(all="ignore"):
                return [_plain(x) for x in function(*args)]
        except DomainError as error:
            return str(error)

    expected = outcome(f, [tg.Tensor(x) for x in args])
    for backend in ("numpy", "native"):
        found = outcome(tg.jit(f, backend=backend), args)
        if isinstance(expected, str) or isinstance(found, str):
            assert found == expected
            continue
        for got, wanted in zip(found, expected, strict=True):
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
            assert_allclose(got, wanted, rtol=rtol, atol=atol)


def _plain(x):
    return x.data if isinstance(x, tg.Tensor) else x


def with_gradients(f):
    def both(*args):
        def loss(*args):
            out = f(*args)
            return (out * np.cos(np.arange(out.size)).reshape(out.shape)).sum()

        return [f(*args), *tg.grad(loss, tuple(range(len(args))))(*args)]

    return both


@pytest.mark.parametrize("name", sorted(set(ops.BUILT_IN) - {"random_like"}))
@settings(max_examples=6)
@given(data=st.data())
@pytest.mark.slow
def test_each_op_at_ordinary_and_singular_points(name, data):
    call = data.draw(CASES[name])
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    f = with_gradients(call.function)
    kind = data.draw(st.sampled_from(["singular", "float64", "float32"]))
    if kind == "singular":
        assert_agreement(f, *(np.array(rng.choice(SINGULAR, x.shape)) for x in call.args))
    elif kind == "float32":
        assert_agreement(f, *(x.astype(np.float32) for x in call.args), rtol=1e-4, atol=1e-5)
    else:
        assert_agreement(f, *call.args)


@settings(max_examples=30)
@given(data=st.data())
def test_random_graphs_of_all_ops(data):
    names = data.draw(st.lists(st.sampled_from(sorted(CASES)), min_size=3, max_size=7))
    calls = {name: data.draw(CASES[name]) for name in names if name != "random_like"}
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    places = {
        name: [rng.integers(10**6, size=x.shape) for x in call.args] for name, call in calls.items()
    }

    def graph(x):
        # Each op takes elements of all earlier results, so values are shared and repeated.
        pool = x
        for name, call in calls.items():
            picks = [pool[place % len(pool)] for place in places[name]]
            if name.startswith("log_loss"):
                picks = [tg.sigmoid(pick) for pick in picks]
            pool = tg.concatenate([pool, call.function(*picks).ravel()])
        return tg.where(np.isfinite(pool), pool, 0)

    assert_agreement(with_gradients(graph), np.array([0, 1, -1, 0.3, 0.3, 1.7, -0.6]), atol=1e-8)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("f", "shapes"),
    [
        (np.matmul, [(30, 20), (20, 10)]),
        (np.matmul, [(37, 21), (21, 19)]),
        (np.matmul, [(150, 140), (140, 130)]),
        (np.matmul, [(2, 1, 30, 20), (3, 20, 10)]),
        (lambda a, b: a[::2, ::-1].T @ b[:, 3:], [(60, 20), (30, 14)]),
        (lambda a, b: np.broadcast_to(a, (30, 20)) @ b, [(20,), (20, 10)]),
        (np.matmul, [(2, 1, 60, 50), (3, 50, 40)]),
        (lambda a, b: a @ b.T, [(5, 301), (7, 301)]),  # as dot products
        (lambda a, b: a.T @ b, [(40, 67), (40, 3)]),  # by columns
        (np.matmul, [(4, 9, 21), (21, 70)]),
        (lambda x: x.max((0, 2)) + x[:, ::2].prod() + x.T.min(0).sum(), [(3, 19, 2)]),
        (lambda x: (x.T[::2] * x.T[1::2]).sum(0), [(37, 38)]),
        (lambda a, b: a[::2, ::-1].T @ b[:, 3:], [(120, 50), (60, 44)]),
        (lambda a, b: np.broadcast_to(a, (60, 50)) @ b, [(50,), (50, 40)]),
        (lambda a, b: a[::-1] @ b[::-1, ::-1], [(5, 3), (3, 17)]),
        (np.matmul, [(9, 1), (1, 9)]),
        (np.matmul, [(3, 0), (0, 4)]),
        (lambda a, b: np.einsum("bij,bkj->bik", a, b), [(2, 20, 30), (2, 15, 30)]),
        (lambda x: x.T.reshape(6, 50).cumsum(1)[::-1], [(15, 20)]),
        (lambda x: tg.softmax(x, 0).std(1), [(70, 33)]),
    ],
)
def test_larger_arrays(f, shapes, dtype):
    args = [RNG.normal(size=shape).astype(dtype) for shape in shapes]
    tolerance = 1e-4 if dtype == np.float32 else 1e-11
    assert_agreement(with_gradients(f), *args, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_products_that_go_to_numpy(dtype, monkeypatch):
    def f(a, b):
        return a[:, :, ::-1] @ b.mT + np.broadcast_to(a[0, 0], (40, 35)) @ b[0].T

    monkeypatch.setattr(products, "LARGEST", 0)
    args = [RNG.normal(size=(2, n, 35)).astype(dtype) for n in (40, 50)]
    tolerance = 1e-4 if dtype == np.float32 else 1e-11
    assert_agreement(with_gradients(f), *args, rtol=tolerance, atol=tolerance)


def test_lengths_of_very_large_numbers():
    assert_agreement(lambda x: [np.linalg.norm(x), x.std()], np.float32([3e20, 4e20]), rtol=1e-6)


def test_a_long_float32_sum_does_not_drift():
    assert_agreement(lambda x: [x.mean()], np.full(3_000_000, 0.1, np.float32), rtol=1e-6)


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, i: x[i],
        lambda x, i: x[:, i, None],
        lambda x, i: x[i, :, i],
        lambda x, i: x[None, ..., i[:, None], i],
        lambda x, i: x[1, :, i],
        lambda x, i: x[:, i[0]],
        lambda x, i: x[:, np.array([True, False, True]), i],
        lambda x, i: x[:, x[0].argmax(0), 0],
    ],
)
def test_indices_that_arrive_with_the_call(pick):
    def f(x, i):
        return with_gradients(lambda x: pick(x, i))(x)

    assert_agreement(f, RNG.normal(size=(3, 3, 4)), np.array([2, -3]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_integers_and_booleans(dtype):
    def f(n, flag):
        arithmetic = [n + n, n * 3 - n, n / 2, n**2, n**n, abs(-n), np.sign(n), n * flag]
        tests = [n > 1, n == 300, flag & (n < 2.5), ~flag, flag + flag, flag.any(), flag.max()]
        return [*arithmetic, *tests, n.sum(), n.mean(), n.min(), n.cumsum(), n @ n, n.clip(1, 2)]

    assert_agreement(f, np.array([0, 1, 3], dtype), np.array([True, False, True]))


def test_a_large_graph_of_scalars():
    def f(w, x):
        def loss(w):
            total = state = w[0] * 0
            for row in x:
                state = tg.tanh(w[0] * row[0] + w[1] * row[1] + state * w[2]).relu()
                total = total + tg.where(state > 0, tg.sqrt(state), 0) + (w * row[0]).sum() ** 2
            return total

        return list(tg.value_and_grad(loss)(w))

    assert_agreement(f, np.array([0.5, -0.3, 0.8]), RNG.normal(size=(40, 2)))


def test_second_derivatives_and_a_saturated_sigmoid():
    def loss(z):
        return nn.binary_cross_entropy(tg.sigmoid(z), [0, 1, 0])

    assert_agreement(
        lambda z: [*tg.value_and_grad(loss)(z), tg.hessian(loss)(z)], np.array([900, -40, 0.3])
    )


def test_random_draws_keep_their_order_even_when_unused():
    def f(x):
        ops.random_like(x)
        return [ops.random_like(x) - 2 * ops.random_like(x.T).T, ops.random_like(x[0, 0])]

    assert_agreement(f, np.zeros((2, 3)))


def test_a_users_op():
    cube = tg.Op(
        "exp",  # a name that must not be taken for ours
        lambda x, gain: gain * np.square(x) * x,
        lambda g, out, x, gain: g * 3 * gain * x**2,
        elementwise=True,
    )
    assert_agreement(with_gradients(lambda x: cube(x, gain=np.array([1, 2]))), np.array([2.0, 3.0]))


def test_an_op_with_no_native_form_is_called_back():
    root = tg.Op("cube root", np.cbrt, lambda g, out, x: g / (3 * out**2), elementwise=True)
    assert_agreement(
        with_gradients(lambda x: root(x.T * 2) + root(x[0, 0])), RNG.normal(size=(3, 2))
    )


def test_an_error_in_a_called_back_op_stops_a_run_at_its_step():
    def checked(x):
        if x < -2.5:
            raise DomainError("too low")
        return x

    w, check = tg.Parameter(0), tg.Op("check", checked, lambda g, out, x: g)
    step = tg.jit_step(lambda: check(w), tg.optim.SGD([w], 0.25), backend="native")
    with pytest.raises(DomainError, match="too low"):
        step.run(steps=100)
    assert (w.item(), step.optimizer.steps) == (-2.75, 11)


def test_native_code_refuses_a_shape_that_depends_on_the_data():
    distinct = tg.jit(tg.Op("distinct", np.unique, None), backend="native")
    assert distinct(np.array([2.0, 1, 1])).tolist() == [1, 2]
    distinct(np.array([2.0, 1, 1]))
    with pytest.raises(tg.TraceError, match=r"'distinct' depends on the data"):
        distinct(np.array([2.0, 1, 0]))
