"""The sheets and their worked solutions, as pages that need no network."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ...engine import Array, Tensor
from ...symbolic.slopes import local_slope
from ...text import format_array
from ...viz.explorer.markup import Html, join, static, tag
from ...viz.explorer.page import fingerprint
from ...viz.graph.boxes import graph_scene
from ...viz.graph.named_formulas import formula_of, gradient_name, slope_formula
from ...viz.graph.picture import svgs
from ...viz.graph.scene import UPSTREAM
from ...viz.naming import derivative
from ...viz.recording import Recording
from .problem import LOSS, Copy, Question, Worksheet

MOST_LINES = 32  # of answers, on one page
INSTRUCTIONS = (
    "Work forward to L, and then back to each gradient. Use the graph for your working, and put "
    "your answers in the boxes. Keep at least three significant digits, and every digit of a whole "
    "number, or write a fraction."
)
_NUMBER = r"\s*[\-+−–]?\s*(\d+ )?[\d.,]+([eE][\-+]?\d+)?(\s*/\s*[\-+−–]?[\d.,]+)?\s*"


def check_fits(worksheet: Worksheet) -> None:
    lines = sum(int(np.prod(question.shape[:-1])) for question in worksheet.questions)
    if lines > MOST_LINES:
        raise ValueError(
            f"This would take {lines} lines of answers, and a page has room for {MOST_LINES}. "
            "Set a smaller problem."
        )


def sheets(worksheet: Worksheet, recordings: Sequence[Recording]) -> list[Html]:
    """Each copy's sheet: the blank graph, and a box for each answer."""
    scenes = (graph_scene(x, show="blank", max_boxes=None, figures=True) for x in recordings)
    pictures = svgs([*scenes])
    forward, backward = (
        join(_boxes(x, recordings[0]) for x in worksheet.questions if x.is_gradient == wanted)
        for wanted in (False, True)
    )
    answers = tag("div.answers", tag("h2", "Forward"), forward, tag("h2", "Backward"), backward)
    return [
        tag(
            "section.sheet",
            _heading(worksheet, copy),
            tag("p", INSTRUCTIONS),
            tag("div.work", tag("figure", _inline(picture)), answers),
            data_worksheet=worksheet.fingerprint,
            data_copy=copy.number,
            data_file=f"{worksheet.title}-{worksheet.file_stem(copy, copy.student.name)}.json",
        )
        for copy, picture in zip(worksheet.copies, pictures, strict=True)
    ]


def solutions(worksheet: Worksheet, recordings: Sequence[Recording]) -> list[Html]:
    """Each copy's working, line by line. The formulas are the same in all, so we find them once."""
    first = recordings[0]
    formulas = [slope_formula(first, node, position) for node, position in first.steps]
    return [
        tag(
            "section.solution",
            _heading(worksheet, copy, "Solution to "),
            tag("h2", "Forward"),
            _equations(_forward(recording)),
            tag("h2", "Backward"),
            _equations(_backward(recording, formulas)),
        )
        for copy, recording in zip(worksheet.copies, recordings, strict=True)
    ]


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
    blank = tag("label.name", "Name", tag("input", autocomplete="name"))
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


def _forward(recording: Recording) -> Iterable[list[str]]:
    for node in recording.nodes:
        if node.op is not None:
            yield [recording.names[node], formula_of(recording, node), _whole(node.output)]


def _backward(recording: Recording, formulas: list[str]) -> Iterable[list[str]]:
    terms: dict[Tensor, list[tuple[str, str]]] = {}
    for step, formula in zip(recording.steps.values(), formulas, strict=True):
        formula = formula.replace(UPSTREAM, gradient_name(recording, step.node))
        numbers = _factor(step.contribution)
        if not (step.node.shape or step.source.shape):
            numbers = f"{_factor(step.upstream)} × {_factor(local_slope(*step[:2]))}"
        elif step.node.op.elementwise and step.node.size > step.source.size:
            formula = f"sum({formula})"
        terms[step.source] = [*terms.pop(step.source, []), (formula, numbers)]
    yield [gradient_name(recording, recording.root), "1"]
    for node, shares in terms.items():
        formula, numbers = (" + ".join(parts) for parts in zip(*shares, strict=True))
        total = _whole(recording.gradients[node])
        working = [formula] if numbers.strip("()") == total else [formula, numbers]
        yield [gradient_name(recording, node), *working, total]


def _equations(lines: Iterable[list[str]]) -> Html:
    rows = (
        tag("tr", tag("th", name), tag("td", *(f"= {x} " for x in middle), "= ", tag("b", result)))
        for name, *middle, result in lines
    )
    return tag("table", *rows)


def _whole(x: Array) -> str:
    return format_array(x, shown=np.size(x))


def _factor(x: Array) -> str:
    return f"({_whole(x)})" if not np.shape(x) and x < 0 else _whole(x)
