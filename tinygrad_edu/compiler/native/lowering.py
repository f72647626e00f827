"""Every op, written in the few primitives that have native code.

Most need nothing here: their forward function, run on tensors, already is such a description.
The same goes for users' ops. What is left, such as `solve`, is called back in Python.
Derivatives were taken before this, by the ordinary rules.
"""

import math
from functools import reduce
from typing import Any

import numpy as np

from ...engine import Tensor, Trace, as_tensor, changed, current, ops
from ...engine.ops.axes import count
from ..exact import Expansions
from .formulas import ELEMENTWISE
from .positions import add_at, lower_index, lower_scatter_add, take

VIEWS = {"index", "reshape", "squeeze", "expand_dims", "transpose", "broadcast_to", "windows"}
REDUCTIONS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
OTHER_PRIMITIVES = {
    "matmul", "cumsum", "concatenate", "scatter_add", "add_windows", "refuse", "random_like",
}  # fmt: skip

_LONG_SUM = 1000  # terms; beyond this, float32 drifts from NumPy's pairwise sum


def _by_forward(node: Any) -> Any:
    if node.op in (take, add_at):
        return None
    attempt, forward = Trace(is_rewrite=True), node.op.written_out or node.op.forward
    try:
        with changed(trace=attempt):
            result = as_tensor(forward(*node.inputs, **node.options))
    except Exception:  # it needs real arrays
        return None
    if any(step.op is node.op for step in attempt.nodes):  # as np.linalg.solve hands itself back
        return None
    current.get().trace.nodes += attempt.nodes  # type: ignore[union-attr]
    return result.astype(node.dtype)


def _sum(node: Any) -> Any:
    (x,), axis = node.inputs, node.options["axis"]
    if x.dtype == np.float32 and count(x, axis) > _LONG_SUM:
        return x.astype(np.float64).sum(**node.options).astype(np.float32)
    return None


def _power(node: Any) -> Any:
    x, n = node.inputs
    if not isinstance(n, Tensor) and n in (2, 3, 4):
        return reduce(np.multiply, [x.astype(node.dtype)] * int(n))
    if node.dtype.kind == "f":
        return None
    ops.refuse(as_tensor(n < 0), n, message="Integers have no negative powers, such as {}.")
    power = (1.0 * x) ** n
    ops.refuse(abs(power) > 2**53, power, message="{} is too large for float64 to hold exactly.")
    return power.astype(node.dtype)


def _matmul(node: Any) -> Any:
    a, b = node.inputs
    if a.ndim == 1 or b.ndim == 1:
        product = (a[None] if a.ndim == 1 else a) @ (b[:, None] if b.ndim == 1 else b)
        return product.reshape(node.shape)
    if a.shape[-1] == 1:  # nothing to add up, so it can be fused
        return a * b
    if node.dtype.kind != "f" or b.shape[-1] == 1 or not a.size:
        return (a[..., None] * b[..., None, :, :]).sum(-2).astype(node.dtype)
    if a.dtype != b.dtype:
        return a.astype(node.dtype) @ b.astype(node.dtype)
    if a.ndim > 2 and b.ndim == 2:
        return node.op.forward(a, b)  # which makes one long product of the batch
    return None


def _einsum(node: Any) -> Any:
    """Multiply the operands in from the left, each time as one batched matrix product."""
    left, output = node.options["subscripts"].split("->")
    terms = left.split(",")
    if any(len(set(term)) < len(term) for term in terms):  # a diagonal, which NumPy will take
        return None
    x, letters = Tensor(np.ones((), node.dtype)), ""
    for i, (y, term) in enumerate(zip(node.inputs, terms, strict=True)):
        x, letters = _contract(x, letters, y, term, keep=output + "".join(terms[i + 1 :]))
    return x.transpose([letters.index(letter) for letter in output]).astype(node.dtype)


def _contract(a: Any, of_a: str, b: Any, of_b: str, keep: str) -> tuple[Any, str]:
    sizes = dict(zip(of_a, a.shape, strict=True))
    for letter, size in zip(of_b, b.shape, strict=True):
        sizes[letter] = size if sizes.get(letter, 1) == 1 else sizes[letter]
    batch = [c for c in of_a if c in of_b and c in keep]
    inner = [c for c in of_a if c in of_b and c not in keep]
    rows, columns = [c for c in of_a if c not in of_b], [c for c in of_b if c not in of_a]

    def grouped(x: Any, letters: str, *groups: list[str]) -> Any:
        x = np.broadcast_to(x, [sizes[c] for c in letters])
        x = x.transpose([letters.index(c) for group in groups for c in group])
        return x.reshape([math.prod(sizes[c] for c in group) for group in groups])

    letters = batch + rows + columns
    product = grouped(a, of_a, batch, rows, inner) @ grouped(b, of_b, batch, inner, columns)
    product = product.reshape([sizes[c] for c in letters])
    unwanted = tuple(i for i, c in enumerate(letters) if c not in keep)
    return product.sum(unwanted) if unwanted else product, "".join(c for c in letters if c in keep)


_PRIMITIVES = {*ELEMENTWISE, *VIEWS, *REDUCTIONS, *OTHER_PRIMITIVES}
LOWERINGS: Expansions = {
    **{name: _by_forward for name in (None, *ops.BUILT_IN) if name not in _PRIMITIVES},
    "sum": _sum,
    "power": _power,
    "matmul": _matmul,
    "einsum": _einsum,
    "index": lower_index,
    "scatter_add": lower_scatter_add,
}
