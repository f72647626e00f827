"""Going through the graph as the student did, and judging each answer on the way."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...engine import Array, Tensor
from ...viz.recording import Recording
from .by_hand import DIGITS, last_place, lies_among, uses_behind, ways_to_work
from .feedback import Judgement, Verdict
from .slips import Kind, Slip, repaired, slips_along, unshown_steps

Answers = Mapping[Tensor, Array | None]


class Marker:
    """Works the graph twice over: as it should go, and going on from the student's own answers."""

    def __init__(self, recording: Recording, values: Answers, gradients: Answers) -> None:
        self.values, self.gradients, self.truth = values, gradients, recording.gradients
        self.uses = uses_behind(recording.root)
        self.spoilt: set[Tensor] = set()  # the values that a slip has reached
        self.earlier: dict[Tensor, set[Kind]] = {}  # the slips that have reached each gradient
        self.chance = np.random.default_rng(0)

        pairs = [(x, node.output) for node, x in values.items()]
        pairs += [(x, self.truth[node]) for node, x in gradients.items()]
        written = np.concatenate([np.zeros(0), *(np.ravel(x) for x, _ in pairs if x is not None)])
        # 0.002 for 0.00234 is fair from someone who keeps three decimals. Nothing but zeros is not.
        is_short = np.allclose(written, written.round(DIGITS), rtol=0, atol=1e-12, equal_nan=True)
        self.by_decimals = bool(is_short and written.any())
        self.is_exact = all(_is_same(*pair) for pair in pairs)  # then nothing needs working out
        self.theirs = [] if self.is_exact else ways_to_work(self.uses, self.by_decimals)
        self.unspoilt = [] if self.is_exact else ways_to_work(self.uses, self.by_decimals)

    def judge_values(self) -> Iterator[Judgement]:
        for node in sorted((x for x in self.uses if x.op), key=lambda x: x.order):
            for working in self.theirs + self.unspoilt:
                working.forward(node)
            is_spoilt = any(isinstance(x, Tensor) and x in self.spoilt for x in node.inputs)
            verdict: Verdict = "right" if self.is_exact else "wrong"
            answer = self.values.get(node)
            if answer is not None and answer.shape == node.shape and not self.is_exact:
                right = [node.output, *(working.outputs[node] for working in self.unspoilt)]
                theirs = [working.outputs for working in self.theirs]
                verdict = self._verdict(answer, right, [x[node] for x in theirs], is_spoilt)
                self._go_on_from(answer, theirs[0][node], node, theirs)
                is_spoilt |= verdict == "wrong"
            if is_spoilt:
                self.spoilt.add(node)
            if node in self.values:
                yield Judgement(node, verdict, answer, node.output, None)

    def judge_gradients(self) -> Iterator[Judgement]:
        for node, edges in self.uses.items():
            for working in self.theirs + self.unspoilt:
                working.gradients[node] = working.total(node, working.gradients)
            self.earlier[node] = set().union(*(self.earlier[edge.user] for edge in edges))
            if node in self.gradients:
                verdict, slip = self._judge(node, answer := self.gradients[node])
                if slip and answer is not None:
                    self.earlier[node].add(slip.kind)
                yield Judgement(node, verdict, answer, self.truth[node], slip)

    def _judge(self, node: Tensor, answer: Array | None) -> tuple[Verdict, Slip | None]:
        if self.is_exact:
            return "right", None
        if answer is None:
            return "wrong", Slip("unknown", node)
        theirs = [working.gradients for working in self.theirs]
        expected = [gradients[node] for gradients in theirs]
        if answer.shape != node.shape:
            # Later steps go on from the repaired answer, and may rightly keep the wrong shape.
            kind, whole = repaired(answer, node) or ("unknown", expected[0])
            self._go_on_from(whole, expected[0], node, theirs)
            slack = answer.size / node.size * self._slack(np.abs(answer).max())
            if kind in self.earlier[node] - {"unknown"} and lies_among(whole, expected, slack):
                return "follows", None
            return "wrong", Slip(kind, node)

        right = [self.truth[node], *(working.gradients[node] for working in self.unspoilt)]
        verdict = self._verdict(answer, right, expected, bool(self.earlier[node] or self.spoilt))
        slip, result = None, expected[0]
        if verdict == "wrong":
            slip, result = self._slip(node, answer)
        elif _is_long(answer) and not any(_is_same(answer, x[0]) for x in (right, expected)):
            # A slip may be as small as a rounding. It still shows, if it accounts for every digit.
            small, its_result = self._slip(node, answer)
            if _is_same(answer, its_result):
                verdict, slip, result = "wrong", small, its_result
        self._go_on_from(answer, result, node, theirs)
        return verdict, slip

    def _verdict(
        self, answer: Array, right: list[Array], expected: list[Array], after_a_slip: bool
    ) -> Verdict:
        """`right` is worked from the start, and `expected` from the student's last answers."""
        follows = self._fits(answer, expected)
        if not after_a_slip:  # `expected` is the stricter: rounding has had just one step to grow
            return "right" if follows or self._fits(answer, right[:1]) else "wrong"
        is_nearer = _distance(answer, expected[0]) < _distance(answer, right[0]) - 1e-9
        if self._fits(answer, right) and not (follows and is_nearer):
            return "right"
        return "follows" if follows else "wrong"

    def _slip(self, node: Tensor, answer: Array) -> tuple[Slip, Array]:
        """The slip that best explains the answer, and what it gives before any rounding."""
        exact = self.theirs[0]
        answered = {x for x, given in self.gradients.items() if given is not None}
        steps = unshown_steps(node, exact, answered)
        tried = [(slip, slip.carried(exact, steps)) for slip in slips_along(steps, exact)]
        # To drop an upstream gradient of 1/n or of -1 is better described as the other slip.
        tried.sort(key=lambda x: (round(_distance(answer, x[1]), 6), x[0].kind == "no_upstream"))
        for slip, result in tried[:3]:
            rounded = (slip.carried(working, steps) for working in self.theirs)
            if _is_same(answer, result) or self._fits(answer, [*rounded]):
                return slip, result
        return Slip("unknown", node), exact.gradients[node]

    def _go_on_from(
        self, answer: Array, unrounded: Array, node: Tensor, ways: list[dict[Tensor, Array]]
    ) -> None:
        """Some go on from what their calculator still holds, and some from what they wrote down."""
        if not np.isfinite(answer).all():
            return
        gap, slack = np.nan_to_num(unrounded - answer), self._slack(answer)
        slack = np.where(np.abs(gap) < 2 * slack, slack, last_place(answer) / 2)  # a wrong 0 is 0
        hidden = np.clip(gap, -slack, slack)
        for at, known in enumerate(ways):
            part = (1, 0)[at] if at < 2 else self.chance.integers(-1, 2, node.shape)
            known[node] = np.asarray(answer + part * hidden)[()]

    def _fits(self, answer: Array, results: list[Array]) -> bool:
        return lies_among(answer, results, self._slack(results[0]))

    def _slack(self, result: Array) -> Array:
        """Half of the last digit that an answer has to keep."""
        return 0.5001 * np.maximum(last_place(result), 10.0**-DIGITS if self.by_decimals else 1e-13)


def _is_same(answer: Array | None, truth: Array) -> bool:
    if answer is None or answer.shape != np.shape(truth):
        return False
    return bool(np.allclose(answer, truth, rtol=1e-6, atol=0))


def _is_long(x: Array) -> bool:
    """Whether it has more than six digits."""
    digits = x / last_place(x) * 10**DIGITS
    return not np.allclose(digits, np.round(digits), rtol=0, atol=1e-4)


def _distance(answer: Array, result: Array) -> float:
    """As a part of the answer's own size."""
    found = np.linalg.norm(answer - result) / (np.linalg.norm(answer) or 1.0)
    return float(found) if np.isfinite(found) else np.inf
