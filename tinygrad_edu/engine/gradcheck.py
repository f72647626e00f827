"""Check backprop's derivatives against finite differences."""

from collections.abc import Callable

import numpy as np

from .details.context import changed, generator
from .details.safeguards import backpropagate, tracked_ancestors
from .details.values import Array
from .op import Function, next_order
from .tensor import Tensor, as_tensor
from .trees import leaves, map_tree

_UPSTREAM = -2.0  # not 1, with which a rule that forgets g would pass


def gradcheck(
    f: Function, *args: object, step: float = 1e-6, rtol: float = 1e-5, atol: float = 1e-7
) -> bool:
    """Return True if the derivatives of `f` at `args` are right, and otherwise raise.

    It checks every argument, and every other tracked tensor that `f` uses, such as a module's
    parameters. It works in float64. Keep indices and labels out of `args`, in a closure.
    """
    given = [x if callable(x) else map_tree(_own_copy, x) for x in args]
    draws, start = generator().bit_generator.state, next_order()

    def evaluate() -> Tensor:
        generator().bit_generator.state = draws  # so that dropout drops the same units each time
        with changed(tracking=True, differentiating=True):
            return as_tensor(f(*given))

    used = [x for x in tracked_ancestors(evaluate(), start) if x.requires_grad and x.order < start]
    if not used:
        raise ValueError(
            "There is nothing to check: the function's result depends on no argument and no "
            "tracked tensor. Compute it from them with tensor ops, and not from their .data."
        )
    labels = {x: f"input {i}" for i, tree in enumerate(given) for x in leaves(tree)}
    labels = {x: label for x, label in labels.items() if isinstance(x, Tensor)}
    for x in used:
        labels.setdefault(x, f"the tensor {x.name!r}" if x.name else f"a tensor of shape {x.shape}")

    originals = {x: x._value for x in labels}
    try:
        for x in labels:
            x.assign(x.value.astype(np.float64))
        claims = _by_backprop(evaluate(), list(labels), start)
        for x, label in labels.items():
            for index in np.ndindex(x.shape):
                measured, rounding = _by_differences(evaluate, x, index, step)
                claimed = claims[x][(..., *index)]
                wrong = ~(abs(claimed - measured) <= atol + rtol * abs(measured) + rounding)
                if wrong.any():
                    output = tuple(np.argwhere(wrong)[0].tolist())
                    raise AssertionError(
                        f"The gradient is wrong for {label}{_element(index)}"
                        f"{', output' + _element(output) if output else ''}: backprop gives "
                        f"{claimed[output]:.8g}, and finite differences give "
                        f"{measured[output]:.8g}. "
                        "Check the op's rule, or move the point if it sits on a corner."
                    )
    finally:
        for x, original in originals.items():
            x.assign(original)
    return True


def _own_copy(x: object) -> Tensor:
    return Tensor(np.asarray(as_tensor(x).value, np.float64), requires_grad=True)


def _by_backprop(out: Tensor, points: list[Tensor], start: int) -> dict[Tensor, Array]:
    """The derivative of each element of `out` by each element of each point."""
    claims = {x: np.zeros(out.shape + x.shape) for x in points}
    for index in np.ndindex(out.shape):
        seed = np.zeros(out.shape, out.dtype)
        seed[index] = _UPSTREAM
        found = backpropagate(out, seed[()], since=start)
        for x in points:
            claims[x][index] = found.get(x, 0) / _UPSTREAM
    return claims


def _by_differences(
    evaluate: Callable[[], Tensor], x: Tensor, index: tuple[int, ...], step: float
) -> tuple[Array, Array]:
    """The slope as one element moves a little each way, and how far rounding may put that out."""
    centre = x.value
    h = step * max(1.0, abs(centre[index]))
    results = []
    for nudge in (h, -h):
        moved = np.array(centre)
        moved[index] += nudge
        x.assign(moved[()])
        results.append(np.asarray(evaluate().value))
    x.assign(centre)
    above, below = results
    rounding = 4 * np.finfo(float).eps * np.maximum(abs(above), abs(below)) / h
    return (above - below) / (2 * h), rounding


def _element(index: tuple[int, ...]) -> str:
    return f", element {list(index)}" if index else ""
