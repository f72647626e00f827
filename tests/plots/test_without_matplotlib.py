"""Every plot as SVG, and what becomes of a plot in a notebook and the Code tab."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.playground import code
from tinygrad_edu.viz.plots import showing, svg_plot

MARKUP = '</svg><b a="&">\x00'


@pytest.fixture(autouse=True)
def no_matplotlib(monkeypatch, tmp_path):
    monkeypatch.setattr(showing, "find_spec", lambda name: None)
    monkeypatch.setattr(svg_plot, "_new", [])
    monkeypatch.chdir(tmp_path)
    tg.seed(0)


def found(plot, name, kind=""):
    elements = ElementTree.fromstring(plot.svg()).iterfind(f".//{{*}}{name}")
    return [x for x in elements if kind in x.get("class", "")]


def pixels(plot):
    png = base64.b64decode(found(plot, "image")[-1].get("href").partition(",")[2])
    return (255 * imread(io.BytesIO(png))).round()


def test_every_plot_is_well_formed_and_keeps_text_as_text():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=[MARKUP, "v"])
    y = pd.Series(X["v"] > 0, name=MARKUP)
    net = nn.Sequential(nn.Linear(2, 2), tg.tanh, nn.Linear(2, 1))
    run, weight = tg.fit(net, X, y, epochs=3, validation=0.3), tg.Parameter(1, name=MARKUP)
    named = [
        tg.plot_loss({MARKUP: [2, 1]}), tg.plot_boundary(run), tg.plot_fit(run),
        tg.plot_residuals(lambda x: x[:, 0], X, X[MARKUP]), tg.plot_gradient_flow(weight * 2),
        tg.plot_images(np.ones((1, 2, 2)), [MARKUP]), tg.plot_points(X, [MARKUP] * 30),
    ]  # fmt: skip
    for plot in named:
        assert any('</svg><b a="&">' in (text.text or "") for text in found(plot, "text"))
    for plot in (tg.plot_loss, tg.plot_roc, tg.plot_activations, tg.plot_descent):
        assert all(
            re.fullmatch(r"[-\d.,Mh ]+", x.get("d")) for x in found(plot(run), "path", "colour")
        )


def test_a_point_is_drawn_at_its_ticks():
    plot = tg.plot_points([[0, 0], [4, 10], [2, 4]])
    [x] = [t.get("x") for t in found(plot, "text", "across") if t.text == "2"]
    [y] = [t.get("y") for t in found(plot, "text", "up") if t.text == "4"]
    assert found(plot, "path", "dots")[0].get("d").endswith(f"M{x},{y}h0")


def test_pixels_and_shades_are_the_right_way_up():
    expected = [[[10, 110, 189], [255] * 3], [[184, 74, 0], [224] * 3]]
    assert pixels(tg.plot_images([[1, 0], [-1, np.nan]])) == pytest.approx(
        np.array(expected), abs=1
    )
    X = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])
    shades = pixels(tg.plot_boundary(lambda x: 9 * (x.sum(1) - 1), X, [0, 0, 0, 1]))
    corners = shades[[0, 0, -1, -1], [0, -1, 0, -1]]
    assert list(corners[:, 0] > corners[:, 2]) == [False, True, False, False]  # orange at top right


@pytest.mark.parametrize("lr", [0.04, 1e50, 1e300])
def test_a_run_that_diverged(lr):
    line = nn.Neuron(1, init="zeros")
    with pytest.raises(tg.DivergenceError) as caught:
        tg.fit(line, *tg.data.heights(), optimizer=tg.optim.SGD(line.parameters(), lr))
    for plot in (tg.plot_loss, tg.plot_fit, tg.plot_gradient_flow, tg.plot_descent):
        assert found(plot(caught.value.history), "text")


def test_a_lessons_lines_work_and_others_say_why_not(tmp_path, capsys):
    plot = tg.plot_points([[0, 0], [4, 1]])
    plot.set_aspect("equal")
    plot.set_title("Mine")
    plot.set_xlabel("along")
    plot.set_ylabel("<up>")
    assert {"along", "<up>"} < {text.text for text in found(plot, "text")}
    plot.figure.savefig("a.png", dpi=200)
    assert "Saved as a.svg" in capsys.readouterr().out
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [plot.svg()]
    [box] = found(plot, "svg")
    assert float(box.get("width")) == 4 * float(box.get("height"))
    assert found(plot, "text")[0].text == "Mine"
    with pytest.raises(AttributeError, match="axhline needs Matplotlib"):
        plot.axhline(0)


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("tg.plot_loss([2, 1])", 1),
        ("tg.plot_loss([2, 1]).figure.savefig('a.png')", 1),
        ("for k in (2, 3): tg.plot_loss([k, 1])\nprint('done')", 2),
        ("tg.plot_loss([2, 1])\n1 / 0", 1),
    ],
)
def test_the_code_tab_shows_each_plot_once(source, count):
    kinds = []
    for cell in (f"import tinygrad_edu as tg\n{source}", "pass"):
        code.run(lambda kind, text: kinds.append(kind), cell, "cell 1")
    assert kinds.count("svg") == count


def test_a_notebook_shows_each_plot_once():
    nbformat = pytest.importorskip("nbformat")
    from nbclient import NotebookClient

    cells = [
        "import sys; sys.modules['matplotlib'] = None; import tinygrad_edu as tg",
        "for k in (2, 3): tg.plot_loss([k, 1])",
        "tg.plot_loss([2, 1])",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(notebook).execute()
    shown = [["image/svg+xml" in out.data for out in cell.outputs] for cell in notebook.cells]
    assert shown == [[], [True, True], [True]]
