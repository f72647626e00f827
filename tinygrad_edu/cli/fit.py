"""`tinygrad-edu fit`: a table in, a summary out."""

import argparse
import csv
import json
import sys
import warnings
from collections.abc import Iterable
from functools import partial

import numpy as np

from ..regression.analysis import Analysis, analyse
from ..regression.data.user_function import columns_of
from ..regression.report import report
from ..regression.results.fitted_curve import FittedCurve
from ..saving import save
from ..symbolic.parser import read_assignments, read_value
from ..tables import OpenQuestions, StrayCellWarning, find_column, read_table
from ..tables.words import name_key
from ..text import listed, quoted
from ..viz.explorer.page import check_ending
from ..viz.graph.picture import draw, format_of
from .tabular import (
    READING,
    add_reading_flags,
    check_files,
    errors_with_flags,
    options_of,
    with_flags,
)

CLASSIFIES = {
    "regression": False, "linear": False, "classification": True, "logistic": True, "softmax": True,
}  # fmt: skip
MODEL_OPTIONS = ("class_weight", "threshold", "model", "hidden", "l2", "missing", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV or TSV file, or a workbook")
    add("--target", required=True, metavar="COL", help="the column to predict")
    add("--features", action="append", metavar="A,B", help="default: all that look usable")
    add("--exclude", action="append", metavar="A,B", help="columns to leave out")
    add("--categorical", action="append", metavar="C,D", help="numbers that stand for categories")
    add("--reference", action="append", metavar="COL=LEVEL", help="the level to compare with")
    add("--weights", metavar="COL", help="how many times each row counts")
    add("--task", choices=CLASSIFIES, help="default: classification for text or two values")
    add("--class-weight", choices=["balanced"], help="give each class the same total weight")
    add("--threshold", type=float, default=0.5, metavar="P", help="for the second of two classes")
    add("--model", metavar="EXPRESSION", help='fit this, such as "a * exp(-b * time) + c"')
    add("--start", action="extend", nargs="+", metavar="b=0.1", help="first values of parameters")
    add("--hidden", type=_sizes, default=(), metavar="16,16", help="fit a net with these layers")
    add("--l2", type=float, default=0.0, metavar="X", help="a penalty on large weights, like 0.01")
    add("--missing", choices=("drop", "mean"), default="drop", help="drop rows with gaps, or fill")
    add("--seed", type=int, default=0, metavar="N", help="for the held-out rows, and for a net")
    add("--save", metavar="MODEL", help="write the model, for `tinygrad-edu predict`")
    add("--graph", metavar="G.svg", help="draw the model")
    add("--report", metavar="R.html", help="write the summary, charts and explorer as one page")
    add("--show-rows", action="store_true", help="let the report show rows and rare levels")
    add("--json", action="store_true", help="print one JSON object instead of the summary")
    add_reading_flags(parser, READING)


def run(arguments: argparse.Namespace) -> None:
    check_files([arguments.file], [arguments.save, arguments.graph, arguments.report])
    if arguments.graph:
        format_of(arguments.graph)  # refuse a wrong ending before the fit, not after it
    if arguments.report:
        check_ending(arguments.report)
    with errors_with_flags():
        analysis = analyse_file(arguments)
    # The page is made before anything is written.
    page = report(analysis, rows=arguments.show_rows) if arguments.report else None
    if arguments.graph:
        _draw_model(analysis, arguments.graph)
    if page:
        page.save(arguments.report)
    if arguments.save:
        save(analysis.estimator, arguments.save)
        if rare := analysis.columns_with_rare_levels:
            print(
                f"Before you pass the saved model on: it names rare levels of {listed(rare)}, and "
                "can give away the rows that have them.", file=sys.stderr,
            )  # fmt: skip
    if arguments.json:
        print(json.dumps(analysis.as_dict(), indent=2, allow_nan=False))
    else:
        print(analysis.summary())


def _draw_model(analysis: Analysis, path: str) -> None:
    estimator = analysis.estimator
    if isinstance(estimator.fitted, FittedCurve):  # its graph, with each column at its mean
        draw(estimator.fitted.graph(estimator.encode(analysis.X).mean(axis=0)), path)
    else:
        draw(estimator.model_, path, input_names=estimator.terms_)


def analyse_file(arguments: argparse.Namespace) -> Analysis:
    options = options_of(arguments, READING)
    options["columns"] = partial(_in_use, arguments)
    options["categorical"] = partial(_as_levels, arguments)
    try:
        with warnings.catch_warnings(action="ignore", category=StrayCellWarning):  # it is a change
            table, doubts = read_table(arguments.file, **options), []
    except OpenQuestions as questions:  # they may all be about columns that will be left out
        table, doubts = questions.draft, list(questions.doubts)
    table.index += 1  # messages count rows from 1
    names, keys = list(table.columns), set(map(name_key, table.columns))
    answered = [name for flag in ("gaps", "keep", "replace") for name in options.get(flag, ())]
    analysis = analyse(
        table,
        find_column(names, arguments.target),
        features=_columns(arguments.features, names),
        categorical=_columns(arguments.categorical, names),
        reference=_references(arguments.reference, names),
        weights=arguments.weights and find_column(names, arguments.weights),
        classify=CLASSIFIES.get(arguments.task),
        start=_start(arguments.start),
        doubts=doubts,
        wanted=[find_column(names, name) for name in answered if name_key(name) in keys],
        **options_of(arguments, MODEL_OPTIONS),
    )
    analysis.reword = with_flags
    return analysis


def _in_use(arguments: argparse.Namespace, names: list[str]) -> list[str]:
    """Only these columns are typed, so what is unclear in another cannot stop the fit."""
    features, excluded = _columns(arguments.features, names), _columns(arguments.exclude, names)
    if arguments.model is not None:
        features += columns_of(arguments.model, names, _start(arguments.start))
    needed = [find_column(names, name) for name in (arguments.target, arguments.weights) if name]
    needed += [*features, *_as_levels(arguments, names)]
    if both := [name for name in excluded if name in needed]:
        raise ValueError(f"{quoted(both[0])} is in --exclude and in another flag. Keep only one.")
    return needed if features else [name for name in names if name not in excluded]


def _as_levels(arguments: argparse.Namespace, names: list[str]) -> list[str]:
    return [*_columns(arguments.categorical, names), *_references(arguments.reference, names)]


def _references(pairs: list[str] | None, names: list[str]) -> dict[str, str]:
    references = {}
    for pair in pairs or ():
        # A name may have = in it, and so may a level.
        whole_name = [name for name in names if pair.startswith(name + "=")]
        name = max(whole_name, key=len, default=pair.partition("=")[0])
        if name == pair:
            raise ValueError(f"--reference takes COL=LEVEL, as in town=Ely, not {quoted(pair)}.")
        references[find_column(names, name)] = pair[len(name) + 1 :].strip()
    return references


def _columns(lists: list[str] | None, columns: Iterable[str]) -> list[str]:
    """A name with a comma in it can be given by itself, or in double quotes."""
    names = []
    for text in lists or ():
        parts = [text] if text in columns else next(csv.reader([text], skipinitialspace=True), [])
        names += [find_column(columns, part) for part in parts if part]
    if lists and not names:
        raise ValueError("The list of columns is empty. Give names with commas between them.")
    return list(dict.fromkeys(names))


def _start(words: list[str] | None) -> dict[str, float] | None:
    given = read_assignments(" ".join(words or ()).replace(",", " ").split())
    return {name: float(np.ravel(read_value(value))[0]) for name, value in given.items()} or None


def _sizes(text: str) -> tuple[int, ...]:
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() and int(size) for size in sizes):
        raise argparse.ArgumentTypeError(f"give sizes above 0, such as 16,16, not {text!r}")
    return tuple(map(int, sizes))
