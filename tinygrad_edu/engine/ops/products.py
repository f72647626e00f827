"""Products of vectors and matrices."""

import math
import operator
import string
import sys
from collections import Counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..details.values import Array, Numeric
from ..op import Op
from .arithmetic import multiply
from .axes import as_operand
from .rearranging import moveaxis


def _without_blas(a: Numeric, b: Numeric) -> Numeric:
    """a @ b, for the browser, whose NumPy multiplies matrices with three plain loops. Those are up
    to four times as slow on a transposed a, and einsum's loop is faster on a long shared axis."""
    if not (type(a) is type(b) is np.ndarray and a.ndim == b.ndim == 2):
        return a @ b
    a = np.ascontiguousarray(a)
    if a.shape[1] == len(b) >= 32:
        return np.einsum("ik,jk->ij", a, np.ascontiguousarray(b.T))
    return a @ b


_product = _without_blas if sys.platform == "emscripten" else operator.matmul


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim > 2 and b.ndim == 2:  # one long product is faster than many short ones
        return _product(_as_rows(a), b).reshape(*a.shape[:-1], b.shape[1])
    return _product(a, b) if a.ndim and b.ndim else np.matmul(a, b)


def _as_rows(batch: Numeric) -> Numeric:
    """A batch of matrices, one above the other."""
    return batch.reshape(-1 if batch.size else math.prod(batch.shape[:-1]), batch.shape[-1])


def _matmul_left_rule(g: Numeric, out: Numeric, a: Numeric, b: Numeric) -> Numeric:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1:
        return b @ g if b.ndim == 2 else (b @ g[..., None])[..., 0]
    return _product(g, b.mT) if g.ndim == 2 else matmul(g, b.mT)


def _matmul_right_rule(g: Numeric, out: Numeric, a: Numeric, b: Numeric) -> Numeric:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return a.T @ g if a.ndim == 2 else (a.mT @ g[..., None])[..., 0]
    if a.ndim > 2 and b.ndim == 2:  # every row of the batch has met the same weights
        a, g = _as_rows(a), _as_rows(g)
    return _product(a.mT, g)


matmul: Op = Op("matmul", _matmul, _matmul_left_rule, _matmul_right_rule, symbol="@", product=True)
outer = Op(
    "outer",
    np.outer,
    lambda g, out, a, b: (g @ b.ravel()).reshape(a.shape),
    lambda g, out, a, b: (a.ravel() @ g).reshape(b.shape),
    product=True,
    written_out=lambda a, b: a.ravel()[:, None] * b.ravel(),
)


def dot(a: Numeric, b: Numeric) -> Numeric:
    """NumPy's dot: a sum of products, over the last axis of a and the last but one of b."""
    a_ndim, b_ndim = as_operand(a).ndim, as_operand(b).ndim
    if a_ndim == 0 or b_ndim == 0:
        return multiply(a, b)
    return matmul(a, b) if a_ndim == 1 or b_ndim <= 2 else tensordot(a, b, (-1, -2))


def tensordot(a: Numeric, b: Numeric, axes: Any = 2) -> Numeric:
    """A sum of products over the given axes of a and b, or over the last of a and first of b."""
    a, b = as_operand(a), as_operand(b)
    pair = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = map(normalize_axis_tuple, pair, (a.ndim, b.ndim))
    inner = [a.shape[i] for i in of_a]
    if inner != [b.shape[i] for i in of_b]:
        raise ValueError(
            f"Cannot sum axes {of_a} of shape {a.shape} with axes {of_b} of shape {b.shape}. "
            "Pair up axes of the same sizes."
        )
    rows = {i: size for i, size in enumerate(a.shape) if i not in of_a}
    columns = {i: size for i, size in enumerate(b.shape) if i not in of_b}
    left = a.transpose([*rows, *of_a]).reshape(math.prod(rows.values()), math.prod(inner))
    right = b.transpose([*of_b, *columns]).reshape(math.prod(inner), math.prod(columns.values()))
    return (left @ right).reshape([*rows.values(), *columns.values()])


def kron(a: Numeric, b: Numeric) -> Numeric:
    """The Kronecker product: a copy of b for each element of a, scaled by that element."""
    a, b = as_operand(a), as_operand(b)
    ndim = max(a.ndim, b.ndim)
    of_a, of_b = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    blocks = a.reshape([n for size in of_a for n in (size, 1)])
    within = b.reshape([n for size in of_b for n in (1, size)])
    return (blocks * within).reshape([m * n for m, n in zip(of_a, of_b, strict=True)])


def inner(a: Numeric, b: Numeric) -> Numeric:
    """A sum of products, over the last axis of a and the last of b."""
    a, b = as_operand(a), as_operand(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def cross(
    a: Numeric, b: Numeric, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Numeric:
    """The cross product of vectors of three numbers. `axis` stands for all three of the others."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if not a.shape[-1] == b.shape[-1] == 3:
        raise ValueError(
            f"cross takes vectors of 3 numbers, not {a.shape[-1]} and {b.shape[-1]}. For vectors "
            "in a plane, write a[0] * b[1] - a[1] * b[0]."
        )
    after, before = [1, 2, 0], [2, 0, 1]
    return moveaxis(a[..., after] * b[..., before] - a[..., before] * b[..., after], -1, axisc)


def _einsum_rule(g: Numeric, out: Numeric, inputs: Any, position: int, subscripts: str) -> Numeric:
    """Another einsum, in which g and this input have changed places."""
    left, output = subscripts.split("->")
    terms, operands = left.split(","), list(inputs)
    own, shape = terms[position], inputs[position].shape
    terms[position], operands[position] = output, g

    shapes = [size for x in operands for size in x.shape]
    present = set(zip("".join(terms), shapes, strict=True))
    spare = (letter for letter in string.ascii_letters if letter not in subscripts)
    wanted = ""
    for letter, size in zip(own, shape, strict=True):
        if letter in wanted:  # as in "ii": only the diagonal was used
            wanted += next(spare)
            terms.append(letter + wanted[-1])
            operands.append(np.eye(size, dtype=g.dtype))
            continue
        wanted += letter
        if (letter, size) not in present:  # summed over by this input alone
            terms.append(letter)
            operands.append(np.ones(size, g.dtype))
    return _einsum(*operands, subscripts=f"{','.join(terms)}->{wanted}")


def _einsum_forward(*operands: Array, subscripts: str) -> Array:
    # Planning takes time, and for large arrays repays it: the plan uses fast matrix products.
    plan = len(operands) > 2 or (len(operands) == 2 and min(x.size for x in operands) > 1000)
    return np.einsum(subscripts, *operands, optimize=plan)


_einsum = Op("einsum", _einsum_forward, _einsum_rule, variadic=True, product=True)


def einsum(subscripts: str, *operands: Numeric, optimize: Any = None) -> Numeric:
    """NumPy's einsum. The order of contraction is chosen for you, whatever `optimize` says."""
    if not isinstance(subscripts, str) or subscripts.count(",") + 1 != len(operands):
        raise ValueError(
            'einsum takes a string with one term for each operand, as in einsum("ij,j->i", a, b).'
        )
    ndims = [as_operand(x).ndim for x in operands]
    return _einsum(*operands, subscripts=_spelled_out(subscripts, ndims))


def _spelled_out(subscripts: str, ndims: list[int]) -> str:
    """The same subscripts with an explicit output, and with letters in place of any "..."."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        once = [letter for letter, n in Counter(left).items() if n == 1 and letter.isalpha()]
        output = "..." + "".join(sorted(once))
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    terms, longest = [], ""
    for term, ndim in zip(left.split(","), ndims, strict=True):
        batch = spare[: max(0, ndim - len(term) + 3)][::-1] if "..." in term else ""
        terms.append(term.replace("...", batch))
        longest = max(longest, batch, key=len)
    return f"{','.join(terms)}->{output.replace('...', longest)}"
