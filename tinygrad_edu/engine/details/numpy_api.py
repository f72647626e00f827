"""What makes a tensor behave like a NumPy array: its methods, its conversions, and its copies.

`np.exp(tensor)` reaches our op because NumPy asks its arguments whether they want the call.
"""

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self
from weakref import WeakValueDictionary

import numpy as np

from .. import ops
from ..backward import ancestors
from ..op import Node, Op, Options
from ..ops.built_in import numpy_function
from .context import Context, current, note_read, refuse_while_tracing
from .values import Array, Numeric, frozen, to_array

Function = Callable[..., Numeric]


def _method(function: Any) -> Function:
    """x.exp() is exp(x). Python makes a method of any function by itself, but not of an op."""
    if not isinstance(function, Op):
        return function  # type: ignore[no-any-return]

    def method(*inputs: Numeric) -> Numeric:
        return function(*inputs)

    method.__doc__ = function.__doc__
    return method


def _operator(op: Op) -> tuple[Function, Function]:
    """The methods for x - y and for y - x, as Tensor.__mul__ and Tensor.__rmul__ are for *."""
    return lambda x, y: x._record(op, (x, y)), lambda x, y: x._record(op, (y, x))


def _equality(op: Op) -> Function:
    # Comparing with None or text falls back to identity, so `x in [None, "a"]` works.
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else op(self, other)
    )


def _in_place(op: Op) -> Function:
    """`total += x` makes a new tensor. So would `p -= lr * p.grad`, and p would never learn."""

    def method(self: Numeric, other: Numeric) -> Numeric:
        if self.op is None and self.requires_grad:
            if not current.get().tracking:
                self.data = op(self.value, other.value if isinstance(other, Node) else other)
                return self
            if self.is_parameter:
                raise RuntimeError(
                    f"`p {op.symbol}= x` on a parameter is ambiguous. To change it, write "
                    f"`p.data {op.symbol}= x`; to compute with it, write `y = p {op.symbol} x`."
                )
        return NotImplemented  # Python then uses the ordinary operator

    return method


def _bitwise(on_masks: Op, on_integers: Op) -> Function:
    def method(*inputs: Numeric) -> Numeric:
        kinds = {(x if isinstance(x, Node) else to_array(x)).dtype.kind for x in inputs}
        if "f" in kinds:
            raise TypeError(
                f"{on_masks.symbol} is for masks and whole numbers, but was given floats. Put each "
                "comparison in brackets, as in (x > 0) & (x < 1), or make a mask with x != 0."
            )
        return (on_masks if kinds == {"b"} else on_integers)(*inputs)

    return method


class NumPyAPI(Node):
    """A node that goes wherever an array would. Each method that computes calls an op."""

    __slots__ = ()
    __hash__ = Node.__hash__
    __array_priority__ = __pandas_priority__ = 5000  # so that `series * tensor` is ours to answer
    is_parameter = False

    __sub__, __rsub__ = _operator(ops.subtract)
    __truediv__, __rtruediv__ = _operator(ops.divide)
    __pow__, __rpow__ = _operator(ops.power)
    __matmul__, __rmatmul__ = _operator(ops.matmul)
    __mod__, __rmod__ = _operator(ops.remainder)
    __and__ = __rand__ = _bitwise(ops.logical_and, ops.bitwise_and)
    __or__ = __ror__ = _bitwise(ops.logical_or, ops.bitwise_or)
    __xor__ = __rxor__ = _bitwise(ops.not_equal, ops.bitwise_xor)
    __invert__ = _bitwise(ops.logical_not, ops.invert)
    __lt__, __le__ = _method(ops.less), _method(ops.less_equal)
    __gt__, __ge__ = _method(ops.greater), _method(ops.greater_equal)
    __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __neg__, __pos__ = _method(ops.negative), _method(ops.identity)
    __abs__, __getitem__ = _method(ops.abs), _method(ops.index)
    __iadd__, __isub__ = _in_place(ops.add), _in_place(ops.subtract)
    __imul__, __itruediv__ = _in_place(ops.multiply), _in_place(ops.divide)
    __ipow__, __imod__ = _in_place(ops.power), _in_place(ops.remainder)
    at = property(ops.At, doc="x.at[index].set(value) and .add(value) give a changed copy of x.")

    abs, exp, log, sqrt = map(_method, (ops.abs, ops.exp, ops.log, ops.sqrt))
    square, sin, cos, tanh = map(_method, (ops.square, ops.sin, ops.cos, ops.tanh))
    expm1, log1p, softplus, gelu = map(_method, (ops.expm1, ops.log1p, ops.softplus, ops.gelu))
    sigmoid, relu, leaky_relu = map(_method, (ops.sigmoid, ops.relu, ops.leaky_relu))
    sum, mean, prod, cumsum = map(_method, (ops.sum, ops.mean, ops.prod, ops.cumsum))
    max, min, argmax, argmin = map(_method, (ops.max, ops.min, ops.argmax, ops.argmin))
    var, std, norm, any, all = map(_method, (ops.var, ops.std, ops.norm, ops.any, ops.all))
    softmax, log_softmax, logsumexp = map(_method, (ops.softmax, ops.log_softmax, ops.logsumexp))
    squeeze, swapaxes, ravel = map(_method, (ops.squeeze, ops.swapaxes, ops.ravel))
    copy, clip, dot, astype = map(_method, (ops.identity, ops.clip, ops.dot, ops.astype))
    take, repeat, diagonal, trace = map(_method, (ops.take, ops.repeat, ops.diagonal, ops.trace))
    round, cumprod, argsort = map(_method, (ops.round, ops.cumprod, ops.argsort))

    def flatten(self, *axes: Any, **options: Any) -> Numeric:
        if axes or options:
            raise TypeError(
                "flatten() takes no axes, as in NumPy: it puts every element in one row. To keep "
                "the first axis, write x.reshape(len(x), -1), or use nn.Flatten()."
            )
        return ops.ravel(self)

    def reshape(self, *shape: Any) -> Numeric:
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Numeric:
        if len(axes) == 2 and (self.ndim != 2 or axes[0] in (0, -2)):  # PyTorch would swap them
            raise ValueError(
                f"transpose takes the new order of all {self.ndim} axes, as in NumPy, so this "
                f"would not swap two. Write x.swapaxes{axes}, or x.mT for the last two."
            )
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    T = property(ops.transpose)

    @property
    def mT(self) -> Numeric:
        """Each matrix of a batch, transposed."""
        return ops.transpose(self) if self.ndim == 2 else ops.swapaxes(self, -1, -2)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar tensor has no length and no rows. Use it as it is.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Numeric]:
        return (self[row] for row in range(len(self)))

    def __setitem__(self, index: object, value: object) -> None:
        place = index if isinstance(index, int) else "index"
        new = value if isinstance(value, int | float) else "value"
        raise TypeError(
            "A tensor does not support item assignment, which would rewrite the graph's history. "
            f"Make a new one, with x = x.at[{place}].set({new}) or with tg.where."
            + (" To change a parameter itself, assign into its .data." if self.is_parameter else "")
        )

    def item(self) -> Any:
        """The single value as a Python number, outside the graph."""
        refuse_while_tracing(".item()")
        if self.size != 1:
            raise ValueError(
                f"Expected one number, but this tensor has shape {self.shape}. "
                "Index or reduce it first, or use .data for the whole array."
            )
        return self.value.item()

    def tolist(self) -> Any:
        refuse_while_tracing(".tolist()")
        return self.value.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        _refuse_to_leave_graph(self)
        return np.array(self.value, dtype, copy=copy is not False)

    def __float__(self) -> float:
        _refuse_to_leave_graph(self)
        return float(self.item())

    def __int__(self) -> int:
        _refuse_to_leave_graph(self)
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        """A plain number, for printing. Rounding has no slope to lose."""
        return round(self.item(), digits)

    def __index__(self) -> int:
        remedy = "A count or a size must be fixed: keep it in a variable outside the function."
        refuse_while_tracing("a tensor or an argument as a Python integer", remedy)
        return operator.index(self.value)

    def __bool__(self) -> bool:
        refuse_while_tracing("`if` on a tensor", "Choose between results with tg.where.")
        if self.size != 1:
            raise ValueError(
                f"A tensor of shape {self.shape} is neither true nor false. Use .any() or .all(), "
                "or tg.where to choose element by element."
            )
        return bool(self.value)

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        if self.size == 1:
            return format(self.item(), spec)
        note_read(self, "printing")
        return np.array2string(self.value, formatter={"all": lambda x: format(x, spec)})

    def __repr__(self) -> str:
        note_read(self, "printing")
        kind = type(self).__name__
        parts = [np.array2string(np.asarray(self.value), separator=", ", prefix=f"{kind}(")]
        if self.dtype == np.float32:
            parts.append("dtype=float32")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        if self.op is not None:
            parts.append(f"op={self.op.name}")
        elif self.requires_grad and kind == "Tensor":
            parts.append("requires_grad=True")
        return f"{kind}({', '.join(parts)})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            raise TypeError(
                "A tensor cannot be written into an array, as `array += tensor` or out= would. "
                "Write `array = array + tensor`, or use tensor.data."
            )
        ours: Any = _FUNCTIONS.get(ufunc) or _IN_SCIPY.get(ufunc.__name__)
        if ours is None or method != "__call__":
            raise _unsupported(f"np.{ufunc.__name__}.{method}".removesuffix(".__call__"))
        if options:
            raise TypeError(f"np.{ufunc.__name__} on a tensor takes no {', '.join(options)}=.")
        return ours(*inputs)

    def __array_function__(self, f: Function, _: Any, args: Sequence[Any], options: Options) -> Any:
        if f not in _FUNCTIONS:
            raise _unsupported(f"{f.__module__}.{f.__name__}")
        return _FUNCTIONS[f](*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle and deepcopy. A graph may be too deep to copy by recursion, so the nodes go
        oldest first, and each finds its inputs already copied."""
        return operator.getitem, ([_packed(node) for node in ancestors(self)], -1)

    def __copy__(self) -> Self:
        """A node with the same inputs and value, and a `.grad` of its own."""
        twin: Self = _unpack(self.inputs, *_fields(self))
        twin.grad = copy.copy(self.grad)
        return twin


# People come to us from PyTorch. Its names get an answer with our spelling.
_PYTORCH_NAMES = {
    "values": "x.max(axis) itself, which gives the values alone, or .data for the NumPy array",
    "indices": "x.argmax(axis)",
    "view view_as": ".reshape(...)",
    "numpy": ".data",
    "unsqueeze": "tg.expand_dims(x, axis), or x[:, None]",
    "permute": ".transpose(axes)",
    "expand expand_as": "tg.broadcast_to(x, shape)",
    "t": ".T",
    "dim": ".ndim",
    "numel": ".size",
    "pow": "x ** n",
    "clamp": ".clip(low, high)",
    "clone": ".copy()",
    "masked_fill": "tg.where(mask, value, x)",
    "double float long type": ".astype(np.float64), .astype(np.float32) or .astype(int)",
    "cpu cuda device to": "nothing, since all runs on the CPU, or .astype(...) for another type",
    "bmm matmul mm": "x @ y",
    "gather": "tg.take_along_axis(x, indices, axis)",
    "chunk": "tg.split(x, sections, axis)",
    "requires_grad_": "tg.Tensor(data, requires_grad=True)",
    "retain_grad": "nothing: every tracked node keeps its .grad",
    "contiguous": "nothing: any tensor can be reshaped",
}


def _refusal(name: str, ours: str) -> property:
    def refuse(self: object) -> NoReturn:
        raise AttributeError(f"A tensor has no .{name}. Use {ours}.")

    return property(refuse)


for _names, _ours in _PYTORCH_NAMES.items():
    for _name in _names.split():  # one by one, since a __getattr__ would slow every other attribute
        setattr(NumPyAPI, _name, _refusal(_name, _ours))


def _refuse_to_leave_graph(node: Node) -> None:
    """Stop a tracked tensor from silently becoming a plain number, which has no gradient."""
    if node.requires_grad and current.get().tracking:
        raise TypeError(
            "This would turn a tracked tensor into plain numbers, and lose its gradient. Use "
            "tg.exp(x) for math.exp(x), tg.stack([a, b]) for np.array([a, b]), and tg.Tensor(df) @ "
            "w for df @ w. In place of array[i] = x, collect the tensors in a list and stack them. "
            "To leave the graph on purpose, use .item(), .data or .detach()."
        )
    refuse_while_tracing("a tensor as a plain number or array", "Use tg.exp, tg.stack and so on.")


def _on_values(function: Function) -> Function:
    def on_values(*args: Numeric, **options: object) -> Numeric:
        refuse_while_tracing(f"np.{function.__name__}")
        return function(*(x.value if isinstance(x, Node) else x for x in args), **options)

    return on_values


def _on_shape(function: Function) -> Function:
    return lambda x, *args, **options: function(x.value, *args, **options)


# What each of NumPy's functions does when it meets a tensor. Most are the op of the same name.
_FUNCTIONS: dict[Function, Function] = {
    **{f: getattr(ops, name) for name in ops.__all__ if (f := numpy_function(name))},
    **{f: _on_shape(f) for f in (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like)},
    **{f: _on_values(f) for f in (np.allclose, np.array_equal)},
    np.around: ops.round,
    np.fabs: ops.abs,
    np.amax: ops.max,
    np.amin: ops.min,
    np.positive: ops.identity,
    np.copy: ops.identity,
    np.bitwise_and: NumPyAPI.__and__,
    np.bitwise_or: NumPyAPI.__or__,
    np.bitwise_xor: NumPyAPI.__xor__,
    np.invert: NumPyAPI.__invert__,
}
# SciPy's are known by name, so that the engine need not import it.
_IN_SCIPY = {"expit": ops.sigmoid, "erf": ops.erf, "gammaln": ops.gammaln, "psi": ops.digamma}


def _unsupported(call: str) -> TypeError:
    return TypeError(
        f"{call} does not work on tensors, because it has no derivative rule here. Call it on "
        ".data if it needs no gradient, or give it a rule with tg.Op."
    )


class _Packed:
    """Stands for one node while it is copied. Pickle and deepcopy remember these, so tensors
    that share part of a graph still share it afterwards."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (tuple(map(_packed, self.node.inputs)), *_fields(self.node))


_in_transit: WeakValueDictionary[int, _Packed] = WeakValueDictionary()


def _packed(x: Any) -> Any:
    return _in_transit.setdefault(id(x), _Packed(x)) if isinstance(x, Node) else x


def _fields(node: Node) -> tuple[Any, ...]:
    """The node's class, its record less its inputs, and whatever has been set on it since."""
    note_read(node, "a copy")
    context = Context(node.context.tracking, node.context.backward)
    record = node.op, node.options, node.input_values, node.output, node.requires_grad, context
    later = {key: getattr(node, key) for key in ("grad", "name", "_logit") if hasattr(node, key)}
    later |= getattr(node, "__dict__", {}) | {"_value": node.value}
    return getattr(node, "_unwatched", type(node)), record, later


def _unpack(inputs: tuple[Any, ...], kind: Any, record: Any, later: dict[str, object]) -> Any:
    node = object.__new__(kind)
    Node.__init__(node, record[0], inputs, *record[1:])
    for name, value in later.items():
        setattr(node, name, value)
    for array in (node.value, node.output, *node.input_values):
        frozen(array)
    return node
