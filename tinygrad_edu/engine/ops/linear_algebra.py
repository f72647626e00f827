"""The functions of np.linalg. Each takes a matrix, or a batch of them."""

import math
from collections import namedtuple
from typing import Any

import numpy as np

from ..details.values import Array, Numeric, as_floats
from ..op import Op
from .axes import Axes, as_axes, as_operand, listed
from .effects import refuse
from .rearranging import moveaxis
from .reductions import _nonzero, _norm
from .special_functions import quotient

_Slogdet = namedtuple("_Slogdet", "sign logabsdet")
_Eigh = namedtuple("_Eigh", "eigenvalues eigenvectors")
_SVD = namedtuple("_SVD", "U S Vh")


# Solving and inverting

_solve: Op = Op(
    "solve",
    np.linalg.solve,
    lambda g, out, a, b: -_solve(a.mT, g) @ out.mT,
    lambda g, out, a, b: _solve(a.mT, g),
)


def solve(a: Numeric, b: Numeric) -> Numeric:
    """The x for which a @ x is b."""
    a, b = as_operand(a), as_operand(b)
    if a.ndim > 1 and (not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-2]):
        raise ValueError(
            f"Cannot solve shapes {a.shape} and {b.shape}. Give the right-hand side "
            f"{a.shape[-2]} rows, one for each equation."
        )
    return _solve(a, b[:, None])[..., 0] if b.ndim == 1 else _solve(a, b)


def _pinv_rule(g: Numeric, out: Numeric, a: Numeric) -> Numeric:
    """The rule of inv, and a term for what lies outside a's columns, and one for its rows."""
    if a.shape[-2] < a.shape[-1]:  # so that no product below is larger than a
        return _pinv_rule(g.mT, out.mT, a.mT).mT
    left, right = g.mT @ (out @ out.mT), out.mT @ (out @ g.mT)
    return -out.mT @ (g @ out.mT) + (left - a @ (out @ left)) + (right - right @ (out @ a))


inv = Op("inv", np.linalg.inv, lambda g, out, a: -out.mT @ g @ out.mT)
_pinv = Op("pinv", np.linalg.pinv, _pinv_rule)


def pinv(a: Numeric) -> Numeric:
    """The pseudo-inverse. It has no `rcond`: the rule needs all that is dropped to be truly 0."""
    return _pinv(a)


# Determinants


def _cofactors(a: Array) -> Array:
    """The slope of det(a) in each element: det(a) * inv(a).T, but finite at a singular matrix."""
    size, eye = np.linalg.det(a)[..., None, None], np.eye(a.shape[-1], dtype=bool)
    result = size * np.linalg.inv(np.where(size == 0, eye, a)).mT
    # There, with a = u diag(s) vh, det(a) / s is the product of the other singular values.
    singular = size[..., 0, 0] == 0
    u, s, vh = np.linalg.svd(a[singular])
    others = np.where(eye, 1, s[:, None]).prod(-1)
    result[singular] = np.sign(np.linalg.det(u @ vh))[:, None, None] * (u * others[:, None]) @ vh
    empty = ~a.any(-1, keepdims=True)  # a row of zeros makes the other rows' cofactors exactly 0
    return np.where(empty.sum(-2, keepdims=True) > empty, 0, result)


def _cofactors_rule(g: Numeric, out: Numeric, a: Numeric) -> Numeric:
    """det is linear in each row. So put each row of g in its place in turn: n matrices in all."""
    row = np.eye(a.shape[-1], dtype=bool)[:, :, None]
    each_in_turn = np.where(row, g[..., None, :, :], a[..., None, :, :])
    return np.where(row, 0, cofactors(each_in_turn)).sum(-3)


def _log_abs_det(a: Array) -> Array:
    """log(abs(det(a))), which does not overflow."""
    return np.linalg.slogdet(a).logabsdet


def _det_sign(a: Array) -> Array:
    """sign(det(a))."""
    return np.linalg.slogdet(a).sign


det = Op("det", np.linalg.det, lambda g, out, a: g[..., None, None] * cofactors(a))
cofactors: Op = Op("cofactors", _cofactors, _cofactors_rule)
log_abs_det = Op("log_abs_det", _log_abs_det, lambda g, out, a: g[..., None, None] * inv(a).mT)
det_sign = Op("det_sign", _det_sign, None)


def slogdet(a: Numeric) -> _Slogdet:
    """The sign of the determinant, and the log of its size."""
    a = as_operand(a)
    return _Slogdet(det_sign(a), log_abs_det(a))


# Factorising. An op has one output, so one that finds several arrays packs them into one.


def _lower_half(m: Numeric) -> Numeric:
    """The part of `m` below the diagonal, and half of the diagonal."""
    n = m.shape[-1]
    return m * (np.tri(n) - np.eye(n) / 2).astype(m.dtype)


def _onto_lower_triangle(gradient: Numeric) -> Numeric:
    """NumPy reads only one triangle of a symmetric matrix. So the gradient is all there."""
    return _lower_half(gradient + gradient.mT)


def _cholesky_rule(g: Numeric, out: Numeric, a: Numeric) -> Numeric:
    inverse = inv(out)
    return _onto_lower_triangle(inverse.mT @ _lower_half(out.mT @ g) @ inverse)


cholesky = Op("cholesky", np.linalg.cholesky, _cholesky_rule)


def _over_gaps(turns: Numeric, values: Numeric, used: Numeric, what: str) -> Numeric:
    """turns[i, j] / (values[j] - values[i]), for a row of values; 0 where those are equal.

    Vectors that share a value could be any that span their plane, so none of them may be `used`.
    """
    gaps = values - values.mT
    equal = abs(gaps) <= _rounding(values)
    message = (
        f"The {what} {{:g}} is repeated, so its vectors are not unique and have no gradient. Use "
        "only the values, or only the vectors of values that stand apart."
    )
    refuse(used & (equal.sum(-2, keepdims=True) > 1), values, message=message)
    return turns / np.where(equal, np.inf, gaps)


def _rounding(values: Numeric) -> Numeric:
    """How far rounding can part eigenvalues, or singular values, that are truly equal."""
    return abs(values).max(-1, keepdims=True) * (20 * np.finfo(values.dtype).eps)


def _used(g: Numeric) -> Numeric:
    return (g != 0).any(-2, keepdims=True)


def _eigen(a: Array, UPLO: str = "L") -> Array:
    """Both results of `eigh` in one array: the values in its first row, and the vectors below."""
    values, vectors = np.linalg.eigh(a, UPLO)  # type: ignore[call-overload]
    return np.concatenate([values[..., None, :], vectors], -2)


def _eigen_rule(g: Numeric, out: Numeric, a: Numeric, UPLO: str = "L") -> Numeric:
    values, vectors, g_vectors = out[..., :1, :], out[..., 1:, :], g[..., 1:, :]
    turns = _over_gaps(vectors.mT @ g_vectors, values, _used(g_vectors), "eigenvalue")
    stretches = np.eye(a.shape[-1], dtype=out.dtype) * g[..., :1, :]
    lower = _onto_lower_triangle(vectors @ (turns + stretches) @ vectors.mT)
    return lower if UPLO == "L" else lower.mT


eigen = Op("eigen", _eigen, _eigen_rule, defaults={"UPLO": "L"})


def eigh(a: Numeric, UPLO: str = "L") -> _Eigh:
    """The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns."""
    both = eigen(a, UPLO=UPLO.upper())
    return _Eigh(both[..., 0, :], both[..., 1:, :])


def eigvalsh(a: Numeric, UPLO: str = "L") -> Numeric:
    """The eigenvalues of a symmetric matrix, in rising order."""
    return eigh(a, UPLO).eigenvalues


def _packed_svd(a: Array, full: bool = False) -> Array:
    """The results of `svd` in one array: a row of singular values, then U, and then Vh.T."""
    u, s, vh = np.linalg.svd(a, full)
    m, k = u.shape[-2], s.shape[-1]
    packed = np.zeros((*s.shape[:-1], 1 + m + a.shape[-1], max(u.shape[-1], vh.shape[-2])), s.dtype)
    packed[..., 0, :k], packed[..., 1 : 1 + m, : u.shape[-1]] = s, u
    packed[..., 1 + m :, : vh.shape[-2]] = vh.mT
    return packed


def _svd_rule(g: Numeric, out: Numeric, a: Numeric, full: bool = False) -> Numeric:
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    (s, u, v), (g_s, g_u, g_v) = (np.split(x[..., :k], [1, 1 + m], -2) for x in (out, g))
    used = _used(g[..., 1:, :])
    message = (
        "In the svd of a matrix that is not square, the longer vectors have a gradient only where "
        "their singular value is above 0. Use only those, as with full_matrices=False."
    )
    refuse(used[..., k:], used[..., k:], message=message)

    # How u and v turn within their own columns, together and against each other...
    of_u, of_v = u.mT @ g_u, v.mT @ g_v
    together, against = of_u + of_v, of_u - of_v
    turns = _over_gaps(together - together.mT, s, used[..., :k], "singular value")
    turns = (turns + quotient(against - against.mT, s + s.mT)) / 2
    share = u @ (turns + np.eye(k, dtype=out.dtype) * g_s) @ v.mT
    if m == n:
        return share
    # ...and how the longer of the two turns out of its columns.
    refuse(_used(g_u if m > n else g_v) & (s <= _rounding(s)), s, message=message)
    if m > n:
        return share + quotient(g_u - u @ of_u, s) @ v.mT
    return share + u @ quotient(g_v - v @ of_v, s).mT


packed_svd = Op("packed_svd", _packed_svd, _svd_rule, defaults={"full": False})


def svd(a: Numeric, full_matrices: bool = True, compute_uv: bool = True) -> Numeric:
    """(U, S, Vh), for which a is U @ diag(S) @ Vh. Without `compute_uv`, S alone."""
    a, full = as_operand(a), bool(full_matrices and compute_uv)
    packed = packed_svd(a, full=full)
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    if not compute_uv:
        return packed[..., 0, :]
    return _SVD(packed[..., 1 : 1 + m, :m], packed[..., 0, :k], packed[..., 1 + m :, :n].mT)


def norm(x: Numeric, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Numeric:
    """The Euclidean length of `x`, or NumPy's norm of order `ord` of its vectors or matrices."""
    x = as_operand(x)
    axes = listed(x, axis)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return _norm(x, axis=as_axes(axis), keepdims=bool(keepdims))
    of_vectors = len(axes) == 1 and not isinstance(ord, str)
    if not (of_vectors or (len(axes) == 2 and ord in (1, -1, 2, -2, np.inf, -np.inf, "nuc"))):
        raise ValueError(
            f"norm has no ord={ord!r} over axes {axes} of shape {x.shape}. Over one axis it takes "
            'any number, and over two ±1, ±2, ±np.inf, "fro" or "nuc". Choose them with axis=.'
        )
    x = moveaxis(as_floats(x), axes, range(-len(axes), 0))
    # A matrix's norm is a norm of its singular values, or of the sums of its columns or its rows.
    if of_vectors:
        size = _vector_norm(abs(x), float(ord))
    elif ord in (2, -2, "nuc"):
        size = _vector_norm(svd(x, compute_uv=False), 1 if ord == "nuc" else ord * np.inf)
    else:
        size = _vector_norm(abs(x).sum(-2 if abs(ord) == 1 else -1), ord * np.inf)
    return np.expand_dims(size, axes) if keepdims else size


def _vector_norm(sizes: Numeric, p: float) -> Numeric:
    if math.isinf(p):
        return sizes.max(-1) if p > 0 else sizes.min(-1)
    if p in (0, 1):
        return (sizes if p else np.sign(sizes)).sum(-1)
    total = (sizes**p).sum(-1)
    return _nonzero(total) ** (1 / p) * (total != 0)  # the slope at 0 is 0
