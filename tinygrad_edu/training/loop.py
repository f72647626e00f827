"""The training loop: steps, grouped into epochs, with a record kept and a watch for trouble."""

import math
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from copy import copy
from itertools import pairwise
from typing import Any

import numpy as np

from ..engine import NonFiniteError, changed, generator
from ..nn import probing
from ..optim import Optimizer
from .divergence import DivergenceError, Watch
from .history import History, Snapshot
from .objective import State
from .rows import Batch
from .steps import Step

# The parameters and buffers, the optimiser's states, and the number of steps in this run.
Checkpoint = tuple[State, list[Any], int]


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
        self.edges = self.objective.batch_edges(record.rows)
        self.steps_per_epoch = len(self.edges) - 1
        self.first_step = optimizer.steps
        self.watch = Watch(record, decays=bool(getattr(optimizer, "weight_decay", 0)))
        self.best: Snapshot | None = None  # by validation loss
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
        except (NonFiniteError, DivergenceError) as error:
            record.stopped, record.failure = "diverged", str(error)
            record.blew_up = isinstance(error, DivergenceError)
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
        state, _, steps = self.after
        return steps + (self._is_finite(state) and not self.record.blew_up)

    def _shuffled_batches(self) -> Iterator[tuple[float, Batch]]:
        """Each with its share of the rows."""
        order = generator().permutation(len(self.record.rows))
        for start, end in pairwise(self.edges):
            yield (end - start) / len(order), self.record.rows.batch(order[start:end])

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
        if not (np.isfinite(loss.value) and self._is_finite(self.after[0])):
            raise NonFiniteError("The last step left the loss or a parameter not finite.")

    def _settle(self) -> History:
        """However the run ended, leave the model as it was after some whole, finite step."""
        # A history remembers what it works out, so each pause needs its own.
        history, optimizer = copy(self.record), self.optimizer
        checkpoint = self.before if history.stopped == "diverged" else self.after
        state, optimizer.states[:], history.steps = checkpoint
        optimizer.steps = self.first_step + history.steps
        history.note_optimizer(optimizer)

        last = Snapshot(math.ceil(history.steps / self.steps_per_epoch), state)
        snapshots = {s.epoch: s for s in [*history.snapshots, last] if s.epoch <= last.epoch}
        while len(snapshots) > 1 and not self._is_finite(snapshots[max(snapshots)].parameters):
            snapshots.popitem()  # it has a NaN that no loss has shown
        history.kept = snapshots[max(snapshots)]
        if self.best is not None:
            history.best_epoch = self.best.epoch
            if self.patience is not None and history.stopped in ("finished", "early"):
                history.kept = snapshots[self.best.epoch] = self.best
        history.kept_epoch = history.kept.epoch
        history.snapshots = [snapshots[epoch] for epoch in sorted(snapshots)]

        self.objective.load(history.kept.parameters)
        for parameter in self.objective.parameters.values():
            parameter.grad = None
        return history

    def _is_finite(self, state: State) -> bool:
        return all(np.isfinite(state[name]).all() for name in self.objective.learned)

    def _checkpoint(self) -> Checkpoint:
        steps = self.optimizer.steps - self.first_step
        return self.objective.state(), self.optimizer.states[:], steps
