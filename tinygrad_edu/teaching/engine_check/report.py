"""`check_engine`: find the first case that fails, and say what is known about it."""

import math
import textwrap
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from ...engine import NonFiniteError, Value
from ...text import for_stdout, joined, printable
from . import cases
from .cases import OPERATORS, POINTS, Case, Point, inputs_of, program
from .running import KEPT, Engine, gradient_of, refusal, results, tracking, value_of

# A statement is what the engine was seen to do, in this case and in those that it passed before it.
# Its code is never read, so where the fault might lie is a question.
CAUSES = {
    "forward": "The forward pass computes the wrong value.",
    "changes_input": "The value of an input changes. An op should make a new node.",
    "start": "A new node's gradient should start at 0, and does not.",
    "seed": "No gradient reaches a by + or *. Does backward() set L.grad to 1, and run L's rule?",
    "no_rule": "No gradient gets through {op} to that input. Does the new node keep its rule?",
    "rule": "The value of {op} is right, but not its gradient. What is its local slope here?",
    "upstream": "It is right when c is 1. Does the rule of {op} multiply by its result's gradient?",
    "sign": "It is right when c is positive. What does {op} do with a negative gradient?",
    "inputs": "{op} is right alone, but here no gradient arrives. Does it record all its inputs?",
    "adding": "{op} was right while each node was used once. Does its rule always add, with +=?",
    "order": "Each of these ops is right alone. The order of the pass matters: does each node's "
    "rule run exactly once, after the rules of all the nodes that use it?",
    "passes": "Each pass is right on new leaves. What does a pass leave behind for the next?",
    "default": "A default such as seen=set() is made only once, so every pass shares it.",
    "equal": "It is right with other numbers. Are two nodes with the same number taken for one?",
    "number": "{op} is right for two nodes. Does it wrap a plain number in a node?",
    "reflected": "Python calls {method} for this, with the node as `self`. Is it there, and right?",
}


@dataclass(repr=False)
class EngineReport:
    """Print it. `expression` is the first that fails; `cause` is in `CAUSES`, or is "error"."""

    tested: list[str] = field(default_factory=list)  # the ops that the engine has
    missing: list[str] = field(default_factory=list)  # forms that it refuses, as it may
    expression: str | None = None
    cause: str | None = None
    story: str = ""

    @property
    def passed(self) -> bool:
        return self.cause is None

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        text = f"Your engine passed. It was tried on {joined(self.tested, 40)}."
        if self.missing:
            text += f" It does not take {joined(self.missing, 40)}, which you could add."
        return textwrap.fill(text, 88) if self.passed else for_stdout(self.story)

    __repr__ = __str__


def check_engine(engine: Engine) -> EngineReport:
    """Test a class like micrograd's `Value`, with `.data`, `.grad` and `.backward()`."""
    if not callable(engine):
        raise TypeError("Give the class itself, as in check_engine(Value), not one of its nodes.")
    try:
        value_of((engine := tracking(engine))(2.0))
    except Exception as error:  # it is the student's code, so it may raise anything
        story = f"{_described(error)}\nCalled with 2.0, it should give a node whose .data is 2.0."
        return EngineReport(cause="error", story=story)
    for case in _cases_for(engine, report := EngineReport()):
        for point in case.points:
            if failure := _failure(engine, case, point):
                report.expression, report.cause = case.code, failure[0]
                report.story = _story(engine, case, point, *failure)
                return report
    if not report.tested:
        return EngineReport(cause="error", story="Your engine has no ops yet. Start with __add__.")
    return report


def _cases_for(engine: Engine, report: EngineReport) -> Iterator[Case]:
    """The cases for what an engine has. The report is told what that is."""
    forms = cases.forms_of(node := engine(2.0))
    errors = {op: refusal(engine, form.format("a", "b")) for op, form in forms.items()}
    report.tested = [op for op in forms if not isinstance(errors[op], NotImplementedError)]
    yield from cases.cases_of_the_pass(basic := [op for op in "+*" if op in report.tested])
    takes_numbers = not all(refusal(engine, x) for x in ("a + 2", "a * 2", "2 + a", "2 * a"))
    for op in report.tested:
        yield from () if op in basic else cases.cases_of(op, forms[op], "rule", basic)
        for form, cause in cases.other_forms(op, node, takes_numbers).items():
            if op not in basic and refusal(engine, code := form.format("a", "b")):
                report.missing.append(code)
            else:
                yield from cases.cases_of(op, form, cause, basic)


@cache
def _ours(*passes: str, **point: float) -> dict[str, float]:
    """The right results. There are none for the log of a negative number, say."""
    with suppress(NonFiniteError):
        right = results(Value, point, *passes)
        return right if all(map(math.isfinite, right.values())) else {}
    return {}


def _failure(engine: Engine, case: Case, point: Point) -> tuple[str, str] | None:
    """The cause, and what was seen."""
    # A pass may add to the gradients that it finds, as ours does, or start them afresh.
    right, afresh = _ours(*case.earlier, case.code, **point), _ours(case.code, **point)
    try:
        found = results(engine, point, *case.earlier, case.code) if right else {}
    except Exception as error:
        return case.cause if case.cause in ("number", "reflected") else "error", _described(error)
    for name, got in found.items():
        if not any(math.isclose(got, x[name], rel_tol=1e-4, abs_tol=1e-6) for x in (right, afresh)):
            seen = f"{name} should be {right[name]:z.5g}, but your engine gives {got:z.5g}."
            return _cause(engine, case, point, name, got), seen
    return None


def _cause(engine: Engine, case: Case, point: Point, name: str, found: float) -> str:
    def reaches_a(code: str) -> bool:
        with suppress(Exception):
            return results(engine, POINTS[0], code)["a.grad"] != 0
        return False

    if not name.endswith(".grad") and case.cause != "reflected":
        return {KEPT: "default", "L.data": "forward"}.get(name, "changes_input")
    if gradient_of(engine(2.0)):
        return "start"
    if case.cause == "rule" and found == 0 and point == case.points[0]:
        return "no_rule" if reaches_a("a + b") or reaches_a("a * b") else "seed"
    if case.cause == "inputs" and (found or not (reaches_a("a + b + c") or reaches_a("a * b * c"))):
        return "order"
    return case.cause


def _story(engine: Engine, case: Case, point: Point, cause: str, seen: str) -> str:
    name = type(engine(2.0)).__name__
    lines = [f"{x} = {name}({number})" for x, number in inputs_of(case.code, point).items()]
    lines += [f"{program(code)}\nL.backward()" for code in (*case.earlier, case.code)]
    method = f"__r{OPERATORS[case.op][0]}__" if case.op in OPERATORS else ""
    why = textwrap.fill(CAUSES.get(cause, "").format(op=case.op, method=method), 88)
    code = textwrap.indent("\n".join(lines), "    ")
    return f"Your engine fails on this:\n\n{code}\n\n{seen}\n\n{why}".strip()


def _described(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [x for x in frames if x.filename != "<case>" and "engine_check" not in x.filename]
    where = f" in {theirs[-1].name}, line {theirs[-1].lineno}" if theirs else ""
    return f"Your engine raises {type(error).__name__}{where}: {printable(str(error), 200)}"
