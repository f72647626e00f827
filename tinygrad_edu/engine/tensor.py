"""The tensor: a value that records every op that it takes part in.

Writing `x * y` computes the product at once, as NumPy would. It also makes a node that points back
to x and y. So by the time that you have a loss, you also have the graph that led to it.
"""

from functools import partial
from typing import Self

from . import ops
from .details import recording
from .details.context import current
from .details.conveniences import Conveniences
from .details.errors import check_backward
from .details.safeguards import backpropagate
from .details.shortcuts import operator_methods
from .details.values import NUMBERS, Numeric, to_array
from .op import Node, Op, Options


class Tensor(Conveniences, Node):
    """Numbers that remember how they were computed, so that gradients can flow back to them.

    `data` is a number, a list, an array or a pandas Series, and is copied.
    """

    __slots__ = ()

    def __init__(self, data: object, requires_grad: bool = False, name: str | None = None) -> None:
        # A leaf: it has a value, but no op and no inputs.
        Node.__init__(self, None, (), {}, (), None, requires_grad, current.get())
        self.assign(to_array(data, floating=requires_grad))  # this sets `.value`
        if name is not None:
            self.named(name)
        recording.notice_leaf(self, data)  # for the compiler

    # a * b calls __mul__, and 2 * b calls __rmul__. Each method below is short for one like this:
    #     def __mul__(self, other):
    #         return self._record(ops.multiply, (self, other), {})
    __add__, __radd__ = operator_methods(ops.add)
    __sub__, __rsub__ = operator_methods(ops.subtract)
    __mul__, __rmul__ = operator_methods(ops.multiply)
    __truediv__, __rtruediv__ = operator_methods(ops.divide)
    __pow__, __rpow__ = operator_methods(ops.power)
    __matmul__, __rmatmul__ = operator_methods(ops.matmul)

    @staticmethod
    def _record(op: Op, inputs: tuple[Numeric, ...], options: Options) -> "Tensor":
        """The forward pass of one op: compute its output, and remember how."""
        sources, values, tracked = [], [], False
        for x in inputs:
            if isinstance(x, Tensor):
                value = x.value
                tracked = tracked or x.requires_grad
            elif op.elementwise and isinstance(x, NUMBERS):
                value = x  # the 2 in 2 * x needs no node
            else:
                x = as_tensor(x)  # an array or a list becomes one
                value = x.value
                tracked = tracked or x.requires_grad
            sources.append(x)
            values.append(value)

        output = op.evaluate(values, options)
        tracked = tracked and op.differentiable  # what depends on a tracked tensor is tracked too
        context = current.get()  # where we are: in which layer, and whether inside no_grad
        node = object.__new__(Tensor)  # a blank one, since Tensor(...) would make a leaf
        Node.__init__(node, op, tuple(sources), options, tuple(values), output, tracked, context)
        return recording.finish(node)  # for no_grad, the compiler and some warnings

    def backward(self, gradient: object = None) -> None:
        """Find the gradient of this tensor with respect to every tracked tensor behind it.

        Each gets its gradient in `.grad`. A leaf adds it to what is there already, so that several
        losses or batches can add up. So clear `.grad` between steps.

        For a tensor y of several numbers, y.backward(v) is short for (y * v).sum().backward().
        """
        seed = check_backward(self, gradient)  # normally 1, since d(loss)/d(loss) = 1
        # This is backward_pass(ancestors(self), seed) of backward.py, with some checks round it.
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
        return self._record(ops.detach, (self,), {})

    def named(self, name: str) -> Self:
        """Label this node for pictures and derivations, and return it."""
        self.name = str(name)
        return self


# details/ makes blank tensors too, and cannot import this class.
Tensor._blank = staticmethod(partial(object.__new__, Tensor))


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
            recording.refuse_array_as_value(self)


def as_tensor(data: object) -> Tensor:
    """`data` itself if it is a tensor. A list of tensors is stacked, and all else is a new leaf."""
    if isinstance(data, Tensor):
        return data
    stacked: Tensor | None = recording.stacked(data)
    return Tensor(data) if stacked is None else stacked
