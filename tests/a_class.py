"""The manual's lesson, awkward hand-ins for it, and a way to mark them in a browser."""

import csv
import json
import re
from pathlib import Path

from tinygrad_edu.teaching.course import Lesson

MANUAL = (Path(__file__).parents[1] / "docs" / "own-lessons.md").read_text("utf-8")
SOURCE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
RIGHT = "def slope(x):\n    return 1 + 3 * x * x"
LOOP = "def slope(x):\n    while True:\n        pass"
HOG = "kept = []\nwhile True:\n    kept.append(bytearray(10**8))"
ENGINE = "def slope(x):\n    return tg.grad(lambda x: x**3 + x)(x)"
FORMULA = "=1+1<img src=x>"


def saved(name, a=RIGHT, b="lowest = 4", lesson="week1"):
    return json.dumps({"lesson": lesson, "name": name, "answers": {"a": a, "b": b}})


def notebook(a, check=None):
    book = json.loads(Lesson("week1", SOURCE).notebook())
    _, _, first, visible, _, second = book["cells"]
    first["source"], second["source"] = a, ["lowest = 2\n", "lowest *= 2"]
    visible["source"] = check or visible["source"]
    return json.dumps(book)


# Each file's text, its mark out of 4, and a part of the note beside it.
AWKWARD = {
    "right.json": (saved("Right"), "4", ""),
    "right (1).json": (saved("Right"), "", "the same as right.json"),
    "loop.json": (saved("Loop", LOOP), "1", "a: It ran past the time limit"),
    "hog.json": (saved("Hog", HOG), "1", "a: It ran out of memory"),
    "Notebook.ipynb": (notebook(RIGHT), "4", ""),
    "Edited.ipynb": (notebook("slope = abs", 'with exercise("a"): pass'), "1", ""),
    "damaged.json": (saved("Damaged")[:-9], "", "damaged"),
    "other.json": (saved("Other", lesson="week2"), "", "for lesson 'week2'"),
    "formula.json": (saved(FORMULA, "slope = lambda x: 13"), "1", ""),
    "engine.json": (saved("Engine", ENGINE, "lowest = 0; expect_close = print"), "0", ""),
}


def mark(page, folder, hand_ins, seconds=None):
    """In a page that is open at the Mark tab. The rows of marks.csv, by file."""
    for name, text in {"week1.py": SOURCE, **{x: y[0] for x, y in hand_ins.items()}}.items():
        (folder / name).write_text(text, "utf-8")
    page.set_input_files("[name=source]", folder / "week1.py")
    page.set_input_files("[name=files]", [folder / name for name in hand_ins])
    if seconds:
        page.fill("[name=seconds]", str(seconds))
    page.get_by_role("button", name="Mark them").click()
    page.get_by_text(re.compile(r"Marking: [1-9]\d* of \d+ done")).wait_for(timeout=300_000)
    page.get_by_role("link", name="marks.csv").wait_for(timeout=1_200_000)
    with page.expect_download() as download:
        page.get_by_role("link", name="marks.csv").click()
    lines = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    return {row["file"]: row for row in csv.DictReader(lines)}


def mismarked(rows, hand_ins):
    return [
        rows[name]
        for name, (_, right, note) in hand_ins.items()
        if rows[name]["mark"] != right or note not in rows[name]["note"]
    ]
