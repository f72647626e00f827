"""Types, life among NumPy and pandas, and bad input."""

import copy
import math
import os
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu.engine import Trace, changed, generator, seeded


def test_types():
    assert tg.Tensor([1, 2], requires_grad=True).dtype == tg.Value(True).dtype == np.float64
    assert tg.Tensor([1, 2]).dtype.kind == "i"
    assert tg.Tensor(pd.Series([1.5, 2], index=[7, 8], dtype=object)).data.tolist() == [1.5, 2]
    assert tg.Tensor(10**30).item() == 1e30
    x = tg.Parameter(np.array([1, 2], np.float32))
    for y in (0.5 * x, x**2, x.mean(), x.max(), 1 / x[0]):
        x.grad = None
        y.sum().backward()
        assert y.dtype == x.grad.dtype == np.float32


def test_data_keeps_the_shape_and_type_of_a_parameter():
    p = tg.Parameter(np.ones(2, np.float32))
    p.data = [3, 4]
    assert p.dtype == np.float32
    p.data = 0
    assert p.data.tolist() == [0, 0]
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        p.data = [1, 2, 3]


def test_augmented_assignment_updates_a_leaf_only_where_that_must_be_meant():
    leaves = [tg.Parameter([1.0]), tg.Tensor([1.0], requires_grad=True), tg.Value(1)]
    with tg.no_grad():
        for leaf in leaves:
            leaf -= 0.25
    assert [leaf.item() for leaf in leaves] == [0.75] * 3
    total = leaves[2]
    total *= 4
    total.backward()
    assert (total.item(), leaves[2].item(), leaves[2].grad) == (3, 0.75, 4)
    with pytest.raises(RuntimeError, match=r"p\.data -= x"):
        leaves[0] -= 1


def test_integers_cannot_be_made_to_track_a_gradient_afterwards():
    x = tg.Tensor([1, 2])
    x.requires_grad = True
    with pytest.raises(TypeError, match="requires_grad=True"):
        (0.5 * x).sum().backward()


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.float64(2) * x,
        lambda x: np.array([2, 2]) * x,
        lambda x: np.array([2, 2]) @ x,
        lambda x: [2, 2] @ x,
        lambda x: pd.Series([2, 2]) * x,
        lambda x: pd.DataFrame([[2, 2]]) * x,
        lambda x: np.multiply(pd.Series([2, 2]), x),
    ],
)
def test_numpy_and_pandas_on_the_left(f):
    x = tg.Parameter([1, 5])
    y = f(x)
    assert type(y) is tg.Tensor
    assert y.inputs[1] is x
    y.sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize(
    "escape", [math.exp, float, np.asarray, lambda w: np.array([w, w]), lambda w: tg.Tensor([w])]
)
def test_leaving_the_graph_by_accident(escape):
    with pytest.raises(TypeError, match=r"tg\.exp.*tg\.stack.*\.item\(\)"):
        escape(tg.Value(1))


def test_pandas_keeps_the_matrix_product_for_itself_so_the_error_gives_the_way_round():
    with pytest.raises(TypeError, match=r"tg\.Tensor\(df\) @ w"):
        pd.DataFrame([[2, 2]]) @ tg.Parameter([1, 5])


def test_leaving_the_graph_on_purpose():
    w = tg.Value(2 / 3, name="w")
    assert f"{w:.3f}" == "0.667"
    assert f"{w * [1, 3]:.1f}" == "[0.7 2.0]"
    assert float(w.detach()) == w.item() == 2 / 3
    assert np.asarray(tg.Tensor([1, 2])).tolist() == [1, 2]
    assert repr(w) == "Value(0.66666667, name='w')"
    assert w > 0.5
    assert [row.item() for row in tg.Tensor([1, 2])] == [1, 2]


@pytest.mark.parametrize("call", [np.fft.fft, np.spacing, np.unique, np.add.reduce])
def test_unsupported_numpy_calls(call):
    with pytest.raises(TypeError, match=r"does not work on tensors.*tg\.Op"):
        call(tg.Parameter([1, 2]))


@pytest.mark.parametrize("subtract", [lambda a, b: a - b, lambda a, b: b - a, np.subtract])
def test_column_against_row_warns_in_the_users_code(subtract):
    column = tg.Parameter([[1], [2], [3]])
    with pytest.warns(tg.BroadcastWarning, match=r"\[:, 0\].*\[None, :\]") as caught:
        square = subtract(column, np.arange(3))
    assert square.shape == (3, 3)
    assert [warning.filename for warning in caught] == [__file__]
    tg.gradients((square**2).sum(), [column])  # a second warning would fail the test


def test_a_square_that_is_meant_gives_no_warning():
    assert (tg.Parameter([[1], [2]]) - np.arange(2)[None, :]).shape == (2, 2)


def assign_item():
    tg.Parameter([1, 2])[0] = 1


def add_into_array():
    total = np.zeros(2)
    total += tg.Parameter([1, 2])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tg.Tensor("3"), r"text \('3'\).*float\(\)"),
        (lambda: tg.Value(1) + "a", "text"),
        (lambda: tg.Tensor(pd.Series(["a", "b"])), "text"),
        (lambda: tg.Tensor(None), "None.*fill"),
        (lambda: tg.Tensor([1, None]), "None.*fill"),
        (lambda: tg.Tensor([1j]), "real numbers.*complex"),
        (lambda: tg.Tensor({"a": 1}), "dict"),
        (lambda: tg.Tensor(np.array([1], "timedelta64[D]")), "timedelta"),
        (lambda: tg.Tensor(np.ma.array([1], mask=[True])), "filled"),
        (lambda: tg.Tensor([[1, 2], [3]]), "differ in length.*pad"),
        (lambda: tg.Value([1, 2]), "one number.*Tensor"),
        (lambda: tg.Tensor([1, 2]) + np.ones(3), r"add shapes \(2,\) and \(3,\).*Reshape"),
        (lambda: tg.Tensor([[1, 2]]) @ np.ones((3, 1)), r"\(1, 2\) and \(3, 1\).*\.T"),
        (lambda: tg.Tensor([1, 2]).reshape(3), r"reshape failed on shape \(2,\)"),
        (lambda: tg.Tensor([1, 2]).sum(axis=1), "axis 1 is out of bounds"),
        (lambda: tg.concatenate([tg.Value(1), tg.Value(2)]), r"tg\.stack"),
        (lambda: tg.norm(tg.Tensor([[1, 2]]), 3), "ord=3"),
        (lambda: tg.exp(tg.Value(1), 2), "takes 1 input"),
        (lambda: (tg.Parameter([1, 2]) * 2).backward(), r"scalar.*\(2,\).*\.sum\(\)"),
        (lambda: tg.Parameter([1, 2]).backward([1]), r"\(1,\).*\(2,\)"),
        (lambda: tg.Tensor(1.0).backward(), "requires_grad=True"),
        (lambda: tg.Tensor([1, 2]).item(), r"\(2,\).*\.data"),
        (lambda: bool(tg.Tensor([1, 2]) > 0), r"tg\.where"),
        (assign_item, r"item assignment.*tg\.where"),
        (add_into_array, r"array = array \+ tensor"),
    ],
)
def test_bad_input_names_the_cause_and_the_remedy(mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake()


def test_importing_loads_nothing_heavy():
    code = "import sys, tinygrad_edu; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"pandas", "scipy", "matplotlib", "graphviz", "pygraphviz", "llvmlite"}


@pytest.mark.parametrize("args", [(tg.Value(-3), 0), (0, tg.Value(1)), (tg.Parameter([1]), 0.0)])
def test_max_of_two_values_points_to_maximum(args):
    with pytest.raises(TypeError, match=r"tg\.maximum"):
        tg.max(*args)


def test_round_gives_a_number():
    assert (round(tg.Value(2.567), 2), round(tg.Value(2.567))) == (2.57, 3)


def test_item_assignment_offers_a_remedy_that_works():
    x = tg.Parameter([3, 4])
    h = x * x
    with pytest.raises(TypeError, match=r"\.at\[0\]\.set\(0\)") as caught:
        h[0] = 0
    assert ".data" not in str(caught.value)  # which would leave the gradient of h[0] in place
    h.at[0].set(0).sum().backward()
    assert x.grad.tolist() == [0, 8]
    with pytest.raises(TypeError, match=r"\.at\[index\]\.set\(value\).*parameter.*\.data"):
        x[:1] = h[:1]


def test_remainder_on_either_side():
    x = tg.Parameter([7, -7])
    assert [(x % 3).tolist(), (10 % x).tolist()] == [[1, 2], [3, -4]]
    (x % 3 + 10 % x).sum().backward()
    assert x.grad.tolist() == [1 - 10 // 7, 1 - 10 // -7]


def test_a_leaf_knows_the_very_object_that_it_came_from_and_keeps_no_array_alive():
    array, numbers = np.ones(2), [1, 2]
    x = tg.Tensor(array)
    assert x.made_from is array and (x * numbers).inputs[1].made_from is numbers
    others = [x * 2, copy.deepcopy(x), tg.Parameter(array), tg.Tensor([0] * 1001), tg.Tensor(1)]
    del array
    assert [leaf.made_from for leaf in (x, *others)] == [None] * 6


def reads_of(action):
    trace, w = Trace(), tg.Parameter([1, 2])
    with changed(trace=trace):
        action(w)
    return {how for _, how in trace.reads}


@pytest.mark.parametrize(
    "action, how",
    [
        (lambda w: w.value, ".value"),
        (lambda w: (w * 2).value, ".value"),
        (lambda w: (w * 2).output, ".output"),
        (lambda w: (w * 2).input_values, ".input_values"),
        (copy.copy, "a copy"),
        (copy.deepcopy, "a copy"),
        (lambda w: pickle.loads(pickle.dumps(w * 2)), "a copy"),
        (str, "printing"),
        (lambda w: f"{w:.1f}", "printing"),
    ],
)
def test_a_trace_is_told_when_numbers_are_read(action, how):
    assert reads_of(action) == {how}


@pytest.mark.parametrize(
    "action",
    [
        lambda w: (w.shape, w.dtype, len(w), np.zeros_like(w), w.copy(), w.detach(), (w * 2).op),
        lambda w: tg.nn.binary_cross_entropy(tg.sigmoid(w).reshape(2, 1), [[0], [1]]),
        lambda w: tg.hessian(lambda x: tg.where(x > 0, tg.sqrt(x), 0).sum())(w),
        lambda w: tg.Tensor([1, 2]) ** 2,
    ],
)
def test_what_a_trace_records_is_no_read(action):
    assert reads_of(action) == set()


def test_a_seeded_block_has_its_own_numbers_in_each_thread():
    def draws(n):
        with seeded(n):
            return [tg.nn.Linear(2, 2).weight.tolist() for _ in range(50)]

    tg.seed(3)
    expected = [tg.nn.Linear(2, 2).weight.tolist() for _ in range(50)]
    before = generator().bit_generator.state
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draws, [3] * 4)) == [expected] * 4
    assert generator().bit_generator.state == before


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_forked_workers_differ_unless_there_is_a_seed():
    program = """
import os, tinygrad_edu as tg
for prepare in (lambda: tg.nn.Linear(1, 1), lambda: tg.seed(0)):
    prepare()
    for _ in range(2):
        if not os.fork():
            print(tg.nn.Linear(1, 1).weight.item(), flush=True)
            os._exit(0)
        os.wait()
"""
    first, second, seeded_first, seeded_second = output_of(program)
    assert first != second and seeded_first == seeded_second


def test_importing_changes_no_setting_of_the_process():
    program = """
import gc, os, random, signal, sys, threading, warnings, numpy as np
def settings():
    return (
        dict(os.environ), list(warnings.filters), np.geterr(), np.get_printoptions(), hooks[:],
        gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), sys.getprofile(),
        threading.active_count(), signal.getsignal(signal.SIGINT), random.getstate(),
    )
hooks = []
os.register_at_fork = lambda **hook: hooks.append(hook)
before = settings()
import tinygrad_edu
print(settings() == before)
"""
    assert output_of(program) == ["True"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about that library's malloc")
def test_after_importing_a_freed_array_still_goes_back_to_the_system():
    program = """
import numpy as np, tinygrad_edu
def pages():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1])
before = pages()
array = np.ones(2**21)
held = pages()
del array
print(held - before, pages() - before)
"""
    held, left = map(int, output_of(program))
    assert left < held / 10


@pytest.mark.filterwarnings("error")
def test_a_block_can_do_without_the_broadcast_warning():
    column, layer = tg.Tensor([[1.0], [2.0]]), tg.nn.Sequential(lambda x: x - x[:, 0])
    with tg.engine.changed(warns=False):
        assert layer(column).shape == (2, 2)
    with pytest.warns(tg.BroadcastWarning):
        layer(column)
