"""One update from one batch: run by the engine or, where that is safe and pays, compiled."""

from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from ..compiler import has_native_code, jit_step
from ..engine import Op, Tensor
from ..nn import Module
from ..optim import Optimizer
from .objective import Objective

# It returns the loss, or raises NonFiniteError and changes nothing.
Step = Callable[..., float]
Plan = dict[int, int]  # for each size of batch, the number of steps that will have it

WORTH_COMPILING = 200  # steps; a small net repays it in about half as many
# Native code takes longer to compile. These are in numbers that the forward passes compute.
WORTH_NATIVE_CODE = 100_000_000
STEP_OVERHEAD = 50_000  # what the calls to NumPy cost in each step, however small the arrays
_PURE = tuple(f"tinygrad_edu.{part}" for part in ("nn.", "engine.ops", "optim", "training."))


def step_for(objective: Objective, optimizer: Optimizer, plan: Plan, may_stop_early: bool) -> Step:
    """A user's own code is never compiled unasked: it may print, count or branch on a value."""
    parts = [objective.loss, optimizer, *_callables(objective.model)]
    is_ours = objective.penalty is None and all(map(_is_built_in, parts))
    if sum(plan.values()) < WORTH_COMPILING or not is_ours:
        return _plain_step(objective, optimizer)

    # An update makes several passes over the weights, which native code joins into few.
    fixed = STEP_OVERHEAD + 3 * sum(p.size for p in objective.learned.values())
    by_size = {}
    for rows, steps in plan.items():
        steps //= 4 if may_stop_early else 1
        work = steps * (fixed + rows * objective.numbers_per_row)
        native = steps >= WORTH_COMPILING and work >= WORTH_NATIVE_CODE and has_native_code()
        by_size[rows] = jit_step(objective, optimizer, backend="native" if native else "numpy")
    return lambda *batch: float(by_size[batch[0].shape[0]](*batch))


def _plain_step(objective: Objective, optimizer: Optimizer) -> Step:
    def step(*batch: Tensor) -> float:
        optimizer.zero_grad()
        loss = objective(*batch)
        loss.backward()
        optimizer.step()
        return float(loss.value)

    return step


def _callables(model: Module) -> Iterator[Any]:
    """Each module, and each function that one holds, such as its activation."""
    for module in model.named_modules().values():
        yield module
        for held in vars(module).values():
            yield from filter(callable, held if isinstance(held, list) else [held])


def _is_built_in(part: Any) -> bool:
    if isinstance(part, Op):
        return part.built_in
    code = part if isinstance(part, FunctionType) else type(part)
    return str(code.__module__).startswith(_PURE)
