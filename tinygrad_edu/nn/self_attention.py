"""Attention: each place in a sequence takes a weighted average of the others, and learns which."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..engine import Numeric, Shape, Tensor, as_tensor, current, ops
from ..engine.ops.axes import as_index, fits_into
from .layers import Linear
from .module import Module, as_input, wrong_shape


def attention(
    q: Numeric, k: Numeric, v: Numeric,
    *, mask: Numeric = None, causal: bool = False, return_weights: bool = False,
) -> Numeric:  # fmt: skip
    """For each query, an average of the values, weighted by how well their keys match it.

    q is (..., queries, width), k is (..., keys, width), and v is (..., keys, any width).
    mask: true where a query may see a key. It is broadcast to (..., queries, keys).
    causal: query i sees only keys 0 to i. A query that sees nothing gives 0.
    return_weights: give a pair, of the averages and the weights, which are (..., queries, keys).
    What a query may not see has no effect on it, even if that is NaN.
    """
    q, k, v = as_input(q, name="Q"), as_input(k, name="K"), as_input(v, name="V")
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(
            f"attention was given q {q.shape}, k {k.shape} and v {v.shape}. Each is (..., places, "
            "width): give q and k the same width, and k and v the same number of places."
        )
    batch = np.broadcast_shapes(q.shape[:-2], k.shape[:-2])
    seen = _seen(mask, causal, (*batch, q.shape[-2], k.shape[-2]))
    out, weights = _hiding_nans(_attend, seen, queries=[q], keys=[k, v])
    return (out, weights) if return_weights else out


def _attend(q: Numeric, k: Numeric, v: Numeric, seen: Numeric) -> Numeric:
    # A sum of `width` products grows as the root of that, and would make the softmax too sure.
    scores = ((q / math.sqrt(q.shape[-1])) @ k.mT).named("scores")
    if seen is not None:
        scores = ops.where(as_input(seen, name="mask"), scores, -np.inf)  # exp gives 0
    if not isinstance(seen, Tensor):  # without a mask, every query sees a key
        weights = ops.softmax(scores)
    else:
        blind = (scores == -np.inf).all(-1, keepdims=True)  # such a row's softmax would be 0 / 0
        weights = ops.where(blind, 0, ops.softmax(ops.where(blind, 0, scores)))
    return weights.named("weights") @ v, weights


class SelfAttention(Module):
    """Attention of a sequence to itself, from (rows, time, width) to the same shape.

    The width is shared out among `heads`, so that each place can look for several things at once.
    The options go to each of its four `Linear` layers.
    """

    def __init__(self, width: int, heads: int, *, causal: bool = False, **options: Any) -> None:
        layers = [Linear(width, width, None, **options) for _ in range(4)]
        self.query, self.key, self.value, self.output = layers
        if not isinstance(heads, int | np.integer) or heads < 1 or width % heads:
            raise ValueError(f"heads must divide the width, {width}, but is {heads!r}.")
        self.heads, self.causal = heads, causal

    def forward(
        self, x: Numeric,
        *, context: Numeric = None, mask: Numeric = None, return_weights: bool = False,
    ) -> Numeric:  # fmt: skip
        """context: another sequence, of any length, to take the keys and values from.
        mask: it is broadcast to (rows, queries, keys), and holds for every head.
        return_weights: give a pair, whose second part is (rows, heads, queries, keys).
        """
        x, width = as_input(x), self.query.weight.shape[0]
        other = x if context is None else as_input(context, name="context")
        for given in (x, other):
            if given.ndim < 2 or (*given.shape[:-2], given.shape[-1]) != (*x.shape[:-2], width):
                remedy = "Put a layer of that width before it. A context needs as many rows as x."
                raise wrong_shape(self, f"(rows, time, {width})", given, remedy)
        seen = _seen(mask, self.causal, (*x.shape[:-1], other.shape[-2]))
        out, weights = _hiding_nans(self._mixed, seen, [] if other is x else [x], [other])
        return (out, weights) if return_weights else out

    def _mixed(self, *sequences: Tensor, seen: Numeric) -> Numeric:
        """The queries come from the first sequence, and the keys and values from the last."""

        def by_head(whole: Tensor) -> Numeric:  # to (rows, heads, time, width / heads)
            return whole.reshape(*whole.shape[:-1], self.heads, -1).swapaxes(-2, -3)

        q = by_head(self.query(sequences[0])).named("Q")
        k = by_head(self.key(sequences[-1])).named("K")
        v = by_head(self.value(sequences[-1])).named("V")
        mixed, weights = _attend(q, k, v, seen[..., None, :, :] if np.ndim(seen) > 2 else seen)
        return self.output(mixed.swapaxes(-2, -3).reshape(sequences[0].shape)), weights


def _seen(mask: Numeric, causal: bool, shape: Shape) -> Numeric:
    """Which keys each query sees, for scores of `shape`. None stands for all."""
    earlier = np.tri(shape[-2], shape[-1], dtype=np.bool_) if causal else None
    if mask is None:
        return earlier
    mask = as_tensor(mask)
    if not fits_into(mask.shape, shape):
        raise ValueError(
            f"The mask has shape {mask.shape}, which does not broadcast to that of the scores, "
            f"{shape}. For a mask of (rows, keys), pass mask[:, None, :]."
        )
    if mask.dtype != bool:
        message = "The mask holds {:g}. It should be true (or 1) where a key is seen, and else 0."
        mask = as_index(mask, 2, message) == 1
    return mask & earlier if causal else mask


def _hiding_nans(
    attend: Callable[..., Numeric], seen: Numeric, queries: list[Tensor], keys: list[Tensor]
) -> Numeric:
    """A hidden place gets a weight of 0, but 0 × NaN is NaN. So `attend` runs on zeros in place of
    any NaN or infinity, and then a NaN goes back to just those queries that could see one."""
    given = [*queries, *keys]
    is_eager = current.get().trace is None  # compiled code must be ready for any values
    if seen is None or (is_eager and all(np.isfinite(x.value).all() for x in given)):
        return attend(*given, seen=seen)
    finite = {x: ops.isfinite(x).all(-1, keepdims=True) for x in given}
    out, weights = attend(*(ops.where(finite[x], x, 0) for x in given), seen=seen)
    sound = reduce(operator.and_, [*(finite[x] for x in queries), *(finite[x].mT for x in keys)])
    nans = ops.where((seen & ~sound).any(-1, keepdims=True), np.nan, 0).astype(out.dtype)
    return out + nans, weights + (nans[..., None, :, :] if weights.ndim > out.ndim else nans)
