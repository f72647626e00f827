"""Convolution and pooling, as functions and layers. engine/ops/convolving.py has the calculus."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..engine import Numeric, Tensor, as_tensor, ops
from ..engine.ops.axes import each_axis
from .init import Activation, Init, activation_function, initial_bias, initial_weight
from .module import Module, as_input
from .spellings import showing_its_arguments

Sizes = int | Sequence[int]  # one for every axis, or one for each


def _option(name: str, given: Sizes, axes: int, least: int = 1) -> Sizes:
    """Checked, and as one number if it is the same along every axis."""
    sizes = each_axis(name, given, axes, least)
    return sizes if len(set(sizes)) > 1 else sizes[0]


def _convolve(
    axes: int, x: Numeric, weight: Numeric, bias: Numeric,
    stride: Sizes, padding: Sizes | str, dilation: Sizes,
) -> Numeric:  # fmt: skip
    x, weight = as_input(x), as_tensor(weight)
    if not (x.ndim == weight.ndim == 2 + axes and x.shape[1] == weight.shape[1]):
        lengths = "length" if axes == 1 else "height, width"
        raise ValueError(
            f"conv{axes}d takes x as (rows, channels, {lengths}) and weight as (out, channels, "
            f"{lengths}), but was given {x.shape} and {weight.shape}. For one channel, pass "
            "x[:, None]; if the channels come last, pass np.moveaxis(x, -1, 1)."
        )
    stride, dilation = _option("stride", stride, axes), _option("dilation", dilation, axes)
    if not isinstance(padding, str):
        padding = _option("padding", padding, axes, least=0)
    elif padding != "same" or stride != 1:
        raise ValueError(
            f'padding={padding!r} cannot be used with stride {stride}. Give a number, or "same" '
            "with a stride of 1."
        )
    n_out, window = len(weight), {"stride": stride, "padding": padding, "dilation": dilation}
    cut = ops.cut_windows(x.detach(), 0, size=weight.shape[2:], **window)
    out = ops.conv_of_cut(x, weight, cut, **window)  # which is conv(x, weight)
    if bias is None:
        return out
    bias = as_tensor(bias)
    if bias.shape != (n_out,):
        raise ValueError(f"bias has shape {bias.shape}. Give one for each output: ({n_out},).")
    return out + bias.reshape(n_out, *[1] * axes)


@showing_its_arguments
def conv1d(
    x: Numeric, weight: Numeric, bias: Numeric = None,
    *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1,
) -> Numeric:  # fmt: skip
    """Slide each kernel of `weight`, (out, in, size), along `x`, which is (rows, in, length).

    stride: how far it moves. dilation: how far apart its elements lie.
    padding: how many zeros to add at each end, or "same" for as many as keep the length.
    """
    return _convolve(1, x, weight, bias, stride, padding, dilation)


@showing_its_arguments
def conv2d(
    x: Numeric, weight: Numeric, bias: Numeric = None,
    *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1,
) -> Numeric:  # fmt: skip
    """As conv1d, for images: `x` is (rows, in, height, width), and an option may be a pair."""
    return _convolve(2, x, weight, bias, stride, padding, dilation)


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
        raise ValueError(f"upsample takes (rows, channels, ...), not {x.shape}. Pass x[:, None].")
    for axis, times in enumerate(each_axis("factor", factor, x.ndim - 2), start=2):
        x = ops.repeat(x, times, axis)
    return x


def _for_pooling(
    x: Numeric, size: Sizes, stride: Sizes | None, padding: Sizes
) -> tuple[Tensor, dict[str, Sizes]]:
    x = as_input(x)
    if x.ndim != 4:
        raise ValueError(
            f"Pooling takes shape (rows, channels, height, width), but was given {x.shape}. For "
            "one channel, pass x[:, None]."
        )
    size, padding = each_axis("size", size, 2), each_axis("padding", padding, 2, least=0)
    if any(2 * margin > n for margin, n in zip(padding, size, strict=True)):
        raise ValueError(f"padding is {padding}, but may be at most half of the size, {size}.")
    window = {
        "size": _option("size", size, 2),
        "stride": _option("stride", size if stride is None else stride, 2),
        "padding": _option("padding", padding, 2, least=0),
    }
    return x if x.dtype.kind == "f" else x.astype(np.float64), window


class _Convolution(Module):
    axes: int

    def __init__(
        self, n_in: int, n_out: int, size: Sizes, activation: Activation = None,
        *, stride: Sizes = 1, padding: Sizes | str = 0, dilation: Sizes = 1,
        bias: bool = True, dtype: DTypeLike = np.float64, init: Init = None,
    ) -> None:  # fmt: skip
        self.activation = activation_function(activation)
        self.stride, self.padding, self.dilation = stride, padding, dilation
        shape = (n_out, n_in, *each_axis("size", size, self.axes))
        self.weight = initial_weight(shape, init, self.activation, dtype)
        self.bias = initial_bias((n_out,), init, self.activation, dtype) if bias else None

    def forward(self, x: Numeric) -> Numeric:
        x = as_input(x, self.weight)
        z = _convolve(
            self.axes, x, self.weight, self.bias, self.stride, self.padding, self.dilation
        )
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
