"""The Expression and Net tabs, in a browser."""

import math
import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

import tinygrad_edu as tg

PASTE = "größe <i>\tprice\n" + "".join(f"{x}\t{7000 + 30 * x}\n" for x in range(20))


def value_of(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def link_from(page, with_data=False):
    page.click("#share")
    if with_data:
        page.check("dialog [name=data]")
    link = page.input_value("dialog textarea")
    page.keyboard.press("Escape")
    return link


def test_there_is_something_to_step_through_before_python_starts(window):
    page, held = window.context.new_page(), []
    page.route("**/worker.js", held.append)
    page.goto(f"{window.home}#expression")
    height, weight = tg.data.heights()
    slope = 2 * ((10 * height + 1 - weight) * height).mean()
    expect(page.locator(".slope").first).to_have_text(f"∂L/∂m = {slope:.4g}")
    expect(page.locator(".player output")).to_have_text("Start")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".player output")).to_contain_text("Forward 1")
    expect(page.locator("#status")).to_have_text("Starting Python…")
    page.close()


def test_a_link_shows_the_gradient_that_the_package_gives(play):
    page = play("expression=tanh(w*x+b)&w=0.5&x=3&b=-1")
    w, x, b = tg.Value(0.5), tg.Value(3), tg.Value(-1)
    tg.tanh(w * x + b).backward()
    assert w.grad == pytest.approx(3 / math.cosh(0.5) ** 2)
    expect(page.locator(".slope")).to_have_count(3)
    expect(page.locator(".player output")).to_have_text("Start")
    page.locator(".player input").press("End")
    for place in (".slope >> nth=0", ".canvas", "#expression pre"):
        expect(page.locator(place)).to_contain_text(f"{w.grad:.4g}")


def test_typing_or_dragging_a_value_changes_the_gradient_and_the_address(play):
    page = play("expression=w*x^2&w=2&x=3")
    expect(page.locator(".result")).to_have_text("f = 18")
    page.locator(".player input").press("End")
    expect(page.locator(".canvas")).to_contain_text("∂f/∂w = 9")
    value_of(page, "x").fill("7")
    expect(page.locator(".canvas")).to_contain_text("∂f/∂w = 49")
    expect(page.locator("#expression pre")).to_contain_text("= 49")
    expect(page).to_have_url(re.compile("&w=2&x=7&"))

    page.get_by_role("slider", name="Drag w").press("End")
    expect(value_of(page, "w")).to_have_value("5")
    expect(page.locator(".canvas")).to_contain_text("∂f/∂x = 70")
    expect(page.get_by_role("slider", name="Drag w")).to_be_focused()


def test_descent_takes_a_step_for_each_click(play):
    page = play("expression=a*x^2&a=1&x=8&held-fixed=a&learning-rate=0.25")
    expect(page.locator(".result")).to_have_text("f = 64")
    page.get_by_role("button", name="Descend").click(click_count=3)
    expect(value_of(page, "x")).to_have_value("1")
    expect(page.locator(".result")).to_have_text("f = 1")


def test_the_quiz_hides_the_answers_and_follows_the_values(play):
    page = play("expression=p*q&p=2&q=3")
    expect(page.locator(".result")).to_have_text("f = 6")
    page.get_by_label("Quiz").check()
    expect(page.locator(".slope").first).to_be_hidden()
    expect(page.locator("#expression pre")).to_be_hidden()
    value_of(page, "q").fill("5")
    expect(page.locator(".result")).to_have_text("f = 10")
    expect(value_of(page, "q")).to_be_focused()
    expect(page.locator(".asked")).to_contain_text("∂f/∂p")
    page.fill(".question input", "5")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("Right")
    page.get_by_label("Quiz").uncheck()


def test_a_bad_expression_gets_a_message_and_can_be_mended(play):
    page = play("expression=sigmod(x)&x=0")
    expect(page.locator("#expression .error")).to_contain_text("Did you mean sigmoid?")
    for key in ["End", *["ArrowLeft"] * 4, "i"]:
        page.press("#expression textarea", key)
    expect(page.locator(".slope")).to_have_text("∂f/∂x = 0.25")
    expect(page.locator("#expression .error")).to_be_hidden()


def test_a_name_from_a_link_stays_text(play):
    name = "<img src=x onerror=alert(1)>"
    page = play(f"expression=2*'{name}'")
    expect(page.locator(".slope")).to_have_text(f"∂f/∂{name} = 2")
    expect(page.locator("#expression img")).to_have_count(0)


def test_every_example_works(play):
    page = play("expression=x&x=12345")
    for tab, shown in [("expression", ".result"), ("net", ".epoch")]:
        page.get_by_role("button", name=tab.title(), exact=True).click()
        menu = page.locator(f"#{tab} [name=example]")
        for index in range(1, menu.locator("option").count()):
            page.locator(shown).evaluate("element => element.textContent = 'old'")
            menu.select_option(index=index)
            expect(page.locator(shown)).not_to_have_text("old")
            expect(page.locator(f"#{tab} .error")).to_be_hidden()


def test_two_moons_reach_95_percent_and_the_script_agrees(play, capsys):
    page = play("net=8,8&data=moons")
    page.click("[name=play]")
    good = r"(9[5-9]|100)\.\d% right"
    expect(page.locator(".scores")).to_have_text(re.compile(rf"Training.*{good}\s+Held.*{good}"))
    page.get_by_role("button", name="Show as Python").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    exec(page.input_value("dialog textarea"), {})
    loss = float(re.search(r"Training loss (\S+)", capsys.readouterr().out)[1])
    shown = float(re.search(r"Training loss ([^,]+)", page.text_content(".scores"))[1])
    assert shown == pytest.approx(loss, rel=1e-3)


def test_ten_sigmoid_layers_are_diagnosed_while_they_train(play):
    page = play("net=4,4,4,4,4,4,4,4,4,4&activation=sigmoid&optimizer=SGD&rate=0.1")
    page.click("[name=play]")
    expect(page.locator(".diagnosis")).to_contain_text("The gradients vanish")
    page.get_by_role("button", name="Pause").click()


def test_step_reset_and_a_click_on_a_weight(play):
    page = play("net=2&data=xor")
    expect(page.locator(".net line")).to_have_count(6)
    start = page.text_content(".scores")
    page.get_by_role("button", name="Step", exact=True).click(click_count=2)
    expect(page.locator(".epoch")).to_have_text("Epoch 2")
    assert page.text_content(".scores") != start
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".scores")).to_have_text(start)

    box = page.locator(".w1_1_0").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 5)
    said = "w is the weight from neuron 2 of layers.0 to neuron 1 of layers.1"
    expect(page.locator("#net pre")).to_contain_text(said)
    expect(page.locator("#net pre")).to_be_in_viewport()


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


def test_points_are_drawn_by_mouse_or_by_keyboard(play):
    page = play("net=&data=drawn")
    pad = page.locator(".pad")
    for x in (30, 60):
        pad.click(position={"x": x, "y": x})
    page.get_by_role("radio", name="B").check()
    for key in ["ArrowDown"] * 8 + ["Enter", "ArrowRight", "Enter"]:
        pad.press(key)
    expect(page.locator(".about")).to_contain_text("4 rows")
    page.click("[name=play]")
    expect(page.locator(".scores")).to_contain_text("100.0% right")
    page.get_by_role("button", name="Pause").click()


@pytest.mark.parametrize("address", ["expression", "net=8,8,8", "lesson=01_chain_rule"])
def test_a_phone_needs_no_sideways_scrolling(play, address):
    page = play(address)
    page.set_viewport_size({"width": 390, "height": 760})
    page.locator(".canvas svg, figure, .CodeMirror").locator("visible=true").first.wait_for()
    wide = """[document.documentElement, ...document.querySelectorAll(
        "main > section, .controls, .results, #code article")]
        .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.className)"""
    assert page.evaluate(wide) == []
