"""Going through the graph as the student did, and judging each answer on the way."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ...engine import Array, Tensor
from ...symbolic.intervals import Interval, fits, hull, is_whole, rounded, written
from ...viz.recording import Recording
from .by_hand import Edge, Working, summed, uses_behind
from .feedback import Judgement, Verdict
from .slips import Kind, Slip, repaired, slips_along, unshown_steps

Answers = Mapping[Tensor, Array | None]

# Past this many computed numbers, the unseen working was a program's, which does not round. To
# allow for rounding at each of so many steps would let any answer through.
MOST_BY_HAND = 150


class Marker:
    """`sound` goes on from the answers that are right, and `theirs` from them all."""

    def __init__(self, recording: Recording, values: Answers, gradients: Answers) -> None:
        self.values, self.gradients, self.truth = values, gradients, recording.gradients
        self.uses = uses_behind(recording.root)
        self.kinds: set[Kind] = set()  # of the slips so far

        answers = (np.ravel(x) for x in (*values.values(), *gradients.values()) if x is not None)
        sizes = np.unique(np.abs(np.concatenate([[], *answers])))
        # Someone who nearly always writes two decimals at most keeps two in unseen working too.
        longer = np.count_nonzero(abs(sizes - sizes.round(2)) > 1e-9)
        decimals = 2 if len(sizes) > 4 * longer + 2 else 3
        # A 0 has no digits of its own, so it has those decimals. Nothing but zeros is no rounding.
        self.zero = 0.5001 * 0.1**decimals if (sizes > 0).any() else 1e-12
        by_hand = sum(x.size for x in self.uses if x.op) <= MOST_BY_HAND
        self.rounding = partial(rounded, decimals=decimals) if by_hand else lambda x: x
        self.sound, self.theirs = (Working(self.uses, self.rounding) for _ in range(2))
        self.has_slipped = False  # until then the two agree, and only one is worked out

    def judge_values(self) -> Iterator[Judgement]:
        for node in sorted((x for x in self.uses if x.op), key=lambda x: x.order):
            right = hull(*self.sound.value(node), node.output)
            own = self.theirs.value(node) if self.has_slipped else right
            verdict, *held = self._judge(answer := self.values.get(node), node.output, right, own)
            self.sound.values[node], self.theirs.values[node] = map(self.rounding, held)
            if node in self.values:
                yield Judgement(node, False, verdict, answer, node.output)

    def judge_gradients(self) -> Iterator[Judgement]:
        for node in self.uses:
            truth, answer, slip = self.truth[node], self.gradients.get(node), None
            right = hull(*self.sound.total(node, self.sound.gradients), truth)
            own = self._own_gradient(node, answer) if self.has_slipped else right
            verdict, *held = self._judge(answer, truth, right, own)
            if answer is not None and (mended := repaired(answer, node)):
                # Later steps go on from the repaired answer, and may rightly keep the wrong shape.
                kind, repair = mended
                whole, reach = repair(answer), repair(written(answer).high - answer)
                _, *held = self._judge(whole, truth, right, own)
                follows = self._fits(whole, Interval(own.low - reach, own.high + reach))
                verdict = "follows" if follows and kind in self.kinds else "wrong"
                slip = Slip(kind, node) if verdict == "wrong" else None
            elif verdict == "wrong" and node in self.gradients:
                slip = self._slip(node, answer)
            self.kinds.update([slip.kind] if slip else [])
            self.sound.gradients[node], self.theirs.gradients[node] = map(self.rounding, held)
            if node in self.gradients:
                yield Judgement(node, True, verdict, answer, truth, slip)

    def _own_gradient(self, node: Tensor, answer: Array | None) -> Interval:
        own = self.theirs.total(node, self.theirs.gradients)
        if answer is None or self._fits(answer, own):
            return own
        afresh = dict.fromkeys(self.uses[node], _from_the_inputs)
        other = self.theirs.total(node, self.theirs.gradients, afresh)
        return other if self._fits(answer, other) else own

    def _judge(
        self, answer: Array | None, truth: Array, right: Interval, own: Interval
    ) -> tuple[Verdict, Interval, Interval]:
        """The verdict, and what `sound` and `theirs` go on from."""
        if answer is None or answer.shape != np.shape(truth):
            return "wrong", right, own
        follows = self._fits(answer, own)
        if self._fits(answer, right):
            held = hull(*_held(answer, right), truth)
            return "right", held, hull(*held, *_held(answer, own)) if follows else held
        self.has_slipped = True
        if follows:
            return "follows", right, _held(answer, own)
        # A wrong number stands for all that its digits allow, unless the working is in whole ones.
        ends = np.where(is_whole(own) & is_whole(hull(answer)), answer, written(answer))
        return "wrong", right, Interval(*np.where(np.isfinite(answer), ends, own))

    def _fits(self, answer: Array, allowed: Interval) -> bool:
        if answer.shape != np.shape(allowed.low):
            return False
        is_small = (allowed.low <= self.zero) & (allowed.high >= -self.zero)
        return bool(np.all(np.where(answer == 0, is_small, fits(answer, allowed))))

    def _slip(self, node: Tensor, answer: Array | None) -> Slip:
        """The slip that gives this answer, or the nearest of several. Zeros show no cause."""
        if answer is None or not answer.any():
            return Slip("unknown", node)
        if answer.size > 1 and np.isnan(answer).any():
            return Slip("empty", node)
        answered = {x for x, given in self.gradients.items() if given is not None}
        steps = unshown_steps(node, self.theirs, answered)
        found = [(np.inf, True, Slip("unknown", node))]
        for slip in slips_along(steps, self.theirs):
            if self._fits(answer, result := slip.carried(self.theirs, steps)):
                gap = np.linalg.norm(answer - np.clip(answer, *result)) / np.linalg.norm(answer)
                # To drop an upstream gradient of 1/n or of -1 is better named as the other slip.
                found.append((round(float(gap), 6), slip.kind == "no_upstream", slip))
        return min(found, key=lambda x: x[:2])[2]


def _held(answer: Array, allowed: Interval) -> Interval:
    """Some go on from what they wrote down, and some from what their calculator still holds."""
    return hull(answer, *(np.clip(end, *written(answer)) for end in allowed))


def _from_the_inputs(working: Working, edge: Edge, g: Interval) -> Interval:
    """The slope of a / b in b is -out / b, and -a / b² too. They differ if `out` was a slip."""
    record = [working.value(edge.user), *working.inputs(edge.user)]
    return summed(working.unsummed(edge, g, record), edge)
