"""Stepping through a graph, in a real browser."""

import math
import re
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg

NAMES = ["<a> <b>", "dir\\", "a\\Nb", "R&amp;D", 'say "hi"', "{x", "a|b", "</script>", "身長"]
NAMES += ["$data", "<!--", "<img src=x onerror=alert(1)>", '<g id="node0">']


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().split())


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def box(page, title):
    return page.get_by_role("button", name=title, exact=True)


def cards(page):
    """What the page says at each step from here to the end."""
    seen = [text(page, ".card")]
    slider = page.get_by_role("slider")
    for _ in range(int(slider.get_attribute("max")) - int(slider.input_value())):
        press(page, "ArrowRight")
        seen.append(text(page, ".card"))
    return seen


def shown_gradient(page, title):
    box(page, title).dispatch_event("click")
    cells = page.locator(".details .gradient :is(td, .number)").all_inner_texts()
    return [float(cell) for cell in cells]


def test_stepping_to_the_end_gives_the_engines_gradients(visit, height_loss):
    page = visit(tg.explore(height_loss).html)
    assert "-77.14" not in page.locator(".canvas").text_content()
    assert cards(page)[-1].endswith("∂L/∂m -77.14 ∂L/∂c -13.43")
    assert "∂L/∂m = -77.14" in page.locator(".canvas").text_content()

    height_loss.backward()
    nodes = {node.name: node for node in tg.engine.ancestors(height_loss)}
    assert shown_gradient(page, "m") == [nodes["m"].grad]  # to the last digit
    assert shown_gradient(page, "c") == [nodes["c"].grad]
    assert shown_gradient(page, "pred = v1 + c") == pytest.approx(nodes["pred"].grad, rel=1e-5)


def test_each_backward_step_lights_one_edge_and_shows_its_product(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    press(page, *["ArrowRight"] * 4)
    assert "Turn round" in text(page, ".card")
    total = math.sin(6) + 6 * math.cos(6)
    for upstream, local in [(1, math.sin(6)), (1, 6), (6, math.cos(6)), (total, 3), (total, 2)]:
        press(page, "ArrowRight")
        assert page.locator(".edge.lit:has(polygon)").count() == 1
        numbers = page.locator(".terms td").all_inner_texts()
        assert numbers == [f"{upstream:.4g}", "×", f"{local:.4g}", "=", f"{upstream * local:.4g}"]


def test_contributions_add_up_where_a_node_is_used_twice(visit, shared_node):
    first, second = [c for c in cards(visit(tg.explore(shared_node).html)) if "more than" in c]
    assert first.endswith("from y -0.2794 + from s still to come ∂y/∂h so far -0.2794")
    assert second.endswith("from y -0.2794 + from s 5.761 ∂y/∂h 5.482")


def test_buttons_slider_and_play(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    page.get_by_label("Next step").click()
    assert text(page, "output") == "Forward 1 of 3"
    page.get_by_role("slider").fill("5")
    assert text(page, "output") == "Backward 2 of 6"
    page.get_by_label("Previous step").click()
    assert text(page, "output") == "Backward 1 of 6"
    page.clock.install()
    page.get_by_label("Play").click()
    page.clock.run_for(60_000)
    assert text(page, "output") == "Done"
    assert page.get_by_label("Play").get_attribute("aria-pressed") == "false"


def test_the_quiz_by_keyboard_alone(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    for _ in range(20):
        press(page, "Tab")
        if page.locator(".switch input:focus").count():
            break
    press(page, "Space", "End")
    assert page.locator(".terms td").all_inner_texts() == ["1", "×", "?", "=", "?"]
    assert "h 6 s -0.2794" in text(page, ".card")
    assert "↑ ×" not in page.locator(".canvas").text_content()
    assert text(page, ".asked") == "∂y/∂h so far ="
    assert text(page, ".card").endswith("∂y/∂h so far ?")

    for typed, verdict in [("x", "Type a number"), ("1", "Not yet"), ("0.279", "Check the sign")]:
        page.keyboard.type(typed)
        press(page, "Enter")
        assert verdict in text(page, ".verdict")
        press(page, *["Backspace"] * len(typed), "ArrowRight")
        assert text(page, "output") == "Backward 2 of 6"
    page.keyboard.type("-0,28")
    press(page, "Enter")
    assert text(page, "output") == "Backward 2 of 6"
    assert "Right" in text(page, ".verdict")
    assert text(page, ".card").endswith("∂y/∂h so far -0.2794")

    press(page, "ArrowRight", "Tab", "Tab", "Enter")  # Show me
    assert text(page, ".card").endswith("∂y/∂s 6")


def answer(page, number):
    page.locator(".question input").fill(f"{number:.4g}")
    press(page, "Enter")
    assert "Right" in text(page, ".verdict")
    press(page, "End")


def test_a_quiz_asks_everything_keeps_the_score_and_starts_again(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    press(page, "End", "ArrowLeft", "ArrowLeft")
    page.get_by_label("Quiz").check()
    total = math.sin(6) + 6 * math.cos(6)
    answer(page, math.sin(6))
    page.locator(".question input").fill("5")
    press(page, "Enter")
    page.reload()
    answer(page, 6)
    page.get_by_text("Show me").click()
    press(page, "End")
    answer(page, 3 * total)
    answer(page, 2 * total)
    assert text(page, ".score") == "Finished: 3 of 5 right at the first try."
    page.get_by_text("Start again").click()
    assert text(page, ".score").startswith("0 of 5")
    assert text(page, "output") == "Backward 2 of 6"


@pytest.mark.parametrize(
    ("x", "typed", "is_right"),
    [
        (4, 1 - 0.9993**2, True),  # from the card's own tanh(4)
        (4, 0.001341, True),
        (4, 0.0016, False),
        (4, 0, False),
        (0.5, 0.79, True),
        (0.5, 0.78, False),
    ],
)
def test_the_quiz_accepts_what_follows_from_the_card(visit, x, typed, is_right):
    page = visit(tg.explore(tg.tanh(tg.Value(x))).html)
    page.get_by_label("Quiz").check()
    page.locator(".question input").fill(str(typed))
    press(page, "Enter")
    assert ("Right" in text(page, ".verdict")) is is_right


@pytest.mark.parametrize("width", [320, 390, 1280])
def test_a_double_tap_on_check_loses_nothing(visit, shared_node, width):
    page = visit(tg.explore(shared_node).html, width=width)
    page.get_by_label("Quiz").check()
    page.locator(".question input").fill("-0.2794")
    page.get_by_role("button", name="Check").dblclick()
    assert text(page, ".score") == "1 of 5 done, 1 right"


def test_where_two_paths_meet_the_quiz_asks_for_their_total(visit):
    h = tg.Value(6, name="h")
    page = visit(tg.explore((h**2 + 4 * h).named("y")).html)
    page.set_viewport_size({"width": 1000, "height": 614})  # as in a lesson, on a laptop
    page.get_by_label("Quiz").check()
    for number in (1, 1, 4):
        answer(page, number)
    assert text(page, ".asked") == "Total ∂y/∂h = 4 + contribution ="
    page.locator(".question input").fill("12")
    press(page, "Enter")
    assert "this path alone" in text(page, ".verdict")
    parts, panel = (page.locator(x).last.bounding_box() for x in (".card dl.plain", ".quiz-panel"))
    assert parts["y"] + parts["height"] <= panel["y"]
    answer(page, 16)
    assert text(page, ".score") == "Finished: 4 of 4 right at the first try."


def test_a_page_written_again_with_other_numbers_starts_afresh(visit):
    first, second = (tg.explore(tg.Value(2, name="w") * n).html for n in (3, 4))
    page = visit(first)
    page.get_by_label("Quiz").check()
    answer(page, 3)
    Path(url2pathname(urlparse(page.url).path)).write_text(second, "utf-8")
    page.reload()
    assert text(page, "output") == "Start" and not page.get_by_label("Quiz").is_checked()


@pytest.mark.parametrize("key", ["PageDown", "Space"])
def test_keys_scroll_a_report_that_has_just_been_opened(visit, report_on, key):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=[*"abc"])
    page = visit(report_on(table, "--target", "c"))
    press(page, key)
    for _ in range(100):  # it glides
        if moved := page.locator(".report").evaluate("x => x.scrollTop"):
            break
        page.wait_for_timeout(50)
    assert moved


def test_a_matrix_product_has_its_numbers_and_they_stay_in_sight_on_a_phone(visit):
    x = tg.Tensor([[2, 3], [5, 7]], name="x")
    W = tg.Parameter([[1, 0], [0, 1]], name="W")
    page = visit(tg.explore(((x @ W) * [[10, 20], [30, 40]]).sum()).html, width=390)
    page.get_by_label("Quiz").check()
    answer(page, 1)
    answer(page, 10)
    assert text(page, ".asked") == "∂L/∂W[0, 0] ="
    assert page.locator(".card .during-quiz td").all_inner_texts() == ["2", "3", "5", "7"]
    panel = page.locator("aside").bounding_box()
    for part in (".question", ".terms"):
        place = page.locator(part).bounding_box()
        assert panel["y"] <= place["y"] <= panel["y"] + panel["height"] - place["height"]
    page.get_by_text("Show me").click()
    assert text(page, ".terms tbody") == "0, 0 10 × 2 = 20 1, 0 30 × 5 = 150 Σ = 170"


def test_a_long_sum_is_asked_about_too(visit):
    w = tg.Value(1, name="w")
    page = visit(tg.explore((w * np.arange(3.0, 103)).sum()).html)
    page.get_by_label("Quiz").check()
    answer(page, 1)
    assert text(page, ".asked") == "The first contribution ="
    answer(page, 3)
    assert text(page, ".score").startswith("Finished: 2 of 2")


def test_a_box_shows_its_gradient_so_far(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    box(page, "h = a × b").press("Enter")
    assert "not got this far" in text(page, ".details .gradient")
    press(page, *["ArrowRight"] * 5)
    assert text(page, ".details .gradient") == "∂y/∂h so far -0.2794"
    assert "∂y/∂h" not in text(page, ".terms")  # that is the total, and this is one path's share
    press(page, "End")
    assert text(page, ".details .gradient").startswith("∂y/∂h 5.48")
    press(page, "Escape")
    assert page.locator(".inspector").is_hidden()


def test_the_arrow_keys_work_after_any_control(visit):
    net = tg.nn.MLP([2, 30, 1])
    page = visit(tg.explore(net([[1, 2]]).sum()).html)
    controls = ["#theme", ".next", ".back", ".play", ".player input", "[data-zoom='0']"]
    controls += [".node.parameter", ".details .scrolls", ".close", ".toggle"]
    for control in controls:
        page.locator(control).first.click()
        press(page, "Home", "ArrowRight")
        assert text(page, "output").startswith("Forward 1 of"), control
        press(page, "0")


def scalar_net():
    """As micrograd would build it: 41 weights, and over 200 nodes."""
    random, weights = np.random.default_rng(0), []

    def neuron(inputs):
        own = [tg.Value(random.normal(), name=f"w{len(weights) + i}") for i in range(inputs + 1)]
        weights.extend(own)
        return own

    layers = [[neuron(inputs) for _ in range(size)] for inputs, size in [(3, 4), (4, 4), (4, 1)]]
    loss = 0
    for h, target in [([2, 3, -1], 1), ([1, 0.5, 1], -1), ([3, -1, 0.5], -1)]:
        for layer in layers:
            h = [tg.tanh(sum(map(tg.multiply, own, h), own[-1])) for own in layer]
        loss = loss + (h[0] - target) ** 2
    return loss, weights


SHOWN_SIZE = "(text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"


def openers(page):
    return page.locator(".toggle[aria-label^=Open]")


def test_every_gradient_of_a_large_graph_can_be_reached_and_read(visit):
    loss, weights = scalar_net()
    assert len(tg.engine.ancestors(loss)) > 200
    page = visit(tg.explore(loss).html)
    for key in ("Home", "End"):
        press(page, key)
        assert page.locator(".node text").first.evaluate(SHOWN_SIZE) >= 12
    loss.backward()
    expected = pytest.approx([float(weight.grad) for weight in weights], rel=1e-3)
    assert [*map(float, page.locator(".card dd").all_inner_texts())] == expected

    assert openers(page).count()
    page.get_by_text("Open all").click()
    assert not openers(page).count()
    assert text(page, "output") == "Done"
    lines = page.locator(".canvas .node text").all_text_contents()
    shown = dict(line.split(" = ") for line in lines if line.startswith("∂L/∂"))
    assert len(shown) == sum(node.requires_grad for node in tg.engine.ancestors(loss))
    assert [float(shown[f"∂L/∂{weight.name}"]) for weight in weights] == expected


def test_a_neuron_opens_into_its_weights(visit):
    page = visit(tg.explore(scalar_net()[0]).html)
    press(page, "End")
    weight = page.locator(".node.parameter", has_text="∂L/∂w0 =")
    for fold in ("layer 1", "neuron 1"):
        assert weight.count() == 0
        page.locator(f".toggle[aria-label^='Open {fold}']").first.press("Enter")
    assert weight.count() == 1


def test_a_fold_too_large_to_draw_opens_as_a_list(visit):
    page = visit(tg.explore(long_chain()).html)
    press(page, "End")
    page.get_by_text("Open all").click()
    openers(page).nth(40).press("Enter")
    rows = page.locator(".details .gradient").last.locator("tbody tr").all_inner_texts()
    assert len(rows) > 20
    for name, gradient in map(str.split, rows):
        assert float(gradient) == pytest.approx(1.001 ** (1500 - int(name[1:])), rel=1e-3)


def test_modules_close_and_open_with_the_same_gradients(visit):
    tg.seed(0)
    net = tg.nn.MLP([2, 3, 1], "tanh")
    loss = tg.nn.mse(net([[1, 2], [3, -1]]), [1, 0])
    page = visit(tg.explore(loss).html)
    press(page, "End")
    boxes, last_card = page.locator(".canvas .node").count(), text(page, ".card")
    page.get_by_role("button", name=re.compile(r"^Close .*layers\.0")).press("Enter")
    assert page.locator(".canvas .node").count() < boxes
    assert text(page, ".card") == last_card
    press(page, "Enter")
    assert page.locator(".canvas .node").count() == boxes
    loss.backward()
    expected = net[0].weight.grad.ravel()
    assert shown_gradient(page, "layers.0.weight") == pytest.approx(expected, rel=1e-5)


def test_pan_and_zoom(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    place = page.locator(".canvas").bounding_box
    start = place()
    press(page, "+")
    assert place()["width"] == pytest.approx(1.25 * start["width"], rel=1e-3)
    press(page, *["+"] * 7)  # until it is wider than the stage
    left = place()["x"]
    press(page, "Shift+ArrowLeft")
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(130, 300)
    page.mouse.up()
    assert place()["x"] == pytest.approx(left + 80 + 30, abs=0.1)
    assert page.locator(".inspector").is_hidden()  # the drag chose no box
    press(page, "0")
    assert place() == pytest.approx(start, abs=0.1)


def test_the_wheel_and_two_fingers_zoom(visit, shared_node):
    page = visit(tg.explore(shared_node).html)
    place = page.locator(".canvas").bounding_box
    start = place()["width"]
    pinch = """(viewport) => [50, 100].forEach((apart) => {
        const touches = [0, apart].map((x) => ({ clientX: 300 + x, clientY: 300 }));
        viewport.dispatchEvent(Object.assign(new Event("touchmove"), { touches }));
    })"""
    page.locator(".viewport").evaluate(pinch)
    assert place()["width"] == pytest.approx(2 * start, rel=1e-3)
    wheel = """(viewport) =>
        viewport.dispatchEvent(new WheelEvent("wheel", { ctrlKey: true, deltaY: 300 }))"""
    page.locator(".viewport").evaluate(wheel)
    assert place()["width"] == pytest.approx(2 * start / math.e, rel=1e-3)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_lit_box_is_always_in_sight(visit, height_loss, width):
    page = visit(tg.explore(height_loss).html, width=width)
    stage = page.locator(".stage").bounding_box()
    for _ in range(12):
        press(page, "ArrowRight")
        lit = page.locator(".node.lit:not(.label)").first.bounding_box()
        for start, size in [("x", "width"), ("y", "height")]:
            assert 0 <= lit[start] - stage[start] <= stage[size] - lit[size]


def test_names_stay_text(visit):
    leaves = [tg.Value(i, name=name) for i, name in enumerate(NAMES)]
    page = visit(tg.explore(tg.stack(leaves).sum().named("</title></h2>")).html)
    said = " ".join(cards(page))
    for name in NAMES:
        assert f"to {name} " in said
        assert box(page, name).locator("text").first.text_content() == name
        box(page, name).dispatch_event("click")
        assert text(page, ".details h2") == name


def long_chain():
    x = tg.Value(0.5, name="x")
    for _ in range(1500):
        x = x * 1.001
    return x


def python_sum():
    w = tg.Value(0.5, name="w")
    return sum((w * row - 1) ** 2 for row in range(1000))


def masked():
    x = tg.Parameter([-1, 0, 4], name="x")
    with np.errstate(invalid="ignore"):
        return tg.where(x > 0, tg.sqrt(x), 0).sum()


def gradient_graph():
    x = tg.Value(3, name="x")
    return tg.gradients(x**3, [x])[0]


@pytest.mark.parametrize(
    ("make", "ending"),
    [
        (lambda: tg.Value(2, name="x"), "∂x/∂x 1"),
        (lambda: tg.sqrt(tg.Value(0, name="x")), "/∂x ∞"),
        (lambda: tg.Parameter(np.zeros(0), name="x").sum(), "/∂x []"),
        (lambda: tg.nn.binary_cross_entropy(tg.sigmoid(tg.Value(40, name="z")), 0), "/∂z 1"),
        (masked, "/∂x [0, 0, 0.25]"),
        (gradient_graph, "3 × 9 27"),
        (long_chain, f"/∂x {1.001**1500:.4g}"),
        (python_sum, "/∂w 3.318e8"),
    ],
)
def test_unusual_graphs(visit, make, ending):
    assert cards(visit(tg.explore(make()).html))[-1].endswith(ending)


def test_a_graph_with_no_gradient_has_only_a_forward_pass(visit):
    page = visit(tg.explore(tg.Tensor([1, 2]) * 2).html)
    press(page, "End")
    assert text(page, "output") == "Forward"
    assert page.get_by_label("Quiz").is_hidden()


def test_two_explorers_in_one_notebook(visit, shared_node, height_loss):
    outputs = [tg.explore(loss)._repr_html_() for loss in (shared_node, height_loss)]
    page = visit(f'<meta charset="utf-8">{"".join(outputs)}')
    first, second = (page.frame_locator("iframe").nth(i) for i in range(2))
    first.get_by_label("Next step").press("End")
    second.get_by_label("Next step").press("ArrowRight")
    assert text(first, ".card").endswith("∂y/∂a 16.44 ∂y/∂b 10.96")
    assert text(second, "output") == "Forward 1 of 5"
