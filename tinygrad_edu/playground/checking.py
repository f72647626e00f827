"""Running one cell of a lesson, in the Python that a student's code is given.

The Course tab and the Mark tab both come here, so what passes in one passes in the other.
"""

from contextlib import nullcontext
from typing import Any

from ..teaching import exercises
from ..teaching.course import Cell, Lesson
from . import code

CHECKS = {x: getattr(exercises, x) for x in ("exercise", "expect", "expect_close", "no_autodiff")}
scopes: dict[int, dict[str, Any]] = {}  # the variables, as the cell in each place found them


def to_run(lesson: Lesson, cell: Cell) -> dict[str, Any]:
    """The arguments of `run`. A number in an answer is worked out before any check sees it, so
    where a check forbids the engine's gradients, the answer's own cell is held to that too."""
    by_hand = cell.kind == "answer" and cell.exercise in lesson.by_hand
    return {"source": cell.source, "kind": cell.kind, "exercise": cell.exercise, "by_hand": by_hand}


def rewind(place: int) -> None:
    """So that a cell which runs again sees nothing that it, or a cell below it, has named since."""
    for later in [each for each in scopes if each > place]:
        del scopes[later]
    found = scopes.setdefault(place, dict(code.scope))
    code.scope.clear()
    code.scope.update(found)


def run(
    send: code.Send, source: str, name: str, kind: str = "", by_hand: bool = False, **_: str
) -> dict[str, Any]:
    errors = []

    def noting(form: str, text: str) -> None:
        if form == "error":
            text = text.replace(f"{exercises.__name__}.NotYet: ", "")
            errors.append(text)
        is_verdict = exercises.log and text.startswith(f"Exercise {exercises.log[-1][0]}: ")
        send("verdict" if is_verdict else form, text)

    if kind in ("check", "hidden"):
        code.scope.update(CHECKS)  # in case an answer has taken one of their names
    exercises.log.clear()
    with exercises.no_autodiff() if by_hand else nullcontext():
        reply = code.run(noting, source, name)
    said = "".join([*errors, *(remark for *_, remark in exercises.log)])
    return reply | {"raised": "".join(errors), "log": exercises.log, "full": "MemoryError" in said}
