"""Remake the pictures in docs/images: those of pictures.md by running its code, and then the
playground's first screen, which needs npm, playwright and Chromium.

python docs/make_pictures.py
"""

import contextlib
import re
import shutil
import tempfile
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

from tinygrad_edu.playground.site import server_for, write_site

DOCS = Path(__file__).resolve().parent


def draw_graphs() -> None:
    page = (DOCS / "pictures.md").read_text("utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    exec(code, {"__name__": "__main__"})
    for name in re.findall(r"\]\(images/(.*?)\)", page):
        shutil.copyfile(name, DOCS / "images" / name)


def photograph_playground() -> None:
    """After one step, when the line is on its way and the errors are still plain to see."""
    write_site(site := Path("site").resolve())
    with server_for(site, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        size = {"width": 1280, "height": 720}
        page = browser.new_page(viewport=size, device_scale_factor=1.5, reduced_motion="reduce")
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.get_by_role("button", name="Take a step downhill").dispatch_event("click")
        page.locator("#status:empty").wait_for(state="attached", timeout=120_000)
        page.screenshot(path=DOCS / "images" / "playground.png")
        server.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_graphs()
        photograph_playground()
