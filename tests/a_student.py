"""A way through a lesson, which the tests follow in a notebook, in a browser and on other seeds.

tests/lessons/lesson_NN.py holds what to expect of a lesson:

    CLAIMS      what its text says of a result: words that are printed, or a pattern and the range
                of its number
    MISTAKES    for each exercise: a part of its solution, what a student might write in its place,
                and words of the hint that they should get
    UNPRINTED   code that runs after the lesson, and asserts what it says of a picture or a trial
    OTHER_WAYS  right answers that are unlike the solution
"""

import json
import re
import runpy
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).with_name("lessons")
RELEASED = json.loads((FOLDER / "solutions_of_0.2.0.json").read_text("utf-8"))

# This goes before an answer, so that its check's "fresh" inputs are the same in every run.
SEEDING = """\
import numpy, tinygrad_edu.teaching.exercises
tinygrad_edu.teaching.exercises.fresh.bit_generator.state = numpy.random.PCG64({}).state
"""


@dataclass
class Attempt:
    what: str
    source: str
    verdict: str
    hint: str = ""

    def assert_got(self, printed):
        printed = " ".join(printed.split())
        said = f"{self.what} should get {self.verdict!r} and {self.hint!r}, but got {printed!r}"
        assert re.findall(r"Exercise \w+: ([a-z ]+)\.", printed) == [self.verdict], said
        assert self.hint in printed, said


def expected_of(lesson):
    return runpy.run_path(str(FOLDER / f"lesson_{lesson.name[:2]}.py"))


def attempts(lesson, answer):
    """The cell as it is given, each mistake, each other right answer, and last the solution."""
    name, expected = answer.exercise, expected_of(lesson)
    solution = lesson.solutions[name]
    is_blank = re.search(r"(?m)raise NotImplementedError|[=:] \.\.\.", answer.source)
    yield Attempt(f"{name}, untouched", answer.source, "not started" if is_blank else "not yet")
    assert expected["MISTAKES"][name]
    for right, wrong, hint in expected["MISTAKES"][name]:
        assert hint and right in solution + "\n", f"The solution of {name} has no {right!r}"
        mistaken = (solution + "\n").replace(right, wrong)
        yield Attempt(f"{name} with {wrong!r} for {right!r}", mistaken, "not yet", hint)
    if RELEASED.get(name, solution) != solution:
        yield Attempt(f"{name}, as release 0.2.0 solved it", RELEASED[name], "passed")
    for source in expected.get("OTHER_WAYS", {}).get(name, []):
        yield Attempt(f"{name}, another way", source, "passed")
    yield Attempt(f"{name}, solved", solution, "passed")


def steps(lesson, only_solutions=False, seed=0):
    """Each piece of code to run, in order, with its attempt if it is an answer and its check."""
    checks = {cell.exercise: cell.source for cell in lesson.cells if cell.kind == "check"}
    for cell in lesson.shown():
        if cell.kind == "code":
            yield cell.source, None
        elif cell.kind == "answer":
            for attempt in list(attempts(lesson, cell))[-1 if only_solutions else 0 :]:
                yield f"{SEEDING.format(seed)}{attempt.source}\n\n{checks[cell.exercise]}", attempt


def broken_claims(lesson, printed):
    printed = " ".join(printed.split())
    broken = []
    for claim in expected_of(lesson)["CLAIMS"]:
        if isinstance(claim, str):
            broken += [] if claim in printed else [claim]
        elif not (found := re.search(claim[0], printed)):
            broken.append(claim)
        elif not claim[1] <= float(found[1]) <= claim[2]:
            broken.append((*claim, found[1]))
    return broken


def with_seed(source, seed):
    return re.sub(r"(?m)^SEED = 0\b", f"SEED = {seed}", source)
