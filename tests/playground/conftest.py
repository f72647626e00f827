import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tinygrad_edu.playground.rehearsal import write_output
from tinygrad_edu.playground.site import write_site
from tinygrad_edu.teaching.course import Lesson, lessons

PATIENCE = 60_000  # milliseconds


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Built from nothing, some way down a host. It has the course, and after that the lesson in
    sample.txt. Only the sample is run for its output, since the course would take minutes."""
    if not shutil.which("npm"):
        pytest.skip("building the playground needs npm on the PATH")
    folder = tmp_path_factory.mktemp("host") / "~teacher" / "week 1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        sample = Lesson("sample", Path(__file__).with_name("sample.txt").read_text("utf-8"))
        write_site(folder, [*lessons(), sample])
        write_output(folder / "course", sample)
    return folder


@contextmanager
def plain_host(folder):
    """It knows of no file type that is newer than JavaScript, and it notes what is asked of it."""
    asked = []

    class Plain(SimpleHTTPRequestHandler):
        def guess_type(self, path):
            known = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
            return known.get(path.rpartition(".")[2], "application/octet-stream")

        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Plain, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/", asked=asked)
        finally:
            server.shutdown()


@pytest.fixture
def other_host(tmp_path):
    with plain_host(tmp_path) as host:
        yield host


@pytest.fixture(scope="module")
def window(site, browser):
    """One page for a whole module, as Python takes seconds to start. Other hosts are blocked."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    with plain_host(site.parents[1]) as host:
        context = browser.new_context(reduced_motion="reduce")
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.home, page.complaints = f"{host.url}~teacher/week%201/", []

        def block(route):
            page.complaints.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith((page.home, "blob:", "data:")), block)
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(error.message))
        yield page
        context.close()


@pytest.fixture
def play(window):
    """Go to an address. The test fails if the page logs anything, or asks another host."""

    def go(fields):
        window.set_viewport_size({"width": 1280, "height": 800})
        window.keyboard.press("Escape")  # which closes any dialog
        window.goto(f"{window.home}#{fields}")
        window.locator("#status:empty").wait_for(state="attached")
        return window

    if window.url.startswith(window.home):  # a browser ignores a visit to the address that it has
        window.evaluate("history.replaceState(null, '', '#last-test')")
    window.complaints.clear()
    yield go
    assert window.complaints == []
