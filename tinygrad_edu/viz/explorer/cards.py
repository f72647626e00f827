"""What the page says at each step. All that would give a quiz's answer away is a `secret`."""

import re

import numpy as np

from ...engine import Array, Step, Tensor
from ...symbolic import operation_text
from ...symbolic.intervals import accepted, added, hull
from ...text import counted, printable
from ..graph.named_formulas import gradient_name
from ..graph.scene import Box
from ..naming import derivative
from ..recording import Recording
from .edge_terms import MOST_LINES, Working, as_seen, brief, facts, first_of, secret
from .markup import Html, join, tag

MOST_GRADIENTS = 500  # on the last card
MOST_USES = 6  # before this one, and after it, that a card lists one by one
Question = dict[str, object]
Card = tuple[Html, Question | None]


def start(about: str, has_gradients: bool) -> Card:
    plan = "The forward pass computes each value from those above it."
    if has_gradients:
        plan += " Then the backward pass carries the gradient up again, one edge at a time."
    how = "Step with the buttons, the slider or the arrow keys. Select a box for all its numbers."
    return _card("Ready", about, plan, how)


def forward(recording: Recording, box: Box, computed: list[Tensor]) -> Card:
    node, title = computed[-1], box.lines[0].text
    if box.opens:
        value = facts([(recording.names[node], brief(node.output))], "value")
        return _card(title, f"{counted(len(computed), 'operation')}, folded into one step.", value)
    given = {recording.names[x]: node.input_values[i] for i, x in recording.sources[node].items()}
    inputs = [(name, brief(value)) for name, value in given.items()]
    result = recording.names[node]
    if all(not np.shape(value) for value in node.input_values):
        figures = [f"({text})" if "-" in text else text for text in map(brief, node.input_values)]
        doubled = r"\((\([^()]*\))\)"  # as in sin((-6))
        result = printable(re.sub(doubled, r"\1", operation_text(node, figures)), 60)
    return _card(title, facts(inputs), facts([(result, brief(node.output))], "value"))


def seed(recording: Recording) -> Card:
    name = recording.names[recording.root]
    why = f"The backward pass starts at {name}, which changes exactly as fast as itself."
    return _card("Turn round", why, facts([(derivative(name, name), "1")], "gradient"))


def inside(box: Box, count: int) -> Card:
    text = f"The gradient crosses {counted(count, 'edge')} inside this folded box."
    return _card(f"Back through {box.lines[0].text}", text)


def bundle(user: Box, source: Box, count: int) -> Card:
    text = f"This line stands for {counted(count, 'edge')}, from {user.lines[0].text}."
    return _card(f"Back to {source.lines[0].text}", text)


def end(recording: Recording) -> Card:
    leaves = [x for x in recording.nodes if x.op is None and x in recording.gradients]
    found = [(gradient_name(recording, x), brief(recording.gradients[x])) for x in leaves]
    text = f"Each says how fast {recording.names[recording.root]} grows as that one number grows."
    return _card("All the gradients are known", text, facts(found, "gradient", MOST_GRADIENTS))


class Total:
    """The gradient of `source` part of the way: `uses[turn]` has just been added to it."""

    def __init__(self, recording: Recording, source: Tensor, box_of: dict[Tensor, Box]) -> None:
        self.recording, self.source, self.box_of = recording, source, box_of
        self.uses: list[list[Step]] = []
        self.turn = -1
        self.after: Array = 0

    def add_next_use(self) -> None:
        self.turn, self.before = self.turn + 1, self.after
        self.is_complete = self.turn == len(self.uses) - 1
        whole = self.recording.gradients[self.source]
        self.after = whole if self.is_complete else self.before + self.part(self.turn)

    def part(self, turn: int) -> Array:
        return sum(step.contribution for step in self.uses[turn])

    def earlier_terms(self) -> list[tuple[str, Array]]:
        """What the uses before this one gave, each with where it came from."""
        if self.turn > MOST_USES:
            return [(f"{self.turn:,} earlier uses", self.before)]
        return [(self.origin(turn), self.part(turn)) for turn in range(self.turn)]

    def origin(self, turn: int) -> str:
        node, position = self.uses[turn][0][:2]
        twice = len(self.uses[turn]) == 1 and sum(x is self.source for x in node.inputs) > 1
        return self.user(turn) + (f", input {position + 1}" if twice else "")

    def user(self, turn: int) -> str:
        node, *others = dict.fromkeys(step.node for step in self.uses[turn])
        return self.box_of[node].lines[0].text if others else self.recording.names[node]


def backward(total: Total, working: Working) -> Card:
    recording, steps = total.recording, total.uses[total.turn]
    title = f"Back from {total.user(total.turn)} to {recording.names[total.source]}"
    if len(steps) > 1:
        text = f"This line stands for {len(steps):,} uses. Their contributions add up."
        return _card(title, text, _sum(total))
    return _card(title, working.html, _sum(total), question=_question(total, working))


def _sum(total: Total) -> Html:
    """How the contribution joins the others."""
    recording, name = total.recording, total.recording.names[total.source]
    gradient = gradient_name(recording, total.source) + " so far" * (not total.is_complete)
    result = facts([(gradient, secret(total.after))], "gradient")
    if len(total.uses) == 1:
        return result
    later = range(total.turn + 1, len(total.uses))
    to_come = [f"{len(later):,} more"] if len(later) > MOST_USES else map(total.origin, later)
    terms = [(origin, brief(part)) for origin, part in total.earlier_terms()]
    terms.append((total.origin(total.turn), secret(total.part(total.turn))))
    terms += [(origin, tag("i", "still to come")) for origin in to_come]
    parts = [(f"{'+ ' * bool(i)}from {origin}", text) for i, (origin, text) in enumerate(terms)]
    why = f"{name} is used more than once, so the contributions add up."
    if total.source.op is not None:
        why += " It can pass its own gradient on only when all are in: the order matters."
    return join([tag("p.remark.outside-quiz", why), facts(parts), result])


def _question(total: Total, working: Working) -> Question | None:
    """For an array, the quiz asks for the first number. For a long sum, it asks for one term."""
    if not (len(working.terms) and np.isfinite(working.terms[:MOST_LINES]).all()):
        return None
    asked, answer, terms = "The first contribution", working.terms[0], [working.allowed]
    if len(working.terms) <= MOST_LINES:  # all of them are in view
        name = first_of(gradient_name(total.recording, total.source), total.source)
        asked, answer = name + " so far" * (not total.is_complete), np.ravel(total.after)[0]
        terms += [as_seen(np.ravel(part)[0]) for _, part in total.earlier_terms()]
    allowed = hull(*added(terms), answer)
    if terms[1:]:
        before = np.ravel(total.before)[0]
        asked = f"Total {asked} = {brief(before)} + contribution"
        allowed = hull(*allowed, *added([working.allowed, as_seen(before)]))
    if not np.isfinite([answer, *allowed]).all():
        return None
    alone = accepted(working.allowed) if terms[1:] else []
    return {"asked": f"{asked} =", "accepted": accepted(allowed), "alone": alone}


def _card(title: str, *parts: str, question: Question | None = None) -> Card:
    """Plain text among the parts is a paragraph."""
    body = (part if isinstance(part, Html) else tag("p", part) for part in parts if part)
    return join([tag("h2", title), *body]), question
