"""How sharply the loss curves, found from Hessian-vector products without forming the Hessian.

Where the curvature is λ, a step at rate r multiplies the distance to the bottom by 1 - rλ. So
gradient descent is stable only while r < 2 / λ for the largest λ.
"""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Context
from functools import cache
from typing import Any

import numpy as np

from ..engine import Array, Tensor, backpropagate, changed, gradients, seed_for

# The Hessian times a vector. Vectors hold all the parameters end to end.
Product = Callable[[Array], Array]

DIRECTIONS = 30


def flat(arrays: Any) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)


def unflat(vector: Array, like: list[Tensor]) -> list[Array]:
    pieces = zip(np.split(vector, np.cumsum([p.size for p in like])[:-1]), like, strict=True)
    return [piece.reshape(p.shape).astype(p.dtype)[()] for piece, p in pieces]


def gradient_arrays(loss: Tensor, wrt: list[Tensor]) -> list[Array]:
    found = backpropagate(loss, seed_for(loss, None)) if loss.requires_grad else {}
    return [found[p] if p in found else np.zeros(p.shape, p.dtype) for p in wrt]


def hessian_product(loss: Tensor, wrt: list[Tensor]) -> Product:
    """H·v is the gradient of (gradient · v): one more backward pass, through the first."""

    first_pass = cache(lambda: gradients(loss, wrt))

    def product(vector: Array) -> Array:
        with changed(tracking=True), np.errstate(all="ignore"):
            pairs = zip(first_pass(), unflat(vector, wrt), strict=True)
            slope: Any = sum((gradient * v).sum() for gradient, v in pairs)
        return flat(gradient_arrays(slope, wrt))

    return product


@np.errstate(all="ignore")
def largest_stable_rate(product: Product, size: int, momentum: float = 0) -> float | None:
    """None if the loss curves upwards in no direction, or has no second derivative.

    It finds the Hessian within a few perpendicular directions. They span v, H·v, H·H·v and so on
    (Lanczos's method), which soon takes in the sharpest. A small model has room for all its axes.
    """
    basis, hessian = np.zeros((DIRECTIONS, size)), np.zeros((DIRECTIONS, DIRECTIONS))
    vector = np.random.default_rng(0).normal(size=size)
    for i in range(min(size, DIRECTIONS)):
        vector = np.eye(size)[i] if size <= DIRECTIONS else vector
        length = np.linalg.norm(vector)
        for _ in range(2):  # twice, as rounding leaves a little of the earlier directions
            vector = vector - (basis[:i] @ vector) @ basis[:i]
        if not np.linalg.norm(vector) > 1e-12 * length:
            break
        basis[i] = vector / np.linalg.norm(vector)
        try:
            vector = product(basis[i])
        except TypeError:  # a user's op whose rule runs only on arrays has no second derivative
            return None
        hessian[i, : i + 1] = basis[: i + 1] @ vector  # eigvalsh reads only the lower half
    sharpest = np.linalg.eigvalsh(hessian)[-1] if np.isfinite(hessian).all() else 0
    return 2 * (1 + momentum) / float(sharpest) if sharpest > 1e-300 else None


def rounded_down(limit: float) -> str:
    """To five digits, and a hair below, so that the rate that is shown is itself stable."""
    digits = Context(prec=5, rounding=ROUND_FLOOR)
    return f"{float(digits.create_decimal(limit * (1 - 1e-12))):.5g}"
