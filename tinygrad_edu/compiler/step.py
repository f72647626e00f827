"""`jit_step`: the forward pass, the backward pass and the update, compiled as one."""

import operator
from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import itemgetter
from time import perf_counter
from typing import Any, NoReturn

import numpy as np

from ..engine import (
    NonFiniteError,
    Tensor,
    TraceError,
    ancestors,
    as_tensor,
    check_backward,
    describe_non_finite,
    gradients,
    ops,
    refuse_while_tracing,
    tracked_ancestors,
)
from ..optim import Optimizer
from .arguments import Arguments, StandIns
from .conditions import Condition, state_of
from .survey import Survey
from .trace import Traced, Tracer
from .versions import AlreadyRun, Compiled, Version, store


class CompiledStep(Compiled):
    """The inputs are: parameters, optimiser state, Buffers, arguments, the rate, the rest."""

    def __init__(self, loss_fn: Callable[..., Any], optimizer: Optimizer, backend: str) -> None:
        super().__init__(loss_fn, backend)
        if not isinstance(optimizer, Optimizer) or type(optimizer).step is not Optimizer.step:
            raise TypeError(
                "jit_step needs an optimiser from tg.optim, or a subclass of optim.Optimizer that "
                "overrides update() and not step()."
            )
        self.optimizer = optimizer

    def __call__(self, *args: Any, **options: Any) -> Any:
        """Do one update, and return the loss from before it."""
        version, values = self._prepare(args, options)
        if (outputs := version.kernel.run(values)) is None:
            self._explain_failure(version, args, options)
        self._commit(version, outputs, 1)
        return outputs[0]

    def run(self, *args: Any, steps: int, **options: Any) -> Any:
        """Do `steps` updates on the same data, and return the loss from before the last.

        After an error or Ctrl-C, the parameters are those of the last step that was completed.
        """
        if operator.index(steps) < 1:
            raise ValueError(f"steps must be 1 or more, but is {steps}.")
        batch, previous = 1, None
        while steps:
            version, values = self._prepare(args, options)
            # Steps go together only if the last one changed nothing that the trace relies on.
            batch = min(batch, steps) if version is previous else 1
            previous, began = version, perf_counter()
            done, outputs = version.kernel.repeat(values, batch)
            if done:
                self._commit(version, outputs, done)
            else:
                self._explain_failure(version, args, options)
            steps -= done
            # Come back often enough to notice Ctrl-C, and at every step if the rate changes.
            if perf_counter() - began < 0.01 and not callable(self.optimizer.lr):
                batch *= 4
        return outputs[0]

    def _commit(self, version: Version, outputs: Any, steps: int) -> None:
        optimizer = self.optimizer
        (positions, slots), params, states = version.details, optimizer.params, optimizer.states
        try:
            i = 0  # outputs[0] is the loss
            for position in positions:
                params[position].assign(outputs[i := i + 1])
            for position, keys in slots.items():
                # A new dict, as update() gives: someone may keep the old one.
                state = states[position] = states[position].copy()
                for key in keys:
                    state[key] = outputs[i := i + 1]
            if version.buffers:
                store(version.buffers, outputs)
        except KeyboardInterrupt:  # never half a step
            self._commit(version, outputs, steps)
            raise
        optimizer.steps += steps

    def _explain_failure(self, version: Version, args: Any, options: dict[str, Any]) -> NoReturn:
        """The graph of the step that failed can say where, and why."""
        if isinstance(version.kernel, AlreadyRun):
            program = version.kernel.program
        else:
            program = self._finish(self._follow(Arguments(args, options), Survey([]))).program
        loss, *following = program.outputs[: program.learned + 1]
        check_backward(loss, None)
        for name, new in zip(program.inputs.values(), following, strict=False):
            if np.isnan(new.value).any():
                raise NonFiniteError(
                    f"The loss is finite, but this step would leave NaN in {name!r}, so it was not "
                    f"taken. Look at the gradient. {describe_non_finite(new)}"
                )
        raise NonFiniteError("The step is not finite, for some random draws. Lower the rate.")

    def _survey(self, given: Arguments) -> Survey:
        # Apart, so that a `steps` that the loss names is not taken for the optimiser's.
        survey, rule = super()._survey(given), Survey([self.optimizer.update])
        survey.conditions += rule.conditions
        survey.unknown += rule.unknown
        survey.generators += rule.generators
        for p in self.optimizer.params:
            survey.conditions.append(Condition.now("requires_grad", getattr, p, "requires_grad"))
        return survey

    def _record(self, call: StandIns, survey: Survey) -> Tracer:
        refuse_while_tracing("a compiled step", "Call the step from ordinary Python.")
        tracer = Tracer("step", call, survey)
        with tracer.recording():
            tracer.outputs = [_checked_loss(self.__wrapped__(*call.args, **call.options))]
        return tracer

    def _finish(self, tracer: Tracer) -> Traced:
        """Go on to trace the backward pass and the update."""
        optimizer, (loss,) = self.optimizer, tracer.outputs
        states = [{key: Tensor(x) for key, x in state.items()} for state in optimizer.states]
        lr = Tensor(optimizer.rate())
        following: dict[Tensor, Tensor] = {}  # the next value of each parameter and state
        reached = _reached(loss, tracer)

        with tracer.recording():
            params = {i: p for i, p in enumerate(optimizer.params) if p in reached}
            if not params:
                raise RuntimeError("The loss depends on none of the optimiser's parameters.")
            raw = gradients(loss, params.values())
            grads = optimizer.clipped(raw)
            for (i, p), grad in zip(params.items(), grads, strict=True):
                value, state = optimizer.update(p, grad, dict(states[i]), lr.astype(p.dtype))
                if state.keys() != states[i].keys():
                    raise TraceError("update() must return the keys that initial_state() gave.")
                following[p] = _like(p, value)
                following |= {old: _like(old, state[key]) for key, old in states[i].items()}

        # State that is neither changed nor read, as a velocity is without momentum, stays behind.
        changes = [new for old, new in following.items() if new is not old]
        known = {*reached, *raw}
        in_use = set(ancestors(*changes, follow=lambda x: () if x in known else x.inputs))
        slots = {
            old: (i, key)
            for i in params
            for key, old in states[i].items()
            if old in in_use or following[old] is not old
        }
        names = tracer.names_of(params.values())
        names |= {old: f"{names[params[i]]} {key}" for old, (i, key) in slots.items()}
        for old, name in names.items():
            if following[old] is not old:
                following[old].name = f"new {name}"
        readers = {p: partial(getattr, p, "value") for p in params.values()}
        readers |= {old: partial(state_of, optimizer, *slot) for old, slot in slots.items()}
        own = {x: (name, readers[x]) for x, name in names.items()}
        keys = {i: [key for _, key in group] for i, group in groupby(slots.values(), itemgetter(0))}
        return tracer.finish(
            [loss, *(following[old] for old in names)],
            (list(params), keys),
            own=own | {lr: ("lr", partial(_rate, optimizer))},
            carried=len(names),
            learned=len(params),
        )


def _rate(optimizer: Optimizer) -> Any:
    return np.float64(optimizer.rate())


def _checked_loss(loss: Any) -> Tensor:
    if not isinstance(loss, Tensor) or loss.size != 1:
        found = f"shape {loss.shape}" if isinstance(loss, Tensor) else f"a {type(loss).__name__}"
        raise ValueError(f"The loss function must return one number, as a tensor, not {found}.")
    return loss.reshape(()).named("loss")  # type: ignore[no-any-return]


def _reached(loss: Tensor, tracer: Tracer) -> set[Tensor]:
    """The tensors that a backward pass from `loss` would give a gradient."""
    reached = {x for x in tracked_ancestors(loss) if x.requires_grad}
    if any(x.op is not None and tracer.is_outside(x) for x in reached):
        raise TraceError(
            "The loss uses a tensor that was computed from parameters before the call, and so "
            "would never follow them. Compute it inside the loss function, or .detach() it."
        )
    return reached


def _like(old: Tensor, new: Any) -> Any:
    """`new` will take the place of `old` at the next step."""
    return old if new is old else ops.broadcast_to(as_tensor(new), old.shape).astype(old.dtype)


def jit_step(
    loss_fn: Callable[..., Any], optimizer: Optimizer, *, backend: str = "numpy"
) -> CompiledStep:
    """A compiled training step: `step(x, y)` lowers `loss_fn(x, y)` once, and returns the loss.

    It does what zero_grad(), backward() and optimizer.step() would, but leaves `.grad` alone.
    """
    return CompiledStep(loss_fn, optimizer, backend)
