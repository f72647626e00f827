"""Writing the site, and serving it to this computer."""

import re
import shutil
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import ClassVar

from ..files import whole_folder
from ..nn.init import ACTIVATIONS
from ..teaching.course import Lesson, lessons
from ..viz.explorer.markup import Html, data, join, static, tag
from ..viz.explorer.page import SCRIPTS, STYLES, fingerprint
from . import expression, intro
from .checking import to_run
from .downloads import downloads
from .net_plots import data_choices
from .net_run import OPTIMIZERS

PACKAGE = Path(__file__).parents[1]
STATIC = Path(__file__).with_name("static")
TABS = ("intro", "expression", "net", "code", "mark")
OWN_STYLES = ("playground", "intro", "expression", "net", "code", "narrow")
ARCHIVE = "tinygrad_edu.zip"
# The page opens on this, already worked out, so that there is something to step through at once.
FIRST = "L = mean((m*height + c - weight)^2)"
FIRST_VALUES = {
    "m": "10",
    "c": "1",
    "height": "[5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0]",
    "weight": "[54, 75, 67, 65, 54, 59, 69]",
}
FIRST_FIXED = ["height", "weight"]


def write_site(folder: Path, course: list[Lesson] | None = None) -> None:
    """`folder` is new, or empty, or an earlier site, which is brought up to date."""
    folder = folder.resolve()
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*")))
    if not (is_free or (folder / ARCHIVE).is_file()):
        raise FileExistsError(
            f"{folder} holds other things, which the site might replace. Give a new folder."
        )
    course = course or [lesson for lesson in lessons() if lesson.needs_only_numpy]
    vendor = downloads()
    with whole_folder(folder) as draft:
        shutil.copytree(vendor, draft / vendor.name)
        for script in STATIC.glob("*.js"):
            shutil.copyfile(script, draft / script.name)
        for name in SCRIPTS:
            (draft / f"explorer-{name}.js").write_text(static(f"{name}.js"), "utf-8")
        (draft / "index.html").write_text(_page(vendor.name, course), "utf-8")
        with zipfile.ZipFile(
            draft / ARCHIVE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            for path in sorted(PACKAGE.rglob("*.*")):
                if path.suffix != ".pyc" and not path.is_relative_to(PACKAGE / "lessons"):
                    archive.write(path, path.relative_to(PACKAGE.parent))


def _page(vendor: str, course: list[Lesson]) -> str:
    first = expression.show(FIRST, FIRST_VALUES, FIRST_FIXED)
    styles = [static(f"{name}.css") for name in STYLES]
    styles += [Html((STATIC / f"{name}.css").read_text("utf-8")) for name in OWN_STYLES]
    scripts = [f"explorer-{name}.js" for name in SCRIPTS if name not in ("place", "timeline")]
    parts = {
        "vendor": vendor,
        # A page that `explore` makes in the Code tab may run the explorer's scripts, and no others.
        "explorer_scripts": " ".join(fingerprint(static(f"{name}.js")) for name in SCRIPTS),
        "styles": tag("style", *styles),
        "scripts": join(tag("script", src=name, type="module") for name in [*scripts, "main.js"]),
        "intro_chart": intro.chart(),
        "intro_states": data(intro.descend()),
        "walk": first.pop("walk"),
        "datasets": data_choices(),
        "activations": join(tag("option", name) for name in [*ACTIVATIONS, "none"]),
        "optimizers": join(tag("option", name) for name in OPTIMIZERS),
        "data": data({"first": {"text": FIRST, **first}, "lessons": list(map(_shown, course))}),
    }
    tabs = "".join((STATIC / f"{name}.html").read_text("utf-8") for name in TABS)
    template = Template((STATIC / "index.html").read_text("utf-8").replace("$tabs", tabs))
    return template.substitute({name: join([part]) for name, part in parts.items()})


def _shown(lesson: Lesson) -> dict[str, object]:
    from markdown_it import MarkdownIt

    def html(text: str) -> str:
        """A relative link leads to a file that the site does not have."""
        return re.sub(r'<a href="(?!https?:)[^"]*"', "<a", MarkdownIt("js-default").render(text))

    cells = [
        {"html": html(cell.source)} if cell.kind == "markdown" else to_run(lesson, cell)
        for cell in lesson.shown()
    ]
    return {"name": lesson.name, "title": lesson.title, "points": lesson.points, "cells": cells}


class _Files(SimpleHTTPRequestHandler):
    # Windows takes these from its registry, where they may be wrong.
    extensions_map: ClassVar = {".js": "text/javascript", ".wasm": "application/wasm"}  # type: ignore[misc]

    def log_message(self, format: str, *args: object) -> None:
        pass


def server_for(folder: Path, port: int) -> ThreadingHTTPServer:
    """Only this computer can reach it."""
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Files, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot serve on port {port}: {error}. Choose another --port.") from None
