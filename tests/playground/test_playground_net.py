"""What the Net tab asks of Python, run here with no browser."""

import json
import re
from base64 import b64decode
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tinygrad_edu.nn.init import ACTIVATIONS
from tinygrad_edu.playground import net, net_advice, net_plots, net_wiring
from tinygrad_edu.playground.browser import answer
from tinygrad_edu.playground.datasets import DATASETS
from tinygrad_edu.playground.net_run import OPTIMIZERS
from tinygrad_edu.playground.one_weight import row_loss
from tinygrad_edu.training import trials

SETTINGS = {
    "net": "3, 2", "data": "moons", "activation": "tanh", "optimizer": "Adam", "rate": "0.03",
    "seed": "0", "standardise": "yes", "rows": "", "target": "", "noise": "0", "held-out": "20",
    "extra": "", "batch": "", "l1": "", "l2": "",
}  # fmt: skip
AWKWARD = "it's <b>\\\"\tkind\tprice\n" + "".join(
    f"{i * 7 % 11}\t{'abc'[i % 3]}\t{1000 + i * i}\n" for i in range(30)
)


def ask(tab, function, **arguments):
    reply = answer(json.dumps([tab, function, arguments]))
    return json.loads(reply, parse_constant=pytest.fail)  # a browser's JSON has no NaN


def shown(reply, selector, attribute):
    return next(values for *which, values in reply["changes"] if which == [selector, attribute])


def pictures(pixels, side):
    return np.frombuffer(b64decode(pixels), np.uint8).reshape(-1, side, side, 4).astype(int)


def tints(pixels, side):
    """Blue counts as positive, and orange as negative."""
    red, _, blue, opacity = np.moveaxis(pictures(pixels, side), -1, 0)
    return np.sign(blue - red) * opacity / 255


@pytest.mark.parametrize(
    "changes",
    [
        *({"data": name} for name in DATASETS),
        *({"optimizer": name, "seed": "7"} for name in OPTIMIZERS),
        {"net": "", "data": "wave", "activation": "none", "standardise": "no"},
        {"noise": "30", "held-out": "50", "batch": "32", "extra": "x1*x2,x1^2,sin(x2)"},
        {"data": "wave", "noise": "10", "held-out": "0", "extra": "sin(x1),x2^2", "l1": "0.01"},
        {"data": "spirals", "l1": "0.001", "l2": "0.002", "batch": "100"},
        {"data": "pasted", "rows": AWKWARD},
        {"data": "pasted", "rows": AWKWARD, "target": "kind"},
    ],
    ids=lambda changes: " ".join(changes.values())[:30],
)
def test_the_script_trains_the_same_net(changes):
    net.start(SETTINGS | changes)
    for epochs in (1, 9, 20):
        net.current.advance(epochs)
    script = {}
    exec(net.script()["text"], script)
    history, run = script["history"], net.current.loop.history
    assert len(history.loss) == 30 and history.loss[-1] < history.loss[0]
    assert_allclose(run.loss, history.loss, rtol=1e-10)
    assert_allclose(run.validation_loss, history.validation_loss, rtol=1e-10)
    assert run.best_epoch == history.best_epoch
    for name, value in script["model"].state_dict().items():
        assert_allclose(net.current.model.state_dict()[name], value, rtol=1e-9, atol=1e-12)
    for view in ("weights", "gradients", "point"):
        assert net.frame(view=view)["epoch"] == 30


def test_a_rate_that_is_too_large_diverges_and_is_named():
    changes = {"net": "", "data": "heights", "optimizer": "SGD", "standardise": "no"}
    net.start(SETTINGS | changes | {"rate": "0.035"})
    net.current.advance(1000)
    assert net.frame()["diverged"]
    assert "0.035 is above 0.03119" in net.examine()["html"]


@pytest.mark.parametrize("rate", ["1e6", "1e300"])
@pytest.mark.parametrize("data", ["wave", "spirals"])
def test_a_run_that_overflows_can_still_be_looked_at(data, rate):
    changes = {"data": data, "optimizer": "SGD", "activation": "leaky_relu", "rate": rate}
    ask("net", "start", settings=SETTINGS | changes)
    views = ["weights", "gradients", "point"] * 3
    replies = [ask("net", "frame", epochs=1, view=view, stage=5) for view in views]
    replies += [ask("net", "examine"), ask("net", "derive", weight="w0_0_0", point=0)]
    assert [reply["error"] for reply in replies if "error" in reply] == []
    assert "too large" in replies[-2]["html"]


@pytest.mark.parametrize(
    "changes",
    [
        *({"activation": name} for name in ACTIVATIONS),
        {"data": "spirals"},
        {"data": "wave", "net": "2, 1, 2", "activation": "none"},
        {"data": "heights", "net": ""},
    ],
    ids=str,
)
def test_each_weights_derivation_agrees_with_nudging_the_real_net(changes):
    figure = net.start(SETTINGS | changes)["wiring"]
    net.current.advance(3)
    run = net.current.loop.history
    keys = re.findall(r'id="([wb]\d[\d_]*)"', figure)
    assert len(keys) == sum(p.size for p in net.current.model.parameters())
    for key in keys:
        k, *source, j = map(int, key[1:].split("_"))
        name = f"layers.{k}.{'weight' if source else 'bias'}"
        nudged = []
        for nudge in (1e-6, -1e-6):
            value = run.objective.state()[name].copy()
            value[*source, j] += nudge
            nudged.append(run.objective.mean_loss(run.rows.take([4]), {name: value}))
        loss, weight = row_loss(run, 4, k, j, *source)
        loss.backward()
        assert_allclose(loss.item(), np.mean(nudged), rtol=1e-8)
        assert_allclose(weight.grad, (nudged[0] - nudged[1]) / 2e-6, atol=1e-7)
    assert "The derivative of L with respect to" in net.derive(keys[0], 5)["text"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"net": "8, 0"}, "not '0'"),
        ({"net": "8, many"}, "not 'many'"),
        ({"net": "-8"}, "not '-8'"),
        ({"net": "2 " * 12}, "12 hidden layers"),
        ({"rate": "-1"}, "learning rate"),
        ({"rate": "nan"}, "learning rate"),
        ({"seed": "1.5"}, "seed"),
        ({"batch": "0"}, "batch size is a whole number"),
        ({"l2": "-1"}, "L2 is a number"),
        ({"l1": "nan"}, "L1 is a number"),
        ({"data": "drawn"}, "to draw points"),
        ({"data": "drawn", "rows": "x1\tx2\tclass\n0\t1\tA\n1\t0\tA"}, "two classes"),
        ({"data": "pasted", "rows": "a,b\n1,2\n-1,3\n1,5", "extra": "x1^2"}, "a² never changes"),
    ],
)
def test_a_bad_setting_is_named(changes, cause):
    assert cause in ask("net", "start", settings=SETTINGS | changes)["error"]


def test_a_columns_name_stays_text():
    reply = net.start(SETTINGS | {"data": "pasted", "rows": AWKWARD, "standardise": "no"})
    html = reply["wiring"] + reply["key"] + str(net.frame()["changes"])
    assert "&lt;b&gt;" in html and "<b>" not in html
    net.start(SETTINGS | {"data": "pasted", "rows": "<b>,<i>\n1,2\n2,5\n3,6", "net": ""})
    assert not re.search("<[bi]>", str(net.frame()["changes"]))


def test_the_maps_are_the_neurons_and_agree_with_the_colours_of_the_classes():
    net.start(SETTINGS | {"data": "blobs", "standardise": "no", "net": "3"})
    net.current.advance(60)
    reply, x = net.frame(), net.current.table.x
    maps, (shading,) = tints(reply["maps"], 24), tints(reply["shading"], 72)
    low, size = x.min(0) - 0.06 * np.ptp(x, axis=0), 1.12 * np.ptp(x, axis=0)
    layer = net.current.model[0]
    for down, across in [(0, 0), (5, 17), (20, 9)]:
        place = low + size * [across + 0.5, 23.5 - down] / 24
        expected = np.tanh(place @ layer.weight.value + layer.bias.value)
        assert_allclose(maps[2:5, down, across], 0.8 * expected, atol=0.005)
    # Class B lies up and to the right. There the output, the shading and the dots are all blue.
    assert maps[-1, 0, -1] > 0.7 and shading[0, -1] > 0.4
    assert maps[-1, -1, 0] < -0.7 and shading[-1, 0] < -0.4
    assert abs(shading).min() < 0.05  # where it is unsure
    assert re.search(r'#2f8be0"[^>]*>B<', net_plots.key(net.current))


def slopes(run, rows, name):
    """By nudging."""
    found = np.zeros_like(value := run.objective.state()[name])
    for index in np.ndindex(value.shape):
        for nudge in (1e-6, -1e-6):
            nudged = value.copy()
            nudged[index] += nudge
            found[index] += run.objective.mean_loss(rows, {name: nudged}) / (2 * nudge)
    return found


@pytest.mark.parametrize("data", ["moons", "spirals", "wave"])
def test_the_gradients_and_a_points_errors_agree_with_nudging(data):
    net.start(SETTINGS | {"data": data})
    net.current.advance(5)
    run = net.current.loop.history
    wanted = np.hstack([slopes(run, run.rows, f"layers.{k}.weight").ravel() for k in range(3)])
    lines = np.hstack([each.ravel() for each in net_wiring.of_gradients(net.current).lines])
    assert_allclose(lines * abs(lines), wanted / abs(wanted).max(), atol=1e-6)

    def texts(stage):
        return shown(net.frame(view="point", point=7, stage=stage), ".square", "data-text")

    inputs, layer = run.rows.x[7], net.current.model[0]
    values = np.r_[inputs, np.tanh(inputs @ layer.weight.value + layer.bias.value)]
    assert_allclose([float(text) for text in texts(1) if text], values, rtol=0.34)
    errors = np.hstack([slopes(run, run.rows.take([7]), f"layers.{k}.bias") for k in range(3)])
    assert_allclose([*map(float, texts(6))], np.r_[inputs, errors], rtol=0.34)  # of one digit


def test_a_click_finds_the_point_under_it():
    net.start(SETTINGS)
    x = net.current.table.x
    shares = (x - x.min(0)) / np.ptp(x, axis=0) / 1.12 + 0.06 / 1.12
    for point, (across, up) in enumerate(shares[net.current.is_trained][:10]):
        assert net.nearest(across, 1 - up) == {"point": point}


def test_a_curve_has_enough_points_to_show_a_wiggle():
    net.start(SETTINGS | {"data": "wave"})
    curve = re.search(
        r'<path d="([^"]*)"[^>]*class="trace line"', net_plots.fit(net.current, None)[0]
    )
    assert curve[1].count(",") >= 300


def example(title):
    page = Path(net.__file__).with_name("static").joinpath("net.html").read_text("utf-8")
    link = re.search(f'value="([^"]*)">{title}<', page)[1]
    return SETTINGS | dict(parse_qsl(link, keep_blank_values=True))


@pytest.mark.parametrize(
    ("title", "kind", "words", "button"),
    [
        ("A rate that is too large", "rate_too_large", "0.035 is above", "Learning rate to 0.1"),
        ("One neuron cannot do XOR", "underfitting", "more to learn", "Hidden layers to 8, 8"),
        ("Overfitting", "overfitting", "on the held-out ones", "L2 to"),
        ("Fading gradients", "vanishing_gradients", "the output to layer 1", "Activation to tanh"),
        ("Dead ReLUs", "dead_relu", "8 of 8 in layer 2", "Learning rate to"),
    ],
)
@pytest.mark.parametrize(
    "later", [[333], pytest.param([200, 400, 1600, 6400], marks=pytest.mark.slow)], ids=str
)
def test_an_example_shows_its_lesson_by_epoch_100_and_from_then_on(
    title, kind, words, button, later, monkeypatch
):
    monkeypatch.setattr(trials, "MOST_WORK", 6_000_000)  # as in a browser
    monkeypatch.setattr(net_advice, "TRIAL_SECONDS", np.inf)
    net.start(example(title))
    while not (reply := net.frame(1000))["due"]:
        pass
    advice = net.examine()
    assert reply["epoch"] <= 100 and kind in net.adviser.kinds
    assert words in advice["html"] and button in advice["button"]
    assert not re.search(r"layers\.|validation|\w=|\bX\b", advice["html"])
    assert ("dead" in shown(reply, ".square", "data-text")) == (kind == "dead_relu")
    for epoch in [] if reply["diverged"] else later:
        net.current.advance(epoch - net.current.loop.history.kept_epoch)
        assert net.examine() == {}  # it has nothing new to say

    promised, epoch = re.search(r"loss is (\S+) at epoch (\d+):$", advice["html"]).groups()
    net.start(example(title) | advice["changes"])
    net.current.advance(int(epoch))
    run = net.current.loop.history
    loss = run.validation_loss[-1] if kind == "overfitting" else run.final_loss
    assert f"{loss:.3g}" == promised


@pytest.mark.parametrize("data", DATASETS)
def test_a_sound_run_is_offered_no_remedy(data):
    net.start(SETTINGS | {"net": "8, 8", "data": data})
    net.current.advance(200)
    doubt = " But with no points held out, this cannot tell learning from memorising."
    assert net.examine() == {"html": "Found nothing wrong." + doubt * (data == "heights")}


def test_a_diagnosis_leaves_the_shuffling_as_it_was():
    losses = []
    for looks in (False, True):
        net.start(SETTINGS | {"net": "", "data": "xor", "batch": "80"})
        net.current.advance(20)
        assert not looks or net.examine()["button"]
        net.current.advance(5)
        losses.append(net.current.loop.history.loss)
    assert losses[0] == losses[1]


@pytest.mark.parametrize("pens", ["AB", "AC", "BC", "ABC"])
def test_a_drawn_class_keeps_the_colour_of_its_pen(pens):
    rows = "".join(
        f"\n{i / 10 + k:.2f}\t{i / 9:.2f}\t{pen}" for k, pen in enumerate(pens) for i in range(4)
    )
    key = net.start(SETTINGS | {"data": "drawn", "rows": f"x1\tx2\tclass{rows}"})["key"]
    net.current.advance(100)
    reply = net.frame()
    wanted = [{"A": "ee8433", "B": "2f8be0", "C": "009e73"}[pen] for pen in pens]
    for marks in (key, net_plots.fit(net.current, None)[0]):
        assert [*dict.fromkeys(re.findall(r"#(\w{6})", marks.lower()))] == wanted
    left, right = pictures(reply["shading"], 72)[0, 36, [0, -1], :3].tolist()
    assert [bytes(left).hex(), bytes(right).hex()] == [wanted[0], wanted[-1]]
    assert bytes(pictures(reply["maps"], 24)[-1, 12, -1, :3].tolist()).hex() == wanted[-1]


@pytest.mark.parametrize("standardise", ["yes", "no"])
def test_the_formula_is_in_the_datas_units_and_all_else_says_if_it_is_standardised(standardise):
    net.start(SETTINGS | {"data": "heights", "net": "", "standardise": standardise})
    (story,) = shown(net.frame(), "#story", "html")
    slope, sign, size = re.search(r"= (\S+) × height \(ft\) (.) (\S+)\.$", story).groups()
    by_formula = 6 * float(slope) + float(sign.replace("−", "-") + size)
    assert by_formula == pytest.approx(net.current.predict(np.array([[6]])).item(), rel=2e-3)
    texts = shown(net.frame(view="point", stage=2), "#story", "html")
    for text in [*texts, net_plots.loss(net.current)[0], net.derive("w0_0_0", 0)["gist"]]:
        assert ("standardised" in text) == (standardise == "yes")


@pytest.mark.parametrize("key", ["w0_0_0", "w0_1_2", "w2_1_0", "b1_1"])
@pytest.mark.parametrize("l2", ["0", "5"])
def test_a_weight_moves_the_way_that_its_sentence_says(key, l2):
    net.start(SETTINGS | {"optimizer": "SGD", "rate": "1", "l2": l2})
    before = net.derive(key, 0)["gist"]
    net.current.advance(1)
    old, new = (float(text.split()[5]) for text in (before, net.derive(key, 0)["gist"]))
    assert old != new and ("lowers it" if new < old else "raises it") in before


def test_the_cure_for_overfitting_is_not_then_called_a_fault():
    for l2 in ("0.003", "0.03"):
        net.start(example("Overfitting") | {"l2": l2})
        net.current.advance(400)
        assert "more to learn" not in net.examine()["html"]
