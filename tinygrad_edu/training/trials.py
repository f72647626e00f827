"""Short experiments on a finished run: what would the loss have been, with one thing changed?

Each trains the run's own model, inside `Objective.looking`, which afterwards puts all back. Their
length is set by counting the work in a step, and not by a clock, so they give the same answer
every time.
"""

import math
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import nn
from ..engine import Array, DomainError, Tensor, ancestors, ops, seed, seeded
from ..nn.init import initial_weight
from ..optim import Adam, Optimizer
from .defaults import StaggeredAdam, rate_for, takes_indices
from .history import History
from .loop import Loop
from .objective import Objective, State
from .rows import Rows
from .steps import Step, step_for

MOST_STEPS, FEWEST_STEPS = 300, 10  # in a trial
# The work in a trial, in numbers computed. A browser's Python is some five times slower.
MOST_WORK = 6_000_000 if sys.platform == "emscripten" else 30_000_000
NODE_WORK = 1_500  # what any op costs, however small its arrays
TIME_LIMIT = 10.0  # seconds. Only a very slow machine, or slow code of the user's, meets it.
RATES = [float(f"{digit}e{-power}") for power in range(13) for digit in (3, 1)][1:]  # 1, 0.3, ...
FEWEST_ROWS = 40  # of which some can be held out
REFERENCE = (24, 24)  # its hidden layers

Change = Literal["rate", "steps", "adam", "scale", "weights"]


class Trial(NamedTuple):
    """One change, and what came of it."""

    change: Change
    rate: float
    steps: int
    goes_on: bool  # from where the run ended, and not from its start
    loss: float  # infinite if it blew up
    held_out: float  # the loss on rows that it was not trained on, or 0 if there are none


class OutOfTime(Exception):
    """The trials have had their `TIME_LIMIT`."""


class Trials:
    def __init__(self, history: History) -> None:
        self.history, self.objective = history, history.objective
        self.start, self.end = history.snapshots[0].parameters, history.kept.parameters
        self.optimizer = _copy_of(history.optimizer)
        self.most_steps = self._affordable_steps(self.objective, history.rows)
        # A fair trial is no longer than the run. But one that blew up was meant to go on.
        self.diverged = history.stopped == "diverged"
        self.fair_steps = self.most_steps if self.diverged else min(history.steps, self.most_steps)
        # A trial must do better on rows that it has not seen too, or it has only memorised more.
        self.rows, held_out = history.rows, history.validation_rows
        if held_out is None and len(self.rows) >= FEWEST_ROWS:
            with seeded(0):
                self.rows, held_out = self.rows.split(0.25)
        self.scored = history.affordable_rows(passes=20)
        self.held_out = held_out and held_out.sample(len(self.scored))
        self.your_loss, self.your_held_out = self._scores(self.objective, [self.end])
        self._steps: dict[Optimizer, Step] = {}
        self._deadline = time.monotonic() + TIME_LIMIT

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        """Trials run in this block. It restores what training changes and `looking` does not."""
        modules = [m for model in self.objective.models for m in model.named_modules().values()]
        tensors = [*self.objective.parameters.values(), *self.optimizer.params]
        with seeded(0), self.objective.looking({}):
            held, grads = [m for m in modules if m.held_in_eval], [p.grad for p in tensors]
            try:
                yield
            finally:
                for module in held:
                    module.held_in_eval = True
                for tensor, grad in zip(tensors, grads, strict=True):
                    tensor.grad = grad

    def remedies(self, unscaled: Collection[str]) -> Iterator[Trial]:
        """Each change that might help, the plainest first. `unscaled` has kinds of finding."""
        history, rate = self.history, self.history.rate
        if unscaled:
            yield self._standardised("unscaled_inputs" in unscaled, "unscaled_targets" in unscaled)
        best = self._at_best_rate(partial(self._run, "rate"))
        if best.rate < rate / 2 or (best.rate > 2 * rate and not self.diverged):
            yield best
        if self.diverged:
            return
        if history.stopped != "early" and rate:
            yield self._run("steps", float(f"{rate:.3g}"), self.most_steps, state=self.end)
        # A short run from the start may never get as far as a long one did.
        if history.steps > self.most_steps and rate:
            other = rate * (10 if best.rate > 3 * rate else 0.1)
            yield self._run("rate", float(f"{other:.3g}"), self.most_steps, state=self.end)
        if "Adam" not in history.optimizer_name:
            adam = Adam(self.objective.learned.values())
            usual = float(f"{rate_for(adam.params):.1g}")
            yield self._run("adam", usual, self.fair_steps, optimizer=adam)
        yield self._run("weights", rate, self.fair_steps, state=self._fresh_weights())

    def _at_best_rate(self, run: Callable[[float, int], Trial]) -> Trial:
        """Go down the ladder of rates, in brief runs from the start, until they get worse, or
        do nothing at all. `run` takes a rate and a number of steps."""
        steps = min(self.fair_steps, max(FEWEST_STEPS, self.most_steps // 6))
        first = run(0, 0).loss
        losses: dict[float, float] = {}
        for rate in RATES:
            losses[rate] = run(rate, steps).loss
            *earlier, last_but_one, last = first, first, *losses.values()
            is_still = abs(last - first) + abs(last_but_one - first) < 1e-3 * abs(first)
            if min(earlier) < last_but_one < last < first or (is_still and rate < 1):
                break
        # A brief run flatters a high rate, so take the lowest that did nearly as well as any.
        best = min(losses.values())
        small = max(abs(best), (self.history.baseline or 0) / 20)
        margin = min(first - best, small) / 10 if best < first else 0
        rate = min(rate for rate, loss in losses.items() if loss <= best + margin)
        for lower in RATES[RATES.index(rate) :][:3]:  # it may still be too high for a longer run
            trial = run(lower, self.fair_steps)
            if trial.loss <= losses[rate]:
                break
        return trial

    def _standardised(self, inputs: bool, targets: bool) -> Trial:
        """Other units call for another rate too."""
        rows = self.rows
        x_mean, x_spread = _scale(rows.x) if inputs else (0, 1)
        y_mean, y_spread = (float(rows.y.mean()), float(rows.y.std()) or 1) if targets else (0, 1)
        x = (rows.x - x_mean) / x_spread if inputs else rows.x
        scaled = replace(rows, x=x, y=(rows.y - y_mean) / y_spread if targets else rows.y)

        def restore(x: Any) -> Any:
            output = self.objective.model((x - x_mean) / x_spread if inputs else x)
            return output * y_spread + y_mean if targets else output

        return self._at_best_rate(partial(self._run, "scale", rows=scaled, restore=restore))

    def _fresh_weights(self) -> State:
        seed(1)
        state = dict(self.start)
        for name, p in self.objective.learned.items():
            if p.ndim > 1:
                state[name] = initial_weight(p.shape, "he", None, p.dtype).value
            elif name.endswith("bias"):
                state[name] = np.zeros(p.shape, p.dtype)[()]
        return state

    def _run(
        self, change: Change, rate: float, steps: int, *, state: State | None = None,
        optimizer: Optimizer | None = None, rows: Rows | None = None, restore: Any = None,
    ) -> Trial:  # fmt: skip
        """`rows` are in other units, and `restore` is then the model in the run's own units."""
        optimizer, rows = optimizer or self.optimizer, rows or self.rows
        optimizer.lr = rate
        states, steps = self._train(self.objective, rows, optimizer, steps, state or self.start)
        scores = self._scores(self._with_model(restore or self.objective.model), states)
        return Trial(change, rate, steps, state is self.end, *scores)

    def reference(self) -> tuple[float, float] | None:
        """The loss of a small net of our own, and then the run's, on rows that ours has not seen.

        With too few rows to hold any out, it is on the training rows. None if it cannot be tried.
        """
        history, meaning = self.history, self.history.meaning
        if history.baseline is None or history.output_shape[1:] or takes_indices(history.model):
            return None
        seed(0)
        rows, test, shape = self.rows, self.held_out or self.rows, history.output_shape
        x_mean, x_spread = _scale(rows.x)
        y_mean, y_spread = _scale(rows.y) if meaning == "value" else (0, 1)
        x = ((rows.x - x_mean) / x_spread).reshape(len(rows), -1).astype(float)
        rows = Rows(x, (rows.y - y_mean) / y_spread)

        net = nn.MLP([x.shape[1], *REFERENCE, math.prod(shape)])
        loss: Any = nn.mse if meaning == "value" else nn.binary_cross_entropy_with_logits
        loss = nn.cross_entropy if meaning.startswith("class") else loss
        parameters: Any = net.named_parameters()
        objective = Objective(net, loss, parameters, [*net.parameters()], None, min(len(rows), 64))
        objective.numbers_per_row += 3 * sum(REFERENCE)
        adam = Adam(net.parameters(), 0.02, weight_decay=0.002)
        steps = self._affordable_steps(objective, rows)
        states, _ = self._train(objective, rows, adam, steps, objective.state())

        def predict(x: Tensor) -> Any:
            out = net(((x - x_mean) / x_spread).reshape(len(x), -1))
            out = ops.softmax(out) if meaning == "class_probabilities" else out
            out = ops.sigmoid(out) if meaning == "probability" else out
            return (out * np.ravel(y_spread) + np.ravel(y_mean)).reshape(len(x), *shape)

        theirs = math.inf
        for state in states:
            objective.load(state)
            theirs = min(theirs, self._with_model(predict).loss_if_any(test, {}, False))
        return theirs, self.objective.loss_if_any(test, self.end, False)

    def _train(
        self, objective: Objective, rows: Rows, optimizer: Optimizer, steps: int, state: State
    ) -> tuple[list[State], int]:
        """A few states on the way, or none if it blew up; and just how many steps it took."""
        if not steps:
            return [state], 0
        size = min(objective.batch_size, len(rows))
        batches = min(len(rows) // size, steps)  # whole ones, so that one compiled step serves
        if optimizer not in self._steps:
            plan = {size: 2 * self.most_steps}
            self._steps[optimizer] = step_for(objective, optimizer, plan, may_stop_early=True)
        seed(0)
        objective.load(state)
        optimizer.steps = 0
        optimizer.states[:] = [optimizer.initial_state(p.value) for p in optimizer.params]
        record = History(objective, rows.sample(batches * size), None, self.history.meaning)
        epochs = steps // batches
        loop = Loop(record, optimizer, self._steps[optimizer], recorded={epochs // 6, epochs // 2})
        try:
            with loop.running():
                list(islice(loop.epochs(self._check_clock), epochs))
        except DomainError:  # it went where the loss has no value
            return [], steps
        if record.stopped == "interrupted":
            raise KeyboardInterrupt
        states = [snapshot.parameters for snapshot in loop.history.snapshots[1:]]
        return states if record.stopped == "finished" else [], loop.history.steps

    def _check_clock(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def _with_model(self, model: Any) -> Objective:
        objective = copy(self.objective)
        objective.model = model
        return objective

    def _scores(self, objective: Objective, states: list[State]) -> tuple[float, float]:
        """The loss at the last state, and the lowest held-out loss: a trial may overfit late."""
        if not states:
            return math.inf, math.inf
        rows = self.held_out
        held_out = min(objective.loss_if_any(rows, state, False) for state in states) if rows else 0
        return objective.loss_if_any(self.scored, states[-1]), held_out

    @staticmethod
    def _affordable_steps(objective: Objective, rows: Rows) -> int:
        with objective.looking({}):
            nodes = ancestors(objective(*rows.batch(slice(objective.batch_size))))
        weights = sum(p.size for p in objective.learned.values())
        work = sum(NODE_WORK + node.size for node in nodes)
        # The update, and the products, which are quick.
        work += weights * (2 + objective.batch_size // 20)
        return min(MOST_STEPS, MOST_WORK // work)


def _scale(values: Array) -> tuple[Array, Array]:
    """Of each column or, for images and sequences, of all. A constant is only centred."""
    axis = 0 if values.ndim < 3 else None
    varies = np.ptp(values.astype(float), axis) > 0
    return values.mean(axis), np.where(varies, values.std(axis), 1)


def _copy_of(optimizer: Optimizer) -> Optimizer:
    """Of the same kind and for the same parameters, but sharing nothing that a step changes."""
    if isinstance(optimizer, StaggeredAdam):  # advice must name one that the user can make
        return Adam(optimizer.params)
    return deepcopy(optimizer, {id(p): p for p in optimizer.params})
