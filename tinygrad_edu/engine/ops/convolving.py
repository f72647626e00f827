"""Convolution and pooling. Both cut their input into windows, and sum each up as one number.

An input is (rows, channels, *lengths), and a kernel is (out, channels, *size). `nn` checks them.
Going backward, each window's share of the gradient is added back in the place that it came from.
"""

import copy
import math
from typing import Any

import numpy as np

from ..details.values import Numeric, Shape
from ..op import Op
from .axes import each_axis
from .built_in import BUILT_IN
from .sliding import add_windows, windows

_SHARED_FACTS = {"defaults": {"stride": 1, "padding": 0, "dilation": 1}}  # of every op in this file


def _geometry(axes: int, size: Any, stride: Any = 1, padding: Any = 0, dilation: Any = 1) -> Any:
    """The options of `windows`, and for each axis the padding that goes before and after."""
    given = {"size": size, "stride": stride, "dilation": dilation}
    window = {name: each_axis(name, value, axes) for name, value in given.items()}
    if not isinstance(padding, str):
        return window, [(n, n) for n in each_axis("padding", padding, axes)]
    lost = [gap * (n - 1) for n, gap in zip(window["size"], window["dilation"], strict=True)]
    return window, [(total // 2, total - total // 2) for total in lost]  # for "same"


def cut_windows(x: Numeric, fill: float = 0, **options: Any) -> Numeric:
    """From (rows, channels, *lengths) to (rows, channels, the elements of a window, *places)."""
    axes = x.ndim - 2
    window, margins = _geometry(axes, **options)
    if any(map(any, margins)):
        x = np.pad(x, [(0, 0), (0, 0), *margins], constant_values=fill)
    cut = _swapped(windows(x, **window), axes)
    return cut.reshape(*x.shape[:2], math.prod(window["size"]), *cut.shape[-axes:])


def _swapped(cut: Numeric, axes: int) -> Numeric:
    """With the places last, NumPy works along whole rows of an image, which is much faster."""
    return cut.transpose(0, 1, *range(2 + axes, 2 + 2 * axes), *range(2, 2 + axes))


def _add_back(cut: Numeric, onto: Shape, **options: Any) -> Numeric:
    """The reverse of `cut_windows`, for an input of the lengths `onto`."""
    window, margins = _geometry(len(onto), **options)
    pieces = _swapped(cut.reshape(*cut.shape[:2], *window["size"], *cut.shape[3:]), len(onto))
    lengths = [(before, n, after) for n, (before, after) in zip(onto, margins, strict=True)]
    padded = add_windows(pieces, onto=(*cut.shape[:2], *map(sum, lengths)), **window)
    return padded[(..., *(slice(before, before + n) for before, n, _ in lengths))]


def _matrices(x: Numeric, axes: int) -> Numeric:
    """For each row a matrix, with a column for each place in the last `axes` axes."""
    return x.reshape(len(x), math.prod(x.shape[1:-axes]), math.prod(x.shape[-axes:]))


def _conv(x: Numeric, kernel: Numeric, cut: Numeric = None, **window: Any) -> Numeric:
    cut = cut_windows(x, size=kernel.shape[2:], **window) if cut is None else cut
    sums = kernel.reshape(len(kernel), -1) @ _matrices(cut, x.ndim - 2)
    return sums.reshape(len(x), len(kernel), *cut.shape[3:])


def _correlate(
    x: Numeric, g: Numeric, cut: Numeric = None, *, onto: Shape, **window: Any
) -> Numeric:
    cut = cut_windows(x, size=onto, **window) if cut is None else cut
    sums = _matrices(g, len(onto)) @ _matrices(cut, len(onto)).mT
    return sums.sum(0).reshape(g.shape[1], x.shape[1], *onto)


def _spread_back(g: Numeric, kernel: Numeric, *, onto: Shape, **window: Any) -> Numeric:
    out, channels, *size = kernel.shape
    shares = kernel.reshape(out, -1).T @ _matrices(g, len(onto))
    cut = shares.reshape(len(g), channels, math.prod(size), *g.shape[2:])
    return _add_back(cut, onto, size=size, **window)


def _max_pool(x: Numeric, cut: Numeric = None, **window: Any) -> Numeric:
    return (cut_windows(x, -np.inf, **window) if cut is None else cut).max(axis=2)


def _by_winners(g: Numeric, x: Numeric, *known: Numeric, **window: Any) -> Numeric:
    """What the rule of `max` gives each element of each window."""
    if not known:
        known = (cut := cut_windows(x, -np.inf, **window)), cut.max(axis=2)
    cut, largest = known
    return BUILT_IN["max"].differentiate(0, g, largest, [cut], {"axis": 2, "keepdims": False})


def _share_out(g: Numeric, *, onto: Shape, **window: Any) -> Numeric:
    count = math.prod(each_axis("size", window["size"], len(onto)))
    cut = np.broadcast_to((g / count)[:, :, None], (*g.shape[:2], count, *g.shape[2:]))
    return _add_back(cut, onto, **window)


def _given_more(op: Op, inputs: int = 1) -> Op:
    """Cutting the windows takes time. So an op has a twin, which is handed them ready cut."""
    twin = copy.copy(op)
    twin.name, twin.twin_of, twin.rules = f"{op.name}_of_cut", op, (*op.rules, *[None] * inputs)
    return twin


# In these rules, `cut` is empty for an op, and holds the windows for its twin.
conv: Op = Op(
    "conv",
    _conv,
    lambda g, out, x, kernel, *cut, **window: spread_back(g, kernel, onto=x.shape[2:], **window),
    lambda g, out, x, kernel, *cut, **window: (cross_correlate_of_cut if cut else cross_correlate)(
        x, g, *cut, onto=kernel.shape[2:], **window
    ),
    product=True,
    chooses=True,
    in_words="Lay the kernel on each window of the input, multiply, and add up.",
)
cross_correlate: Op = Op(
    "cross_correlate",
    _correlate,
    lambda h, out, x, g, *cut, onto, **window: spread_back(g, h, onto=x.shape[2:], **window),
    lambda h, out, x, g, *cut, onto, **window: conv(x, h, **window),
    product=True,
    in_words="The kernel's gradient is the input correlated with δ. "
    "Each weight adds up δ × the pixel that it met, over all the windows.",
)
spread_back: Op = Op(
    "spread_back",
    _spread_back,
    lambda h, out, g, kernel, onto, **window: conv(h, kernel, **window),
    lambda h, out, g, kernel, onto, **window: cross_correlate(
        h, g, onto=kernel.shape[2:], **window
    ),
    product=True,
    in_words="The input's gradient is δ spread back through the kernel. "
    "Each pixel adds up δ × the weight that it met, over the windows that it is in.",
)
max_pool: Op = Op(
    "max_pool",
    _max_pool,
    lambda g, out, x, *cut, **window: (
        to_winners_of_cut(g, x, *cut, out, **window) if cut else to_winners(g, x, **window)
    ),
    chooses=True,
    in_words="Keep the largest number of each window: its winner.",
)
to_winners: Op = Op(
    "to_winners",
    lambda g, x, *known, **window: _add_back(
        _by_winners(g, x, *known, **window), x.shape[2:], **window
    ),
    lambda h, out, g, x, *known, **window: np.sum(
        cut_windows(h, **window) * _by_winners(np.ones_like(g), x, **window), axis=2
    ),
    None,
    in_words="Pooling sends each δ to the winner of its window, and 0 to the others. "
    "Winners that tie share it equally.",
)
avg_pool: Op = Op(
    "avg_pool",
    lambda x, **window: cut_windows(x, **window).mean(axis=2),
    lambda g, out, x, **window: share_out(g, onto=x.shape[2:], **window),
    linear=True,
    chooses=True,
    in_words="Take the mean of each window.",
)
share_out: Op = Op(
    "share_out",
    _share_out,
    lambda h, out, g, onto, **window: avg_pool(h, **window),
    linear=True,
    in_words="Pooling shares each δ out equally among the pixels of its window.",
)
conv_of_cut: Op = _given_more(conv)
cross_correlate_of_cut: Op = _given_more(cross_correlate)
max_pool_of_cut: Op = _given_more(max_pool)
to_winners_of_cut: Op = _given_more(to_winners, inputs=2)  # the windows, and the largest of each
