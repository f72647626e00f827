"""`check_engine`: find the first case that fails, and say what probably causes it."""

import inspect
import math
import textwrap
import traceback
from dataclasses import dataclass, field

from ...engine import NonFiniteError, Value
from ...text import for_stdout, format_number, joined, printable
from .cases import OPERATORS, POINTS, Case, Point, cases, forms_of, inputs_of, program
from .running import Engine, gradient_of, leaf, refusal, results, value_of

REPEATS = 8  # an engine that keeps a node's inputs in a set visits them in another order each time

CAUSES = {
    "forward": "The forward pass of {op} computes the wrong value.",
    "changes_input": "{op} changes one of its inputs. It should make a new node.",
    "start": "A new node's gradient should start at 0.",
    "seed": "No gradient arrives at all. backward() should set the result's own gradient to 1, and "
    "then run the rule of each node, the result's too.",
    "no_rule": "No gradient gets through {op}. The node that it makes should keep its rule, and "
    "the rule should give each input a share.",
    "rule": "The rule of {op} is wrong.",
    "upstream": "The rule of {op} should multiply its local slope by the gradient of its result.",
    "inputs": "The pass stops at {op}. The node that it makes should record all of its inputs.",
    "adding": "= where there should be +=, as the rule of {op} hands on its share. A node that is "
    "used twice gets two shares, and they add up.",
    "order": "The order of the pass. Each node's rule must run exactly once, after the rules of "
    "all the nodes that use it. Sort the graph so, and start from the result.",
    "equal": "Two nodes that hold the same number are taken for one. Tell nodes apart by identity.",
    "number": "{op} does not handle a plain number. Wrap the number in a node first.",
    "reflected": "The reflected operator {method} is missing or wrong. Python calls it when the "
    "number is on the left, and `self` is then the operand on the right.",
}


@dataclass(repr=False)
class EngineReport:
    """Print it. `expression` is the smallest that fails; `cause` is in `CAUSES`, or is "error"."""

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
        if not self.passed:
            return for_stdout(self.story)
        text = f"Your engine passed. It was tried on {joined(self.tested, 40)}."
        if self.missing:
            text += f" It does not take {joined(self.missing, 40)}, which you could add."
        return textwrap.fill(text, 88)

    __repr__ = __str__


def check_engine(engine: Engine) -> EngineReport:
    """Test a class like micrograd's `Value`, with `.data`, `.grad` and `.backward()`."""
    if not callable(engine):
        raise TypeError("Give the class itself, as in check_engine(Value), not one of its nodes.")
    try:
        value_of(sample := leaf(engine, 2.0))
    except Exception as error:  # it is the student's code, so it may raise anything
        story = f"{_described(error)}\nCalled with 2.0, it should give a node whose .data is 2.0."
        return EngineReport(cause="error", story=story)
    forms = {
        op: form
        for op, form in forms_of(sample).items()
        if not isinstance(refusal(engine, form.format("a", "b")), NotImplementedError)
    }
    if not forms:
        return EngineReport(cause="error", story="Your engine has no ops yet. Start with __add__.")

    report = EngineReport(tested=list(forms))
    for case in cases(forms, takes_numbers=not all(refusal(engine, f"a {op} 2") for op in "+*")):
        if case.optional and refusal(engine, case.code):
            report.missing.append(case.code)
            continue
        for point in list(case.points) * (REPEATS if case.cause == "order" else 1):
            if failure := _failure(engine, case, point):
                report.expression, report.cause = case.code, failure[0]
                report.story = _story(engine, case, point, *failure)
                return report
    return report


def _failure(engine: Engine, case: Case, point: Point) -> tuple[str, str] | None:
    """The likely cause, and what was seen."""
    try:
        right = results(Value, case.code, point)
    except NonFiniteError:  # such as the log of a negative number
        return None
    if not all(map(math.isfinite, right.values())):
        return None
    try:
        found = results(engine, case.code, point)
    except Exception as error:
        return case.cause if case.cause in ("number", "reflected") else "error", _described(error)
    for name in right:
        if not math.isclose(found[name], right[name], rel_tol=1e-4, abs_tol=1e-6):
            gives, should = (format_number(x[name], digits=5) for x in (found, right))
            seen = f"{name} should be {should}, but your engine gives {gives}."
            return _cause(engine, case, point, name, found[name]), seen
    return None


def _cause(engine: Engine, case: Case, point: Point, name: str, found: float) -> str:
    def reaches_a(code: str) -> bool:
        try:
            return results(engine, code, POINTS[0])["a.grad"] != 0
        except Exception:
            return False

    if case.cause == "reflected":
        return case.cause
    if name.endswith(".data"):
        return "forward" if name == "L.data" else "changes_input"
    if gradient_of(leaf(engine, 2.0)):
        return "start"
    if case.cause == "rule" and found == 0 and point == POINTS[0]:
        return "no_rule" if reaches_a("a + b") or reaches_a("a * b") else "seed"
    if case.cause == "inputs" and found != 0:
        return "upstream" if case.op == "*" else "order" if case.op == "+" else "rule"
    if case.cause == "inputs" and not (reaches_a("a + b + c") or reaches_a("a * b * c")):
        return "order"
    return case.cause


def _story(engine: Engine, case: Case, point: Point, cause: str, seen: str) -> str:
    name = engine.__name__ if inspect.isclass(engine) else "Value"
    lines = [f"{x} = {name}({number})" for x, number in inputs_of(case.code, point).items()]
    code = textwrap.indent("\n".join([*lines, program(case.code), "L.backward()"]), "    ")
    parts = ["Your engine fails on this:", code, seen]
    if cause in CAUSES:
        method = f"__r{OPERATORS[case.op][0]}__" if case.op in OPERATORS else ""
        why = CAUSES[cause].format(op=case.op or "an op", method=method)
        parts.append(textwrap.fill(f"Likely cause: {why}", 88))
    return "\n\n".join(parts)


def _described(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_theirs = frame.filename != "<string>" and "engine_check" not in frame.filename
    where = f" in {frame.name}, line {frame.lineno}" if is_theirs else ""
    return f"Your engine raises {type(error).__name__}{where}: {printable(str(error), 200)}"
