"""The sheets and their worked solutions, as pages that need no network."""

import re
from collections.abc import Iterable

import numpy as np

from ...engine import Array, Tensor
from ...symbolic.slopes import local_slope
from ...viz.explorer.markup import Html, join, static, tag
from ...viz.explorer.page import fingerprint
from ...viz.graph.boxes import graph_scene
from ...viz.graph.named_formulas import formula_of, gradient_name, slope_formula
from ...viz.graph.picture import svgs
from ...viz.graph.scene import UPSTREAM
from ...viz.naming import derivative
from ...viz.recording import Recording
from .problem import LOSS, Copy, Question, Worksheet, in_full

MOST_LINES = 32  # of answers, on one page
INSTRUCTIONS = (
    "Work forward to L, and then back to each gradient. Use the graph for your working, and put "
    "your answers in the boxes. Keep at least three significant digits, and every digit of a whole "
    "number, or write a fraction."
)
_NUMBER = r"\s*[\-+−–]?\s*(\d+ )?[\d.,]+([eE][\-+]?\d+)?(\s*/\s*[\-+−–]?[\d.,]+)?\s*"


def sheets(worksheet: Worksheet) -> Iterable[Html]:
    """Each copy's sheet: the blank graph, and a box for each answer."""
    lines = sum(int(np.prod(question.shape[:-1])) for question in worksheet.questions)
    if lines > MOST_LINES:
        raise ValueError(
            f"This would take {lines} lines of answers, and a page has room for {MOST_LINES}. "
            "Set a smaller problem."
        )
    recordings = worksheet.recordings
    scenes = [graph_scene(x, show="blank", max_boxes=None, figures=True) for x in recordings]
    forward = [_boxes(x, recordings[0]) for x in worksheet.questions if not x.is_gradient]
    backward = [_boxes(x, recordings[0]) for x in worksheet.questions if x.is_gradient]
    answers = tag("div.answers", tag("h2", "Forward"), *forward, tag("h2", "Backward"), *backward)
    for copy, picture in zip(worksheet.copies, svgs(scenes), strict=True):
        work = tag("div.work", tag("figure", _inline(picture)), answers)
        file = f"{worksheet.title}-{worksheet.file_stem(copy, copy.student.name)}.json"
        known_by = {"worksheet": worksheet.fingerprint, "copy": copy.number, "file": file}
        data = {f"data-{name}": value for name, value in known_by.items()}
        yield tag("section.sheet", _heading(worksheet, copy), tag("p", INSTRUCTIONS), work, **data)


def solutions(worksheet: Worksheet) -> Iterable[Html]:
    """Each copy's working, line by line. The formulas are the same in all, so we find them once."""
    first = worksheet.recordings[0]
    formulas = [slope_formula(first, node, position) for node, position in first.steps]
    for copy, recording in zip(worksheet.copies, worksheet.recordings, strict=True):
        heading = _heading(worksheet, copy, "Solution to ")
        yield tag("section", heading, *_forward(recording), *_backward(recording, formulas))


def page(title: str, sections: Iterable[Html], can_save: bool = False) -> bytes:
    script = static("sheet.js", __package__)
    policy = f"default-src 'none'; script-src {fingerprint(script)}; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", static("sheet.css", __package__)),
    ]
    opening = tag("label", "Go on from a saved file: ", tag("input", type="file"))
    saving = tag("footer", tag("button", "Save my answers"), opening, tag("output"))
    body = [*sections, *[saving, tag("script", script, type="module")] * can_save]
    text = tag("html", tag("head", *head), tag("body", *body), lang="en")
    return ("<!doctype html>" + re.sub("</(meta|input)>", "", text)).encode()


def _heading(worksheet: Worksheet, copy: Copy, prefix: str = "") -> Html:
    name = copy.student.name
    blank = tag("label.name", "Name ", tag("input", autocomplete="name"))
    title = tag("h1", f"{prefix}{worksheet.title}, copy {copy.number}")
    header = tag("header", title, tag("p.name", name) if name or prefix else blank)
    problem = tag("b", f"{LOSS} = {worksheet.problem.expression}")
    return join([header, tag("p.given", problem, *(tag("span", text) for text in copy.given))])


def _boxes(question: Question, recording: Recording) -> Html:
    """On a screen, the graph may be out of sight. So the steps that it needs are written here."""
    names, is_gradient = recording.names, question.is_gradient
    node = next(x for x in recording.nodes if names[x] == question.node)
    users = [x for x in recording.nodes if node in {*recording.inputs(x)}]
    steps = users if is_gradient else [node]
    formulas = " and ".join(f"{names[x]} = {formula_of(recording, x)}" for x in steps)
    label = derivative(LOSS, question.node) if is_gradient else question.node
    boxes = [
        tag("input", name=field, aria_label=field, pattern=_NUMBER, autocomplete="off")
        for field in question.fields
    ]
    rows, columns = np.atleast_2d(np.zeros(question.shape)).shape
    grid = tag("div", *boxes, style=f"grid-template-columns: repeat({columns}, 1fr)")
    hint = tag("small", "through " * is_gradient + formulas)
    return tag("div.question", tag("span", label), grid, hint, style=f"--rows: {rows}")


def _inline(svg: str) -> Html:
    """Without the ids, of which a page of many sheets would have many alike."""
    svg = re.sub(r'<!--.*?-->|<title>.*?</title>| id="\w*"(?= class)', "", svg[svg.index("<svg") :])
    return Html(svg.replace("<svg", '<svg role="img" aria-label="The graph of L"', 1))


def _forward(recording: Recording) -> Iterable[Html]:
    yield tag("h2", "Forward")
    for node in (x for x in recording.nodes if x.op):
        yield _equation(recording.names[node], formula_of(recording, node), result=node.output)


def _backward(recording: Recording, formulas: list[str]) -> Iterable[Html]:
    terms: dict[Tensor, list[tuple[str, str]]] = {}
    for step, formula in zip(recording.steps.values(), formulas, strict=True):
        formula = formula.replace(UPSTREAM, gradient_name(recording, step.node))
        numbers = _factor(step.contribution)
        if not (step.node.shape or step.source.shape):
            numbers = f"{_factor(step.upstream)} × {_factor(local_slope(*step[:2]))}"
        elif step.node.op.elementwise and step.node.size > step.source.size:
            formula = f"sum({formula})"
        terms[step.source] = [*terms.pop(step.source, []), (formula, numbers)]
    yield tag("h2", "Backward")
    yield _equation(gradient_name(recording, recording.root), result=1)
    for node, shares in terms.items():
        formula, numbers = (" + ".join(parts) for parts in zip(*shares, strict=True))
        total = recording.gradients[node]
        working = [formula] if numbers.strip("()") == in_full(total) else [formula, numbers]
        yield _equation(gradient_name(recording, node), *working, result=total)


def _equation(name: str, *working: str, result: Array) -> Html:
    steps = (f"= {step} " for step in working)
    return tag("div.question", tag("span", name), tag("p", *steps, "= ", tag("b", in_full(result))))


def _factor(x: Array) -> str:
    return f"({in_full(x)})" if not np.shape(x) and x < 0 else in_full(x)
