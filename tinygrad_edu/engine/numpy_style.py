"""What makes a tensor behave like an array: methods, conversions, and NumPy's own functions."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import ops
from .context import current
from .errors import refuse_to_leave_graph, refuse_while_tracing
from .node import Node
from .op import Op


def _method(function: Any) -> Callable[..., Any]:
    def method(self: Node, *args: Any, **options: Any) -> Any:
        return function(self, *args, **options)

    return method


def _reflected(op: Op) -> Callable[[Any, Any], Any]:
    return lambda self, other: op(other, self)


def _equality(op: Op) -> Callable[[Any, Any], Any]:
    # Comparing with None or text falls back to identity, so `x in [None, "a"]` works.
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else op(self, other)
    )


def _in_place(op: Op) -> Callable[[Any, Any], Any]:
    """`total += x` makes a new tensor. So would `p -= lr * p.grad`, and p would never learn."""

    def method(self: Any, other: Any) -> Any:
        if self.op is None and self.requires_grad:
            if not current.get().tracking and (self.is_parameter or not isinstance(other, Node)):
                self.data = op(self.value, other.value if isinstance(other, Node) else other)
                return self
            if self.is_parameter:
                raise RuntimeError(
                    f"`p {op.symbol}= x` on a parameter is ambiguous. To change it, write "
                    f"`p.data {op.symbol}= x`; to compute with it, write `y = p {op.symbol} x`."
                )
        return NotImplemented  # Python then uses the ordinary operator

    return method


def _read_values(function: Callable[..., Any]) -> Callable[..., Any]:
    def on_values(*args: Any, **options: Any) -> Any:
        refuse_while_tracing(f"np.{function.__name__}")
        return function(*(x.value if isinstance(x, Node) else x for x in args), **options)

    return on_values


def _read_shape(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *args, **options: function(x._value, *args, **options)


# What each of NumPy's functions does when it meets a tensor. Most are the op of the same name.
_FOR_NUMPY: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): getattr(ops, name) for name in ops.__all__ if hasattr(np, name)},
    **{f: _read_shape(f) for f in (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like)},
    **{f: _read_values(f) for f in (np.allclose, np.array_equal)},
    np.linalg.norm: ops.norm,
    np.amax: ops.max,
    np.amin: ops.min,
    np.positive: ops.identity,
    np.copy: ops.identity,
    np.bitwise_and: ops.logical_and,
    np.bitwise_or: ops.logical_or,
    np.invert: ops.logical_not,
}


def _unsupported(call: str) -> TypeError:
    return TypeError(
        f"{call} does not work on tensors, because it has no derivative rule here. Call it on "
        ".data if it needs no gradient, or give it a rule with tg.Op."
    )


class NumPyStyle(Node):
    __slots__ = ()
    __pandas_priority__ = 5000  # above a DataFrame's, so that `series * tensor` is ours to answer
    __array_priority__ = 5000
    __hash__ = Node.__hash__
    is_parameter = False

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            raise TypeError(
                "A tensor cannot be written into an array, as `array += tensor` or out= would. "
                "Write `array = array + tensor`, or use tensor.data."
            )
        if ufunc not in _FOR_NUMPY or method != "__call__":
            raise _unsupported(f"np.{ufunc.__name__}.{method}".removesuffix(".__call__"))
        if options:
            raise TypeError(f"np.{ufunc.__name__} on a tensor takes no {', '.join(options)}=.")
        return _FOR_NUMPY[ufunc](*inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in _FOR_NUMPY:
            raise _unsupported(f"{function.__module__}.{function.__name__}")
        return _FOR_NUMPY[function](*args, **options)

    __matmul__, __rmatmul__ = _method(ops.matmul), _reflected(ops.matmul)
    __and__, __rand__ = _method(ops.logical_and), _reflected(ops.logical_and)
    __or__, __ror__ = _method(ops.logical_or), _reflected(ops.logical_or)
    __lt__, __le__ = _method(ops.less), _method(ops.less_equal)
    __gt__, __ge__ = _method(ops.greater), _method(ops.greater_equal)
    __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __neg__, __pos__ = _method(ops.negative), _method(ops.identity)
    __abs__, __invert__ = _method(ops.abs), _method(ops.logical_not)
    __iadd__, __isub__ = _in_place(ops.add), _in_place(ops.subtract)
    __imul__, __itruediv__ = _in_place(ops.multiply), _in_place(ops.divide)
    __getitem__ = _method(ops.index)

    abs, exp, log, sqrt = map(_method, (ops.abs, ops.exp, ops.log, ops.sqrt))
    square, sin, cos, tanh = map(_method, (ops.square, ops.sin, ops.cos, ops.tanh))
    expm1, log1p, softplus, gelu = map(_method, (ops.expm1, ops.log1p, ops.softplus, ops.gelu))
    sigmoid, relu, leaky_relu = map(_method, (ops.sigmoid, ops.relu, ops.leaky_relu))
    sum, mean, prod, cumsum = map(_method, (ops.sum, ops.mean, ops.prod, ops.cumsum))
    max, min, argmax, argmin = map(_method, (ops.max, ops.min, ops.argmax, ops.argmin))
    var, std, norm, any, all = map(_method, (ops.var, ops.std, ops.norm, ops.any, ops.all))
    softmax, log_softmax, logsumexp = map(_method, (ops.softmax, ops.log_softmax, ops.logsumexp))
    squeeze, swapaxes, ravel = map(_method, (ops.squeeze, ops.swapaxes, ops.ravel))
    flatten, clip, dot, astype = map(_method, (ops.ravel, ops.clip, ops.dot, ops.astype))

    def reshape(self, *shape: Any) -> Any:
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Any:
        return ops.transpose(self)

    @property
    def mT(self) -> Any:
        """Each matrix of a batch, transposed."""
        return ops.transpose(self) if self.ndim == 2 else ops.swapaxes(self, -1, -2)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar tensor has no length and no rows. Use it as it is.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError(
            "A tensor does not support item assignment, which would rewrite the graph's history. "
            "Build a new one with tg.where or tg.concatenate, or assign into .data."
        )

    def item(self) -> Any:
        """The single value as a Python number, outside the graph."""
        refuse_while_tracing(".item()")
        if self.size != 1:
            raise ValueError(
                f"Expected one number, but this tensor has shape {self.shape}. "
                "Index or reduce it first, or use .data for the whole array."
            )
        return self._value.item()

    def tolist(self) -> Any:
        refuse_while_tracing(".tolist()")
        return self._value.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        refuse_to_leave_graph(self)
        return np.array(self._value, dtype=dtype)

    def __float__(self) -> float:
        refuse_to_leave_graph(self)
        return float(self.item())

    def __int__(self) -> int:
        refuse_to_leave_graph(self)
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        """A plain number, for printing. Rounding has no slope to lose."""
        return round(self.item(), digits)

    def __index__(self) -> int:
        remedy = "A count or a size must be fixed: keep it in a variable outside the function."
        refuse_while_tracing("a tensor or an argument as a Python integer", remedy)
        return operator.index(self._value)

    def __bool__(self) -> bool:
        refuse_while_tracing("`if` on a tensor", "Choose between results with tg.where.")
        if self.size != 1:
            raise ValueError(
                f"A tensor of shape {self.shape} is neither true nor false. Use .any() or .all(), "
                "or tg.where to choose element by element."
            )
        return bool(self._value)

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        if self.size == 1:
            return format(self.item(), spec)
        return np.array2string(self._value, formatter={"all": lambda x: format(x, spec)})

    def __repr__(self) -> str:
        kind = type(self).__name__
        parts = [np.array2string(np.asarray(self._value), separator=", ", prefix=f"{kind}(")]
        if self.dtype == np.float32:
            parts.append("dtype=float32")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        if self.op is not None:
            parts.append(f"op={self.op.name}")
        elif self.requires_grad and kind == "Tensor":
            parts.append("requires_grad=True")
        return f"{kind}({', '.join(parts)})"
