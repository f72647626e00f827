"""Regression beside scikit-learn, statsmodels and SciPy.

    python -m benchmarks.regression                  everything
    python -m benchmarks.regression long --rows 50000
    python -m benchmarks.regression shapes curve --scale 0.1

long: linear and logistic fits of 500,000 rows of 50 features.
shapes: logistic fits of a small table, of many classes and of many levels.
curve: an expression with 4 parameters, on a million rows.

The long table's features are correlated, and have different scales and offsets. A time counts only
if the results agree with ours, so the run stops if they do not. Contestants take turns, and each
ratio is the median over the rounds. Our times include standard errors, and scikit-learn has none.
"""

import argparse
import tracemalloc
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import curve_fit
from sklearn import linear_model
from sklearn.preprocessing import OneHotEncoder

import tinygrad_edu as tg
from tinygrad_edu.regression.data.coding import MAX_LEVELS

from .timing import AGREEMENT, race, spread_of, take_turns

FEATURES = 50


def make_table(rows):
    rng = np.random.default_rng(0)
    correlation = 0.8 ** abs(np.subtract.outer(range(FEATURES), range(FEATURES)))
    X = rng.normal(size=(rows, FEATURES)) @ np.linalg.cholesky(correlation).T
    signal = X @ rng.normal(0, 0.3, FEATURES)
    X += rng.uniform(-3, 3, FEATURES)
    X *= np.logspace(-1, 3, FEATURES)
    return X, {
        "linear": signal + rng.normal(size=rows),
        "logistic": 1 * (signal + rng.logistic(size=rows) > 0),
    }


def coefficients_of(make):
    return lambda X, y: np.ravel(make().fit(X, y).coef_)


def by_statsmodels(model, **options):
    return lambda X, y: model(y, sm.add_constant(X)).fit(**options).params[1:]


FITS = {
    "linear": {
        "tinygrad_edu": coefficients_of(tg.LinearRegression),
        "scikit-learn": coefficients_of(lambda: linear_model.LinearRegression(tol=1e-12)),
        "statsmodels": by_statsmodels(sm.OLS),
    },
    "logistic": {
        "tinygrad_edu": coefficients_of(tg.LogisticRegression),
        "scikit-learn": coefficients_of(
            lambda: linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6)
        ),
        "statsmodels": by_statsmodels(sm.Logit, disp=False),
    },
}


def extra_memory(fit, X, y):
    tracemalloc.start()
    fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def slopes_of(model):
    """Against the first class, and of the first column only, which all contestants code alike."""
    slopes = np.atleast_2d(model.coef_)[:, 0]
    return slopes - slopes[0] if len(slopes) > 1 else slopes


def shapes(scale):
    rng = np.random.default_rng(0)

    def contestants(solvers, code=lambda X: X, **options):
        def peer(solver):
            tolerance = 1e-6 if solver == "newton-cholesky" else 1e-8
            make = linear_model.LogisticRegression
            return lambda X, y: slopes_of(
                make(C=np.inf, solver=solver, tol=tolerance, max_iter=5000).fit(code(X), y)
            )

        ours = {"tinygrad_edu": lambda X, y: slopes_of(tg.LogisticRegression(**options).fit(X, y))}
        return ours | {solver: peer(solver) for solver in solvers}

    both = ["newton-cholesky", "lbfgs"]
    for rows, width, classes in [(500, 8, 2), (50_000, 20, 6), (5_000, 5, 20), (10_000, 10, 200)]:
        rows = max(int(rows * scale), 25 * classes)
        X = rng.normal(size=(rows, width))
        y = (X @ rng.normal(0, 0.3, (width, classes)) + rng.gumbel(size=(rows, classes))).argmax(1)
        fits = contestants(both[1:] if classes > 100 else both)
        race(f"{rows:,} rows of {width} features, {classes} classes", fits, X, y, agreement=1e-4)

    def one_hot(X):
        return sparse.hstack([X[:, :1], OneHotEncoder(drop="first").fit_transform(X[:, 1:])], "csr")

    for count in (max(int(count * scale), 2) for count in (100, 1_000)):
        levels = min(count, MAX_LEVELS)  # past that, only the rows grow
        level, x = np.arange(60 * count) % levels, rng.normal(size=60 * count)
        y = x + rng.normal(0, 0.4, levels)[level] + rng.logistic(size=len(x)) > 0
        fits = contestants(both, one_hot, categorical=[1])
        race(f"{len(x):,} rows, {levels:,} levels", fits, np.c_[x, level], y, agreement=1e-4)


def curve(scale):
    def growth(x, low, rise, rate, middle):
        return low + rise / (1 + np.exp(-rate * (x - middle)))

    rng, start = np.random.default_rng(0), {"low": 1, "rise": 4, "rate": 1, "middle": 5}
    x = rng.uniform(0, 10, int(1_000_000 * scale))
    y = growth(x, 2, 5, 1.2, 4) + rng.normal(0, 0.3, len(x))

    def ours(**options):
        model = tg.ExpressionRegression("low + rise / (1 + exp(-rate * (x - middle)))", **options)
        return lambda x, y: np.array(list(model.fit(x, y).params_.values()))

    fits = {
        "tinygrad_edu": ours(start=start),
        "with no start": ours(),
        "curve_fit": lambda x, y: curve_fit(growth, x, y, list(start.values()))[0],
    }
    race(f"a growth curve with 4 parameters, {len(x):,} rows", fits, x, y)


def long_table(rows):
    X, targets = make_table(rows)
    spread, tenth = X.std(axis=0), rows // 10

    for task, fits in FITS.items():
        y, ours = targets[task], fits["tinygrad_edu"]
        print(f"{task}, {len(X):,} rows of {FEATURES} features")
        jobs = [partial(fit, X, y) for fit in fits.values()] + [partial(ours, X[:tenth], y[:tenth])]
        (*results, _), (*times, small) = take_turns(jobs)
        expected, gaps = results[0], {}
        for name, result in zip(fits, results, strict=True):
            gaps[name] = abs((result - expected) * spread).max() / abs(expected * spread).max()
            if not gaps[name] < AGREEMENT:
                raise SystemExit(f"The coefficients of {name} differ by {gaps[name]:.1e}.")
        for name, own in zip(fits, times, strict=True):
            ratio, gap = spread_of(own / times[0]), gaps[name]
            print(f"  {name:13} {np.median(own):5.2f} s  {ratio} × ours, differs by {gap:.0e}")
        print(f"  ten times the rows take {spread_of(times[0] / small)} × the time")
        print(f"  extra memory is {extra_memory(ours, X, y):.2f} × the data")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["long", "shapes", "curve"])
    parser.add_argument("--rows", type=int, default=500_000, help="of the long table")
    parser.add_argument("--scale", type=float, default=1.0, help="of the other workloads")
    arguments = parser.parse_args()
    runs = {"long": long_table, "shapes": shapes, "curve": curve}
    for part in arguments.parts:
        runs[part](arguments.rows if part == "long" else arguments.scale)


if __name__ == "__main__":
    main()
