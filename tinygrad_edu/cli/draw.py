"""`tinygrad-edu draw`: an expression's picture, and its derivatives step by step."""

import argparse
import re
from pathlib import Path

from ..engine import Parameter
from ..symbolic.parser import evaluate, read_assignments, read_value, single_number
from ..viz import draw
from ..viz.explain.derivation import explain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("expression", help='in quotes, such as "sigmoid(w*x + b)"')
    add("values", nargs="+", metavar="NAME=VALUE", help='such as w=2, or "x=[1, 2, 3]"')
    add("-o", "--out", type=Path, metavar="FILE", help="the picture: .svg, .png, .pdf or .dot")
    add("--wrt", metavar="NAME", help="the variable to show the steps for (default: the first)")
    # Otherwise argparse takes "-log(p)" for an option. It has no public setting for this.
    parser._negative_number_matcher = re.compile(r"-[^-]")


def run(arguments: argparse.Namespace) -> None:
    given = read_assignments(arguments.values)
    variables = {name: Parameter(read_value(value), name=name) for name, value in given.items()}
    chosen = arguments.wrt or next(iter(variables))
    if chosen not in variables:
        raise ValueError(f"--wrt is one of {', '.join(variables)}, not {chosen!r}.")
    result = single_number(evaluate(arguments.expression, variables))
    if arguments.out:
        draw(result, arguments.out)

    print(explain(result, variables[chosen], max_steps=None))
    others = [variable for name, variable in variables.items() if name != chosen]
    if others:
        print("\nLikewise (--wrt shows the steps)")
    for variable in others:
        print(explain(result, variable, max_steps=3).result)
    print(f"\nThe picture is in {arguments.out}" if arguments.out else "\nAdd -o g.svg to draw it.")
