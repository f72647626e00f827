"""The Course tab: running a student's cells, as a notebook would."""

import ast
import io
import linecache
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from ..viz import Picture
from ..viz.explorer import Explorer
from ..viz.plots.svg_plot import SvgPlot, new_plots

MOST_CHARACTERS = 30_000  # printed by one cell. An endless loop must not flood the page.
PICTURES = {".svg": "svg", ".html": "html"}
Send = Callable[[str, str], None]  # a kind of output, and its text

scope: dict[str, Any] = {"__name__": "__main__"}


class Printed(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, send: Send) -> None:
        self.send, self.room = send, MOST_CHARACTERS

    def isatty(self) -> bool:
        return self is sys.stderr  # so that a long run shows its progress there

    def write(self, text: str) -> int:
        if self.room > 0 and text:
            self.send("text", text[: self.room])
            self.room -= 1 if text[0] == "\r" and len(text) < 200 else len(text)  # a bar, redrawn
            if self.room <= 0:
                self.send("remark", f"Only the first {MOST_CHARACTERS:,} characters are shown.")
        return len(text)


def run(send: Send, source: str, name: str) -> dict[str, bool]:
    """Show what the cell prints, plots and saves, and the value of its last line."""
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    before = _picture_files()
    try:
        with redirect_stdout(Printed(send)), redirect_stderr(Printed(send)):
            value = _last_value(source, name)
            saved = [path for path, _ in sorted(_picture_files() - before)]
            pictures = [(PICTURES[path.suffix], path.read_text("utf-8")) for path in saved]
            plots = [("svg", plot.svg()) for plot in new_plots()]
            for picture in dict.fromkeys([*plots, *pictures, *_shown(value)]):
                send(*picture)
    except BaseException as error:
        for plot in new_plots():
            send("svg", plot.svg())
        send("error", _described(error))
        return {"failed": True}
    return {"failed": False}


def _last_value(source: str, name: str) -> Any:
    cell = ast.parse(source, name)
    last = cell.body.pop() if cell.body and isinstance(cell.body[-1], ast.Expr) else None
    exec(compile(cell, name, "exec"), scope)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), name, "eval"), scope)
    return None


def _picture_files() -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in Path().iterdir() if path.suffix in PICTURES}


def _shown(value: Any) -> list[tuple[str, str]]:
    if isinstance(value, Picture | SvgPlot):
        return [("svg", value.svg())]
    if isinstance(value, Explorer):
        return [("html", value.html)]
    if value is not None:
        print(repr(value))
    return []


def _described(error: BaseException) -> str:
    """With only the student's own lines. Pyodide's advice on a missing package does not apply."""
    frames = traceback.extract_tb(error.__traceback__)
    own = traceback.format_list([frame for frame in frames if frame.filename.startswith("cell ")])
    cause = error.__cause__ or error
    if isinstance(cause, ModuleNotFoundError) and cause.name:
        package = cause.name.partition(".")[0]
        if not sys.modules.get(package):
            return "".join(own) + (
                f"This needs {package}, which is not in the browser: only NumPy and tinygrad_edu "
                "are. Check the name, or run this in Python on your computer."
            )
    return "".join([*own, *traceback.format_exception_only(error)]).rstrip()
