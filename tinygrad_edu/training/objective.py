"""What training makes small: the loss, as a function of the parameters and a batch of rows."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..diagnosis.curvature import Product, hessian_product
from ..engine import Array, DomainError, Tensor, as_tensor, changed, map_tree, ops
from ..nn import Module, probing
from ..nn.module import buffer_places
from .rows import Batch, Rows

Loss = Callable[[Any, Any], Any]
State = Mapping[str, Array]  # the value of each parameter and buffer, by name

# These bound the memory of a pass over all the data.
ROWS_AT_ONCE = 1024
NUMBERS_AT_ONCE = 10_000_000

# A look puts other values into the model for a moment, and several histories may share one model.
_LOOKING = threading.RLock()


class Objective:
    def __init__(
        self,
        model: Module,
        loss: Loss,
        parameters: dict[str, Tensor],
        learned: list[Tensor],
        penalty: Callable[[], Any] | None,
        batch_size: int,
    ) -> None:
        self.model, self.loss, self.parameters, self.penalty = model, loss, parameters, penalty
        self.batch_size = batch_size
        moving = set(learned)
        self.learned = {name: p for name, p in parameters.items() if p in moving}
        self.numbers_per_row = 1  # in the graph of a forward pass
        self.several_outputs = False  # the model returns a tuple or a dict
        self.models: list[Module] = []  # the model, and any that it calls but does not hold
        self.buffers: dict[str, tuple[Module, str]] = {}
        self.include([model])

    def include(self, models: list[Module]) -> None:
        for model in models:
            prefix = f"module {len(self.models)}: " if self.models else ""
            self.buffers |= {prefix + path: place for path, place in buffer_places(model).items()}
            self.models.append(model)

    def batch_edges(self, rows: Rows) -> list[int]:
        """Where each batch starts, and where the last one ends.

        A lone last row joins the batch before it, if the model keeps statistics of batches.
        """
        lone = bool(self.buffers) and len(rows) % self.batch_size == 1
        return [*range(0, len(rows) - lone, self.batch_size), len(rows)]

    @property
    def rows_that_fit(self) -> int:
        return max(self.batch_size, min(ROWS_AT_ONCE, NUMBERS_AT_ONCE // self.numbers_per_row))

    @property
    def rows_at_once(self) -> int:
        """Our own losses are means. Another may be a sum, which depends on the batch's size."""
        is_mean = str(getattr(self.loss, "__module__", "")).startswith("tinygrad_edu.")
        return self.rows_that_fit if is_mean else self.batch_size

    def __call__(self, *batch: Tensor) -> Tensor:
        loss = self.unpenalised(*batch)
        return loss if self.penalty is None else loss + self.penalty()

    def unpenalised(self, *batch: Tensor) -> Tensor:
        return self.score(self.model(batch[0]), *batch[1:])

    def score(self, prediction: Any, y: Tensor, weight: Tensor | None = None) -> Tensor:
        loss = self.loss(prediction, y)
        if not isinstance(loss, Tensor):
            raise TypeError(
                f"The loss function returned {type(loss).__name__}, which has no gradient. "
                "Return a tensor computed from the prediction, without .item() or .data."
            )
        if weight is not None:
            return _weighted_mean(loss, weight)
        return loss.mean() if loss.shape else loss

    def state(self) -> dict[str, Array]:
        """The present values. They are never written to, so this copies nothing."""
        buffers = {name: getattr(*place).value for name, place in self.buffers.items()}
        return {name: p.value for name, p in self.parameters.items()} | buffers

    def load(self, state: State) -> None:
        for name, value in state.items():
            if name not in self.buffers:
                self.parameters[name].assign(value)
            elif getattr(*self.buffers[name]).value is not value:
                setattr(*self.buffers[name], value)

    @contextmanager
    def training(self) -> Iterator[None]:
        """Switch training mode on, except in parts that the user has held in eval mode."""
        learned = set(self.learned.values())
        for model in self.models:
            own, parts = set(model.parameters()), model.named_modules().values()
            is_whole_net = model is self.model or learned <= own
            held = [x for x in parts if x.held_in_eval and not (x is model and is_whole_net)]
            if is_whole_net or not own or own & learned:  # or else it is only used
                model.train()
            for part in held:
                part.eval()
        try:
            yield
        finally:
            for model in self.models:
                asked = model.held_in_eval
                model.eval()
                model.held_in_eval = asked

    @contextmanager
    def looking(self, state: State) -> Iterator[None]:
        """Run the model at `state` in eval mode, and afterwards leave no trace of it."""
        quiet = changed(tracking=True, warns=False)  # training has given its warnings already
        with _LOOKING, probing(*self.models), quiet, np.errstate(all="ignore"):
            present = {name: p.value for name, p in self.parameters.items()}
            try:
                self.load(state)
                yield
            finally:
                self.load(present)

    def in_parts(self, rows: Rows) -> Iterator[Batch]:
        """All the rows, in batches that fit in memory."""
        size = self.rows_at_once
        return (rows.batch(slice(start, start + size)) for start in range(0, len(rows), size))

    def mean_over(self, batches: Iterable[Batch], loss_of: Callable[..., Tensor]) -> float:
        """The loss of all the batches together."""
        losses, counts = [], []
        for batch in batches:
            loss = loss_of(*batch)
            losses.append(loss.item())
            counts.append(_labels_in(loss) or len(batch[0]))
        return sum(loss * (count / sum(counts)) for loss, count in zip(losses, counts, strict=True))

    def mean_loss(self, rows: Rows, state: State, *, penalised: bool = True) -> float:
        with self.looking(state):
            loss = self.mean_over(self.in_parts(rows), self.unpenalised)
            return loss + as_tensor(self.penalty()).item() if penalised and self.penalty else loss

    def loss_if_any(self, rows: Rows, state: State, penalised: bool = True) -> float:
        """For parameters that training never visited, where the loss may have no value."""
        try:
            loss = self.mean_loss(rows, state, penalised=penalised)
        except DomainError:
            return math.inf
        return loss if math.isfinite(loss) else math.inf

    def hessian_product(self, rows: Rows) -> Product:
        """For the mean loss over `rows`, a part at a time. Use it inside `looking`."""
        wrt = list(self.learned.values())
        if len(rows) <= self.rows_at_once:  # then one graph can be kept, and serve every product
            return hessian_product(self(*rows.batch()), wrt)
        return lambda vector: sum(
            len(batch[0]) / len(rows) * hessian_product(self(*batch), wrt)(vector)
            for batch in self.in_parts(rows)
        )

    def outputs(self, x: Array, state: State) -> Array:
        with self.looking(state), changed(tracking=False):
            if self.several_outputs:  # which need not have rows, and so cannot be joined up
                return map_tree(lambda out: as_tensor(out).value.copy(), self.model(Tensor(x)))
            parts = np.split(x, range(self.rows_that_fit, len(x), self.rows_that_fit))
            return np.concatenate([as_tensor(self.model(Tensor(part))).value for part in parts])


def _labels_in(loss: Tensor) -> float | None:
    """A loss that is one sum over another, as where some labels are padding, counts by its divisor.
    Any other counts by its rows."""
    if loss.op is not ops.divide:
        return None
    total, by = loss.inputs
    while isinstance(by, Tensor) and ops.built_in_name(by.op) in ("astype", "maximum"):
        by = by.inputs[0]
    are_sums = all(isinstance(x, Tensor) and x.op is ops.BUILT_IN["sum"] for x in (total, by))
    return abs(float(loss.input_values[1])) if are_sums and not by.requires_grad else None


def _weighted_mean(loss: Tensor, weight: Tensor) -> Tensor:
    # The graph still holds what a loss function averaged, so any such function can be weighted.
    each = loss.inputs[0] if ops.built_in_name(loss.op) == "mean" and not loss.shape else loss
    if each.shape[:1] != weight.shape:
        raise ValueError(
            "With sample_weight, the loss function must return one loss for each row, or end in "
            "their .mean(). Pass any other term as penalty=."
        )
    if each.ndim > 1:
        weight = weight.reshape(-1, *[1] * (each.ndim - 1))
    return (each * weight).mean()  # type: ignore[no-any-return]
