"""What is made of lessons before any browser sees them: their order, their text, their output."""

import json

import pytest
from a_class import SOURCE

from tinygrad_edu.playground import book, rehearsal
from tinygrad_edu.teaching.course import Lesson, lessons

TITLE = "# %% [markdown]\n# # Title\n"


def test_a_plan_gives_the_order_and_the_weeks_and_what_it_leaves_out_comes_last(tmp_path):
    for name in ("a", "b", "c d", "e"):
        (tmp_path / f"{name}.py").write_text(TITLE)
    assert [(x.name, x.week) for x in lessons(tmp_path)] == [
        (x, "") for x in ("a", "b", "c d", "e")
    ]
    plan = "See [b](b.py).\n| Week | On | |\n|-|-|-|\n| 1 | Slopes | [E](e.py), [gone](f.py) |\n"
    (tmp_path / "README.md").write_text(f"{plan}| Extra | [C](./c%20d.py) [A](a.py) |\n")
    assert [(x.name, x.week) for x in lessons(tmp_path)] == [
        ("e", "Week 1: Slopes"), ("c d", "Extra"), ("a", "Extra"), ("b", ""),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("It costs $5, or $6.", 0),
        ("From $5-$10, or US$20/$30.", 0),
        ("5$ or 6$ each", 0),
        ("`$a` and `$b`, \\$x\\$", 0),
        ("$5 buys $2x$ of $a_1 * b_2 * c$.", 2),
        ("So\n$$\na < b\n$$\nholds.", 1),
    ],
)
def test_money_is_not_maths(text, formulas):
    assert book.MARKDOWN.render(text).count('class="math') == formulas


def test_a_link_between_lessons_works_in_the_site_and_in_a_notebook(tmp_path):
    links = "# [a](week1.py) [b](https://example.org/x.py) [c](../notes.md)\n"
    first, second = Lesson("week1", SOURCE), Lesson("week2", TITLE + links)
    book.write_lessons(tmp_path / "course", [first, second])
    text, turn = json.loads((tmp_path / "course/week2.json").read_text())["cells"]
    for link in ('<a href="#lesson=week1">a', '<a href="https://example.org/x.py">b', "<a>c"):
        assert link in text["html"]
    assert 'rel="prev"' in turn["html"] and "next" not in turn["html"]
    assert "[a](week1.ipynb) [b](https://example.org/x.py)" in second.notebook()


def test_only_a_check_is_folded_in_a_notebook():
    cells = json.loads(Lesson("week1", SOURCE).notebook())["cells"]
    folded = [x for x in cells if x["metadata"].get("jupyter") == {"source_hidden": True}]
    assert [x["source"][0][:13] for x in folded] == ["with exercise"]


def test_a_teachers_lesson_with_the_name_of_ours_keeps_its_own_numbers(tmp_path):
    book.write_lessons(tmp_path / "course", [Lesson("01_chain_rule", SOURCE)])
    assert json.loads((tmp_path / "course/01_chain_rule.json").read_text())["released"] is None


@pytest.fixture
def printed(tmp_path, monkeypatch):
    monkeypatch.setattr(rehearsal, "cache", lambda: tmp_path)

    def run(*cells, start=TITLE):
        rehearsal.write_output(tmp_path, Lesson("a", "\n# %%\n".join([start, *cells])))
        outputs = json.loads((tmp_path / "a.output.json").read_text())
        return ["".join(text for _, text in sent).strip() for sent in outputs]

    return run


def test_only_a_lessons_own_cells_are_run_and_only_until_they_change_is_that_kept(printed, capsys):
    cell = "import os; print({'slope', 'lowest'} & set(dir()), os.urandom(8).hex())"
    first = printed(cell, start=SOURCE)
    assert len(first) == 2 and first[1].startswith("set() ")
    assert printed(cell, start=SOURCE.replace("on paper", "by hand")) == first
    assert printed(f"{cell} ", start=SOURCE) != first
    assert capsys.readouterr().err.count("Running a") == 2


def test_a_lesson_that_fails_is_named_and_keeps_the_output_before(printed, capsys, tmp_path):
    assert printed("'ü'", "import matplotlib", "2") == ["'ü'"]
    said = capsys.readouterr().err
    assert "a is shown without all" in said and "cell 2" in said and "This needs matplotlib" in said
    assert list(tmp_path.glob("output-*")) == []


def test_a_lesson_that_hangs_is_stopped_and_named(printed, capsys, monkeypatch):
    monkeypatch.setattr(rehearsal, "SECONDS", 1)
    assert printed("import time; time.sleep(60)") == []
    assert "a is shown without all of its output. It was stopped" in capsys.readouterr().err
