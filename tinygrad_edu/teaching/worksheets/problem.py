"""What a worksheet asks, and the copies of it that a class has been given."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...engine import Array, Shape, Tensor, as_tensor
from ...symbolic.parser import evaluate, single_number
from ...text import format_array
from ...viz.recording import Recording

RECORD = "worksheet.json"
LOSS = "L"


@dataclass
class Problem:
    """An expression. Its `data` are the variables whose gradients are not asked for."""

    expression: str
    data: list[str]

    def loss(self, values: Mapping[str, Any]) -> Tensor:
        return single_number(self.result(values), LOSS)

    def result(self, values: Mapping[str, Any]) -> Tensor:
        variables = {
            name: Tensor(np.array(value, float), name not in self.data, name)
            for name, value in values.items()
        }
        return as_tensor(evaluate(self.expression, variables))


class Question(NamedTuple):
    """The value or the gradient of one node. It is worth one mark, whatever its shape."""

    node: str
    is_gradient: bool
    shape: Shape

    @property
    def heading(self) -> str:
        return f"d{LOSS}/d{self.node}" if self.is_gradient else self.node

    @property
    def fields(self) -> list[str]:
        return list(fields_of(self.heading, np.zeros(self.shape)))


def fields_of(heading: str, array: Array) -> dict[str, float]:
    """A column of a spreadsheet for each element, such as dL/dW[0][1]."""
    return {heading + "".join(f"[{i}]" for i in at): x for at, x in np.ndenumerate(array)}


def answer_key(recording: Recording) -> dict[Question, Array]:
    """The forward pass, and then the backward pass, with the variables last."""
    names, gradients = recording.names, recording.gradients
    nodes = [node for node in recording.nodes if node in gradients]
    steps, variables = [x for x in nodes if x.op], [x for x in nodes if not x.op]
    forward = {Question(names[x], False, x.shape): x.output for x in steps}
    backward = {Question(names[x], True, x.shape): gradients[x] for x in steps[-2::-1] + variables}
    return forward | backward


class Student(NamedTuple):
    name: str = ""
    id: str = ""


@dataclass
class Copy:
    number: int
    values: dict[str, Any]
    student: Student

    @property
    def given(self) -> list[str]:
        return [f"{name} = {in_full(x, digits=12)}" for name, x in self.values.items()]


def in_full(x: Array, digits: int = 4) -> str:
    return format_array(x, shown=np.size(x), digits=digits)


@dataclass
class Worksheet:
    title: str
    problem: Problem
    copies: list[Copy]

    @cached_property
    def recordings(self) -> list[Recording]:
        return [Recording(self.problem.loss(copy.values)) for copy in self.copies]

    @cached_property
    def keys(self) -> list[dict[Question, Array]]:
        return [answer_key(recording) for recording in self.recordings]

    @cached_property
    def questions(self) -> list[Question]:
        return list(answer_key(Recording(self.problem.loss(self.copies[0].values))))

    @cached_property
    def fingerprint(self) -> str:
        """It is in every hand-in, so that last week's is not marked against this week's key."""
        content = [self.problem.expression, [copy.values for copy in self.copies]]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]

    def file_stem(self, copy: Copy, name: str) -> str:
        """Such as 07-ada-lovelace."""
        number = f"{copy.number:0{len(str(len(self.copies)))}}"
        encoding = sys.getfilesystemencoding()
        name = name.encode(encoding, "ignore").decode(encoding)
        return "-".join([number, *re.findall(r"[^\W_]+", name.lower())])[:48]

    @staticmethod
    def from_folder(folder: Path) -> "Worksheet":
        try:
            saved = json.loads((folder / RECORD).read_bytes())
            copies = [
                Copy(x["number"], x["values"], Student(*x["student"])) for x in saved["copies"]
            ]
            return Worksheet(saved["title"], Problem(**saved["problem"]), copies)
        except (OSError, ValueError, KeyError, TypeError):
            raise ValueError(
                f"{folder} has no {RECORD} that can be read. Give the folder that `tinygrad-edu "
                "worksheet` made first, and then the answers. If it is lost, the same command "
                "makes it again, with the same version of tinygrad_edu."
            ) from None
