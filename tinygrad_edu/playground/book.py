"""The lessons as the site holds them, for static/code.js: the contents, and a file for each."""

import json
import re
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ..teaching.course import CHECK, Cell, Lesson, lessons
from ..viz.explorer.markup import Html, join, static, tag
from .checking import to_run

# Release 0.2.0 knew an answer by its cell's number in a link, and by its first text in storage.
# This has the exercise, the number and the text of each answer in each lesson that it offered.
RELEASED = json.loads(static("answers_of_0.2.0.json", __package__))
# As in Pandoc, $ closes no formula after a space or before a digit. So "$5 or $6" is money.
MARKDOWN = MarkdownIt("js-default").use(
    dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
)
# A line may break after a formula, so its punctuation goes inside it.
STOP_AFTER_MATHS = re.compile(r'(<span class="math inline">[^<]*)</span>([.,:;?])')


def contents(course: list[Lesson]) -> Html:
    def entry(lesson: Lesson) -> Html:
        marks = (tag("span", name, data_exercise=name) for name in lesson.exercises)
        title, link = tag("b", lesson.title), _link(lesson)
        return tag("a.strip.ruled", title, *marks, href=link, data_lesson=lesson.name)

    weeks = groupby(course, lambda lesson: lesson.week)
    return join(tag("div", tag("h2", week), *map(entry, group)) for week, group in weeks)


def write_lessons(folder: Path, course: list[Lesson]) -> None:
    folder.mkdir()
    ours, names = {x.source for x in lessons()}, {x.name for x in course}
    for before, lesson, after in zip([None, *course], course, [*course[1:], None], strict=False):
        back = tag("a", f"← {before.title}", href=_link(before), rel="prev") if before else ""
        onward = tag("a", f"{after.title} →", href=_link(after), rel="next") if after else ""
        released = RELEASED.get(lesson.name) if lesson.source in ours else None
        shown = {"name": lesson.name, "points": lesson.points, "released": released}
        shown["cells"] = [*_cells(lesson, names), {"html": tag("p.turn.strip.ruled", back, onward)}]
        (folder / f"{lesson.name}.json").write_text(json.dumps(shown))
        (folder / f"{lesson.name}.output.json").write_text("[]")


def _cells(lesson: Lesson, names: set[str]) -> list[dict[str, Any]]:
    def address(link: re.Match[str]) -> str:
        """Any other relative link leads to a file that the site does not have."""
        name = link[1].removeprefix("./").removesuffix(".py")
        return f'<a href="#lesson={name}"' if unquote(name) in names else "<a"

    def html(text: str, exercise: str) -> str:
        """A task runs from the paragraph that starts with its name, in bold, to its answer."""
        task = rf"(?ms)^<p><strong>{exercise}[.:].*"
        marked = re.sub(task, r'<div class="task">\g<0></div>', MARKDOWN.render(text))
        marked = STOP_AFTER_MATHS.sub(r"\1\\text{\2}</span>", marked)
        return re.sub(r'<a href="(?!https?:)([^"]*)"', address, marked)

    return [
        {"html": html(cell.source, after.exercise)}
        if cell.kind == "markdown"
        else to_run(lesson, cell) | {"checks": CHECK.findall(cell.source)}
        for cell, after in pairwise([*lesson.shown(), Cell("code", "")])
    ]


def _link(lesson: Lesson) -> str:
    return f"#lesson={quote(lesson.name)}"
