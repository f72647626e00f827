"""The expressions that an engine is tried on.

Each is a line or two of Python, which runs on both engines. They come simplest first, and each adds
one thing to those before it. So the first to fail shows what the engine cannot do, and the report
says so. That makes their order matter: see `CAUSES` in report.py.
"""

import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...engine import Value, ops

Point = dict[str, float]

# No two numbers are alike, and none is 1, so that a wrong rule cannot be right by luck.
PAIRS = [(0.5, 3.0), (-0.75, -2.0), (2.5, -0.25), (-1.25, 2.0)]
POINTS = [{"a": a, "b": b, "c": 4.0, "d": 1.75} for a, b in PAIRS]
EDGES = [{"a": a, "b": b} for a, b in [*PAIRS, (21.0, 0.5), (-21.0, 0.5), (3.0, 0.0), (0.0, 3.0)]]
NO_SLOPE_AT_0 = ("a.relu()", "a.abs()", "abs(a)", "a ** b")

# Each op's method, and how it is written. - and / are often built from the ops before them.
OPERATORS = {
    "+": ("add", "{0} + {1}"),
    "*": ("mul", "{0} * {1}"),
    "negation": ("neg", "-{0}"),
    "**": ("pow", "{0} ** 3"),
    "-": ("sub", "{0} - {1}"),
    "/": ("truediv", "{0} / {1}"),
    "abs()": ("abs", "abs({0})"),
}


class Case(NamedTuple):
    code: str  # steps such as "h = a * b; h + h", of which the last gives L
    cause: str  # what it adds to the cases before it
    op: str = ""
    points: Sequence[Point] = POINTS
    earlier: tuple[str, ...] = ()  # the code of earlier passes, on the same leaves


def forms_of(node: object) -> dict[str, str]:
    """The ops that a node has, and how to write each, with {0} and {1} for its inputs."""
    forms = {op: form for op, (name, form) in OPERATORS.items() if hasattr(node, f"__{name}__")}
    for name, op in ops.BUILT_IN.items():
        # Engines may rightly differ on an op with options, and GELU has two usual forms.
        is_plain = op.elementwise and not op.defaults and name not in ("astype", "gelu")
        if is_plain and len(op.rules) == 1 and hasattr(Value, name) and hasattr(node, name):
            forms[name] = f"{{0}}.{name}()"
    return forms


def other_forms(op: str, node: object, takes_numbers: bool) -> dict[str, str]:
    """More ways to write an op, each with its cause. An engine may have other code for each."""
    if op == "**":
        reflected = {"2 ** {0}": "reflected"} if hasattr(node, "__rpow__") else {}
        return {f"{{0}} ** {n}": "rule" for n in ("2", "-1", "0.5", "{1}")} | reflected
    forms = {f"{{0}} {op} 2": "number", f"2 {op} {{0}}": "reflected", f"{{0}} {op} 0.5": "number"}
    return forms if takes_numbers and op in ("+", "*", "-", "/") else {}


def cases_of_the_pass(basic: list[str]) -> Iterator[Case]:
    """+ and *, as far as they are in `basic`. The other ops are tried with their help."""
    for op, company in [("+", ["+"]), ("*", basic), ("+", basic)]:
        yield from cases_of(op, OPERATORS[op][1], "rule", company) if op in basic else ()
    graphs = ["h + h", "h * c + h", "h + h * c", "(h * c + c) * h", "unused = h * c; h + a"]
    for code in [*graphs, *_tangles()] if len(basic) == 2 else ():
        # An engine that keeps a node's inputs in a set visits them in another order each time.
        yield Case(f"h = a * b; {code}", "order", points=_at(c=4.0) + _at(c=0.0))


def cases_of(op: str, form: str, cause: str, basic: list[str]) -> Iterator[Case]:
    """One form of one op: alone, and then in each kind of company."""
    alone = form.format("a", "b")
    term = alone if alone.endswith(")") else f"({alone})"
    yield Case(alone, cause, op, EDGES[:-1] if alone in NO_SLOPE_AT_0 else EDGES)
    if "{1}" in form:
        yield Case(form.format("a", "a"), "adding", op)
    for inner in basic[-1:]:
        step, other = (f"(a {op} b)", "c") if op in basic else (f"(a {inner} c)", "b")
        for inputs in [(step, other), (other, step)][: form.count("{")]:
            yield Case(form.format(*inputs), "inputs", op, _at(c=1.0 if inner == "*" else 4.0))
    # Here the gradient that reaches the op is c.
    for cause, c in [("order", 1.0), ("upstream", 4.0), ("sign", -1.5)] if "*" in basic else ():
        yield Case(f"{term} * c", cause, op, _at(c=c))
    for outer in basic[:1]:
        yield Case(pair := f"{term} {outer} ({form.format('c', 'd')})", "order", op)
        yield Case(pair, "equal", op, [x | {"c": x["a"], "d": x["b"]} for x in POINTS])
        # The outer op's rule runs first, so the input holds a share when this op's rule runs.
        for again in [term, *inputs_of(alone, POINTS[0])]:
            yield Case(f"{term} {outer} {again}", "adding", op)
        yield Case(alone, "passes", op, earlier=(f"{term} {outer} {term}", alone))


def _at(c: float) -> list[Point]:
    return [point | {"c": c} for point in POINTS]


def _tangles() -> Iterator[str]:
    """Graphs in which a step may use any earlier one, from the smallest up."""
    chance = random.Random(0)
    for size in sorted([2, 3, 4, 5] * 6):
        names, steps = ["a", "h"], []
        for name in "ijklm"[:size]:
            left, right = chance.sample([names[-1], chance.choice(names)], 2)
            steps.append(f"{name} = {left} {chance.choice('++*')} {right}")
            names.append(name)
        yield "; ".join(steps).replace(f"{name} = ", "")


def inputs_of(code: str, point: Point) -> Point:
    return {name: number for name, number in point.items() if name in re.findall(r"\w+", code)}


def program(code: str) -> str:
    *steps, last = code.split("; ")
    return "\n".join([*steps, f"L = {last}"])
