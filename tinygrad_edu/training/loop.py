"""The training loop: steps, grouped into epochs, with a record kept and a watch for trouble."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np

from ..engine import NonFiniteError, changed
from ..nn import probing
from ..optim import Optimizer
from .divergence import BlowUp, Watch
from .history import History, Snapshot
from .objective import State
from .rows import Batch
from .steps import Step

# The parameters' values, the optimiser's states, its count of steps, and the buffers' values.
Checkpoint = tuple[list[Any], list[Any], int, State]


class Loop:
    """It trains for as long as its caller asks for epochs, and can go on after a pause.

        with loop.running():
            for epoch in loop.epochs():
                if epoch == 100:
                    break
        print(loop.history)

    `record` is a new History, to write in. A snapshot is kept of each epoch in `recorded`.
    """

    def __init__(
        self, record: History, optimizer: Optimizer, step: Step, patience: int | None = None,
        recorded: Container[int] = (),
    ) -> None:  # fmt: skip
        self.record, self.objective, self.optimizer = record, record.objective, optimizer
        self.step, self.patience, self.recorded = step, patience, recorded
        self.batch_starts = self.objective.batch_starts(record.rows)
        self.steps_per_epoch = len(self.batch_starts)
        self.first_step = optimizer.steps
        self.watch = Watch(record, decays=bool(getattr(optimizer, "weight_decay", 0)))
        self.best: Snapshot | None = None
        self.best_loss = math.inf
        # Before and after the latest whole step. Values are never written to, so none is copied.
        self.before = self.after = self._checkpoint()
        held_out = record.validation_rows
        self.validation_parts = [] if held_out is None else list(self.objective.in_parts(held_out))
        record.snapshots.append(Snapshot(0, self.objective.state()))
        self.history = self._settle()  # the run as of its latest pause

    @contextmanager
    def running(self) -> Iterator[None]:
        """Training mode. Ctrl-C, or a run that blows up, ends the block and goes on record."""
        record = self.record
        quiet = np.errstate(all="ignore")  # NumPy need not report an overflow, as the watch does
        try:
            with self.objective.training(), changed(tracking=True), quiet:
                yield
                self._check_last_step()
        except KeyboardInterrupt:
            record.stopped = "interrupted"
        except (NonFiniteError, BlowUp) as error:
            record.stopped, record.failure = "diverged", str(error)
            record.blew_up = isinstance(error, BlowUp)
        finally:
            self.history = self._settle()

    def epochs(self, after_step: Callable[[], object] | None = None) -> Iterator[int]:
        """Train, and yield the number of each epoch as it ends."""
        record, watch, losses = self.record, self.watch, self.record.loss
        whole = [(1.0, record.rows.batch())] if self.steps_per_epoch == 1 else None
        while record.stopped == "finished":
            mean = 0.0
            for share, batch in whole or self._shuffled_batches():
                loss = self.step(*batch)
                self.before, self.after = self.after, self._checkpoint()
                mean += share * loss
                if loss > watch.ceiling:
                    watch.new_high(loss)
                if after_step:
                    after_step()

            losses.append(mean)
            epoch = len(losses)
            if mean > losses[0]:
                watch.above_start()
            if epoch in self.recorded:
                record.snapshots.append(Snapshot(epoch, self.objective.state()))
            if self.validation_parts and self._out_of_patience(epoch):
                record.stopped = "early"
            yield epoch

    def failed_step(self) -> int:
        """The latest step, unless it went well and the next one could not compute its loss."""
        return self._steps_to(self.after) + (_finite(self.after[0]) and not self.record.blew_up)

    def _shuffled_batches(self) -> Iterable[tuple[float, Batch]]:
        rows = self.record.rows
        for batch in rows.shuffled_batches(self.batch_starts):
            yield batch[0].shape[0] / len(rows), batch

    def _out_of_patience(self, epoch: int) -> bool:
        with probing(*self.objective.models):
            loss = self.objective.mean_over(self.validation_parts, self.objective.unpenalised)
        self.record.validation_loss.append(loss)
        if loss < self.best_loss:
            self.best, self.best_loss = Snapshot(epoch, self.objective.state()), loss
        if self.patience is None or self.best is None:
            return False
        return epoch - self.best.epoch >= self.patience

    def _check_last_step(self) -> None:
        """Each step checks the one before it, by computing a loss. Nothing follows the last."""
        with probing(*self.objective.models):
            loss = self.objective(*self.record.rows.batch(slice(self.objective.batch_size)))
        if not _finite([loss.value, *self.after[0]]):
            raise NonFiniteError("The last step left the loss or a parameter not finite.")

    def _settle(self) -> History:
        """However the run ended, leave the model as it was after some whole, finite step."""
        # A history remembers what it works out, so each pause needs its own.
        history, objective, optimizer = copy(self.record), self.objective, self.optimizer
        checkpoint = self.before if history.stopped == "diverged" else self.after
        values, optimizer.states[:], optimizer.steps, buffers = checkpoint
        objective.load(buffers)
        for parameter, value in zip(optimizer.params, values, strict=True):
            parameter.assign(value)
        history.steps = self._steps_to(checkpoint)
        history.note_optimizer(optimizer)

        last = Snapshot(math.ceil(history.steps / self.steps_per_epoch), objective.state())
        snapshots = {s.epoch: s for s in history.snapshots if s.epoch < last.epoch}
        snapshots[last.epoch] = last
        if not self._is_finite(last):  # a NaN that no loss has shown
            snapshots = {e: s for e, s in snapshots.items() if e == 0 or self._is_finite(s)}
        history.kept = snapshots[max(snapshots)]
        if self.best is not None:
            history.best_epoch = self.best.epoch
            if self.patience is not None and history.stopped in ("finished", "early"):
                history.kept = snapshots[self.best.epoch] = self.best
        history.kept_epoch = history.kept.epoch
        history.snapshots = [snapshots[epoch] for epoch in sorted(snapshots)]

        objective.load(history.kept.parameters)
        for parameter in objective.parameters.values():
            parameter.grad = None
        return history

    def _is_finite(self, snapshot: Snapshot) -> bool:
        return _finite(snapshot.parameters[name] for name in self.objective.parameters)

    def _checkpoint(self) -> Checkpoint:
        optimizer = self.optimizer
        values, buffers = [p.value for p in optimizer.params], self.objective.buffer_values()
        return values, optimizer.states[:], optimizer.steps, buffers

    def _steps_to(self, checkpoint: Checkpoint) -> int:
        return checkpoint[2] - self.first_step


def _finite(values: Iterable[Any]) -> bool:
    return all(np.isfinite(value).all() for value in values)
