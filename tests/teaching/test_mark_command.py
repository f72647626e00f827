"""Marking a class. With L = (w*x - y)^2, x = 2 and y = 0.5, dL/dw is 8w - 2 and dL/dy is 1 - 4w."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from tinygrad_edu.cli import main

NAMES = ["Ann Lee", "Bo Nø", "=Cy", "Di Wu"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "class.txt").write_text("\n".join(NAMES), "utf-8")
    problem = ["(w*x - y)^2", "w=2..5", "x=2", "y=0.5", "--roster", str(folder / "class.txt")]
    assert main(["worksheet", *problem, "-o", str(folder / "week1")]) == 0
    return folder / "week1"


@pytest.fixture
def ws(made, command, rows_of):
    """Each copy's w. The worksheet is in the present folder."""
    shutil.copytree(made, "week1")
    return [int(row["w"]) for row in rows_of("week1/key.csv")]


@pytest.fixture
def marked(command, rows_of):
    def mark(*lines, encoding="utf-8"):
        Path("answers.csv").write_text("\n".join(lines), encoding)
        printed = command("mark", "week1", "answers.csv", "--out", "marks.csv")
        return rows_of("marks.csv"), printed

    return mark


def test_the_key_gets_full_marks(ws, command, rows_of):
    command("mark", "week1", "week1/key.csv")
    rows = rows_of("week1/marks.csv")
    assert [(x["mark"], x["out of"], x["note"]) for x in rows] == [("3", "3", "")] * 4
    assert rows[2]["name"] == "'=Cy"


@pytest.mark.parametrize(
    "problem", ["w", "relu(Z * l)", "(v1 > 0) * e^v1", "-log(sigmoid(w*x))", "1-1-1", "2-3-2"]
)
def test_any_problem_goes_there_and_back(command, problem):
    command("worksheet", problem, "--copies", 2, "-o", "week1")
    assert "Marked 2 sheets. The mean is 100%." in command("mark", "week1", "week1/key.csv")


def test_a_class(ws, marked):
    a, b, c, _ = ws
    rows, printed = marked(
        "Copy;∂L/∂v2;dL/dW;dL / dy",
        f"1;{8 * a - 2}/2;{8 * a - 2},0;−{4 * a - 1}",
        f"2;{1 - 4 * b};{2 - 8 * b};{4 * b - 1}",
        f"3;{1 - 4 * c};;2-Jan",
        "9;1;1;1",
    )
    assert [x["mark"] for x in rows] == ["3", "2", "0", ""]
    assert [x["dL/dw"] for x in rows] == ["right", "follows", "blank", ""]
    assert (rows[1]["first slip"], rows[1]["kind"]) == ("dL/dv2", "a wrong sign")
    assert [x["note"] for x in rows[2:]] == ["dL/dy is '2-Jan', which is not a number", "missing"]
    for line in ["2  dL/dv2: a wrong sign", "Missing\n  Di Wu (copy 4)", "There is no copy '9'"]:
        assert line in printed and line in Path("marks-summary.txt").read_text("utf-8-sig")
    assert "dL/dx has no column" in printed
    feedback = Path("marks-feedback/2-bo-nø.txt").read_text("utf-8-sig")
    assert "minus sign" in feedback and "Mark: 2 of 3" in feedback and "should be" not in feedback


def test_who_is_there_twice(ws, marked):
    right = [8 * w - 2 for w in ws]
    rows, printed = marked(
        "name,dL/dw", f'"LEE, Ann",{right[0]}', "Ann Lee,1", *[f"Bo Nø,{right[1]}"] * 2, "Di Wu,"
    )
    assert [x["copy"] + ":" + x["mark"] for x in rows] == ["1:1", "1:0", "2:1", "3:", "4:"]
    assert [x["note"] for x in rows[:3]] == ["handed in 2 times"] * 3
    assert "choose one" in printed and "They agree" in printed
    assert len(list(Path("marks-feedback").iterdir())) == 3


def test_somebody_elses_copy(ws, marked):
    rows, _ = marked("copy,name,dL/dw", f"1,Di Wu,{8 * ws[0] - 2}")
    assert [rows[0][x] for x in ("name", "note")] == ["Di Wu", "this copy was set for Ann Lee"]


def test_rows_of_nothing_but_fractions(ws, marked):
    lines = [f"{name},{16 * w - 4}/2,{2 - 8 * w}/2" for name, w in zip(NAMES, ws, strict=True)]
    lines[2] = f"=Cy,{8 * ws[2] - 2},{1 - 4 * ws[2]}"
    rows, _ = marked("name,dL/dw,dL/dy", *lines)
    assert [x["mark"] for x in rows] == ["2"] * 4


def test_zeros_all_the_way_down_earn_nothing(ws, marked):
    rows, _ = marked("copy,dL/dv2,dL/dv1,dL/dw", "1,0,0,0")
    assert (rows[0]["dL/dw"], rows[0]["mark"]) == ("follows", "0")


def test_a_workbook(ws, command, rows_of):
    book = openpyxl.Workbook()
    for row in [["Week 1"], [], ["copy", "dL/dw"], [1, 8 * ws[0] - 2], [2, 0.5]]:
        book.active.append(row)
    book.save("answers.xlsx")
    command("mark", "week1", "answers.xlsx", "--reveal")
    assert [x["mark"] for x in rows_of("week1/marks.csv")] == ["1", "0", "", ""]
    feedback = Path("week1/marks-feedback/2-bo-nø.txt").read_text("utf-8-sig")
    assert f"it should be {8 * ws[1] - 2}" in feedback


def test_thousands(command, marked):
    command("worksheet", "w*x*y", "w=1.2", "x=1500", "y=1", "--copies", 1, "-o", "week1")
    assert marked("copy,dL/dw,dL/dx,dL/dy", '1,"1,500","1,200",1 800')[0][0]["mark"] == "3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("copy,dL/dq\n1,2", "'dL/dq' is none of"),
        ("copy,answer\n1,2", "No column has answers"),
        ("copy,dL/dw,∂L/∂w\n1,2,3", "two columns for dL/dw"),
        ("dL/dw,dL/dx\n1,2", "whose answers are whose"),
        ("name,dL/dw\nEd,2", "Nobody in key.csv has the name or id 'Ed'"),
    ],
)
def test_spreadsheets_that_cannot_be_marked(ws, command, text, message):
    Path("answers.csv").write_text(text, "utf-8")
    assert message in command("mark", "week1", "answers.csv", fails=True)
    assert not list(Path("week1").glob("marks*"))


def test_nothing_is_overwritten(ws, command, marked):
    marked("copy,dL/dw", "1,2")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for out in ("marks.csv", "week1/key.csv", "answers.csv"):
        assert "never overwritten" in command("mark", "week1", "answers.csv", "-o", out, fails=True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_sheet_is_filled_in_handed_in_and_marked(command, rows_of, browser):
    command("worksheet", "(w*x - y)^2", "w=3", "x=2", "y=0.5", "--copies", 1, "-o", "week1")
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(Path("week1/sheets/1.html").resolve().as_uri())
    answers = {"v1": "5", "v2": "4,5", "L": "81/4", "dL/dv2": "9", "dL/dv1": "9", "dL/dw": "18"}
    for name, answer in (answers | {"dL/dx": "many"}).items():
        page.get_by_label(name, exact=True).fill(answer)
    page.get_by_role("button", name="Save my").click()
    assert page.locator("output").inner_text() == "Write your name first."
    page.get_by_label("Name").fill("Zoë <b>")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save my").click()
    saving.value.save_as(Path("in", saving.value.suggested_filename))
    assert "empty: 1. Boxes in red, which hold no number: 1" in page.locator("output").inner_text()
    assert complaints == []
    page.close()

    saved = json.loads(Path("in/week1-1.json").read_text("utf-8"))
    Path("in/old.json").write_text(json.dumps(saved | {"worksheet": "another"}))
    Path("in/cut.json").write_text(json.dumps(saved)[:40])
    shutil.copy("week1/sheets/1.html", "in")
    printed = command("mark", "week1", "in", "in/week1-1.json")
    (row,) = rows_of("week1/marks.csv")
    assert [row[x] for x in ("name", "mark", "out of", "first slip")] == ["Zoë <b>", "5", "8", "v1"]
    assert [row[name] for name in answers] == ["wrong"] + ["follows"] * 5
    assert "old.json: It is from another worksheet" in printed
    assert printed.count("It is not a file from a sheet") == 2


@pytest.mark.parametrize("problem", ["4-4-4", "a*b + c*d + f*g + h*i + k"])
def test_a_full_sheet_prints_on_one_page(command, browser, problem):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be told to print")
    command("worksheet", problem, "--copies", 2, "-o", "week1")
    page = browser.new_page()
    for name, pages in [("sheets/1", 1), ("print", 2)]:
        page.goto(Path(f"week1/{name}.html").resolve().as_uri())
        for paper in ("A4", "Letter"):
            assert page.pdf(format=paper).count(b"/Type /Page\n") == pages
    page.close()


def test_a_cell_with_a_spreadsheets_error_is_named(ws, marked):
    _, printed = marked("copy,dL/dw,dL/dy", "1,#DIV/0!,1", "2,?,-")
    assert "'#DIV/0!', which is not" in printed
    assert "'?', which is not" in printed
    assert "'-'" not in printed


def test_an_id_may_have_lost_its_zeros(command, marked):
    Path("class.csv").write_text("id,name\n0012,Ann Lee\n0120,Di Wu\n")
    command("worksheet", "w*x", "x=2", "--roster", "class.csv", "-o", "week1")
    rows, printed = marked("id,dL/dw", "120,2", "12,5", "7,2")
    assert [(row["name"], row["mark"]) for row in rows] == [("Ann Lee", "0"), ("Di Wu", "1")]
    assert "Nobody in key.csv has the name or id '7'" in printed


def test_no_element_of_a_tanh_nets_gradient_is_zero(command, rows_of):
    command("worksheet", "2-2-1", "--activation", "tanh", "-o", "net")
    cells = [x for row in rows_of("net/key.csv") for name, x in row.items() if "dL/" in name]
    assert len(cells) >= 9 * 30
    assert 0 not in map(float, cells)


HEADINGS = "copy,v1,v2,L,dL/dv2,dL/dv1,dL/dw,dL/dx,dL/dy"


def working(copy, w, *slips):
    """A row of answers, in which those at the places `slips` are 100 too large."""
    off = [100 * (place in slips) for place in range(8)]
    v2 = (v1 := 2 * w + off[0]) - 0.5 + off[1]
    g1 = (g2 := 2 * v2 + off[3]) + off[4]
    answers = [v1, v2, v2**2 + off[2], g2, g1, 2 * g1 + off[5], w * g1 + off[6], off[7] - g2]
    return ",".join(map(str, [copy, *answers]))


def test_follow_through_is_for_a_slip_or_two(ws, marked):
    slips = [(), (0,), (1, 4), (1, 3, 4)]
    rows, printed = marked(HEADINGS, *(working(n + 1, ws[n], *slips[n]) for n in range(4)))
    assert [x["mark"] for x in rows] == ["8", "7", "6", "1"]
    assert "fit the numbers" not in printed
    assert "Only the right answers" in Path("marks-feedback/4-di-wu.txt").read_text("utf-8-sig")


def test_a_constant_earns_nothing_by_following(ws, marked):
    rows, _ = marked(HEADINGS, "1" + ",1" * 8, "2" + ",0" * 8, "3,77" + ",0" * 7)
    assert [x["mark"] for x in rows[:3]] == ["0"] * 3


def test_answers_that_fit_another_copy_are_flagged_for_the_teacher_alone(ws, marked):
    rows, printed = marked(HEADINGS, working(1, ws[1]), working(2, ws[1]), working(3, ws[3], 7))
    notes = [f"the answers fit the numbers of copy {n}" for n in (2, 4)]
    assert [x["note"] for x in rows[:3]] == [notes[0], "", notes[1]]
    assert [x["mark"] for x in rows[:3]] == ["0", "8", "0"]
    assert notes[0] in printed
    assert "copy 2" not in Path("marks-feedback/1-ann-lee.txt").read_text("utf-8-sig")


@pytest.mark.parametrize(("name", "out_of"), [("tanh", "10"), ("net", "17")])
def test_what_an_earlier_version_wrote_is_still_marked(command, rows_of, name, out_of):
    folder = Path(__file__).with_name("stored") / name
    command("mark", folder, folder / "hand-in.json", "-o", "marks.csv")
    row = rows_of("marks.csv")[0]
    assert (row["name"], row["mark"], row["out of"]) == ("Ann Lee", out_of, out_of)
    assert "The mean is 100%" in command("mark", folder, folder / "key.csv", "-o", "key.csv")


def test_a_sheet_keeps_its_answers_and_opens_its_own_file(command, browser):
    command("worksheet", "w*x", "--copies", 2, "-o", "week1")
    first, second = (Path(f"week1/sheets/{n}.html").resolve().as_uri() for n in (1, 2))

    def opened(context, address):
        page = context.new_page()
        page.goto(address)
        return page

    def typed(page):
        return [box.input_value() for box in page.locator(".sheet input").all()]

    def choose(page, file, message):
        page.get_by_label("saved file").set_input_files(file)
        page.locator("output", has_text=message).wait_for()

    with browser.new_context() as home, browser.new_context() as school:
        page, older = opened(home, first), opened(home, first)
        page.get_by_label("Name").fill("Zoë")
        page.get_by_label("dL/dw").fill("1/3")
        older.get_by_label("dL/dx").fill("-2")
        page.close()
        older.close()
        page = opened(home, first)
        assert typed(page) == ["Zoë", "", "1/3", "-2"]
        assert typed(opened(home, second)) == [""] * 4
        with page.expect_download() as saving:
            page.get_by_role("button", name="Save my").click()
        saving.value.save_as("saved.json")

        choose(opened(school, second), "saved.json", "not saved from this sheet")
        choose(page := opened(school, first), "week1/key.csv", "not saved from this sheet")
        page.get_by_label("dL/dw").fill("7")
        with page.expect_event("dialog") as asking:
            page.get_by_label("saved file").set_input_files("saved.json")
        asking.value.dismiss()
        assert typed(page) == ["", "", "7", ""]
        page.once("dialog", lambda dialog: dialog.accept())
        choose(page, "saved.json", "Opened")
        page.reload()
        assert typed(page) == ["Zoë", "", "1/3", "-2"]

        page.evaluate("() => { Storage.prototype.setItem = null; }")  # as if storage were refused
        page.get_by_label("dL/dw").fill("4")
        assert "does not keep your answers" in page.locator("output").inner_text()


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (375, 600)])
def test_the_box_in_hand_and_its_formula_are_in_view(command, browser, width, height):
    command("worksheet", "2-3-2", "--copies", 1, "-o", "week1")
    page = browser.new_page(viewport={"width": width, "height": height})
    page.goto(Path("week1/sheets/1.html").resolve().as_uri())
    in_view = """() => {
        const box = document.activeElement;
        const formula = box.closest(".question").querySelector("small");
        return [box, formula, document.querySelector(".given b")].every((each) => {
            const { left, right, top, bottom } = each.getBoundingClientRect();
            return [top + 2, bottom - 2].every(
                (y) => document.elementFromPoint((left + right) / 2, y) === each);
        });
    }"""
    page.get_by_label("Name").focus()
    count = page.locator(".answers input").count()
    for key in ["Tab"] * count + ["Shift+Tab"] * (count - 1):
        page.keyboard.press(key)
        assert page.evaluate(in_view), page.evaluate("document.activeElement.name")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
