"""Marking by hand-worked examples. Each right number here was found without the engine."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.symbolic.intervals import accepted, fits, hull
from tinygrad_edu.teaching.marking import read_number


@pytest.fixture
def loss():
    """h = 6, e = 2, s = 4, L = 6. The gradients are s: 1, e: 4, y: -4, h: 4, x: 8, w: 12 + 1."""
    w, x, y = tg.Value(2, "w"), tg.Value(3, "x"), tg.Value(4, "y")
    e = ((w * x).named("h") - y).named("e")
    return (e**2).named("s") + w


def test_right_answers(loss):
    marks = tg.mark(loss, {"w": 13, "x": "16/2", "h": 4.0, "L": 1})
    assert marks.verdicts == dict.fromkeys(["L", "h", "w", "x"], "right")
    assert (marks.first_slip, marks.slips, marks.passed) == (None, {}, True)
    assert str(marks).endswith("All 4 are right.")


def test_later_steps_follow_from_a_slip(loss):
    marks = tg.mark(loss, {"w": -11, "x": -8, "h": -4, "y": 4, "e": -4, "s": 1})
    assert marks.verdicts == {"s": "right", "e": "wrong"} | dict.fromkeys("hywx", "follows")
    assert (marks.first_slip, marks.slips, bool(marks)) == ("e", {"e": "sign"}, False)


def test_a_second_slip_and_a_recovery(loss):
    marks = tg.mark(loss, {"e": 5, "h": 5, "w": 15, "x": 8})
    assert marks.verdicts == {"e": "wrong", "h": "follows", "w": "wrong", "x": "right"}
    assert marks.slips == {"e": "unknown", "w": "missing_path"}


@pytest.mark.parametrize(
    ("answers", "slips"),
    [
        ({"w": 12}, {"w": "missing_path"}),
        ({"w": 1}, {"w": "missing_path"}),
        ({"x": 2}, {"x": "no_upstream"}),
        ({"y": 4}, {"y": "sign"}),
        ({"w": -11}, {"w": "sign"}),
        ({"w": 14}, {"w": "unknown"}),
        ({"w": np.nan}, {"w": "unknown"}),
        ({"L": 6}, {"L": "unknown"}),
    ],
)
def test_kinds(loss, answers, slips):
    assert tg.mark(loss, answers).slips == slips


def test_hints_give_no_answer_unless_asked(loss):
    assert "13" not in (text := str(tg.mark(loss, {"w": 12})))
    assert "w is used 2 times, in L = s + w and h = w × x" in text
    assert "it should be 13" in str(tg.mark(loss, {"w": 12}, reveal=True))


def test_a_blank_is_wrong_but_spoils_nothing(loss):
    marks = tg.mark(loss, {"e": None, "h": ..., "x": 8})
    assert marks.verdicts == {"e": "wrong", "h": "wrong", "x": "right"}
    assert "no answer" in str(marks)


def test_nodes_are_known_by_the_users_variables_and_keep_their_grad():
    rate = tg.Value(3.0)
    square = rate * rate
    loss = 2 * square
    assert tg.mark(loss, {rate: 6, "square": 2, "loss": 1}).slips == {"rate": "missing_path"}
    assert rate.grad is None


X = np.array([[1.0, 2], [3, 5], [-1, 4]])
DZ = np.array([[1.0, 2], [3, 4], [5, 7]])


@pytest.fixture
def layer():
    weight, bias = tg.Parameter([[1, 2], [3, 4]], "W"), tg.Parameter([1, 2], "b")
    x = tg.Parameter(X, "x")
    return (((x @ weight + bias).named("z") * DZ).sum(1)).named("rows").mean()


@pytest.mark.parametrize(
    ("name", "answer", "kind"),
    [
        ("W", X.T @ DZ / 3, None),
        ("W", np.round(X.T @ DZ / 3, 3).tolist(), None),
        ("b", [[3, 4.33]], None),
        ("rows", "1/3", None),
        ("W", X.T @ DZ, "mean"),
        ("W", DZ.T @ X / 3, "transposed"),
        ("x", DZ @ [[1, 2], [3, 4]] / 3, "transposed"),
        ("z", DZ.T / 3, "transposed"),
        ("b", DZ / 3, "broadcast"),
        ("b", DZ[0] / 3, "broadcast"),
        ("b", DZ.mean(0) / 3, "broadcast"),
        ("b", [1, 2, 3], "unknown"),
        ("b", [3, 4.5], "unknown"),
    ],
)
def test_arrays(layer, name, answer, kind):
    marks = tg.mark(layer, {name: answer})
    assert marks.slips.get(name) == kind
    assert name in str(marks)


def test_a_wrong_shape_is_carried_through():
    a = tg.Parameter(2.0)
    b = 3 * a
    loss = (b * np.array([1.0, 2, 4])).sum()
    marks = tg.mark(loss, {b: [1, 2, 4], a: [3, 6, 12]})
    assert (marks.verdicts, marks.slips) == ({"b": "wrong", "a": "follows"}, {"b": "broadcast"})


def test_a_sum_divided_by_n_is_a_mean():
    a, b = tg.Value(2), tg.Value(5)
    assert tg.mark((a * a + b * b) / 2, {b: 10}).slips == {"b": "mean"}


def test_rounding_is_fair_but_not_blind():
    z = tg.Value(3.0)
    loss = z.tanh()  # 0.99505, so the slope is 0.009866, or 0.009975 from 0.995
    for answer in (0.00987, 0.009975, 0.01):
        assert tg.mark(loss, {z: answer}).passed
    for answer in (0.0, -0.00987, 0.02):
        assert not tg.mark(loss, {z: answer}).passed
    assert not tg.mark(124 * z, {z: 125}).passed
    assert not tg.mark(1e-6 * z, {z: 0}).passed
    assert "close" in str(tg.mark(z.exp(), {z: 20.5}))


def test_a_net_with_dropout_a_log_loss_and_a_users_op():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    tg.seed(0)
    net = tg.nn.Sequential(tg.nn.Linear(2, 4), tg.nn.Dropout(0.5), cube, tg.nn.Linear(4, 1))
    loss = tg.nn.binary_cross_entropy(net(X / 4).sigmoid(), [[0], [1], [1]])
    loss.backward()
    marks = tg.mark(loss, {p: 3 * p.grad for p in net.parameters()})
    assert list(marks.slips.values()) == ["mean"] * 4
    assert tg.mark(loss, {p: p.grad.round(3) for p in net.parameters()}).passed


def test_mistakes_in_the_call(loss):
    w, data = tg.Value(1), tg.Tensor(2, name="data")
    for arguments, message in [
        ((loss, {"q": 1}), "No node is called 'q'. There are 'w', 'x'"),
        ((loss, {w: 1}), "w is not part of this loss"),
        ((loss, {}), "nothing to mark"),
        ((loss, {"w": "twelve"}), "Give a number"),
        ((loss, {"L": 1, loss: 1}), "two answers"),
        ((w * data, {"data": 1}), "No gradient reaches 'data'"),
        ((w * [1, 2], {w: 1}), "Take its sum"),
        ((data, {data: 1}), "no gradients"),
    ]:
        with pytest.raises(ValueError, match=message):
            tg.mark(*arguments)


def test_numbers_as_they_are_written():
    for text in ["-1.5", "−1,5", " -3/2", "3 / -2", "-1 1/2", "- 1.5", "-15e-1", "-0,75/0,5"]:
        assert read_number(text) == -1.5
    for text in ["", "1/0", "1 2", "1,2,3", "nan", "2+2", "1.5x"]:
        assert read_number(text) is None


def test_gradients_follow_from_a_slip_in_the_forward_pass(loss):
    values = {"h": 5, "e": 1, "s": 1, "L": None}
    marks = tg.mark(loss, {"s": 1, "e": 2, "y": 2, "x": 4, "w": 7}, values=values)
    assert marks.value_verdicts == {"h": "wrong", "e": "follows", "s": "follows", "L": "wrong"}
    assert marks.verdicts == {"s": "right", "y": "wrong"} | dict.fromkeys("ewx", "follows")
    assert (marks.first_slip, marks.slips) == ("h", {"y": "sign"})
    assert "Work out h = w × x again." in str(marks)
    assert tg.mark(loss, {}, values={"h": 6, loss: 6}).passed


def test_both_uses_in_a_square_are_one_forgotten_path():
    w = tg.Value(5)
    assert tg.mark(w * w + 3 * w, {w: 3}).slips == {"w": "missing_path"}


def test_more_digits_never_cost_a_mark():
    w = tg.Value(0.3)
    loss = w.sin() + w / 5000  # the slope is 0.955536
    for answer in (0.96, 0.955, 0.956, 0.9555, 0.95534, 0.955536):
        assert tg.mark(loss, {w: answer}).passed


def test_a_mean_far_behind_the_answer():
    w = tg.Value(0.5)
    loss = sum(w * x + 1 for x in range(30)) / 30
    assert tg.mark(loss, {w: sum(range(30))}).slips == {"w": "mean"}


@pytest.mark.parametrize(
    ("at", "written", "verdict"),
    [(5, 0.993, "right"), (6, 0.998, "right"), (-5, 0.00669, "right"), (2, 0.8, "follows")],
)
def test_a_sigmoids_slope_is_taken_from_the_value_that_was_written(at, written, verdict):
    z = tg.Value(at)
    s = tg.sigmoid(z)
    slope = float(f"{3 * written * (1 - written):.3g}")
    assert tg.mark(3 * s, {s: 3, z: slope}, values={s: written}).verdicts["z"] == verdict


def test_a_list_may_hold_fractions():
    w = tg.Parameter([[1, 2]])
    assert tg.mark((w**2).sum() / 6, {w: [["1/3", "2/3"]]}).passed


@pytest.mark.parametrize("answer", [0, 12, 618, 2472, -1236, 1240, 1235, 1236.3, 1236])
def test_a_whole_number_is_never_rounded_away(answer):
    w, x = tg.Value(12), tg.Value(103)
    assert tg.mark((w * x - 1230) ** 2, {w: answer}).passed == (answer == 1236)


def test_an_answer_stands_for_its_own_digits():
    w = tg.Value(1)
    for truth, right, wrong in [
        (1236.4, [1240, 1236, 1236.4], [1200, 1250]),
        (2 / 3, [0.67, 0.666, 0.667, "2/3"], [1, 0.7, 0.66, 0.664]),
        (0.00234, [0.002, 0.0023], [0, 0.003, 0.0025]),
    ]:
        assert [x for x in right + wrong if tg.mark(truth * w, {w: x}).passed] == right


def test_a_page_accepts_just_what_fits():
    for ends in [(0.125,), (1236,), (0,), (-0.9962, -0.9951), (0.0013, 0.0014), (1236.4,)]:
        allowed = hull(*map(np.float64, ends))
        near = {round(ends[0] * k / 200, places) for k in range(150, 250) for places in range(6)}
        spans = accepted(allowed)
        for x in near - {0}:
            assert any(a <= x <= b for a, b in spans) == fits(np.float64(x), allowed), (ends, x)


def test_zeros_have_no_cause(loss):
    assert set(tg.mark(loss, dict.fromkeys("sehwxy", 0)).slips.values()) == {"unknown"}
    assert tg.mark(loss, {"w": 0}).slips == {"w": "unknown"}


def test_a_right_answer_after_a_slip_is_right():
    z = tg.Value(0.5)
    a = tg.tanh(z)
    b = a + 100
    marks = tg.mark(b * b, {b: 201}, values={a: 0.48, b: 100.48})
    assert (marks.value_verdicts, marks.verdicts) == ({"a": "wrong", "b": "right"}, {"b": "right"})


def test_a_slope_may_come_from_the_inputs_or_from_a_wrong_output():
    a, b = tg.Value(6), tg.Value(2)
    q = a / b
    for answer, verdict in [(8 * -6 / 4, "follows"), (8 * -4 / 2, "follows"), (-14, "wrong")]:
        assert tg.mark(q**2, {q: 8, b: answer}, values={q: 4}).verdicts["b"] == verdict


def test_an_empty_box_in_a_matrix(layer):
    marks = tg.mark(layer, {"b": [3, None], "W": X.T @ DZ / 3}, values={"rows": [None, 1, 2]})
    assert (marks.slips, marks.verdicts["W"]) == ({"b": "empty"}, "right")
    assert str(marks).count("A box is empty") == 2 and "slope" not in str(marks)


def test_a_relu_that_is_off_and_a_lost_exponent_are_named():
    w, v = tg.Value(-2), tg.Parameter([3, -1])
    assert tg.mark(5 * tg.relu(3 * w), {w: 15}).slips == {"w": "relu_off"}
    assert tg.mark(tg.relu(v) @ [4, 5], {v: [4, 5]}).slips == {"v": "relu_off"}
    assert tg.mark((3 * w - 1) ** 2, {w: -21}).slips == {"w": "exponent"}
    assert tg.mark(w**3, {w: 4}).slips == {"w": "exponent"}
    assert tg.mark(np.square(v).sum(), {v: [3, -1]}).slips == {"v": "exponent"}


def test_a_softmax_by_hand():
    z = tg.Parameter([1, 2, 0.5])
    p = tg.softmax(z)  # 0.2312, 0.6285 and 0.1402
    loss = -tg.log(p[1])
    assert tg.mark(loss, {z: [0.231, -0.371, 0.14]}, values={p: [0.231, 0.629, 0.14]}).passed
    assert not tg.mark(loss, {z: [0.231, -0.39, 0.14]}).passed


def test_a_deep_net_leaves_no_room_for_a_wrong_answer():
    tg.seed(0)
    net = tg.nn.MLP([2, 20, 20, 20, 1], "tanh")
    loss = (net(X) ** 2).mean()
    loss.backward()
    assert tg.mark(loss, {p: p.grad.astype("float32") for p in net.parameters()}).passed
    for p in net.parameters():
        assert not tg.mark(loss, {p: 1.05 * p.grad}).passed


def test_two_decimals_throughout_may_round_a_slope_too():
    a, b = tg.Value(3), tg.Value(3)
    q = a / b
    assert tg.mark((q + 2) ** 2, {q: 6, a: 1.98, b: -2}, values={q: 1}).passed
    assert not tg.mark((q + 2) ** 2, {a: 1.98}).passed
