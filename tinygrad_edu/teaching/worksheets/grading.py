"""One hand-in's mark, and its feedback."""

import re
from collections import Counter

import numpy as np

from ...engine import Array, Tensor
from ...text import quoted
from ...viz.recording import Recording
from ..marking import SLIP_NAMES, Marks, mark, read_number
from .hand_ins import HandIn
from .problem import LOSS, Question, Worksheet, answer_key

_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


MOST_SLIPS = 2  # with more, what follows from them earns nothing


class Graded:
    """Each question is worth one mark. A step that follows from a slip or two earns it too.

    other: the number of another copy, if the answers fit that one's numbers and not their own.
    """

    def __init__(self, worksheet: Worksheet, hand_in: HandIn, reveal: bool) -> None:
        self.worksheet, self.hand_in = worksheet, hand_in
        self.unread: list[str] = []
        recording = Recording(worksheet.problem.loss(hand_in.copy.values))
        answers = {
            question: self._answer(question, truth)
            for question, truth in answer_key(recording).items()
            if question.fields[0] in hand_in.answers
        }
        self.marks = marks = _marked(recording.root, answers, reveal)

        self.verdicts: dict[str, str] = {}  # by heading
        self.slips: dict[str, str] = {}
        for question, answer in answers.items():
            heading, node = question.heading, question.node
            verdict = (marks.verdicts if question.is_gradient else marks.value_verdicts)[node]
            self.verdicts[heading] = "blank" if answer is None else verdict
            if self.verdicts[heading] == "wrong":
                kind = SLIP_NAMES[marks.slips[node]] if question.is_gradient else "a wrong value"
                self.slips[heading] = kind

        given = {question: x for question, x in answers.items() if x is not None}
        numbers = np.concatenate([[], *map(np.ravel, given.values())])
        count = Counter(self.verdicts.values())
        self.other = self._other_copy(given, numbers, count["wrong"])
        # One number over and over "follows" through every sum, and 0 through every product.
        has_working = len(np.unique(numbers)) > count["wrong"]
        is_credited = count["wrong"] <= MOST_SLIPS and has_working and not self.other
        self.withheld = 0 if is_credited else count["follows"]
        self.mark = count["right"] + count["follows"] - self.withheld
        other = [f"the answers fit the numbers of copy {self.other}"] * bool(self.other)
        self.notes = [*other, *hand_in.notes, *self.unread]  # for the teacher

    def _other_copy(self, given: dict[Question, Array], numbers: Array, slips: int) -> int | None:
        """One slip can turn a copy into another by chance, so that one must do better by two."""
        if slips < 2 or len(np.unique(numbers)) < 3:
            return None
        keys = [np.concatenate([np.ravel(key[x]) for x in given]) for key in self.worksheet.keys]
        nearest = self.worksheet.copies[np.isclose(keys, numbers, 0.05, 0.005).sum(1).argmax()]
        marks = _marked(self.worksheet.problem.loss(nearest.values), given)
        there = Counter([*marks.verdicts.values(), *marks.value_verdicts.values()])
        fits = there["wrong"] <= min(MOST_SLIPS, slips - 2) and there["right"] > len(given) / 2
        return nearest.number if fits else None

    def _answer(self, question: Question, truth: Array) -> Array | None:
        numbers = list(map(self._number, question.fields, np.ravel(truth)))
        return None if np.isnan(numbers).all() else np.reshape(numbers, question.shape)

    def _number(self, field: str, truth: float) -> float:
        text = self.hand_in.answers[field].strip().lstrip("'=")  # as typed into a spreadsheet
        # 1,200 may be 1.2 or 1200. The student meant the one that is of the right size.
        if abs(truth) > 999 and (grouped := _THOUSANDS.fullmatch(text)):
            text = text.replace(grouped[1], "")
        if (number := read_number(text)) is None and text.strip("-–—"):
            self.unread.append(f"{field} is {quoted(text)}, which is not a number")
        return np.nan if number is None else number

    def feedback(self) -> str:
        copy, worksheet = self.hand_in.copy, self.worksheet
        lines = [f"{worksheet.title}, copy {copy.number}", *filter(None, [self.hand_in.name]), ""]
        lines += [f"{LOSS} = {worksheet.problem.expression}", ", ".join(copy.given), ""]
        lines += [str(self.marks), *(f"{note}." for note in self.unread), ""]
        if self.withheld:
            lines.append("Only the right answers count here, not those that follow from a slip.")
        return "\n".join([*lines, f"Mark: {self.mark} of {len(self.verdicts)}", ""])


def _marked(loss: Tensor, answers: dict[Question, Array | None], reveal: bool = False) -> Marks:
    values = {x.node: answer for x, answer in answers.items() if not x.is_gradient}
    gradients = {x.node: answer for x, answer in answers.items() if x.is_gradient}
    return mark(loss, gradients, values=values, reveal=reveal)
