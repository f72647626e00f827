"""What the tabs ask of Python, run here with no browser."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tinygrad_edu.nn.init import ACTIVATIONS
from tinygrad_edu.playground import code, net
from tinygrad_edu.playground.browser import answer
from tinygrad_edu.playground.datasets import DATASETS
from tinygrad_edu.playground.one_weight import row_loss

SETTINGS = {
    "net": "3, 2", "data": "moons", "activation": "tanh", "optimizer": "Adam", "rate": "0.03",
    "seed": "0", "standardise": "yes", "rows": "", "target": "",
}  # fmt: skip
AWKWARD = "it's <b>\\\"\tkind\tprice\n" + "".join(
    f"{i * 7 % 11}\t{'abc'[i % 3]}\t{1000 + i * i}\n" for i in range(30)
)


def ask(tab, function, **arguments):
    return json.loads(answer(json.dumps([tab, function, arguments])))


@pytest.mark.parametrize(
    "changes",
    [
        *({"data": name} for name in DATASETS),
        *({"optimizer": name, "seed": "7"} for name in net.OPTIMIZERS),
        {"net": "", "data": "wave", "activation": "none", "standardise": "no"},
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
    for name, value in script["model"].state_dict().items():
        assert_allclose(net.current.model.state_dict()[name], value, rtol=1e-9, atol=1e-12)
    assert len(net.current.frame()["figures"]) == 4


def test_a_rate_that_is_too_large_diverges_and_is_named():
    changes = {"net": "", "data": "heights", "optimizer": "SGD", "standardise": "no"}
    net.start(SETTINGS | changes | {"rate": "0.035"})
    net.current.advance(1000)
    assert net.train(1)["diverged"]
    assert "0.035 is above 0.03119" in net.examine()["html"]


@pytest.mark.parametrize("rate", ["1e6", "1e300"])
@pytest.mark.parametrize("data", ["wave", "spirals"])
def test_a_run_that_overflows_can_still_be_looked_at(data, rate):
    changes = {"data": data, "optimizer": "SGD", "activation": "leaky_relu", "rate": rate}
    ask("net", "start", settings=SETTINGS | changes)
    replies = [ask("net", "train", epochs=1) for _ in range(8)]
    replies += [ask("net", "examine"), ask("net", "derive", weight="w0_0_0", row=1)]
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
    net.start(SETTINGS | changes)
    net.current.advance(3)
    run = net.current.loop.history
    figure = net.current.frame()["figures"][1]
    keys = re.findall(r'class="([wb]\d[\d_]*)"', figure)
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
    ],
)
def test_a_bad_setting_is_named(changes, cause):
    assert cause in ask("net", "start", settings=SETTINGS | changes)["error"]


def test_a_columns_name_stays_text():
    reply = net.start(SETTINGS | {"data": "pasted", "rows": AWKWARD, "standardise": "no"})
    html = "".join(reply["figures"])
    assert "&lt;b&gt;" in html and "<b>" not in html


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(code, "scope", {"__name__": "__main__"})

    def run(source):
        sent = []
        code.run(lambda *output: sent.append(output), source, "cell 1")
        return sent

    return run


def test_a_cell_shows_its_last_value_and_each_picture_once(cell):
    assert cell("import tinygrad_edu as tg\nx = tg.Value(2)") == []
    assert cell("x.item() + 1") == [("text", "3.0"), ("text", "\n")]
    source = "tg.explore(x * x, 'a.html')\ntg.draw(x * x, 'b.svg')"
    assert [kind for kind, _ in cell(source)] == ["html", "svg"]
    assert [kind for kind, _ in cell("tg.explore(x * x)")] == ["html"]


def test_an_error_quotes_the_students_line_and_not_ours(cell):
    ((kind, text),) = cell("import tinygrad_edu as tg\ntg.draw(3)")
    assert kind == "error" and "line 2" in text and "tg.draw(3)" in text
    assert "draw takes a tensor" in text and "picture.py" not in text
    assert "SyntaxError" in cell("1 +")[0][1]
    assert "SystemExit" in cell("raise SystemExit")[0][1]


def test_a_flood_of_output_is_cut_short(cell):
    sent = cell("for i in range(100_000): print(i)")
    assert sum(len(text) for kind, text in sent if kind == "text") == 30_000
    assert sent[-1][0] == "remark"
