"""The record of a training run."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..nn import Module
from .defaults import Meaning
from .objective import Objective, State
from .rows import Rows


class Snapshot(NamedTuple):
    """The parameters after `epoch` epochs. Epoch 0 is the start."""

    epoch: int
    parameters: State


@dataclass(repr=False, eq=False)
class History:
    objective: Objective
    rows: Rows
    validation_rows: Rows | None
    meaning: Meaning
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    steps: int = 0
    best_epoch: int | None = None
    stopped: Literal["finished", "early", "interrupted", "diverged"] = "finished"

    @property
    def model(self) -> Module:
        return self.objective.model
