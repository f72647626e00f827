"""Layout, files and notebooks."""

import re
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.mark.parametrize("row", [None, 3])
def test_no_label_crosses_a_line_or_a_box(drawn, height_regression, classifier_loss, row):
    loss, m, _ = height_regression()
    nested = nn.Sequential(
        nn.LayerNorm(2), nn.MLP([2, 3, 3]), nn.Dropout(0.5), nn.Sequential(nn.Neuron(3))
    )
    roots = [loss, tg.gradients(loss, [m])[0], classifier_loss(nested)]
    for root in [*roots, classifier_loss(nn.MLP([2, 16, 16, 1]))]:
        assert drawn(root, row=row).collisions() == []
    assert drawn(roots[2], row=row, depth=1).collisions() == []


def test_the_check_for_collisions_can_fail(read):
    picture = tg.draw(nn.Neuron(3))
    picture.dot.edge("input0", "input2")  # straight through input1
    assert [box for _, box in read(picture).collisions()] == ["input1"]


def test_text_is_held_to_its_box_whatever_the_font(drawn, height_regression):
    picture = drawn(height_regression()[0])
    for name in picture.of_class("node"):
        (left, _), (right, _) = picture.bounds(name)
        for text in picture.elements[name].findall("{*}text"):
            start, width = float(text.get("x")), float(text.get("textLength"))
            assert left < start < start + width < right
            assert 0.2 < width / len(text.text) / float(text.get("font-size")) < 1.2  # in ems


@pytest.mark.parametrize("direction", ["down", "right"])
def test_the_words_of_a_block_are_not_stretched_over_each_other(direction):
    net = nn.Sequential(nn.Linear(64, 24), tg.tanh, nn.Linear(24, 10))
    svg = tg.draw(net, example=np.ones((5, 64)), direction=direction).svg()
    held = re.findall(r'textLength="(.*?)".*?font-size="(.*?)".*?>(.*?)<', svg)
    assert "1,560 parameters" in svg and held
    assert [x for x in held if not 0.2 < float(x[0]) / float(x[1]) / len(x[2]) < 1.2] == []


def test_text_is_held_to_the_middle_of_a_circle(drawn):
    neuron = drawn(nn.MLP([1, 2, 1])).elements["neuron0_0"]
    text, circle = neuron.find("{*}text"), neuron.find("{*}ellipse")
    middle = float(text.get("x")) + float(text.get("textLength")) / 2
    assert middle == pytest.approx(float(circle.get("cx")), abs=0.01)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.svg", b"<?xml"), ("身長 b.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.dot", b"digraph")],
)
def test_each_format_needs_no_program_on_the_path(tmp_path, monkeypatch, name, start):
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pygraphviz.py").write_text("raise SystemExit('a file of the user')")
    tg.draw(tg.Value(2) * 3, name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_a_machine_with_no_fonts(tmp_path, monkeypatch, drawn):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    picture = drawn(tg.Value(1, name="i" * 20) + tg.Value(1, name="m" * 20))
    narrow, wide = (np.ptp(picture.bounds(picture.id_of(c * 20))[:, 0]) for c in "im")
    assert narrow < wide / 2  # the empty squares of missing letters are all equally wide


def test_dependencies_that_only_sys_path_reaches(tmp_path):
    venv.create(tmp_path)  # a Python with no packages of its own
    (python,) = tmp_path.glob("*/python" + ".exe" * (sys.platform == "win32"))
    folders = [str(Path(tg.__file__).parents[1]), *sys.path]
    program = f"import sys; sys.path += {folders!r}; import tinygrad_edu as tg; "
    program += "print('<svg' in tg.draw(tg.Value(1)).svg())"
    assert subprocess.check_output([python, "-I", "-c", program], text=True).strip() == "True"


def test_edits_to_the_dot_show(read):
    picture = tg.draw(tg.Value(2) * 3)
    picture.dot.node("remark", "Look here")
    assert "Look here" in read(picture).texts


def test_a_failed_layout_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.svg"
    path.write_text("old")
    picture = tg.draw(tg.Value(2) * 3)
    picture.dot.body.append("-> ->")
    with pytest.raises(RuntimeError, match="check the edit"):
        picture.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "a.jpeg"}, r"\.svg, \.png"),
        ({"path": "picture"}, r"\.svg, \.png"),
        ({"depth": -1}, "depth is a whole number"),
        ({"depth": 1.5}, "depth is a whole number"),
        ({"max_boxes": 0}, "max_boxes is a whole number"),
        ({"direction": "up"}, "'auto', 'down' and 'right'"),
        ({"show": None}, "'numbers', 'shapes' and 'blank'"),
        ({"example": [1.0]}, "for a module"),
        ({"timeout": 0}, "seconds"),
        ({"input_names": ["a"]}, "for a module"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        tg.draw(tg.Value(1), **options)


@pytest.mark.parametrize("thing", [1.0, np.ones(2), None, [tg.Value(1), 2.0], []])
def test_what_cannot_be_drawn(thing):
    with pytest.raises(TypeError, match="a tensor or a module"):
        tg.draw(thing)


def test_pictures_and_derivations_need_only_numpy_and_graphviz():
    """A browser has no more than those."""
    program = """if True:
        import sys, tinygrad_edu as tg
        net, x = tg.nn.MLP([2, 3, 1]), [[1, 2], [3, 4]]
        loss = net(x).sum()
        for picture in tg.draw(loss), tg.draw(net), tg.draw(net, example=x):
            picture.svg()
        str(tg.explain(loss, net[0].weight)), str(tg.summary(net, example=x))
        print(*sys.modules)
    """
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "graphviz" in loaded
    assert {"matplotlib", "pandas", "scipy", "pygraphviz", "tqdm", "safetensors"}.isdisjoint(loaded)


def test_a_picture_shows_itself_in_a_notebook(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        "import tinygrad_edu as tg; w = tg.Value(2); tg.draw(w * 3)",
        "tg.draw(tg.nn.Neuron(2))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    (graph,), (neuron,) = (cell.outputs for cell in notebook.cells)
    assert "∂L/∂w = 3" in graph.data["image/svg+xml"]
    assert "max-width:100%" in graph.data["image/svg+xml"]
    assert "Σ" in neuron.data["image/svg+xml"]
