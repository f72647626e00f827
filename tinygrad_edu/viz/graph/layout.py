"""Running Graphviz. A layout cannot be interrupted, so it runs in a process that can be stopped.

`run_graphviz` alone knows that. Where there are no processes, as in a browser, replace it.
"""

import base64
import html
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from subprocess import CalledProcessError, TimeoutExpired, check_output

_PROGRAM = """
import base64, json, os, sys
os.environ.setdefault("LANG", "C.UTF-8")  # with no console either, GLib aborts at any warning
job = json.load(sys.stdin)
sys.path += job["path"]
import pygraphviz
for source in job["sources"]:
    graph = pygraphviz.AGraph(string=source)
    graph.graph_attr["dpi"] = graph.graph_attr.get("dpi") or job["dpi"]
    print(base64.b64encode(graph.draw(format=job["format"], prog=job["engine"])).decode())
"""
_DOTS_PER_INCH = {"svg": "72", "pdf": "72", "png": "144"}


def render(sources: list[str], format: str, engine: str, timeout: float | None) -> list[bytes]:
    """Each DOT text, laid out as "svg", "png" or "pdf"."""
    drawn = run_graphviz(sources, format, engine, timeout)
    # Graphviz writes a repeated space as a no-break space, which is another character.
    svgs = (_BOX.sub(_pin_text, svg.decode().replace("&#160;", " ")).encode() for svg in drawn)
    return [*svgs] if format == "svg" else drawn


def run_graphviz(
    sources: list[str], format: str, engine: str, timeout: float | None
) -> list[bytes]:
    # The child may need any folder that we import from. It searches them last, and with -P it
    # skips the present one, so that a user's own file cannot take the place of a module.
    job = {"sources": sources, "format": format, "engine": engine, "dpi": _DOTS_PER_INCH[format]}
    job["path"] = [str(folder) for folder in sys.path if folder]
    command, given = [sys.executable, "-P", "-c", _PROGRAM], json.dumps(job).encode()
    # Messages go to a file: a helper that Graphviz's libraries start may hold a pipe open.
    with _spare_font() as env, tempfile.TemporaryFile() as messages:
        try:
            drawn = check_output(command, input=given, stderr=messages, timeout=timeout, env=env)
        except TimeoutExpired:
            raise TimeoutError(
                f"Graphviz did not lay out this picture within {timeout:g} seconds. Draw less, "
                "with a smaller max_boxes= or depth=, or allow longer with timeout=."
            ) from None
        except CalledProcessError:
            messages.seek(0)
            said = messages.read().decode(errors="replace")[-1000:]
            if re.search("^(ModuleNotFound|Import)Error", said, re.MULTILINE):
                raise ImportError(f"To draw, pip install pygraphviz.\n{said}") from None
            raise RuntimeError(
                "Graphviz could not draw this picture. If you edited its .dot, check the edit; "
                f"if it is huge, give a smaller max_boxes. Graphviz said:\n{said}"
            ) from None
    return [base64.b64decode(line) for line in drawn.splitlines()[-len(sources) :]]


_FONTS = """<fontconfig>
<include ignore_missing="yes">{settings}</include> <dir>{folder}</dir>
<cachedir prefix="xdg">fontconfig</cachedir>
<match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match>
</fontconfig>"""


@contextmanager
def _spare_font() -> Iterator[dict[str, str] | None]:
    """A Linux container may have no font at all. This environment adds Matplotlib's to its own."""
    matplotlib = find_spec("matplotlib")
    if sys.platform != "linux" or not (matplotlib and matplotlib.origin):
        yield None
        return
    settings = os.environ.get("FONTCONFIG_FILE", "fonts.conf")
    folder = str(Path(matplotlib.origin).with_name("mpl-data") / "fonts" / "ttf")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as file:
        file.write(_FONTS.format(settings=html.escape(settings), folder=html.escape(folder)))
        file.flush()
        yield {**os.environ, "FONTCONFIG_FILE": file.name}


_BOX = re.compile(r'<g id="[^"]*" class="node centred\b.*?</g>', re.DOTALL)
_OUTLINE = re.compile(r'<(?:polygon|path|ellipse) [^>]*?\b(?:points|d|cx)="([^"]*)"')
_TEXT = re.compile(r'text-anchor="start" x="([-\d.]+)"')


def _pin_text(box: re.Match[str]) -> str:
    """Hold each line of a box to the width that Graphviz measured for it.

    Graphviz says only where a line starts, and a viewer with a wider font would run it out of its
    box. Lines are centred, so the width is twice the way from the start to the middle of the box.
    """
    outline = _OUTLINE.findall(box[0])[:1]
    xs = [float(point.split(",")[0]) for point in re.findall(r"[-\d.,]+", "".join(outline))]

    def pin_line(line: re.Match[str]) -> str:
        width = min(xs) + max(xs) - 2 * float(line[1])
        return f'{line[0]} textLength="{width:.2f}" lengthAdjust="spacingAndGlyphs"'

    return _TEXT.sub(pin_line, box[0]) if outline else box[0]
