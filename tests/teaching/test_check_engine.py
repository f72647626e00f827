"""Right engines pass in any style, and each planted bug is caught and explained."""

import math
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from engine_mutants import ENGINES, fault, load, verdicts

import tinygrad_edu as tg

CLOSURES = """
import math

class Value:
    def __init__(self, data, parents=()):
        self.data = data
        self.grad = 0.0
        self.parents = parents
        self.rule = lambda: None

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data + other.data, (self, other))
        def rule():
            self.grad += out.grad
            other.grad += out.grad
        out.rule = rule
        return out

    def __mul__(self, factor):
        factor = factor if isinstance(factor, Value) else Value(factor)
        out = Value(self.data * factor.data, (self, factor))
        def rule():
            self.grad += factor.data * out.grad
            factor.grad += self.data * out.grad
        out.rule = rule
        return out

    def __pow__(self, n):
        out = Value(self.data**n, (self,))
        def rule():
            self.grad += n * self.data ** (n - 1) * out.grad
        out.rule = rule
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,))
        def rule():
            self.grad += (1 - out.data**2) * out.grad
        out.rule = rule  # of tanh
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,))
        def rule():
            self.grad += (self.data > 0) * out.grad
        out.rule = rule
        return out

    def __neg__(self): return self * -1
    def __sub__(self, other): return self + -other
    def __truediv__(self, other): return self * other**-1
    def __radd__(self, other): return self + other
    def __rmul__(self, other): return self * other
    def __rsub__(self, other): return -self + other
    def __rtruediv__(self, other): return self**-1 * other

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for parent in node.parents: visit(parent)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            node.rule()
"""


def engine(old="", new=""):
    assert not old or CLOSURES.count(old) == 1
    scope = {}
    exec(compile(CLOSURES.replace(old, new), "student.py", "exec"), scope)
    return scope["Value"]


VISIT = "for parent in node.parents: visit(parent)"
RELU = "self.grad += (self.data > 0) * out.grad"
START = "(self):\n        order, seen = [], set()"
ABS = """def __abs__(self):
        out = Value(abs(self.data), (self,))
        out.rule = lambda: setattr(self, "grad", self.grad + out.grad)
        return out
    def __neg__"""
BUGS = [
    ("other.grad += out", "other.grad = out", "adding", "a + a"),
    ("self.grad += out.grad", "self.grad = out.grad", "adding", "(a + b) + (a + b)"),
    ("self.grad += (1 -", "self.grad = (1 -", "adding", "a.tanh() + a.tanh()"),
    ("reversed(order)", "order", "order", "(a + b) + c"),
    ("seen.add(node)", "pass", "order", "h = a * b; h + h"),
    (VISIT, "order.insert(0, node); [visit(p) for p in node.parents]; return", "order", None),
    ("self.grad = 1.0", "pass", "seed", "a + b"),
    ("self.grad = 0.0", "self.grad = 1.0", "start", "a + b"),
    ("+= factor.data * out.grad", "+= self.data * out.grad", "rule", "a * b"),
    ("+= factor.data * out.grad", "+= factor.data", "upstream", "(a * b) * c"),
    ("other.grad += out.grad", "other.grad += 1", "upstream", "(a + b) * c"),
    ("(n - 1)", "n", "rule", "a ** 3"),
    ("n * self.data ** (n - 1)", "n * abs(self.data) ** (n - 1)", "rule", "a ** 2"),
    ("1 - out.data**2", "1 - self.data**2", "rule", "a.tanh()"),
    ("(1 - out.data**2) * out.grad", "1 - out.data**2 * out.grad", "upstream", "a.tanh() * c"),
    ("(self.data > 0)", "(out.data >= 0)", "rule", "a.relu()"),
    ("out.rule = rule  # of tanh", "pass", "no_rule", "a.tanh()"),
    ("math.tanh(self.data), (self,)", "math.tanh(self.data)", "inputs", "(a * c).tanh()"),
    ("(self, factor))", "(self,))", "inputs", "c * (a * b)"),
    ("max(self.data, 0.0)", "abs(self.data)", "forward", "a.relu()"),
    ("def __rmul__", "def unused", "reflected", "2 * a"),
    ("def __radd__", "def unused", "reflected", "2 + a"),
    ("return -self + other", "return self - other", "reflected", "2 - a"),
    ("self**-1 * other", "self / other", "reflected", "2 / a"),
    ("factor if isinstance(factor, Value) else Value(factor)", "factor", "number", "a * 2"),
    ("node not in seen", "node.data not in [x.data for x in seen]", "equal", None),
    ("math.tanh(self.data)", "math.tanh(self)", "error", "a.tanh()"),
    (START, "(self, order=[], seen=set()):", "default", "a + b"),
    (START, "(self, seen=set()):\n        order = []", "default", "a + b"),
    ("[], set()", "globals().setdefault('order', []), set()", "passes", "a + b"),
    (RELU, "self.grad += (self.data > 0) * max(out.grad, 0)", "sign", "a.relu() * c"),
    (RELU, "self.grad = (self.data > 0) * (self.grad + out.grad)", "adding", "a.relu() + a"),
    ("self.grad += n", "self.grad = (n != 2) * self.grad + n", "adding", "(a ** 2) + (a ** 2)"),
    ("def __neg__", ABS, "rule", "abs(a)"),
    ("max(self.data, 0.0)", "min(max(self.data, 0.0), 6)", "forward", "a.relu()"),
    ("node.rule()", "node.rule()\n            if not node.grad: break", "order", None),
    ("return -self + other", "return -self + othr", "reflected", "2 - a"),
    ("return -self + other", "return other - self", "reflected", "2 - a"),
    ("return self**-1 * other", "return self**-1 * other.data", "reflected", "2 / a"),
    ("return self + -other", "return self + other.__neg__() + 0 * other.data", "number", "a - 2"),
    ("self.data**n,", "self.data**n if n > 0 else self.inverse,", "error", "a ** -1"),
]


@pytest.mark.parametrize(("old", "new", "cause", "expression"), BUGS)
def test_a_planted_bug_is_caught_and_named(old, new, cause, expression):
    report = tg.check_engine(engine(old, new))
    assert (report.passed, report.cause) == (False, cause)
    assert expression in (None, report.expression)


def test_the_report_has_code_to_paste_and_both_numbers():
    text = str(tg.check_engine(engine("other.grad += out", "other.grad = out")))
    assert "    a = Value(0.5)\n    L = a + a\n    L.backward()" in text
    assert "a.grad should be 2, but your engine gives 1." in text
    assert "+=" in text
    assert "in tanh, line 37" in str(tg.check_engine(engine("tanh(self.data)", "tanh(self)")))


def test_the_code_for_several_passes_can_be_pasted():
    faulty = engine("[], set()", "globals().setdefault('order', []), set()")
    _, code, seen, _ = str(tg.check_engine(faulty)).split("\n\n")
    exec(textwrap.dedent(code), scope := {"Value": engine()})
    assert code.count("L.backward()") == 3
    assert seen.startswith(f"a.grad should be {scope['a'].grad:g},")


@pytest.mark.skipif(sys.gettrace() is not None, reason="a debugger is left in charge")
def test_a_loop_that_never_ends_is_stopped():
    report = tg.check_engine(engine("for node in reversed(order):", "while node := order[-1]:"))
    assert report.cause == "error"
    assert "in backward, line" in str(report) and "Does this loop ever end?" in str(report)
    assert sys.gettrace() is None


class Recursive:
    """It pushes a share down each path, needs a seed, and takes no plain numbers."""

    def __init__(self, value, slopes=()):
        self.value, self.gradient, self.slopes = value, None, slopes

    def __add__(self, other):
        return Recursive(self.value + other.value, [(self, 1), (other, 1)])

    def __mul__(self, other):
        return Recursive(self.value * other.value, [(self, other.value), (other, self.value)])

    def log(self):
        return Recursive(math.log(self.value), [(self, 1 / self.value)])

    def exp(self):
        raise NotImplementedError

    def backprop(self, seed):
        self.gradient = (self.gradient or 0) + seed
        for source, slope in self.slopes:
            source.backprop(seed * slope)


class Taped:
    """One tape, NumPy's float32, and tracking only on request."""

    tape = []  # noqa: RUF012

    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad = np.array([data], np.float32), requires_grad
        self.grad = np.zeros(1, np.float32)

    def __mul__(self, other):
        out = Taped(self.data[0] * other.data[0], True)
        self.tape += [(out, self, other.data), (out, other, self.data)]
        return out

    def backward(self):
        self.grad += 1
        while Taped.tape:
            out, source, slope = Taped.tape.pop()
            source.grad += source.requires_grad * slope * out.grad


def test_right_engines_pass_in_any_style():
    assert tg.check_engine(engine()).tested == [
        "+",
        "*",
        "negation",
        "**",
        "-",
        "/",
        "tanh",
        "relu",
    ]
    assert tg.check_engine(Recursive).tested == ["+", "*", "log"]
    in_a_set = engine("self.parents = parents", "self.parents = set(parents)")
    for right in (engine(), in_a_set, Recursive, Taped, tg.Value, lambda x: Recursive(x)):
        assert (report := tg.check_engine(right)).passed, report


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.grad = 1.0", "for node in order: node.grad = 0.0\n        self.grad = 1.0"),
        (START, "(self, order=[], seen=set()):\n        order.clear(); seen.clear()"),
        ("def __pow__(self, n):", "def __pow__(self, n):\n        assert n in (3, 2, -1)"),
        ("return -self + other", "return NotImplemented"),
        ("return -self + other", "raise TypeError('put the node first')"),
    ],
)
def test_a_choice_is_no_bug(old, new):
    assert (report := tg.check_engine(engine(old, new))).passed, report


def test_an_engine_with_radd_must_take_numbers():
    class Forgetful(Recursive):
        __radd__ = Recursive.__add__

    assert tg.check_engine(Forgetful).cause == "number"


@pytest.mark.parametrize("name", ENGINES)
def test_mutants_are_caught(name):
    """A sample of them. `python tests/engine_mutants.py` tries them all."""
    right = ENGINES[name].read_text("utf-8")
    assert fault(right, name, 50) is None and tg.check_engine(load(right)).passed
    faulty = [(what, report) for what, found, report in verdicts(name, 47, 50) if found]
    assert len(faulty) >= 5
    assert [what for what, report in faulty if report.passed] == []


def test_micrograd_passes():
    assert tg.check_engine(pytest.importorskip("micrograd.engine").Value).passed


def test_what_an_engine_may_lack_is_said():
    report = tg.check_engine(engine("def __rsub__", "def unused"))
    assert report.passed
    assert "It does not take a ** b and 2 - a" in " ".join(str(report).split())


def test_nothing_passes_for_want_of_ops():
    class Bare:
        def __init__(self, data):
            self.data = data

    assert not any(tg.check_engine(x).passed for x in (Bare, float, object, lambda x: None))
    assert "backward" in str(tg.check_engine(engine("def backward", "def unused")))
    with pytest.raises(TypeError, match="the class itself"):
        tg.check_engine(Recursive(2.0))


def test_marking_and_checking_need_no_large_library():
    code = """
import sys, tinygrad_edu as tg
w = tg.Value(2.0)
str(tg.mark(w * w, {w: 2})), tg.check_engine(tg.Value)
assert not {"pandas", "scipy", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
