"""Linear and logistic regression beside scikit-learn and statsmodels, on one long table.

    python -m benchmarks.regression                  500,000 rows of 50 features
    python -m benchmarks.regression --rows 50000

The features are correlated, and have different scales and offsets. A time counts only if the
coefficients agree with ours, so the run stops if they do not. Contestants take turns, and each
ratio is the median over the rounds.
"""

import argparse
import time
import tracemalloc

import numpy as np
import statsmodels.api as sm
from sklearn import linear_model

import tinygrad_edu as tg

FEATURES, ROUNDS = 50, 9
AGREEMENT = 1e-6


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


def seconds(fit, X, y):
    time.sleep(0.15)  # for the last contestant's threads to go idle
    start = time.perf_counter()
    fit(X, y)
    return time.perf_counter() - start


def spread_of(ratios):
    return f"{np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def extra_memory(fit, X, y):
    tracemalloc.start()
    fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=500_000)
    arguments = parser.parse_args()
    X, targets = make_table(arguments.rows)
    spread, tenth = X.std(axis=0), arguments.rows // 10

    for task, fits in FITS.items():
        y, ours = targets[task], fits["tinygrad_edu"]
        print(f"{task}, {len(X):,} rows of {FEATURES} features")
        expected, gaps = ours(X, y), {}
        for name, fit in fits.items():
            gaps[name] = abs((fit(X, y) - expected) * spread).max() / abs(expected * spread).max()
            if not gaps[name] < AGREEMENT:
                raise SystemExit(f"The coefficients of {name} differ by {gaps[name]:.1e}.")
        jobs = [*((fit, X, y) for fit in fits.values()), (ours, X[:tenth], y[:tenth])]
        *times, small = np.transpose([[seconds(*job) for job in jobs] for _ in range(ROUNDS)])
        for name, own in zip(fits, times, strict=True):
            ratio, gap = spread_of(own / times[0]), gaps[name]
            print(f"  {name:13} {np.median(own):5.2f} s  {ratio} × ours, differs by {gap:.0e}")
        print(f"  ten times the rows take {spread_of(times[0] / small)} × the time")
        print(f"  extra memory is {extra_memory(ours, X, y):.2f} × the data")


if __name__ == "__main__":
    main()
