"""What the tabs ask of Python, run here with no browser."""

import json
import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tinygrad_edu.nn.init import ACTIVATIONS
from tinygrad_edu.playground import code, expression, net
from tinygrad_edu.playground.browser import answer
from tinygrad_edu.playground.datasets import DATASETS
from tinygrad_edu.playground.one_weight import row_loss
from tinygrad_edu.playground.pasted import read_pasted

SETTINGS = {
    "net": "3, 2", "data": "moons", "activation": "tanh", "optimizer": "Adam", "rate": "0.03",
    "seed": "0", "standardise": "yes", "rows": "", "target": "",
}  # fmt: skip
AWKWARD = "it's <b>\\\"\tkind\tprice\n" + "".join(
    f"{i * 7 % 11}\t{'abc'[i % 3]}\t{1000 + i * i}\n" for i in range(30)
)


def ask(tab, function, **arguments):
    return json.loads(answer(json.dumps([tab, function, arguments])))


def test_an_expression_has_its_gradients_and_new_names_start_at_1():
    reply = expression.show("y = w*x^2 + b + pi", {"w": "3", "x": "-2", "gone": "?"}, ["b"], "x")
    found = [(row["name"], row["value"], row["gradient"]) for row in reply["variables"]]
    assert found == [("w", "3", "∂y/∂w = 4"), ("x", "-2", "∂y/∂x = -12"), ("b", "1", "")]
    assert reply["result"] == f"y = {13 + math.pi:.6g}"
    assert reply["derivation"].startswith("The derivative of y with respect to x")


@pytest.mark.parametrize("text", ["2 + 3", "x", "x > 1", "x*0", "f*x", "sum(x)"])
@pytest.mark.parametrize("fixed", [[], ["x"]])
def test_expressions_with_little_in_them_still_show(text, fixed):
    assert "<section" in expression.show(text, {}, fixed)["walk"]


def test_a_step_of_descent_moves_only_what_is_not_fixed():
    values = {"w": "[1, 2]", "x": "[3, -4]"}
    reply = expression.descend("sum(w^2*x)", values, ["x"], "0.1")
    assert reply == {"values": {"w": "[0.4, 3.6]"}}


@pytest.mark.parametrize(
    ("text", "values", "cause"),
    [
        ("L = 2x", {}, "'x' at character 6"),
        ("sigmod(x)", {}, "Did you mean sigmoid"),
        ("log(x)", {"x": "-1"}, "not finite here"),
        ("w*x", {"x": "two"}, "x: 'two' is not a finite number"),
        ("w*x", {"x": "[1, 2]"}, "sum(...)"),
        ("sum(w*x)", {"w": "[1, 2, 3]", "x": "[1, 2]"}, "(3,)"),
        ("", {}, "Finish it"),
    ],
)
def test_a_bad_expression_gets_its_cause(text, values, cause):
    assert cause in ask("expression", "show", text=text, values=values, fixed=[])["error"]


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


@pytest.mark.parametrize(
    "text",
    [
        "size\tprice\n1.5\t1200\n2\t-30\n4\t5\n",
        "\r\nsize,price\r\n1.5,1200\r\n\r\n2,-30\r\n4,5\r\n,\r\n",
        'size, price\n1.5, "$1,200.00"\n2, -$30\n4, $5',
        "size;price\n1,5;1.200,00 €\n2;−30\n4;5",
        "size   price\n 1.5    1200\n   2     -30\n   4       5",
        "\tsize\tprice\t\n\t1.5\t1200\t\n\t2\t-30\t\n\t4\t5\t",
        "size\tprice\n1.5\t1200\n3\tNA\n\t7\n2\t-30\n4\t5\nTotal\t1182",
        ",size,remarks,price\n1,1.5,,1200\n2,2,cheap,-30\n3,4,,5",
        "size,HouseId,price\n1.5,17,1200\n2,4,-30\n4,9,5",
        "name\tsize\tyear\tprice\nAda\t1.5\t2020\t1200\nBo\t2\t2020\t-30\nCy\t4\t2020\t5",
    ],
)
def test_columns_as_people_paste_them(text):
    table = read_pasted(text)
    assert (table.inputs, table.target, table.classes) == (("size",), "price", ())
    assert (table.x.tolist(), table.y.tolist()) == ([[1.5], [2], [4]], [1200, -30, 5])


def test_what_is_left_out_is_said():
    table = read_pasted("k\tx\ty\n0\t1\t2\n0\t\t3\n0\t2\t5\n0\t3\t7\nSum\t6\t17")
    assert table.notes == (
        "Left out 1 row with a total: line 6.",
        "Left out 1 row with a gap: line 3.",
        "'k' is left out, as it never changes.",
    )


def test_words_are_classes_or_inputs_and_names_are_optional():
    text = "red\t1\tyes\nblue\t2\tno\nred\t3\tno\nblue\t4\tmaybe"
    table = read_pasted(text)
    assert table.inputs == ("column 1 = red", "column 2")
    assert table.x.tolist() == [[1, 1], [0, 2], [1, 3], [0, 4]]
    assert [table.classes[k] for k in table.y] == ["yes", "no", "no", "maybe"]
    assert read_pasted("a,b\n1,5\n2,9\n1,7", target="a").classes == ("1", "2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "no data yet"),
        ("1\n2\n3", "only one column"),
        ("x\ty\n1\t2", "at least two"),
        ("x\ty\n1\t2\n2\t4o\n3\t6\n4\t7", "Line 3 has '4o' under 'y'"),
        ("x\ty\n1\t1,200\n2\t950\n3\t6", "Line 2 has '1,200' under 'y', whose comma"),
        ("x,y\n1,2\n2,4,5\n3,6", "Line 3 has 3 cells"),
        ("Results\nx\ty\n1\t2\n2\t3\n3\t5", "Line 1"),
        ("Results\t\nx\ty\n1\t2\n2\t3\n3\t5", "Line 1"),
        ("x\tx\n1\t2\n2\t3", "Two columns are called 'x'"),
        ("x\ty\n1\t2\n2\t2", "nothing to learn"),
        ("x\ty\n1\t2\n1.0\t3", "never changes"),
        ("x\ty\n" + "".join(f"{i}\tname{i}\n" for i in range(20)), "20 different texts"),
        ("1\t2\n" * 2002, "over 2,000 rows"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_paste_gets_its_cause(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read_pasted(text)


@pytest.mark.parametrize(
    ("name", "target", "rows", "inputs"),
    [
        ("Advertising.csv", "Sales", 200, 3),
        ("Howell1.csv", "weight", 544, 3),
        ("titanic.csv", "Survived", 712, 8),
        ("penguins.csv", "species", 333, 8),
    ],
)
def test_real_tables(data_dir, name, target, rows, inputs):
    table = read_pasted((data_dir / "tables" / name).read_text("utf-8"), target)
    assert (table.target, table.x.shape) == (target, (rows, inputs))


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
