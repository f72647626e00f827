"""Pasted columns, and the answer that they give."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tinygrad_edu.playground.pasted import read_pasted

PASTE = "größe <i>\tprice\n" + "".join(f"{x}\t{7000 + 30 * x}\n" for x in range(20))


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
    expect(page.locator("#net .error")).to_contain_text("Line 3 has '4o' under 'y'")
    expect(page.locator("[name=play]")).to_be_disabled()

    page.fill("[name=pasted]", "x\ty\tyear\n1\t2\t2020\n2\t4\t2020\n3\t7\t2020")
    expect(page.locator("#net .error")).to_contain_text("Every row has the same 'year'")
    page.select_option("[name=target]", "y")
    expect(page.locator(".about")).to_contain_text("'year' is left out")


def test_pasted_data_goes_into_a_link_only_when_asked(play):
    page = play("net=&data=pasted&seed=3")
    page.fill("[name=pasted]", PASTE)
    expect(page.locator("#net figure").first).to_contain_text("größe <i>")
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
