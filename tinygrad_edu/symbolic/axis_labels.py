"""Which axes of an op's inputs line up with which axes of its output, in the manner of einsum."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..engine import Array, Shape, Tensor, ops
from ..engine.ops.axes import ARRAY
from .syntax_tree import axes_of

Labels = Sequence[Hashable]


def axis_labels(node: Tensor) -> tuple[list[Labels], Labels]:
    """A label for each axis of each input, and of the output.

    Axes share a label if the op works along them in step, each place apart from the others.
    """
    op, options = node.op, node.options
    assert op is not None
    shapes = [np.shape(value) for value in node.input_values]
    if op.elementwise or op.random:
        return [range(-len(shape), 0) for shape in shapes], range(-node.ndim, 0)
    if op.is_loss and op.built_in:  # a loss for each label, whatever axes the labels have
        return [range(len(shape)) for shape in shapes], range(node.ndim)
    if op is ops.matmul:
        return _of_matmul(*map(len, shapes))
    if op.built_in and "subscripts" in options:
        inputs, output = options["subscripts"].split("->")
        return inputs.split(","), output
    if op.along_axis:
        return _along_axis(node, shapes)

    labels: list[Any] = [[(i, k) for k in range(len(shape))] for i, shape in enumerate(shapes)]
    if op.rearranges or op is ops.BUILT_IN["scatter_add"]:
        _follow_elements(node, labels)
    else:
        _try_rows_alone(node, labels)
    return labels, range(node.ndim)


def _of_matmul(left: int, right: int) -> tuple[list[Labels], Labels]:
    rows, columns = ["row"] * (left > 1), ["column"] * (right > 1)
    a, b = [*range(2 - left, 0), *rows, "inner"], [*range(2 - right, 0), "inner", *columns]
    return [a, b], [*range(2 - max(left, right), 0), *rows, *columns]


def _along_axis(node: Tensor, shapes: list[Shape]) -> tuple[list[Labels], Labels]:
    """For sum, softmax, concatenate and their kin, which leave the other axes as they are."""
    every = range(len(shapes[0]))
    used = axes_of(len(every), node.options["axis"])
    kept: Labels = [k for k in every if k not in used or node.ndim == len(every)]
    labels: list[Labels] = [[(i, k) if k in used else k for k in every] for i in range(len(shapes))]
    return labels, kept if len(kept) == node.ndim else ["flat"]


def _follow_elements(node: Tensor, labels: list[Any]) -> None:
    """For reshaping and indexing: run the op on each element's place, and see where it lands."""
    assert node.op is not None
    moved, indices = node.input_values, ()
    if node.op.indexed:
        moved, indices = moved[:1], moved[1:]
    if len({np.shape(x) for x in moved}) > 1:
        return
    shape = np.shape(moved[0])
    all_places: Sequence[Array] = np.indices(shape, sparse=True)
    for axis, places in enumerate(all_places):
        # Places count from 1, so that the 0 of padding is no place.
        numbered = [np.broadcast_to(places + 1, shape)] * len(moved)
        found = node.op.evaluate([*numbered, *indices], node.options)
        for landed, expected in enumerate(np.indices(node.shape, sparse=True)):
            free = landed not in labels[0] and expected.size == places.size
            if free and np.all((found == expected + 1) | (found == 0)):
                labels[0][axis] = landed
                break
    labels[: len(moved)] = [labels[0]] * len(moved)
    # In table[labels], the leading axes are those of the labels.
    picks = indices and node.op.rearranges
    if picks and node.options["key"][: len(indices)] == (ARRAY,) * len(indices):
        for position, index in enumerate(indices, 1):
            if index.dtype.kind != "b" and index.shape == node.shape[: index.ndim]:
                labels[position] = range(index.ndim)


def _try_rows_alone(node: Tensor, labels: list[Any]) -> None:
    """Any other op keeps rows apart if a row alone gives what it gave among the others."""
    rows, values = node.shape[:1], node.input_values[: len(node.shown_inputs)]
    with_rows = [i for i, value in enumerate(values) if rows and np.shape(value)[:1] == rows]
    for chosen in [with_rows, *([i] for i in with_rows)]:
        if chosen and all(_same_alone(node, chosen, end) for end in (slice(1), slice(-1, None))):
            for position in chosen:
                labels[position][0] = 0
            return


def _same_alone(node: Tensor, positions: list[int], row: slice) -> bool:
    assert node.shown_op is not None
    shown = node.input_values[: len(node.shown_inputs)]
    values = [value[row] if i in positions else value for i, value in enumerate(shown)]
    try:
        alone = node.shown_op.evaluate(values, node.options)
    except Exception:  # it needs all of its rows, and a user's op may say so in any way
        return False
    among = node.output[row]
    return alone.shape == among.shape and np.allclose(alone, among, atol=0, equal_nan=True)
