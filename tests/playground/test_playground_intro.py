"""The first screen, and the links that lead past it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import tinygrad_edu as tg
from tinygrad_edu.playground import intro

HEIGHT, WEIGHT = tg.data.heights()
BEST = np.polyfit(HEIGHT, WEIGHT, 1)


def ends_on(page):
    return [float(handle.input_value()) for handle in page.locator("#intro input").all()]


@pytest.mark.parametrize("ends", [intro.FIRST_ENDS, (40, 90), (90, 40), (90, 90), (52.5, 71)])
def test_the_gradients_are_the_textbooks_and_a_few_steps_reach_least_squares(ends):
    states = intro.descend(ends, 8)
    x = (HEIGHT - HEIGHT.mean()) / HEIGHT.std()
    for state in states:
        errors = np.interp(HEIGHT, intro.ACROSS, state["ends"]) - WEIGHT
        shown = [state["texts"][key].split()[-1] for key in ("loss", "w-gradient", "b-gradient")]
        expected = [np.mean(errors**2), 2 * np.mean(errors * x), 2 * errors.mean()]
        assert_allclose(np.array(shown, float), expected, atol=0.0051)
        is_near = np.allclose(state["ends"], np.polyval(BEST, intro.ACROSS), rtol=0, atol=0.75)
        assert is_near or not state["fits"]
    assert_allclose(states[0]["ends"], ends)
    assert states[-1]["fits"] and not states[0]["fits"]
    assert intro.descend(ends, 40)[-1]["texts"]["line"] == "weight = 17.0 × height − 31.2"


def test_each_gradient_says_which_way_to_move():
    texts = intro.descend((90, 70), 0)[0]["texts"]
    assert (texts["w-move"], texts["b-move"]) == ("negative, so raise w", "positive, so lower b")


def test_on_raw_heights_even_the_best_rate_takes_thousands_of_steps():
    inputs = np.column_stack([HEIGHT, np.ones(7)])
    gentlest, steepest = np.linalg.eigvalsh(2 * inputs.T @ inputs / 7)
    assert (1 - 2 * gentlest / steepest) ** 2000 > 0.1  # of the way that is still to go


def test_the_button_fits_the_line_before_python_has_started(window):
    page, held = window.context.new_page(), []
    page.route("**/worker.js", lambda route: held.append(route))
    page.goto(window.home)
    expect(page.get_by_role("heading", name="A line of best fit is one neuron")).to_be_visible()
    for fact in (f"{HEIGHT.mean():.3f}", f"{HEIGHT.std():.3f}", f"{intro.RATE} times"):
        expect(page.locator("#intro")).to_contain_text(fact)
    for _ in range(6):
        page.get_by_role("button", name="Take a step downhill").press("Enter")
    expect(page.locator("#intro .action")).to_contain_text("The line fits")
    page.wait_for_function("() => document.querySelector('#intro input').value < 51")
    assert_allclose(ends_on(page), np.polyval(BEST, intro.ACROSS), atol=0.75)
    expect(page.locator("#status")).to_have_text("Starting Python…")
    page.close()


def test_a_handle_moves_by_keyboard_or_by_mouse_and_the_gradients_follow(play):
    page = play("")
    left, right = page.locator("#intro input").all()
    left.press("End")
    right.press("End")
    expect(page.locator("[data-shows=b-gradient]")).to_have_text(
        f"∂L/∂b = {2 * (90 - WEIGHT.mean()):.2f}"
    )
    plot = page.locator("#intro .diagram").bounding_box()
    page.mouse.move(plot["x"], plot["y"])
    page.mouse.down()
    page.mouse.move(plot["x"] + 40, plot["y"] + 0.8 * plot["height"], steps=4)
    page.mouse.up()
    assert_allclose(ends_on(page), [50, 90], atol=0.2)
    page.get_by_role("button", name="Take a step downhill").click(click_count=7)
    expect(page.locator("#intro .action")).to_contain_text("The line fits")


@pytest.mark.parametrize("size", [(1024, 768), (1366, 768), (1920, 1080), (390, 844)], ids=str)
def test_the_line_the_button_and_the_neuron_are_in_view_together(play, size):
    page = play("")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    for part in ("#intro .diagram", "#intro button", "#intro .neuron", "nav", "#theme"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    assert page.locator("#intro").evaluate("part => part.scrollWidth <= part.clientWidth")
    assert page.locator("nav").bounding_box()["height"] < 70  # one row


def test_the_ways_on_and_the_way_back(play):
    page = play("")
    for way, tab in [
        ("Your own expression", "expression"),
        ("A whole net", "net"),
        ("The course", "code"),
    ]:
        page.get_by_role("link", name=way).click()
        expect(page.locator(f"section#{tab}")).to_be_visible()
        page.go_back()
        expect(page.locator("#intro")).to_be_visible()


# Each form of link that release 0.2.0 documented, and what it must show.
OLD_LINKS = {
    "expression=w*x+b&w=2&x=3&b=1": {".result": "f = 7", ".slope >> nth=0": "∂f/∂w = 3"},
    "expression=w*x+b&w=2&x=3&b=1&held-fixed=x&with-respect-to=b&learning-rate=0.1": {
        "#expression pre": "with respect to b",
        "#expression [name=rate]": "0.1",
        ".variable:has(:checked) .value": "x",
    },
    "net=4,4&data=xor&activation=relu": {
        "[name=net]": "4,4", "[name=data]:checked": "xor", "[name=activation]": "relu",
    },
    "net=&data=wave&optimizer=SGD&rate=0.2&seed=5&standardise=no": {
        "[name=optimizer]": "SGD", "#net [name=rate]": "0.2", "[name=seed]": "5",
        "[name=standardise]:not(:checked)": "yes", "[name=data]:checked": "wave",
    },
    **{
        f"net=3&data={name}": {"[name=data]:checked": name}
        for name in ("moons", "blobs", "ring", "spirals", "heights", "drawn", "pasted")
    },
    "net=&data=pasted&target=a&rows=a%09b%0A1%092%0A2%095%0A4%096": {"[name=target]": "a"},
    "lesson=01_chain_rule": {"#code h1:visible": "1. "},
    "lesson=01_chain_rule&answer-1a=mine = 41": {"#code": "mine = 41"},
    "lesson=01_chain_rule&3=third = 3": {"#code": "third = 3"},
    "code=print(1+1)": {"#code .CodeMirror": "print(1+1)"},
    "mark": {"#mark": "Mark them"},
}  # fmt: skip


@pytest.mark.parametrize("link", OLD_LINKS)
def test_the_links_of_an_earlier_release_open_the_same_thing(play, link):
    page = play(link)
    tab = link.partition("=")[0].replace("lesson", "code")
    expect(page.locator(f"section#{tab}")).to_be_visible()
    for place, shown in OLD_LINKS[link].items():
        part = page.locator(place)
        if "[name=" in place:
            expect(part).to_have_value(shown)
        else:
            expect(part).to_contain_text(shown)


def test_a_link_of_a_megabyte_travels_as_a_file(play, tmp_path):
    page = play("expression=x&x=2")
    page.click("#share")
    expect(page.get_by_role("button", name="Save as a file")).to_be_hidden()
    page.keyboard.press("Escape")
    value = "3." + "0" * 1_000_000
    page.get_by_role("textbox", name="x", exact=True).fill(value)
    expect(page.locator(".result")).to_have_text("f = 3")
    page.click("#share")
    expect(page.locator("dialog[open] .warning")).to_be_visible()
    expect(page.get_by_role("button", name="Copy")).to_be_hidden()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as a file").click()
    saving.value.save_as(tmp_path / "link.txt")

    play("expression=y&y=5").click("#share")
    page.set_input_files("dialog [name=saved]", tmp_path / "link.txt")
    expect(page.locator(".result")).to_have_text("f = 3")
