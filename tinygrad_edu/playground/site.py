"""Writing the site, and serving it to this computer."""

import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import ClassVar
from urllib.parse import unquote

from ..files import whole_folder
from ..nn.init import ACTIVATIONS
from ..teaching.course import Lesson, lessons
from ..viz.explorer.markup import Html, data, join, static, tag
from ..viz.explorer.page import SCRIPTS, STYLES, fingerprint
from . import expression, intro
from .book import contents, write_lessons
from .downloads import downloads
from .expression import written
from .intro import HEIGHT, WEIGHT
from .net_plots import data_choices
from .net_run import OPTIMIZERS
from .rehearsal import write_output

PACKAGE = Path(__file__).parents[1]
STATIC = Path(__file__).with_name("static")
TABS = ("intro", "expression", "net", "code", "mark")
OWN_STYLES = ("playground", "intro", "expression", "net", "code", "narrow")
ARCHIVE = "tinygrad_edu.zip"
# The page opens on this, already worked out, so that there is something to step through at once.
FIRST = "L = mean((m*height + c - weight)^2)"
FIRST_VALUES = {"m": "10", "c": "1", "height": written(HEIGHT, 7), "weight": written(WEIGHT, 7)}
FIRST_FIXED = ["height", "weight"]


def write_site(folder: Path, course: list[Lesson] | None = None, *, run: bool = False) -> None:
    """`folder` is new, or empty, or an earlier site, which is brought up to date.

    Without `run`, the lessons have no output until they are run, here or by `server_for`.
    """
    folder = folder.resolve()
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*")))
    if not (is_free or (folder / ARCHIVE).is_file()):
        raise FileExistsError(
            f"{folder} holds other things, which the site might replace. Give a new folder."
        )
    course = course or lessons()
    vendor = downloads()
    with whole_folder(folder) as draft:
        shutil.copytree(vendor, draft / vendor.name)
        for script in STATIC.glob("*.js"):
            shutil.copyfile(script, draft / script.name)
        for name in SCRIPTS:
            (draft / f"explorer-{name}.js").write_text(static(f"{name}.js"), "utf-8")
        (draft / "index.html").write_text(_page(vendor.name, course), "utf-8")
        (draft / "credits.html").write_text(_credits(vendor), "utf-8")
        write_lessons(draft / "course", course)
        for lesson in course if run else []:
            write_output(draft / "course", lesson)
        current = {path.name for path in (draft / "course").iterdir()}
        _archive_package(draft / ARCHIVE)
    for path in folder.glob("course/*.json"):
        if path.name not in current:  # a lesson that has been withdrawn
            path.unlink()


def _archive_package(file: Path) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(PACKAGE.rglob("*.*")):
            if path.suffix != ".pyc" and not path.is_relative_to(PACKAGE / "lessons"):
                archive.write(path, path.relative_to(PACKAGE.parent))


def _page(vendor: str, course: list[Lesson]) -> str:
    first = expression.show(FIRST, FIRST_VALUES, FIRST_FIXED)
    styles = [static(f"{name}.css") for name in STYLES]
    styles += [Html((STATIC / f"{name}.css").read_text("utf-8")) for name in OWN_STYLES]
    scripts = [f"explorer-{name}.js" for name in SCRIPTS if name not in ("place", "timeline")]
    titles = {lesson.name: lesson.title for lesson in course}
    parts = {
        "vendor": vendor,
        # A page that `explore` makes in the Code tab may run the explorer's scripts, and no others.
        "explorer_scripts": " ".join(fingerprint(static(f"{name}.js")) for name in SCRIPTS),
        "styles": tag("style", *styles),
        "scripts": join(tag("script", src=name, type="module") for name in [*scripts, "main.js"]),
        "intro_chart": intro.chart(),
        "intro_states": data(intro.descend()),
        "contents": contents(course),
        "walk": first.pop("walk"),
        "datasets": data_choices(),
        "activations": join(tag("option", name) for name in [*ACTIVATIONS, "none"]),
        "optimizers": join(tag("option", name) for name in OPTIMIZERS),
        "data": data({"first": {"text": FIRST, **first}, "lessons": titles}),
    }
    tabs = "".join((STATIC / f"{name}.html").read_text("utf-8") for name in TABS)
    template = Template((STATIC / "index.html").read_text("utf-8").replace("$tabs", tabs))
    return template.substitute({name: join([part]) for name, part in parts.items()})


def _credits(vendor: Path) -> str:
    """The wheels and two of npm's packages bring their licences. static/ has the others."""
    files = sorted([*STATIC.glob("licence-*"), *vendor.glob("licence-*")], key=lambda x: x.name)
    texts = {path.stem.removeprefix("licence-"): path.read_text("utf-8") for path in files}
    with zipfile.ZipFile(vendor / "packages.zip") as wheels:
        texts |= {x: wheels.read(x).decode() for x in wheels.namelist() if "-info/licenses/" in x}
    parts = join(tag("details", tag("summary", x), tag("pre", text)) for x, text in texts.items())
    return Template((STATIC / "credits.html").read_text("utf-8")).substitute(licences=parts)


def server_for(folder: Path, port: int, course: Sequence[Lesson] = ()) -> ThreadingHTTPServer:
    """Only this computer can reach it. A lesson of `course` is run when it is first opened."""
    outputs = {f"/course/{lesson.name}.output.json": lesson for lesson in course}

    class Files(SimpleHTTPRequestHandler):
        # Windows takes these from its registry, where they may be wrong.
        extensions_map: ClassVar = {".js": "text/javascript", ".wasm": "application/wasm"}  # type: ignore[misc]

        def do_GET(self) -> None:
            if lesson := outputs.get(unquote(self.path)):
                write_output(folder / "course", lesson)
            with suppress(ConnectionError):  # the page was closed or reloaded
                super().do_GET()

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(Files, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot serve on port {port}: {error}. Choose another --port.") from None
