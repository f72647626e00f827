"""How a layer starts: its activation, and first weights that keep the size of a signal."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine import Numeric, Op, Parameter, Shape, generator, ops
from ..text import DefaultName

Function = Callable[[Numeric], Numeric]
Activation = str | Function | None
# "he", "glorot", "zeros", or a function from a shape to an array. None suits the activation.
Init = str | Callable[[Shape], ArrayLike] | None

ACTIVATIONS = {name: op for name, op in ops.BUILT_IN.items() if op.activation and op.elementwise}


def activation_function(activation: Activation) -> Function | None:
    if activation is None or callable(activation):
        return activation
    if activation not in ACTIVATIONS:
        raise ValueError(
            f"There is no activation {activation!r}. "
            f"Use one of {', '.join(ACTIVATIONS)}, a function, or None. "
            "Any other option, such as stride=, is given by its name."
        )
    return getattr(ops, activation)  # type: ignore[no-any-return]


def is_rectifier(function: Function | None) -> bool:
    """Whether it is a relu or one of its kin. An op with options is called through a function."""
    op = next((op for name, op in ACTIVATIONS.items() if getattr(ops, name) is function), function)
    return isinstance(op, Op) and op.activation == "rectifier"


class Initialiser:
    """Makes a layer's first parameters, as asked by the options that layers have in common."""

    def __init__(self, activation: Function | None, options: dict[str, Any]) -> None:
        if unknown := options.keys() - {"bias", "dtype", "init"}:
            raise TypeError(
                f"This layer has no option {min(unknown)}=. Besides those in its own help, a layer "
                "takes only bias=, dtype= and init=."
            )
        self.activation, self.has_bias = activation, options.get("bias", True)
        self.dtype, self.init = options.get("dtype", np.float64), options.get("init")

    def weight(self, shape: Shape, name: str = "weight") -> Parameter:
        return initial_weight(shape, self.init, self.activation, self.dtype, name)

    def bias(self, shape: Shape, name: str = "bias") -> Numeric:
        """A parameter, or None for a layer with bias=False."""
        # A little above 0, so that fewer rectifiers start out dead, or on their corner.
        value = 0.1 if self.init is None and is_rectifier(self.activation) else 0
        bias = Parameter(np.full(shape, value, self.dtype), name=DefaultName(name))
        return bias if self.has_bias else None


def initial_weight(
    shape: Shape, init: Init, activation: Function | None, dtype: DTypeLike, name: str = "weight"
) -> Parameter:
    if not all(isinstance(size, int | np.integer) and size > 0 for size in shape):
        raise ValueError(f"A layer's sizes must be whole numbers above 0, but are {shape}.")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"A layer's dtype is float32 or float64, not {np.dtype(dtype)}.")
    if init is None:
        init = "he" if is_rectifier(activation) else "glorot"
    n_in, n_out = fans(shape)

    if callable(init):
        values = np.broadcast_to(init(shape), shape)
    elif init == "he":  # a rectifier silences half of its inputs, so the variance is doubled
        values = generator().normal(0, math.sqrt(2 / n_in), shape)
    elif init == "glorot":
        limit = math.sqrt(6 / (n_in + n_out))
        values = generator().uniform(-limit, limit, shape)
    elif init == "zeros":
        values = np.zeros(shape)
    else:
        raise ValueError(f'init is "he", "glorot", "zeros" or a function of a shape, not {init!r}.')
    return Parameter(values.astype(dtype), name=DefaultName(name))


def fans(shape: Shape) -> tuple[int, int]:
    """How many inputs each output sees, and how many outputs see each input."""
    if len(shape) > 2:  # a convolution's kernel: (out, in, ...)
        return math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
    return math.prod(shape[:1]), math.prod(shape[1:])
