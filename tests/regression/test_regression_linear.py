import re
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu.regression import FitWarning
from tinygrad_edu.regression.solver.design_matrix import Design
from tinygrad_edu.regression.solver.last_digits import precise_dot
from tinygrad_edu.regression.solver.problem import Problem
from tinygrad_edu.regression.solver.row_losses import contrasts, log_loss, squared_error

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]
CELSIUS, NOISY = np.array([0.0, 10, 20, 30, 40]), [1, 3, 2, 5, 4]


def both(model):
    return np.r_[model.intercept_, model.coef_], np.r_[model.intercept_stderr_, model.stderr_]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(data_dir, name):
    lines = (data_dir / "nist" / f"{name}.dat").read_text().splitlines()
    rows = [line.split()[1:] for line in lines[:60] if re.match(r"\s*B\d+\s", line)]
    certified, errors = np.array(rows, float).T
    data, skip = np.loadtxt(lines[60:]), int(name.startswith("NoInt"))
    X = data[:, 1:]
    if X.shape[1] == 1 and not skip:
        X = X ** np.arange(1, len(certified))
    found, stderr = both(tg.LinearRegression(fit_intercept=not skip).fit(X, data[:, 0]))
    assert_allclose(found[skip:], certified, rtol=1e-7 if name == "Filip" else 1e-12)
    assert_allclose(stderr[skip:][errors > 0], errors[errors > 0], rtol=1e-6)


def test_an_ill_conditioned_fit_with_large_residuals_is_exact():
    # A seventh difference is orthogonal to every polynomial of lower degree.
    x = np.arange(20.0, 44.0)
    X = x[:, None] ** np.arange(1, 7)
    residuals = 1e6 * np.tile([1, -7, 21, -35, 35, -21, 7, -1], 3)
    model = tg.LinearRegression().fit(X, 1 + X.sum(axis=1) + residuals)
    assert_allclose(model.coef_, 1, rtol=1e-12)


def test_precise_dot_has_twice_the_usual_digits(rng):
    a, b = rng.normal(size=(2, 500)) * 10.0 ** rng.integers(-5, 5, (2, 500))
    exact = sum(Fraction(x) * Fraction(y) for x, y in zip(a, b, strict=True))
    high, low = precise_dot(a[:, None], np.zeros((500, 1)), b)
    assert abs(Fraction(high[0]) + Fraction(low[0]) - exact) < 1e-27 * (abs(a) @ abs(b))


def test_scale_and_offset():
    a, b = np.arange(1, 7) * 1e6, np.array([0.3, 0.1, 0.4, 0.1, 0.5, 0.2])
    model = tg.LinearRegression().fit(np.c_[a, b], 1 + 2e-6 * a + 10 * b)
    assert_allclose(both(model)[0], [1, 2e-6, 10], rtol=1e-13)
    assert type(model.intercept_) is float
    assert model.converged_ is True


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000_000])
def test_timestamps_lose_no_digits(start):
    model = tg.LinearRegression().fit(start + np.arange(10), 3 + 0.3 * np.arange(10))
    assert model.predict([start + 20]) == pytest.approx(9, rel=1e-14)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_values_whose_squares_do_not_exist_are_refused(scale):
    with pytest.raises(ValueError, match=r"'x0'.*other units"):
        tg.LinearRegression().fit(CELSIUS * scale, NOISY)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [40, 30_000])  # refined in one block, and unrefined in several
def test_weighted_fit_matches_statsmodels(rng, intercept, rows):
    X = rng.normal(size=(rows, 8)) @ rng.normal(size=(8, 8)) + 3
    y, weights = X[:, 0] + rng.normal(size=rows), rng.uniform(0.1, 3, rows)
    peer = sm.WLS(y, sm.add_constant(X) if intercept else X, weights).fit()
    found, stderr = both(tg.LinearRegression(fit_intercept=intercept).fit(X, y, weights))
    assert_allclose(found[1 - intercept :], peer.params, rtol=1e-8)
    assert_allclose(stderr[1 - intercept :], peer.bse, rtol=1e-8)
    assert intercept or found[0] == 0


def test_a_row_of_weight_zero_is_as_good_as_absent():
    table = pd.DataFrame({"c": [*CELSIUS, np.nan], "g": [*"ababa", "z"]})
    weighted = tg.LinearRegression().fit(table, [*NOISY, 1e9], [1, 1, 1, 1, 1, 0])
    assert_allclose(both(weighted), both(tg.LinearRegression().fit(table[:5], NOISY)))


@pytest.mark.parametrize("weights", [[1, -1, 1, 1, 1], [1, np.nan, 1, 1, 1], [0] * 5, [1, 1]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match=r"sample.weight"):
        tg.LinearRegression().fit(CELSIUS, NOISY, weights)


@pytest.mark.parametrize("solver", ["newton", "gd"])
@pytest.mark.parametrize(
    ("c", "dtype"), [(CELSIUS, "f8"), (CELSIUS + 0.1, "f4"), (CELSIUS + 1e9 + 0.1, "f8")]
)
def test_collinear_column_gets_weight_zero(solver, c, dtype):
    table = pd.DataFrame({"c": c, "f": 1.8 * c + 32}).astype(dtype)
    with pytest.warns(FitWarning, match=r"'f' \(from 'c'\)"):
        model = tg.LinearRegression(solver=solver).fit(table, NOISY)
    assert model.coef_[1] == 0
    assert_allclose(model.predict(table), 1.4 + 0.08 * CELSIUS, rtol=1e-6)
    assert_allclose(model.stderr_, [np.sqrt(1.2 / 1000), np.nan], rtol=1e-6)


def test_columns_after_a_collinear_one_are_still_fitted(rng):
    a, b, c = rng.normal(size=(3, 30))
    y = a + c + rng.normal(size=30)
    with pytest.warns(FitWarning, match=r"'x2' \(from 'x0' and 'x1'\) and 'x4' \(from 'x3'\)"):
        model = tg.LinearRegression().fit(np.c_[a, b, a - b, c, 2 * c], y)
    peer = sm.OLS(y, sm.add_constant(np.c_[a, b, c])).fit()
    assert_allclose(np.array(both(model))[:, [0, 1, 2, 4]], [peer.params, peer.bse], rtol=1e-9)


@pytest.mark.parametrize("l2", [0, 0.1])
@pytest.mark.parametrize("constant", [[0.1] * 5, [0] * 5, [0.3, 0.1 + 0.2, 0.3, 0.3, 0.3]])
def test_constant_column_is_named(constant, l2):
    with pytest.warns(FitWarning, match="Constant.*'k'"):
        model = tg.LinearRegression(l2=l2).fit({"k": constant, "c": CELSIUS}, NOISY)
    assert model.coef_[0] == 0
    assert model.coef_[1] == pytest.approx(0.08 / (1 + l2))


def test_without_an_intercept_a_constant_column_stands_in_for_it():
    model = tg.LinearRegression(fit_intercept=False).fit(np.c_[np.ones(5), CELSIUS], NOISY)
    assert_allclose(model.coef_, [1.4, 0.08])


@pytest.mark.parametrize("shape", [(50, 4), (20, 60), (20, 2500)])
def test_l2_is_ridge_on_standardised_columns(rng, shape):
    X = rng.normal(size=shape) * rng.uniform(0.1, 100, shape[1]) + 5
    y, Z = rng.normal(size=shape[0]), (X - X.mean(0)) / X.std(0)
    ridge = Z.T @ np.linalg.solve(Z @ Z.T + 0.3 * len(y) * np.eye(len(y)), y - y.mean())
    model = tg.LinearRegression(l2=0.3).fit(X, y)
    assert_allclose(model.coef_ * X.std(0), ridge, atol=1e-10)
    assert model.predict(X).mean() == pytest.approx(y.mean())
    assert np.isnan(model.stderr_).all()
    assert "none are given" in " ".join(model.summary().split())


@pytest.mark.parametrize("shape", [(1, 2), (5, 40), (10, 2500)])
def test_more_columns_than_rows(rng, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    with pytest.warns(FitWarning) as caught:
        model = tg.LinearRegression().fit(X, y)
    assert any("than rows" in str(warning.message) for warning in caught)
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert np.isnan(both(model)[1]).all()


def peak_memory(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_wide_data_needs_no_hessian(rng):
    X = rng.normal(size=(20, 6000))
    tg.LinearRegression(l2=1).fit(X[:, :2001], X[:, 0])  # imports are not the fit's memory
    assert peak_memory(lambda: tg.LinearRegression(l2=1).fit(X, X[:, 0])) < 6000**2 * 8 / 10


@pytest.mark.parametrize("estimator", [tg.LinearRegression, tg.LogisticRegression])
def test_a_long_table_is_not_copied_and_is_read_few_times(rng, hessians, estimator):
    X = rng.normal(size=(100_000, 25))
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    estimator().fit(X[:500], y[:500])  # imports are not the fit's memory
    hessians.clear()
    assert peak_memory(lambda: estimator().fit(X, y)) < 0.75 * X.nbytes
    assert len(hessians) <= (2 if estimator is tg.LinearRegression else 6)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i8", "u1", "Int64", object])
def test_any_type_of_number_is_fitted_in_float64(dtype):
    model = tg.LinearRegression().fit(pd.Series(CELSIUS).astype(dtype), np.array(NOISY, "u1"))
    assert_allclose(both(model)[0], [1.4, 0.08], rtol=1e-14)


def test_descent_on_raw_features():
    x = np.array([1000, 1500, 2000, 2500, 3000])
    model = tg.LinearRegression(solver="gd").fit(x, 50 + 0.1 * x)
    assert_allclose(both(model)[0], [50, 0.1], rtol=1e-9)
    assert model.converged_
    assert isinstance(model.history_, tg.History)
    assert model.history_.loss[0] > model.history_.loss[1] > model.history_.loss[2]


def test_descent_that_stops_short_says_so():
    with pytest.warns(FitWarning, match="not converged in 3 epochs"):
        model = tg.LinearRegression(solver="gd", epochs=3).fit(CELSIUS, NOISY)
    assert model.coef_[0] == pytest.approx(0.08 * (1 - 0.5**3))
    assert not model.converged_
    assert np.isnan(model.stderr_).all()


@pytest.mark.parametrize(("loss", "outputs"), [(squared_error, 1), (log_loss, 1), (log_loss, 3)])
def test_the_chain_rule_written_by_hand_is_the_engines(rng, loss, outputs):
    X, y = rng.normal(3, 2, size=(30, 2)), rng.integers(0, outputs + 1, 30)
    shares, weights = rng.dirichlet(np.ones(30)), rng.normal(size=(3, outputs))
    design = Design(X, shares, ["a", "b"])
    table = design.standardised(slice(None))

    def whole(w):
        return (shares[:, None] * loss(table @ w @ contrasts(outputs), y)).sum() + 0.1 * (
            w[1:] ** 2
        ).sum()

    problem = Problem(design, loss, y, outputs, 0.1)
    point = problem.at(weights)
    assert_allclose(point.gradient, tg.grad(whole)(weights))
    assert_allclose(problem.at(weights, with_hessian=False).gradient, point.gradient)
    assert_allclose(point.hessian, tg.hessian(whole)(weights).reshape(weights.size, -1), atol=1e-14)


def test_the_solver_gets_its_derivatives_from_the_rules(monkeypatch):
    steeper = (lambda g, out, x: 1.21 * g * out * (1 - out),)
    x, y = [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]
    before = tg.LogisticRegression().fit(x, y).stderr_
    monkeypatch.setattr(tg.ops.sigmoid, "rules", steeper)
    assert_allclose(tg.LogisticRegression().fit(x, y).stderr_, before / 1.1, rtol=1e-6)
