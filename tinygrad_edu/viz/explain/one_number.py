"""One number of a convolution, a pooling or their gradients, written out term by term.

The op's own rule finds the terms: a gradient of 1 on that number goes back to what is behind it.
"""

import textwrap
from itertools import chain

import numpy as np

from ...engine import Array, Tensor, ops
from ...symbolic.notation import TIMES, as_image
from ...symbolic.syntax_tree import Call, Expr, Number, Symbol
from .blackboard import WIDTH, Equation, Item, Side, aside, ends

MOST_TERMS = 9
_MAX = ops.BUILT_IN["max"]


@np.errstate(all="ignore")
def one_number(left: Expr, call: Call, node: Tensor) -> list[Item]:
    """What the op does, and an example. `call` is how `node` is written, and `left` its name."""
    op, out, values = call.op, node.output, node.input_values[: len(call.args)]
    if not out.size:
        return []
    # Near the middle of the first image, a number that is not 0 has the most to show. It is off
    # the diagonal, so that a reader can tell rows from columns.
    image, chosen = out[0, 0], np.zeros(out.shape)
    candidates, middle = np.argwhere((image != 0) | ~image.any()), np.array(image.shape) // 2
    distances = abs(candidates - middle).sum(1) + 9 * (np.ptp(candidates, 1) == 0)
    chosen[0, 0, *candidates[distances.argmin()]] = 1
    # Give a product 1, 2, 3, … for its second input, and each slope says which of those it met.
    numbered = np.arange(1.0, values[-1].size + 1).reshape(values[-1].shape)
    inputs = [values[0], numbered] if op.product else values
    slopes = np.ravel(op.differentiate(0, chosen, out, inputs, node.options))

    def term(place: int) -> tuple[Expr, Expr]:
        name, number = _element(call.args[0], values[0], place)
        other: tuple[Expr, Expr] = Number(slopes[place]), Number(slopes[place])
        if op.product:
            other = _element(call.args[1], values[1], int(slopes[place]) - 1)
        elif slopes[place] == 1:
            return name, number
        return Call(ops.multiply, [name, other[0]], {}, ()), Call(TIMES, [number, other[1]], {}, ())

    places, said = np.flatnonzero(slopes), f"{op.in_words} For example"
    weights = values[1].flat[slopes[places].astype(int) - 1] if op.product else 1
    factors = values[0].flat[places] * weights
    if len(places) > MOST_TERMS and not factors.all():
        places, said = places[factors != 0], f"{said}, leaving out the terms that are 0"
    terms = [None if place is None else term(place) for place in ends([*places], MOST_TERMS)]
    symbols, figures = ([term and term[i] for term in terms] for i in range(2))
    name, total = _element(left, out, int(chosen.argmax()))
    rows: list[list[Side]] = [[symbols], [figures, total]] if terms else [[total]]
    if op is ops.max_pool:  # among equals every pixel wins, so the rule finds the whole window
        window = op.differentiate(0, chosen, out, [np.ones(values[0].shape)], node.options)
        pixels = [_element(call.args[0], values[0], i) for i in np.flatnonzero(window).tolist()]
        rows[:0] = [[Call(_MAX, side, {}, ())] for side in zip(*pixels, strict=True)]
    words = [aside([line]) for line in textwrap.wrap(f"{said}:", WIDTH - 5)]
    return [*words, Equation(name, rows if terms[1:] else [[*chain(*rows)]])]


def _element(array: Expr, value: Array, place: int) -> tuple[Expr, Expr]:
    """Such as x[1, 2], and the number there."""
    key = tuple(map(int, np.unravel_index(place, as_image(value).shape)))
    return Call(ops.BUILT_IN["index"], [array], {"key": key}, ()), Symbol(None, value.flat[place])
