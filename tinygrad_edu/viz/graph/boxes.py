"""The scene for a computation graph: its boxes, edges and frames."""

from collections import Counter, defaultdict
from collections.abc import Set
from itertools import pairwise
from typing import cast

import numpy as np

from ...engine import Tensor, first_non_finite
from ..recording import Recording
from . import captions
from .folding import Folding
from .one_row import Row
from .pieces import Piece
from .scene import Box, BoxKind, Edge, EdgeKind, Group, Line, Scene
from .wording import Show, Wording

Use = tuple[Tensor, int]  # a node, and the position of one of its inputs

MAX_BOXES = 50
LIMIT = 5000  # no one could read more, nor Graphviz lay them out


@np.errstate(all="ignore")  # a NaN is shown, and needs no warning too
def graph_scene(
    recording: Recording,
    *,
    row: int | None = None,
    depth: int | None = None,
    opened: Set[str] | None = None,
    max_boxes: int | None = MAX_BOXES,
    show: Show = "numbers",
    figures: bool = False,
) -> Scene:
    """One recording can be shown many ways, and its boxes keep their ids and names in all.

    opened: the ids of the folds to open, such as `scene.opened | {box.id}`.
    figures: draw matrices as grids, and loops as charts. Without, a box has only its lines.
    """
    wording = Wording(recording, None if row is None else Row(recording, row), show, figures)
    folding = Folding(recording, depth, max_boxes, None if show == "blank" else wording.height)
    return _Describer(wording, folding, folding.default if opened is None else opened).scene


def _abreast(boxes: list[Piece], edges: list[tuple[Piece, Piece]], least: int) -> set[Piece]:
    """Those of which at least so many are equally far from the start, or from the end."""
    found: set[Piece] = set()
    for steps in (edges, [edge[::-1] for edge in reversed(edges)]):
        ranks: dict[Piece, int] = defaultdict(int)
        for start, end in steps:
            ranks[end] = max(ranks[end], ranks[start] + 1)
        counts = Counter(ranks[x] for x in boxes)
        found.update(x for x in boxes if counts[ranks[x]] >= least)
    return found


class _Describer:
    def __init__(self, wording: Wording, folding: Folding, opened: Set[str]) -> None:
        self.wording, self.id = wording, folding.id
        self.recording = recording = wording.recording
        self.frames, self.held = folding.view(opened)
        if wording.figures and (net := folding.subject):  # a slide has no room for its frame
            self.frames = {box: tuple(x for x in v if x != net) for box, v in self.frames.items()}
        if len(self.frames) > LIMIT:
            raise ValueError(
                f"This picture would have {len(self.frames):,} boxes, and the limit is {LIMIT:,}. "
                "Give a smaller max_boxes, or draw a part of the graph."
            )
        self.nodes = {piece: [*self.held[piece], *piece.nodes] for piece in self.frames}
        self.piece_of = {node: piece for piece, nodes in self.nodes.items() for node in nodes}
        for rider, host in recording.rides_with.items():
            self.piece_of[rider] = self.piece_of[host]
            self.nodes[self.piece_of[host]].append(rider)
        is_sound = wording.show != "numbers" or np.isfinite(recording.root.value).all()
        culprit = cast(Tensor, None if is_sound else first_non_finite(recording.root))
        self.culprit = culprit if culprit in self.piece_of else None

        uses: dict[tuple[Piece, Piece], list[Use]] = defaultdict(list)
        self.results: dict[Piece, dict[Tensor, None]] = defaultdict(dict)  # used outside their box
        for node, sources in recording.sources.items():
            for position, source in sources.items():
                if self.piece_of[source] is not self.piece_of[node]:
                    uses[self.piece_of[source], self.piece_of[node]].append((node, position))
                    self.results[self.piece_of[source]][recording.host(source)] = None
        for result in recording.results:
            self.results[self.piece_of[result]][recording.host(result)] = None

        computed = [x for x in self.frames if x.nodes[0].op]
        layers = [x for x in computed if any(leaf.requires_grad for leaf in self.held[x])]
        self.slim, self.narrow = _abreast(layers, [*uses], 2), _abreast(computed, [*uses], 3)
        self.boxes = {piece: self._box(piece) for piece in self.frames}
        self.scene = scene = Scene([*self.boxes.values()], opened=frozenset(opened))
        for (start, end), between in uses.items():
            # x * x has two edges. Many uses, or those that a fold hides, share one.
            apart = end.kind == "node" and len(between) <= 3
            for shared in [[use] for use in between] if apart else [between]:
                scene.edges.append(self._edge(start, end, shared))
        outer = {b: self.id(a) for frames in self.frames.values() for a, b in pairwise(frames)}
        framed = dict.fromkeys(frame for frames in self.frames.values() for frame in frames)
        scene.groups = [Group(self.id(x), x.name, outer.get(x)) for x in framed]
        scene.legend = captions.legend(recording, scene.boxes)
        scene.notes = [*captions.notes(wording, self.culprit), *captions.folded(self.frames)]
        scene.notes += captions.left_out(scene.boxes)

    def _box(self, piece: Piece) -> Box:
        kind, results = self._kind(piece.nodes[0]), [*self.results[piece]]
        if piece.kind == "node":
            label = [*self.wording.node(piece.nodes[0])]
        elif piece.kind == "leaves":
            label = [*self.wording.bundle(piece.nodes)]
        else:
            label = [*self.wording.fold(piece, self.held[piece], results, piece in self.slim)]
            is_loss = piece.kind in ("formula", "named") and [*map(self._kind, results)] == ["loss"]
            kind = "loss" if is_loss else "folded"
        return Box(
            self.id(piece),
            kind,
            tuple(x for x in label if isinstance(x, Line)),
            tuple(self.nodes[piece]),
            group=self.id(frames[-1]) if (frames := self.frames[piece]) else None,
            alarm=self.culprit is not None and self.piece_of[self.culprit] is piece,
            opens=bool(piece.parts),
            figures=tuple(x for x in label if not isinstance(x, Line)),
            narrow=piece in self.narrow,
        )

    def _kind(self, node: Tensor) -> BoxKind:
        if node.context.backward:
            return "backward"
        if node.op is None and node.requires_grad:
            return "parameter"
        if node in self.recording.names.losses:
            return "loss"
        return "operation" if node.requires_grad else "data"

    def _edge(self, source: Piece, target: Piece, uses: list[Use]) -> Edge:
        recording = self.recording
        steps = tuple(recording.steps[use] for use in uses if use in recording.steps)
        (node, position), is_single = uses[0], len(uses) == 1 and target.kind == "node"
        lines = self.wording.edge(node, position) if is_single else self.wording.folded_edge(steps)
        said = {figure.caption for figure in self.boxes[source].figures}
        lines = (line for line in lines if line not in said)
        name = f"edge{recording.numbers[node]}_{position}"
        kind: EdgeKind = "gradient" if steps else "plain"
        return Edge(name, self.id(source), self.id(target), kind, tuple(lines), steps)
