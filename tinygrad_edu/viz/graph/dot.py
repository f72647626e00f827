"""A scene as DOT: the shapes of its boxes, and the routes of its edges."""

import textwrap
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from graphviz import Digraph

from . import labels
from .labels import BLUE, FAINT, INK, ORANGE, PALE
from .scene import UPSTREAM, Box, Edge, Line, Scene

Direction = Literal["down", "right"]
FONT = "Helvetica,Arial,sans-serif"  # one set of widths, which nearly every machine has
ALARM = "#c4002b"

_ROUND = {"shape": "circle", "style": "filled", "fixedsize": "shape", "margin": "0"}
_STACK = {"shape": "box3d", "style": "filled", "margin": "0.2,0.05"}
_FRAME = {"labeljust": "l", "labelloc": "t", "style": "rounded,filled", "color": "#cfd6de"}
_BOXES: dict[str, dict[str, str]] = {
    "operation": {"fillcolor": "#ffffff", "color": FAINT},
    "parameter": {"fillcolor": "#d9ebfb", "color": BLUE, "penwidth": "1.8"},
    "data": {"fillcolor": "#eef0f2", "color": PALE, "style": "filled"},
    "loss": {"fillcolor": "#fff2b8", "color": "#8f7000", "penwidth": "2.4"},
    "backward": {"fillcolor": "#fde6d5", "color": ORANGE, "style": "filled,rounded,dashed"},
    "folded": {"fillcolor": "#f1edfa", "color": "#5d4a94", **_STACK},
    "input": {"fillcolor": "#eef0f2", "color": PALE, "width": "0.6", **_ROUND},
    "named_input": {"fillcolor": "#eef0f2", "color": PALE, "height": "0.45"},
    "neuron": {"fillcolor": "#ffffff", "color": INK, "width": "0.6", **_ROUND},
    "sum": {"fillcolor": "#ffffff", "color": INK, "width": "0.9", "fontsize": "30", **_ROUND},
    "activation": {"fillcolor": "#ffffff", "color": INK, "height": "0.6"},
    "block": {"fillcolor": "#d9ebfb", "color": BLUE},
    "function": {"fillcolor": "#ffffff", "color": FAINT},
    "join": {"fillcolor": "#ffffff", "color": INK, "width": "0.3", "fontsize": "18", **_ROUND},
    "text": {"style": "", "color": "transparent", "margin": "0.05,0.02", "width": "0"},
}
_EDGES = {"gradient": FAINT, "plain": PALE, "positive": BLUE, "negative": ORANGE, "zero": PALE}
_EDGES["skip"] = "#5d4a94"


def to_dot(scene: Scene, direction: Direction = "down") -> Digraph:
    placed = any(box.position for box in scene.boxes)
    scene = scene if placed else _turned(scene, direction)
    dot = Digraph("picture", engine="neato" if placed else "dot")
    dot.attr(fontname=FONT, bgcolor="white", pad="0.15", label=_caption(scene))
    dot.node_attr.update(fontname=FONT, shape="box", style="filled,rounded", penwidth="1.2")
    dot.node_attr.update(margin="0.16,0.07", width="0.8", height="0")
    dot.edge_attr.update(arrowsize="0.7", penwidth="1.3")
    if placed:
        _write_placed(dot, scene)
    else:
        _write_ranked(dot, scene, down=direction == "down")
    return dot


def _turned(scene: Scene, direction: Direction) -> Scene:
    """The scene in words that suit the direction."""
    back, way = (UPSTREAM, "back up") if direction == "down" else ("←", "back")
    if any(UPSTREAM in box.lines[0].text for box in scene.boxes):
        back = UPSTREAM  # it is in a user's name too, which must stay as it is
    edges = [
        replace(x, lines=tuple(Line(role, text.replace(UPSTREAM, back)) for role, text in x.lines))
        for x in scene.edges
    ]
    notes = scene.notes
    if scene.legend and any(edge.lines and edge.steps for edge in edges):
        has_arrow = any(back in line.text for edge in edges for line in edge.lines)
        gradient = f"The gradient, {back}," if has_arrow else "The gradient"
        notes = [f"Values flow {direction}. {gradient} flows {way} through each label.", *notes]
    return replace(scene, edges=edges, notes=notes)


def _write_ranked(dot: Digraph, scene: Scene, down: bool) -> None:
    """Graphviz lets lines cross an edge's label, but never a node. So each label is a node."""
    dot.graph_attr.update(rankdir="TB" if down else "LR", nodesep="0.3" if down else "0.15")
    has_labels = any(edge.lines for edge in scene.edges)
    dot.graph_attr.update(ranksep="0.17" if has_labels else "0.1", newrank="true")
    if len(scene.boxes) > 60:  # the last touches to a large layout can take minutes
        dot.graph_attr["nslimit"] = "1"
    graphs: dict[str | None, Digraph] = {None: dot}
    lineage: dict[str | None, list[str | None]] = {None: [None]}
    for group in scene.groups:
        lineage[group.id] = [*lineage[group.parent], group.id]
        title = f"<{labels.text(Line('frame', group.title))}>"
        fill = "#ffffff" if len(lineage[group.id]) % 2 else "#f8fafc"
        graphs[group.id] = Digraph(f"cluster_{group.id}")
        graphs[group.id].attr(id=group.id, label=title, fillcolor=fill, margin="12", **_FRAME)
    for box in scene.boxes:
        _write_box(graphs[box.group], box, wide=down)

    frames = {box.id: lineage[box.group] for box in scene.boxes}
    straight = _straight(scene.edges)
    weights = {(box.id, box.group) for box in scene.boxes if box.kind == "parameter"}
    weighted = {e.target for e in scene.edges if (e.source, frames[e.target][-1]) in weights}
    loose_data = {box.id for box in scene.boxes if box.kind == "data" and box.group is None}
    below_groups = {e.target for e in scene.edges if len(frames[e.source]) > len(frames[e.target])}
    for edge in scene.edges:
        shared = [group for group in frames[edge.target] if group in frames[edge.source]]
        stops = [edge.source, *_write_label(graphs[shared[-1]], edge)]
        ranks = 3 - len(stops)  # boxes take every second rank, and labels the ranks between
        if down and shared != frames[edge.target] and edge.target in weighted:
            ranks += 3  # room for a frame's own weights, so that frames stand one under another
        elif edge.source in loose_data and edge.target in below_groups:
            ranks = 1  # or it would be pushed out to the side of the frame
        _write_route(dot, edge, stops, ranks, edge.id in straight)
    for group in reversed(scene.groups):  # a subgraph is copied in, so it must be complete
        graphs[group.parent].subgraph(graphs[group.id])


def _write_route(dot: Digraph, edge: Edge, stops: list[str], ranks: int, straight: bool) -> None:
    """An edge in parts, from stop to stop. The last part has the arrow, and the edge's id."""
    for i, (start, end) in enumerate(pairwise([*stops, edge.target])):
        # Later parts pull harder, so a label keeps close to the op whose derivative it is.
        style = _edge_style(edge) | {"id": edge.id, "weight": "20" if straight else str(i + 1)}
        if end == edge.target:
            dot.edge(start, end, minlen=str(ranks), **style)
        else:
            dot.edge(start, end, **style | {"id": f"{edge.id}_part{i}", "dir": "none"})


def _straight(edges: list[Edge]) -> set[str]:
    """The edges that the eye follows: each is the only one into its box from a computed box."""
    computed = {edge.target for edge in edges}
    paths = [edge for edge in edges if edge.source in computed and edge.kind != "skip"]
    arriving = Counter(edge.target for edge in paths)
    return {edge.id for edge in paths if arriving[edge.target] == 1}


def _write_placed(dot: Digraph, scene: Scene) -> None:
    dot.graph_attr.update(inputscale="72", splines="line", outputorder="edgesfirst")
    positions = {box.id: box.position for box in scene.boxes if box.position}
    # Named inputs are equally wide, and their lines start from their right side.
    named = {box.id: _width(box.lines[0].text) for box in scene.boxes if box.kind == "named_input"}
    width = max(named.values(), default=0)
    for box in scene.boxes:
        x, y = positions[box.id]
        if box.id in named:
            _write_box(dot, box, pos=_pinned(x - width / 2, y), width=f"{width / 72:.2f}")
        else:
            _write_box(dot, box, pos=_pinned(x, y))
    for edge in sorted(scene.edges, key=lambda edge: edge.strength):  # strong ones on top
        (x0, y0), (x1, y1) = positions[edge.source], positions[edge.target]
        # A label is nearer the source, where lines that meet in one neuron are still far apart.
        label = _write_label(dot, edge, pos=_pinned(x0 + 0.36 * (x1 - x0), y0 + 0.36 * (y1 - y0)))
        start = f"{edge.source}:e" if edge.source in named else edge.source
        _write_route(dot, edge, [start, *label], ranks=1, straight=False)


def _width(text: str) -> float:
    """Room enough for `text`, in points."""
    return 28 + sum(7.5 if character.isascii() else 13 for character in text)


def _pinned(x: float, y: float) -> str:
    return f"{x:.1f},{y:.1f}!"


def _write_box(graph: Digraph, box: Box, wide: bool = True, **more: str) -> None:
    is_centred = not (box.figures or (wide and box.kind in labels.IN_ONE_ROW))
    style = _BOXES[box.kind] | {"class": f"{'centred' if is_centred else 'figured'} {box.kind}"}
    if box.alarm:
        style |= {"color": ALARM, "penwidth": "3"}
    label = box.lines[0].text if box.kind in ("sum", "join") else labels.box_label(box, wide)
    graph.node(box.id, label, id=box.id, **(style | more))


def _write_label(graph: Digraph, edge: Edge, **more: str) -> list[str]:
    """Returns its id, if the edge has a label."""
    style = {"fillcolor": "#fff6ee", "color": "#f0cdb0", "penwidth": "0.8", "margin": "0.08,0.02"}
    style |= {"id": f"{edge.id}_label", "width": "0", "class": f"centred label {edge.id}"}
    if edge.kind != "gradient":
        style |= {"fillcolor": "#ffffff", "color": _EDGES[edge.kind]}
    if edge.lines:
        graph.node(style["id"], labels.label(edge.lines), **style, **more)
    return [style["id"]] if edge.lines else []


def _edge_style(edge: Edge) -> dict[str, str]:
    style = {"color": _EDGES[edge.kind], "class": f"{edge.kind} {edge.id}"}
    if edge.kind == "zero":
        style |= {"style": "dashed", "penwidth": "0.8", "dir": "none"}
    if edge.kind in ("positive", "negative"):
        opacity = round(255 * (0.3 + 0.65 * edge.strength))
        style["color"] += f"{opacity:02x}"
        style |= {"penwidth": f"{0.6 + 3.6 * edge.strength:.2f}", "dir": "none"}
    return style


def _caption(scene: Scene) -> str:
    keys = [_key(kind, meaning) for kind, meaning in scene.legend.items()]
    rows = ['<TD HEIGHT="12"></TD>']
    if keys:
        # The empty cells take up any spare width, and keep the keys together.
        rows.append(f"<TD></TD><TD>{labels.table([''.join(keys)], padding=0)}</TD><TD></TD>")
        rows.append('<TD HEIGHT="5"></TD>')
    is_crowded = sum(bool(box.figures) for box in scene.boxes) > 4  # and so it is wide too
    notes, width = ([" ".join(scene.notes)], 170) if is_crowded else (scene.notes, 88)
    for line in (line for note in notes for line in textwrap.wrap(note, width)):
        room = 7 * len(line)  # enough for a viewer with a wider font
        rows.append(f'<TD COLSPAN="3" WIDTH="{room}">{labels.small(line)}</TD>')
    return f"<{labels.table(rows, padding=1)}>"


def _key(kind: str, meaning: str) -> str:
    fill, outline = (_EDGES.get(kind) or _BOXES[kind][part] for part in ("fillcolor", "color"))
    swatch = f'WIDTH="16" HEIGHT="12" FIXEDSIZE="TRUE" BGCOLOR="{fill}" COLOR="{outline}"'
    words = f'<TD WIDTH="5"></TD><TD ALIGN="LEFT">{labels.small(meaning)}</TD><TD WIDTH="16"></TD>'
    return f'<TD ALIGN="RIGHT" BORDER="1" {swatch}></TD>{words}'
