"""HTML in which text stays text: whatever is not `Html` already is escaped on its way in."""

import html
import json
import re
from collections.abc import Iterable
from importlib.resources import files
from itertools import count
from string import Template

from ..graph.picture import svgs
from ..graph.scene import Scene

LABEL_WIDTH, PHONE_WIDTH, PAPER_WIDTH = 10, 43, 100  # in characters. A longer label wraps.
# Half of an SVG's bytes: what graph.css says once for all, and hundredths of a point.
_NEEDLESS = re.compile(r' (xml:space|font-family)="[^"]*"| text-anchor="start"|(?<=\.\d)\d+')


class Html(str):
    """Markup, as opposed to text."""


def join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(part) for part in parts))


def tag(element: str, *children: str, **attributes: object) -> Html:
    """tag("p.note", "a < b", aria_label="why") has the class "note"."""
    name, *classes = element.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def table(header: Iterable[str], rows: Iterable[Iterable[str]], may_stack: bool = True) -> Html:
    """The first cell of each row is its label.

    On a phone or on paper, a table that is too wide shows each row as a paragraph of cells.
    Each cell then needs its column's name.
    """
    names, body = list(header), [list(row) for row in rows]
    wide = ""
    if names and may_stack:
        words = [max(name.split() or [""], key=len) for name in names]  # a heading wraps too
        label, *widths = (max(map(len, column)) for column in zip(words, *body, strict=True))
        width = min(label, LABEL_WIDTH) + sum(width + 2 for width in widths)
        wide = ".wide" * (width > PHONE_WIDTH) + ".wider" * (width > PAPER_WIDTH)

    def cell(text: str, column: int) -> Html:
        return tag("td", text, data_name=names[column]) if wide and text else tag("td", text)

    head = tag("thead", tag("tr", *(tag("th", name) for name in names)))
    lines = [tag("tr", tag("th", a), *map(cell, cells, count(1))) for a, *cells in body]
    return tag(f"div.scrolls{wide}", tag("table", head, tag("tbody", *lines)))


def data(content: object) -> Html:
    """JSON for a script to read. With no "<" in it, nothing can end the element early."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return tag("script", Html(text.replace("<", r"\u003c")), type="application/json")


def static(name: str, package: str = __package__) -> Html:
    return Html((files(package) / "static" / name).read_text(encoding="utf-8"))


def filled(template: str, **parts: str) -> Html:
    return Html(Template(static(template)).substitute({k: join([v]) for k, v in parts.items()}))


def pictures(scenes: list[Scene]) -> list[Html]:
    """Graphviz's boxes and edges, on no background. A page may hold several, so ids are data."""
    found = []
    for svg in svgs(scenes):
        svg = svg[svg.index("<svg") :].replace("<svg", '<svg class="picture"', 1)
        svg = re.sub(r'<!--.*?-->|<title>.*?</title>|<polygon fill="white".*?>|\n', "", svg)
        svg = re.sub("<[^>]*>", lambda element: _NEEDLESS.sub("", element[0]), svg)
        found.append(Html(svg.replace('<g id="', '<g data-id="')))
    return found
