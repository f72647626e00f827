"""Keeps a loop over rows, `for row in x`, from taking quadratic time going backward.

The share of x's gradient from one row is all zeros but for that row. A thousand rows would make a
thousand such arrays, each as large as x, and add them up. Here they are all put into one.
"""

from collections import Counter
from collections.abc import Callable, Container
from functools import cached_property, reduce
from operator import add
from typing import Self

import numpy as np

from .. import ops
from ..backward import backward_pass
from ..op import Node
from ..ops.axes import along
from ..ops.indexing import _add_at
from .logits import as_recorded
from .values import Array, Numeric, Shape

Link = Callable[[Node, int, Numeric], Numeric]
INDEX = ops.BUILT_IN["index"]
MANY = 16


class _Shares:
    """Stands for the gradient of one array, until all of its shares have come."""

    def __init__(self, like: Array, link: Link) -> None:
        self.like, self.link = like, link
        self.of_rows: list[tuple[Node, Numeric]] = []  # each row, with its own gradient
        self.rest: Numeric = None  # the sum of the shares from other ops

    def __add__(self, other: Self) -> Self:
        return self  # it has been given both

    @cached_property
    def total(self) -> Numeric:
        parts = [] if self.rest is None else [self.rest]
        if self.of_rows:
            as_graph = isinstance(self.of_rows[0][1], Node)
            parts = [*(self._graphs() if as_graph else [self._array()]), *parts]
        return reduce(add, parts)

    def _array(self) -> Array:
        total = np.zeros(self.like.shape, self.like.dtype)
        for row, g in self.of_rows:
            _add_at(total, g, *row.input_values[1:], **row.options)
        return total

    def _graphs(self) -> list[Numeric]:
        """A graph cannot add in place, so the rows' gradients are joined."""
        shape = self.like.shape
        if (joined := _side_by_side(self.of_rows[::-1], shape)) is not None:
            return [joined]
        if len(self.of_rows) < MANY:
            return [self.link(row, 0, g) for row, g in self.of_rows]
        numbers = np.arange(self.like.size).reshape(shape)
        places = [
            INDEX(numbers, *map(as_recorded, row.inputs[1:], row.input_values[1:]), **row.options)
            for row, _ in self.of_rows
        ]
        values = ops.concatenate([g for _, g in self.of_rows], axis=None)
        flat = ops.scatter_add(values, ops.concatenate(places, axis=None), (self.like.size,))
        return [flat.reshape(shape)]


def _side_by_side(of_rows: list[tuple[Node, Numeric]], shape: Shape) -> Numeric | None:
    """The whole gradient, if the rows or slices cover one axis once, in order."""
    keys, gradients = [row.options["key"] for row, _ in of_rows], [g for _, g in of_rows]
    axis = len(keys[0]) - 1
    if not 0 <= axis < len(shape):
        return None
    if len(keys) == shape[axis] and keys == [along(axis, i) for i in range(shape[axis])]:
        return ops.stack(gradients, axis)
    size = shape[axis] // len(keys)
    even = [along(axis, slice(i * size, (i + 1) * size)) for i in range(len(keys))]
    fits = keys == even and size * len(keys) == shape[axis]
    return ops.concatenate(gradients, axis) if fits else None


def pass_over_rows(
    nodes: list[Node], seed: Numeric, link: Link, except_for: Container[Node]
) -> dict[Node, Numeric]:
    """`backward_pass`, which collects the shares of each array that is indexed more than once."""
    rows = [node for node in nodes if node.op is INDEX and node.inputs[0] not in except_for]
    uses = Counter(row.inputs[0] for row in rows)
    values = {row.inputs[0]: row.input_values[0] for row in rows}
    waiting = {x: _Shares(values[x], link) for x, n in uses.items() if n > 1 and values[x].shape}

    def pass_back(node: Node, position: int, g: Numeric) -> Numeric:
        g = g.total if type(g) is _Shares else g
        shares = waiting.get(node.inputs[position])
        if shares is None:
            return link(node, position, g)
        if node.op is INDEX:
            shares.of_rows.append((node, g))
        else:
            share = link(node, position, g)
            shares.rest = share if shares.rest is None else shares.rest + share
        return shares

    found = backward_pass(nodes, seed, pass_back)
    return found | {x: shares.total for x, shares in waiting.items() if x in found}
