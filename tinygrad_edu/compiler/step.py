"""`jit_step`: the forward pass, the backward pass and the update, compiled as one."""

import operator
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any, NoReturn

import numpy as np

from ..engine import (
    NonFiniteError,
    Tensor,
    TraceError,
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
from .numpy_backend import AlreadyRun
from .survey import Survey
from .trace import Tracer, Version
from .versions import Compiled, store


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
        if not isinstance(version.kernel, AlreadyRun):
            version = self._merely_run(Arguments(args, options))
        program = version.kernel.program
        loss, *following = program.outputs[: program.learned + 1]
        check_backward(loss, None)
        for name, new in zip(program.inputs.values(), following, strict=False):
            if np.isnan(new.value).any():
                raise NonFiniteError(
                    f"The loss is finite, but this step would leave NaN in {name!r}, so it was not "
                    f"taken. Look at the gradient. {describe_non_finite(new)}"
                )
        raise NonFiniteError("The step is not finite, for some random draws. Lower the rate.")

    def _record(self, call: StandIns, survey: Survey) -> Tracer:
        refuse_while_tracing("a compiled step", "Call the step from ordinary Python.")
        tracer = Tracer("step", call, survey)
        with tracer.recording(survey):
            tracer.outputs = [_checked_loss(self.__wrapped__(*call.args, **call.options))]
        return tracer

    def _finish(self, tracer: Tracer) -> Version:
        """Go on to trace the backward pass and the update."""
        optimizer, (loss,), survey = self.optimizer, tracer.outputs, tracer.survey
        reached = _reached(loss, tracer)
        params = {i: p for i, p in enumerate(optimizer.params) if p in reached}
        if not params:
            raise RuntimeError("The loss depends on none of the optimiser's parameters.")
        with tracer.recording(survey):
            grads = gradients(loss, params.values())

        lr, names = Tensor(optimizer.rate()), tracer.names_of(params.values())
        tracer.readers = {p: partial(getattr, p, "value") for p in params.values()}
        tracer.readers[lr] = partial(_rate, optimizer)
        states = {i: {key: Tensor(x) for key, x in optimizer.states[i].items()} for i in params}
        following = dict.fromkeys(params.values())  # the next value of each parameter and state
        slots: dict[int, list[str]] = {}  # the keys of the states that change
        # Surveyed apart, so that a `steps` that the loss names is not taken for the optimiser's.
        with tracer.recording(rule := Survey([optimizer.update], survey.doubts)):
            for (i, p), grad in zip(params.items(), optimizer.clipped(grads), strict=True):
                following[p], state = optimizer.update(p, grad, dict(states[i]), lr.astype(p.dtype))
                if state.keys() != states[i].keys():
                    raise TraceError("update() must return the keys that initial_state() gave.")
                for key, old in states[i].items():
                    names[old] = f"{names[p]} {key}"
                    tracer.readers[old] = partial(state_of, optimizer, i, key)
                    if state[key] is not old:
                        following[old] = state[key]
                        slots.setdefault(i, []).append(key)
            outputs = [_like(old, new).named(f"new {names[old]}") for old, new in following.items()]

        frozen = [Condition.now("frozen", getattr, p, "requires_grad") for p in optimizer.params]
        survey.conditions, survey.doubts = survey.conditions + rule.conditions + frozen, rule.doubts
        own = {x: names[x] for x in following} | names | {lr: "lr"}
        return tracer.finish([loss, *outputs], (list(params), slots), own, len(params))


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
    return ops.broadcast_to(as_tensor(new), old.shape).astype(old.dtype)


def jit_step(
    loss_fn: Callable[..., Any], optimizer: Optimizer, *, backend: str = "numpy"
) -> CompiledStep:
    """A compiled training step: `step(x, y)` lowers `loss_fn(x, y)` once, and returns the loss.

    It does what zero_grad(), backward() and optimizer.step() would, but leaves `.grad` alone.
    """
    return CompiledStep(loss_fn, optimizer, backend)
