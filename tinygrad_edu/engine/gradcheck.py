"""Check backprop's derivatives against finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .context import no_grad
from .derivatives import jacobian
from .tensor import Tensor, as_tensor

_UPSTREAM = -2.0


def gradcheck(
    f: Callable[..., Any], *args: Any, step: float = 1e-6, rtol: float = 1e-5, atol: float = 1e-7
) -> bool:
    """Return True if the derivatives of `f` at `args` are right, and otherwise raise.

    Every argument is checked, in float64. Keep indices and labels out of `args`, in a closure.
    """
    points = [np.array(as_tensor(x).value, dtype=np.float64) for x in args]
    with no_grad():
        # Scaled, because with an upstream gradient of 1 a rule that forgets g would pass.
        scaled = jacobian(lambda *xs: _UPSTREAM * f(*xs), tuple(range(len(points))))(*points)
    jacobians = [part / _UPSTREAM for part in scaled]

    for position, (x, by_backprop) in enumerate(zip(points, jacobians, strict=True)):
        for index in np.ndindex(x.shape):
            centre = float(x[index])
            h = step * max(1.0, abs(centre))
            x[index] = centre + h
            above = _value(f, points)
            x[index] = centre - h
            below = _value(f, points)
            x[index] = centre

            measured, claimed = (above - below) / (2 * h), np.asarray(by_backprop)[(..., *index)]
            rounding = 4 * np.finfo(float).eps * np.maximum(abs(above), abs(below)) / h
            wrong = ~(abs(claimed - measured) <= atol + rtol * abs(measured) + rounding)
            if wrong.any():
                output = tuple(np.argwhere(wrong)[0].tolist())
                raise AssertionError(
                    f"The gradient is wrong for input {position}{_element(index)}"
                    f"{', output' + _element(output) if output else ''}: backprop gives "
                    f"{claimed[output]:.8g}, and finite differences give {measured[output]:.8g}. "
                    "Check the op's rule, or move the point if it sits on a corner."
                )
    return True


def _value(f: Callable[..., Any], points: list[Any]) -> Any:
    return np.asarray(as_tensor(f(*(Tensor(x, requires_grad=True) for x in points))).value)


def _element(index: tuple[int, ...]) -> str:
    return f", element {list(index)}" if index else ""
