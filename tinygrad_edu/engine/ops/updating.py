"""`x.at[index].set(value)` and `.add(value)`: a new array, where NumPy would change the old one.

Both are made of other ops, so neither needs a rule.
"""

from typing import Any

import numpy as np

from ..details.values import Numeric
from .axes import as_operand, fits_into
from .choices import where
from .combinations import argsort, diff
from .indexing import _split, index, scatter_add
from .rearranging import append


class At:
    """At(x)[index].set(value) is x.at[index].set(value), and works on plain arrays too.

    Floats keep their type. Whole numbers become floats if the value is one.
    """

    __iter__ = None  # or Python would try each index in turn, for ever

    def __init__(self, x: Numeric, index: Any = ...) -> None:
        self._x, self._index = as_operand(x), index

    def __getitem__(self, index: Any) -> "At":
        return At(self._x, index)

    def add(self, value: Numeric) -> Numeric:
        """x with `value` added at the index. An element that is named twice gets both."""
        value, mask, _ = self._fitted(value)
        if mask is not None:
            return where(mask, self._x + value, self._x)
        return self._x + scatter_add(value, self._index, self._x.shape)

    def set(self, value: Numeric) -> Numeric:
        """x with `value` at the index. An element that is named twice gets the last."""
        value, mask, places = self._fitted(value)
        if mask is None:
            mask = scatter_add(1, self._index, self._x.shape) > 0
            if value.shape:
                if _split(self._index)[1]:  # only an array can name an element twice
                    value = where(_is_last(places), value, value.dtype.type(0))
                value = scatter_add(value, self._index, self._x.shape)
        return where(mask, value, self._x)

    def _fitted(self, value: Numeric) -> tuple[Numeric, Numeric, Numeric]:
        """The value, and either a mask that lines up with x or the places that the index picks."""
        x, value, mask = self._x, as_operand(value), self._index
        if x.dtype.kind == "f" and value.dtype != x.dtype:
            value = value.astype(x.dtype)
        # Here it does not matter how many are picked, so a compiled function may compute the mask.
        is_mask = getattr(mask, "dtype", None) == np.bool_ and mask.shape == x.shape[: mask.ndim]
        if is_mask and not value.shape:
            return value, mask[(..., *[None] * (x.ndim - mask.ndim))], None
        places = index(np.arange(x.size).reshape(x.shape), self._index)
        if not fits_into(value.shape, places.shape):
            raise ValueError(
                f"The index picks shape {places.shape}, but the value has shape {value.shape}. "
                "Give one number, or one for each element that is picked."
            )
        return value, None, places


def _is_last(places: Numeric) -> Numeric:
    """Whether each is the last to name its place. Sorting puts those of one place side by side."""
    order = argsort(places, None)
    ends_a_run = append(diff(places.ravel()[order]) != 0, True)
    return ends_a_run[argsort(order)].reshape(places.shape)
