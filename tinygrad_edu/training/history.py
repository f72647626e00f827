"""The record of a training run.

The loop stores only losses and snapshots. All else is worked out from those on first use, so a
run pays nothing for what nobody looks at. Looking never changes the model.
"""

import math
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ..diagnosis.blocked_gradients import blocked_gradients
from ..diagnosis.curvature import flat, gradient_arrays, largest_stable_rate, unflat
from ..engine import Array, DomainError, Tensor, as_tensor, ops
from ..nn import Module
from ..optim import SGD, Optimizer
from .defaults import Meaning, best_constant
from .objective import Objective, State
from .quasi_newton import quasi_newton
from .rows import Rows, matched_by_name

MOST_SNAPSHOTS = 100
FEWEST_SNAPSHOTS = 5
MOST_NUMBERS = 2_000_000  # in all the snapshots together
SAMPLE_ROWS = 512
MOST_WORK = 20_000_000  # numbers computed, for one try in a search
HESSIAN_PASSES = 10  # what one Hessian-vector product costs, in forward passes
TOLERANCE = 1e-3  # a loss that can fall by less than this share of itself has converged


class Snapshot(NamedTuple):
    """The parameters and buffers after `epoch` epochs, as `load_state_dict` takes them."""

    epoch: int
    parameters: State  # read only


def snapshot_epochs(epochs: int, size: int) -> set[int]:
    """Every epoch at first, when things change fast, and then at gaps that grow by a ratio."""
    count = min(MOST_SNAPSHOTS, max(FEWEST_SNAPSHOTS, MOST_NUMBERS // size))
    chosen = [1]
    for left in range(min(count - 3, epochs - 1), 0, -1):  # the start and the best have places too
        ratio = (epochs / chosen[-1]) ** (1 / left)
        chosen.append(max(chosen[-1] + 1, round(chosen[-1] * ratio)))
    return set(chosen)


class History:
    """What `fit` returns. `loss[i]` is the mean loss of the batches of epoch i + 1, each taken
    before its update; `validation_loss[i]` is taken after that epoch."""

    kept: Snapshot  # the one that the model was left with
    kept_epoch: int
    best_epoch: int | None = None  # by validation loss
    first_loss = math.nan  # of the first batch
    stopped: Literal["finished", "early", "interrupted", "diverged"] = "finished"
    failure = ""  # how it diverged
    blew_up = False  # it diverged by growing, and was stopped while still finite

    def __init__(
        self, objective: Objective, rows: Rows, validation_rows: Rows | None, meaning: Meaning
    ) -> None:
        self.objective, self.meaning = objective, meaning
        self.rows, self.validation_rows = rows, validation_rows
        self.size = sum(p.size for p in objective.parameters.values())
        self.loss: list[float] = []
        self.validation_loss: list[float] = []
        self.snapshots: list[Snapshot] = []
        self.steps = 0

    def note_optimizer(self, optimizer: Optimizer) -> None:
        """A copy, since the optimiser itself may go on to other runs."""
        self.optimizer, self.optimizer_name = copy(optimizer), type(optimizer).__name__
        self.optimizer.states = [{} for _ in optimizer.states]  # which may be large
        # Only for plain descent does the curvature limit the rate.
        plain = type(optimizer) is SGD and not optimizer.clip_norm and not optimizer.weight_decay
        self.momentum = vars(optimizer)["momentum"] if plain else None

    @cached_property
    def rate(self) -> float:
        """The learning rate or, with a schedule, the highest at a hundred steps through the run."""
        steps = np.linspace(0, max(self.steps - 1, 0), 101).round().astype(int)
        return max(self.optimizer.rate(int(step) - self.steps) for step in steps)

    @property
    def settings(self) -> dict[str, Any]:
        """What the run used, whether it was given or `fit` chose it."""
        return {
            "loss": self.loss_name, "optimizer": self.optimizer_name, "rate": self.rate,
            "batch_size": self.objective.batch_size, "epochs": len(self.loss),
        }  # fmt: skip

    @property
    def model(self) -> Module:
        return self.objective.model

    @property
    def loss_name(self) -> str:
        name = getattr(getattr(self.objective.loss, "func", self.objective.loss), "__name__", "")
        return name if name.isidentifier() else "loss"

    def predict(self, X: Any, parameters: State | None = None) -> Array:
        """The model's outputs, with logits made probabilities, at the kept or other parameters."""
        state = self.kept.parameters if parameters is None else parameters
        x = as_tensor(matched_by_name(X, self.rows.x_names)).value
        if x.ndim < self.rows.x.ndim:  # a plain list: rows of one feature, or else one row
            x = x.reshape(-1, *self.rows.x.shape[1:])
        out = self.objective.outputs(x, state)
        with np.errstate(all="ignore"):  # a run that diverged has overflowed
            if self.meaning == "class_logits":
                return ops.softmax(out)
            return ops.sigmoid(out) if self.meaning == "logit" else out

    def loss_graph(self, parameters: State) -> Tensor:
        """The loss at `parameters`, as a graph, on the rows or a fixed sample of them."""
        with self.objective.looking(parameters):
            return self.objective(*self.sample.batch())

    def stable_rate_at(self, parameters: State) -> float | None:
        size = sum(p.size for p in self.objective.learned.values())
        with self.objective.looking(parameters):
            product = self.objective.hessian_product(self.affordable_rows(HESSIAN_PASSES))
            return largest_stable_rate(product, size, self.momentum or 0)

    @cached_property
    def sample(self) -> Rows:
        most = min(SAMPLE_ROWS, self.objective.rows_that_fit)
        return self.rows.sample(max(self.objective.batch_size, most))

    def affordable_rows(self, passes: int = 1) -> Rows:
        """All the rows or, if `passes` over them would be slow, a sample."""
        work = passes * max(self.objective.numbers_per_row, self.size // 10)  # products are quick
        return self.rows.sample(max(len(self.sample), MOST_WORK // work))

    @cached_property
    def gradient_sizes(self) -> dict[str, list[float]]:
        """For each layer, first to last, the length of its gradient at each snapshot."""
        learned, modules = self.objective.learned, self.model.named_modules()
        owners = [name.rpartition(".")[0] for name in learned]
        layers = [o if o and o in modules else n for o, n in zip(owners, learned, strict=True)]
        sizes = {layer: [0.0] * len(self.snapshots) for layer in layers}
        for i, snapshot in enumerate(self.snapshots):
            found = gradient_arrays(self.loss_graph(snapshot.parameters), list(learned.values()))
            for layer, gradient in zip(layers, found, strict=True):
                with np.errstate(over="ignore"):
                    length = np.linalg.norm(gradient.astype(np.float64))
                sizes[layer][i] = math.hypot(sizes[layer][i], length)
        return sizes

    @cached_property
    def final_loss(self) -> float:
        """The loss on all the training rows at the kept parameters, without dropout or penalty."""
        return self.objective.mean_loss(self.rows, self.kept.parameters, penalised=False)

    @cached_property
    def baseline(self) -> float | None:
        """The loss of giving every row the same, average answer. None if that means nothing."""
        return self.baseline_on(self.rows)

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        """For one row."""
        x = self.rows.x[: self.objective.batch_size]
        return self.objective.outputs(x, self.snapshots[0].parameters).shape[1:]  # type: ignore[no-any-return]

    def baseline_on(self, rows: Rows) -> float | None:
        objective = self.objective
        if objective.several_outputs:
            return None
        constant = best_constant(self.meaning, self.rows, self.output_shape)
        if constant is None:
            return None

        def loss_of_guess(x: Tensor, *targets: Tensor) -> Tensor:
            guess = np.broadcast_to(constant, (len(x), *self.output_shape))
            return objective.score(Tensor(guess), *targets)

        with objective.looking(self.snapshots[0].parameters):
            total = objective.mean_over(objective.in_parts(rows), loss_of_guess)
        return total if 0 < total < math.inf else None

    @cached_property
    def converged(self) -> bool:
        """Whether next to nothing is left to gain. A loss also goes flat in a long, shallow valley,
        far from the bottom, so this searches for a lower one."""
        if self.stopped == "diverged":
            return False
        kept = self.kept.parameters
        loss = self.objective.loss_if_any(self.rows, kept)
        # A log loss is in units of its own, and nears 0 only as weights grow without end.
        negligible = 1e-6 * (self.baseline or 0) if self.meaning == "value" else TOLERANCE
        if 0 <= loss <= negligible:
            return True
        is_high = loss > (self.baseline or 0) / 4
        if loss == math.inf or (is_high and blocked_gradients(self.loss_graph(kept))):
            return False
        return self.objective.loss_if_any(self.rows, self.lowest) >= loss - TOLERANCE * abs(loss)

    @cached_property
    def lowest(self) -> State:
        """Where a few quasi-Newton steps lead from the kept parameters. They follow a valley."""
        objective, state, rows = self.objective, self.kept.parameters, self.affordable_rows(30)
        wrt = list(objective.learned.values())

        def state_at(place: Array) -> State:
            return {**state, **dict(zip(objective.learned, unflat(place, wrt), strict=True))}

        def loss_and_gradient(place: Array) -> tuple[float, Array]:
            loss, gradient = 0.0, np.zeros_like(place)
            with objective.looking(state_at(place)):
                for batch in objective.in_parts(rows):
                    value, share = objective(*batch), len(batch[0]) / len(rows)
                    loss += share * value.item()
                    gradient += share * flat(gradient_arrays(value, wrt))
            return loss, gradient

        place = flat(state[name] for name in objective.learned)
        with np.errstate(all="ignore"), suppress(DomainError):
            loss, gradient = loss_and_gradient(place)
            if 0 < (scale := abs(loss) / (gradient @ gradient)) < math.inf:  # reaches 0, if flat
                place = quasi_newton(
                    loss_and_gradient, place, lambda v: scale * v, 0, steps=30, tries=25, far=np.inf
                )
        return state_at(place)

    def __repr__(self) -> str:
        parts = [f"{len(self.loss):,} epochs of {self.optimizer_name} at {self.rate:.3g}"]
        if self.loss:
            parts.append(f"{self.loss_name} {self.loss[0]:.4g} to {self.loss[-1]:.4g}")
        if self.best_epoch:
            best = self.validation_loss[self.best_epoch - 1]
            parts.append(f"best validation {best:.4g} at epoch {self.best_epoch:,}")
        if self.stopped != "finished":
            parts.append("stopped early" if self.stopped == "early" else self.stopped)
        return f"History({', '.join(parts)})"
