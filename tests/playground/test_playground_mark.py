"""Handing in and marking, in a browser."""

import shutil
import zipfile
from pathlib import Path

from a_class import AWKWARD, FORMULA, SOURCE, mark, mismarked
from playwright.sync_api import expect


def test_each_awkward_hand_in_gets_its_mark_or_a_reason(play, tmp_path):
    page = play("mark")
    rows = mark(page, tmp_path, AWKWARD)
    assert mismarked(rows, AWKWARD) == []
    assert rows["formula.json"]["name"] == f"'{FORMULA}"
    expect(page.locator(".marks")).to_contain_text(FORMULA)
    with page.expect_download() as download:
        page.get_by_role("link", name="feedback.zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        feedback = {name[3:]: archive.read(name).decode() for name in archive.namelist()}
    assert len(feedback) == 7
    assert "Work this one out yourself" in feedback["Engine.txt"]
    assert "It must hold for any x." in feedback["1 1 img src x.txt"]


def test_nothing_is_marked_if_the_teachers_own_solution_fails(play, tmp_path):
    page = play("mark")
    (tmp_path / "faulty.py").write_text(SOURCE.replace("lowest = 4", "lowest = 5"))
    page.set_input_files("[name=source]", tmp_path / "faulty.py")
    page.get_by_role("button", name="Mark them").click()
    expect(page.locator("#mark .error")).to_contain_text("Your own solution to b fails")
    expect(page.locator(".marks")).to_be_empty()


def test_what_a_student_hands_in_is_marked(play, tmp_path):
    page = play("lesson=sample&answer-a=slope = 36")
    page.get_by_role("button", name="Hand in").click()
    page.get_by_label("Your name").fill("Zoë 李")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / "work.json")

    play("mark")
    shutil.copyfile(Path(__file__).with_name("sample.txt"), tmp_path / "sample.py")
    page.set_input_files("[name=source]", tmp_path / "sample.py")
    page.set_input_files("[name=files]", tmp_path / "work.json")
    page.get_by_role("button", name="Mark them").click()
    expect(page.locator(".marks summary")).to_have_text("Zoë 李 1 out of 3", timeout=180_000)
