"""`tinygrad-edu predict`: every row of a table, with a saved model's prediction beside it."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..engine import Array
from ..files import write_whole
from ..regression import Estimator, FitWarning
from ..regression.data.coding import UNSEEN
from ..regression.data.training_rows import by_column
from ..regression.solver.design_matrix import row_blocks
from ..saving import load
from ..tables import Doubt, OpenQuestions, find_column, read_cells, type_column
from ..text import UniqueNames, counted, csv_text, for_excel, listed, quoted
from .tabular import (
    LAYOUT,
    TYPING,
    add_reading_flags,
    check_files,
    errors_with_flags,
    options_of,
    with_flags,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `tinygrad-edu fit --save`")
    parser.add_argument("file", metavar="FILE", help="a CSV or TSV file, or a workbook")
    parser.add_argument("--out", metavar="CSV", help="default: standard output")
    parser.add_argument(
        "--interval", type=float, nargs="?", const=0.95, metavar="LEVEL",
        help="add each prediction's lower and upper end (default level: 0.95)",
    )  # fmt: skip
    parser.add_argument("--of", choices=("row", "mean"), help="what the interval is for")
    parser.add_argument("--threshold", type=float, metavar="P", help="default: the model's own")
    add_reading_flags(parser, LAYOUT | TYPING)


def run(arguments: argparse.Namespace) -> None:
    check_files([arguments.model, arguments.file], [arguments.out])
    if arguments.out and Path(arguments.out).suffix.lower() in (".xlsx", ".xls", ".gz"):
        raise ValueError(f"Predictions are written as CSV, so end {arguments.out} in .csv instead.")
    model = load(arguments.model)
    if not isinstance(model, Estimator):
        raise ValueError(
            f"{arguments.model} holds only a net's weights. Use a model from `tinygrad-edu fit "
            "--save`, or a saved estimator."
        )
    with errors_with_flags():
        if arguments.threshold is not None:
            if model.fitted.classes is None:
                raise ValueError("threshold= is for a model of two classes. Leave it out.")
            model.set_params(threshold=arguments.threshold)
        cells = read_cells(arguments.file, as_is=True, **options_of(arguments, LAYOUT))
        notes = cells.attrs.pop("notes")
        table, usable = _features(model, cells, arguments, notes)
        results = _predictions(model, table, usable, arguments)
    if (undefined := usable & (results["prediction"] == "")).any():
        notes.append(
            f"No prediction for {counted(undefined.sum(), 'row')} where the model is undefined, "
            f"first on line {cells.index[undefined][0]}."
        )
        usable &= ~undefined
    text = _as_csv(cells, results)

    if arguments.out:
        write_whole(arguments.out, for_excel(text))
    else:
        sys.stdout.write(text)
    for note in notes:
        print(with_flags(note), file=sys.stderr)
    empty = f", and left {np.sum(~usable):,} empty" if not usable.all() else ""
    print(f"Predicted {usable.sum():,} of {counted(len(cells), 'row')}{empty}.", file=sys.stderr)


def _features(
    model: Estimator, cells: pd.DataFrame, arguments: argparse.Namespace, notes: list[str]
) -> tuple[pd.DataFrame, Array]:
    """The model's columns, typed as they were in training, and which rows can be predicted."""
    coding = model.fitted.coding
    names, present = coding.names, list(cells.columns)
    by_place = not coding.named and len(present) == len(names) and set(present) != set(names)
    names = present if by_place else [find_column(present, name) for name in names]
    columns, usable, doubts = {}, np.ones(len(cells), bool), list[Doubt]()
    for feature, name in zip(coding.features, names, strict=True):
        kind: Any = "category" if feature.kind == "text" else feature.kind
        try:
            typed = type_column(
                cells[name], kind=kind, levels=feature.levels,
                like=feature.reading or {"kind": kind}, **options_of(arguments, TYPING),
            )  # fmt: skip
        except OpenQuestions as questions:
            doubts += questions.doubts
            continue
        columns[feature.name] = values = typed.values
        values.attrs = {}  # it has been read as the model's table was
        notes += typed.notes

        stray = cells.index.isin(typed.strays.index)
        problems = {f"a cell that is not a {typed.kind}": stray}
        if feature.levels:
            known = f"a level other than {listed(feature.levels)}"
            problems[known] = feature.positions(values) == UNSEEN
        if coding.missing != "mean":
            problems["a gap"] = values.isna().to_numpy() & ~stray
        for problem, rows in problems.items():
            if rows.any():
                line = cells.index[rows][0]
                notes.append(
                    f"No prediction for {counted(rows.sum(), 'row')} with {problem} in "
                    f"{quoted(name)}, first {quoted(cells[name][line])} on line {line}."
                )
                usable &= ~rows
    if doubts:
        raise OpenQuestions(doubts)
    table = pd.DataFrame(columns)
    if (gaps := table[usable].isna().to_numpy()).any():
        notes.append(f"Filled gaps with the training mean: {by_column(names, gaps)}.")
    return table, usable


def _predictions(
    model: Any, table: pd.DataFrame, usable: Array, arguments: argparse.Namespace
) -> dict[str, Array]:
    classes = model.fitted.classes
    labels = [f"[{label}]" for label in (() if classes is None else classes)]
    names = ["prediction", *(f"probability{label}" for label in labels)]
    level = 0.95 if arguments.of and arguments.interval is None else arguments.interval
    if level is not None:
        bounded = labels[1:] if len(labels) == 2 else labels or [""]
        names += [end + label for label in bounded for end in ("lower", "upper")]

    results = np.full((len(table), len(names)), "", dtype=object)
    positions = np.flatnonzero(usable)
    for block in row_blocks(len(positions), len(model.terms_), at_least=20_000):
        at = positions[block]
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # already counted
            results[at, 0] = model.predict(rows := table.iloc[at])
            if labels:
                results[at, 1 : 1 + len(labels)] = model.predict_proba(rows)
            if level is not None:
                ends = model.predict_interval(rows, level, arguments.of)
                results[at, 1 + len(labels) :] = ends.reshape(len(at), -1)
    results[pd.isna(results[:, 0])] = ""
    return dict(zip(names, results.T, strict=True))


def _as_csv(cells: pd.DataFrame, results: dict[str, Array]) -> str:
    written = cells.attrs["header"]
    unique = UniqueNames([*results, *written], "{} ({})")
    header = [unique.new(f"{name} (input)") if name in results else name for name in written]
    rows = np.column_stack([cells.to_numpy(dtype=object), *results.values()])
    return csv_text([[*header, *results], *rows])
