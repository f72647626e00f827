"""The code that the tour shows is the code that runs, and its plain pass agrees with the engine."""

import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.engine import backpropagate
from tinygrad_edu.engine.backward import ancestors, backward_pass, pass_back, unbroadcast

TOUR = (Path(__file__).parents[2] / "docs" / "engine.md").read_text("utf-8")
STEPS = [np.add, np.subtract, np.multiply, np.hypot, lambda a, b: a / (1 + b**2)]
STEPS += [lambda a, b, f=f: f(a) for f in (tg.tanh, tg.sigmoid, tg.relu, tg.sin, tg.negative)]


@pytest.mark.parametrize("seed", range(20))
def test_they_agree_on_random_graphs(seed):
    scope = {}
    exec(re.search(r"```python\n(.*?)```", TOUR, re.DOTALL)[1], scope)
    rng = np.random.default_rng(seed)
    nodes = [tg.Value(x) for x in rng.normal(size=3)]
    for _ in range(15):
        a, b = (nodes[i] for i in rng.integers(len(nodes), size=2))
        nodes.append(STEPS[rng.integers(len(STEPS))](a, b))
    loss = sum(nodes[3:])
    loss.backward()
    for found in (scope["plain_backward"](loss), backward_pass(ancestors(loss), np.float64(1))):
        np.testing.assert_allclose([found.get(x, 0) for x in nodes], [x.grad or 0 for x in nodes])


NAMED = {
    "Tensor.__mul__": tg.Tensor.__mul__,
    "Op.__call__": tg.Op.__call__,
    "Tensor._record": tg.Tensor._record,
    "Op.evaluate": tg.Op.evaluate,
    "Tensor.backward": tg.Tensor.backward,
    "ancestors": ancestors,
    "backward_pass": backward_pass,
    "pass_back": pass_back,
    "Op.differentiate": tg.Op.differentiate,
    "unbroadcast": unbroadcast,
}
CODES = {function.__code__: name for name, function in NAMED.items()}
LINK = ("backward_pass", "pass_back", "Op.differentiate")
cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2, elementwise=True)


def followed(action):
    """For each call of a function that the tour names: those on the stack, and its arguments."""
    calls = []

    def hook(frame, event, _):
        if event == "call" and frame.f_code in CODES:
            arguments, stack = dict(frame.f_locals), []
            while frame:
                stack += [CODES[frame.f_code]] if frame.f_code in CODES else []
                frame = frame.f_back
            calls.append((tuple(stack[::-1]), arguments))

    before = sys.getprofile()
    sys.setprofile(hook)
    try:
        action()
    finally:
        sys.setprofile(before)
    return calls


def ops_seen(calls, *path):
    """The op of each call that was reached through these functions, and no others."""
    return [arguments["self"].name for stack, arguments in calls if stack == path]


def test_the_tour_names_these_functions_and_quotes_them_truly():
    assert [name for name in NAMED if f"`{name}`" not in TOUR] == []
    quotes = re.findall(r"```py\n(.*?)```", TOUR, re.DOTALL)
    source = "".join(map(inspect.getsource, NAMED.values()))
    lines = [line.strip() for quote in quotes for line in quote.splitlines()]
    assert lines and [line for line in lines if line not in source] == []


@pytest.mark.parametrize("x", [tg.Value(3), tg.Parameter([3.0])])
def test_x_times_x_takes_the_path_of_the_tour(x):
    assert [stack for stack, _ in followed(lambda: (x * x).backward())] == [
        ("Tensor.__mul__",),
        ("Tensor.__mul__", "Tensor._record"),
        ("Tensor.__mul__", "Tensor._record", "Op.evaluate"),
        ("Tensor.backward",),
        ("Tensor.backward", "ancestors"),
        ("Tensor.backward", "backward_pass"),
        *[("Tensor.backward", *LINK[:2]), ("Tensor.backward", *LINK)] * 2,
    ]
    assert x.grad == 6


def test_a_logistic_neuron_takes_it():
    x, y = np.array([-1.0, 2.0, 40.0]), np.array([0, 1, 0])
    w, b = tg.Value(1), tg.Value(0)
    calls = followed(lambda: tg.nn.binary_cross_entropy(tg.sigmoid(w * x + b), y).backward())
    assert ops_seen(calls, "Op.__call__", "Tensor._record", "Op.evaluate")[0] == "sigmoid"
    # The loss and the sigmoid go back as one link, whose rule is p - y.
    assert ops_seen(calls, "Tensor.backward", *LINK) == [
        "mean", "log_loss_of_sigmoid", "log_loss_of_logit", "add", "add", "multiply",
    ]  # fmt: skip
    assert sum(stack[-2:] == ("pass_back", "unbroadcast") for stack, _ in calls) == 2
    errors = 1 / (1 + np.exp(-x)) - y
    np.testing.assert_allclose([w.grad, b.grad], [np.mean(errors * x), np.mean(errors)])


def test_a_users_op_takes_it():
    x = tg.Value(2)
    calls = followed(lambda: cube(x).backward())
    assert ops_seen(calls, "Op.__call__", "Tensor._record", "Op.evaluate") == ["cube"]
    assert ops_seen(calls, "Tensor.backward", *LINK) == ["cube"]
    assert x.grad == 12


@pytest.mark.parametrize(
    "f, rules",
    [
        (lambda x: tg.where(x > 0, x * 2, 0).sum(), ["sum", "where", "multiply"]),
        (lambda x: cube(x * 2).sum(), ["sum", "cube", "multiply"]),
    ],
)
@pytest.mark.parametrize(
    "way",
    [
        lambda loss, x: tg.gradients(loss, [x]),
        lambda loss, x: backpropagate(loss, np.float64(1)),
        lambda loss, x: backpropagate(loss, np.float64(1), report=lambda step: None),
    ],
)
def test_every_kind_of_pass_takes_it(f, rules, way):
    x = tg.Parameter([-1, 2])
    loss = f(x)
    assert ops_seen(followed(lambda: way(loss, x)), *LINK) == rules


@pytest.mark.parametrize("step, together", [(1, "identity"), (-1, "index")])
def test_a_loop_over_rows_takes_it_with_the_rows_as_one_link(step, together):
    h = 2 * tg.Parameter(np.ones((20, 2)))
    loss = tg.stack([h[i] for i in range(20)[::step]]).sum()
    seen = ops_seen(followed(loss.backward), "Tensor.backward", *LINK)
    assert seen == ["sum", *["stack"] * 20, together, "multiply"]
