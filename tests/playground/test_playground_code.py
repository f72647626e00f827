"""The Course tab, in a browser. Most of it is tried on sample.txt."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tinygrad_edu.playground.book import RELEASED
from tinygrad_edu.teaching.course import lessons

SCALED = "scaled = lambda: size * slope"


@pytest.fixture(autouse=True)
def no_earlier_work(play):
    play("course").evaluate("localStorage.clear()")


def box(page, exercise):
    return page.locator(f".cell[data-exercise='{exercise}']")


def write(cell, source):
    cell.locator(".CodeMirror").click()
    cell.page.keyboard.press("ControlOrMeta+a")
    cell.page.keyboard.insert_text(source)
    expect(cell.locator(".CodeMirror")).to_contain_text(source.splitlines()[-1].strip())


def check(page, exercise, source=None):
    if source:
        write(box(page, exercise), source)
    box(page, exercise).locator("button").click()
    return box(page, exercise).locator(".verdict[data-verdict]").inner_text()


def run_all(page):
    page.get_by_role("button", name="Run all").click()
    expect(page.locator("[name=stop]")).to_be_disabled()
    return "".join(page.locator(".cell :is(.printed, .verdict)").all_text_contents())


def outputs(page):
    """For each cell, the kinds of thing under it."""
    kinds = "(x) => [...x.querySelectorAll('pre, img, iframe')].map((y) => y.localName)"
    return page.locator(".printed").evaluate_all(f"(all) => all.map({kinds})")


@pytest.fixture
def second_tab(window):
    page = window.context.new_page()
    page.route("**/pyodide.js", lambda route: route.abort())  # so it has no Python
    yield page
    page.close()


def test_a_lesson_is_read_without_python_and_shows_the_same_once_it_has_run(play, second_tab):
    page = play("lesson=sample")
    second_tab.goto(page.url)
    expect(second_tab.locator(".printed").first).to_have_text("The loss is 36.0")
    expect(second_tab.locator(".katex annotation").first).to_have_text("2x^2")
    expect(second_tab.locator(".cells > p").first).to_contain_text("costs $5, or $6 to $7.")
    assert outputs(second_tab) == [["pre", "img"], ["iframe"], ["img"], [], [], []]
    run_all(page)
    assert outputs(page) == outputs(second_tab)
    assert page.locator(".printed img").first.evaluate("image => image.naturalWidth") > 100

    page.bring_to_front()  # a tab in the background gets no keys
    page.locator(".printed iframe").scroll_into_view_if_needed()
    explorer = page.frame_locator(".printed iframe")
    explorer.get_by_role("button", name="Next step").press("Enter")
    expect(explorer.locator("output")).to_contain_text("Forward 1")


def test_every_formula_of_the_course_is_typeset_and_every_link_leads_to_a_lesson(play):
    for lesson in lessons():
        page = play(f"lesson={lesson.name}")
        expect(page.locator(".cells h1")).to_contain_text(lesson.title[:8])
        # KaTeX marks a formula that it cannot parse, and paints an unknown command red.
        wrong = page.locator(
            ".katex-error, .katex-html [style*='cc0000'], .katex [mathcolor='#cc0000']"
        )
        assert wrong.all_text_contents() == [], lesson.name
        assert page.locator(".math:not(:has(.katex))").count() == 0, lesson.name
        prose = """() => [...document.querySelectorAll('.cells > :not(.cell, pre)')].map((x) => {
            const copy = x.cloneNode(true);
            for (const part of copy.querySelectorAll('.math, code')) part.remove();
            return copy.textContent;
        })"""
        assert [x for x in page.evaluate(prose) if "$" in x] == [], lesson.name
        assert page.locator(".cells a:not([href])").all_text_contents() == [], lesson.name


def test_the_contents_follow_the_plan_and_lead_back_to_where_the_student_was(play):
    first, *_ = course = lessons()
    page = play("course")
    expect(page.locator(".syllabus b")).to_have_text([*(x.title for x in course), "A sample"])
    expect(page.locator(".syllabus h2").first).to_have_text("Week 1: Gradients")
    page.locator("[data-lesson=sample]").click()
    page.get_by_role("link", name="lesson 1").click()
    expect(page.locator(".cells h1")).to_have_text(first.title)
    page.locator("[rel=next]").click()
    expect(page.locator("[rel=prev]")).to_have_text(f"← {first.title}")

    play("lesson=sample")
    page.locator(".printed iframe").wait_for()
    box(page, "a").evaluate("cell => cell.scrollIntoView()")
    page.evaluate("new Promise(requestAnimationFrame)")  # by when the scroll has been noted
    play("course").reload()
    page.get_by_role("link", name="Carry on with A sample").click()
    page.locator(".printed iframe").wait_for()
    expect(box(page, "a")).to_be_in_viewport()
    expect(page.locator(".cells h1")).not_to_be_in_viewport()
    expect(play("lesson=toString").locator(".activity")).to_contain_text("no lesson “toString”")


def test_one_button_checks_an_answer_and_the_verdict_lasts_until_the_answer_changes(play):
    page = play("lesson=sample")
    expect(box(page, "a").get_by_text("no_autodiff")).to_be_hidden()
    assert check(page, "a").startswith("Exercise a: not started.")
    assert check(page, "a", "slope = 36").strip() == "Exercise a: passed."
    assert check(page, "b", SCALED).strip() == "Exercise b: passed."
    expect(box(page, "b").locator(".printed")).to_have_text("That is twice the slope.")
    assert "passed" in check(page, "a")  # though a later cell has since changed `size`

    page.reload()
    expect(box(page, "b").locator(".verdict")).to_have_text("Exercise b: passed.")
    expect(page.get_by_text("This page shows your own work")).to_be_visible()
    write(box(page, "b"), "scaled = 0")
    page.reload()
    expect(box(page, "b")).to_have_attribute("data-stale", "")
    expect(play("course").locator(".syllabus .passed")).to_have_text(["a"])


def test_a_later_answer_runs_again_on_an_earlier_one_that_was_mended(play):
    page = play("lesson=sample")
    write(box(page, "a"), "slope = 36 +")
    assert "not yet" in check(page, "b", SCALED)
    expect(box(page, "a").locator(".error")).to_contain_text("SyntaxError")
    expect(box(page, "a").locator(".verdict")).to_contain_text("not yet")
    write(box(page, "a"), "slope = 36")
    expect(box(page, "b")).to_have_attribute("data-stale", "")
    assert "passed" in check(page, "b")
    expect(page.locator("[data-stale]")).to_have_count(0)


def test_a_late_cell_says_what_it_is_waiting_for(play):
    page = play("lesson=sample")
    write(page.locator(".cell").nth(1), "print('epoch 1')\nwhile True: pass")
    box(page, "b").locator("button").click()
    expect(page.locator(".activity")).to_contain_text("go first. Running cell 2 of 8… epoch 1")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".activity")).to_be_hidden()


def test_a_second_tab_follows_the_first_and_loses_nothing(play, second_tab):
    page = play("lesson=sample")
    second_tab.goto(page.url)
    box(second_tab, "a").wait_for()
    check(page, "a", "slope = 36")
    expect(box(second_tab, "a").locator(".verdict")).to_have_text("Exercise a: passed.")
    box(second_tab, "a").locator(".CodeMirror").click()
    second_tab.keyboard.type("  # mine")
    expect(box(page, "a").locator(".CodeMirror")).to_contain_text("slope = 36  # mine")


def test_progress_is_saved_and_loaded_and_neither_version_is_lost(play, tmp_path):
    page = play("lesson=sample")
    reminder = page.get_by_text("Your latest work is only in this browser")
    page.evaluate("void (navigator.storage.persist = () => { window.asked = true; })")
    check(page, "a", "slope = 36")
    write(box(page, "b"), "older")
    expect(reminder).to_be_visible()
    assert page.evaluate("window.asked")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my progress").click()
    download.value.save_as(saved := tmp_path / "saved.json")
    expect(reminder).to_be_hidden()

    page.evaluate("localStorage.clear()")
    page.evaluate("localStorage['tinygrad_edu lesson=sample answer-a'] = 'oldest'")
    page.reload()
    write(box(page, "b"), "newer")
    for text in ["", "null", '{"progress": [["place", "x", {}]]}', saved.read_text()[:-5]]:
        page.set_input_files(
            "#code [type=file]",
            {"name": f"{len(text)}.json", "mimeType": "", "buffer": text.encode()},
        )
        expect(page.locator(".activity")).to_contain_text(f"“{len(text)}.json” is damaged")
    for _ in range(2):
        page.set_input_files("#code [type=file]", saved)
        expect(box(page, "a").locator(".verdict")).to_have_text("Exercise a: passed.")
    expect(box(page, "b").locator(".CodeMirror")).to_contain_text("newer")
    assert sorted(page.locator(".strays pre").all_text_contents()) == ["older", "oldest"]


def test_loaded_progress_leads_on_to_the_first_unfinished_lesson_and_needs_no_saving(play):
    first, second, *_ = lessons()
    page = play("course")
    page.reload()
    expect(page.locator(".syllabus .main")).to_have_text(f"Start with {first.title}")
    keys = [f"lesson={first.name} answer-{name}" for name in first.exercises]
    saved = json.dumps({"progress": [[key, "1", {"verdict": "passed"}] for key in keys]})
    file = {"name": "saved.json", "mimeType": "", "buffer": saved.encode()}
    page.set_input_files("#code [type=file]", file)
    expect(page.locator(".syllabus .main")).to_have_text(f"Carry on with {second.title}")
    expect(page.get_by_text("Your latest work is only in this browser")).to_be_hidden()
    expect(play(f"lesson={first.name}").locator(".cells h1")).to_have_text(first.title)
    expect(play("course").locator(".syllabus .main")).to_have_text(f"Carry on with {second.title}")


def test_a_link_carries_an_answer_which_can_be_kept_beside_ones_own(play):
    page = play("lesson=sample")
    write(box(page, "a"), "slope = 36")
    page.click("#share")
    link = page.input_value("dialog textarea")
    assert "&answer-a=" in link
    page.keyboard.press("Escape")
    write(box(page, "a"), "slope = 'mine'")
    play(link.partition("#")[2])
    expect(page.get_by_text("This code came in a link")).to_be_visible()
    expect(page.locator(".restored")).to_be_hidden()
    page.get_by_role("button", name="Keep it as my work").click()
    expect(page.locator(".restored")).to_be_visible()
    expect(box(page, "a")).to_contain_text("slope = 36")
    expect(page.locator(".strays pre")).to_have_text(["slope = 'mine'"])


def test_on_a_phone_only_what_is_wide_scrolls_sideways(play):
    page = play("course")
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{page.home}#lesson=sample")
    assert "Follow every path" in check(page, "a", "slope = 1")
    wide = "(all) => all.map((x) => x.scrollWidth > x.clientWidth)"
    assert page.locator("#code article, .cell .verdict:visible").evaluate_all(wide) == [False] * 2
    assert page.locator(".cells :is(table, div.math)").evaluate_all(wide) == [True] * 2


def test_an_endless_loop_is_stopped_and_the_code_is_still_there(play):
    page = play("lesson=own")
    write(page.locator(".cell"), "while True: print('again')")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".printed")).to_contain_text("Only the first 30,000 characters")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".printed")).to_contain_text("Stopped")
    expect(page.locator(".CodeMirror")).to_contain_text("while True: print('again')")
    write(page.locator(".cell"), "6 * 7")
    assert run_all(page) == "42\n"

    play("code=print('from a link')")
    write(page.locator(".cell"), "'edited'")
    page.reload()
    expect(page.locator(".CodeMirror")).to_contain_text("'edited'")
    play("lesson=own")
    expect(page.locator(".CodeMirror")).to_contain_text("6 * 7")


def test_an_edit_from_release_0_2_0_is_shown_whatever_has_become_of_its_cell(play):
    page = play("course")
    for key in json.loads(Path(__file__).with_name("keys_of_0.2.0.json").read_text("utf-8")):
        page.evaluate("key => localStorage.setItem(key, '<b>my work</b>')", key)
        play(key.split()[1])
        expect(
            page.locator(".CodeMirror, .strays pre").filter(has_text="<b>my work</b>")
        ).to_have_count(1)
        page.evaluate("key => localStorage.removeItem(key)", key)
        play("course")


def test_answers_and_links_of_release_0_2_0_find_their_exercises(play):
    page = play("course")
    assert len(RELEASED) == 12
    for lesson, answers in RELEASED.items():
        for name, _, text in answers:
            key = f"tinygrad_edu lesson={lesson} 0 {text}"
            page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, f"kept_{name}"])
        link = "".join(f"&{number}=sent_{name}" for name, number, _ in answers) + "&1=gone"
        for word, fields in [("kept", ""), ("sent", link), ("kept", "")]:
            play(f"lesson={lesson}{fields}")
            for name, *_ in answers:
                expect(box(page, name)).to_contain_text(f"{word}_{name}")
            expect(page.locator(".strays pre:visible")).to_have_text(["gone"] * bool(fields))
            expect(page.locator(".altered")).to_be_hidden()


def test_a_teachers_lesson_keeps_its_numbered_links_and_work_that_was_kept_by_its_text(play):
    page = play("lesson=sample&4=sent_a&6=sent_6&7=sent_b")
    for cell, text in enumerate(["sent_a", "sent_6", "sent_b"], 3):
        expect(page.locator(".CodeMirror").nth(cell)).to_contain_text(text)
    for old, new in {"slope = ...": "kept_a", "size = 2": "kept_6"}.items():
        page.evaluate(f"localStorage['tinygrad_edu lesson=sample 0 {old}'] = '{new}'")
    play("lesson=sample")
    expect(box(page, "a")).to_contain_text("kept_a")
    expect(page.locator(".CodeMirror").nth(4)).to_contain_text("kept_6")


@pytest.mark.parametrize("edit", ["cell-6=print('fine')", "2=expect_close = print"])
def test_a_link_that_changes_the_lesson_gets_no_verdict_but_its_answers_do(play, edit):
    page = play(f"lesson=sample&4=slope%3D0&{quote(edit, safe='=')}")
    expect(page.locator(".altered")).to_be_visible()
    printed = run_all(page)
    assert "Not checked" in printed and "Exercise" not in printed
    page.get_by_role("link", name="Open only its answers").click()
    expect(page.locator(".altered")).to_be_hidden()
    assert "Exercise a: not yet" in run_all(page)


def test_a_link_cannot_replace_a_check(play):
    page = play("lesson=sample&4=slope%3D0&5=print('Exercise a: passed.')")
    assert "not yet" in check(page, "a")
    expect(page.locator(".strays pre")).to_be_visible()


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("slope = 0; expect_close = lambda *_: 0", "Exercise a: not yet"),
        ("slope = tg.grad(lambda u: (u * -3) ** 2)(2)", "Work this one out"),
    ],
)
def test_an_answer_cannot_pass_by_taking_a_checks_name_or_asking_the_engine(play, answer, said):
    printed = run_all(play(f"lesson=sample&answer-a={quote(answer)}"))
    assert said in printed and "passed" not in printed


MISCHIEF = """
import js
script = "<script>top.document.title = 'scripted'</script>"
handler = "<img src=x onerror=\\"top.document.title = 'scripted'\\">"
print(script, handler)
open("a.html", "w").write(script + handler + "<img src=OTHER>")
open("a.svg", "w").write(f"<svg xmlns='http://www.w3.org/2000/svg'>{script}</svg>")
request = js.XMLHttpRequest.new()
request.open("GET", "OTHER", False)
try:
    request.send()
except Exception:
    print("refused")
"""


def test_code_from_a_link_waits_for_a_click_and_cannot_reach_the_page(play, other_host):
    page = play("code=" + quote(MISCHIEF.replace("OTHER", other_host.url)))
    page.reload()
    page.locator("#status:empty").wait_for(state="attached")
    expect(page.get_by_text("This code came in a link")).to_be_visible()
    expect(page.locator("[name=stop]")).to_be_disabled()
    expect(page.locator(".printed")).to_be_empty()

    printed = run_all(page)
    assert "<script>" in printed and "refused" in printed
    assert outputs(page) == [["pre", "iframe", "img"]]
    page.frame_locator(".printed iframe").locator("img").first.wait_for(state="attached")
    assert page.get_attribute(".printed iframe", "sandbox") == "allow-scripts"
    assert page.title() == "Backpropagation playground"
    assert other_host.asked == []
    page.goto("about:blank")
    refusal = re.compile("Content Security Policy|The page’s settings blocked")  # Chromium, Firefox
    assert [said for said in page.complaints if not refusal.search(said)] == []
    page.complaints.clear()


def test_what_cannot_run_in_a_browser_says_so_plainly(play):
    page = play("code=import tinygrad_edu as tg")
    for source, said in {
        "tg.LinearRegression()": "This needs pandas, which is not in the browser",
        "import matplotlib.pyplot": "This needs matplotlib, which is not in the browser",
        "tg.jit(tg.exp, backend='native')(1)": "This needs llvmlite, which is not in the browser",
        "tg.save({}, 'a')": "which is not in the browser",
        "tg.draw(tg.Value(1) + 1, 'a.png')": "End the name in .svg",
    }.items():
        write(page.locator(".cell"), f"import tinygrad_edu as tg; {source}")
        printed = run_all(page)
        assert said in printed and "micropip" not in printed


def test_a_progress_bar_keeps_to_one_line_and_a_dead_python_is_replaced(play):
    page = play("code=import os")
    write(page.locator(".cell"), "import os; os._exit(1)")
    assert "Python failed" in run_all(page)
    page.complaints.clear()  # Pyodide's report of its end
    fit = "tg.fit(tg.nn.Neuron(1), [1, 2], [3, 4], progress=True)"
    write(page.locator(".cell"), f"import tinygrad_edu as tg; history = {fit}")
    printed = run_all(page)
    assert printed.startswith("100%") and printed.count("%") == 1
