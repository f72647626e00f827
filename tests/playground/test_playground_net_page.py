"""The Net tab, in a browser."""

import re
from itertools import pairwise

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
    expect(page.locator(".scores")).to_have_text(re.compile(rf"Training.*{good}.*Held.*{good}"))
    page.get_by_role("button", name="Show as Python").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    exec(page.input_value("dialog textarea"), {})
    loss = float(re.search(r"Training loss (\S+)", capsys.readouterr().out)[1])
    shown = float(re.search(r"Training ([^,]+)", page.text_content(".scores"))[1])
    assert shown == pytest.approx(loss, rel=1e-3)


def test_an_example_plays_is_diagnosed_and_is_mended_by_a_button(play):
    page = play("net=2")
    page.select_option("#net [name=example]", label="Fading gradients")
    expect(page.locator(".diagnosis")).to_contain_text("The gradients vanish")
    expect(page.get_by_role("radio", name="Gradients")).to_be_checked()
    page.get_by_role("button", name="Set Activation to tanh").click()
    expect(page).to_have_url(re.compile("activation=tanh"))
    expect(page.locator(".scores")).to_contain_text(re.compile(r"Training 0\.[0-3]"))
    page.get_by_role("button", name="Pause").click()


@pytest.mark.parametrize(
    ("link", "understood", "named"),
    [
        ("net=4,4&data=xor&activation=relu", "net=4,4&data=xor&activation=relu&optimizer=Adam", ""),
        ("net=4&data=XOR&optimizer=sgd", "net=4&data=xor&activation=tanh&optimizer=SGD", ""),
        ("net=&rate=0.5&seed=3&standardise=no", "rate=0.5&seed=3&standardise=no", ""),
        ("net=3&extra=x1*x2,x1^2&noise=15&l2=0.1", "noise=15&held-out=20&extra=x1^2,x1*x2", ""),
        ("net=5&data=cats&lr=1&noise=x", "net=5&data=moons", "data=cats or lr=1 or noise=x"),
    ],
)
def test_each_part_of_a_link_is_understood_or_named(play, link, understood, named):
    page = play(link)
    expect(page).to_have_url(re.compile(re.escape(understood) + ".*&view="))
    expect(page.locator("#net .warning")).to_have_text(re.compile(named or "^$"))


def test_a_point_is_followed_and_neurons_are_added_by_keyboard(play):
    page = play("net=2&data=blobs")
    expect(page.locator(".square")).to_have_count(5)
    page.get_by_role("button", name="More neurons in layer 1").press("Enter")
    expect(page.locator(".square")).to_have_count(6)
    expect(page.get_by_role("button", name="More neurons in layer 1")).to_be_focused()
    neuron = page.get_by_role("img", name="neuron 3 of layer 1")
    small = neuron.bounding_box()["width"]
    neuron.focus()
    assert neuron.bounding_box()["width"] > 2 * small

    page.get_by_role("radio", name="Gradients").press("ArrowRight")
    page.get_by_role("slider", name="Forward and back").press("End")
    expect(page.locator("#story")).to_contain_text("Back to layer 1")
    expect(page.locator(".feet div")).to_have_text(["value", "error", "error"])
    page.locator(".the-fit .diagram").click(position={"x": 5, "y": 5})
    expect(page.locator("#point")).not_to_have_value("1")
    chosen = page.input_value("#point")
    expect(page.locator("#net .derivation")).to_contain_text(f"point {chosen} alone")
    expect(page.locator("#story")).to_contain_text("Forward to layer 1")  # it goes on by itself


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1366, 768), (1920, 1080)])
def test_the_fit_the_net_and_the_loss_are_in_view_together(play, width, height):
    page = play("net=8,8")
    page.set_viewport_size({"width": width, "height": height})
    expect(page.locator("#net .square")).to_have_count(19)
    for panel in page.locator(".panels > *").all():
        expect(panel).to_be_in_viewport(ratio=0.99)


def test_step_reset_and_a_click_on_a_weight(play):
    page = play("net=2&data=xor")
    expect(page.locator(".weight")).to_have_count(6)
    expect(page.locator(".epoch")).to_have_text("Epoch 0")
    start = page.text_content(".scores")
    page.get_by_role("button", name="Step", exact=True).click(click_count=2)
    expect(page.locator(".epoch")).to_have_text("Epoch 2")
    assert page.text_content(".scores") != start
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".scores")).to_have_text(start)

    box = page.locator("#w1_1_0").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 3)
    said = "w is the weight from neuron 2 of layer 1 to neuron 1 of the output"
    expect(page.locator("#net pre")).to_contain_text(said)
    for part in ("#net pre", "#net .derivation p", "#w1_1_0"):
        expect(page.locator(part)).to_be_in_viewport()
    page.select_option("#net [name=example]", label="Two moons")
    expect(page.locator(".goal")).to_contain_text("Watch the border")
    expect(page.locator("#net pre")).to_be_empty()
    page.get_by_role("button", name="Pause").click()


def test_after_a_link_play_is_one_tab_away(play):
    page = play("")
    page.get_by_role("link", name="A whole net").press("Enter")
    expect(page.locator(".goal")).to_contain_text("Train the net to tell the colours apart")
    expect(page.locator("[name=play]")).to_be_enabled()
    page.keyboard.press("Tab")
    expect(page.locator("[name=play]")).to_be_focused()


def test_points_are_drawn_by_mouse_or_by_keyboard(play):
    page = play("net=&data=drawn")
    pad = page.locator(".pad")
    expect(page.locator("#net .error")).to_contain_text("to draw points")
    for x in (30, 60):
        pad.click(position={"x": x, "y": x})
    page.get_by_role("radio", name="B", exact=True).check()
    for key in ["ArrowDown"] * 8 + ["Enter", "ArrowRight", "Enter"]:
        pad.press(key)
    expect(page.locator(".about")).to_contain_text("4 points")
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


@pytest.mark.parametrize(("width", "layers", "view"), [(4, 10, "gradients"), (32, 5, "weights")])
def test_on_a_phone_the_figures_under_a_deep_net_stay_apart(play, width, layers, view):
    page = play(f"net={f'{width},' * (layers - 1)}{width}&activation=sigmoid&view={view}")
    page.set_viewport_size({"width": 390, "height": 844})
    feet = page.locator(".feet div:not(:empty)")
    expect(feet).to_have_text([re.compile(".")] * (layers + 2 * (view == "gradients")))
    texts = """feet => feet.map((foot) => {
        const range = new Range();
        range.selectNodeContents(foot);
        return range.getBoundingClientRect().toJSON();
    })"""
    for a, b in pairwise(feet.evaluate_all(texts)):
        assert b["left"] - a["right"] > 4 or abs(a["top"] - b["top"]) > 0.8 * a["height"]
