"""Three more layers, each a few public ops. Your own are written the same way."""

from typing import Any

import numpy as np

from ..engine import Parameter, as_tensor, generator, ops
from .init import Init, initial_weight
from .module import Module


class Dropout(Module):
    """In training, sets each value to 0 with probability `p`, so no unit can lean on another.

    The rest are scaled up to keep the mean, so after `eval()` it need do nothing at all.
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p is the share to drop, at least 0 and below 1, but is {p}.")
        self.p = float(p)

    def forward(self, x: Any) -> Any:
        x = as_tensor(x)
        if not self.training or not self.p:
            return x
        kept = (ops.random_like(x) >= self.p).named("kept")
        return x * kept / (1 - self.p)

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


class LayerNorm(Module):
    """Gives each row mean 0 and variance 1 along its last axis, then a learned scale and shift."""

    def __init__(self, size: int, *, eps: float = 1e-5, dtype: Any = np.float64) -> None:
        if not eps > 0:
            raise ValueError(f"eps must be above 0, but is {eps}.")
        self.eps = float(eps)
        self.weight = initial_weight((size,), np.ones, None, dtype)
        self.bias = Parameter(np.zeros(size, dtype), name="bias")

    def forward(self, x: Any) -> Any:
        x = as_tensor(x)
        if x.shape[-1:] != self.weight.shape:
            raise ValueError(
                f"This LayerNorm takes {self.weight.size} numbers for each row, but was given "
                f"shape {x.shape}. Make its size that of the layer before it."
            )
        if self.weight.dtype == np.float32 != x.dtype:
            x = x.astype(np.float32)
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred / ops.sqrt(variance + self.eps) * self.weight + self.bias


class Embedding(Module):
    """A learned table, with `size` numbers for each of `count` things, such as words.

    Indices of any shape give that shape with one more axis. Rows start with a length of about 1.
    """

    def __init__(
        self, count: int, size: int, *, dtype: Any = np.float64, init: Init = None
    ) -> None:
        self.weight = initial_weight((count, size), init or _unit_rows, None, dtype)

    def forward(self, indices: Any) -> Any:
        given, count = as_tensor(indices), self.weight.shape[0]
        row = ops.where((given >= 0) & (given < count), given, 0).astype(np.int64)
        ops.refuse(
            row != given,
            given,
            message=f"The index {{:g}} is not one of the {count} rows of this table. Indices are "
            f"whole numbers from 0 to {count - 1}: renumber them, or make the table larger.",
        )
        return self.weight[row]


def _unit_rows(shape: tuple[int, ...]) -> Any:
    return generator().normal(0, shape[1] ** -0.5, shape)
