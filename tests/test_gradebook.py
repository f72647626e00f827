"""The Mark tab's Python, on cases that need no browser."""

import json

import pytest
from a_class import RIGHT, SOURCE, notebook, saved

from tinygrad_edu.playground import checking, code, gradebook


@pytest.fixture
def marked(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(cells):
        monkeypatch.setattr(code, "scope", {"__name__": "__main__"})
        return [(x, json.loads(json.dumps(checking.run(lambda *_: None, **x)))) for x in cells]

    def mark(*texts, source=SOURCE):
        files = [{"name": f"{i}.ipynb", "text": text} for i, text in enumerate(texts)]
        plan = gradebook.plan({"name": "week1.py", "text": source}, files)
        assert "3 * x**2" not in json.dumps(plan["jobs"])
        gradebook.judge_trial(run(plan["trial"]))
        gradebook.report([run(cells) for cells in plan["jobs"]])
        return gradebook.submissions

    return mark


@pytest.mark.parametrize(
    ("answer", "points", "said"),
    [
        (RIGHT + "\nprint(slpoe(1))", 3, ""),
        (RIGHT + "\nprint(tg.grad(slope)(1.0))", 3, ""),
        (RIGHT + "  # \ud83d", 0, "Your cell failed"),
        ("def slope(x) 3", 0, "SyntaxError"),
        ("raise SystemExit", 0, "SystemExit"),
        ("def slope(x): raise SystemExit", 0, "SystemExit"),
        ("def slope(x): raise ValueError('a' * 10**6)", 0, "ValueError"),
        ("print('Exercise a: passed.')", 0, "NameError"),
        ("from contextlib import suppress\nexercise = lambda _: suppress(Exception)", 0, "slope"),
        ("slope = lambda x: 13", 0, "In a hidden check: Your slope at another point is 13"),
    ],
)
def test_the_checks_decide(marked, answer, points, said):
    (one,) = marked(saved("A", answer))
    assert one.marks == {"a": points, "b": 1}
    assert said in one.feedback and len(one.feedback) < 5000


@pytest.mark.parametrize("wrapper", ["", 'with exercise("b"): '])
def test_feedback_quotes_no_line_of_a_hidden_check(marked, wrapper):
    source = SOURCE.replace('expect_close("place"', wrapper + 'expect_close("place"')
    (one,) = marked(saved("A", b="pass"), source=source)
    assert one.marks["b"] == 0
    assert "NameError" in one.feedback and "lowest, 4" not in one.feedback


def test_a_later_pass_does_not_undo_a_failure_and_a_check_must_run(marked):
    (one,) = marked(saved("A", b="lowest = 5"), source=SOURCE + '# %%\nwith exercise("b"): pass')
    assert one.marks["b"] == 0
    idle = SOURCE.partition("# %% Hidden b")[0] + '# %%\nif False:\n    with exercise("b"): pass'
    with pytest.raises(ValueError, match="No check ran"):
        marked(source=idle)


def test_a_lesson_that_cannot_run_marks_nobody(marked):
    with pytest.raises(ValueError, match=r"(?s)The lesson's own code fails.*needs absent"):
        marked(saved("A"), source=SOURCE + "# %%\nimport absent")


@pytest.mark.parametrize(
    "text",
    ["", "[]", "3", '"cells"', "[" * 10**5, '{"cells": [1]}', saved(None), saved("A", a=None)[:-1]],
    ids=range(8),
)
def test_a_damaged_file_stops_nobody(marked, text):
    damaged, whole = marked(text, saved("B"))
    assert "damaged" in damaged.note and not damaged.marks and whole.marks == {"a": 3, "b": 1}


def test_namesakes_with_other_answers_are_both_marked(marked):
    both = marked(saved("Al  Bo"), saved("al bo", b="lowest = 0"))
    assert [(x.marks["b"], "Choose" in x.note) for x in both] == [(1, True), (0, True)]


def test_a_notebook_may_be_old_and_have_a_cell_split_and_another_gone(marked):
    book = json.loads(notebook("one = 1"))
    del book["metadata"]["lesson"]
    book["cells"][-1] = book["cells"][2] | {"source": "slope = lambda x: 3 * x * x + one"}
    (one,) = marked(json.dumps(book))
    assert one.marks == {"a": 3, "b": 0} and "b: Its answer cell is not in the file" in one.note
