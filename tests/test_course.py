"""`tinygrad-edu course`, the marking of exercises, and the data that the lessons use."""

import ast
import builtins
import io
import re
import runpy
from pathlib import Path
from symtable import symtable

import nbformat
import numpy as np
import pytest
from a_class import SOURCE
from sklearn.datasets import load_digits

import tinygrad_edu as tg
from tinygrad_edu.cli import main
from tinygrad_edu.teaching import course, exercises
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff, verdicts

EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = sorted(course.lessons(), key=lambda lesson: lesson.name)


def test_lessons_are_numbered_and_each_is_once_in_the_plan():
    plan = re.findall(r"\[([^\]]+)\]\((\w+)\.py\)", (EXAMPLES / "README.md").read_text("utf-8"))
    assert sorted(plan) == sorted((each.title, each.name) for each in LESSONS)
    for number, lesson in enumerate(LESSONS, 1):
        assert lesson.name.startswith(f"{number:02}_") and lesson.title.startswith(f"{number}. ")
        assert lesson.exercises == [f"{number}{x}" for x in "abcdefgh"[: len(lesson.exercises)]]
        assert len(lesson.exercises) >= 4


def test_fit_comes_in_only_after_the_student_has_written_its_parts():
    plan = re.findall(r"\((\w+)\.py\)", (EXAMPLES / "README.md").read_text("utf-8"))
    by_name = {each.name: each for each in LESSONS}
    first = by_name[next(name for name in plan if "tg.fit" in by_name[name].source)]
    cells = first.shown()
    last_answer = max(at for at, cell in enumerate(cells) if cell.kind == "answer")
    assert first.name == "11_overfitting"
    assert not any("tg.fit" in cell.source for cell in cells[:last_answer])


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_lessons_own_cells_need_no_answer_and_its_links_lead_to_lessons(lesson):
    def used(table):
        own = {x.get_name() for x in table.get_symbols() if x.is_global() and x.is_referenced()}
        return own.union(*map(used, table.get_children()))

    table = symtable("\n".join(x.source for x in lesson.cells if x.kind == "code"), "", "exec")
    made = {x.get_name() for x in table.get_symbols() if x.is_assigned() or x.is_imported()}
    assert used(table) - made - set(dir(builtins)) == set()
    text = "\n".join(x.source for x in lesson.cells if x.kind == "markdown")
    for number, name in re.findall(r"(?i)\[(?:lesson|project)\s+(\d+)\]\((.*?)\)", text):
        assert name == f"{LESSONS[int(number) - 1].name}.py"


def test_a_lesson_runs_as_a_script_and_draws_into_the_current_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "01_chain_rule.py"))
    assert "Exercise 1b: not started" in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {"01_graph.svg", "01_explorer.html"}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_lesson_prints_only_what_any_windows_file_can_hold(lesson):
    calls = [x for x in ast.walk(ast.parse(lesson.source)) if isinstance(x, ast.Call)]
    printed = [ast.unparse(call) for call in calls if ast.unparse(call.func) == "print"]
    assert printed and [line for line in printed if not line.isascii()] == []


def test_a_verdict_is_spelled_out_where_the_output_has_no_symbols(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="", write_through=True)
    monkeypatch.setattr("sys.stdout", pipe)
    with exercise("x"):
        expect_close("slope of x⁴ − 2x", 1, 2)
    assert b"slope of x^4 - 2x is 1" in pipe.buffer.getvalue()


def test_it_writes_valid_notebooks_and_no_solutions(tmp_path):
    folder = tmp_path / "my term" / "höst"
    assert main(["course", str(folder)]) == 0
    assert sorted(path.name for path in folder.iterdir()) == [f"{x.name}.ipynb" for x in LESSONS]
    for path in folder.iterdir():
        nbformat.validate(nbformat.read(path, as_version=4))


def test_it_never_overwrites_and_brings_back_what_is_missing(tmp_path, capsys):
    main(["course", str(tmp_path), "--solutions"])
    first, second, third, *_ = sorted(tmp_path.glob("*.ipynb"))
    notes = tmp_path / "solutions" / first.name
    first.write_text("my work")
    notes.write_text("my notes")
    second.unlink()
    third.unlink()
    third.symlink_to(tmp_path / "on a drive that is not plugged in")
    capsys.readouterr()

    assert main(["course", str(tmp_path), "--solutions"]) == 0
    assert (first.read_text(), notes.read_text()) == ("my work", "my notes")
    assert "one neuron" in second.read_text("utf-8")
    assert third.is_symlink() and not third.exists()
    printed = capsys.readouterr().out
    assert "Wrote 1 notebook " in printed and f"Left {2 * len(LESSONS) - 1} notebooks" in printed


def test_a_file_in_the_way_is_named_before_anything_is_written(tmp_path, capsys):
    (tmp_path / "solutions").write_text("mine")
    assert main(["course", str(tmp_path), "--solutions"]) == 1
    assert "solutions is a file" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["solutions"]


def test_a_failed_write_leaves_nothing_that_looks_like_work(tmp_path, monkeypatch):
    def full_disk(path, content):
        raise OSError("No space left on device")

    monkeypatch.setattr(course, "write_whole", full_disk)
    assert main(["course", str(tmp_path)]) == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "right", "said"),
    [
        (tg.Tensor([1, 2.00001]), [1, 2], "passed."),
        ([tg.Value(1), tg.Value(1e-12)], [1, 0], "passed."),
        (None, 7, "Is a `return` missing?"),
        (..., 7, "is still `...`"),
        ("seven", 7, "should be made of numbers"),
        ([[1], [2]], [1, 2], "has the shape (2, 1), but should have (2,)"),
        (-7, 7, "wrong sign"),
        ([3, 6], [1, 2], "constant factor"),
        ([2, -1], [1, 2], "is not right"),
        ([0, 0], [1, 2], "is not right"),
        ([1, np.nan], [1, 2], "not finite"),
        (0, 7e-9, "is 0, which is not right"),
    ],
)
def test_feedback_says_how_an_answer_is_wrong(given, right, said, capsys):
    with exercise("x"):
        expect_close("answer", given, right)
    printed = capsys.readouterr().out
    assert said in printed and "7" not in printed
    assert verdicts["x"] == ("passed" if said == "passed." else "not yet")


def test_an_error_quotes_the_students_line_and_not_the_librarys(capsys):
    def answer():
        return tg.Tensor([1, 2]) @ tg.Tensor([1, 2, 3])

    with exercise("x"):
        answer()
    assert (
        "not yet. `return tg.Tensor([1, 2]) @ tg.Tensor([1, 2, 3])` raised"
        in capsys.readouterr().out
    )


def test_a_module_that_lacks_its_forward_has_been_started(capsys):
    class Mine(tg.nn.Module):
        def untouched(self):
            raise NotImplementedError("your code here")

    with exercise("x"):
        Mine()(1)
    assert verdicts["x"] == "not yet" and "needs a method forward" in capsys.readouterr().out
    with exercise("x"):
        Mine().untouched()
    assert verdicts["x"] == "not started"


def test_working_is_started_by_its_first_line():
    for working, verdict in [
        ({"a": ..., "b": ...}, "not started"),
        ({"a": 1, "b": ...}, "not yet"),
    ]:
        with exercise("x", working):
            expect_close("b", working["b"], 2)
        assert verdicts["x"] == verdict


def test_stopping_a_check_stops_it_and_leaves_no_old_pass():
    with exercise("x"):
        pass
    with pytest.raises(KeyboardInterrupt), exercise("x"):
        raise KeyboardInterrupt
    assert verdicts["x"] == "not yet"


@pytest.mark.parametrize(
    "ask",
    [
        lambda x: tg.grad(tg.sin)(1.0),
        lambda x: (x * x).backward(),
        lambda x: tg.gradients(x * x, [x]),
        lambda x: tg.jvp(tg.sin, 1.0, 1.0),
        lambda x: tg.hessian(tg.sin)(1.0),
        lambda x: tg.jit(tg.grad(tg.sin))(1.0),
        lambda x: str(tg.explain(tg.sin(x), x)),
        lambda x: tg.nn.Linear(2, 1)(np.ones((1, 2))).sum().backward(),
    ],
)
def test_a_check_can_forbid_the_engines_gradients_and_nothing_else(ask, capsys):
    with exercise("x"), no_autodiff():
        ask(tg.Value(2))
    assert "not yet. Work this one out yourself" in capsys.readouterr().out
    with exercise("x"):
        with no_autodiff():
            tg.jit(tg.sin)(1.0), tg.nn.MLP([2, 3, 1])(np.ones((1, 2)))
        ask(tg.Value(2))
    assert verdicts["x"] == "passed"


NUDGE = "slope = lambda f, x: (f(x + {0}) - f(x)) / {0}"
DROP = "dropout = lambda h, p: "


@pytest.mark.parametrize(
    ("name", "answer", "verdict"),
    [
        ("1a", NUDGE.format(0.001), "passed"),
        ("1a", NUDGE.format(-0.001), "passed"),
        ("1a", NUDGE.format(1e-9), "passed"),
        ("1a", "slope = lambda f, x: tg.grad(f)(x)", "not yet"),
        ("11b", DROP + "np.where(rng.random(h.shape) < p, 0, h / (1 - p))", "passed"),
        ("11b", DROP + "(rng.random(h.shape) > p) * 3.75", "not yet"),
        ("11b", DROP + "(rng.random(h.shape) > p) * h * 1.25", "not yet"),
        ("11b", DROP + "(rng.random(h.shape) > 0.2) * h / 0.8", "not yet"),
    ],
)
def test_a_check_takes_any_right_method_and_no_short_cut(name, answer, verdict):
    cells = LESSONS[int(name[:-1]) - 1].cells
    (check,) = [x.source for x in cells if (x.kind, x.exercise) == ("check", name)]
    exec(f"{answer}\n{check}", globals() | vars(exercises) | {"rng": np.random.default_rng(0)})
    assert verdicts[name] == verdict


def test_each_exercise_on_working_out_a_gradient_forbids_the_engines():
    forbidding = set().union(*(lesson.by_hand for lesson in LESSONS))
    assert " ".join(sorted(forbidding, key=lambda name: (int(name[:-1]), name))) == (
        "1a 1b 1d 2a 2e 3d 4d 5d 5f 7a 7b 7d 7e 7f 8e 9b 9c 13b 13c 13e 14b 15c 16d 17a 17d 18d "
        "19e 20a 21a 22b 24a 25a 25b 25f 25g 27f"
    )


def own_course(folder, content, *flags):
    (folder / "lessons").mkdir()
    (folder / "lessons" / "week1.py").write_bytes(content)
    return main(["course", str(folder / "out"), "--lessons", str(folder / "lessons"), *flags])


@pytest.mark.parametrize(
    "source",
    [SOURCE, "\ufeff" + SOURCE.replace("\n", " \r\n"), "# ---\n# jupyter: x\n# ---\n\n" + SOURCE],
    ids=["plain", "windows", "jupytext"],
)
def test_a_teachers_lesson_becomes_a_notebook(source, tmp_path, capsys):
    assert own_course(tmp_path, source.encode(), "--solutions") == 0
    said = "week1: 2 exercises out of 4. Kept from students: 2 solutions and 2 hidden checks."
    assert said in capsys.readouterr().out
    for folder, last in {"out": "lowest = ...", "out/solutions": "lowest = 4"}.items():
        cells = nbformat.read(tmp_path / folder / "week1.ipynb", as_version=4).cells
        assert len(cells) == 6 and cells[-1].source.strip() == last


@pytest.mark.parametrize(
    ("right", "slip", "said"),
    [
        *[
            ("# %% Solution a", slip, "has the heading")
            for slip in ("#%% Solution a", "# %% solution a", "  # %% Solution a", "# %% Solution")
        ],
        ("# %% Hidden a", "# %% Hidden check a", "has the heading"),
        ("# %% Hidden a", "# %% Hidden a points=2", "has the heading"),
        ("points=3", "points=three", "has the heading"),
        ("# %% Hidden a", "# %% Hidden c", "exactly one cell `# %% Answer c`"),
        ("# %% Solution a", "# %% Answer a", "exactly one cell `# %% Answer a`"),
        ("# %% Solution b", "# %% Solution a", "two solutions"),
        ("# %% Hidden b", "# %% Hidden a", 'needs a check: `with exercise("b"):`'),
        ("# # Week", "# Week", "has no title"),
        ("slopes", "Hänge", "not in UTF-8"),
    ],
)
def test_a_slip_in_a_lesson_is_named_and_nothing_is_written(right, slip, said, tmp_path, capsys):
    assert own_course(tmp_path, SOURCE.replace(right, slip).encode("latin-1")) == 1
    assert said in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [["course"], ["playground", "--out"]])
def test_lessons_must_exist_and_lie_outside_what_students_get(command, tmp_path, capsys):
    assert main([*command, str(tmp_path), "--lessons", str(tmp_path / "mine")]) == 1
    assert "your solutions are in it" in capsys.readouterr().err
    assert main([*command, str(tmp_path / "out"), "--lessons", str(tmp_path / "mine")]) == 1
    assert "not a folder of lessons" in capsys.readouterr().err


def test_the_digits_are_those_of_their_source():
    pictures, labels = tg.data.digits()
    source = load_digits()
    assert np.array_equal(pictures * 16, source.images) and np.array_equal(labels, source.target)


def test_the_text_is_the_story_alone():
    text = tg.data.alice()
    assert text.startswith("CHAPTER I Down the Rabbit-Hole Alice was beginning to get very tired")
    assert text.count("CHAPTER") == 6 and text.isascii() and text.isprintable()
