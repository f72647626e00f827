"""Whole programs in plain NumPy, and the corners of the functions that they use."""

import tracemalloc

import numpy as np
import pytest
import scipy.optimize
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from op_cases import cofactors_by_minors

import tinygrad_edu as tg
from tinygrad_edu.engine.ops import products


def test_a_gaussian_process_is_fitted_through_scipy():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 6, 30))
    y = np.sin(2 * t) + rng.normal(0, 0.1, 30)

    def covariance(logs):
        height, width, noise = np.exp(logs)
        distances = (t[:, None] - t[None, :]) / width
        return height**2 * np.exp(-(distances**2) / 2) + noise**2 * np.eye(30)

    def by_cholesky(logs):
        lower = np.linalg.cholesky(covariance(logs))
        return np.sum(np.linalg.solve(lower, y) ** 2) / 2 + np.sum(np.log(np.diag(lower)))

    def by_determinant(logs):
        k = covariance(logs)
        return (y @ np.linalg.inv(k) @ y + np.linalg.slogdet(k)[1]) / 2

    def by_scipy(logs):
        return -scipy.stats.multivariate_normal(cov=covariance(logs)).logpdf(y)

    start = [0.0, -0.5, -2.0]
    expected = scipy.optimize.minimize(by_scipy, start, method="Nelder-Mead", tol=1e-7).x
    for likelihood in (by_cholesky, by_determinant):
        found = scipy.optimize.minimize(tg.value_and_grad(likelihood), start, jac=True)
        assert found.success
        assert_allclose(found.x, expected, atol=1e-4)


def test_scipys_functions_take_tensors():
    x = np.array([-7.3, -0.4, 1e-8, 0.7, 12.0, 1e9])
    slope = tg.grad(lambda x: scipy.special.gammaln(x).sum())
    assert_allclose(slope(x), scipy.special.digamma(x), rtol=1e-12)
    bend = tg.grad(lambda x: slope(x).sum())(x)
    assert_allclose(bend, scipy.special.polygamma(1, x), rtol=1e-11)
    assert_array_equal(tg.gammaln([0, -2, np.inf, np.nan]), [np.inf, np.inf, np.inf, np.nan])
    assert tg.grad(scipy.special.expit)(0.0) == 0.25


def test_corners():
    assert tg.grad(lambda x: np.cumprod(x).sum())([2.0, 0.0, 3.0]).tolist() == [1, 8, 0]
    assert np.isnan(np.median(tg.Tensor([1, np.nan, 2, 3, 4])).item())
    assert tg.grad(np.median)([5.0, 1.0, 9.0, 2.0]).tolist() == [0.5, 0, 0, 0.5]
    assert tg.grad(np.hypot, (0, 1))(0.0, 0.0) == (0, 0)
    assert tg.grad(np.logaddexp, (0, 1))(900.0, -np.inf) == (1, 0)
    assert_allclose(tg.grad(lambda a: np.linalg.eigvalsh(a).sum())(np.eye(3)), np.eye(3))
    assert np.pad(tg.Tensor([1.0]), 1, constant_values=-np.inf).tolist() == [-np.inf, 1, -np.inf]
    assert np.floor(tg.Tensor([3])).tolist() == [3] and np.round(tg.Tensor(25), -1).item() == 20


def test_zeros_that_were_filled_in_are_no_sigmoids():
    p = np.tril(tg.sigmoid(tg.Parameter(np.zeros((2, 2)))))
    assert_allclose(tg.nn.binary_cross_entropy(p, np.tri(2)).item(), 0.75 * np.log(2))


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda m: np.vstack([m, m.T]), r"\(2, 3\) and \(3, 2\)"),
        (lambda m: np.split(m, 2, 1), r"\(2, 3\) into 2.*array_split"),
        (lambda m: np.repeat(m, [1, 2], 1), r"repeat failed on shape \(2, 3\).*\(2,\)"),
        (lambda m: np.pad(m, [1, 2, 3]), r"\(2, 3\).*\(3,\).*pair"),
        (lambda m: np.pad(m, 1, "median"), "no mode 'median'.*edge"),
        (lambda m: np.diag(m[None]), r"\(1, 2, 3\).*diagonal"),
        (lambda m: np.take_along_axis(m, np.array([0, 1]), 1), r"\(2,\).*\(2, 3\).*None"),
        (lambda m: np.average(m, 1, [1, 2]), r"\(2, 3\).*\(2,\).*Give a weight"),
        (lambda m: np.tensordot(m, m, 1), r"\(2, 3\).*\(2, 3\).*same sizes"),
        (lambda m: np.convolve(m, [1, 2]), r"\(2, 3\).*conv2d"),
        (lambda m: tg.windows(m, (2, 2), dilation=2), r"\(3, 3\).*\(2, 3\).*pad"),
        (lambda m: tg.windows(m, 2, stride=0), "stride is 0.*from 1 up"),
        (lambda m: np.linalg.solve(m[:, :2], [1, 2, 3]), r"\(2, 2\) and \(3,\).*2 rows"),
        (lambda m: np.linalg.eigh(m), r"shape \(2, 3\).*needs a square matrix"),
        (lambda m: np.linalg.eigh(m[:, :2], "upper"), "UPLO argument must be 'L' or 'U'"),
        (lambda m: np.linalg.slogdet(m), r"shape \(2, 3\).*needs a square matrix"),
        (lambda m: np.linalg.solve(m, [1, 2]), r"shape \(2, 3\).*needs a square matrix"),
        (lambda m: np.linalg.solve(m[0, 0], [1]), r"shape \(\).*needs a square matrix"),
        (lambda m: np.linalg.svd(m[0]), r"shape \(3,\)"),
        (lambda m: np.linalg.norm(m, 3), r"ord=3 over axes \(0, 1\).*axis="),
        (lambda m: np.linalg.norm(m[0], "nuc"), "ord='nuc'"),
        (lambda m: np.cross(m[:, 0], m[:, 1]), "3 numbers, not 2 and 2"),
        (lambda m: np.linalg.inv(m), r"\(2, 3\).*square"),
    ],
)
def test_a_bad_shape_or_option_is_explained(call, words):
    with pytest.raises(ValueError, match=words):
        call(tg.Parameter(np.ones((2, 3))))


def test_a_singular_matrix_raises_numpys_own_kind_of_error():
    with pytest.raises(np.linalg.LinAlgError, match="diagonal"):
        np.linalg.cholesky(tg.Parameter(np.zeros((2, 2))))


RNG = np.random.default_rng(0)


def rotation(n):
    return np.linalg.qr(RNG.normal(size=(n, n))).Q


@pytest.mark.parametrize(
    "a",
    [
        [[0.0]],
        [[1.0, 2], [2, 4]],
        np.zeros((3, 3)),
        np.ones((3, 3)),
        np.arange(9.0).reshape(3, 3),
        np.arange(1, 10).reshape(3, 3) / 10,  # singular but for rounding
        [[[1.0, 2], [2, 4]], [[1, 2], [3, 4]]],
    ],
)
def test_the_gradient_of_det_is_the_cofactors_at_a_singular_matrix_too(a):
    slope = tg.grad(lambda a: np.linalg.det(a).sum())
    assert_allclose(slope(a), cofactors_by_minors(np.array(a)), atol=1e-13)
    assert tg.gradcheck(slope, a)


def test_the_cofactors_keep_their_digits_when_the_units_differ():
    units = np.array([1e-9, 1, 1e9])
    a = RNG.normal(size=(3, 3))
    expected = cofactors_by_minors(a) / units / units[:, None]
    assert_allclose(tg.grad(np.linalg.det)(a * units * units[:, None]), expected, rtol=1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [3, 8, 60])
def test_only_the_vectors_of_a_repeated_value_are_refused(n, dtype):
    q, values = rotation(n), np.array([1, *range(1, n)])
    a = (q * values @ q.T).astype(dtype)
    for vectors, apart, repeated, words in [
        (lambda a: np.linalg.eigh(a).eigenvectors, -1, 0, "eigenvalue 1"),
        (lambda a: np.linalg.svd(a).U, 0, -1, "singular value 1"),
    ]:
        slope = tg.grad(lambda a, j, vectors=vectors: (vectors(a)[:, j] ** 4).sum())
        assert np.isfinite(slope(a, apart)).all()
        for refusing in (slope, tg.jit(slope)):
            with pytest.raises(ValueError, match=words.replace("1", r"(1|0\.9999).* is repeated")):
                refusing(a, repeated)
    squares = tg.grad(lambda a: (np.linalg.svd(a).S ** 2).sum())(a)
    assert_allclose(squares, 2 * a, atol=1e-3 if dtype == np.float32 else 1e-11)
    assert_allclose(tg.grad(lambda a: np.linalg.eigh(a)[0].sum())(a), np.eye(n), atol=1e-5)


def test_eigenvalues_that_are_only_close_are_not_refused():
    for scale in (1e-30, 1, 1e30):
        a = scale * np.diag([1, 1 + 1e-12])
        slope = tg.grad(lambda a: np.linalg.eigh(a).eigenvectors[0, 1])(a)
        assert_allclose(abs(slope[1, 0]) * scale, 1e12, rtol=1e-3)


def test_singular_vectors_that_could_be_any_are_refused():
    tall = RNG.normal(size=(4, 2))
    assert [x.shape for x in np.linalg.svd(tg.Tensor(tall))] == [(4, 4), (2,), (2, 2)]
    assert_allclose(np.linalg.svd(tg.Tensor(tall.T)).Vh.data, np.linalg.svd(tall.T).Vh)
    with pytest.raises(ValueError, match="full_matrices=False"):
        tg.grad(lambda a: np.linalg.svd(a).U.sum())(tall)
    flat = np.outer([1.0, 2, 3], [1, 2])
    with pytest.raises(ValueError, match="singular value is above 0"):
        tg.grad(lambda a: np.linalg.svd(a, False).U.sum())(flat)
    assert tg.gradcheck(lambda a: np.linalg.svd(a).U[:, 0] ** 2, flat)
    assert tg.gradcheck(lambda a: np.linalg.svd(a).Vh[-1] ** 2, flat)  # the null vector is unique


def test_pinv_needs_neither_full_rank_nor_distinct_singular_values():
    assert tg.gradcheck(np.linalg.pinv, np.eye(3, 2))
    left, right = RNG.normal(size=(4, 1)), RNG.normal(size=(1, 3))
    assert tg.gradcheck(lambda left, right: np.linalg.pinv(left @ right), left, right)


def test_corners_of_norms_remainders_and_gaps():
    assert tg.grad(lambda x: np.linalg.norm(x, 3))([0.0, 0]).tolist() == [0, 0]
    assert np.linalg.norm(tg.Tensor([3, 0, -4]), 0).item() == 2
    assert tg.grad(np.remainder, (0, 1))(1.0, 0.1) == (1, -9)  # 0.1 is a little over a tenth
    assert np.mod(tg.Tensor([-7, 7]), 3).tolist() == [2, 1]
    x = np.float32([np.nan, np.inf, -np.inf, 2])
    for options in ({}, {"nan": 1, "posinf": 0, "neginf": -5}):
        found = np.nan_to_num(tg.Tensor(x), **options).data
        assert_array_equal(found, np.nan_to_num(x, **options), strict=True)
    assert tg.grad(lambda x: np.nan_to_num(x).sum())(x).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolve_takes_memory_in_proportion(mode):
    a, v = tg.Parameter(np.ones(4000)), tg.Parameter(np.ones(1000))
    tracemalloc.start()
    np.convolve(a, v, mode).sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 8 * (a.size + v.size)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("shared", [0, 3, 31, 32, 300])
def test_the_browsers_product_is_numpys(shared, dtype):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, shared, 5)).astype(dtype)
    for left in (a.T, a.T.copy()):
        found = products._without_blas(left, b)
        assert found.dtype == dtype and np.array_equal(found, a.T @ b)
    with pytest.raises(ValueError):
        products._without_blas(np.ones((5, 1)), np.ones((shared, 5)))
