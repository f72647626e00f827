"""Compiled code gives what the plain function gives, or refuses. Ordinary code stays compiled."""

import argparse
import copy
import dataclasses
import enum
import functools
import itertools
import logging
import math
import os
import pickle
import random
import re
import sys  # noqa: F401 (for the sources below)
import time
import types
import warnings
import weakref  # noqa: F401
from collections import ChainMap, OrderedDict, UserDict, UserList, defaultdict, deque, namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.compiler import NotCompiledWarning
from tinygrad_edu.engine import seeded

X = np.array([1.0, 2.0])


def settled(f, *args, backend="numpy"):
    """`f` compiled, and called until it no longer traces."""
    compiled = tg.jit(f, backend=backend)
    for _ in range(3):
        compiled(*args)
    traces = compiled.traces
    compiled(*args)
    assert compiled.traces == traces
    return compiled


# Holders. Each wraps a thing, and gives the holder, a way to read the thing and one to replace it.


def in_attribute(holder):
    def wrap(thing):
        made = holder()
        made.k = thing
        return made, lambda h: h.k, lambda h, new: setattr(h, "k", new)

    return wrap


def in_item(make, key):
    def replace(holder, new):
        holder[key] = new

    return lambda thing: (make(thing), lambda h: h[key], replace)


class Plain:
    pass


class Slots:
    __slots__ = ("k",)


class Forwarding:
    def __init__(self):
        vars(self)["store"] = {}

    def __getattr__(self, name):
        if name not in self.store:
            raise AttributeError(name)
        return self.store[name]

    def __setattr__(self, name, value):
        self.store[name] = value


@dataclasses.dataclass
class Config:
    k: object = None
    folder: Path = Path("unused")


def in_class_default(thing):
    base = type("Base", (), {"k": staticmethod(thing)})
    holder = type("Derived", (base,), {})()
    places = [type(holder), base]

    def replace(_, new):  # in the base class, then the derived one, and then the instance
        if places:
            places.pop().k = staticmethod(new)
        else:
            holder.k = new

    return holder, lambda h: h.k, replace


def in_closure(thing):
    def replace(_, new):
        nonlocal thing
        thing = new

    return lambda: thing, lambda h: h(), replace


def in_default(thing):
    return lambda k=thing: k, lambda h: h(), lambda h, new: setattr(h, "__defaults__", (new,))


def in_global(thing):
    scope = {"k": thing}
    return eval("lambda: k", scope), lambda h: h(), lambda h, new: scope.update(k=new)


def in_global_behind(source):
    """`source` defines read(), which reaches the global `k` in a roundabout way."""

    def wrap(thing):
        module = types.ModuleType("notebook")
        vars(module).update(globals(), __name__="__main__", k=thing, module=module)
        exec(source.replace("METHOD", f"{ADDED}{next(COUNTER)}"), vars(module))
        return module.read, lambda h: h(), lambda h, new: setattr(module, "k", new)

    return wrap


ADDED, COUNTER = "added_by_a_test_", itertools.count()
ROUNDABOUT = {
    "classmethod": "class C:\n @classmethod\n def get(cls): return k\nread = lambda: C.get()",
    "inherited classmethod": "class B:\n get = classmethod(lambda cls: k)\n"
    "c = type('C', (B,), {})()\nread = lambda: type(c).get()",
    "__post_init__": "@dataclasses.dataclass\nclass C:\n def __post_init__(self): self.got = k\n"
    "c = C()\nread = lambda: dataclasses.replace(c).got",
    "__new__": "class C:\n def __new__(cls): return k\nread = lambda: C()",
    "metaclass": "class M(type):\n def __getitem__(cls, _): return k\n"
    "C = M('C', (), {})\nread = lambda: C[0]",
    "descriptor": "class D:\n def __get__(self, *_): return k\n"
    "c = type('C', (), {'got': D()})()\nread = lambda: c.got",
    "method of Tensor": "tg.Tensor.METHOD = lambda self: k\nread = lambda: tg.Tensor(0).METHOD()",
    "property of Tensor": "tg.Tensor.METHOD = property(lambda self: k)\n"
    "read = lambda: tg.Parameter(0).METHOD",
    "getattr of a module": "box = types.ModuleType('box')\nbox.get = lambda: k\n"
    "read = lambda: getattr(box, 'teg'[::-1])()",
    "getattr of a library": "np.METHOD = lambda: k\nread = lambda: getattr(np, 'METHOD')()",
    "frompyfunc": "get = np.frompyfunc(lambda _: lambda got=k: got, 1, 1)\nread = lambda: get(0)()",
    "vectorize": "get = np.vectorize(lambda _: lambda got=k: got, [object])\n"
    "read = lambda: get([0])[0]()\nread()",
    "weak reference": "box = lambda: k\nweak = weakref.ref(box)\nread = lambda: weak()()",
    "generator": "def each(): yield k\nread = lambda: next(each())",
    "class body": "def read():\n class C: got = [k]\n return C.got[0]",
    "handler": "def read():\n try: 1 / 0\n except ZeroDivisionError:\n  return k",
}


@pytest.fixture(autouse=True)
def remove_what_was_added():
    yield
    for holder in (tg.Tensor, np):
        for name in [name for name in vars(holder) if name.startswith(ADDED)]:
            delattr(holder, name)


def first_in_dict(thing):
    def replace(holder, new):  # the same items, in another order
        old_first, second = holder
        holder[second] = new
        holder[old_first] = holder.pop(old_first)

    return {"a": thing, "b": thing}, lambda h: next(iter(h.values())), replace


def read_by(read, wrap):
    return lambda thing: (*wrap(thing)[:1], read, wrap(thing)[2])


HOLDERS = {
    "object": in_attribute(Plain),
    "slots": in_attribute(Slots),
    "__getattr__": in_attribute(Forwarding),
    "dataclass": in_attribute(Config),
    "namespace": in_attribute(types.SimpleNamespace),
    "argparse": in_attribute(argparse.Namespace),
    "nn.Module": in_attribute(nn.Module),
    "function": in_attribute(lambda: lambda: None),
    "class": in_attribute(lambda: type("Settings", (), {})),
    "module": in_attribute(lambda: types.ModuleType("settings")),
    "list": in_item(lambda x: [0, x], 1),
    "long list": in_item(lambda x: [*range(40), x], -1),
    "deque": in_item(lambda x: deque([x]), 0),
    "UserList": in_item(lambda x: UserList([x]), 0),
    "dict": in_item(lambda x: {3: x}, 3),
    "OrderedDict": in_item(lambda x: OrderedDict(a=x), "a"),
    "defaultdict": in_item(lambda x: defaultdict(int, a=x), "a"),
    "UserDict": in_item(lambda x: UserDict(a=x), "a"),
    "ChainMap": in_item(lambda x: ChainMap({}, {"a": x}), "a"),
    "vars": read_by(lambda h: next(iter(vars(h).values())), in_attribute(Plain)),
    "getattr": read_by(lambda h: getattr(h, chr(107)), in_attribute(Plain)),
    "copy": read_by(lambda h: copy.copy(h).k, in_attribute(Plain)),
    "class default": in_class_default,
    "closure": in_closure,
    "default": in_default,
    "global": in_global,
    "dict order": first_in_dict,
    **{name: in_global_behind(source) for name, source in ROUNDABOUT.items()},
}


def set_first(array, number):
    array[0] = number


# What lies at the bottom: how to make it, read it, and change it in place.
LEAVES = [
    (float, lambda k: k, None),
    (lambda k: np.array([k]), lambda a: a.sum(), set_first),
    (lambda k: np.array([k], object), lambda a: a[0], set_first),
    (lambda k: tg.Tensor([k]), lambda t: t[0], lambda t, k: set_first(t.data, k)),
    (lambda k: {k}, max, lambda s, k: (s.clear(), s.add(k))),
    (lambda k: pd.Series([k]), lambda s: s.mean(), set_first),
    (
        lambda k: pd.DataFrame({"name": ["a"], "y": [k]}),
        lambda df: df["y"].to_numpy(),
        lambda df, k: df.__setitem__("y", k),
    ),
]


def holding(k):
    net = nn.Module()
    net.w = tg.Parameter([k])
    return net


# The ways to a tensor's numbers that leave no mark in the graph.
PEEKS = {
    "state_dict": lambda net: net.state_dict()["w"],
    "copy": lambda net: copy.copy(net.w).detach(),
    "deepcopy": lambda net: copy.deepcopy(net).w.detach(),
    "pickle": lambda net: pickle.loads(pickle.dumps(net.w)).detach(),
    "Buffer": lambda net: nn.Buffer(net.w),
    "value": lambda net: net.w.value,
    "getattr": lambda net: getattr(net.w, "eulav"[::-1]),
    "output": lambda net: (net.w * 1).output,
    "input_values": lambda net: (net.w * 1).input_values[0],
    "text": lambda net: float(re.search(r"\d[\d.]*", repr(net.w))[0]),
}
PEEKING = [(holding, peek, lambda net, k: set_first(net.w.data, k)) for peek in PEEKS.values()]


def nested(wraps, leaf, number):
    thing, reads, replacers = leaf[0](number), [], []
    for wrap in reversed(wraps):
        thing, read, replace = wrap(thing)
        reads.insert(0, read)
        replacers.insert(0, replace)
    return thing, reads, replacers


@pytest.mark.parametrize("seed", range(200))
def test_random_changes_in_random_nestings_of_holders(seed):
    rng = random.Random(seed)
    names = [list(HOLDERS)[seed % len(HOLDERS)], *rng.choices(list(HOLDERS), k=rng.randrange(3))]
    rng.shuffle(names)
    wraps, leaf = [HOLDERS[name] for name in names], rng.choice(LEAVES if seed % 5 else PEEKING)
    root, reads, replacers = nested(wraps, leaf, rng.random())
    read_leaf = leaf[1]

    def down(depth):
        return functools.reduce(lambda holder, read: read(holder), reads[:depth], root)

    def f(x):
        return x * read_leaf(down(len(reads)))

    with warnings.catch_warnings():
        if leaf in PEEKING:
            warnings.simplefilter("ignore", NotCompiledWarning)
        compiled = tg.jit(f)
        for _ in range(5):
            for _ in range(rng.choice([1, 3, 3])):
                assert_allclose(compiled(X), np.asarray(f(X)), err_msg=str(names))
            depth = rng.randrange(len(wraps) + bool(leaf[2]))
            if depth == len(wraps):
                leaf[2](down(depth), rng.random())
            else:
                new, inner_reads, inner = nested(wraps[depth + 1 :], leaf, rng.random())
                replacers[depth](down(depth), new)
                reads[depth + 1 :], replacers[depth + 1 :] = inner_reads, inner


@pytest.mark.parametrize("way", PEEKS)
def test_a_tensors_numbers_are_followed_however_they_are_got_at(way, backend):
    net, v = holding(1.0), tg.Parameter(0)
    f = tg.jit(lambda x: (x * PEEKS[way](net)).sum(), backend=backend)
    step = tg.jit_step(lambda: (v * PEEKS[way](net)).sum(), optim.SGD([v], 1), backend=backend)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotCompiledWarning)
        for k in (1, 1, 1, 1, 2, 2, 3):
            net.w.data = [k]
            assert f(X) == 3 * k
            step()
    assert v.item() == -11


@pytest.mark.parametrize(
    "source",
    [
        "read = lambda: globals()['k']",
        "read = lambda: eval('k')",
        "read = lambda: read.__globals__['k']",
        "read = lambda: sys._getframe().f_globals['k']",
        "read = lambda: getattr(module, 'k')",
        "class Base: pass\nclass C(Base):\n def get(): return k\n"
        "read = lambda: Base.__subclasses__()[0].get()",
        "from concurrent.futures import ThreadPoolExecutor\ndef read():\n"
        " with ThreadPoolExecutor() as pool: return pool.submit(lambda: k).result()",
    ],
)
@pytest.mark.filterwarnings("ignore::tinygrad_edu.compiler.NotCompiledWarning")
def test_ways_to_a_global_that_may_not_compile_are_still_right(source):
    read, _, replace = in_global_behind(source)(1)
    f = tg.jit(lambda x: x * read())
    for k in (1, 1, 1, 1, 2, 2, 3):
        replace(read, k)
        assert f(X)[0] == k


def test_a_patch_to_a_librarys_function_that_the_code_names(monkeypatch):
    net = nn.Flatten()
    f = settled(lambda x: np.exp(net(x[None] * 0).tanh()), X)
    patches = [
        (np, "exp", np.positive),
        (tg.Tensor, "tanh", lambda x: x + 2),
        (nn.Flatten, "forward", lambda _, x: x + 1),
    ]
    for patch, wanted in zip(patches, (0, 2, 3), strict=True):
        monkeypatch.setattr(*patch)
        assert f(X)[0, 0] == f(X)[0, 0] == wanted


def test_what_a_library_reads_on_the_functions_behalf(monkeypatch):
    @dataclasses.dataclass
    class Row:
        k: float

    row, a, b = Row(1), types.SimpleNamespace(k=1), types.SimpleNamespace(k=1)
    t, op = tg.Tensor(np.float32([0])), tg.Op("op", lambda x: x, lambda g, out, x: g)
    monkeypatch.setattr(tg.Tensor, "gain", tg.Tensor(1), raising=False)
    functions = [
        lambda x: x * pd.DataFrame([row]).to_numpy().sum(),
        lambda x: x * float("{0.k}".format(row)),  # noqa: UP030, UP032
        lambda x: x * (2 - (a == b)),
        lambda x: x * t.dtype.itemsize / 4,
        lambda x: x * x.gain,
        tg.grad(lambda x: op(x).sum()),
    ]
    compiled = [settled(f, X) for f in functions]
    assert [f(X)[0] for f in compiled] == [1] * 6
    row.k = b.k = 2
    t.data, tg.Tensor.gain, op.rules = [0.0], tg.Tensor(2), (lambda g, out, x: 2 * g,)
    assert [f(X)[0] for f in compiled] == [2] * 6


def test_a_library_that_asks_the_system_for_random_numbers():
    f = tg.jit(lambda x: x * scipy.stats.qmc.Halton(1).random(1)[0, 0])
    with pytest.warns(NotCompiledWarning, match="getrandbits"):
        assert len({f(X)[0] for _ in range(5)}) == 5


def test_a_branch_or_a_logger_that_wakes_up_is_heard(capsys, caplog):
    verbose, log = False, logging.getLogger("waking")

    def f(x):
        log.debug("logged")
        if verbose:
            print("printed")
        return x

    printing, logs = settled(f, X), settled(f, X)
    with pytest.warns(NotCompiledWarning, match="print"):
        verbose = True
        printing(X), printing(X), printing(X)
    with pytest.warns(NotCompiledWarning), caplog.at_level(logging.DEBUG, "waking"):
        verbose = False
        logs(X), logs(X), logs(X)
    assert (capsys.readouterr().out.count("printed"), caplog.messages) == (3, ["logged"] * 3)


def test_compiled_code_draws_from_the_generator_in_force(backend):
    dropout, ones = nn.Dropout(0.5), np.ones(50)
    f = settled(dropout, ones, backend=backend)
    for _ in range(2):
        with seeded(7):
            found = [f(ones) for _ in range(3)]
        with seeded(7):
            np.testing.assert_array_equal(found, [dropout(tg.Tensor(ones)).data for _ in range(3)])


def test_a_captured_table_with_a_text_column(backend):
    df, w = pd.DataFrame({"name": ["a", "b"], "y": [1.0, 1.0]}), tg.Parameter(0)
    step = tg.jit_step(lambda: ((w - df["y"]) ** 2).mean(), optim.SGD([w], 0.25), backend=backend)
    step.run(steps=60)
    df["y"] = 5.0
    step.run(steps=60)
    assert w.item() == pytest.approx(5)
    assert step.traces == 4


def test_a_tables_labels_and_a_tensors_length():
    df, t = pd.DataFrame({"a": [1.0], "b": [2.0]}), tg.Tensor([0.0])
    f = settled(lambda x: x * df["a"].sum() * len(t), X)
    df.columns = ["b", "a"]
    assert f(X)[0] == 2
    f(X)
    t.data = [0.0, 0.0, 0.0]
    assert f(X)[0] == 6


def test_settings_spread_as_keywords_or_given_later():
    def huber(error, delta=1.0):
        return np.minimum(abs(error), delta)

    settings = Plain()
    spread = settled(lambda x: huber(x, **vars(settings)), X)
    asked = settled(lambda x: x * (settings.delta if hasattr(settings, "delta") else 1), X)
    settings.delta = 1.5
    assert (spread(X)[1], asked(X)[1]) == (1.5, 3)


def test_a_cached_object_redefined_code_and_the_sign_of_zero():
    settings = functools.lru_cache(lambda: {"k": 1.0})
    zero = 0.0

    def helper():
        return 1

    f = settled(lambda x: helper() * settings()["k"] / (x * zero), X)
    settings()["k"] = -1.0
    assert f(X)[0] == f(X)[0] == -np.inf
    zero = -0.0
    assert f(X)[0] == f(X)[0] == np.inf
    helper.__code__ = (lambda: -1).__code__  # as a notebook's autoreload does
    assert f(X)[0] == -np.inf


# Functions that are not pure.

COUNT = 0


def impure_functions(tmp_path):
    """Each gives x * 1 at its first call, x * 2 at its second, and so on."""
    global COUNT
    COUNT, count, log, holder = 0, 0, [], types.SimpleNamespace(n=0)
    batches, stack, array = itertools.count(1), list(range(200, 0, -1)), np.zeros(1)
    generated, path = (n for n in range(1, 200)), tmp_path / "log"

    def by_nonlocal(x):
        nonlocal count
        count += 1
        return x * count

    def by_global(x):
        global COUNT
        COUNT += 1
        return x * COUNT

    def by_attribute(x):
        holder.n += 1
        return x * holder.n

    def by_file(x):
        with open(path, "a") as file:
            file.write(".")
        return x * len(path.read_text())

    def by_default(x, seen=[]):  # noqa: B006
        seen.append(None)
        return x * len(seen)

    return {
        "nonlocal": by_nonlocal,
        "global": by_global,
        "attribute": by_attribute,
        "file": by_file,
        "default": by_default,
        "append": lambda x: log.append(x) or x * len(log),
        "pop": lambda x: x * stack.pop(),
        "array": lambda x: x * np.add(array, 1, out=array)[0],
        "iterator": lambda x: x * next(batches),
        "generator": lambda x: x * next(generated),
    }


@pytest.mark.parametrize("kind", impure_functions(Path()))
@pytest.mark.parametrize("x", [np.float64(1), 1.0])
def test_a_function_that_changes_things_runs_once_at_each_call(kind, x, tmp_path):
    f = tg.jit(impure_functions(tmp_path)[kind])
    with pytest.warns(NotCompiledWarning, match="right but slow: it (uses|changes) `") as said:
        assert [f(x) for _ in range(40)] == list(range(1, 41))
    assert (len(said), said[0].filename) == (1, __file__)


def test_impurity_that_shows_only_later(tmp_path, monkeypatch, backend):
    calls, path, start = [0], tmp_path / "k", time.time()
    path.write_text("1")
    monkeypatch.setenv("SCALE", "1")

    def counter(x):
        calls[0] += 1
        return x * (1 if calls[0] <= 100 else 2)

    def imports_inside(x):
        from time import time as now

        return x * (1 if now() < start + 1000 else 2)

    functions = [
        counter,
        imports_inside,
        lambda x: x * (1 if time.time() < start + 1000 else 2),
        lambda x: x * float(path.read_text()),
        lambda x: x * np.loadtxt(str(path)),
        lambda x: x * float(os.environ["SCALE"]),
    ]
    compiled = [tg.jit(f, backend=backend) for f in functions]
    with pytest.warns(NotCompiledWarning):
        assert {compiled[0](X)[0] for _ in range(97)} == {1}
        assert {f(X)[0] for f in compiled for _ in range(3)} == {1}
    path.write_text("2")
    monkeypatch.setenv("SCALE", "2")
    monkeypatch.setattr(time, "time", lambda: start + 2000)
    assert [f(X)[0] for f in compiled] == [2] * 6


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + np.random.default_rng().normal(),
        lambda x: x + random.Random().random(),
        lambda x: nn.Linear(2, 2)(x),
    ],
)
def test_a_generator_made_inside_draws_afresh(f):
    compiled = tg.jit(f)
    with pytest.warns(NotCompiledWarning):
        assert len({compiled(X)[0] for _ in range(5)}) == 5


def test_the_second_trace_catches_what_the_survey_cannot_see(monkeypatch):
    counts = itertools.count(1)
    disguised = types.FunctionType(
        (lambda: next(counts_)).__code__,  # noqa: F821
        {"__name__": "numpy.extra", "counts_": counts},
    )
    f = tg.jit(lambda x: x * disguised())
    with pytest.warns(NotCompiledWarning, match="different things at two calls"):
        assert [f(X)[0] for _ in range(4)] == [1, 2, 3, 4]
    g = tg.jit(lambda x: x * disguised())
    g(1.0)
    with pytest.raises(tg.TraceError, match="different things at two calls"):
        g(1.0)


def test_printing_peeking_and_returning_an_object(capsys):
    w = tg.Parameter(1)
    prints = tg.jit(lambda x: print("called") or x)
    peeks = tg.jit(lambda x: x * w.value)
    boxes = tg.jit(lambda x: types.SimpleNamespace(y=x * 2))
    with pytest.warns(NotCompiledWarning) as said:
        for k in (1, 1, 1, 2):
            w.data = k
            assert prints(X)[0] * k == peeks(X)[0] == boxes(X * k).y.data[0] / 2
    assert (len(said), capsys.readouterr().out.count("called")) == (3, 4)
    with pytest.raises(tg.TraceError, match="cannot change a list or dict"):
        tg.jit(lambda params: params.update(w=params["w"] * 2))({"w": X})


def test_a_step_that_takes_its_own_batches(backend):
    w, batches = tg.Parameter(0, "w"), iter(range(1, 100))
    step = tg.jit_step(lambda: w * next(batches), optim.SGD([w], 1), backend=backend)
    with pytest.warns(NotCompiledWarning, match="batches"):
        step.run(steps=20)
    assert (w.item(), next(batches)) == (-210, 21)
    assert "new_w" in step.source


def test_the_step_count(backend):
    w = tg.Parameter(0)
    optimizer = optim.SGD([w], 1)
    step = tg.jit_step(lambda: w * min(1, optimizer.steps / 100), optimizer, backend=backend)
    with pytest.warns(NotCompiledWarning, match="`optimizer steps` keeps changing"):
        step.run(steps=100)
    assert w.item() == pytest.approx(-49.5)


def test_an_optimiser_of_ones_own_that_reads_its_step_count():
    class Slowing(optim.Optimizer):
        def update(self, value, grad, state, lr):
            return value - lr * grad / 2**self.steps, state

    w = tg.Parameter(0)
    tg.jit_step(lambda: w * 1, Slowing([w], 1)).run(steps=6)
    assert w.item() == -(2 - 2**-5)


# Arguments mean what they mean to the plain function.

TABLE = pd.DataFrame({"a": [1.0, 3.0], "b": [10.0, 30.0]})
SERIES = pd.Series([1.0, 2.0, 6.0])


@pytest.mark.parametrize(
    ("f", "calls"),
    [
        (lambda a, b: len(a + b), [([1], [2]), ([1, 2], [3])]),
        (lambda a: a * 2, [([1.0, 2.0],), ([3.0, 4.0],)]),
        (lambda n: 10**-n, [(2,), (3,)]),
        (lambda n: 10**-n, [(0,), (2,)]),
        (lambda n: float(1) * (n * n), [(2,), (2**40,)]),
        (lambda n: isinstance(n, int), [(2,), (2.0,)]),
        (lambda n: n if isinstance(n, int) else n * n, [(1,), (3,)]),
        (lambda d: d - d.mean(), [(TABLE,), (TABLE * 2,)]),
        (lambda d, x: x * d["a"], [(TABLE, X), (TABLE.set_axis(["b", "a"], axis=1), X)]),
        (lambda s: s.std(), [(SERIES,), (SERIES * 2,)]),
        (lambda s: s.sum(), [(SERIES,), (SERIES.where(SERIES > 1),)]),
        (lambda a, b: a + b, [(SERIES, SERIES), (SERIES, SERIES[::-1])]),
        (lambda x, shape: x.reshape(shape), [(X, (1, 2)), (X, (2, 1))]),
    ],
)
def test_arguments_keep_their_meaning(f, calls):
    compiled = tg.jit(f)
    for args in calls:
        for _ in range(3):
            np.testing.assert_array_equal(compiled(*args), np.asarray(f(*args)), strict=True)


def test_an_array_that_is_told_from_a_tensor_or_changed_in_place():
    def doubled(x):
        x *= 2
        return x

    def summed(x):
        total = 0
        for item in x if isinstance(x, tg.Tensor) else tg.Tensor(x):
            total += item
        return total

    with pytest.raises(tg.TraceError, match="cannot change an array"):
        tg.jit(doubled)(X)
    with pytest.raises(tg.TraceError, match="isinstance"):
        tg.jit(lambda x: x if isinstance(x, np.ndarray) else -x)(X)
    assert settled(summed, X)(X) == 3


def test_subclasses_of_tensors_and_ops():
    class Scaled(tg.Parameter):
        k = 1

    class Gain(tg.Op):
        def __init__(self):
            super().__init__("gain", lambda x: x * self.k, None)
            self.k = 1

    w, gain = Scaled(1), Gain()
    f = settled(lambda x: gain(x) * w * w.k, X, backend="native")
    w.k = 2
    assert f(X)[0] == f(X)[0] == 2
    gain.k = 3
    assert f(X)[0] == 6


def test_numbers_lists_and_tables_that_only_go_into_ops_need_no_new_trace(backend):
    net = nn.Linear(2, 1)

    def loss(table, y, labels, weight, t):
        error = nn.mse(net(table)[:, 0], y) + nn.cross_entropy(net(table) * X[None], labels)
        return error * (1 - weight) * (t / 100)

    compiled = tg.jit(loss, backend=backend)
    for k in range(1, 6):
        args = (TABLE / k, TABLE["a"] + k, [k % 2, 0], 0.1 * k, k)
        assert compiled(*args) == pytest.approx(loss(*args).item())
    assert compiled.traces == 2


# Ordinary code stays compiled, and warnings are errors here.


class Mode(enum.Enum):
    FAST = 1


@dataclasses.dataclass(frozen=True)
class Frozen:
    gain: float
    folder: Path = Path("runs")


@functools.cache
def causal_mask(n):
    return np.tri(n)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.rng, self.created = np.random.default_rng(0), time.time()
        self.value, self.output = nn.Linear(2, 2), nn.Sequential(nn.Dropout(0.1), tg.tanh)
        self.history, self.depth, self.lazy = [], 3, None

    @tg.no_grad()
    def scale(self, x):
        return x.max()

    def forward(self, x):
        if self.lazy is None:
            self.lazy = np.ones(2)
        if x.ndim != 1:
            raise ValueError(f"{x.shape} is wrong")
        for _ in range(self.depth):
            x = self.output(self.value(x)) * self.lazy / math.sqrt(2)
        return x + self.scale(x)

    def save(self, path):
        Path(path).write_text(str(time.time()))


def test_ordinary_code_stays_compiled_and_quiet():
    net, config, pair, mode = Block(), Frozen(2.0), namedtuple("Pair", "a b")(1, 2), Mode.FAST
    inner = tg.jit(functools.partial(np.clip, min=-1, max=1))
    slope = tg.grad(lambda x: np.sin(x).sum())
    optimizer = optim.Adam(net.parameters())

    def loss(x):
        import math as maths

        y = net(x) @ causal_mask(2) * config.gain * pair.b + TABLE["a"] + inner(x) + slope(x)
        y = y * scipy.special.gamma(3) * maths.pi * (mode is Mode.FAST) * np.linalg.norm(X)
        return (y**2).sum() + sum((p**2).sum() for p in optimizer.params)

    step = tg.jit_step(loss, optimizer)
    for _ in range(40):
        net.history.append(step(X))
    assert step.traces <= 3  # one fills the caches


# State.


class Smoothing(nn.Module):
    def __init__(self, declare):
        self.w, self.mean, self.last = tg.Parameter(1.0), declare(0.0), declare(np.zeros(2))

    def forward(self, x):
        previous, self.last = self.last, x.detach()
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * (self.w * x).mean().detach()
        return ((self.w * x - self.mean - previous) ** 2).sum()


@pytest.mark.parametrize("declare", [nn.Buffer, tg.Tensor])
def test_a_modules_own_state(declare, backend):
    def train(compiled):
        net = Smoothing(declare)
        optimizer = optim.SGD(net.parameters(), 0.01)

        def eager(x):
            optimizer.zero_grad()
            (loss := net(tg.Tensor(x))).backward()
            optimizer.step()
            return loss.item()

        step = tg.jit_step(net, optimizer, backend=backend) if compiled else eager
        call = tg.jit(net, backend=backend) if compiled else lambda x: net(tg.Tensor(x)).item()
        seen = [step(X * k) for k in range(4)] + [call(X - k) for k in range(4)]
        seen.append(step.run(X, steps=30) if compiled else [step(X) for _ in range(30)][-1])
        net.mean = net.mean + 5.0
        seen += [step(X), eager(X), call(X)]
        if compiled and declare is nn.Buffer:
            assert (step.traces, call.traces) == (2, 2)
            assert net.state_dict()["mean"] == net.mean.item()
        net.eval()
        return [*seen, *(call(X * k) for k in range(4)), net.mean.item(), net.w.item()]

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert_allclose(train(True), train(False), rtol=1e-12)
    assert len(said) == (0 if declare is nn.Buffer else 2)


def test_a_failed_step_leaves_the_buffers_alone(backend):
    net = Smoothing(nn.Buffer)
    step = tg.jit_step(net, optim.SGD(net.parameters(), 0.01), backend=backend)
    for _ in range(3):
        before = net.state_dict()
        with pytest.raises(tg.NonFiniteError):
            step(X * np.inf)
        np.testing.assert_equal(net.state_dict(), before)
        step(X)


def test_a_buffer_that_is_also_held_elsewhere_or_starts_in_the_class(backend):
    class Counter(nn.Module):
        n = nn.Buffer(10.0)

        def forward(self):
            self.n += 1
            return self.n

    a, b = Counter(), Counter()
    a(), b()
    b.n = kept = a.n
    f = tg.jit(lambda: (a(), b(), b(), kept * 1), backend=backend)
    assert [f() for _ in range(5)] == [(12 + i, 12 + 2 * i, 13 + 2 * i, 11) for i in range(5)]
    g = tg.jit(Counter(), backend=backend)
    assert [g() for _ in range(5)] == [11, 12, 13, 14, 15]
    assert (f.traces, g.traces, Counter.n.item()) == (3, 3, 10)


def test_frozen_parameters_stay_frozen(backend):
    a, b = tg.Parameter(1), tg.Parameter(1)
    optimizer = optim.AdamW([a, b], 0.1)
    step = tg.jit_step(lambda: a * b, optimizer, backend=backend)
    step.run(steps=3)
    a.requires_grad, frozen_at, before = False, a.item(), b.item()
    step.run(steps=3)
    assert (a.item() == frozen_at, b.item() < before) == (True, True)
    a.requires_grad = True
    step()
    assert a.item() < frozen_at
