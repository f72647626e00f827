"""What `mark` found, and how it is told to the student."""

import textwrap
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ...engine import Array, Tensor
from ...symbolic import operation_text
from ...text import for_stdout, format_array, joined, printable
from ...viz.naming import derivative
from .by_hand import uses_behind
from .slips import Kind, Slip

Verdict = Literal["right", "follows", "wrong"]

SLIP_NAMES: dict[Kind, str] = {
    "sign": "a wrong sign",
    "missing_path": "a forgotten path",
    "no_upstream": "the local slope alone",
    "broadcast": "no sum over a broadcast",
    "mean": "a forgotten 1/n",
    "transposed": "a transpose",
    "relu_off": "a gradient through a ReLU that is off",
    "exponent": "a forgotten exponent",
    "empty": "an empty box",
    "unknown": "another slip",
}
# No hint gives a number away.
HINTS: dict[Kind, str] = {
    "sign": "Look for a minus sign that was lost or gained on the way back through {steps}.",
    "missing_path": "{node} is used {count} times, in {uses}. Each use sends back a share: add "
    "them all up.",
    "no_upstream": "Multiply the slope of {steps} by the gradient that arrives there, {upstream}.",
    "broadcast": "The same {node} is used for many elements of {steps}. Add up the shares of all "
    "its copies, so that the gradient has the shape of {node}.",
    "mean": "{steps} is an average, so each of its n parts gets only 1/n of the gradient.",
    "transposed": "Rows and columns have changed places on the way back through {steps}. Each "
    "element of the gradient belongs to the element of {node} in the same place.",
    "relu_off": "Where the input of {steps} is below 0, its slope is 0, so nothing gets through.",
    "exponent": "In the slope of {steps}, the exponent comes down in front, as a factor.",
    "unknown": "Go back through {uses} again: multiply {upstream} by the local slope for {node}.",
}


class Judgement(NamedTuple):
    node: Tensor
    is_gradient: bool  # or else its value
    verdict: Verdict
    answer: Array | None
    truth: Array
    slip: Slip | None = None


class Marks:
    """Print it for feedback. Everything is in the order in which it is worked.

    verdicts: for each name, "right", "wrong", or "follows": right, given an earlier slip.
    value_verdicts: the same, for the forward pass.
    slips: for each gradient that is wrong, the kind of slip that it looks like.
    first_slip: the first name that is wrong, or None.
    hints: for each gradient that is wrong, what to look at again.
    passed: whether every answer is right.
    """

    def __init__(
        self, loss: Tensor, judged: list[Judgement], names: Mapping[Tensor, str], reveal: bool
    ) -> None:
        self._loss, self._judged, self._names, self._reveal = loss, judged, names, reveal
        self._uses = uses_behind(loss)
        self.value_verdicts = {names[x.node]: x.verdict for x in judged if not x.is_gradient}
        self.verdicts = {names[x.node]: x.verdict for x in judged if x.is_gradient}
        self.slips = {names[x.node]: x.slip.kind for x in judged if x.slip}
        self.hints = {names[x.node]: self._hint(x) for x in judged if x.slip}
        self.first_slip = next((names[x.node] for x in judged if x.verdict == "wrong"), None)
        self.passed = self.first_slip is None

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        answers = ("?" if x.answer is None else format_array(x.answer) for x in self._judged)
        written = [f"{self._label(x)} = {y}" for x, y in zip(self._judged, answers, strict=True)]
        lines, width = [], max(map(len, written))
        for start, each in zip(written, self._judged, strict=True):
            verdict = "no answer" if each.answer is None else str(each.verdict)
            verdict += " from your earlier slip" * (verdict == "follows")
            if self._reveal and each.verdict != "right":
                verdict += f"; it should be {format_array(each.truth, shown=16)}"
            lines.append(f"{start:<{width}}   {verdict}")
            if each.answer is not None:
                lines += [f"    {line}" for line in textwrap.wrap(self._hint(each), 84)]
        return for_stdout("\n".join([*lines, "", self._summary()]))

    __repr__ = __str__

    def _summary(self) -> str:
        verdicts = [each.verdict for each in self._judged]
        if self.passed:
            return "Right." if len(verdicts) == 1 else f"All {len(verdicts)} are right."
        follow = verdicts.count("follows")
        carried = f", and {follow} more would be but for an earlier slip" if follow else ""
        first = self._label(self._judged[verdicts.index("wrong")])
        return f"{verdicts.count('right')} of {len(verdicts)} right{carried}. Start at {first}."

    def _label(self, each: Judgement) -> str:
        return self._gradient(each.node) if each.is_gradient else printable(self._names[each.node])

    def _hint(self, each: Judgement) -> str:
        if each.verdict != "wrong":
            return ""
        if each.answer is None:
            return "There is no answer yet."
        if each.answer.size > 1 and np.isnan(each.answer).any():
            name = printable(self._names[each.node])
            return f"A box is empty. Give a number for every element of {name}."
        if each.slip is None:
            return f"Work out {self._step(each.node)} again."
        kind, node, altered = each.slip
        uses, name = self._uses[node], printable(self._names[node])
        shape = ""
        if each.answer.shape != each.node.shape:
            yours = f"your answer has shape {each.answer.shape}"
            shape = f"{name} has shape {node.shape}, and {yours}. "
        elif kind == "unknown" and np.allclose(each.answer, each.truth, rtol=0.05, atol=0):
            return "This is close. Check the arithmetic, and keep three digits at every step."
        if not uses:
            return f"{shape}A backward pass starts here. How fast does {name} change with itself?"
        users = dict.fromkeys(edge.user for edge in altered or uses)
        hint = HINTS[kind].format(
            node=name,
            count=len(uses),
            uses=joined(map(self._step, dict.fromkeys(edge.user for edge in uses)), 3),
            steps=joined(map(self._step, users), 3),
            upstream=joined(map(self._gradient, users), 3),
        )
        if kind == "unknown":
            return shape + hint + " Then add up the shares." * (len(uses) > 1)
        earlier = "" if node is each.node else f", earlier on, in {self._gradient(node)}"
        return f"{shape}It looks like {SLIP_NAMES[kind]}{earlier}. {hint}"

    def _gradient(self, node: Tensor) -> str:
        return derivative(printable(self._names[self._loss]), printable(self._names[node]))

    def _step(self, node: Tensor) -> str:
        inputs = [self._names[x] if isinstance(x, Tensor) else "" for x in node.shown_inputs]
        return printable(f"{self._names[node]} = {operation_text(node, inputs)}", 60)
