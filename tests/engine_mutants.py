"""How many of the mutants of a right engine `check_engine` catches.

    python tests/engine_mutants.py [ENGINE...]

A mutant has one change to the syntax tree of an engine in teaching/engines. Whether it changes any
result is decided without `check_engine`: by random programs, against finite differences.
"""

import ast
import copy
import math
import random
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import tinygrad_edu as tg

ENGINES = {x.stem: x for x in sorted(Path(__file__).parent.glob("teaching/engines/*.py"))}

OPPOSITES = {
    ast.Add: [ast.Sub, ast.Mult], ast.Sub: [ast.Add], ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv], ast.Pow: [ast.Mult], ast.And: [ast.Or], ast.Or: [ast.And],
    ast.Gt: [ast.GtE, ast.Lt], ast.GtE: [ast.Gt, ast.Lt], ast.Lt: [ast.LtE, ast.Gt],
    ast.Eq: [ast.NotEq, ast.GtE], ast.In: [ast.NotIn], ast.NotIn: [ast.In], ast.Is: [ast.IsNot],
}  # fmt: skip
MIXED_UP = {"data": "grad", "grad": "data", "value": "gradient", "gradient": "value"}


def edited(node, **fields):
    vars(node := copy.copy(node)).update(fields)
    return node


def replacements(node, other_name):
    """What might have been written in place of a node."""
    match node:
        case ast.BinOp(left, op, right):
            yield from (edited(node, op=new()) for new in OPPOSITES.get(type(op), ()))
            yield from (left, right, edited(node, left=right, right=left))
        case ast.BoolOp(op, values):
            yield from (*values, edited(node, op=OPPOSITES[type(op)][0]()))
        case ast.Compare(_, [op]):
            yield from (edited(node, ops=[new()]) for new in OPPOSITES.get(type(op), ()))
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Constant(int() | float() as number):
            yield from (ast.Constant(number + 1), ast.Constant(number - 1))
        case ast.If() | ast.IfExp() | ast.While():
            yield from (edited(node, test=ast.Constant(x)) for x in (True, False))
        case ast.AugAssign(target, op, value):
            yield from (edited(node, op=new()) for new in OPPOSITES[type(op)])
            yield ast.Assign([target], value, lineno=0)
        case ast.Call(_, [argument]):
            yield argument
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()):
            yield from (edited(node, elts=items[:i] + items[i + 1 :]) for i in range(len(items)))
        case ast.Attribute(_, name) if name in MIXED_UP:
            yield edited(node, attr=MIXED_UP[name])
        case ast.Name(name, ast.Load()) if other := other_name(name):
            yield ast.Name(other)
        case ast.Continue():
            yield ast.Break()
        case ast.FunctionDef():  # an empty list, set or dictionary becomes a mutable default
            for line in node.body:
                if isinstance(line, ast.Assign) and ast.unparse(line.value) in (
                    "[]",
                    "{}",
                    "set()",
                ):
                    name, args = ast.arg(ast.unparse(line.targets[0])), node.args
                    args = edited(args, kwonlyargs=[name], kw_defaults=[line.value])
                    if name.arg.isidentifier():
                        yield edited(node, args=args, body=[x for x in node.body if x is not line])
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return | ast.Continue):
        yield ast.Pass()
    is_read = isinstance(getattr(node, "ctx", None), ast.Load)
    if is_read and ast.unparse(node).split(".")[-1] in ("g", "grad", "gradient", "slope", "share"):
        for fault in ("abs({})", "max({}, 0)", "min({}, 1)"):
            yield ast.parse(fault.format(ast.unparse(node))).body[0].value


def mutants(source):
    """The source of each different mutant, and where and what its change is."""
    tree, chance = ast.parse(source), random.Random(0)
    seen = {ast.unparse(tree)}

    def changes(node, names):
        if isinstance(node, ast.FunctionDef):
            stored = (x for x in ast.walk(node) if isinstance(getattr(x, "ctx", 0), ast.Store))
            names = names | {x.arg for x in node.args.args}
            names |= {x.id for x in stored if isinstance(x, ast.Name)}

        def other_name(name):
            return name in names and chance.choice([*sorted(names - {name}), "misspelt"])

        for new in replacements(node, other_name):
            before, after = (ast.unparse(x).splitlines()[0] for x in (node, new))
            yield new, f"line {node.lineno}: {before} -> {after}"
        for field, child in ast.iter_fields(node):
            for i, item in enumerate(child if isinstance(child, list) else [child]):
                for new, what in changes(item, names) if isinstance(item, ast.AST) else ():
                    new = [*child[:i], new, *child[i + 1 :]] if isinstance(child, list) else new
                    yield edited(node, **{field: new}), what

    for mutant, what in changes(tree, set()):
        if (text := ast.unparse(mutant)) not in seen:
            seen.add(text)
            yield text, what


def load(source, *, bounded=False):
    """The class. If `bounded`, any loop raises TimeoutError after 20,000 turns of one call."""
    tree = ast.parse(source)
    for node in ast.walk(tree) if bounded else ():
        if isinstance(node, ast.FunctionDef):
            node.body[:0] = ast.parse("turns = iter(range(20_000))").body
        elif isinstance(node, ast.For | ast.While):
            node.body[:0] = ast.parse("if next(turns, None) is None: raise TimeoutError").body
    exec(compile(tree, "student.py", "exec"), scope := {})
    return scope["Value"]


class Undefined(ArithmeticError):
    """The program is too near a kink or a pole, or too large, for finite differences."""


def away_from_0(x):
    if abs(x) < 0.02:
        raise Undefined
    return x


def positive(x):
    return away_from_0(max(x, 0))


# For each method, the ways to write it, and what they mean for plain numbers.
STEPS = {
    "__add__": {"{x} + {y}": None, "{x} + {k}": None, "{k} + {x}": None},
    "__mul__": {"{x} * {y}": None, "{x} * {k}": None, "{k} * {x}": None},
    "__sub__": {"{x} - {y}": None, "{x} - {k}": None, "{k} - {x}": None},
    "__truediv__": {
        "{x} / {y}": "{x} / away_from_0({y})",
        "{x} / {k}": None,
        "{k} / {x}": "{k} / away_from_0({x})",
    },
    "__neg__": {"-{x}": None},
    "__pow__": {"{x} ** {n}": None, "{x} ** -{n}": "away_from_0({x}) ** -{n}"}
    | {"{x} ** 1.5": "positive({x}) ** 1.5"},
    "__rpow__": {"1.7 ** {x}": None, "{x} ** {y}": "positive({x}) ** {y}"},
    "__abs__": {"abs({x})": "abs(away_from_0({x}))"},
    "relu": {"{x}.relu()": "max(away_from_0({x}), 0)"},
    "sigmoid": {"{x}.sigmoid()": "1 / (1 + math.exp(-{x}))"},
    "softplus": {"{x}.softplus()": "math.log1p(math.exp({x}))"},
    **{f: {f"{{x}}.{f}()": f"math.{f}({{x}})"} for f in ("tanh", "exp", "sin", "cos")},
    **{f: {f"{{x}}.{f}()": f"math.{f}(positive({{x}}))"} for f in ("log", "sqrt")},
}
LEAVES = ("v0", "v1", "v2")


def random_pass(chance, steps, point):
    """Code that computes L, the value of L, and its slope for each leaf."""
    names, code, plain = list(LEAVES), [], []
    for number in range(chance.randint(1, 9)):
        theirs, meaning = chance.choice(steps)
        x, y = chance.sample([names[-1], chance.choice(names)], 2)
        parts = {
            "x": x,
            "y": y,
            "k": chance.choice([3, -2, 1, 0.3, -1.6]),
            "n": chance.randint(1, 4),
        }
        names.append(f"h{number}")
        code.append(f"L = h{number} = {theirs.format(**parts)}")
        plain.append(f"L = h{number} = {(meaning or theirs).format(**parts)}")
    function = compile("\n".join(plain), "plain", "exec")

    def value(**moved):
        exec(function, globals(), scope := point | moved)
        if max(map(abs, scope.values())) > 100:
            raise Undefined
        return scope["L"]

    def slope(x, h):
        return (value(**{x: point[x] + h}) - value(**{x: point[x] - h})) / (2 * h)

    if not all(close(slope(x, 1e-6), slope(x, 1e-5), 1e-6) for x in point):
        raise Undefined
    return compile("\n".join(code), "pass", "exec"), value(), {x: slope(x, 1e-6) for x in point}


def close(x, y, tolerance=1e-5):
    return math.isclose(x, y, rel_tol=tolerance, abs_tol=tolerance)


@cache
def programs(name, count):
    """Each has a point, and three passes on the same leaves. Some numbers are 0, or equal."""
    engine, chance, found = load(ENGINES[name].read_text()), random.Random(1), []
    steps = [step for method in STEPS if hasattr(engine, method) for step in STEPS[method].items()]
    while len(found) < count:
        point = {
            x: chance.choice([0.0, 1.0, *[chance.gauss(0, s) for s in (1, 1, 2, 9)]])
            for x in LEAVES
        }
        try:
            found.append((point, [random_pass(chance, steps, point) for _ in range(3)]))
        except ArithmeticError:
            continue
    return found


def fault(source, name, count=500):
    """How an engine goes wrong on the random programs: "result", "error", "loop", or None."""
    try:
        engine = load(source, bounded=True)
        data, grad = ("data", "grad") if name != "tape" else ("value", "gradient")
        for point, passes in programs(name, count):
            leaves, total = {x: engine(number) for x, number in point.items()}, Counter()
            for number, (code, value, slopes) in enumerate(passes):
                if number == 2:  # the first two add up, and then the gradients are cleared
                    total.clear()
                    for leaf in leaves.values():
                        setattr(leaf, grad, 0.0)
                exec(code, scope := dict(leaves))
                scope["L"].backward() if name != "tape" else scope["L"].backprop(1.0)
                total.update(slopes)
                pairs = [(getattr(leaves[x], grad) or 0, total[x]) for x in leaves]
                if not all(close(*pair) for pair in [*pairs, (getattr(scope["L"], data), value)]):
                    return "result"
    except Exception as error:
        return "loop" if isinstance(error, TimeoutError) else "error"
    return None


def verdicts(name, step=1, count=500):
    """For every `step`-th mutant: its change, its fault on `count` programs, and the report."""
    for source, what in list(mutants(ENGINES[name].read_text()))[::step]:
        yield what, fault(source, name, count), tg.check_engine(load(source))


if __name__ == "__main__":
    for name in sys.argv[1:] or ENGINES:
        right = ENGINES[name].read_text()
        assert fault(right, name) is None and tg.check_engine(load(right))
        tally = Counter()
        for what, found, report in verdicts(name):
            tally[found or "harmless", "passed" if report else "caught"] += 1
            if bool(found) == report.passed:
                print(
                    f"  {what}: {found or 'harmless'}, but {report.cause or 'passed'}", flush=True
                )
        print(name, dict(sorted(tally.items())), flush=True)
