"""How fair marks are, with simulated students: `python -m benchmarks.marking [SEED]`.

A seed other than 0 sets the `OTHER_PROBLEMS`.

A student has its own arithmetic and its own derivatives, and uses nothing of the package.
"""

import ast
import random
import re
import sys
from collections import Counter
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import product

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.worksheets.choosing import choose
from tinygrad_edu.teaching.worksheets.grading import Graded
from tinygrad_edu.teaching.worksheets.hand_ins import HandIn
from tinygrad_edu.teaching.worksheets.problem import Copy, Problem, Student, Worksheet
from tinygrad_edu.teaching.worksheets.setting import set_problem

PROBLEMS = [
    ["(w*x + b - y)^2"],
    ["(relu(w*x + b) - y)^2"],
    ["(sigmoid(w*x + b) - y)^2"],
    ["(tanh(w*x) * u - y)^2", "w=0.1..0.9"],
    ["2-2-1"],
]
OTHER_PROBLEMS = [
    ["((a - b) / (c^2 + 1) - y)^2"],
    ["log(1 + exp(w*x + b)) * y"],
    ["-log(sigmoid(w*x + b)) + 0.1 * w^2"],
    ["sin(a * b) * c + a / d", "a=0.5..2.5"],
    ["2-2-2", "tanh"],
]
CONSTANTS = ["0", "1", "-1", "2", "-2", "4", "0.5", "0.1", "10"]

# Each op: its value, and its local slope in each input, from the output and the inputs.
OPS = {
    "Add": (np.add, lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    "Sub": (np.subtract, lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    "Mult": (np.multiply, lambda y, a, b: b, lambda y, a, b: a),
    "Div": (np.divide, lambda y, a, b: 1 / b, lambda y, a, b: -a / b**2),
    "Pow": (np.power, lambda y, a, n: n * a ** (n - 1)),
    "USub": (np.negative, lambda y, a: -1.0),
    "sum": (np.sum, lambda y, a: np.ones_like(a)),
    "exp": (np.exp, lambda y, a: y),
    "log": (np.log, lambda y, a: 1 / a),
    "sin": (np.sin, lambda y, a: np.cos(a)),
    "tanh": (np.tanh, lambda y, a: 1 - y**2),
    "sigmoid": (lambda a: 1 / (1 + np.exp(-a)), lambda y, a: y * (1 - y)),
    "relu": (lambda a: np.maximum(a, 0), lambda y, a: 1.0 * (a > 0)),
}


def decimals(count):
    return lambda x: str(Decimal(f"{x:.12f}").quantize(Decimal(10) ** -count, ROUND_HALF_UP))


def digits(count):
    return lambda x: str(round(x)) if abs(x - round(x)) <= 1e-12 * abs(x) else f"{x:.{count}g}"


def fraction(x):
    near = Fraction(x).limit_denominator(100)
    return str(near) if abs(near - x) < 1e-12 else decimals(3)(x)


PENS = {"3 digits": digits(3), "4 digits": digits(4), "3 decimals": decimals(3)}
PENS |= {"4 decimals": decimals(4), "fractions": fraction, "every digit": repr}
WAYS = {name: [pen] for name, pen in PENS.items()} | {"mixed": [*PENS.values()]}
WAYS["2 decimals"] = [decimals(2)]


class Sheet(dict):
    """The texts of each question. `slipped` lists those at which a slip was made."""


class Pupil:
    """Writes each number with one of `pens`. With the chance `forgets`, it goes on from that."""

    def __init__(self, pens, forgets, chance):
        self.pens, self.forgets, self.chance = pens, forgets, chance

    def note(self, x):
        """The texts, and the numbers that it goes on from."""
        texts = [self.chance.choice(self.pens)(float(each)) for each in np.ravel(x)]
        if self.chance.random() < self.forgets:
            x = np.reshape([float(Fraction(text)) for text in texts], np.shape(x))
        return texts, x

    def keep(self, x):
        return self.note(x)[1]

    def work(self, problem, given, slips=()):
        """The texts of each question, in the sheet's order. `slips` counts through them too."""
        self.values = {name: np.array(x, float) for name, x in given.items()}
        self.steps, self.slips, self.sheet = [], slips, Sheet()
        self.sheet.slipped = []
        self.forward(ast.parse(problem.expression.replace("^", "**"), mode="eval").body)
        last = len(self.steps) - 1
        gradients = {last: 1.0}
        variables = [name for name in given if name not in problem.data]
        for key in [*range(last - 1, -1, -1), *variables]:
            shares = [
                self.share(op, gradients[user], user, inputs, position)
                for user, (op, inputs) in enumerate(self.steps)
                for position, source in enumerate(inputs)
                if source == key
            ]
            gradients[key] = self.answer(("gradient", key), sum(shares))
        return self.sheet

    def answer(self, key, x):
        if len(self.sheet) in self.slips:
            self.sheet.slipped.append(key)
            x = np.array(x, float)
            at = np.abs(x).argmax()
            wrong = [-x.flat[at], 2 * x.flat[at]] if abs(x.flat[at]) > 0.05 else []
            step = max(1, round(abs(x.flat[at]) / 5))
            x.flat[at] = self.chance.choice([*wrong, x.flat[at] + step, x.flat[at] - step])
        self.sheet[key], x = self.note(x)
        return x

    def forward(self, tree):
        if isinstance(tree, ast.Name):
            return tree.id
        if isinstance(tree, ast.Constant):
            self.values[repr(tree.value)] = np.float64(tree.value)
            return repr(tree.value)
        op = tree.func.id if isinstance(tree, ast.Call) else type(tree.op).__name__
        parts = [tree.left, tree.right] if isinstance(tree, ast.BinOp) else None
        inputs = [self.forward(x) for x in parts or getattr(tree, "args", 0) or [tree.operand]]
        given = [self.values[x] for x in inputs]
        if op == "MatMult":
            result = sum(self.keep(a * row) for a, row in zip(*given, strict=True))
        else:
            result = OPS[op][0](*given)
        self.values[len(self.steps)] = self.answer(("value", len(self.steps)), result)
        self.steps.append((op, inputs))
        return len(self.steps) - 1

    def share(self, op, g, user, inputs, position):
        given = [self.values[x] for x in inputs]
        if op != "MatMult":
            return self.keep(g * self.keep(OPS[op][1 + position](self.values[user], *given)))
        if position:
            return self.keep(np.multiply.outer(given[0], g))
        return np.array([np.sum(self.keep(row * g)) for row in given[1]])


def worksheet_of(text, *ranges, copies, seed):
    activation = "tanh" if "tanh" in ranges else None
    problem, variables = set_problem(text, [x for x in ranges if "=" in x], activation)
    chosen = choose(problem, variables, copies, seed)[0]
    return Worksheet("", problem, [Copy(n, x, Student()) for n, x in enumerate(chosen, 1)])


def graded(worksheet, copy, sheet):
    answers, steps = {}, [x for x in sheet if not isinstance(x[1], str)]
    for at, question in enumerate(worksheet.questions):
        key = steps[at] if at < len(steps) else ("gradient", question.node)
        answers |= zip(question.fields, sheet[key], strict=True)
    return Graded(worksheet, HandIn(copy, "", answers, ""), False)


def undone(sheet, truth):
    """Whether a slip happened to give the true number."""
    pairs = (
        [[float(Fraction(x)) for x in each[key]] for each in (sheet, truth)]
        for key in sheet.slipped
    )
    return any(np.allclose(*pair, rtol=0.01) for pair in pairs)


@np.errstate(all="ignore")
def a_class(setting, copies=30, seed=0):
    """Counts of sheets that were marked unfairly, and the shares that no work earns."""
    worksheet, chance = worksheet_of(*setting, copies=copies, seed=seed), random.Random(seed)
    problem, out_of = worksheet.problem, len(worksheet.questions)
    faults, shares = Counter(), {name: [] for name in [*CONSTANTS, "copied"]}

    def sheet_of(copy, pens, forgets, slips=()):
        while True:
            try:
                return Pupil(pens, forgets, chance).work(problem, copy.values, slips)
            except (ValueError, ArithmeticError):  # such as log(-1), which anyone would notice
                slips = chance.sample(range(out_of), len(slips))

    for at, copy in enumerate(worksheet.copies):
        honest = [(way, forgets, 0) for way in WAYS for forgets in (0, 0.5, 1)]
        honest += [(way, 0.5, slips) for way in ("3 digits", "mixed") for slips in (1, 1, 2)]
        truth = sheet_of(copy, [repr], 0)
        for way, forgets, slips in honest:
            sheet = sheet_of(copy, WAYS[way], forgets, chance.sample(range(out_of), slips))
            result = graded(worksheet, copy, sheet)
            faults["honest sheets"] += 1
            faults["honest, but flagged"] += result.other is not None
            if slips == 2 and result.mark == out_of - 1 and undone(sheet, truth):
                faults["a second slip undid the first"] += 1
            elif result.mark != out_of - slips:
                too = "few" if result.mark < out_of - slips else "many"
                faults[f"too {too} marks: {f'{slips} slips' if slips else way}"] += 1
        for constant in CONSTANTS:
            same = {key: [constant] * len(texts) for key, texts in sheet.items()}
            shares[constant].append(graded(worksheet, copy, same).mark / out_of)
        result = graded(worksheet, copy, sheet_of(worksheet.copies[at - 1], WAYS["3 digits"], 1))
        faults["copied, but not flagged"] += result.other != worksheet.copies[at - 1].number
        shares["copied"].append(result.mark / out_of)
    return +faults, shares


def random_expression(chance, depth):
    if not depth:
        return chance.choice("abcd")
    inner, other = (random_expression(chance, d) for d in (depth - 1, chance.randrange(depth)))
    forms = [f"({inner} {sign} {other})" for sign in "+-**/"] + [f"({inner})^2"]
    return chance.choice(forms + [f"{name}({inner})" for name in ("tanh", "sigmoid", "sin", "exp")])


def numbers_of(problem, given, pens, chance):
    """What a pupil writes. None if it meets something like 1/0."""
    with suppress(ValueError, ArithmeticError):
        sheet = Pupil(pens, 1, chance).work(problem, given)
        return {key: float(Fraction(texts[0])) for key, texts in sheet.items()}


def passes(problem, given, answers):
    loss = problem.loss(given)
    steps = sorted((x for x in tg.engine.ancestors(loss) if x.op), key=lambda x: x.order)
    keyed = {"value": {}, "gradient": {}}
    for (kind, key), answer in answers.items():
        keyed[kind][key if key in given else steps[key]] = answer
    return tg.mark(loss, keyed["gradient"], values=keyed["value"]).passed


def rounding_allows(problem, given, key, answer, chance):
    """Whether some pupil, who keeps three or more digits or decimals, comes that far."""
    ways = [[pen(n)] for pen in (digits, decimals) for n in range(3, 12)] + [WAYS["mixed"]] * 100
    ends = [sheet[key] for pens in ways if (sheet := numbers_of(problem, given, pens, chance))]
    return min(ends) - abs(answer) / 100 <= answer <= max(ends) + abs(answer) / 100


@np.errstate(all="ignore")
def random_problems(count=500, seed=0):
    """Half, double and minus a true number: as the only answer, and after right working."""
    chance, counts = random.Random(seed), Counter()
    while counts["problems"] < count:
        problem = Problem(random_expression(chance, chance.randint(2, 4)), [])
        scale, names = (
            chance.choice([1, 1, 0.1, 0.01, 12]),
            re.findall(r"\b[a-d]\b", problem.expression),
        )
        given = {x: round(scale * chance.choice([-1, 1]) * chance.randint(1, 9), 2) for x in names}
        truth, shown = (numbers_of(problem, given, [pen], chance) for pen in (repr, digits(3)))
        if not (truth and shown and all(x == 0 or 1e-30 < abs(x) < 1e9 for x in truth.values())):
            continue
        counts["problems"] += 1
        counts["right working, faulted"] += not passes(problem, given, shown)
        keys = [key for key, x in truth.items() if abs(x) > 1e-9]
        for key in chance.sample(keys, min(2, len(keys))):
            if shown[key]:  # a lone 0 is taken to be exact
                counts["right answer, faulted"] += not passes(problem, given, {key: shown[key]})
            earlier = dict(list(shown.items())[: list(shown).index(key)])
            for factor, answers in product((0.5, 2, -1), ({}, earlier)):
                counts["wrong answers"] += 1
                if passes(problem, given, answers | {key: factor * truth[key]}):
                    is_fair = rounding_allows(problem, given, key, factor * truth[key], chance)
                    counts["passed, as rounding allows" if is_fair else "passed"] += 1
                    if not is_fair:
                        print(f"Passed: {factor} × {key} in {problem.expression}, with {given}")
    return counts


def main(seed=0):
    for setting in OTHER_PROBLEMS if seed else PROBLEMS:
        faults, shares = a_class(setting, seed=seed)
        copied = shares.pop("copied")
        best = max(shares, key=lambda x: np.mean(shares[x]))
        print(f"{' '.join(setting)}: {dict(faults)}")
        for name, each in [
            (f"The best constant, {best},", shares[best]),
            ("A copied sheet", copied),
        ]:
            print(f"  {name} earns {np.mean(each):.0%} on average, and at most {max(each):.0%}")
    print(dict(random_problems(seed=seed)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
