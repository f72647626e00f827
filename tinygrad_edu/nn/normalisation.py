"""Layers that bring their input to mean 0 and variance 1, and then learn a scale and a shift."""

from typing import Any

import numpy as np

from ..engine import Numeric
from .init import Initialiser
from .module import Buffer, Module, as_input, wrong_shape


class _Normalisation(Module):
    def __init__(self, size: int, *, eps: float = 1e-5, **options: Any) -> None:
        if not eps > 0:
            raise ValueError(f"eps must be above 0, but is {eps}.")
        self.eps = float(eps)  # so that a variance of 0 is safe to divide by
        first = Initialiser(None, options)
        first.init = first.init or np.ones
        self.weight, self.bias = first.weight((size,)), first.bias((size,))


class LayerNorm(_Normalisation):
    """Standardises each row by itself, along its last axis. It takes `Linear`'s options."""

    def forward(self, x: Numeric) -> Numeric:
        x = as_input(x, self.weight)
        if x.shape[-1:] != self.weight.shape:
            remedy = "Make its size that of the layer before it."
            raise wrong_shape(self, f"(..., {self.weight.size})", x, remedy)
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        scaled = centred / np.sqrt(variance + self.eps) * self.weight
        return scaled if self.bias is None else scaled + self.bias


class BatchNorm(_Normalisation):
    """Standardises each of `n` features or channels, which lie along axis 1, over the batch.

    A prediction must not depend on the other rows of its batch. So training keeps running averages
    of the mean and the variance, and eval mode uses those. It takes `Linear`'s options.
    """

    def __init__(self, n: int, *, momentum: float = 0.1, eps: float = 1e-5, **options: Any):
        super().__init__(n, eps=eps, **options)
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum is the newest batch's share, 0 to 1, but is {momentum}.")
        self.momentum = float(momentum)
        self.running_mean = Buffer(np.zeros(n, self.weight.dtype))
        self.running_var = Buffer(np.ones(n, self.weight.dtype))

    def forward(self, x: Numeric) -> Numeric:
        x, n = as_input(x, self.weight), self.weight.size
        if x.ndim == 1 == n:
            x = x[:, None]  # with one feature, a plain list is one number for each row
        if x.shape[1:2] != (n,):
            remedy = "Make its size that of the layer before it, and put the features on axis 1."
            raise wrong_shape(self, f"(rows, {n}, ...)", x, remedy)
        shape = (1, n) + (1,) * (x.ndim - 2)  # one number for each feature, ready to broadcast
        if self.training:
            other_axes = (0, *range(2, x.ndim))
            mean = x.mean(other_axes)
            centred = x - mean.reshape(shape)
            variance = (centred**2).mean(other_axes)
            self._remember(mean, variance, count=x.size // n)
        else:
            centred, variance = x - self.running_mean.reshape(shape), self.running_var
        scaled = centred * (self.weight / np.sqrt(variance + self.eps)).reshape(shape)
        return scaled if self.bias is None else scaled + self.bias.reshape(shape)

    def _remember(self, mean: Numeric, variance: Numeric, count: int) -> None:
        if count < 2:
            raise ValueError(
                "In training, BatchNorm needs at least two rows, as one has no spread. Use a "
                "larger batch or, to predict, call model.eval() first."
            )
        unbiased = variance * (count / (count - 1))  # a sample varies less than its population
        self.running_mean = (1 - self.momentum) * self.running_mean + self.momentum * mean
        self.running_var = (1 - self.momentum) * self.running_var + self.momentum * unbiased
