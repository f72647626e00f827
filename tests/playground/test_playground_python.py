"""What the Code tab asks of Python, run here with no browser."""

import pytest

from tinygrad_edu.playground import code


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(code, "scope", {"__name__": "__main__"})

    def run(source):
        sent = []
        code.run(lambda *output: sent.append(output), source, "cell 1")
        return sent

    return run


def test_a_cell_shows_its_last_value_and_each_picture_once(cell):
    assert cell("import tinygrad_edu as tg\nx = tg.Value(2)") == []
    assert cell("x.item() + 1") == [("text", "3.0"), ("text", "\n")]
    source = "tg.explore(x * x, 'a.html')\ntg.draw(x * x, 'b.svg')"
    assert [kind for kind, _ in cell(source)] == ["html", "svg"]
    assert [kind for kind, _ in cell("tg.explore(x * x)")] == ["html"]


def test_an_error_quotes_the_students_line_and_not_ours(cell):
    ((kind, text),) = cell("import tinygrad_edu as tg\ntg.draw(3)")
    assert kind == "error" and "line 2" in text and "tg.draw(3)" in text
    assert "draw takes a tensor" in text and "picture.py" not in text
    assert "SyntaxError" in cell("1 +")[0][1]
    assert "SystemExit" in cell("raise SystemExit")[0][1]


def test_a_flood_of_output_is_cut_short(cell):
    sent = cell("for i in range(100_000): print(i)")
    assert sum(len(text) for kind, text in sent if kind == "text") == 30_000
    assert sent[-1][0] == "remark"
