import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn import linear_model

import tinygrad_edu as tg
from tinygrad_edu.regression import FitWarning
from tinygrad_edu.regression.solver import newton, problem


def sample(rng, rows, classes, columns=3):
    Z = rng.normal(size=(rows, columns))
    logits = Z @ rng.normal(size=(columns, classes)) + rng.gumbel(size=(rows, classes))
    return Z * rng.uniform(0.1, 50, columns) + 7, logits.argmax(axis=1)


@pytest.mark.parametrize("solver", ["newton", "gd"])
def test_no_hidden_penalty(solver):
    model = tg.LogisticRegression(solver=solver).fit([0] * 4 + [1] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    assert model.intercept_ == pytest.approx(-np.log(3), rel=1e-12)
    assert_allclose(model.coef_, [2 * np.log(3)], rtol=1e-12)
    assert_allclose(model.stderr_, [np.sqrt(8 / 3)])
    assert_allclose(model.predict_proba([0, 1]), [[0.75, 0.25], [0.25, 0.75]])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [100, 60_000])
def test_weights_are_counts_as_in_statsmodels(rng, intercept, rows):
    X, y = sample(rng, rows, 2)
    counts = rng.integers(0, 4, rows)
    exog = sm.add_constant(X) if intercept else X
    peer = sm.Logit(y.repeat(counts), exog.repeat(counts, axis=0)).fit(disp=0)
    model = tg.LogisticRegression(fit_intercept=intercept).fit(X, y, counts)
    assert_allclose(np.r_[model.intercept_, model.coef_][1 - intercept :], peer.params, rtol=1e-9)
    assert_allclose(model.stderr_, peer.bse[intercept:], rtol=1e-7)


@pytest.mark.parametrize("offset", [0, 1e9, 1e15])
@pytest.mark.parametrize("l2", [0, 0.1])
def test_the_quick_start_for_many_classes_changes_no_answer(rng, monkeypatch, offset, l2):
    X, y = sample(rng, 4000, 3)
    X = X.round() + offset
    from_zero = tg.LogisticRegression(l2=l2).fit(X, y)
    monkeypatch.setattr(newton, "CHEAP_HESSIAN", 0)
    quick = tg.LogisticRegression(l2=l2).fit(X, y)
    assert quick.converged_
    assert_allclose(quick.coef_, from_zero.coef_, rtol=1e-10)
    assert_allclose(quick.stderr_, from_zero.stderr_, rtol=1e-7)


@pytest.mark.parametrize("unseen", ["rare level", "period", "outlier"])
def test_a_long_table_with_an_awkward_column(rng, unseen):
    X, row = rng.normal(size=(60_000, 2)), np.arange(60_000)
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    if unseen == "outlier":
        X[5, 0], y[5] = 1e6, False
    else:
        X[:, 1] = row % 17 if unseen == "period" else (row > 0) & (row <= 12)
        y[1:3] = True, False  # so that the rare level has a finite fit
    peer = sm.Logit(1 * y, sm.add_constant(X))
    model = tg.LogisticRegression().fit(X, y)
    with np.errstate(over="ignore"):
        slopes = peer.score(np.r_[model.intercept_, model.coef_]) / np.r_[1, X.std(axis=0)]
    assert_allclose(slopes, 0, atol=1e-6)


def test_softmax_matches_statsmodels(rng):
    X, y = sample(rng, 300, 4)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    model = tg.LogisticRegression().fit(X, y)
    assert not model.coef_[0].any()
    assert_allclose(np.c_[model.intercept_, model.coef_][1:], peer.params.T, rtol=1e-8)
    assert_allclose(np.c_[model.intercept_stderr_, model.stderr_][1:], peer.bse.T, rtol=1e-7)
    assert_allclose(model.predict_proba(X), peer.predict(), rtol=1e-8)


@pytest.mark.parametrize("how", ["newton", "gd", "without a Hessian"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # by scikit-learn 1.10; 1.9 has no other
def test_l2_matches_scikit_learn_on_standardised_columns(rng, monkeypatch, classes, how):
    X, y = sample(rng, 80, classes)
    Z = (X - X.mean(0)) / X.std(0)
    peer = linear_model.LogisticRegression(C=1 / (2 * 0.05 * 80), solver="newton-cg", tol=1e-12)
    if how == "without a Hessian":
        monkeypatch.setattr(problem, "MAX_HESSIAN", 0)
    model = tg.LogisticRegression(l2=0.05, solver="gd" if how == "gd" else "newton", epochs=500)
    assert_allclose(model.fit(X, y).predict_proba(X), peer.fit(Z, y).predict_proba(Z), atol=1e-7)
    assert model.converged_


def test_ill_conditioned_columns_give_the_well_conditioned_fit(rng):
    t = rng.uniform(-1, 1, 400)
    y = np.sin(3 * t) + rng.logistic(size=400) > 0
    powers = np.arange(1, 6)
    peer = sm.Logit(y, sm.add_constant(t[:, None] ** powers)).fit(disp=0)
    model = tg.LogisticRegression().fit((t[:, None] + 20) ** powers, y)
    assert_allclose(
        [model.coef_[-1], model.stderr_[-1]], [peer.params[-1], peer.bse[-1]], rtol=1e-6
    )


@pytest.mark.parametrize("solver", ["newton", "gd"])
@pytest.mark.parametrize(
    ("x", "y", "extent"),
    [
        ([1, 2, 3, 4], [0, 0, 1, 1], "perfectly"),
        ([1, 2, 2, 4], [0, 0, 1, 1], "partly"),
        ([1, 2, 3, 4, 5, 6], [0, 0, 1, 1, 2, 2], "perfectly"),
        ([1, 2, 3, 4, 5, 8, 9], [0, 1, 0, 1, 1, 2, 2], "partly"),
    ],
)
def test_separation(x, y, extent, solver):
    with pytest.warns(FitWarning, match=f"No finite fit.* {extent} separated by 'x'.*l2="):
        model = tg.LogisticRegression(solver=solver, epochs=100).fit({"x": x}, y)
    assert model.converged_ is False
    # In the last case, Newton's method can still compare the two classes that overlap.
    settled = len(x) == 7 and solver == "newton"
    assert np.isfinite(model.stderr_).sum() == settled
    assert model.predict({"x": [x[0], x[-1]]}).tolist() == [y[0], y[-1]]
    assert ("p-value" in model.summary()) == settled
    assert tg.LogisticRegression(l2=0.01).fit({"x": x}, y).converged_


@pytest.mark.parametrize("hessian_limit", [2000, 0])
def test_one_rare_level_separates_and_the_rest_is_still_right(rng, monkeypatch, hessian_limit):
    X, y = sample(rng, 5000, 2)
    table = pd.DataFrame(X).assign(town=["rare"] + ["common"] * 4999)
    peer = sm.Logit(y[1:], sm.add_constant(X[1:])).fit(disp=0)
    monkeypatch.setattr(problem, "MAX_HESSIAN", hessian_limit)
    with pytest.warns(FitWarning, match=r"partly separated by 'town\[rare\]'\."):
        model = tg.LogisticRegression().fit(table, y)
    assert_allclose(model.coef_[:3], peer.params[1:], rtol=1e-5)


@pytest.mark.parametrize("overlap", [1e-3, 1e-6, 1e-9])
def test_the_least_overlap_gives_large_but_finite_coefficients(overlap):
    model = tg.LogisticRegression().fit([1, 2, 2 + overlap, 3], [0, 1, 0, 1])
    assert model.converged_
    assert model.coef_[0] == pytest.approx(np.log(4 / overlap), rel=1e-3)


def test_an_extreme_value_is_not_separation(rng):
    x = rng.normal(size=200)
    y = x + rng.logistic(size=200) > 0
    model = tg.LogisticRegression().fit([*x, 999_999_999], [*y, True])
    peer = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    assert_allclose([*model.coef_, *model.stderr_], [peer.params[1], peer.bse[1]], rtol=1e-6)
    with pytest.warns(FitWarning, match="did not converge.*extreme values"):
        assert not tg.LogisticRegression().fit([*x, 1e13], [*y, True]).converged_


def separable(X, y):
    """By linear programming: can the margins rise in total, with none falling?"""
    Z, unit = np.c_[np.ones(len(X)), X], np.eye(y.max() + 1)
    A = np.array([np.kron(z, unit[own] - k) for z, own in zip(Z, y, strict=True) for k in unit])
    return -linprog(-A.sum(0), A_ub=-A, b_ub=np.zeros(len(A)), bounds=(-1, 1)).fun > 1e-6


def test_separation_agrees_with_linear_programming(rng):
    verdicts = []
    for case in range(60):
        X, y = sample(rng, rng.integers(15, 60), rng.integers(2, 5), rng.integers(1, 5))
        X = [X, np.round((X - 7) / X.std(0)), 1.0 * (X.std(0) < X - 7)][case % 3]
        y = np.unique(y, return_inverse=True)[1]
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            model = tg.LogisticRegression().fit(X, y)
        verdicts.append(separable(X, y))
        assert ("No finite fit" in model.summary()) == verdicts[-1]
        assert model.converged_ != verdicts[-1]
    assert 15 < sum(verdicts) < 45


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [2.5, 10.0], [9, 10]])
def test_predictions_are_the_users_own_labels(labels):
    y = [labels[i] for i in [1, 0, 0, 0, 0, 1, 1, 1]]
    model = tg.LogisticRegression().fit([0] * 4 + [1] * 4, y)
    assert repr(model.classes_.tolist()) == repr(model.predict([0, 1]).tolist()) == repr(labels)
    assert model.score([0] * 4 + [1] * 4, y) == 0.75


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 300, "only one class, 'a'"),
        (np.linspace(0, 1, 300), "continuous"),
        (np.arange(300), "limit of 200 classes"),
        ([1, "a"] * 150, "all text"),
        ([1, np.inf] * 150, "should hold numbers, but has inf in row 1"),
    ],
)
def test_targets_that_are_not_classes(y, message):
    with pytest.raises(ValueError, match=message):
        tg.LogisticRegression().fit(np.arange(300), y)


def test_scoring_labels_that_the_model_lacks():
    model = tg.LogisticRegression(l2=0.1).fit([0, 1], [0, 1])
    assert model.score([0, 1], [0, 2]) == 0.5
    with pytest.raises(ValueError, match="classes are 0 and 1"):
        model.score([0, 1], ["0", "1"])


@pytest.mark.parametrize("options", [{}, {"l2": 0.01}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_many_levels_give_the_fit_of_their_dummy_columns(rng, options, classes):
    table = pd.DataFrame({"x": 1e6 + rng.normal(size=2400), "g": np.arange(2400) % 60})
    table["on"] = rng.random(2400) < 0.5
    y, weights = rng.integers(0, classes or 99, 2400), rng.uniform(0.5, 2, 2400)
    make = tg.LogisticRegression if classes else tg.LinearRegression
    sparse = make(categorical="g", missing="mean", **options).fit(table, y, weights)
    dense = make(**options).fit(coded := sparse.encode(table), y, weights)
    gaps = sparse.encode(dict.fromkeys(table, (None,)))
    assert_allclose(gaps[0], np.average(coded, axis=0, weights=weights))
    assert_allclose(sparse.coef_, dense.coef_, rtol=1e-6, atol=1e-9)
    assert_allclose(sparse.stderr_, dense.stderr_, rtol=1e-6)
    if "l2" not in options:
        assert_allclose(
            sparse.predict_interval(table[:9]), dense.predict_interval(coded[:9]), rtol=1e-6
        )


def test_many_levels_that_repeat_or_separate_are_still_named(rng):
    table = pd.DataFrame({"g": np.arange(1800) % 60}).eval("twin = 1.0 * (g == 7)")
    y = rng.random(1800) < 0.5
    with pytest.warns(FitWarning, match=r"'twin' \(from 'g\[7\]'\)"):
        tg.LogisticRegression(categorical="g").fit(table, y)
    with pytest.warns(FitWarning, match=r"partly separated by 'g\[9\]'\."):
        model = tg.LogisticRegression(categorical="g").fit(table[["g"]], y | (table["g"] == 9))
    assert np.flatnonzero(np.isnan(model.stderr_)).tolist() == [8]


def test_many_classes_need_one_hessian(rng, hessians):
    X, y = sample(rng, 2000, 9, columns=2)
    X, y = (
        np.c_[X, rng.normal(size=(2000, 12))],
        np.where(rng.random(2000) < 0.3, np.arange(2000) % 9, y),
    )
    model = tg.LogisticRegression().fit(X, y)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    assert len(hessians) == 1
    assert_allclose(model.coef_[1:], peer.params.T[:, 1:], rtol=1e-8)
    assert_allclose(model.stderr_[1:], peer.bse.T[:, 1:], rtol=1e-7)


def test_a_long_fit_shows_progress_to_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tqdm.std.time", iter(range(10**6)).__next__)  # each look takes a second
    tg.LogisticRegression().fit([1, 2, 3, 4], [0, 1, 0, 1])
    assert "rows read" in capsys.readouterr().err
