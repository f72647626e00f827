"""Optimisers: rules that turn gradients into changes of the parameters.

Each rule is a pure function in NumPy, from the old value and state to the new. So the same lines
run on arrays in `step`, and on tensors when the compiler traces them.
"""

import ctypes
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from .engine import Tensor, refuse_while_tracing
from .nn.state import misfits

# A number, or a schedule: a function from the number of steps taken so far to the rate.
Rate = float | Callable[[int], float]
State = dict[str, Any]


@dataclass(eq=False, repr=False)
class Optimizer:
    """Subclass it and write `update`, and `initial_state` if the rule remembers anything.

    With `clip_norm`, gradients are scaled down together whenever their joint length exceeds it.
    """

    params: list[Tensor] | Any  # it may be given as any iterable, or as one tensor
    lr: Rate
    _: KW_ONLY
    clip_norm: float | None = None

    def __post_init__(self) -> None:
        several = isinstance(self.params, Iterable) and not isinstance(self.params, Tensor)
        given = self.params if several else [self.params]
        self.params = list(dict.fromkeys(map(_checked_parameter, given)))
        if not self.params:
            raise ValueError("There is nothing to learn. Keep each weight in a tg.Parameter.")
        if self.clip_norm is not None and not self.clip_norm > 0:
            raise ValueError(f"clip_norm must be above 0, or None, but is {self.clip_norm}.")
        self.steps = 0
        self.states = [self.initial_state(p.value) for p in self.params]
        self.rate()
        keep_freed_memory()

    def initial_state(self, value: Any) -> State:
        return {}

    def update(self, value: Any, grad: Any, state: State, lr: Any) -> tuple[Any, State]:
        """One parameter's next value and state."""
        raise NotImplementedError

    def rate(self, ahead: int = 0) -> float:
        """The learning rate of the next step, or of the one `ahead` steps after it."""
        rate = float(self.lr(self.steps + ahead) if callable(self.lr) else self.lr)
        if not 0 <= rate < math.inf:
            raise ValueError(f"The learning rate must be a finite number from 0 up, not {rate}.")
        return rate

    def clipped(self, grads: list[Any]) -> list[Any]:
        if self.clip_norm is None:
            return grads
        # In float64, where the squares of exploding float32 gradients still fit.
        length = np.sqrt(sum(np.sum(g.astype(np.float64) ** 2) for g in grads))
        scale = self.clip_norm / np.maximum(length, self.clip_norm)
        return [g * scale.astype(g.dtype) for g in grads]

    def step(self) -> None:
        """Update each parameter that has a gradient, unless it has been frozen since."""
        refuse_while_tracing("optimizer.step()", "Use tg.jit_step(loss_fn, optimizer).")
        active = [i for i, p in enumerate(self.params) if p.grad is not None and p.requires_grad]
        if not active:
            raise RuntimeError(
                "No parameter has a gradient. Call zero_grad(), loss.backward() and step(), in "
                "that order. The loss must use this optimiser's parameters, and not frozen ones."
            )
        lr, grads = self.rate(), self.clipped([_gradient_of(self.params[i]) for i in active])
        for i, grad in zip(active, grads, strict=True):
            value, self.states[i] = self.update(self.params[i].value, grad, self.states[i], lr)
            self.params[i].assign(value)
        self.steps += 1

    def state_dict(self) -> State:
        """The count of steps, and a copy of each parameter's state, by names such as "0.mean"."""
        return {name: np.array(x) for name, x in self._by_name().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Carry on from `state`. The rate and the other options are not part of it."""
        given, present = {name: np.array(x) for name, x in state.items()}, self._by_name()
        # A state that starts as a plain 0 may have grown to any shape.
        shapes = {k: getattr(x, "shape", np.shape(given.get(k, 0))) for k, x in present.items()}
        if problems := misfits(given, shapes):
            raise ValueError(
                f"This state does not fit this {type(self).__name__}: {problems}. Build the same "
                "kind of optimiser as the one that it came from, on parameters of the same shapes."
            )
        for i, old in enumerate(self.states):
            self.states[i] = {key: _like(x, given[f"{i}.{key}"]) for key, x in old.items()}
        self.steps = int(given["steps"])

    def _by_name(self) -> State:
        kept = {f"{i}.{key}": x for i, state in enumerate(self.states) for key, x in state.items()}
        return {"steps": self.steps} | kept

    def zero_grad(self) -> None:
        for parameter in self.params:
            parameter.grad = None


@dataclass(eq=False, repr=False, kw_only=True)
class _Decaying(Optimizer):
    """Each of our optimisers can also pull the weights towards 0."""

    weight_decay: float = 0

    def __post_init__(self) -> None:
        if not 0 <= self.weight_decay < math.inf:
            raise ValueError(f"weight_decay must be 0 or more, but is {self.weight_decay}.")
        self.weight_decay = float(self.weight_decay)
        super().__post_init__()

    def _decayed(self, value: Any, grad: Any, lr: Any) -> tuple[Any, Any]:
        """The value, and its gradient if the loss had weight_decay / 2 · value² added to it."""
        return value, (grad + self.weight_decay * value if self.weight_decay else grad)


@dataclass(eq=False, repr=False)
class SGD(_Decaying):
    """Gradient descent. With momentum, each step carries on some of the steps before it."""

    momentum: float = 0

    def __post_init__(self) -> None:
        self.momentum = _fraction("momentum", self.momentum)
        super().__post_init__()

    def initial_state(self, value: Any) -> State:
        return {"velocity": _zeros(value)}

    def update(self, value: Any, grad: Any, state: State, lr: Any) -> tuple[Any, State]:
        value, grad = self._decayed(value, grad, lr)
        if not self.momentum:
            return value - lr * grad, state
        velocity = self.momentum * state["velocity"] + grad
        return value - lr * velocity, {"velocity": velocity}


@dataclass(eq=False, repr=False)
class RMSprop(_Decaying):
    """Divides each gradient by its recent typical size, so all weights move at a like pace."""

    lr: Rate = 0.01
    _: KW_ONLY
    alpha: float = 0.99
    eps: float = 1e-8

    def __post_init__(self) -> None:
        self.alpha, self.eps = _fraction("alpha", self.alpha), _fraction("eps", self.eps)
        super().__post_init__()

    def initial_state(self, value: Any) -> State:
        return {"mean_square": _zeros(value)}

    def update(self, value: Any, grad: Any, state: State, lr: Any) -> tuple[Any, State]:
        value, grad = self._decayed(value, grad, lr)
        mean_square = self.alpha * state["mean_square"] + (1 - self.alpha) * grad**2
        return value - lr * grad / (np.sqrt(mean_square) + self.eps), {"mean_square": mean_square}


@dataclass(eq=False, repr=False)
class Adam(_Decaying):
    """Momentum and RMSprop together."""

    lr: Rate = 0.001
    _: KW_ONLY
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8

    def __post_init__(self) -> None:
        self.betas = _fraction("betas[0]", self.betas[0]), _fraction("betas[1]", self.betas[1])
        self.eps = _fraction("eps", self.eps)
        super().__post_init__()

    def initial_state(self, value: Any) -> State:
        return {"mean": _zeros(value), "mean_square": _zeros(value), "count": np.float64(0)}

    def update(self, value: Any, grad: Any, state: State, lr: Any) -> tuple[Any, State]:
        value, grad = self._decayed(value, grad, lr)
        beta1, beta2 = self.betas
        mean = beta1 * state["mean"] + (1 - beta1) * grad
        mean_square = beta2 * state["mean_square"] + (1 - beta2) * grad**2
        count = state["count"] + 1
        # Both averages start at 0, and so are too small at first by a factor of 1 - beta**count.
        # Making up for that in the rate and in eps gives the same step as doing so in each element.
        root = (1 - beta2**count) ** 0.5
        rate, eps = lr * root / (1 - beta1**count), self.eps * root
        step = rate.astype(value.dtype) * mean / (np.sqrt(mean_square) + eps.astype(value.dtype))
        return value - step, {"mean": mean, "mean_square": mean_square, "count": count}


@dataclass(eq=False, repr=False, kw_only=True)
class AdamW(Adam):
    """Adam, but weight decay shrinks the weights directly, and so stays out of the averages."""

    weight_decay: float = 0.01

    def _decayed(self, value: Any, grad: Any, lr: Any) -> tuple[Any, Any]:
        return value * (1 - lr * self.weight_decay), grad


def cosine_decay(lr: float, steps: int) -> Callable[[int], float]:
    """A schedule that falls smoothly from `lr` to 0 over `steps` steps."""
    if not steps > 0:
        raise ValueError(f"steps must be above 0, but is {steps}.")
    return partial(_cosine_rate, lr, steps)  # unlike a lambda, it can be pickled


def _cosine_rate(lr: float, steps: int, step: int) -> float:
    return lr * (1 + math.cos(math.pi * min(step / steps, 1))) / 2


def _zeros(like: Any) -> Any:
    return np.zeros_like(like)[()]


def _like(old: Any, new: Any) -> Any:
    if hasattr(old, "dtype"):
        return new.astype(old.dtype)[()]
    return new if new.ndim else new.item()


def _gradient_of(parameter: Tensor) -> Any:
    grad, shape, dtype = parameter.grad, parameter.shape, parameter.dtype
    fits = isinstance(grad, (np.ndarray, np.generic)) and (grad.shape, grad.dtype) == (shape, dtype)
    return grad if fits else np.full(shape, grad, dtype)[()]  # set by hand, as in p.grad = 0


def _checked_parameter(parameter: Any) -> Tensor:
    if not isinstance(parameter, Tensor) or parameter.op is not None:
        found = "the result of an op" if isinstance(parameter, Tensor) else type(parameter).__name__
        raise TypeError(
            f"An optimiser updates parameters, but was given {found}. "
            "Pass model.parameters(), or wrap the starting value in tg.Parameter."
        )
    return parameter


def _fraction(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, but is {value}.")
    return float(value)


@cache
def keep_freed_memory() -> None:
    """Stop Linux's malloc from fetching each step's arrays from the system, page by page.

    That can take longer than the arithmetic. malloc keeps blocks up to the largest size that it has
    seen freed (see mallopt(3)), so show it one of 30 MB, left untouched. The cost: from then on
    every smaller array comes from the heap, which can shrink only from its top. So one live array
    can pin all that was freed below it, which was 800 MB in one test.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        libc.free(ctypes.c_void_p(libc.malloc(30 * 2**20)))
