import os
import shutil
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core, so BLAS's threads would fight
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
QUIET += ["--no-first-run", "--disable-component-update"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it starts a browser, builds the site or runs a notebook from a wheel."""
    for item in items:
        if {"browser", "site", "installed"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real reference files, which are not part of the repository."""
    folder = os.environ.get("TINYGRAD_EDU_DATA")
    if not folder:
        pytest.skip("set TINYGRAD_EDU_DATA to the folder of reference data")
    return Path(folder)


@contextmanager
def watching(folder, page):
    """In place of `expect_download`: Firefox saves a blob's file, but does not tell playwright."""
    before, saving = set(folder.iterdir()), SimpleNamespace()
    yield saving
    for _ in range(600):
        page.wait_for_timeout(100)
        new = list(set(folder.iterdir()) - before)
        if len(new) == 1 and new[0].suffix != ".part" and new[0].stat().st_size:
            break
    (path,) = new
    saving.value = SimpleNamespace(path=lambda: path, save_as=partial(shutil.copyfile, path))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium or, with TINYGRAD_EDU_BROWSER=firefox, the system's Firefox over WebDriver BiDi."""
    name = os.environ.get("TINYGRAD_EDU_BROWSER", "chromium")
    program = next(filter(None, (shutil.which(name + end) for end in ("", "-browser", "-esr"))), "")
    if not program:
        pytest.skip(f"tests in a browser need {name} on the PATH")
    from playwright.sync_api import Page, sync_playwright

    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as patch:
        if name == "firefox":
            folder = tmp_path_factory.mktemp("downloads")
            patch.setattr(Page, "expect_download", lambda page: watching(folder, page))
            settings = {"ui.prefersReducedMotion": 1, "browser.download.dir": str(folder)}
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs=settings | {"browser.download.folderList": 2},
                downloads_path=folder,
            )
        else:
            yield playwright.chromium.launch(executable_path=program, args=QUIET)
