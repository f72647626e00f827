"""Pasted columns, and the answer that they give."""

import json
import re
from urllib.parse import unquote

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import tinygrad_edu as tg
from tinygrad_edu.playground import net, pasted
from tinygrad_edu.playground.pasted import controls, read_pasted
from tinygrad_edu.tables import OpenQuestions, bulk

PASTE = "größe <i>\tprice\n" + "".join(f"{x}\t{7000 + 30 * x}\n" for x in range(20))
SIZES, PRICES = [850, 920, 1100, 1340, 760], [152_000, 160_500, 199_500, 251_000, 131_250]
HOUSES = (
    "size\tprice\n850\t$152,000\n920\t$160,500\n1.100\t$199,500\n1.340\t$251,000\n760\t$131,250"
)
SETTINGS = {
    "net": "", "data": "pasted", "activation": "tanh", "optimizer": "SGD", "rate": "0.2",
    "seed": "0", "standardise": "yes", "target": "", "noise": "0", "held-out": "0", "extra": "",
    "batch": "", "l1": "", "l2": "",
}  # fmt: skip


@pytest.fixture(autouse=True)
def as_in_a_browser(monkeypatch):
    monkeypatch.setattr(bulk, "HAS_PANDAS", False)
    pasted._columns.cache_clear()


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
        "Results\nsize\tprice\n1.5\t1200\n2\t-30\n4\t5",
        "Results\t\nsize\tprice\n1.5\t1200\n2\t-30\n4\t5",
        "\ufeffsize,price,sold\n1.5,1200,1/2/2024\n2,-30,2/2/2024\n4,5,3/2/2024",
        ",size,remarks,price\n1,1.5,,1200\n2,2,cheap,-30\n3,4,,5",
        "size,HouseId,price\n1.5,17,1200\n2,4,-30\n4,9,5",
        "name\tsize\tyear\tprice\nAda\t1.5\t2020\t1200\nBo\t2\t2020\t-30\nCy\t4\t2020\t5",
    ],
)
def test_columns_as_people_paste_them(text):
    table = read_pasted(text)
    unit = "".join(f" ({sign})" for sign in "$€" if sign in text)
    assert (table.inputs, table.target, table.classes) == (("size",), f"price{unit}", ())
    assert (table.x.tolist(), table.y.tolist()) == ([[1.5], [2], [4]], [1200, -30, 5])


def test_what_is_left_out_is_said():
    table = read_pasted("k\tx\ty\n0\t1\t2\n0\t\t3\n0\t2\t5\n0\t3\t7\nSum\t6\t17")
    assert table.notes == (
        "Skipped 1 line of totals, from line 6: 'Sum 6 17'.",
        "'k' is left out, as it never changes.",
        "Left out 1 row with a gap: line 3.",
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
        ("x\ty\n1\t2\n2\t4o\n3\t6\n4\t7", "Column 'y' holds numbers, but also '4o' on line 3"),
        ("x\ty\n1\t1,200\n2\t950\n3\t6", "'y', '1,200' on line 2 can be read in two ways"),
        ("x,y\n1,2\n2,4,5\n3,6", "Line 3 has 3 cells"),
        ("x\ty\na\tb\n1\t2\n2\t3\n3\t5", "Lines 1 and 2 both look like column names"),
        ('x,y\n"1,2\n3,4', "line 2 has an unmatched quote"),
        ("x\ty\n1e300\t2\n2\t3\n3\t5", "too large"),
        ("x\ty\n1\t2\n2\t2", "nothing to learn"),
        ("x\ty\n1\t2\n1.0\t3", "never changes"),
        ("x\ty\n" + "".join(f"{i}\tname{i}\n" for i in range(20)), "20 different texts"),
        ("1\t2\n" * 2002, "over 2,000 rows"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_paste_gets_its_cause(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as raised:
        read_pasted(text)
    assert not re.search(r"\w=", str(raised.value))  # the page has no such options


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


def from_a_file(text, tmp_path, **options):
    (tmp_path / "table.csv").write_text(text, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "HAS_PANDAS", True)
        return tg.read_table(tmp_path / "table.csv", **options).dropna()


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize(
    "cells",
    [
        "850|920|1.100|1.340", "1,200|950|6|7", "$152,000|$95,500|$7|$8", "1,5|2,25|3|4",
        "1 200|3 400,5|5|6", "(12)|5|7|9", "5 kg|6 kg|8 kg|9 kg", "12%|5%|7%|1%", "1|2|4o|5",
        "3|NA|4|7", "3|-999|4|7", "1|3|9999|2", "1.234|2.345|3.456|4.5", "1e3|-2E-1|.5|5.",
    ],
)  # fmt: skip
def test_a_paste_and_a_file_agree_on_the_numbers_or_on_the_question(tmp_path, cells, separator):
    rows = [("x", "y"), *zip(cells.split("|"), ["11", "17", "13", "29"], strict=True)]
    text = "\n".join(map(separator.join, rows))
    answers = "{}"
    try:
        from_a_file(text, tmp_path)
    except OpenQuestions as asked:
        with pytest.raises(ValueError, match=re.escape(asked.doubts[0].problem)):
            read_pasted(text)
        (_, answers), _ = controls(text, "", "")["buttons"]
    table = read_pasted(text, "", answers)
    expected = from_a_file(text, tmp_path, **json.loads(answers))
    assert np.column_stack([table.x, table.y]).tolist() == expected.to_numpy().tolist()


def test_each_button_means_what_it_says_and_leaves_the_dollars_alone():
    buttons = dict(controls(HOUSES, "", "")["buttons"])
    assert [*buttons] == ["It is 1.1", "It is 1100"]
    for answers, size in zip(buttons.values(), (1.1, 1100), strict=True):
        table = read_pasted(HOUSES, "", answers)
        assert (table.x[2, 0], table.y.tolist()) == (size, PRICES)


def test_one_question_follows_another_and_both_answers_hold():
    text, answers = "x\ty\n1\t2\n2\tabsent\n3\t6\n4\t7\n5\t12\nAverage\t6.75", ""
    for words in ("Leave it out", "Leave out those rows"):
        answers = dict(controls(text, "", answers)["buttons"])[words]
    assert read_pasted(text, "", answers).y.tolist() == [2, 6, 7, 12]


def test_columns_of_one_name_are_told_apart_and_true_is_a_word():
    table = read_pasted("x\tx\tsold\n1\t2\tTRUE\n2\t3\tFALSE\n4\t9\tTRUE")
    assert (table.inputs, table.classes) == (("x", "x (2)"), ("FALSE", "TRUE"))


def trained(rows, epochs=200, **changes):
    net.start(SETTINGS | {"rows": rows, "answers": '{"decimal": ","}'} | changes)
    net.current.advance(epochs)


def test_one_neuron_gives_the_least_squares_line_in_the_datas_own_units(capsys):
    trained(HOUSES)
    slope, intercept = np.polyfit(SIZES, PRICES, 1)
    price = slope * 1000 + intercept
    assert net.answer([1000]) == {
        "fit": f"price ($) = {slope:.4g} × size − {-intercept:.0f}",
        "prediction": f"price ($): {price:.0f}",
    }
    assert "beyond your data" in net.answer([5000])["prediction"]
    exec(net.script([1000])["text"], script := {})
    assert_allclose(script["slopes"], slope)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(price)


@pytest.mark.parametrize(
    ("target", "changes"),
    [
        ("y", {"net": "3"}), ("y", {"standardise": "no", "rate": "0.001"}), ("two", {}),
        ("three", {"net": "2"}), ("three", {}),
    ],
    ids=str,
)  # fmt: skip
def test_the_script_answers_as_the_page_does(target, changes, capsys):
    rows = "x'\ttwo\tthree\ty\n"
    rows += "".join(f"{i * 7 % 11}\t{'ab'[i % 2]}\t{'pqr'[i % 3]}\t{i * i}\n" for i in range(12))
    trained(rows, 20, target=target, **changes)
    case = net.current.table.x[5].tolist()
    said = net.answer(case)["prediction"]
    exec(net.script(case)["text"], script := {})
    if target == "y":
        assert said == f"y: {float(capsys.readouterr().out.split()[-1]):.4g}"
    else:
        chances = (
            script["chances"]
            if target == "three"
            else np.r_[1, 0] + np.r_[-1, 1] * script["chances"]
        )
        best = script["classes"][np.argmax(chances)]
        assert said == f"{target}: {best}, with a probability of {max(chances):.0%}"


def test_extra_inputs_have_their_terms_in_the_formula():
    rows = "x\ty\n" + "".join(f"{x}\t{2 * x * x - 3 * x + 5}\n" for x in range(-3, 5))
    trained(rows, 400, extra="x1^2")
    assert net.answer([2]) == {"fit": "y = -3 × x + 2 × x² + 5", "prediction": "y: 7"}


def link_from(page, with_data=False):
    page.click("#share")
    if with_data:
        page.check("dialog [name=data]")
    link = page.input_value("dialog textarea")
    page.keyboard.press("Escape")
    return link


def test_a_bad_paste_gets_a_message_that_names_the_cause(play):
    page = play("net=&data=pasted")
    page.fill("[name=pasted]", "x\ty\n1\t2\n2\t4o\n3\t6\n4\t7")
    expect(page.locator("#net .error")).to_contain_text("'4o' on line 3")
    expect(page.locator("[name=play]")).to_be_disabled()

    page.fill("[name=pasted]", "x\ty\tyear\n1\t2\t2020\n2\t4\t2020\n3\t7\t2020")
    expect(page.locator("#net .error")).to_contain_text("Every row has the same 'year'")
    page.select_option("[name=target]", "y")
    expect(page.locator(".about")).to_contain_text("'year' is left out")


def test_pasted_data_goes_into_a_link_only_when_asked(play):
    page = play("net=&data=pasted&seed=3")
    page.fill("[name=pasted]", PASTE)
    expect(page.locator("#net .the-fit")).to_contain_text("größe <i>")
    expect(page).to_have_url(re.compile("standardise"))
    assert not re.search("price|7030", page.url[len(page.home) :] + link_from(page).split("#")[1])
    link = link_from(page, with_data=True)
    assert PASTE in unquote(link)

    page.fill("[name=pasted]", "")
    expect(page.locator("#net .error")).to_contain_text("no data yet")
    page.goto(link)
    expect(page.locator(".about")).to_contain_text("16 rows to train on, and 4 held out")
    expect(page).not_to_have_url(re.compile("price"))
    page.reload()
    expect(page.locator("[name=pasted]")).to_have_value(PASTE)


def test_a_question_is_two_buttons_and_then_a_new_case_gets_its_price(play):
    page = play("net=&data=pasted&optimizer=SGD&rate=0.2")
    page.fill("[name=pasted]", HOUSES)
    expect(page.locator(".choices button")).to_have_text(["It is 1.1", "It is 1100"])
    page.get_by_role("button", name="It is 1100").press("Enter")
    page.click("[name=play]")
    slope, intercept = np.polyfit(SIZES, PRICES, 1)
    expect(page.locator("#net .formula")).to_contain_text(f"= {slope:.4g} × size")
    page.get_by_role("spinbutton", name="size").press("ControlOrMeta+a")
    page.keyboard.type("1000")
    expect(page.locator(".prediction")).to_have_text(f"price ($): {slope * 1000 + intercept:.0f}")
    page.get_by_role("button", name="Show as Python").click()
    expect(page.locator("dialog[open] textarea")).to_have_value(re.compile(r"\[\[1000.0\]\]"))
    page.keyboard.press("Escape")

    link = link_from(page, with_data=True)  # the answer travels with the rows
    page.fill("[name=pasted]", "")
    expect(page.locator("#net .error")).to_contain_text("no data yet")
    page.goto(link)
    expect(page.locator(".about")).to_contain_text("5 rows")


@pytest.mark.parametrize("kind", ["pasted", "drawn"])
def test_a_link_spoils_nobodys_rows_and_says_when_it_has_none(window, kind):
    page, held = window.context.new_page(), []
    page.route("**/worker.js", lambda route: held.append(route))  # none of this waits for Python
    page.goto(f"{window.home}#net=&data={kind}")
    expect(page.locator(".whose")).to_contain_text("This link has no data")
    box = page.locator(f"[name={kind}]")
    box.evaluate("box => { box.value = 'mine' }")
    box.dispatch_event("input")
    for rows in ("first", "second"):
        page.goto(f"{window.home}#net=&data={kind}&rows={rows}")
        expect(box).to_have_value(rows)
        expect(page.locator(".whose")).to_contain_text("Yours are kept")
    expect(page).not_to_have_url(re.compile("rows"))
    page.reload()
    expect(page.locator(".whose")).to_contain_text("your last rows")
    for rows in ("first", "mine", "second"):
        page.get_by_role("button", name="Switch to the other rows").click()
        expect(box).to_have_value(rows)
    page.close()
