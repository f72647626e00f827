"""Tensors take the names of the caller's variables."""

import collections
import cProfile
import pstats

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import ancestors
from tinygrad_edu.text import DefaultName
from tinygrad_edu.variable_names import names_of


def names_in(program, **variables):
    """The names in the graph of `_`, as a script sees them."""
    scope = {"tg": tg, "nn": nn, "np": np, "P": tg.Parameter, "__name__": "script", **variables}
    scope |= {"names_of": names_of, "ancestors": ancestors}
    exec(f"{program}\n_names = names_of(ancestors(_))", scope)
    return list(scope["_names"].values())


OWN_CLASS = "class Net:\n def __init__(self): self.w, self.b = [P(1), P(2)], P(3)\n"
TABLE = """import pandas as pd
df = pd.DataFrame({'gaps': [pd.NA, 'a'], 'area': [1.0, 2.0], 'list price': [3, 4]})
"""
SLOTS = "import dataclasses; Theta = dataclasses.make_dataclass('Theta', ['W'], slots=True)\n"
PAIR = collections.namedtuple("Pair", "W b")


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("C, b = P(1), P(2); h = C * b; _ = h + 1", "C b h"),
        ("a = P(1, name='given'); _ = a * 2", "given"),
        ("a = P(1); again = a; _ = a * 2", "a"),
        ("Ws = [P(1), [P(2)]]; _ = Ws[0] * Ws[1][0]", "Ws[0] Ws[1][0]"),
        ("d = {'W1': P(1), 'a b': P(2)}; _ = d['W1'] * d['a b']", "W1 d['a b']"),
        ("d, e = {'W': P(1)}, {'W': P(2)}; _ = d['W'] * e['W']", "d.W e.W"),
        ("pair = PAIR(P(1), P(2)); _ = pair.W * pair.b", "W b"),
        (OWN_CLASS + "net = Net(); _ = net.w[1] * net.b", "w[1] b"),
        ("Ws = [P(1), P(2)]\nfor i, W in enumerate(Ws): pass\n_ = Ws[0] * W", "Ws[0] Ws[1]"),
        ("Ws = [P(1), P(2)]; p = Ws[1]; _ = Ws[0] * p", "Ws[0] Ws[1]"),
        ("for w in [P(1)]: _ = w * 2", "w"),
        ("X, other = np.eye(2), np.ones((2, 2)); w = P([1, 2]); _ = X @ w", "w X"),
        ("ys, ragged = [1, 2], [[1], 2]; _ = P(1) * ys", "ys"),
        (TABLE + "_ = P(1) * df['area'] * df['list price']", ""),
        ("x2 = np.ones(2); y = x2.copy(); _ = P(1) * y", "y"),
        ("x2 = np.ones(2); _ = P(1) * np.ones(2) * [1.0, 1.0]", ""),
        ("labels = [1, 2]; nothing = None; _ = P(1) * [1, 2]", ""),
        ("y = np.ones(2); _ = P(1) * y; y = np.ones(2)", ""),
        ("data = {'y': np.ones(2)}; _ = P(1) * data['y'] + data['y']", "y y"),
        ("X = np.ones((2, 3)); _ = nn.Linear(3, 1)(X)", "X"),
        (TABLE + "size = df['area']; _ = P(1) * size", "size"),
        ("import types; theta = types.SimpleNamespace(W=P(1)); _ = theta.W * 2", "W"),
        (SLOTS + "theta = Theta(P(1)); _ = theta.W * 2", "W"),
        ("_1 = P(1); Out = {1: _1}; _ = _1 * 2", ""),
        ("ring = [P(1)]; ring.append(ring); _ = ring[0] * 2", "ring[0]"),
        ("W = P(1, name=DefaultName('weight')); _ = W * 2", "W"),
        ("_ = P(1, name=DefaultName('weight')) * 2", ""),
    ],
)
def test_names(program, expected):
    assert " ".join(names_in(program, PAIR=PAIR, DefaultName=DefaultName)) == expected


def test_a_picture_takes_the_names_of_the_function_that_draws_and_of_its_caller():
    def show():
        hidden = scale * shift
        loss = hidden + offset
        return [box.lines[0].text for box in tg.draw(loss).scene.boxes]

    scale, shift, offset = tg.Value(1), tg.Value(2), tg.Value(3)
    assert show() == ["scale", "shift", "offset", "hidden = scale × shift", "L = hidden + offset"]


def test_a_name_that_is_made_up_is_none_of_the_users():
    x1, w = np.arange(100.0), tg.Value(2)
    assert tg.explain((w * x1.copy()).sum(), w).formula == "np.sum(x2)"


def test_a_helpers_argument_gives_way_to_the_callers_variable():
    def show(w):
        return names_of([w])[w]

    first_weight = tg.Value(1)
    assert show(first_weight) == "first_weight"


def test_names_reach_through_a_helper_in_another_file():
    helpers = {"__name__": "helpers", "names_of": names_of}
    exec("def show(*things): return list(names_of(things).values())", helpers)
    slope = tg.Value(1)
    assert helpers["show"](slope, tg.Value(2)) == ["slope"]


def test_a_huge_variable_is_not_read_to_its_end():
    def calls(size):
        with cProfile.Profile() as profile:
            assert names_in("w = [P(1)]; _ = w[0] * 2", rows=[0.5] * size) == ["w[0]"]
        return pstats.Stats(profile).total_calls

    assert calls(600_000) < 1.1 * calls(60_000)
