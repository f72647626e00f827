"""How long the Mark tab takes over a class of 30, with every awkward case among them.

It needs npm and Chromium. The lesson is the manual's.
"""

import shutil
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.a_class import AWKWARD, SOURCE, mark, mismarked, saved
from tinygrad_edu.playground.site import server_for, write_site
from tinygrad_edu.teaching.course import Lesson


def main():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and shutil.which("npm")):
        return print("Skipped: this needs npm and chromium on the PATH.")
    hand_ins = AWKWARD | {
        "exit.json": (saved("Exit", "import os; os._exit(1)"), "1", "brought Python to an end"),
        "syntax.json": (saved("Syntax", "def slope(x) 3"), "1", ""),
    }
    for i in range(30 - len(hand_ins)):
        text = saved(f"Student {i}", b=f"lowest = {4 + i % 2}")
        hand_ins[f"{i}.json"] = text, str(4 - i % 2), ""
    with TemporaryDirectory() as folder, server_for(Path(folder), 0) as server:
        write_site(Path(folder), [Lesson("week1", SOURCE)])
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=program).new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/#mark")
            start = time.perf_counter()
            wrong = mismarked(mark(page, Path(folder), hand_ins), hand_ins)
            seconds = time.perf_counter() - start
        print(f"{len(hand_ins)} hand-ins took {seconds:.0f} s. Marked wrongly: {wrong or 'none'}")
        return server.shutdown()


if __name__ == "__main__":
    main()
