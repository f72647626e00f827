"""A training run and a report, in a real browser."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.cli import main


def figures(page):
    return [figure.inner_html() for figure in page.locator(".timeline figure > svg").all()]


def test_one_slider_moves_every_figure(visit, moons_run):
    page = visit(tg.explore(moons_run).html)
    titles = page.locator(".timeline figure h2").all_inner_texts()
    assert titles == ["Decision boundary", "Weights", "Loss", "Gradient size"]
    caption, last = page.locator(".timeline output").inner_text(), figures(page)
    assert caption.startswith("Epoch 1,000 of 1,000")
    assert float(caption.split()[-1]) == pytest.approx(moons_run.loss[-1], rel=1e-3)
    page.keyboard.press("Home")
    assert page.locator(".timeline output").inner_text() == "Before training"
    assert all(a != b for a, b in zip(figures(page), last, strict=True))
    page.keyboard.press("End")
    assert figures(page) == last


def test_the_weights_and_gradients_are_those_of_the_epoch(visit):
    x, y = tg.data.heights()
    line = tg.nn.Neuron(1, init="zeros")
    history = tg.fit(line, x, y, optimizer=tg.optim.SGD(line.parameters(), 0.001), epochs=5)
    page = visit(tg.explore(history).html)
    page.keyboard.press("Home")
    assert f"bias: {2 * y.mean():.3g}" in page.locator(".timeline").inner_text()
    page.keyboard.press("ArrowRight")
    shown = page.locator(".neurons svg").text_content()
    assert f"{0.002 * np.mean(x * y):.4g}" in shown
    assert f"{0.002 * y.mean():.4g}" in shown


def test_the_shading_is_the_models_prediction(visit, moons_run):
    page = visit(tg.explore(moons_run).html)
    inside = """([region, dots]) => document.querySelector(dots).getAttribute("d")
        .match(/[\\d.]+,[\\d.]+/g).map((pair) => new DOMPoint(...pair.split(",").map(Number)))
        .filter((point) => document.querySelector(region).isPointInFill(point)).length"""
    assert page.evaluate(inside, [".region.colour1", "path.dots.colour1"]) == 100
    assert page.evaluate(inside, [".region.colour1", "path.dots.colour0"]) == 0


def test_a_run_that_diverged(visit):
    line = tg.nn.Neuron(1)
    with pytest.raises(tg.DivergenceError) as caught:
        tg.fit(line, *tg.data.heights(), optimizer=tg.optim.SGD(line.parameters(), 10))
    page = visit(tg.explore(caught.value.history).html)
    assert "until it diverged" in page.locator(".timeline").inner_text()


@pytest.mark.parametrize("dark", [False, True])
def test_a_phone_needs_no_sideways_scrolling(visit, moons_run, dark):
    page = visit(tg.explore(moons_run).html, width=390, dark=dark)
    scheme = page.evaluate("getComputedStyle(document.body).colorScheme")
    assert scheme == ("dark" if dark else "light")
    for tab in page.locator("nav button").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("flags", [[], ["--hidden", "4"]])
def test_a_tables_names_stay_text_in_a_report(visit, tmp_path, flags):
    column, level, target = "</script><b>", "<img src=x>", "R&amp;D $title"
    rows = [f"{i % 7},{level if i % 3 else '!'},{'<i>' if i % 5 < 2 else '<u>'}" for i in range(60)]
    table, report = tmp_path / "table.csv", tmp_path / "report.html"
    table.write_text("\n".join([f"{column},kind,{target}", *rows]))
    assert main(["fit", str(table), "--target", target, "--report", str(report), *flags]) == 0
    page = visit(report.read_text("utf-8"))
    assert page.title().endswith(target)
    labels = page.locator(".report figure :is(text, .key)").all_text_contents()
    assert {column, f"kind[{level}]", "<i>", "<u>"} <= set(labels)
    page.get_by_role("button", name="Backpropagation").click()
    page.keyboard.press("End")
    assert "All the gradients are known" in page.locator(".card").inner_text()
    assert page.locator("img, u").count() == 0
