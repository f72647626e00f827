"""Choosing each copy's numbers: easy by hand, never degenerate, and no two alike."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...engine import Array, DomainError, Tensor, ancestors, backpropagate
from ...symbolic.parser import single_number
from ...text import counted
from .problem import Problem
from .setting import Variable

STEPS = {1.0: "", 0.5: "halves", 0.1: "tenths"}  # finer ones only if there are too few copies
TRIES_PER_COPY = 20
VANISHED, SMALL, LARGE = 0.001, 0.05, 200
NUDGE = 1e-7

Values = dict[str, Any]


class _Flaw(Exception):
    """Why some numbers would make a bad sheet."""


class Candidate(NamedTuple):
    dead: int  # nodes that no gradient reaches, or next to none
    awkward: int  # nodes with a very large or very small number; 1 more if its result is not new
    is_near: bool  # an earlier one, as good, differs from it in a single variable
    values: Values


def choose(
    problem: Problem, variables: Mapping[str, Variable], copies: int, seed: int
) -> tuple[list[Values], str]:
    """The values of each copy; and "halves" or "tenths", if whole numbers would not do."""
    most, flaws = 0, Counter[str]()
    for step, fineness in STEPS.items():
        draws = islice(_draws(variables, step, seed), TRIES_PER_COPY * copies + 400)
        found, perfect = [], 0
        for candidate in _candidates(problem, draws, flaws):
            found.append(candidate)
            if (perfect := perfect + (not any(candidate[:3]))) == copies:
                break
        # max(a, b) always leaves one input without a gradient. No copy may have more such nodes.
        fewest = min((candidate.dead for candidate in found), default=0)
        good = sorted((x for x in found if x.dead == fewest), key=lambda x: x[:3])
        if len(good) >= copies:
            chosen = [candidate.values for candidate in good[:copies]]
            random.Random(seed).shuffle(chosen)  # so that the last of a roster get no worse
            return chosen, fineness
        most = max(most, len(good))
    if not most:
        raise ValueError(f"No copy can be made from these ranges. {flaws.most_common()[0][0]}")
    raise ValueError(
        f"These ranges give only {counted(most, 'good sheet')}, not {copies:,}, with no two alike. "
        "Widen a range, give one to another variable, or ask for fewer copies."
    )


def _draws(variables: Mapping[str, Variable], step: float, seed: int) -> Iterator[Values]:
    """Each combination once, in random order."""
    choices = {name: [each.choices(step) for each in x.ranges] for name, x in variables.items()}
    total = math.prod(len(options) for each in choices.values() for options in each)
    chance, drawn = random.Random(seed), set[str]()
    while len(drawn) < total:
        numbers = {name: [*map(chance.choice, each)] for name, each in choices.items()}
        if repr(numbers) not in drawn:
            drawn.add(repr(numbers))
            yield {x: np.reshape(numbers[x], variables[x].shape).tolist() for x in variables}


def _candidates(
    problem: Problem, draws: Iterator[Values], flaws: Counter[str]
) -> Iterator[Candidate]:
    """Those that will do. `flaws` counts the reasons against the others."""
    seen: set[bytes | str] = set()
    for values in draws:
        try:
            gradients = _sound_gradients(problem.result(values))
        except (DomainError, _Flaw) as error:
            flaws[str(error)] += 1
            continue
        results = [g for node, g in gradients.items() if node.op is None]
        answers = [*gradients.values(), *(node.output for node in gradients if node.op)]
        if _digest(answers) in seen:
            continue
        # Behind a relu or its kin some elements may be 0: a neuron that is off is worth meeting.
        least = np.max if any(node.op and node.op.chooses for node in gradients) else np.min
        dead = sum(least(np.abs(g)) < VANISHED for g in gradients.values())
        awkward = sum(map(_is_awkward, answers)) + (_digest(results) in seen)
        seen |= {_digest(answers), _digest(results)}
        # Between two such copies, a neighbour's answers cannot be told from an honest slip.
        but_for_one = {repr((dead, awkward, values | {name: None})) for name in values}
        is_near = not seen.isdisjoint(but_for_one)
        seen.update([] if is_near else but_for_one)
        yield Candidate(dead, awkward, is_near, values)


@np.errstate(all="ignore")
def _sound_gradients(result: Tensor) -> dict[Tensor, Array]:
    if not np.isfinite(result.value).all():
        raise _Flaw("The result is not finite. Keep the ranges clear of log(-1), 1/0 and the like.")
    loss = single_number(result)
    gradients = backpropagate(loss, np.ones(loss.shape)[()]) if loss.requires_grad else {}
    if not any(np.abs(g).max() > 1e-9 for node, g in gradients.items() if node.op is None):
        raise _Flaw("Every gradient is 0. Choose ranges in which the result can change.")
    if not all(np.isfinite([node.value, g]).all() for node, g in gradients.items()):
        raise _Flaw("A value or a gradient is not finite. Keep the ranges clear of that.")
    if any(map(_is_on_a_corner, ancestors(loss))):
        raise _Flaw("There is always a tie, or a corner as in relu(0). Widen a range.")
    return gradients


def _is_on_a_corner(node: Tensor) -> bool:
    """Whether the slightest change to its inputs makes the node's value or its slope jump."""
    op = node.op
    if op is None or op.linear or op.product:
        return False

    def value_and_slopes(nudge: float) -> list[Array]:
        inputs = list(node.input_values)
        moved = [at for at, x in enumerate(node.inputs) if isinstance(x, Tensor)]
        for at in moved:  # each number by another amount, which breaks any tie
            steps = np.arange(1, inputs[at].size + 1).reshape(inputs[at].shape) + 10 * at
            inputs[at] = inputs[at] + nudge * steps
        out = op.evaluate(inputs, node.options)
        record = np.ones(node.shape)[()], out, inputs, node.options
        return [out, *(op.differentiate(at, *record) for at in moved if op.rule_for(at))]

    try:
        pairs = zip(value_and_slopes(NUDGE), value_and_slopes(-NUDGE), strict=True)
    except DomainError:  # the end of a range, as a label of 0 or 1 is, is no corner
        return False
    return not all(np.allclose(above, below, rtol=0.01, atol=0.001) for above, below in pairs)


def _is_awkward(x: Array) -> bool:
    sizes = np.abs(x)
    return bool(np.any((sizes > LARGE) | ((sizes < SMALL) & (sizes > 0))))


def _digest(arrays: list[Array]) -> bytes:
    return bytes(np.concatenate([np.ravel(x) for x in arrays]).round(6) + 0.0)  # -0 is 0
