"""HTML in which text stays text: whatever is not `Html` already is escaped on its way in."""

import html
import json
import re
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from ..graph.picture import svgs
from ..graph.scene import Scene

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


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    """The first cell of each row is its label, which stays in view while the rest scroll."""
    head = tag("thead", tag("tr", *(tag("th", name) for name in header)))
    lines = [tag("tr", tag("th", label), *(tag("td", x) for x in cells)) for label, *cells in rows]
    return tag("div.scrolls", tag("table", head, tag("tbody", *lines)))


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
