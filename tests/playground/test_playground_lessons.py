"""Every lesson, done on the built site as a student would do it."""

import pytest
from a_student import SEEDING, attempts, broken_claims
from playwright.sync_api import expect

from tinygrad_edu.teaching.course import lessons

PATIENCE = 240_000  # milliseconds, for an answer and all the cells above it


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_its_claims_hold_and_each_exercise_passes_only_a_right_answer(play, lesson):
    page = play(f"lesson={lesson.name}")
    for answer in (cell for cell in lesson.shown() if cell.kind == "answer"):
        box = page.locator(f'.cell[data-exercise="{answer.exercise}"]')
        for attempt in attempts(lesson, answer):
            typed = SEEDING.format(0) + attempt.source
            box.locator(".CodeMirror").evaluate("(e, text) => e.CodeMirror.setValue(text)", typed)
            box.locator("button").click()
            box.locator(".verdict[data-verdict]").wait_for(timeout=PATIENCE)
            attempt.assert_got(box.locator(".verdict").text_content())

    last = page.locator(".cell").last
    if not last.get_attribute("data-exercise"):
        last.locator("button").click()
    expect(page.locator("[name=stop]")).to_be_disabled(timeout=PATIENCE)
    expect(page.locator(".printed .error")).to_have_count(0)
    assert (
        broken_claims(lesson, " ".join(page.locator(".printed, .verdict").all_text_contents()))
        == []
    )
