"""The rows that a model is trained on: checked once, and then cut into batches."""

import reprlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..engine import Array, Tensor, generator, to_array
from ..text import DefaultName, listed

Batch = tuple[Tensor, ...]  # x, y and, if rows are weighted, the weights
_BATCH_NAMES = tuple(map(DefaultName, ("x", "y", "sample_weight")))


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    x: Array
    y: Array
    weight: Array | None = None
    x_names: tuple[str, ...] = ()  # empty if X came without names
    y_name: str = "y"
    y_names: tuple[str, ...] = ()  # of each column

    def __len__(self) -> int:
        return len(self.x)

    def take(self, chosen: Any) -> "Rows":
        weight = None if self.weight is None else self.weight[chosen]
        return replace(self, x=self.x[chosen], y=self.y[chosen], weight=weight)

    def as_column(self) -> "Rows":
        return replace(self, x=self.x.reshape(len(self), -1))

    def batch(self, chosen: Any = slice(None)) -> Batch:
        parts = zip(_BATCH_NAMES, (self.x, self.y, self.weight), strict=True)
        return tuple(Tensor(array[chosen], name=name) for name, array in parts if array is not None)

    def sample(self, at_most: int) -> "Rows":
        """Some of the rows: the same ones each time, and at no cost to the random stream."""
        if len(self) <= at_most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), at_most, False)))

    def split(self, fraction: float) -> tuple["Rows", "Rows"]:
        """The rows to train on, and `fraction` of them held out at random."""
        count = max(1, round(fraction * len(self))) if 0 < fraction < 1 else len(self)
        if count >= len(self):
            raise ValueError(
                f"Cannot hold out validation={fraction} of {len(self)} row(s). Give a fraction "
                "between 0 and 1 that leaves rows to train on, or a pair (X, y)."
            )
        order = generator().permutation(len(self))
        # Evenly through the targets, so that each class has its share.
        order = order[np.argsort(_classes(self.y)[order], kind="stable")]
        held_out = np.zeros(len(self), bool)
        held_out[order[((np.arange(count) + 0.5) * len(self) / count).astype(int)]] = True
        return self.take(~held_out)._reweighted(), self.take(held_out)._reweighted()

    def _reweighted(self) -> "Rows":
        """With weights that average 1, the mean of the batches' losses is the weighted mean."""
        if self.weight is None:
            return self
        if self.weight.min() < 0 or not self.weight.any():
            raise ValueError(
                "sample_weight must be 0 or more in every row, and above 0 in some rows of both "
                "the training and the validation set."
            )
        return replace(self, weight=self.weight / self.weight.mean())


def batches(*arrays: Any, size: int = 32, shuffle: bool = True) -> Iterator[Any]:
    """One epoch's minibatches, for a loop of your own: `for x, y in tg.batches(X, Y):`.

    Each has the same rows of every array, and the last may have fewer. Tensors give tensors, and
    all else gives arrays. One array alone gives its batches bare. `tg.seed` decides the order.
    """
    if not (isinstance(size, int | np.integer) and size > 0):
        raise ValueError(f"size must be a whole number above 0, but is {size!r}.")
    for other in arrays[1:]:
        _refuse_reordered(arrays[0], other, "X", "y")
    whole = [x if isinstance(x, Tensor) else np.asarray(x) for x in arrays]
    if len({x.shape[:1] for x in whole}) != 1 or not whole[0].shape:
        raise ValueError(
            "batches takes arrays with the same number of rows, but was given the shapes "
            f"{[x.shape for x in whole]}. Give the size by name, as in size=32."
        )
    order = (generator().permutation if shuffle else np.arange)(len(whole[0]))
    parts = (order[start : start + size] for start in range(0, len(order), size))
    return (tuple(x[rows] for x in whole) if whole[1:] else whole[0][rows] for rows in parts)


def _classes(y: Array) -> Array:
    """One number for each row. With a column for each class, that is the row's rarest class."""
    columns = y.reshape(len(y), -1)
    if columns.shape[1] == 1:
        return columns[:, 0]
    rarest_first = columns[:, np.argsort(columns.sum(0))]
    return np.where(columns.any(1), rarest_first.argmax(1), -1)


def as_rows(X: Any, y: Any, weight: Any = None, *, dtype: Any, role: str = "") -> Rows:
    """A checked, private copy of the data, with floats as `dtype`. Integers may be indices."""
    given = {f"{role}X": X, f"{role}y": y} | ({} if weight is None else {"sample_weight": weight})
    arrays = [_as_numbers(data, name, dtype) for name, data in given.items()]
    for name, array in zip(given, arrays, strict=True):
        if len(array) != len(arrays[0]):
            raise ValueError(
                f"{role}X has {len(arrays[0])} rows, but {name} has {len(array)}. "
                "Give one for each row of X."
            )
        _refuse_reordered(X, given[name], f"{role}X", name)
    weight = None if weight is None else arrays[2].astype(dtype)
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"sample_weight is one number for each row, not {weight.shape}.")
    y_name = ", ".join(_names(y)) or "y"
    return Rows(arrays[0], arrays[1], weight, _names(X), y_name, _names(y))._reweighted()


def _refuse_reordered(X: Any, other: Any, x_name: str, name: str) -> None:
    """Either the labels or the positions may be the true pairing, and only the user knows which."""
    labelled = hasattr(X, "iloc") and hasattr(other, "iloc")
    if labelled and not X.index.equals(other.index) and Counter(X.index) == Counter(other.index):
        raise ValueError(
            f"{x_name} and {name} have the same index, in different orders. To pair the rows by "
            f"label, pass {name}.loc[X.index]; to pair them by position, pass {name}.to_numpy()."
        )


def hold_out(rows: Rows, validation: Any, dtype: Any) -> tuple[Rows, Rows | None]:
    """The training rows and the validation rows, for fit's argument `validation`."""
    if validation is None:
        return rows, None
    if isinstance(validation, Real):
        return rows.split(float(validation))
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation is a pair (X, y), or the fraction of the rows to hold out.")
    X = matched_by_name(validation[0], rows.x_names, "validation X")
    y = matched_by_name(validation[1], rows.y_names if rows.y_names[1:] else (), "validation y")
    held_out = as_rows(X, y, dtype=dtype, role="validation ")
    for name, ours, theirs in (("X", rows.x, held_out.x), ("y", rows.y, held_out.y)):
        if ours[0].size != theirs[0].size and ours.ndim == 2:
            raise ValueError(
                f"{name} has shape {ours.shape}, but validation {name} has shape {theirs.shape}. "
                "Give both the same columns."
            )
    return rows, held_out


def matched_by_name(X: Any, names: tuple[str, ...], role: str = "X") -> Any:
    """A DataFrame's columns in the order of training. Anything else goes by position."""
    if len(names) > 1 and hasattr(X, "iloc") and X.ndim == 1:  # a Series is one row
        has_names = any(isinstance(label, str) for label in X.index)
        X = X.to_frame().T if has_names or set(names) <= set(map(str, X.index)) else X
    if not hasattr(X, "columns") or not names or _names(X) == names:
        return X
    columns = dict(zip(_names(X), X.columns, strict=True))
    if missing := [name for name in names if name not in columns]:
        raise ValueError(f"{role} lacks {listed(missing)}. Train and predict on the same columns.")
    return X[[columns[name] for name in names]]


def _names(data: Any) -> tuple[str, ...]:
    if hasattr(data, "columns"):
        return tuple(map(str, data.columns))
    name = getattr(data, "name", None)
    return () if name is None or np.ndim(data) != 1 else (str(name),)


def _as_numbers(data: Any, name: str, dtype: Any) -> Array:
    values = data.value if isinstance(data, Tensor) else data
    try:
        array = to_array(values)
    except TypeError as error:
        cells = np.array(values, dtype=object)  # keeps numbers apart from the text among them
        for index in np.ndindex(cells.shape) if cells.ndim else ():
            if not isinstance(cells[index], Real | Decimal | np.bool_):
                raise TypeError(
                    f"{name} holds {reprlib.repr(cells[index])} in {_place(data, index)}, where a "
                    "number is needed. Drop or fill missing values, and code categories as "
                    "numbers; tg.MLPClassifier and tg.MLPRegressor do that for you."
                ) from None
        raise TypeError(f"{name} must be an array, a list or a DataFrame. {error}") from None
    if not array.ndim or not array.size:
        raise ValueError(f"{name} needs at least one row of numbers, but has shape {array.shape}.")
    if array.dtype.kind != "f":
        return array
    with np.errstate(over="ignore"):
        converted = array.astype(dtype, copy=False)
    if not np.isfinite(converted).all():
        index = np.unravel_index(np.argmin(np.isfinite(converted)), array.shape)
        remedy = "Drop that row, or fill the value in."
        if np.isfinite(array[index]):
            remedy = f"That is too large for {converted.dtype}: scale it down."
        raise ValueError(f"{name} holds {array[index]} in {_place(data, index)}. {remedy}")
    return converted


def _place(data: Any, index: tuple[Any, ...]) -> str:
    row, *rest = map(int, index)
    place = f"row {row} (counting from 0)"
    if names := _names(data):
        return f"{place}, column {names[rest[0] if rest else 0]!r}"
    return f"{place}, column {', '.join(map(str, rest))}" if rest else place
