"""The solver's shortcuts give what the plain algebra gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model

import tinygrad_edu as tg
from tinygrad_edu.regression.solver.cholesky import Cholesky


@pytest.mark.parametrize("others", [0, 3, 250])
def test_a_factored_matrix_solves_as_numpy_does(rng, others):
    table = np.c_[rng.normal(size=(600, others)), np.eye(6)[np.arange(600) % 6]]
    matrix, vector = table.T @ table, rng.normal(size=(others + 6, 1))
    found = Cholesky(matrix)
    assert_allclose(found.solve(vector), np.linalg.solve(matrix, vector), atol=1e-13)
    assert_allclose(found.inverse_root @ found.inverse_root.T, np.linalg.inv(matrix), atol=1e-13)
    least = np.linalg.eigvalsh(matrix)[0]
    assert least / len(matrix) * 0.999 <= found.least_curvature <= least
    assert found.well_conditioned


@pytest.mark.parametrize("flat", [0, 1e-9])
def test_a_flat_direction_is_noticed(flat):
    matrix = np.diag([1, flat, 1.0])
    assert not Cholesky(matrix).well_conditioned
    assert not Cholesky(np.ones((2, 2)) + flat * np.eye(2)).well_conditioned


@pytest.mark.parametrize("intercept", [True, False])
def test_two_columns_of_many_levels_agree_with_statsmodels(rng, intercept):
    x, a, b = rng.normal(5, 2, 4000), rng.integers(20, size=4000), rng.integers(45, size=4000)
    y = x - 5 + a / 20 + rng.logistic(size=4000) > 0
    model = tg.LogisticRegression(categorical=[0, 2], fit_intercept=intercept)
    coded = model.fit(np.c_[a, x, b], y).encode(np.c_[a, x, b])
    peer = sm.Logit(y, sm.add_constant(coded) if intercept else coded).fit(disp=0)
    assert_allclose(model.coef_, peer.params[int(intercept) :], atol=1e-9)
    assert_allclose(model.stderr_, peer.bse[int(intercept) :], rtol=1e-7)


@pytest.mark.parametrize("columns", [4, 25])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # by scikit-learn 1.10; 1.9 has no other
def test_rare_classes_need_one_hessian_too(rng, hessians, columns):
    X = rng.normal(size=(4000, columns))
    y = (X @ rng.normal(0, 0.3, (columns, 15)) + rng.gumbel(size=(4000, 15))).argmax(1)
    y[:3] = 15, 16, 16
    model = tg.LogisticRegression(l2=0.01).fit(X, y)
    Z = (X - X.mean(0)) / X.std(0)
    peer = linear_model.LogisticRegression(C=1 / 80, solver="newton-cg", tol=1e-12).fit(Z, y)
    assert len(hessians) == 1
    assert_allclose(model.predict_proba(X), peer.predict_proba(Z), atol=1e-8)
