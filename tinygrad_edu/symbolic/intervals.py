"""The one rule for whether a number that was worked by hand is right.

A step allows an interval of results, given an interval for each of its inputs. An answer stands
for an interval too, by its own digits. It is right if the two meet.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from ..engine import Array, Tensor
from .slopes import local_slope

MOST_TERMS = 64  # an array of more numbers is not worked term by term


class Interval(NamedTuple):
    """For an array, each element has its own two ends."""

    low: Array
    high: Array

    def map(self, function: Callable[[Array], Array]) -> "Interval":
        """For a function that keeps the order of numbers, or turns it round."""
        return hull(function(self.low), function(self.high))


Rounding = Callable[[Interval], Interval]


def hull(*numbers: Array) -> Interval:
    """The least interval that holds them all, leaving out NaNs. `hull(x)` is exactly x."""
    return Interval(reduce(np.fmin, numbers), reduce(np.fmax, numbers))


def added(terms: Sequence[Interval]) -> Interval:
    return Interval(*map(sum, zip(*terms, strict=True)))


def is_whole(x: Interval) -> Array:
    """Where it is exactly one whole number, which nobody rounds: 1236 is not 1240."""
    nearest = np.rint(x.low)
    return (abs(x.low - nearest) + abs(x.high - nearest) < 1e-9) & (abs(nearest) < 1e12)


def rounded(x: Interval, decimals: int = 3) -> Interval:
    """With all that sensible rounding gives: three or more digits, or from `decimals` to four."""
    ends, whole = np.array(x, float), is_whole(x)
    if whole.all():
        return x
    finer = 0.1 ** np.arange(6).reshape(-1, *[1] * ends.ndim)
    by_decimals = finer[: 5 - decimals] * np.full_like(ends, 0.1**decimals)
    units = np.concatenate([finer * _place(ends, 3), by_decimals])
    halves = np.reshape([0.499999, 0.500001], finer[:2, 0].shape)  # a tie may go either way
    ways = np.floor(ends / units + halves) * units
    ways = np.where((ways == 0) | whole, ends, ways)  # to lose every digit is not sensible
    return hull(*x, ways.min((0, 1)), ways.max((0, 1)))


def written(answer: Array) -> Interval:
    """What its digits stand for. It has at least two digits or two decimals: 1 is read as 1.0."""
    size = np.where(answer == 0, 0.01, answer)
    coarsest = np.clip(0.01, _place(size, 2), _place(size, 1)).clip(max=1)
    units = np.multiply.outer(0.1 ** np.arange(7), coarsest)
    is_enough = abs(answer / units - np.rint(answer / units)) < 1e-7
    unit = np.where(is_enough, units, 0).max(0)
    return Interval(answer - unit / 2, answer + unit / 2)


def fits(answer: Array, allowed: Interval) -> Array:
    """For each element, whether what it stands for meets what is allowed."""
    own, near = written(answer), _to_three_digits(allowed)
    meets = (own.low <= allowed.high + 1e-12) & (allowed.low - 1e-12 <= own.high)
    return meets | ((near.low <= answer) & (answer <= near.high)) | (answer == allowed.low)


def accepted(allowed: Interval) -> list[tuple[float, float]]:
    """For a page, which only compares: a single number `fits` if it lies in one of these."""
    low, high = map(float, _to_three_digits(allowed))
    short = {round(x, places) for x in (low, high, *map(float, allowed)) for places in range(16)}
    others = (x for x in sorted(short) if x and not low <= x <= high)
    return [(low, high), *((x, x) for x in others if fits(np.float64(x), allowed))]


def _to_three_digits(x: Interval) -> Interval:
    """Later digits are not held against an answer, so it never costs a mark to write them."""
    ends = np.array(x, float)
    noise = 1e-12 + 1e-6 * np.abs(ends[np.isfinite(ends)]).max(initial=0)  # as float32 has
    reach = np.minimum(0.999 * _place(ends, 3) + noise, np.where(is_whole(x), 0.005, np.inf))
    return Interval(x.low - reach[0], x.high + reach[1])


def value(node: Tensor, inputs: Sequence[Interval], rounding: Rounding = rounded) -> Interval:
    """What the op of `node` can give. `inputs` match its `shown_inputs`."""
    op = node.shown_op
    assert op is not None
    forward = partial(_through, lambda *x: op.evaluate(x, node.options), node)
    if op.elementwise or not op.product:
        return forward(inputs)
    first, *others = inputs  # each term of a matrix product may be rounded before they are added
    parts = (first.map(partial(np.multiply, one)) for one in _each_element(first.low))
    return added([rounding(forward([part, *others])) for part in parts])


def share(
    node: Tensor,
    position: int,
    upstream: Interval,
    record: Sequence[Interval],
    rounding: Rounding = rounded,
) -> Interval:
    """What `node` can send back to one input, before any broadcast is summed.

    record: its output, and then its inputs. Each local slope and each term may have been rounded.
    """
    op = node.shown_op
    assert op is not None

    def rule(g: Array, out: Array, *inputs: Array) -> Array:
        return op.differentiate(position, g, out, inputs, node.options)

    def term(g: Interval, slope: Callable[..., Array]) -> Interval:
        slopes = rounding(_through(slope, node, record))
        return rounding(hull(*(np.where(a == 0, 0.0, a * b)[()] for a in g for b in slopes)))

    if op.elementwise:
        return term(upstream, lambda out, *inputs: local_slope(node, position, (out, inputs)))
    if op.rearranges or node.size > MOST_TERMS:
        return _through(rule, node, [upstream, *record])
    # A rule is linear in the upstream gradient, so each number of that makes a term of its own.
    pairs = zip(*map(np.ravel, upstream), _each_element(upstream.low), strict=True)
    return added([term(Interval(low, high), partial(rule, one)) for low, high, one in pairs])


def _through(function: Callable[..., Array], node: Tensor, given: Sequence[Interval]) -> Interval:
    """Intervals are narrow, so a function takes its extremes at their ends."""
    results = []
    for numbers in _corners(node, given):
        with suppress(ValueError):  # such as a probability that was rounded past 1
            results.append(np.asarray(function(*numbers), float)[()])
    return hull(*results or [np.full(node.shape, np.nan)[()]])


def _corners(node: Tensor, given: Sequence[Interval]) -> Iterator[Sequence[Array]]:
    ends = [x[:1] if x.low is x.high or np.array_equal(*x) else x for x in given]
    loose = [at for at, each in enumerate(ends) if len(each) > 1]
    yield from product(*ends) if len(loose) <= 4 else zip(*given, strict=True)
    op = node.op
    assert op is not None
    for at in [] if op.elementwise or op.linear or op.product else loose:
        # In a softmax and its kin, one element pulls against all the others.
        for one, (a, b) in product(_each_element(given[at].low), (given[at], given[at][::-1])):
            yield [np.where(one, a, b)[()] if i == at else x.low for i, x in enumerate(given)]


def _each_element(x: Array) -> list[Array]:
    """Arrays of its shape with a single 1. If it is too large for that, one array of ones."""
    ones = np.eye(np.size(x)) if 0 < np.size(x) <= MOST_TERMS else np.ones((1, np.size(x)))
    return [one.reshape(np.shape(x))[()] for one in ones]


def _place(x: Array, digit: int) -> Array:
    """What that significant digit of `x` is worth."""
    return 10.0 ** (np.floor(np.log10(np.maximum(np.abs(x, dtype=float), 1e-200))) + 1 - digit)
