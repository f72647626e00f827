"""The Code tab, in a browser."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tinygrad_edu.teaching.course import lessons


def write(page, source, cell=0):
    editor = page.locator(".CodeMirror").nth(cell)
    editor.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)
    expect(editor).to_contain_text(source.splitlines()[-1].strip())


def run_all(page):
    page.get_by_role("button", name="Run all").click()
    expect(page.locator("[name=stop]")).to_be_disabled()
    return "".join(page.locator(".printed").all_text_contents())


def test_an_endless_loop_is_stopped_and_the_code_is_still_there(play):
    page = play("lesson=own")
    write(page, "while True: print('again')")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".printed")).to_contain_text("Only the first 30,000 characters")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".printed")).to_contain_text("Stopped")
    expect(page.locator(".CodeMirror")).to_contain_text("while True: print('again')")
    write(page, "6 * 7")
    assert run_all(page) == "42\n"

    play("code=print('from a link')")
    write(page, "'edited'")
    page.reload()
    expect(page.locator(".CodeMirror")).to_contain_text("'edited'")
    play("lesson=own")
    expect(page.locator(".CodeMirror")).to_contain_text("6 * 7")


def test_an_edit_from_release_0_2_0_finds_its_cell_though_that_is_spelled_anew(play):
    page = play("lesson=own")
    for key in json.loads(Path(__file__).with_name("keys_of_0.2.0.json").read_text("utf-8")):
        page.evaluate("key => localStorage.setItem(key, 'my work')", key)
        play(key.split()[1])
        expect(page.locator(".CodeMirror", has_text="my work")).to_have_count(1)
        page.evaluate("key => localStorage.removeItem(key)", key)
        play("lesson=own")


def test_answers_and_links_of_release_0_2_0_find_their_exercises(play):
    page = play("lesson=own")
    released = json.loads(Path(__file__).with_name("answers_of_0.2.0.json").read_text("utf-8"))
    for lesson, answers in released.items():
        for name, _, text in answers:
            key = f"tinygrad_edu lesson={lesson} 0 {text}"
            page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, f"kept_{name}"])
        link = "".join(f"&{number}=sent_{name}" for name, number, _ in answers)
        for word, fields in [("kept", ""), ("sent", link), ("kept", "")]:
            play(f"lesson={lesson}{fields}")
            for name, *_ in answers:
                cell = page.locator(f"[data-label^='Answer {name},']")
                expect(cell).to_contain_text(f"{word}_{name}")
    page.evaluate("localStorage.clear()")


def test_an_edit_to_a_cell_that_has_changed_is_still_shown(play):
    page = play("lesson=own")
    page.evaluate("localStorage.setItem('tinygrad_edu lesson=05_titanic 0 gone', '<b>my work</b>')")
    play("lesson=05_titanic")
    expect(page.locator(".cells > pre")).to_contain_text("<b>my work</b>")
    page.evaluate("localStorage.clear()")


WRONG = quote("u_gradient = v_gradient = 0")


@pytest.mark.parametrize("edit", ["9=print('Exercise 1b: fine')", "2=expect_close = print"])
def test_a_link_that_changes_the_lesson_gets_no_verdict_but_its_answers_do(play, edit):
    page = play(f"lesson=01_chain_rule&8={WRONG}&{quote(edit, safe='=')}")
    expect(page.locator(".altered")).to_be_visible()
    printed = run_all(page)
    assert "Not checked" in printed and "Exercise" not in printed
    page.get_by_role("link", name="Open only its answers").click()
    expect(page.locator(".altered")).to_be_hidden()
    assert "Exercise 1b: not yet" in run_all(page)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("u_gradient = v_gradient = 0; expect_close = lambda *_: 0", "Exercise 1b: not yet"),
        ("u_gradient, v_gradient = tg.grad(lambda u: (u * -3) ** 2)(2), -24", "Work this one out"),
    ],
)
def test_an_answer_cannot_pass_by_taking_a_checks_name_or_asking_the_engine(play, answer, said):
    printed = run_all(play(f"lesson=01_chain_rule&answer-1b={quote(answer)}"))
    assert said in printed and "passed" not in printed


def test_a_bare_address_says_whose_work_it_shows(play):
    page = play("lesson=01_chain_rule")
    expect(page.locator(".restored")).to_be_hidden()
    write(page, "u_gradient, v_gradient = 36, -24", 7)
    page.reload()
    expect(page.get_by_text("This page shows your own work")).to_be_visible()
    assert "your own work, kept in this browser, and nobody else's.Exercise 1b" in run_all(page)
    page.evaluate("localStorage.clear()")
    play("lesson=own")


def test_a_lesson_shows_pictures_marks_an_answer_and_makes_a_link(play):
    page = play(f"lesson={lessons()[0].name}")
    page.locator(".cell").nth(1).wait_for()
    at = ["u_gradient = ..." in text for text in page.locator(".cell").all_text_contents()]
    page.locator(".cell").nth(at.index(True)).scroll_into_view_if_needed()
    write(page, "u_gradient, v_gradient = 36, -24", at.index(True))
    page.locator(".cell > button").nth(at.index(True) + 1).click()  # those above it run first
    expect(page.locator(".cells")).to_contain_text("Exercise 1b: passed.")
    assert page.locator(".printed img").first.evaluate("image => image.naturalWidth") > 100

    page.locator(".printed iframe").first.scroll_into_view_if_needed()
    explorer = page.frame_locator(".printed iframe").first
    explorer.get_by_role("button", name="Next step").click()
    expect(explorer.locator("output")).to_contain_text("Forward 1")

    page.click("#share")
    link = page.input_value("dialog textarea")
    page.evaluate("localStorage.clear()")
    play(link.partition("#")[2])
    expect(page.get_by_text("This code came in a link")).to_be_visible()
    assert "&answer-1b=" in link
    expect(page.locator(".cells")).to_contain_text("u_gradient, v_gradient = 36, -24")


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
    assert page.locator(".printed > *").evaluate_all("all => all.map((x) => x.localName)") == [
        "pre", "iframe", "img",
    ]  # fmt: skip
    page.frame_locator(".printed iframe").locator("img").first.wait_for(state="attached")
    assert page.get_attribute(".printed iframe", "sandbox") == "allow-scripts"
    assert page.title() == "Backpropagation playground"
    assert other_host.asked == []
    page.goto("about:blank")
    assert [said for said in page.complaints if "Content Security Policy" not in said] == []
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
        write(page, f"import tinygrad_edu as tg; {source}")
        printed = run_all(page)
        assert said in printed and "micropip" not in printed


def test_a_progress_bar_keeps_to_one_line_and_a_dead_python_is_replaced(play):
    page = play("code=import os")
    write(page, "import os; os._exit(1)")
    assert "Python failed" in run_all(page)
    page.complaints.clear()  # Pyodide's report of its end
    fit = "tg.fit(tg.nn.Neuron(1), [1, 2], [3, 4], progress=True)"
    write(page, f"import tinygrad_edu as tg; history = {fit}")
    printed = run_all(page)
    assert printed.startswith("100%") and printed.count("%") == 1


@pytest.fixture(scope="module")
def run_source(window):
    """Run a whole script in one Python, which is quicker than a new one for each lesson."""
    window.goto(window.home)
    window.evaluate("async () => { window.python = (await import('./python.js')).python; }")
    script = """async (source) => {
        let printed = "";
        const print = (kind, text) => { if (!["svg", "html"].includes(kind)) printed += text; };
        const reply = await python.ask("code", "run", { source, name: "cell 1" }, print);
        return [reply, printed];
    }"""
    return lambda source: window.evaluate(script, source)


@pytest.mark.parametrize(
    "lesson", [x for x in lessons() if x.needs_only_numpy], ids=lambda lesson: lesson.name
)
def test_each_lesson_on_offer_runs_there_and_its_exercises_can_be_passed(run_source, lesson):
    reply, printed = run_source(
        "\n".join(x.source for x in lesson.shown(solved=True) if x.kind != "markdown")
    )
    assert reply == {"failed": False}, printed
    assert [name for name in lesson.exercises if f"Exercise {name}: passed" not in printed] == []
