import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import tinygrad_edu as tg
from tinygrad_edu.regression import FitWarning, NotFittedError

CASES = [
    (tg.LinearRegression(), "price"),
    (tg.LogisticRegression(), "quick"),
    (tg.LogisticRegression(), "band"),
    (tg.MLPRegressor(epochs=60, random_state=0), "price"),
    (tg.MLPClassifier(epochs=30, random_state=0), "quick"),
    (tg.MLPClassifier(epochs=30, random_state=0), "band"),
]
each_case = pytest.mark.parametrize(("estimator", "target"), CASES, ids=repr)


@each_case
def test_the_model_takes_the_users_units(houses, X, estimator, target):
    model = clone(estimator).fit(X, houses[target])
    outputs = model.model_(model.encode(X)).data
    if not is_classifier(model):
        assert_allclose(outputs, model.predict(X), rtol=1e-10)
    elif isinstance(model.model_, tg.nn.Neuron):
        assert_allclose(outputs, model.predict_proba(X)[:, 1], rtol=1e-10)
    else:
        assert_allclose(outputs, model.decision_function(X), atol=1e-10)


@each_case
def test_cross_validation_beats_guessing(houses, X, estimator, target):
    y = houses[target]
    guess = y.value_counts(normalize=True).max() if is_classifier(estimator) else 0.8
    assert cross_val_score(estimator, X, y, cv=3, error_score="raise").mean() > guess


def test_grid_search_over_a_pipeline(rng):
    x = rng.normal(size=(60, 1))
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), tg.LinearRegression())
    grid = {"polynomialfeatures__degree": [1, 2], "linearregression__l2": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(x, x[:, 0] ** 2)
    assert search.best_params_ == {"polynomialfeatures__degree": 2, "linearregression__l2": 0}


@pytest.mark.parametrize(
    "estimator",
    [
        tg.LinearRegression(),
        tg.LogisticRegression(),
        tg.MLPRegressor(hidden=32, epochs=50),
        tg.MLPClassifier(hidden=32, epochs=50),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    on_purpose = {"check_estimators_unfitted", "check_fit1d", "check_supervised_y_2d"}
    tg.seed(0)
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(estimator, on_fail=None)
    assert {r["check_name"] for r in results if r["status"] == "failed"} == on_purpose


def test_fitting_imports_neither_scikit_learn_nor_scipy():
    script = (
        "import sys, tinygrad_edu as tg; tg.LogisticRegression().fit([1, 2, 3, 4], [0, 1, 0, 1]);"
        "assert not {'sklearn', 'scipy', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_refitting_forgets_and_a_failed_fit_changes_nothing(houses, X):
    model = tg.LinearRegression(solver="gd", epochs=300)
    with pytest.raises(ValueError, match="missing value"):
        model.fit([1, np.nan], [1, 2])
    with pytest.raises(NotFittedError, match="Call fit"):
        model.predict([1])
    assert not hasattr(model, "coef_")

    before = model.fit(X, houses["price"]).summary()
    with pytest.raises(FitWarning):  # as an error, it comes at the very end of the fit
        model.fit([1, 1, 1], [1, 2, 3])
    assert model.summary() == before

    model.set_params(solver="newton").fit([1, 2], [2, 4])
    assert (model.terms_, model.history_) == (["x0"], None)
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize(
    "estimator",
    [
        tg.LinearRegression(l2=-1),
        tg.LinearRegression(l2=np.nan),
        tg.LinearRegression(solver="lbfgs"),
        tg.LinearRegression(missing="median"),
        tg.LinearRegression(fit_intercept="no"),
        tg.LinearRegression(categorical=["nope"]),
        tg.MLPRegressor(hidden=(4, 0)),
        tg.MLPRegressor(hidden=(10**5, 10**5)),
        tg.MLPRegressor(activation="swish"),
        tg.MLPRegressor(epochs=0),
    ],
    ids=repr,
)
def test_a_bad_option_is_named(estimator):
    option = repr(estimator).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=f"{option}="):
        estimator.fit([1, 2, 3], [1, 2, 4])


def test_fitting_works_inside_no_grad():
    with tg.no_grad():
        assert_allclose(tg.LinearRegression().fit([1, 2, 3], [2, 4, 6]).coef_, 2)


def test_a_net_learns_a_curve_in_any_units(rng):
    x = rng.uniform(-1, 1, 400)
    X, y = 1e9 + 1e3 * x, 5e6 + 1e-3 * x**2
    model = tg.MLPRegressor(epochs=300, random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.98


def test_a_net_heeds_weights_and_the_penalty():
    x, y = [0, 0, 1, 1], [0, 10, 10, 20]
    weighted = tg.MLPRegressor(epochs=300, random_state=0).fit(x, y, [9, 1, 1, 9])
    assert_allclose(weighted.predict([0, 1]), [1, 19], atol=0.05)
    flattened = tg.MLPRegressor(epochs=300, random_state=0, l2=10).fit(x, y)
    assert_allclose(flattened.predict([0, 1]), 10, atol=0.05)


def test_seeds(houses, X):
    def predictions(**options):
        return tg.MLPRegressor(epochs=2, **options).fit(X, houses["price"]).predict(X)

    tg.seed(1)
    first = predictions()
    tg.seed(1)
    assert_array_equal(predictions(random_state=5), predictions(random_state=5))
    assert_array_equal(predictions(), first)
    assert not np.array_equal(predictions(), first)


def test_a_pickle_leaves_the_training_rows_behind(rng):
    X = rng.normal(size=(2000, 5))
    model = tg.MLPRegressor(epochs=1).fit(X, X[:, 0])
    assert len(pickle.dumps(model)) < X.nbytes / 10
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_seeded_nets_in_four_threads_are_the_net_of_one(houses):
    def weights(_):
        model = tg.MLPRegressor(hidden=3, epochs=20, random_state=0)
        return model.fit(houses[["area"]], houses["price"]).model_[0].weight.data

    alone, filters = weights(0), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(found, alone) for found in pool.map(weights, range(8)))
    assert warnings.filters == filters
