"""What a tensor holds, and how it keeps it: a NumPy array of real numbers, or a NumPy scalar.

A node holds on to the arrays that it was computed from, and no copy is made. That is safe because
every such array is read-only. The one way to get an array that you may write to is `.data`. It
lends out a copy, which becomes the tensor's present value.
"""

import reprlib
import sys
import weakref
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from operator import attrgetter
from typing import Any, TypeAlias, cast

import numpy as np

from .context import current, note_read, refuse_while_tracing

# An array or a NumPy scalar. Scalars are many times faster than arrays with no axes.
Array: TypeAlias = Any
# An array, a number or a tensor. Ops and their rules work on all three alike.
Numeric: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]

NUMBERS = (float, int, np.floating, np.integer, np.bool_)
ENGINE = __name__.removesuffix("details.values")  # how the names of the engine's modules begin


def to_array(data: object, *, floating: bool = False) -> Array:
    """A private copy of `data`. With `floating`, integers and booleans become float64."""
    if isinstance(data, np.ma.MaskedArray):
        raise TypeError("A tensor has no mask. Fill the gaps first, with data.filled(value).")
    try:
        array = np.array(data)
    except ValueError as error:
        raise ValueError(
            f"The rows of {reprlib.repr(data)} differ in length. A tensor is rectangular: "
            "pad the short rows, or make one tensor of each."
        ) from error
    kind = array.dtype.kind
    if kind not in "fiub":
        _refuse_non_numbers(array)
    if kind == "f":
        array = array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    elif floating or kind not in "iub":
        array = array.astype(np.float64)
    elif kind != "b" and array.itemsize < 8:  # or a pixel of 200, doubled, would be 144
        array = array.astype(np.int64)
    return array if array.ndim else array[()]


def _refuse_non_numbers(array: Array) -> None:
    for item in array.flat:
        if isinstance(item, Real | Decimal | np.bool_) and not isinstance(item, np.timedelta64):
            continue
        if isinstance(item, str):
            found = f"text ({reprlib.repr(str(item))})"
            remedy = "Convert it with float(), or code each category as a column of 0s and 1s."
        elif item is None:
            found, remedy = "None", "Drop or fill the missing values first."
        else:
            found = f"a {type(item).__name__} ({reprlib.repr(item)})"
            remedy = "Pass a number, a list of numbers, an array or a Series."
        raise TypeError(f"A tensor holds real numbers, but was given {found}. {remedy}")


def as_floats(x: Numeric) -> Numeric:
    """`x` itself if it holds floats already, and otherwise as float64."""
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def same_values(a: Array, b: Array) -> bool:
    return a is b or (a.dtype == b.dtype and np.array_equal(a, b, equal_nan=True))


def frozen(value: Array) -> Array:
    """`value` itself, which from now on refuses to be written to."""
    if type(value) is np.ndarray:
        # That is, write=False. The keyword would cost as much again as the call.
        value.setflags(False)  # type: ignore[call-arg]
    return value


class _Loan(np.ndarray):
    """A copy that `.data` has lent out. The borrower gets a view of it, and may write to that."""

    # A weak reference to that view. It gives None once the view, and every slice of it, is gone.
    borrowed: Callable[[], Array | None] = staticmethod(lambda: None)


class Stored:
    """The present value of a node."""

    __slots__ = ("__weakref__", "_value", "requires_grad")

    _value: Array
    requires_grad: bool

    @property
    def value(self) -> Array:
        """The present value, in an array that will never change."""
        if current.get().trace is not None:
            note_outside_read(self, ".value")
        if type(self._value) is not _Loan:
            return self._value
        snapshot = frozen(np.array(self._value))
        if self._value.borrowed() is None:  # nobody can change it now, so the loan is over
            self._value = snapshot
        return snapshot

    def assign(self, value: Array) -> None:
        """Take `value` itself as the present value. It becomes read-only."""
        self._value = frozen(value)

    @property
    def data(self) -> Array:
        """The value, in NumPy. Changing it affects later ops, and none that has already run."""
        refuse_while_tracing(".data")
        if not self.shape:
            return self._value
        if type(self._value) is not _Loan:
            self._value = self._value.view(_Loan).copy()
        if (lent := self._value.borrowed()) is None:
            lent = self._value.view(np.ndarray)
            self._value.borrowed = weakref.ref(lent)
        return lent

    @data.setter
    def data(self, data: object) -> None:
        refuse_while_tracing(".data")
        value = to_array(data)
        if self.requires_grad:
            if value.ndim and value.shape != self.shape:
                raise ValueError(
                    f"A tracked tensor of shape {self.shape} cannot take data of shape "
                    f"{value.shape}. Reshape the data, or make a new tensor."
                )
            if value.shape != self.shape or value.dtype != self.dtype:
                value = np.full(self.shape, value, self.dtype)[()]
        self.assign(value)

    # These are read so often that it pays to have no Python code behind them.
    shape = cast(Shape, property(attrgetter("_value.shape")))
    dtype = cast("np.dtype[Any]", property(attrgetter("_value.dtype")))
    ndim = cast(int, property(attrgetter("_value.ndim")))
    size = cast(int, property(attrgetter("_value.size")))


def note_outside_read(node: Stored, how: str) -> None:
    """Called by a property: tell the trace, unless the engine is reading it to record an op."""
    if not sys._getframe(2).f_globals.get("__name__", "").startswith(ENGINE):
        note_read(node, how)


# Freeing a node frees its inputs, which free theirs, one call inside another. Python guards against
# that, but in a browser the guard comes too late, and 3,000 ops in a row end the interpreter.
_waiting: list[object] = []


def free_in_turn(node: Any) -> None:
    """Put the node's inputs in a queue. Only the outermost call takes them out, and lets go."""
    _waiting.append(getattr(node, "inputs", ()))
    node.inputs = ()
    if len(_waiting) == 1:
        _waiting.insert(0, None)  # so that the calls that follow see that they are not outermost
        while _waiting:
            _waiting.pop()


if sys.platform == "emscripten":  # elsewhere it would only cost time
    Stored.__del__ = free_in_turn
