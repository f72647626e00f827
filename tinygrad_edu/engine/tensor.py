"""The tensor: a value that records every op that it takes part in.

Writing `x * y` computes the product at once, as NumPy would. It also makes a node that points back
to x and y. So by the time that you have a loss, you also have the graph that led to it.
"""

from operator import attrgetter
from typing import Any, Self

from . import ops
from .details import checks
from .details.calling import first_tensor
from .details.context import current
from .details.numpy_api import NumPyAPI
from .details.safeguards import backpropagate
from .details.values import NUMBERS, Array, Numeric, to_array
from .op import Node, Op, Options

_NO_OPTIONS: Options = {}


class Tensor(NumPyAPI):
    """Numbers that remember how they were computed, so that gradients can flow back to them.

    `data` is a number, a list, an array or a pandas Series, and is copied.

    A tensor is a `Node`. `NumPyAPI` adds what NumPy's arrays have, such as `.sum()` and `x[0]`.
    """

    __slots__ = ("_logit", "_made_from", "gradient_of")  # see the end of the class

    def __init__(self, data: object, requires_grad: bool = False, name: str | None = None) -> None:
        # A leaf: it has a value, but no op and no inputs.
        Node.__init__(self, None, (), _NO_OPTIONS, (), None, requires_grad, current.get())
        self.assign(to_array(data, floating=requires_grad))  # this sets `.value`
        if name is not None:
            self.named(name)
        checks.notice_leaf(self, data)

    # Python turns x * y into x.__mul__(y). For 2 * x, where the left side knows nothing of
    # tensors, it calls x.__rmul__(2). The other operators, in `NumPyAPI`, go the same way.

    def __mul__(self, other: Numeric) -> Numeric:
        return self._record(ops.multiply, (self, other))

    def __rmul__(self, other: Numeric) -> Numeric:
        return self._record(ops.multiply, (other, self))

    def __add__(self, other: Numeric) -> Numeric:
        return self._record(ops.add, (self, other))

    def __radd__(self, other: Numeric) -> Numeric:
        return self._record(ops.add, (other, self))

    @staticmethod
    def _record(op: Op, inputs: tuple[Numeric, ...], options: Options = _NO_OPTIONS) -> Numeric:
        """The forward pass of one op: compute its output, and remember how."""
        values, tracked = [], False
        for x in inputs:
            if isinstance(x, Tensor):
                values.append(x.value)
                tracked = tracked or x.requires_grad
            elif op.elementwise and isinstance(x, NUMBERS):
                values.append(x)  # the 2 in 2 * x needs no node
            else:  # an array or a list does, so make tensors of such inputs and start again
                return Tensor._record(op, tuple(_as_input(op, x) for x in inputs), options)

        output = op.evaluate(values, options)
        tracked = tracked and op.differentiable  # what depends on a tracked tensor is tracked too
        context = current.get()  # where we are: in which layer, and whether inside no_grad
        node = object.__new__(Tensor)  # a blank one, since Tensor(...) would make a leaf
        Node.__init__(node, op, inputs, options, tuple(values), output, tracked, context)
        return checks.finish(node)  # for no_grad, the compiler and some warnings

    def backward(self, gradient: object = None) -> None:
        """Find the gradient of this tensor with respect to every tracked tensor behind it.

        Each gets its gradient in `.grad`. A leaf adds it to what is there already, so that several
        losses or batches can add up. So clear `.grad` between steps.

        For a tensor y of several numbers, y.backward(v) is short for (y * v).sum().backward().
        """
        seed = checks.check_backward(self, gradient)  # normally 1, since d(loss)/d(loss) = 1
        # This calls backward_pass(ancestors(self), seed) of backward.py, with checks round it.
        gradients = backpropagate(self, seed)
        for node, found in gradients.items():
            if node.op is not None:
                node.grad = found
            elif node.grad is not None:
                node.grad = node.grad + found
            else:  # an array is copied, so that the user may change it
                node.grad = found.copy() if found.shape else found

    def detach(self) -> "Tensor":
        """The same value, cut off from the graph: no gradient flows back through it."""
        return self._record(ops.detach, (self,))  # type: ignore[no-any-return]

    def named(self, name: str) -> Self:
        """Label this node for pictures and derivations, and return it."""
        self.name = str(name)
        return self

    label = property(attrgetter("name"), named, doc="micrograd's word for `name`.")

    # The rest of the class is for pictures, derivations, losses and the compiler. You can skip it.

    _logit: Array | None  # see details/logits.py
    gradient_of: list[Numeric]  # set by `gradients`: the nodes whose gradient this is

    @staticmethod
    def from_record(*record: Any) -> Numeric:
        """A tensor that is made without running its op. The arguments are those of `Node`."""
        node = object.__new__(Tensor)
        Node.__init__(node, *record)
        return node

    @property
    def made_from(self) -> object:
        """The very array or short list that an untracked leaf was copied from, while it lives."""
        return self._made_from() if hasattr(self, "_made_from") else None

    @property
    def shown_op(self) -> Op | None:
        """The op as a person would write it, in place of a twin that keeps more digits."""
        return self.op and (self.op.twin_of or self.op)

    @property
    def shown_inputs(self) -> tuple[Numeric, ...]:
        """The inputs of `shown_op`."""
        twin = self.op and self.op.twin_of
        return self.inputs[: len(twin.rules)] if twin else self.inputs


class Parameter(Tensor):
    """A tensor that is learned, such as a weight. Modules collect these."""

    __slots__ = ()
    is_parameter = True

    def __init__(self, data: object, name: str | None = None) -> None:
        super().__init__(data, requires_grad=True, name=name)


class Value(Tensor):
    """A single number that tracks its gradient. `label` is micrograd's word for `name`."""

    __slots__ = ()

    def __init__(self, number: object, name: str | None = None, *, label: str | None = None):
        super().__init__(number, requires_grad=True, name=label if name is None else name)
        if self.shape:
            raise ValueError(
                f"A Value is one number, but was given shape {self.shape}. "
                "For more, use Tensor(data, requires_grad=True)."
            )


def _as_input(op: Op, x: Numeric) -> Numeric:
    return x if op.elementwise and isinstance(x, NUMBERS) else as_tensor(x)


def as_tensor(data: object) -> Tensor:
    """`data` itself if it is a tensor. A list of tensors is stacked, and all else is a new leaf."""
    if isinstance(data, Tensor):
        return data
    if isinstance(data, list | tuple) and first_tensor((data,)) is not None:
        return ops.stack(data)  # type: ignore[no-any-return]
    return Tensor(data)
