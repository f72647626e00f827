"""Convolution and pooling, as functions and layers. engine/ops/convolving.py has the calculus."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import Numeric, Tensor, as_tensor, ops, showing_its_arguments
from ..engine.ops.axes import each_axis
from .init import Activation, Initialiser, activation_function
from .module import Module, as_input, wrong_shape

Sizes = int | Sequence[int]  # one for every axis, or one for each
_ONE_CHANNEL = "For one channel, pass x[:, None]."


def _option(name: str, given: Sizes, axes: int) -> Sizes:
    """Checked, and as one number if it is the same along every axis."""
    sizes = each_axis(name, given, axes)
    return sizes if len(set(sizes)) > 1 else sizes[0]


def _convolve(axes: int, x: Numeric, weight: Numeric, bias: Numeric, **window: Any) -> Numeric:
    x, weight = as_input(x), as_tensor(weight)
    if not (x.ndim == weight.ndim == 2 + axes and x.shape[1] == weight.shape[1]):
        lengths = "length" if axes == 1 else "height, width"
        raise ValueError(
            f"conv{axes}d takes x as (rows, channels, {lengths}) and weight as (out, channels, "
            f"{lengths}), but was given {x.shape} and {weight.shape}. For one channel, pass "
            "x[:, None]; if the channels come last, pass np.moveaxis(x, -1, 1)."
        )
    window |= {key: _option(key, n, axes) for key, n in window.items() if not isinstance(n, str)}
    if isinstance(window["padding"], str) and (window["padding"], window["stride"]) != ("same", 1):
        raise ValueError('padding is a number, or else "same" with a stride of 1.')
    cut = ops.cut_windows(x.detach(), 0, size=weight.shape[2:], **window)
    out = ops.conv_of_cut(x, weight, cut, **window)  # which is conv(x, weight)
    if bias is None:
        return out
    bias = as_tensor(bias)
    if bias.shape != weight.shape[:1]:
        raise wrong_shape("The bias", f"({len(weight)},)", bias, "Give one for each output.")
    return out + bias.reshape(len(bias), *[1] * axes)


@showing_its_arguments
def conv1d(
    x: Numeric, weight: Numeric, bias: Numeric = None,
    *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1,
) -> Numeric:  # fmt: skip
    """Slide each kernel of `weight`, (out, in, size), along `x`, which is (rows, in, length).

    stride: how far it moves. dilation: how far apart its elements lie.
    padding: how many zeros to add at each end, or "same" for as many as keep the length.
    """
    return _convolve(1, x, weight, bias, stride=stride, padding=padding, dilation=dilation)


@showing_its_arguments
def conv2d(
    x: Numeric, weight: Numeric, bias: Numeric = None,
    *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1,
) -> Numeric:  # fmt: skip
    """As conv1d, for images: `x` is (rows, in, height, width), and an option may be a pair."""
    return _convolve(2, x, weight, bias, stride=stride, padding=padding, dilation=dilation)


@showing_its_arguments
def max_pool2d(
    x: Numeric, size: Sizes, *, stride: Sizes | None = None, padding: Sizes = 0
) -> Numeric:
    """The largest value in each window. By default, the windows lie edge to edge."""
    x, window = _for_pooling(x, size, stride, padding)
    return ops.max_pool_of_cut(x, ops.cut_windows(x.detach(), -np.inf, **window), **window)


@showing_its_arguments
def avg_pool2d(
    x: Numeric, size: Sizes, *, stride: Sizes | None = None, padding: Sizes = 0
) -> Numeric:
    """The mean of each window, in which padding counts as zeros."""
    x, window = _for_pooling(x, size, stride, padding)
    return ops.avg_pool(x, **window)


@showing_its_arguments
def upsample(x: Numeric, factor: Sizes) -> Numeric:
    """An image or a signal, `factor` times as large: each pixel is repeated."""
    x = as_input(x)
    if x.ndim < 3:
        raise wrong_shape("upsample", "(rows, channels, ...)", x, _ONE_CHANNEL)
    for axis, times in enumerate(each_axis("factor", factor, x.ndim - 2), start=2):
        x = ops.repeat(x, times, axis)
    return x


def _for_pooling(x: Numeric, size: Sizes, stride: Any, padding: Sizes) -> tuple[Tensor, Any]:
    """The input in floats, and the options of the window."""
    x = as_input(x)
    if x.ndim != 4:
        raise wrong_shape("Pooling", "(rows, channels, height, width)", x, _ONE_CHANNEL)
    given = {"size": size, "stride": size if stride is None else stride, "padding": padding}
    window = {name: _option(name, option, 2) for name, option in given.items()}
    if (2 * np.array(padding) > size).any():
        raise ValueError(f"padding is {padding}, but may be at most half of the size, {size}.")
    return x if x.dtype.kind == "f" else x.astype(np.float64), window


class _Convolution(Module):
    axes: int

    def __init__(
        self, n_in: int, n_out: int, size: Sizes, activation: Activation = None,
        *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1, **options: Any,
    ) -> None:  # fmt: skip
        """The other options are those of `Linear`."""
        self.activation = activation_function(activation)
        self.stride, self.padding, self.dilation = stride, padding, dilation
        first, size = Initialiser(self.activation, options), each_axis("size", size, self.axes)
        self.weight, self.bias = first.weight((n_out, n_in, *size)), first.bias((n_out,))

    def forward(self, x: Numeric) -> Numeric:
        window = {"stride": self.stride, "padding": self.padding, "dilation": self.dilation}
        z = _convolve(self.axes, as_input(x, self.weight), self.weight, self.bias, **window)
        return z if self.activation is None else self.activation(z)


class Conv1d(_Convolution):
    """conv1d with learned kernels, from `n_in` channels to `n_out`."""

    axes = 1


class Conv2d(_Convolution):
    """conv2d with learned kernels, from `n_in` channels to `n_out`."""

    axes = 2


class _Pooling(Module):
    def __init__(self, size: Sizes, *, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        self.size, self.stride, self.padding = size, stride, padding


class MaxPool2d(_Pooling):
    """max_pool2d, as a layer."""

    def forward(self, x: Numeric) -> Numeric:
        return max_pool2d(x, self.size, stride=self.stride, padding=self.padding)


class AvgPool2d(_Pooling):
    """avg_pool2d, as a layer."""

    def forward(self, x: Numeric) -> Numeric:
        return avg_pool2d(x, self.size, stride=self.stride, padding=self.padding)


class Flatten(Module):
    """Lays each row's numbers out in a line, so that a Linear layer can follow a convolution."""

    def forward(self, x: Numeric) -> Numeric:
        x = as_input(x)
        return x.reshape(len(x), math.prod(x.shape[1:]))
