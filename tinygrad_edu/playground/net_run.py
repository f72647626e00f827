"""One run of the Net tab: the data, the net and the training that the page's settings ask for."""

import math
import re
import time
from itertools import islice
from typing import Any

import numpy as np

from .. import nn, optim
from ..compiler import jit, jit_step
from ..engine import Array, no_grad, ops, seed
from ..training import History
from ..training.defaults import Meaning
from ..training.loop import Loop
from ..training.objective import Objective
from ..training.rows import Rows
from .datasets import DATASETS, EXTRAS, Table, dataset, with_extras
from .expression import read_rate
from .pasted import read_pasted

OPTIMIZERS: dict[str, tuple[type[optim.Optimizer], dict[str, Any]]] = {
    "Adam": (optim.Adam, {}),
    "SGD": (optim.SGD, {}),
    "Momentum": (optim.SGD, {"momentum": 0.9}),
    "RMSprop": (optim.RMSprop, {}),
}
# The loss, and what turns the last layer's sums into answers.
LOSSES: dict[Meaning, tuple[Any, Any]] = {
    "value": (nn.mse, np.asarray),
    "logit": (nn.binary_cross_entropy_with_logits, ops.sigmoid),
    "class_logits": (nn.cross_entropy, ops.softmax),
}
WIDEST, MOST_HIDDEN = 32, 11
FEWEST_TO_HOLD_OUT = 15


class Net:
    """`settings` are the page's fields, as they were typed."""

    def __init__(self, settings: dict[str, str]) -> None:
        self.settings, self.noise = settings, _number(settings["noise"], "The noise", 0, 100) / 100
        self.table = table = _table(settings, self.noise)
        # Extra inputs are made of x1 and x2, so they are for data with no others.
        offered = [*EXTRAS][: {1: 2, 2: len(EXTRAS)}.get(len(table.inputs), 0)]
        self.extras = [key for key in offered if key in settings["extra"].split(",")]
        self.inputs = (*table.inputs, *(EXTRAS[key].format(*table.inputs) for key in self.extras))
        x, count = with_extras(table.x, self.extras), len(table.classes)
        if not (varies := np.ptp(x, axis=0)).all():
            raise ValueError(f"{self.inputs[varies.argmin()]} never changes here. Untick it.")
        meaning: Meaning = "class_logits" if count > 2 else "logit" if count else "value"
        self.sizes = [len(self.inputs), *_hidden(settings["net"]), count if count > 2 else 1]
        self.activation = None if settings["activation"] == "none" else settings["activation"]
        kind, options = OPTIMIZERS[settings["optimizer"]]
        self.options = {"lr": read_rate(settings["rate"]), **options}
        self.seed = _number(settings["seed"], "The seed", 0, 999_999_999)
        self.l1, self.l2 = (_number(settings[n], n.upper(), 0, 100, float) for n in ("l1", "l2"))
        self.share = _number(settings["held-out"], "The share held out", 0, 90) / 100
        self.share *= len(x) >= FEWEST_TO_HOLD_OUT

        self.scales_x = settings["standardise"] == "yes"
        self.scales_y = self.scales_x and meaning == "value"
        self.x_mean, self.x_spread = _scale(x, self.scales_x)
        self.y_mean, self.y_spread = _scale(table.y, self.scales_y)
        x, y = (x - self.x_mean) / self.x_spread, (table.y - self.y_mean) / self.y_spread
        rows = Rows(x, table.y if count > 2 else y, None, self.inputs, table.target)

        seed(self.seed)
        self.model = nn.MLP(self.sizes, self.activation)
        optimizer = kind(self.model.parameters(), **self.options)
        numbered = Rows(np.arange(len(x)), rows.y)
        trained = (numbered.split(self.share)[0] if self.share else numbered).x
        self.is_trained = np.isin(numbered.x, trained)  # for each row of the table
        held_out, rows = rows.take(~self.is_trained) or None, rows.take(self.is_trained)
        size = min(len(rows), _number(settings["batch"] or "9999", "The batch size", 1, 9999))
        penalty = self._penalty if self.l1 or self.l2 else None
        loss, parameters = LOSSES[meaning][0], self.model.named_parameters()
        objective = Objective(self.model, loss, {**parameters}, optimizer.params, penalty, size)
        objective.numbers_per_row += 3 * sum(self.sizes[1:])
        step = jit_step(objective, optimizer)
        record = History(objective, rows, held_out, meaning)
        self.loop = Loop(record, optimizer, lambda *batch: float(step(*batch)))
        # The loop would find the held-out loss by the engine, which costs more than a whole step.
        self.loop.validation_parts, self.held_out = [], held_out.batch() if held_out else ()
        self.loss_of = jit(objective.unpenalised)
        self.first_held_out_loss = objective.mean_loss(held_out or rows, {}, penalised=False)

    def _penalty(self) -> Any:
        weights = [layer.weight for layer in self.model]
        return sum(self.l1 * abs(w).sum() + self.l2 * (w**2).sum() for w in weights)

    def layer_name(self, k: int) -> str:
        return f"layer {k + 1}" if k + 1 < len(self.model) else "the output"

    def advance(self, epochs: int, seconds: float = math.inf) -> None:
        """At least one epoch, however long that takes."""
        deadline, record = time.perf_counter() + seconds, self.loop.record
        with self.loop.running():
            for epoch in islice(self.loop.epochs(), epochs):
                if self.held_out:
                    with no_grad():
                        record.validation_loss.append(loss := float(self.loss_of(*self.held_out)))
                    if loss <= record.validation_loss[(record.best_epoch or epoch) - 1]:
                        record.best_epoch = epoch
                if time.perf_counter() > deadline:
                    break

    @no_grad()
    def values(self, x: Array) -> list[Array]:
        """For rows like the table's: what the net is given, and then what each layer gives."""
        found = [(with_extras(x, self.extras) - self.x_mean) / self.x_spread]
        for layer in self.model:
            found.append(layer(found[-1]).value)
        return [*found[:-1], LOSSES[self.loop.history.meaning][1](found[-1])]

    def predict(self, x: Array) -> Array:
        """A column for each output: the target in the table's own units, or probabilities."""
        return self.values(x)[-1] * self.y_spread + self.y_mean


def _table(settings: dict[str, str], noise: float) -> Table:
    if settings["data"] in DATASETS:
        return dataset(settings["data"], noise)
    if settings["data"] == "drawn" and len({*re.findall(r"\t[A-Z]", settings["rows"])}) < 2:
        raise ValueError("Click or drag in the square, to draw points of two classes or more.")
    return read_pasted(settings["rows"], settings["target"], settings.get("answers", ""))


def _scale(values: Array, is_wanted: bool) -> tuple[Array, Array]:
    return (values.mean(0), values.std(0)) if is_wanted else (0, 1)


def _number(text: str, name: str, low: int, high: int, kind: type = int) -> Any:
    try:
        if low <= (number := kind(text or "0")) <= high:
            return number
    except ValueError:
        pass
    what = "a whole number" if kind is int else "a number"
    raise ValueError(f"{name} is {what} from {low} to {high:,}, not {text[:20]!r}.")


def _hidden(text: str) -> list[int]:
    sizes = re.findall(r"[^\s,;]+", text)
    if len(sizes) > MOST_HIDDEN:
        raise ValueError(f"That is {len(sizes)} hidden layers, and the most is {MOST_HIDDEN}.")
    return [_number(size, "Write layers as 8, 8. Each", 1, WIDEST) for size in sizes]
