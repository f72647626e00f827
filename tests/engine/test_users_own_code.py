"""Code as people write it, one step outside our examples: it is right, or it is refused."""

import pickle

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg

wrong_square = tg.Op("wrong_square", lambda x: x * x, lambda g, out, x: g * x, elementwise=True)


def test_jvp_matches_dicts_by_key():
    def f(p):
        return p["a"] + 10 * p["inner"]["b"] + 100 * p["inner"]["c"]

    at = {"a": 1.0, "inner": {"b": 2.0, "c": 3.0}}
    assert tg.jvp(f, (at,), ({"inner": {"c": 0.0, "b": 2.0}, "a": 1.0},))[1] == 21
    for direction in ({"a": 1.0, "other": {"b": 0.0, "c": 0.0}}, [1.0, 0.0, 0.0], 1.0):
        with pytest.raises(ValueError, match="same structure"):
            tg.jvp(f, (at,), (direction,))


@pytest.mark.parametrize("rows", [3, 300])
def test_a_jacobian_is_the_same_by_rows_or_by_columns(rows):
    t = np.linspace(0, 2, rows)
    found = tg.jacobian(lambda p: p["a"] * np.exp(-p["b"][0] * t))({"a": 2.0, "b": [0.5, 9.0]})
    assert_allclose(found["a"], np.exp(-t / 2))
    assert_allclose(found["b"], np.stack([-2 * t * np.exp(-t / 2), 0 * t], 1))
    assert tg.gradcheck(tg.jacobian(lambda b: np.sin(b * t[:12])), 0.3)


def test_gradcheck_checks_the_tracked_tensors_that_a_function_uses():
    w = tg.Parameter(np.float32([1, 2]), name="w")
    for f, args in [(lambda _: wrong_square(w).sum(), [w]), (lambda: wrong_square(w).sum(), [])]:
        with pytest.raises(AssertionError, match="wrong for the tensor 'w'"):
            tg.gradcheck(f, *args)
    assert tg.gradcheck(lambda: (w * w).sum())
    assert w.dtype == np.float32 and w.tolist() == [1, 2] and w.grad is None


def test_gradcheck_checks_a_modules_parameters():
    tg.seed(0)
    x = np.arange(6.0).reshape(3, 2)
    good = tg.nn.Sequential(tg.nn.Linear(2, 3, "tanh", dtype=np.float32), tg.nn.Dropout())
    assert tg.gradcheck(good, x)
    bad = tg.nn.Linear(2, 3, wrong_square)
    for f, args in [(lambda: bad(x), []), (lambda net: net(x), [bad])]:
        with pytest.raises(AssertionError, match="wrong"):
            tg.gradcheck(f, *args)


@pytest.mark.parametrize("f, args", [(lambda: 1.0, []), (lambda x: x.data.sum(), [[1.0]])])
def test_gradcheck_refuses_when_there_is_nothing_to_check(f, args):
    with pytest.raises(ValueError, match="nothing to check"):
        tg.gradcheck(f, *args)


@pytest.mark.parametrize(
    "habit, spelling",
    [
        (lambda z: z - z.max(1, keepdims=True).values, "values alone"),
        (lambda z: z.max(1).indices, "argmax"),
        (lambda z: z.transpose(-2, -1), "swapaxes"),
        (lambda z: z.transpose(0, 1), "swapaxes"),
        (lambda z: z[None].transpose(1, 2), "swapaxes"),
        (lambda z: z.sum(dim=0), "axis="),
        (lambda z: z.max(1, keepdim=True), "keepdims="),
        (lambda z: tg.softmax(z, dim=-1), "axis="),
        (lambda z: tg.stack([z, z], dim=1), "axis="),
        (lambda z: z.var(unbiased=False), "ddof="),
        (lambda z: z.view(-1), "reshape"),
        (lambda z: z.detach().numpy(), r"\.data"),
        (lambda z: z.unsqueeze(0), "expand_dims"),
        (lambda z: z.flatten(1), r"reshape\(len\(x\), -1\)"),
        (lambda z: z.flatten(start_dim=1), r"nn\.Flatten"),
        (lambda z: z.view_as(z), "reshape"),
        (lambda z: z.to("cpu"), "CPU"),
        (lambda z: z.double(), "astype"),
        (lambda z: z.mm(z.T), "x @ y"),
        (lambda z: z.gather(1, [[0], [1]]), "take_along_axis"),
    ],
)
def test_pytorchs_habits_get_our_spelling(habit, spelling):
    with pytest.raises((AttributeError, TypeError, ValueError), match=spelling):
        habit(tg.Parameter(np.ones((2, 3))))


def test_numpys_transpose_still_works():
    z = tg.Parameter(np.ones((2, 3)))
    assert z.transpose(1, 0).shape == (3, 2) and z.transpose((0, 1)).shape == (2, 3)


def test_writing_a_tensor_into_an_array_names_stack():
    with pytest.raises((TypeError, ValueError)) as caught:
        np.zeros(2)[0] = tg.Value(1) * 2
    assert "stack them" in str(caught.value.__cause__ or caught.value)  # NumPy wraps our error


def test_label_is_name():
    a = tg.Value(2, label="a")
    b = a * 2
    b.label = "b"
    assert (a.name, a.label, b.name) == ("a", "a", "b")


@pytest.mark.parametrize("size", [1e20, 1e-25])
def test_lengths_hold_where_squares_would_not_fit(size):
    x = tg.Parameter(np.float32([3 * size, 4 * size]))
    length = x.norm()
    length.backward()
    assert_allclose([length.item(), *x.grad], [5 * size, 0.6, 0.8], rtol=1e-6)
    assert_allclose(x.std().item(), size / 2, rtol=1e-6)
    assert_allclose(tg.grad(tg.std)(x.data), [-0.5, 0.5], rtol=1e-6)


@pytest.mark.parametrize("z", [38.0, -38.0, 20.0, 300.0])
def test_the_sigmoids_slope_is_exact_on_both_sides(z):
    slope = scipy.special.expit(z) * scipy.special.expit(-z)
    assert_allclose(tg.grad(tg.sigmoid)(z), slope, rtol=1e-12)
    assert_allclose(tg.jit(tg.grad(tg.sigmoid))(z), slope, rtol=1e-12)
    assert_allclose(tg.grad(tg.grad(tg.softplus))(z), slope, rtol=1e-12)


@pytest.mark.parametrize(
    "f", [lambda n: n**6, lambda n: n * n * n * n * n * n, lambda n: tg.stack([n] * 6).prod()]
)
def test_whole_numbers_never_wrap_round(f):
    with pytest.raises(ValueError, match=r"does not fit.*floats"):
        f(tg.Tensor([2020]))
    fast = tg.jit(f)
    assert fast(np.array([2])) == fast(np.array([2])) == 64
    with pytest.raises(ValueError, match=r"does not fit.*floats"):
        fast(np.array([2020]))


def test_small_whole_numbers_are_widened():
    pixels = tg.Tensor(np.uint8([200, 3]))
    assert (pixels * 2).tolist() == [400, 6] and (pixels - 4).tolist() == [196, -1]
    assert_array_equal(tg.log1p(pixels).data, np.log1p([200.0, 3.0]), strict=True)
    assert_array_equal(tg.exp(pixels > 9).data, np.exp([1.0, 0.0]), strict=True)


def test_bit_operators_follow_numpy():
    n = np.arange(5, dtype=np.int64)  # a browser's NumPy would choose 32 bits
    for f in (lambda n: n & 1, lambda n: 4 | n, lambda n: n ^ n[::-1], lambda n: ~n):
        assert_array_equal(f(tg.Tensor(n)).data, f(n), strict=True)
    for f in (lambda n: (n > 0) & (n < 3), lambda n: ~(n > 2), lambda n: (n > 0) ^ (n > 2)):
        assert_array_equal(f(tg.Tensor(n)).data, f(n), strict=True)
    assert (n & tg.Tensor(1)).tolist() == [0, 1, 0, 1, 0]
    with pytest.raises(TypeError, match="brackets"):
        tg.Tensor([0.5]) & 1


@pytest.mark.parametrize("make", [tg.Value, tg.Parameter, lambda x: tg.Tensor(x, True)])
def test_an_update_under_no_grad_changes_any_tracked_leaf(make):
    w = same = make(1.0)
    (g,) = tg.gradients(w**2, [w])
    with tg.no_grad():
        w -= 0.1 * g
    assert w is same and w.item() == 0.8 and w.requires_grad


def test_no_grad_on_a_generator_holds_only_inside_it():
    w, seen = tg.Value(1), []

    @tg.no_grad()
    def multiples():
        try:
            factor = yield w * 2
            yield w * factor
        finally:
            seen.append((w * 2).requires_grad)

    found = multiples()
    assert not next(found).requires_grad and (w * 2).requires_grad
    tripled = found.send(3)
    assert tripled.item() == 3 and not tripled.requires_grad
    found.close()
    assert seen == [False] and (w * 2).requires_grad


@pytest.mark.parametrize(
    "f, slope",
    [
        (lambda x: tg.mean([x, x + 2]), 1),
        (lambda x: tg.max([[x, 1.0], [2 * x, 0]]), 2),
        (lambda x: tg.norm((x, 4.0)), 0.6),
        (lambda x: tg.dot([x, x], [1, 2]), 3),
        (lambda x: (x * [x, 1]).sum(), 7),
        (lambda x: tg.concatenate([[x], [x, x]]).sum(), 3),
        (lambda x: tg.nn.mse([x, 2 * x], [0, 0]), 15),
    ],
)
def test_a_list_of_tensors_is_stacked(f, slope):
    assert_allclose(tg.grad(f)(3.0), slope)


def test_a_column_against_a_row_warns_without_a_gradient_too():
    scores, y = tg.Parameter(np.ones((4, 1))), np.ones(4)
    with pytest.warns(tg.BroadcastWarning):
        ((scores > 0) == y).mean()
    with tg.no_grad(), pytest.warns(tg.BroadcastWarning):
        scores - y


def test_no_copy_means_no_copy():
    t = tg.Tensor([1.0, 2.0])
    view = np.array(t, copy=False)
    assert np.shares_memory(view, t.value) and not view.flags.writeable
    with pytest.raises(ValueError):
        np.array(t, dtype=np.float32, copy=False)


@pytest.mark.parametrize("name", tg.ops.__all__)
def test_every_public_op_has_a_docstring_and_pickles(name):
    op = getattr(tg, name)
    assert op.__doc__ and op.__doc__ != tg.Op.__doc__
    assert pickle.loads(pickle.dumps(op)) is op
