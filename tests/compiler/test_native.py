"""What is particular to native code: its own exp, log and tanh, and how much code it writes."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.compiler import has_native_code
from tinygrad_edu.compiler.native import kernel


def whole_range(dtype):
    """Floats of every size and sign, many more where the functions bend, and the special ones."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    anywhere = np.frombuffer(rng.bytes(200_000 * info.bits // 8), dtype)
    limits = np.log([info.max, info.tiny, info.smallest_subnormal])
    spread = [rng.uniform(-width, width, 100_000) for width in (1, 3, 25, -1.1 * limits[2])]
    near = [centre + rng.normal(0, 1e-3, 5_000) for centre in (1, -1, 2**0.5, *limits)]
    special = np.array(
        [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, info.eps]
    )
    return np.concatenate([anywhere, *spread, *near, special, -special], dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.exp, np.log, np.log1p, np.tanh])
@np.errstate(all="ignore")
def test_vectorised_functions_are_within_four_units_in_the_last_place(function, dtype):
    x, compiled = whole_range(dtype), tg.jit(function, backend="native")
    got, wanted = compiled(x), function(x)
    ordinary = np.isfinite(wanted) & (wanted != 0)
    np.testing.assert_array_max_ulp(got[ordinary], wanted[ordinary], 4)
    np.testing.assert_array_equal(got[~np.isfinite(wanted)], wanted[~np.isfinite(wanted)])
    assert (abs(got[wanted == 0]) <= np.finfo(dtype).smallest_subnormal).all()
    assert (np.signbit(got) == np.signbit(wanted))[wanted == wanted].all()
    np.testing.assert_array_equal([compiled(one) for one in x[-16:]], got[-16:])  # as scalars


@pytest.fixture
def assemblies(monkeypatch):
    seen, compile_module = [], kernel.compile_module
    monkeypatch.setattr(kernel, "compile_module", lambda x: seen.append(x) or compile_module(x))
    return seen


def test_the_steps_of_a_loop_share_their_code(assemblies):
    def recur(w, x):
        h = x[:, 0]
        for t in range(1, x.shape[1]):
            h = tg.tanh(x[:, t] + h @ w)
        return h.sum()

    for steps in (4, 16):
        tg.jit(tg.grad(recur), backend="native")(np.eye(20), np.ones((8, steps, 20)))
    short, long = (text.count("define ") for text in assemblies)
    assert long == short


def test_a_long_chain_of_tiny_arrays_is_not_all_written_out(assemblies):
    def chain(x, steps):
        for _ in range(steps):
            x = np.sin(x) + x[::-1] / 2
        return x, x[0], x[1] > 0

    for steps in (200, 400):
        f = partial(chain, steps=steps)
        got = tg.jit(f, backend="native")(np.arange(3.0))
        for part, wanted in zip(got, f(np.arange(3.0)), strict=True):
            np.testing.assert_allclose(part, wanted, strict=True)
    short, long = (text.count("\n") for text in assemblies)
    assert long == short


def test_memory_is_not_used_again_while_a_view_of_it_is_still_read():
    def f(x):
        view = (x + 1).T[::-1]
        for _ in range(4):
            x = x @ x.T - 2  # each could take the place of x + 1
        return view[1:] * x[1:], view

    x = np.eye(12)
    for got, wanted in zip(tg.jit(f, backend="native")(x), f(x), strict=True):
        np.testing.assert_allclose(got, wanted)


def test_no_function_is_needed_that_windows_lacks(assemblies):
    tg.jit(lambda x: abs(x) + np.sin(x) + np.sqrt(x), backend="native")(np.ones(3, np.float32))
    declared = [line.split("@")[1] for line in assemblies[0].splitlines() if "declare" in line]
    assert [name for name in declared if not name.startswith("llvm.")] == ["sin(double)"]


@pytest.mark.parametrize("seed", range(25))
def test_loops_and_products_of_any_length_and_layout(seed):
    rng = np.random.default_rng(seed)
    batch, m, k, n = rng.choice([1, 2, 3, 5, 8, 15, 16, 17, 33, 70], 4).tolist()
    dtype, axis = [np.float32, np.float64][seed % 2], [None, 0, 1, 2, (0, 2)][seed % 5]

    def laid_out(*shape):
        """An array, and how to get a view of that shape from it."""
        order, steps = rng.permutation(3), rng.choice([1, 1, 1, 2, 3, -1], 3).tolist()
        whole = rng.integers(-3, 4, [shape[i] * abs(n) for i, n in zip(order, steps, strict=True)])
        key, back = tuple(slice(None, None, step) for step in steps), np.argsort(order)
        return whole.astype(dtype), lambda x: x[key].transpose(back)

    (x, left), (y, right) = laid_out(batch, m, k), laid_out(batch, k, n)

    def f(x, y):  # whole numbers, so that every order of adding gives the same
        a, b = left(x), right(y)
        reduced = a.sum(axis), (b * b).max(axis), (a > 0).sum(axis), a.argmin(1), b.cumsum(1)
        return a @ b, (a.mT @ a).sum(0), np.where(a > 0, a, b[:, None, :, 0]), *reduced

    for got, wanted in zip(tg.jit(f, backend="native")(x, y), f(x, y), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_numpy_multiplies_the_weights_of_each_step_of_a_run(monkeypatch):
    """In a run, the weights move between two sets of arrays. Descent on w alone has a formula."""
    monkeypatch.setattr("tinygrad_edu.compiler.native.products.LARGEST", 0)
    x, start = np.random.default_rng(0).normal(size=(2, 40, 40))
    w = tg.Parameter(start)
    step = tg.jit_step(lambda: ((x @ w) ** 2).sum(), tg.optim.SGD([w], 0.001), backend="native")
    step.run(steps=25)
    each_step = np.eye(40) - 0.002 * x.T @ x
    np.testing.assert_allclose(w.data, np.linalg.matrix_power(each_step, 25) @ start, atol=1e-12)


def tangle(seed):
    """Random ops on earlier results, so that many are used twice, and some are results too."""
    ways = [
        lambda a, b: a * b / (1 + a * a),
        lambda a, b: np.tanh(a) - b,
        lambda a, b: np.where(a > b, a, np.sin(b)),
        lambda a, b: a + b.T,
        lambda a, b: abs(a) - b.sum(0) / 20,
        lambda a, b: np.maximum(a, b[::-1]),
        lambda a, b: np.tanh(a @ b / 20),
        lambda a, b: (a + b[3, 4]).astype(np.float64) / 2,
    ]

    plan = np.random.default_rng(seed).integers([len(ways), 3, 3, 4], size=(25, 4)).tolist()

    def f(*given):
        values, results = list(given), []
        for way, i, j, kept in plan:
            values.append(ways[way](values[-1 - i], values[-1 - j]))
            results += values[-1:] * (not kept)
        return [*results, values[-1]]

    return f


@pytest.mark.parametrize("seed", range(8))
def test_tangles_of_fused_ops_give_what_numpy_gives(seed):
    f, rng = tangle(seed), np.random.default_rng(seed)
    compiled = tg.jit(f, backend="native")
    for _ in range(3):
        given = rng.uniform(-1, 1, (3, 19, 19))
        for got, wanted in zip(compiled(*given), f(*given), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-12)
    assert compiled.traces == 2


@pytest.mark.parametrize("place", ["_HEADER", "_FLAGS", "_TUPLE_ITEMS"])
@pytest.mark.parametrize("shift", [-8, 8])
def test_a_wrong_idea_of_pythons_or_numpys_insides_is_noticed(place, shift, monkeypatch):
    assert has_native_code()
    monkeypatch.setattr(kernel, place, getattr(kernel, place) + shift)
    with pytest.raises(ImportError, match='backend="numpy"'):
        kernel.check_layouts()


def test_without_llvmlite_there_is_no_native_code(monkeypatch):
    for name in [name for name in sys.modules if "compiler.native" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    assert not has_native_code()


def test_threads_take_turns_even_without_the_interpreters_lock(monkeypatch):
    monkeypatch.setattr(ctypes, "PYFUNCTYPE", ctypes.CFUNCTYPE)  # which lets go of it for the call
    f = tg.jit(lambda x: (x @ x @ x).sum(), backend="native")
    arrays = [np.full((120, 120), float(k)) for k in (1, 2, 3)]
    f(arrays[0]), f(arrays[0])
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda x: {f(x) for _ in range(100)}, arrays))
    assert found == [{120**4 * k**3} for k in (1, 2, 3)]
