"""The Mark tab: reading what a class handed in, and turning the checks' replies into marks.

No student's code runs in this Python. static/mark.js takes the cells that `plan` gives for each
hand-in to a fresh one, and brings back what checking.py replied. Those replies are only ever text.
"""

import base64
import io
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from ..teaching.course import Lesson
from ..text import counted, csv_text, for_excel, printable, quoted
from ..viz.explorer.markup import Html, join, tag
from .checking import to_run

File = dict[str, str]  # its name and its text
Run = list[tuple[dict[str, Any], dict[str, Any]]]  # each cell that was tried, and the reply to it
LONGEST_REMARK = 2000
ENDINGS = {
    "stopped": "It ran past the time limit.",
    "full": "It ran out of memory.",
    "error": "It brought Python to an end.",
}


@dataclass
class Submission:
    file: str
    name: str = ""
    answers: dict[str, str] = field(default_factory=dict)  # empty if it is not to be marked
    note: str = ""  # for the teacher
    marks: dict[str, float] = field(default_factory=dict)
    feedback: str = ""


lesson: Lesson
submissions: list[Submission] = []


def plan(source: File, files: list[File]) -> dict[str, Any]:
    """The cells to run: first with the lesson's own solutions, and then for each hand-in."""
    global lesson
    if not source["name"].endswith(".py"):
        raise ValueError(f"{source['name']} is not a lesson's source. Choose its .py file.")
    lesson = Lesson(PurePath(source["name"]).stem, source["text"])
    submissions[:] = sorted(map(_read, files), key=lambda x: (x.name.casefold(), len(x.file)))
    namesakes = defaultdict(list)
    for each in filter(lambda x: x.answers, submissions):
        namesakes[each.name.casefold()].append(each)
    for first, *others in namesakes.values():
        for other in others:
            if other.answers == first.answers:
                other.answers, other.note = {}, f"Not marked again: the same as {first.file}."
            else:
                first.note = other.note = "Another file has this name, with other answers. Choose."
    jobs = [_cells(each.answers) for each in submissions if each.answers]
    return {"trial": _cells(lesson.solutions), "jobs": jobs}


def _read(file: File) -> Submission:
    """Only the answers are taken. A notebook goes by the name of its file."""
    called = printable(file["name"], 200)
    try:
        saved = json.loads(file["text"])
        if "cells" in saved:
            saved = {"name": PurePath(called).stem} | _from_notebook(saved)
        name, meant_for = printable(" ".join(saved["name"].split()), 100), saved["lesson"]
        answers = {x: str(text) for x, text in saved["answers"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        why = "it is damaged, or over 50 MB, or is neither a notebook nor a file from Hand in"
        return Submission(called, note=f"Not marked: {why}.")
    if meant_for != lesson.name:
        return Submission(called, name, note=f"Not marked: it is for lesson {quoted(meant_for)}.")
    answers = {x: answers[x] for x in lesson.exercises if x in answers}
    note = "" if answers else "Not marked: it has none of this lesson's answer cells."
    return Submission(called, name, answers, note)


def _from_notebook(notebook: Any) -> dict[str, Any]:
    """A cell that was split or copied keeps its title. Release 0.2.0 did not name the lesson."""
    parts = defaultdict(list)
    for cell in notebook["cells"]:
        word, _, exercise = str(cell["metadata"].get("title")).partition(" ")
        if word == "Answer" and cell["cell_type"] == "code":
            parts[exercise].append("".join(cell["source"]))
    answers = {exercise: "\n".join(texts) for exercise, texts in parts.items()}
    return {"lesson": notebook["metadata"].get("lesson", lesson.name), "answers": answers}


def _cells(answers: dict[str, str]) -> list[dict[str, Any]]:
    found, number = [], 0
    for cell in (x for x in lesson.cells if x.kind not in ("markdown", "solution")):
        if cell.kind == "answer":
            cell = replace(cell, source=answers.get(cell.exercise, cell.source))
        number += cell.kind != "hidden"
        # An error quotes the lines of any "cell", which a hidden check's must not be.
        name = "a hidden check" if cell.kind == "hidden" else f"cell {number}"
        found.append(to_run(lesson, cell) | {"name": name})
    return found


def _faults(run: Run) -> dict[str, list[str]]:
    """What went wrong in each exercise that failed. The lesson's own cells are under ""."""
    faults, asides, checked = defaultdict(list), {}, set()
    for cell, reply in run:
        exercise, trouble = cell["exercise"], _ending(reply) or str(reply.get("raised", ""))
        if cell["kind"] == "answer":  # the checks decide, since a stray last line does no harm
            asides[exercise] = trouble and f"Your cell failed. {trouble}"
            continue
        log = reply.get("log", [])
        checked |= {x for x, *_ in log} | ({exercise} if cell["kind"] == "hidden" else set())
        found = [(x, remark) for x, verdict, remark in log if verdict != "passed"]
        for name, remark in found + [(exercise, trouble)] * bool(trouble):
            for line in cell["source"].splitlines() if cell["kind"] == "hidden" else ():
                remark = remark.replace(f"`{line.strip()}`", "It")
            faults[name].append(f"In {cell['name']}: {remark}")
    for exercise in lesson.exercises:
        if exercise in faults or exercise not in checked:
            said = [asides.get(exercise), *faults[exercise]]
            faults[exercise] = [x[:LONGEST_REMARK] for x in said if x] or ["No check ran."]
    return faults


def _ending(reply: dict[str, Any]) -> str:
    """Why the cell's Python had to be given up, if it was."""
    return next((words for key, words in ENDINGS.items() if reply.get(key)), "")


def judge_trial(run: Run) -> dict[str, str]:
    """A check that fails the teacher's own solution would fail the whole class."""
    for exercise, faults in _faults(run).items():
        if exercise in lesson.solutions or not exercise:
            what = f"Your own solution to {exercise}" if exercise else "The lesson's own code"
            raise ValueError(f"{what} fails, so nothing was marked. " + "\n".join(faults))
    return {}


def report(runs: list[Run]) -> dict[str, str]:
    """`runs` has one for each of the plan's jobs."""
    for each, run in zip([x for x in submissions if x.answers], runs, strict=True):
        try:
            _mark(each, run)
        except (ValueError, TypeError):  # checking.py never sent such a reply
            each.marks, each.note = {}, "Not marked: its code interfered with the marking."
    rows = [["name", "mark", "out of", *lesson.exercises, "note", "file"]]
    shown, archive = [], io.BytesIO()
    with zipfile.ZipFile(archive, "w") as feedback:
        for number, each in enumerate(submissions, 1):
            numbers = [sum(each.marks.values()), sum(lesson.points.values()), *each.marks.values()]
            written = [f"{x:g}" for x in numbers] if each.marks else [""] * (len(rows[0]) - 3)
            rows.append([each.name, *written, each.note, each.file])
            score = " out of ".join(filter(None, written[:2]))
            if each.marks:
                stem = re.sub(r"\W+", " ", each.name).strip()
                text = f"{each.name}\n{lesson.title}: {score}\n{each.feedback}\n"
                feedback.writestr(f"{number:02} {stem}.txt", for_excel(text))
            heading = tag("b", each.name or each.file), f" {score} ", tag("small", each.note)
            details = tag("pre", f"From {each.file}\n{each.feedback}")
            shown.append(tag("details.ruled", tag("summary", *heading), details))
    said = f"The lesson runs, and its {counted(len(lesson.solutions), 'solution')} passed. "
    said += f"Marked {sum(bool(x.marks) for x in submissions)} of {counted(len(shown), 'file')}."
    table = _download("marks.csv", for_excel(csv_text(rows)))
    saving = tag("p", "Save ", table, " and ", _download("feedback.zip", archive.getvalue()), ".")
    return {"html": join([tag("p", said), *([saving, *shown] if shown else [])])}


def _mark(submission: Submission, run: Run) -> None:
    faults, notes = _faults(run), [submission.note]
    lines = faults.get("", [])
    for name, points in lesson.points.items():
        if name not in submission.answers:
            faults[name] = ["Its answer cell is not in the file."]
            notes.append(f"{name}: {faults[name][0]}")
        earned = submission.marks[name] = 0 if name in faults else points
        lines += ["", f"Exercise {name}: {earned:g} out of {points:g}", *faults.get(name, []), ""]
        lines += [f"    {line}" for line in submission.answers.get(name, "").splitlines()]
    notes += [f"{x['exercise'] or x['name']}: {why}" for x, reply in run if (why := _ending(reply))]
    submission.note = " ".join(notes).strip()
    submission.feedback = "\n".join(lines).encode(errors="replace").decode()  # half of an emoji


def _download(name: str, content: bytes) -> Html:
    address = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    return tag("a", name, download=name, href=address)
