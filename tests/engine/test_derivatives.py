"""grad and its kin, and users' own ops."""

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import tinygrad_edu as tg


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


POINT = np.array([1.3, 0.7, 0.8, 1.9])


def test_derivatives_match_scipys_closed_forms():
    assert_allclose(tg.grad(rosenbrock)(POINT), scipy.optimize.rosen_der(POINT))
    assert_allclose(tg.hessian(rosenbrock)(POINT), scipy.optimize.rosen_hess(POINT))
    v = np.arange(4.0)
    slope, product = tg.jvp(tg.grad(rosenbrock), (POINT,), (v,))
    assert type(slope) is type(product) is np.ndarray
    assert_allclose(product, scipy.optimize.rosen_hess_prod(POINT, v))


def test_scipy_minimize_takes_value_and_grad():
    result = scipy.optimize.minimize(tg.value_and_grad(rosenbrock), POINT, jac=True)
    assert result.success
    assert_allclose(result.x, 1, atol=1e-5)


def test_any_order():
    f = tg.sin
    for expected in [np.cos(1), -np.sin(1), -np.cos(1), np.sin(1)] * 2:
        f = tg.grad(f)
        assert type(f(1)) is np.float64
        assert f(1) == pytest.approx(expected)


def test_nested_grad_keeps_its_variables_apart():
    assert tg.grad(lambda x: x * tg.grad(lambda y: x + y)(1))(1) == 1
    assert tg.grad(lambda x: x * tg.grad(lambda y: x * y)(x))(3) == 6


def test_a_result_is_a_tensor_only_if_it_depends_on_one_that_the_caller_tracks():
    w = tg.Value(3)
    slope = tg.grad(lambda x: w * x**2)(2)
    assert w.grad is None
    slope.backward()
    assert (slope.item(), w.grad) == (12, 4)
    assert type(tg.grad(lambda x: w + x**2)(2)) is np.float64
    assert type(tg.grad(tg.square)(tg.Tensor(2))) is np.float64
    with tg.no_grad():
        assert type(tg.grad(lambda x: w * x**2)(w)) is np.float64
        assert tg.grad(lambda x: w * x**2)(w) == 18


def test_several_arguments_and_containers():
    assert tg.grad(lambda a, b, c: a * b * c, argnums=(0, 2))(2, 3, 4) == (12, 6)
    slopes = tg.grad(lambda p: (p["w"][0] * p["b"]).sum())({"w": [np.ones(2)], "b": 3})
    assert (slopes["w"][0].tolist(), slopes["b"]) == ([3, 3], 2)


def test_jacobian_has_output_axes_first():
    matrix = np.arange(6.0).reshape(2, 3)
    assert tg.jacobian(lambda x: matrix @ x)(np.ones(3)).tolist() == matrix.tolist()
    assert tg.jacobian(lambda x: x[:0])(np.ones(3)).shape == (0, 3)


def test_what_the_result_does_not_depend_on_has_a_zero_gradient():
    assert tg.grad(lambda x: 5.0)([1, 2]).tolist() == [0, 0]
    assert tg.hessian(lambda x: (2 * x).sum())([1, 2]).tolist() == [[0, 0], [0, 0]]
    assert tg.gradients(tg.Value(1) * 2, [tg.Value(1)])[0].item() == 0


def test_gradients_reaches_inner_nodes_and_touches_no_grad():
    x = tg.Value(2)
    h = x * x
    assert [g.item() for g in tg.gradients(h * h, [h, x])] == [8, 32]
    assert x.grad is h.grad is None


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tg.grad(tg.exp)([1, 2]), r"\(2,\).*jacobian"),
        (lambda: tg.grad(lambda x: None)(1), "returned None"),
        (lambda: tg.grad(tg.exp, argnums=1)(1), "argnums=1"),
        (lambda: tg.jvp(tg.exp, (np.ones(2),), (np.ones(3),)), r"\(2,\).*\(3,\)"),
        (lambda: tg.gradients(tg.Value(1), [tg.Tensor(1)]), "requires_grad"),
        (lambda: tg.gradients(tg.no_grad()(tg.exp)(x := tg.Value(1)), [x]), "no_grad"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_a_users_op_gets_broadcasting_options_and_higher_derivatives():
    hypot = tg.Op(
        "hypot",
        lambda a, b, scale=1: scale * np.hypot(a, b),
        lambda g, out, a, b, scale=1: g * scale**2 * a / out,
        lambda g, out, a, b, scale=1: g * scale**2 * b / out,
        elementwise=True,
    )
    assert hypot(3, 4) == 5
    assert tg.gradcheck(lambda a, b: hypot(a, b, scale=2), [[1], [2]], [3, 4, 5])
    assert tg.hessian(lambda a: hypot(a, 4))(3) == pytest.approx(16 / 125)


def test_a_users_variadic_op():
    weighted = tg.Op(
        "weighted",
        lambda *xs: sum(i * x for i, x in enumerate(xs)),
        lambda g, out, inputs, position: g * position,
        variadic=True,
    )
    assert tg.grad(weighted, (0, 1, 2))(5, 5, 5) == (0, 1, 2)


@pytest.mark.parametrize(
    ("rule", "message"),
    [(lambda g, out, x: g, r"shape \(\).*shape \(2,\)"), (lambda g, out, x: None, "returned None")],
)
def test_a_faulty_rule_is_named(rule, message):
    with pytest.raises((TypeError, ValueError), match=f"'total'.*{message}"):
        tg.Op("total", np.sum, rule)(tg.Parameter([1, 2])).backward()


def test_gradcheck_names_the_input_and_element():
    wrong = tg.Op("wrong", np.multiply, lambda g, out, a, b: g * b, lambda g, out, a, b: g * abs(a))
    with pytest.raises(AssertionError, match=r"input 1, element \[2\].*gives 3.*give -3"):
        tg.gradcheck(lambda a, b: wrong(a, b).sum(), [1, 2, -3], [1, 1, 1])


def test_gradcheck_catches_a_rule_that_forgets_g():
    square = tg.Op("square", np.square, lambda g, out, x: 2 * x, elementwise=True)
    with pytest.raises(AssertionError, match="input 0"):
        tg.gradcheck(square, 2.0)


@pytest.mark.parametrize("rule", [lambda g, x: g * x, lambda g, out, x: g * np.i0(x)])
def test_a_rule_that_cannot_run_is_named(rule):
    x = tg.Value(2)
    with pytest.raises(TypeError, match=r"rule of Op\('sinh'\)"):
        tg.gradients(tg.Op("sinh", np.sinh, rule, elementwise=True)(x), [x])


def test_a_jacobian_of_many_rows_and_columns():
    """From a dozen passes on, one pass is recorded and then replayed."""
    rng = np.random.default_rng(0)
    for outputs, inputs in [(15, 20), (60, 13)]:
        W, x = rng.normal(0, 0.3, (outputs, inputs)), rng.normal(size=inputs)
        expected = W / np.cosh(W @ x)[:, None] ** 2
        found = tg.jacobian(lambda x, W=W: np.tanh(W @ x))(x)
        np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_a_pole_does_not_spread_through_a_large_jacobian():
    x = np.arange(20.0)
    np.testing.assert_allclose(tg.jacobian(np.sqrt)(x), np.diag([np.inf, *(0.5 / x[1:] ** 0.5)]))


def test_many_rows_of_a_table_add_up_their_gradients():
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(-7, 7, (30, 10)), rng.normal(size=(30, 10, 9))
    found = tg.grad(lambda table: (table[rows] * weights).sum())(np.zeros((7, 9)))
    np.testing.assert_allclose(found, [weights[rows % 7 == row].sum(0) for row in range(7)])


@pytest.mark.parametrize(
    "derivative, f, size",
    [
        (tg.hessian, lambda x: (x**2).sum(), 100_000),
        (tg.hessian, lambda x: x**2, 2_000),
        (tg.jacobian, lambda x: x**2, 100_000),
    ],
)
def test_an_impossible_size_is_refused_before_any_backward_pass(derivative, f, size):
    passes = []
    watched = tg.Op("watched", lambda x: x, lambda g, out, x: passes.append(g) or g)
    with pytest.raises(ValueError, match=rf"{size:,} inputs.*limit.*tg\.jvp"):
        derivative(lambda x: f(watched(x)))(np.ones(size))
    assert passes == []


def test_many_inputs_and_few_outputs_are_no_impossible_size():
    assert tg.jacobian(lambda x: x[:2])(np.ones(100_000)).shape == (2, 100_000)
