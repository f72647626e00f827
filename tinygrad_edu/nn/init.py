"""First values for weights: random, and scaled so that signals keep their size through a net."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Parameter, generator, ops

# "he", "glorot", "zeros", or a function from a shape to an array. None suits the activation.
Init = str | Callable[[tuple[int, ...]], Any] | None

_RECTIFIERS = (ops.relu, ops.leaky_relu, ops.gelu, ops.softplus)


def initial_weight(shape: tuple[int, ...], init: Init, activation: Any, dtype: Any) -> Parameter:
    if not all(isinstance(size, int | np.integer) and size > 0 for size in shape):
        raise ValueError(f"A layer's sizes must be whole numbers above 0, but are {shape}.")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"A layer's dtype is float32 or float64, not {np.dtype(dtype)}.")
    if init is None:
        init = "he" if activation in _RECTIFIERS else "glorot"
    n_in, n_out = shape[0], math.prod(shape[1:])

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
    return Parameter(values.astype(dtype), name="weight")


def initial_bias(shape: tuple[int, ...], init: Init, activation: Any, dtype: Any) -> Parameter:
    # A little above 0, so that fewer rectifiers start out dead, or on their corner.
    lifted = init is None and activation in _RECTIFIERS
    return Parameter(np.full(shape, 0.1 if lifted else 0, dtype), name="bias")
