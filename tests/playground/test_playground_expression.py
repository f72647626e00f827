"""The Expression tab: first its Python alone, and then in a browser."""

import json
import math
import re

import pytest
from playwright.sync_api import expect

import tinygrad_edu as tg
from tinygrad_edu.playground import expression
from tinygrad_edu.playground.browser import answer


def error_of(text, values):
    request = ["expression", "show", {"text": text, "values": values, "fixed": []}]
    return json.loads(answer(json.dumps(request)))["error"]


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
        ("log(x-2)", {}, "because log(-1) = nan. Change a value, or edit it."),
        ("sqrt(x)/(x-1.5)", {"x": "1.5"}, "because divide(1.22474, 0) = inf. Change a value"),
        ("1/0", {}, "not finite here. Change a value"),
        ("sin(x) = 3", {}, "'=' at character 8"),
        ("f(x) = 2x", {}, "'x' at character 9"),
        ("w*x", {"x": "two"}, "x: 'two' is not a finite number"),
        ("w*x", {"x": "[1, 2]"}, "sum(...)"),
        ("sum(w*x)", {"w": "[1, 2, 3]", "x": "[1, 2]"}, "(3,)"),
        ("", {}, "Finish it"),
    ],
)
def test_a_bad_expression_gets_its_cause(text, values, cause):
    assert cause in error_of(text, values)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("f(x) = x^2", "f = 9"),
        (" L (x, b)=x + b", "L = 4"),
        ("x == 3", "f = 1"),
        ("e = x", "e = 3"),
    ],
)
def test_a_left_side_names_the_result(text, result):
    assert expression.show(text, {"x": "3"}, [])["result"] == result


@pytest.mark.parametrize(("text", "name"), [("y = mx + c", "mx"), ("area = πr^2", "πr")])
def test_a_long_name_is_said_to_be_one_variable_until_it_has_a_value(text, name):
    said = f"'{name}' is one variable. A product needs a *, as in m*x."
    assert expression.show(text, {}, [])["read"] == said
    assert expression.show(text, {name: "2"}, [])["read"] == ""


def value_of(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def test_there_is_something_to_step_through_before_python_starts(window):
    page, held = window.context.new_page(), []
    page.route("**/worker.js", lambda route: held.append(route))
    page.goto(f"{window.home}#expression")
    height, weight = tg.data.heights()
    slope = 2 * ((10 * height + 1 - weight) * height).mean()
    expect(page.locator(".slope").first).to_have_text(f"∂L/∂m = {slope:.4g}")
    expect(page.get_by_role("slider", name="Drag")).to_have_count(2)  # a list has none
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


def test_a_formula_typed_over_another_starts_at_1_but_an_edit_keeps_the_values(play):
    page = play("expression")
    box = page.locator("#expression textarea")
    expect(page.locator(".result")).to_have_text("L = 55.8571")
    box.press("Control+End")
    box.press_sequentially("*2")
    expect(page.locator(".result")).to_have_text("L = 111.714")
    box.select_text()
    box.press_sequentially("weight*x + b")
    expect(page.locator(".slope")).to_have_text(["∂f/∂weight = 1", "∂f/∂x = 1", "∂f/∂b = 1"])


def test_the_derivation_fits_a_phone(play):
    page = play("expression")
    page.set_viewport_size({"width": 390, "height": 844})
    derivation = page.locator("#expression pre")
    expect(derivation).to_contain_text("-77.14")
    assert derivation.evaluate("pre => pre.scrollWidth") < 390
