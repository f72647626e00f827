"""The ladder from a neuron, to a layer of neurons, to a net of layers. Then two plain layers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine import Array, Numeric, Parameter, Shape, Tensor, as_tensor, generator, ops
from ..engine.ops.axes import as_index
from ..text import DefaultName
from .init import Activation, Function, Init, Initialiser, activation_function, initial_weight
from .module import Module, as_input


class Neuron(Module):
    """activation(x @ weight + bias): linear regression or, with "sigmoid", logistic regression.

    Input of shape (rows, n_inputs) gives (rows,). The options are those of `Linear`.
    """

    def __init__(self, n_inputs: int, activation: Activation = None, **options: Any) -> None:
        self.activation = activation_function(activation)
        first = Initialiser(self.activation, options)
        self.weight, self.bias = first.weight((n_inputs,)), first.bias(())

    def forward(self, x: Numeric) -> Numeric:
        z = _rows_for(self.weight, x) @ self.weight
        if self.bias is not None:
            z = z + self.bias
        return z if self.activation is None else self.activation(z)


class Linear(Module):
    """`n_out` neurons side by side, one in each column of `weight`.

    Most layers take these options:
    bias=False leaves the bias out.
    dtype=np.float32 halves the memory, and is faster than the default of float64.
    init= is "he", "glorot", "zeros" or a function of the shape. By default it suits the activation.
    """

    def __init__(self, n_in: int, n_out: int, activation: Activation = None, **options: Any):
        self.activation = activation_function(activation)
        first = Initialiser(self.activation, options)
        self.weight, self.bias = first.weight((n_in, n_out)), first.bias((n_out,))

    forward = Neuron.forward


class Sequential(Module):
    """Modules, or functions such as tg.relu, each applied to the result of the one before."""

    def __init__(self, *layers: Function) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(
                    f"Sequential was given {layer!r}. Pass each layer or function as an argument "
                    "of its own, as in Sequential(Linear(2, 8), tg.relu, Linear(8, 1))."
                )
        self.layers = list(layers)

    def forward(self, x: Numeric) -> Numeric:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, position: int) -> Any:
        return self.layers[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)


class MLP(Sequential):
    """Layers of the given sizes, inputs first. The last has no activation.

    A net that ends in 1 gives (rows,), as a neuron does. The options go to each `Linear`.
    """

    def __init__(self, sizes: Sequence[int], activation: Activation = "relu", **options: Any):
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(f"An MLP needs a list of sizes such as [2, 16, 1], not {sizes!r}.")
        *hidden, last = pairwise(sizes)
        layers = [Linear(n_in, n_out, activation, **options) for n_in, n_out in hidden]
        super().__init__(*layers, Linear(*last, **options))

    def forward(self, x: Numeric) -> Numeric:
        out = super().forward(x)
        return out[..., 0] if out.shape[-1] == 1 else out


def _rows_for(weight: Parameter, given: Numeric) -> Tensor:
    """The input as a tensor that can be multiplied by `weight`."""
    x = as_input(given, weight)
    n_inputs = weight.shape[0]
    if x.shape[-1:] != (n_inputs,):
        if n_inputs > 1 or x.ndim > 1:
            raise ValueError(
                f"This layer takes {n_inputs} input(s) for each row, but was given "
                f"{x.shape[-1] if x.shape else 1} (shape {x.shape}). "
                f"Pass shape (rows, {n_inputs}), or change the size of the layer."
            )
        x = x[..., None]  # with one input, a plain list is one number for each row
    return x


class Dropout(Module):
    """In training, sets each value to 0 with probability `p`, so no unit can lean on another.

    The rest are scaled up to keep the mean, so after `eval()` it need do nothing at all.
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p is the share to drop, at least 0 and below 1, but is {p}.")
        self.p = float(p)

    def forward(self, x: Numeric) -> Numeric:
        x = as_input(x)
        if not self.training or not self.p:
            return x
        kept = (ops.random_like(x) >= self.p).named(DefaultName("kept"))
        return x * kept / (1 - self.p)

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


class Embedding(Module):
    """A learned table, with `size` numbers for each of `count` things, such as words.

    Indices of any shape give that shape with one more axis. Rows start with a length of about 1.
    """

    def __init__(
        self, count: int, size: int, *, dtype: DTypeLike = np.float64, init: Init = None
    ) -> None:
        self.weight = initial_weight((count, size), init or _unit_rows, None, dtype)

    def forward(self, indices: Numeric) -> Numeric:
        count = self.weight.shape[0]
        message = (
            f"The index {{:g}} is not one of the {count} rows of this table. Indices are "
            f"whole numbers from 0 to {count - 1}: renumber them, or make the table larger."
        )
        return self.weight[as_index(as_tensor(indices), count, message)]


def _unit_rows(shape: Shape) -> Array:
    return generator().normal(0, shape[1] ** -0.5, shape)
