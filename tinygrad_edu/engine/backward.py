"""Backpropagation: the chain rule, applied from the loss back to the leaves.

"The gradient of a node" always means the derivative of the loss with respect to that node. It has
the node's own shape: one number for each element.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TypeVar

from .details.values import Numeric, Shape
from .op import Node

N = TypeVar("N", bound=Node)
Link = Callable[[Node, int, Numeric], Numeric]  # a function like `pass_back`
_order = attrgetter("order")  # the function that gives node.order


def ancestors(
    *roots: N, follow: Callable[[N], Iterable[Numeric]] = attrgetter("inputs")
) -> list[N]:
    """The roots and every node that they were computed from, each once, oldest first.

    `follow` gives the inputs of a node. Pass another function to stop the search early.
    """
    found = list(dict.fromkeys(roots))  # the roots, without repeats
    seen: set[Node] = set(found)
    for node in found:  # the list grows as we go, so the loop reaches the inputs of inputs too
        for source in follow(node):
            if isinstance(source, Node) and source not in seen:
                seen.add(source)
                found.append(source)  # type: ignore[arg-type]
    found.sort(key=_order)
    return found


def pass_back(node: Node, position: int, g: Numeric) -> Numeric:
    """One link of the chain: from `g`, the gradient of `node`, to its share for one input."""
    assert node.op is not None
    share = node.op.differentiate(position, g, node.output, node.input_values, node.options)
    # A gradient must have the shape of its node, and its type of number too, such as float32.
    value = node.input_values[position]
    if share.shape != value.shape:
        share = unbroadcast(share, value.shape)
    return share if share.dtype == value.dtype else share.astype(value.dtype)


def backward_pass(nodes: list[Node], seed: Numeric, link: Link = pass_back) -> dict[Node, Numeric]:
    """The gradient of each tracked node. `nodes` is `ancestors(loss)`, and `seed` is normally 1.

    `link` is `pass_back`, or a function that calls it and does something more, such as noting each
    step for a derivation.
    """
    loss = nodes[-1]
    gradients = {loss: seed}
    # Go from the newest node to the oldest. Everything that uses a node is newer than that node,
    # so by the time that we reach it, it has received every share of its gradient.
    for node in reversed(nodes):
        op = node.op
        if op is None or node not in gradients:
            continue  # it is a leaf, or no gradient has reached it
        g = gradients[node]
        for position, source in enumerate(node.inputs):
            is_tracked = isinstance(source, Node) and source.requires_grad
            if is_tracked and (op.variadic or op.rules[position]):  # some inputs have no rule
                share = link(node, position, g)
                # A node that is used twice gets two shares, and they add up. That is how x * x
                # gets 2x: x is both of its inputs, and each of the two rules gives g * x.
                gradients[source] = gradients[source] + share if source in gradients else share
    return gradients


def unbroadcast(gradient: Numeric, shape: Shape) -> Numeric:
    """Sum `gradient` down to `shape`.

    NumPy broadcasts: in `rows + bias` it uses one bias again for every row. Each use has a share of
    the gradient, and the shares add up. Doing that here means that no rule has to think of it.
    """
    if not shape:
        return gradient.sum()
    added = gradient.ndim - len(shape)  # axes that broadcasting put in front
    if added:
        gradient = gradient.sum(0 if added == 1 else tuple(range(added)))
    if gradient.shape == shape:
        return gradient
    stretched = tuple(axis for axis, size in enumerate(shape) if size != gradient.shape[axis])
    return gradient.sum(stretched, keepdims=True)
