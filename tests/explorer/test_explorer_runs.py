"""A training run and a report, in a real browser."""

import re
import shutil
import subprocess
import unicodedata

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu.cli import main


def figures(page):
    return [
        figure.inner_html() for figure in page.locator(".timeline figure > :is(svg, .net)").all()
    ]


def test_one_slider_moves_every_figure(visit, moons_run):
    page = visit(tg.explore(moons_run).html)
    titles = page.locator(".timeline figure h2").all_inner_texts()
    assert titles == ["Decision boundary", "Weights", "Loss", "Gradient size"]
    caption, last = page.locator(".timeline output").inner_text(), figures(page)
    assert caption.startswith("Epoch 1,000 of 1,000")
    assert float(caption.split()[-1]) == pytest.approx(moons_run.final_loss, rel=1e-3)
    page.keyboard.press("Home")
    assert page.locator(".timeline output").inner_text().startswith("Before training")
    assert all(a != b for a, b in zip(figures(page), last, strict=True))
    page.keyboard.press("End")
    assert figures(page) == last


def test_the_weights_and_gradients_are_those_of_the_epoch(visit):
    x, y = tg.data.heights()
    line = tg.nn.Neuron(1, init="zeros")
    history = tg.fit(line, x, y, optimizer=tg.optim.SGD(line.parameters(), 0.001), epochs=5)
    page = visit(tg.explore(history).html)
    page.keyboard.press("Home")
    assert f"bias: {2 * y.mean():.3g}" in page.locator(".timeline").text_content()
    page.keyboard.press("ArrowRight")
    shown = page.locator(".neurons").text_content()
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


def test_each_frames_loss_is_that_of_the_weights_shown_and_its_line_is_in_view(visit):
    x, y = tg.data.heights()
    line = tg.nn.Neuron(1, init="zeros")
    history = tg.fit(line, x, y, optimizer=tg.optim.SGD(line.parameters(), 0.025), epochs=12)
    page = visit(tg.explore(history).html)
    page.keyboard.press("Home")
    m = c = 0
    for _ in range(13):
        error = m * x + c - y
        texts = page.locator(".net small, .timeline output").all_inner_texts()
        shown = [float(text.split()[-1]) for text in texts]
        assert shown == pytest.approx([m, c, np.mean(error**2)], rel=5e-4)  # to four digits
        m, c = m - 0.05 * np.mean(error * x), c - 0.05 * np.mean(error)
        chart = page.locator("figure").first
        assert chart.locator(".axes:not([display=none])").count() == 1
        points = re.findall(r"[-\d.]+,([-\d.]+)", chart.locator("path.line").get_attribute("d"))
        assert len(points) > 2 and all(8 <= float(height) <= 356 for height in points)
        page.keyboard.press("ArrowRight")


def test_a_reload_keeps_the_tab_the_epoch_and_the_step(visit):
    page = visit(tg.explore(tg.fit(tg.nn.Neuron(1), *tg.data.heights(), epochs=5)).html)
    page.keyboard.press("ArrowLeft")
    page.get_by_role("button", name="Backpropagation").click()
    page.keyboard.press("ArrowRight")
    page.reload()
    assert page.locator(".walk").is_visible()
    assert page.locator(".walk output").text_content().startswith("Forward 1 of")
    assert page.locator(".timeline output").text_content().startswith("Epoch 4 of 5")


SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("figure text, .net li, td")]
    .filter((text) => text.textContent && text.getBoundingClientRect().height)
    .map((text) => {
        const { a, b } = text.getScreenCTM?.() ?? { a: 1, b: 0 };
        return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
    }))"""
SCROLLING_SIDEWAYS = """() => [...document.querySelectorAll("html, section, aside")]
    .filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.outerHTML)"""


@pytest.fixture
def wide_table():
    """Twelve classes make a confusion matrix that is wider than a page."""
    random = np.random.default_rng(0)
    kind = np.arange(360) % 12
    table = pd.DataFrame({f"a_rather_long_measurement_{i}": random.normal(kind) for i in range(3)})
    return table.assign(species=[f"Pygoscelis{k:02}" for k in kind])


def test_a_phone_needs_no_magnifying_and_only_a_wide_table_scrolls_sideways(
    visit, moons_run, report_on, wide_table
):
    report = report_on(wide_table, "--target", "species", "--l2", "0.01")
    for html in (tg.explore(moons_run).html, report):
        page = visit(html, width=390)
        assert page.evaluate(SMALLEST_TEXT) >= 11
        assert page.evaluate(SCROLLING_SIDEWAYS) == []
        page.get_by_role("button", name="Backpropagation").click()
        page.keyboard.press("End")
        page.locator(".node.parameter").first.dispatch_event("click")
        assert page.locator(".details td").count() > 30
        assert page.evaluate(SCROLLING_SIDEWAYS) == []
    assert {"a_rather_long_measurement_0", "Pygoscelis03"} <= set(
        page.locator(".net li").all_text_contents()
    )


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_a_printed_report_holds_its_last_note_and_every_column(
    visit, report_on, wide_table, tmp_path
):
    page = visit(report_on(wide_table, "--target", "species"))
    last_note = page.locator(".report article li").last.text_content()
    cells = page.locator(".report :is(th, td)").all_text_contents()
    assert {"predicted Pygoscelis11", "p-value", "odds ratio"} <= set(cells)
    # A4. Playwright gives Firefox the size in inches, and Firefox takes it for centimetres.
    unit = "in" if page.context.browser.browser_type.name == "firefox" else "cm"
    page.pdf(path=tmp_path / "report.pdf", width=f"21{unit}", height=f"29.7{unit}")
    command = ["pdftotext", "-raw", tmp_path / "report.pdf", "-"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert printed.count("\f") > 1
    printed = "".join(unicodedata.normalize("NFKC", printed).split())
    wanted = (unicodedata.normalize("NFKC", text) for text in [last_note, *cells])
    assert [text for text in wanted if "".join(text.split()) not in printed] == []


@pytest.mark.parametrize("flags", [[], ["--hidden", "4"]])
def test_a_tables_names_stay_text_in_a_report(visit, tmp_path, flags):
    column, level, target = "</script><b>", "<img src=x>", "R&amp;D $title"
    rows = [f"{i % 7},{level if i % 3 else '!'},{'<i>' if i % 5 < 2 else '<u>'}" for i in range(60)]
    table, report = tmp_path / "table.csv", tmp_path / "report.html"
    table.write_text("\n".join([f"{column},kind,{target}", *rows]))
    assert main(["fit", str(table), "--target", target, "--report", str(report), *flags]) == 0
    page = visit(report.read_text("utf-8"))
    assert target in page.title()
    labels = page.locator(".report figure :is(text, .key, li span)").all_text_contents()
    assert {column, f"kind[{level}]", "<i>", "<u>"} <= set(labels)
    page.get_by_role("button", name="Backpropagation").click()
    page.keyboard.press("End")
    assert "All the gradients are known" in page.locator(".card").inner_text()
    assert page.locator("img, u").count() == 0
