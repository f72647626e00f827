"""Where to start fitting an expression, and what to try when a start leads nowhere.

A rate is usually near 1/x, a centre near some x, and a power near 1. So seeded guesses are drawn
from the sizes of the columns. Parameters that enter linearly are not guessed, but solved for.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from ...engine import Array
from .curves import with_jacobian
from .gauss_newton import CurveProblem, Point, approach, settle

ROWS_FOR_GUESSES, ROWS_FOR_APPROACH = 300, 4_000
GUESSES_PER_PARAMETER, MOST_GUESSES = 100, 500
TRIES, AGREEING_TRIES = 24, 4
PATIENCE = 5_000  # evaluations of the expression


def solve_curve(problem: CurveProblem, given: Array) -> tuple[Point | None, bool]:
    """The best fit found, and whether it came from the start given. NaN is a value not given."""
    sample, best, from_given = problem.sample(ROWS_FOR_APPROACH), None, True
    for start, scaled, is_given in _starts(problem, given):
        point = settle(problem, approach(sample, start, scaled=scaled, patience=PATIENCE))
        if sample is not problem and not (point and point.converged):  # a sample can mislead
            start = point.parameters if point else start
            point = settle(problem, approach(problem, start, scaled=True, patience=50))
        if point and (best is None or _is_better(point, best)):
            best, from_given = point, is_given
        if best and best.converged and not best.tangled.any():
            break
    return best, from_given


def _is_better(new: Point, old: Point) -> bool:
    margin = 1e-9 * old.loss + old.rounding**2
    return new.loss < old.loss + (margin if new.converged and not old.converged else -margin)


def _starts(problem: CurveProblem, given: Array) -> Iterator[tuple[Array, bool, bool]]:
    if not np.isnan(given).any():
        yield given, False, True
        yield given, True, True
    else:
        yield search(problem, given), True, True
    if not np.isnan(given).all():
        yield search(problem, np.full_like(given, np.nan)), True, False


@np.errstate(all="ignore")
def search(problem: CurveProblem, given: Array) -> Array:
    """Score many guesses, follow the best a short way down, and keep the lowest that is reached.
    If the expression is undefined at every guess, give the one with the fewest such rows."""
    problem = problem.sample(ROWS_FOR_GUESSES)

    def score(parameters: Array) -> tuple[int, float]:
        residuals = problem.residuals(parameters)
        loss = residuals @ residuals
        return int(np.sum(~np.isfinite(residuals))), loss if np.isfinite(loss) else np.inf

    guesses = sorted(_guesses(problem, given), key=score)
    if len(guesses) == 1 or not np.isfinite(score(guesses[0])[1]):
        return guesses[0]
    # The very best guesses tend to be alike, so some of the tries go further down the list.
    places = np.unique(np.geomspace(1, len(guesses) / 2, 2 * TRIES).astype(int) - 1)[:TRIES]
    reached, losses = [], []
    for place in places:
        reached.append(approach(problem, guesses[place], scaled=True, patience=40))
        losses.append(score(reached[-1])[1])
        is_lowest = np.array(losses) <= min(losses) * (1 + 1e-7)
        if is_lowest.sum() >= AGREEING_TRIES and len(reached) >= 2 * AGREEING_TRIES:
            break
    # Of equally good fits, as with a phase of 1 or 158, or a width of 2 or -2, take the plainest.
    lowest = compress(reached, is_lowest)
    best = min(lowest, key=lambda parameters: np.sum(np.log1p(abs(parameters)) + (parameters < 0)))
    for place in np.flatnonzero(best < 0):
        flipped = np.where(np.arange(len(best)) == place, -best, best)
        best = flipped if score(flipped) == score(best) else best
    return best


def _guesses(problem: CurveProblem, given: Array) -> Iterator[Array]:
    curve, rng = problem.curve, np.random.default_rng(0)
    linear = [i for i in curve.linear if np.isnan(given[i])]
    free = [i for i in np.flatnonzero(np.isnan(given)) if i not in linear]
    columns = problem.matrix[:, list(curve.columns.values())].T
    for number in range(min(GUESSES_PER_PARAMETER * len(free), MOST_GUESSES) or 1):
        guess = np.nan_to_num(given)
        guess[free] = [_draw(rng, columns, problem.targets) if number else 1 for _ in free]
        if linear and not curve.probability:
            residuals, slopes = with_jacobian(problem.residuals, guess, len(problem.targets))
            sizes = np.abs(slopes[:, linear]).max(axis=0) + 1e-300
            if np.isfinite(residuals).all():
                guess[linear] = -np.linalg.lstsq(slopes[:, linear] / sizes, residuals)[0] / sizes
        elif number:  # only a logit is linear, and any modest value will do
            guess[linear] = rng.normal(size=len(linear)) / (np.abs(columns).max() or 1)
        yield guess


def _draw(rng: np.random.Generator, columns: Array, targets: Array) -> float:
    column = columns[rng.integers(len(columns))]
    if rng.random() < 0.2:
        return float(rng.choice(column) + rng.normal() * column.std() / 10)
    size, spread, target = np.abs(column).mean() or 1, column.std() or 1, np.abs(targets).max() or 1
    rates = [1 / size, 1 / spread, 3 / spread, size**-2]
    scales = [1, 1, 1, size, spread / 3, *rates, target, 1 / target]
    return float(rng.choice(scales) * rng.lognormal() * rng.choice([1, 1, 1, -1]))
