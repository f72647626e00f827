"""Columns pasted from a spreadsheet, read by the rules of `read_table`, and made fit for a net.

`answers` is JSON: the options of `read_table` that the reader has chosen, by pressing buttons.
"""

import ast
import csv
import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..engine import Array
from ..tables.body import read_body
from ..tables.columns import ColumnReader
from ..tables.delimited import read_delimited
from ..tables.messages import Log, TableError
from ..tables.options import Options
from ..tables.records import Habits
from ..text import counted, listed, quoted
from .datasets import Table

MOST_ROWS, MOST_INPUTS, MOST_CLASSES = 2000, 40, 10
ROW_NUMBER = re.compile(r"(?i:(.*[ _.])?id|index|row|#)|.*[a-z]I[dD]")
OPTION = re.compile(r"(?<=\.) [^.]*\b[Pp]ass \w+=.*")  # a remedy that the page does not have
BUTTONS = {
    "To take these as gaps": "Leave out those rows",
    "To take the column as levels": "Take the column as words",
    "If so": "Leave it out",
}


class Column(NamedTuple):
    label: str  # its name, with any unit
    values: Array  # numbers, or texts
    fault: str  # why no net can use it, if that is so


class _Reader(ColumnReader):
    answer: str | None = None  # the decimal mark of a column that leaves it open

    def settle_decimal(self, doubtful: np.integer[Any]) -> str:
        """Unlike decimal=, an answer about 1.100 must not change a $152,000 beside it."""
        mark = super().settle_decimal(doubtful)
        if not self.log.doubts:
            return mark
        problem = self.log.doubts.pop().problem
        if not self.answer:
            readings = {each: self.numbers.values(each)[doubtful] for each in ".,"}
            self.ask(problem, {f"If it is {x:g}": f"decimal={m!r}" for m, x in readings.items()})
        return self.answer or mark

    def as_date(self) -> Array:
        """A net has no use for dates and times, so nothing is asked about them."""
        return np.zeros(len(self.cells.spellings))

    as_duration = as_date


def read_pasted(rows: str, target: str = "", answers: str = "") -> Table:
    """The `target` column, or else the last, is to be predicted from all the others."""
    return _for_a_net(rows, target, answers)[0]


def controls(rows: str, target: str, answers: str) -> dict[str, Any]:
    """The columns to choose from, the buttons of any question, and the boxes for a new case."""
    reply: dict[str, Any] = {"names": [], "buttons": [], "boxes": []}
    with suppress(ValueError):  # starting the net meets the same fault, and shows it
        columns, _, log = _columns(rows, answers)
        reply |= {"names": [*columns], "target": _target(columns, target)}
        told = json.loads(answers or "{}")
        for meaning, option in [*log.doubts[0].answers.items()][:2] if log.doubts else ():
            name, _, written = option.partition("=")
            value = ast.literal_eval(written)
            more = {name: value if name == "decimal" else [*told.get(name, []), value]}
            words = BUTTONS.get(meaning, meaning.partition(" ")[2].capitalize())
            reply["buttons"].append((words, json.dumps(told | more)))
        reply["boxes"] = _for_a_net(rows, target, answers)[1]
    return reply


@lru_cache(1)
def _columns(text: str, answers: str) -> tuple[dict[str, Column], Array, Log]:
    """Also the line of each row, and what the reader has to say or to ask."""
    if not text.strip():
        raise ValueError("There is no data yet. Copy columns from a spreadsheet, and paste them.")
    if len(re.findall(r"\S.*", text)) > MOST_ROWS + 1:
        raise ValueError(f"This has over {MOST_ROWS:,} rows. Paste fewer, or use tinygrad-edu fit.")
    told = json.loads(answers or "{}")
    options, log, columns = Options(**told | {"decimal": None}), Log(), dict[str, Column]()
    try:
        data = re.sub("[\0\ufeff]", "", text).encode(errors="replace")
        body = read_body(read_delimited(data, None, log), options, Habits(), lambda *_: True)
    except (TableError, csv.Error) as error:
        if "header=0" in str(error):  # the first line is data, and names are optional here
            return _columns(text, json.dumps(told | {"header": 0}))
        remedy = " Paste only the names of the columns, and a cell for each in every row."
        raise ValueError(OPTION.sub(remedy, str(error))) from None
    for (name, cells), written in zip(body.columns.items(), body.header, strict=True):
        reader = _Reader(name, body.lines, options, body.habits, {})
        reader.answer = told.get("decimal")
        values, unit = reader.read(cells), reader.reading.get("unit")
        if reader.reading["kind"] == "boolean":
            values = reader.read(cells, "category")
        known = values[~_gaps(values)]
        is_id = ROW_NUMBER.fullmatch(name) or (any(body.header) and not (written or columns))
        faults = {
            "it holds dates or times": reader.reading["kind"] in ("date", "duration"),
            "it is mostly gaps": 2 * len(known) < len(values),
            "its numbers are too large": known.dtype != object and (abs(known) > 1e100).any(),
            "it only numbers the rows": is_id and len({*known}) == len(known) and body.header[2:],
        }
        label, fault = f"{name} ({unit})" if unit else name, next(filter(faults.get, faults), "")
        columns[name] = Column(label, values, fault)
        log.notes += reader.log.notes
        log.doubts += reader.log.doubts
    return columns, body.lines, log


def _target(columns: dict[str, Column], chosen: str) -> str:
    usable = [name for name, column in columns.items() if not column.fault]
    return chosen if chosen in columns else (usable or [*columns])[-1]


def _gaps(values: Array) -> Array:
    return np.array([value is None or value != value for value in values])


def _for_a_net(rows: str, target: str, answers: str) -> tuple[Table, list[dict[str, Any]]]:
    """Also a box for each column that gives inputs."""
    columns, lines, log = _columns(rows, answers)
    if log.doubts:
        raise ValueError(log.doubts[0].problem)
    if len(columns) < 2:
        raise ValueError("This is only one column. Paste two or more: the inputs and the target.")
    if fault := columns[target := _target(columns, target)].fault:
        raise ValueError(f"{quoted(target)} cannot be predicted, as {fault}. Choose another.")

    notes, used = [OPTION.sub("", note) for note in log.notes], []
    for name, (_, values, fault) in columns.items():
        count = len({*values[~_gaps(values)]})
        if values.dtype == object and count > min(MOST_CLASSES, max(2, len(values) // 2)):
            fault = fault or f"it has {count:,} different texts"
        if name != target and (fault := fault or "it never changes" * (count == 1 < len(lines))):
            notes.append(f"{quoted(name)} is left out, as {fault}.")
        elif name != target:
            used.append(name)
    whole = ~np.any([_gaps(columns[name].values) for name in [*used, target]], axis=0)
    if len(lost := lines[~whole]):
        notes.append(f"Left out {counted(len(lost), 'row')} with a gap: line {listed(lost)}.")
    if whole.sum() < 2:
        raise ValueError(" ".join([*notes, "A net needs at least two whole rows. Add more."]))

    inputs, boxes = dict[str, Array](), list[dict[str, Any]]()
    for label, values in ((columns[name].label, columns[name].values[whole]) for name in used):
        if len(levels := sorted({*values})) == 1:
            notes.append(f"{quoted(label)} is left out, as it never changes in the other rows.")
        elif values.dtype == object:
            inputs |= {f"{label} = {level}": 1.0 * (values == level) for level in levels[1:]}
            boxes.append({"label": label, "levels": levels})
        else:
            inputs[label] = values.astype(float)
            boxes.append({"label": label, "value": float(levels[len(levels) // 2])})
    if not 0 < len(inputs) <= MOST_INPUTS:
        problem = f"This gives {len(inputs)} inputs, and a net here takes 1 to {MOST_INPUTS}."
        raise ValueError(" ".join([problem, *notes, "Paste the columns of numbers that matter."]))
    y, classes = _classes(target, columns[target].values[whole])
    x = np.column_stack([*inputs.values()])
    return Table(x, y, (*inputs,), columns[target].label, classes, (*notes,)), boxes


def _classes(name: str, values: Array) -> tuple[Array, tuple[str, ...]]:
    """Texts are classes, and so are numbers if there are only two different ones."""
    levels, labels = np.unique(values, return_inverse=True)
    if len(levels) == 1:
        raise ValueError(
            f"Every row has the same {quoted(name)}, so there is nothing to learn. Add rows that "
            "differ, or predict another column."
        )
    if values.dtype != object:
        return (values, ()) if len(levels) > 2 else (labels, tuple(f"{x:g}" for x in levels))
    if len(levels) > MOST_CLASSES:
        raise ValueError(
            f"{quoted(name)} has {len(levels):,} different texts, and the most classes is "
            f"{MOST_CLASSES}. Choose another column to predict."
        )
    return labels, tuple(levels.tolist())
