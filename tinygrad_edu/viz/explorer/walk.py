"""The walk through a graph: the steps in order, and the step at which each line appears."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...engine import Step, Tensor, ancestors
from ..graph.scene import Box, Edge, Scene
from ..graph.wording import numbers
from ..recording import Recording
from . import cards
from .edge_terms import Working
from .inspector import Labels, listing, node_details
from .markup import Html, data, filled, join, pictures, tag
from .pixels import Reach, reach, window_behind
from .views import folds, toggles, views_of

BATCH = 8  # rows: few enough to work through by hand
MOST_DETAILS = 6  # nodes, of one folded box

# Steps, each with a text from then on. None is the final text.
Changes = list[tuple[int, str | None]]
Labelled = Mapping[Tensor, Labels]


@np.errstate(all="ignore")  # a NaN is shown, and needs no warning too
def walk(
    recording: Recording, *, max_boxes: int | None, about: str = "", labels: Labelled | None = None
) -> Html:
    scenes = views_of(recording, max_boxes)
    shared = _Shared({}, {}, {}, cache(partial(Working, recording)))
    views = [
        _View(recording, scene, shared, about).content(ways) | {"svg": svg}
        for scene, ways, svg in zip(scenes, toggles(scenes), pictures(scenes), strict=True)
    ]
    details = node_details(recording, shared.inspected, labels or {}) | shared.listings
    content = {"views": views, "cards": [*shared.cards], "details": details}
    content["behind"] = _behind(recording, shared.inspected)
    return filled("walk.html", player=filled("player.html", unit="step"), data=data(content))


def _behind(recording: Recording, nodes: Collection[Tensor]) -> dict[int, dict[int, Reach]]:
    """By their numbers: for each image that a window made, what it takes from each input."""
    numbers, found = recording.numbers, cache(reach)
    return {
        numbers[node]: {numbers[x]: found(op, i) for i, x in recording.sources[op].items()}
        for node in nodes
        if (op := window_behind(recording, node)) is not None
    }


def column_labels(loss: Tensor, x: Tensor, names: Sequence[str]) -> dict[Tensor, Labels]:
    """The names of a table's columns, for `x` and for the weights that multiply it."""
    if x.ndim != 2 or not names:
        return {}
    labels = {x: Labels(columns=names)}
    for node in ancestors(loss):
        if node.op and node.op.symbol == "@" and node.inputs[0] is x:
            labels[node.inputs[1]] = Labels(rows=names)
    return labels


class _Shared(NamedTuple):
    """What the page holds once, however many views show it."""

    cards: dict[Html, int]
    inspected: dict[Tensor, None]
    listings: dict[str, Html]
    working: Callable[[Tensor, int], Working]


class _View:
    """The walk through one scene. A step here may stand for many, if they are folded."""

    def __init__(self, recording: Recording, scene: Scene, shared: _Shared, about: str) -> None:
        self.recording, self.scene, self.shared = recording, scene, shared
        self.box_of = {node: box for box in scene.boxes for node in box.nodes}
        self.steps: list[dict[str, Any]] = []
        self.clock = 0  # counts the engine's own steps, so it is the same in every view
        self.computed: dict[str, int] = {}  # for a box or an edge, the step that reaches it
        self.complete: dict[Tensor, int] = {}  # for a node, the step that completes its gradient
        self.so_far: dict[Tensor, Changes] = defaultdict(list)

        self.leaving: dict[str, list[Step]] = defaultdict(list)
        self.entering: dict[str, list[Edge]] = defaultdict(list)
        for edge in scene.edges:
            self.leaving[edge.source] += edge.steps
            self.entering[edge.target].append(edge)
        self._add(cards.start(about, bool(recording.gradients)), "Start", [])
        self._forward()
        if recording.gradients:
            self._backward()

    def _add(self, card: cards.Card, phase: str, boxes: list[str], *edges: Edge) -> int:
        (html, question), known = card, self.shared.cards
        step = {"phase": phase, "clock": self.clock, "card": known.setdefault(html, len(known))}
        lit = {"boxes": boxes, "edges": [edge.id for edge in edges]}
        self.steps.append(step | lit | {"question": question})
        return len(self.steps) - 1

    def _forward(self) -> None:
        for box in self.scene.boxes:
            if computed := [x for x in box.nodes if x.op and x not in self.recording.rides_with]:
                self.clock = max(self.clock, 1 + self.recording.numbers[computed[-1]])
                card = cards.forward(self.recording, box, computed)
                self.computed[box.id] = self._add(card, "Forward", [box.id], *self.entering[box.id])

    def _backward(self) -> None:
        recording, root, box_of = self.recording, self.recording.root, self.box_of
        self.clock = len(recording.nodes) + 1
        self.complete[root] = self._add(cards.seed(recording), "Backward", [box_of[root].id])

        # The engine's steps, grouped by the edge that they cross or the fold that they stay in.
        edge_of = {step[:2]: edge for edge in self.scene.edges for step in edge.steps}
        moves: dict[str, dict[str | None, list[Step]]] = defaultdict(lambda: {None: []})
        for use, step in recording.steps.items():
            edge = edge_of.get(use)
            moves[box_of[step.node].id].setdefault(edge.id if edge else None, []).append(step)
        clocks = {use: clock for clock, use in enumerate(recording.steps, self.clock + 1)}
        boxes = reversed(self.scene.boxes)
        order = [steps for box in boxes for steps in moves[box.id].values() if steps]

        # Each of those moves adds to the gradients of one or more nodes.
        totals = {node: cards.Total(recording, node, box_of) for node in recording.gradients}
        for steps in order:
            for source, own in self._by_source(steps).items():
                totals[source].uses.append(own)
        for steps in order:
            for total in (added_to := [totals[source] for source in self._by_source(steps)]):
                total.add_next_use()
            self.clock = max(self.clock, clocks[steps[-1][:2]])
            at = self._move(steps, edge_of.get(steps[0][:2]), added_to)
            for total in added_to:
                self.complete[total.source] = at
                if not total.is_complete:
                    self.so_far[total.source].append((at, f"so far {numbers(total.after)}"))
        self._add(cards.end(recording), "Done", [])

    def _move(self, steps: list[Step], edge: Edge | None, totals: list[cards.Total]) -> int:
        user = self.box_of[steps[0].node]
        if edge is None and not user.opens:  # a layer's own machinery, such as a reshape
            return self._known_at([step.node for step in steps])
        if edge is None:
            return self._add(cards.inside(user, len(steps)), "Backward", [user.id])
        if len(totals) > 1:
            card = cards.bundle(user, self.box_of[totals[0].source], len(steps))
        else:
            card = cards.backward(totals[0], self.shared.working(*steps[0][:2]))
        self.computed[edge.id] = self._add(card, "Backward", [edge.source, edge.target], edge)
        return self.computed[edge.id]

    def _by_source(self, steps: Sequence[Step]) -> dict[Tensor, list[Step]]:
        found = defaultdict(list)
        for step in steps:
            found[self.recording.sources[step.node][step.position]].append(step)
        return found

    def _results(self, box: Box) -> list[Tensor]:
        """The nodes of a box that are used outside it."""
        used = [*self._by_source(self.leaving[box.id])] or [box.nodes[-1]]
        return used if box.opens else [box.nodes[0]]

    def _details(self, box: Box, opens_as_list: bool) -> list[tuple[int | str, Changes]]:
        """What the inspector shows of a box: for each part, its key and how its gradient grows."""
        learned = [node for node in box.nodes if node.op is None and node.requires_grad]
        results = self._results(box)[: MOST_DETAILS // 2]
        window = window_behind(self.recording, results[0])
        behind = [] if window is None else [*self.recording.sources[window].values()]
        nodes = [*dict.fromkeys(results + behind + learned)][:MOST_DETAILS]
        self.shared.inspected.update(dict.fromkeys(nodes))
        key = f"{box.id} of {len(box.nodes)}"
        if opens_as_list and key not in self.shared.listings:
            self.shared.listings[key] = listing(self.recording, box.nodes)
        listed = [(key, self._changes(box.nodes))] * opens_as_list
        return [*((self.recording.numbers[x], self._changes([x])) for x in nodes), *listed]

    def _known_at(self, nodes: Sequence[Tensor]) -> int:
        return max(self.complete.get(node, 0) for node in nodes)

    def _changes(self, nodes: Sequence[Tensor]) -> Changes:
        """Those of the gradient of one node, or of several together."""
        return [*(self.so_far[nodes[0]] if len(nodes) == 1 else []), (self._known_at(nodes), None)]

    def _lines(self, box: Box) -> Iterator[Changes]:
        nodes: Sequence[Tensor] = self._results(box)  # a fold's first gradient is theirs
        for line in box.lines:
            if line.role == "gradient":
                yield self._changes(nodes)
                nodes = box.nodes  # and its second is the rest's
            else:
                yield [(self.computed.get(box.id, 0) if line.role == "value" else 0, None)]

    def content(self, ways: Mapping[str, int | None]) -> dict[str, object]:
        """`ways` has the view that each fold leads to. One that has none opens as a list."""
        scene, when = self.scene, self.computed
        boxes, edges = {}, {}
        for box in scene.boxes:
            boxes[box.id] = {
                "heading": tag("h2", box.lines[0].text),
                "newest": self.recording.numbers[box.nodes[-1]],
                "from": when.get(box.id, 0),
                "lines": [*self._lines(box)],
                "details": self._details(box, box.opens and ways[box.id] is None),
            }
        for edge in scene.edges:
            crossed = [(when.get(edge.id, when[edge.target]), None)]
            edges[edge.id] = {"from": when[edge.target], "lines": [crossed] * len(edge.lines)}
        # A picture says which option of `draw` would open its folds. Here they open by hand.
        notes = [note for note in scene.notes if "max_boxes" not in note]
        notes += ["The ⊕ on a folded box opens it."] * bool(folds(scene))
        parts = {"steps": self.steps, "boxes": boxes, "edges": edges, "toggles": ways}
        return parts | {"notes": join(tag("p.remark", note) for note in notes)}
