"""`jit` never gives a stale answer, and says so when it cannot give one at all."""

import copy
import operator
import random
import threading
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.compiler.versions import MOST_VERSIONS

GAIN = 2
X = np.array([1.0, 2.0])


def test_a_changed_closure_variable_or_global(backend, monkeypatch):
    k = 3
    f = tg.jit(lambda x: x * k + amplified(x), backend=backend)
    assert f(1.0) == 5
    k = 5
    assert f(1.0) == 7
    monkeypatch.setitem(globals(), "GAIN", 10)
    assert f(1.0) == 15


def amplified(x):
    return GAIN * x


class Scale(nn.Module):
    offset = 0

    def __init__(self):
        self.k, self.w = 2, tg.Parameter(1)

    def forward(self, x):
        return x * self.k * self.w + self.offset


def test_a_changed_module(backend):
    net = nn.Sequential(Scale())
    f = tg.jit(net, backend=backend)
    assert f(1.0) == 2
    net[0].k = 5
    assert f(1.0) == 5
    net[0].w.data = 2
    assert f(1.0) == 10
    net[0].offset = 1
    assert f(1.0) == 11
    net[0].w = tg.Parameter(3)
    assert f(1.0) == 16
    net.layers.append(tg.negative)
    assert f(1.0) == -16


def test_captured_data_is_live_however_it_is_used(backend):
    array, tensor = np.array([1.0, 1.0]), tg.Tensor([0.0, 0.0])
    settings = SimpleNamespace(extra={"bias": [0]})
    f = tg.jit(
        lambda x: x * array + array.sum() + tensor + settings.extra["bias"][0], backend=backend
    )
    assert f(X).tolist() == [3, 4]
    array[0] = 4
    assert f(X).tolist() == [9, 7]
    tensor.data[1] = 10
    assert f(X).tolist() == [9, 17]
    tensor.data = [[0], [1]]
    with pytest.warns(tg.BroadcastWarning):
        assert f(X).tolist() == [[9, 7], [10, 8]]
        settings.extra["bias"][0] = 100
        assert f(X)[0, 0] == 109


def test_it_compiles_once_for_each_shape_and_type_and_forgets_the_oldest():
    f, counts = tg.jit(np.exp), []
    for x in (X, X + 1, X + 2, np.ones(3), X, X.astype(np.float32), tg.Tensor(X)):
        assert_allclose(f(x), np.exp(np.asarray(x)))
        counts.append(f.traces)
    assert counts == [1, 2, 2, 3, 3, 4, 4]  # the second call of each is traced too
    for n in range(MOST_VERSIONS):
        f(np.ones(10 + n)), f(np.ones(10 + n))
    before = f.traces
    f(X)
    assert f.traces == before + 1


def test_masks_and_labels_follow_the_data(backend):
    def f(x, labels):
        with tg.no_grad():
            largest = x.max()
        return tg.where(x > 0, x, largest)[labels] + x.detach()

    compiled = tg.jit(f, backend=backend)
    assert compiled(np.array([1.0, -1]), [0, 1]).tolist() == [2, 0]
    assert compiled(np.array([-2.0, 5]), [1, 1]).tolist() == [3, 10]
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        compiled(X, [0, 2])


def test_checks_hold_even_where_only_the_gradient_is_wanted(backend):
    f = tg.jit(tg.grad(nn.binary_cross_entropy_with_logits), backend=backend)
    assert f([0.0], [1.0]) == -0.5
    with pytest.raises(ValueError, match="found 7"):
        f([0.0], [7.0])


def test_results_share_memory_with_nothing(backend):
    w = tg.Parameter([1.0, 2.0])
    f = tg.jit(lambda x: (x, x[::-1], w, w * 1, x + w, x + w), backend=backend)
    x = X.copy()
    results = f(x)
    for result in results:
        result += 10
    f(x + 5)
    x[:] = 0
    assert [result[0] for result in results] == [11, 12, 11, 11, 12, 12]
    assert w.data.tolist() == [1, 2]


def test_arguments_of_every_kind(backend):
    def f(params, x, *, how, flip=False):
        y = params["w"] * x + params["b"][0]
        return {"y": getattr(-y if flip else y, how)(), "note": "done", "none": None}

    compiled = tg.jit(f, backend=backend)
    params = {"w": np.arange(4.0)[::2], "b": [np.array(1.0)]}
    assert compiled(params, 2, how="sum") == {"y": 6, "note": "done", "none": None}
    assert compiled(params, 3, how="sum")["y"] == 8
    assert compiled(params, 3, how="max", flip=True)["y"] == -1


def test_a_plain_number_does_not_widen_float32(backend):
    f = tg.jit(lambda x, k: x * k, backend=backend)
    results = [f(np.float32([1]), k) for k in (2.0, 3.0)]
    assert [(r.dtype, r[0]) for r in results] == [(np.float32, 2), (np.float32, 3)]


def test_derivatives_go_through_a_compiled_function(backend):
    cube = tg.jit(lambda x: x**3, backend=backend)
    assert tg.grad(cube)(2.0) == tg.jit(tg.grad(cube), backend=backend)(2.0) == 12
    assert tg.grad(lambda w: tg.jit(lambda x: w * x)(3.0))(1.0) == 3
    x = tg.Value(2)
    (cube(x) + x).backward()
    assert x.grad == 13


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: 2 * x if x.sum() > 0 else -3 * x, r"tg\.where"),
        (lambda x: x[x > 0], r"tg\.where"),
        (lambda x: x * x[0].item(), r"\.item\(\)"),
        (lambda x: x.data, r"\.data"),
        (lambda x: np.asarray(x), "plain number or array"),
        (lambda x: x[: x.argmax()], "Python integer"),
        (lambda x: x + np.random.normal(), r"np\.random"),
        (lambda x, rng=np.random.default_rng(0): x + rng.normal(), r"np\.random"),  # noqa: B008
    ],
)
def test_what_would_be_frozen_is_refused(f, message):
    with pytest.raises(tg.TraceError, match=message):
        tg.jit(f)(X)
    assert tg.Value(1).item() == 1  # the trace has ended


@pytest.mark.parametrize(
    "name", ["np", "lambda", "x", "a b", "1", "x)\nraise SystemExit #", "'''", "ﬁ", "", "身長"]
)
def test_names_never_become_code(name, backend):
    w = tg.Parameter(3, name=name)
    op = tg.Op(name, lambda x, /, **options: np.square(x), None)

    def f(x):
        return op(np.exp(x * 0).named(name) * w, **{name: name})

    f.__name__ = name
    assert tg.jit(f, backend=backend)(1.0) == 9


def test_the_source_drops_dead_and_repeated_work_and_runs_by_itself():
    def wave(angle):
        np.exp(angle)
        return (np.sin(angle) * 1 + np.sin(angle)).named("height")

    f = tg.jit(wave)
    with pytest.raises(RuntimeError, match="Call the function once"):
        _ = f.source
    f(X)
    assert (f.source.count("sin"), f.source.count("exp"), f.source.count("*")) == (1, 0, 0)
    assert "height = " in f.source
    scope = {}
    exec(f.source, scope)
    assert_allclose(scope["wave"](angle=X)[0], 2 * np.sin(X))


def test_a_copy_of_a_model_does_not_use_the_originals_weights(backend):
    net = Scale()
    net.fast = tg.jit(net.forward, backend=backend)
    assert net.fast(1.0) == 2
    twin = copy.deepcopy(net)
    twin.w.data = 4
    assert (twin.fast(1.0), net.fast(1.0)) == (8, 2)


def test_threads_can_share_a_function(backend):
    f = tg.jit(lambda x: (x @ x).sum(), backend=backend)
    f(np.ones((40, 40)))
    found = {}

    def work(k):
        found[k] = {f(np.full((40, 40), float(k))) for _ in range(200)}

    threads = [threading.Thread(target=work, args=(k,)) for k in (1, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {1: {40**3}, 2: {4 * 40**3}}


@dataclass(slots=True)
class Slotted:
    k: float


class Hidden:
    def __init__(self, k):
        self._k = k

    k = property(lambda self: self._k, lambda self, k: setattr(self, "_k", k))


@pytest.mark.parametrize("kind", [Slotted, Hidden])
def test_attributes_are_live_however_they_are_kept_or_read(kind):
    settings, key = kind(2), "k"
    reads = [lambda x: x * settings.k, lambda x: x * getattr(settings, key)]
    reads.append(lambda x: x * operator.attrgetter("k")(settings))
    compiled = [tg.jit(read) for read in reads]
    assert [f(1) for f in compiled] == [2, 2, 2]
    settings.k = 5
    assert [f(1) for f in compiled] == [5, 5, 5]


def test_sets_deques_and_gradients_are_live():
    ones, tens, w = {1}, deque([10]), tg.Parameter([100.0])
    w.grad = np.array([100.0])
    f = tg.jit(lambda x: x * (sum(ones) + sum(tens) + w.grad[0]))
    assert f(1) == 111
    ones.add(2)
    assert f(1) == 113
    tens[0] = 20
    assert f(1) == 123
    w.sum().backward()
    assert f(1) == 124


@pytest.mark.parametrize("source", [random, random.Random(0)])
def test_pythons_random_numbers_are_refused(source):
    with pytest.raises(tg.TraceError, match="first draw"):
        tg.jit(lambda x: x + source.random())(1)


def test_a_tensor_of_small_integers_is_not_traced_at_every_call(backend):
    """Labels are int32 in a browser."""
    loss = tg.jit(tg.nn.cross_entropy, backend=backend)
    for label in (0, 1, 0, 1):
        found = loss(np.array([[0.0, 1]]), tg.Tensor([label]).astype(np.int32))
        assert found == pytest.approx(np.log(1 + np.e) - label)
    assert loss.traces == 2
