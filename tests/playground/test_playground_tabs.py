"""The Expression and Net tabs, in a browser."""

import re

import pytest
from playwright.sync_api import expect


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
