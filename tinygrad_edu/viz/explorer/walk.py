"""The walk through a graph: the steps in order, and the step at which each line appears."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import Step, Tensor, ancestors
from ...text import counted
from ..graph.scene import Box, Edge, Scene
from ..graph.wording import numbers
from ..recording import Recording
from . import cards
from .arrays import Labels, listing, node_details
from .markup import Html, data, filled, join, pictures, tag
from .views import folds, toggles, views_of

BATCH = 8  # rows: few enough to work through by hand
MOST_DETAILS = 6  # nodes, of one folded box


@np.errstate(all="ignore")  # a NaN is shown, and needs no warning too
def walk(
    recording: Recording,
    *,
    max_boxes: int | None,
    about: str = "",
    labels: Mapping[Tensor, Labels] | None = None,
) -> Html:
    scenes = views_of(recording, max_boxes)
    texts: dict[Html, int] = {}  # views share most of their cards
    views = [
        _View(recording, scene, ways, texts, about)
        for scene, ways in zip(scenes, toggles(scenes), strict=True)
    ]
    inspected = dict.fromkeys(node for view in views for node in view.inspected())
    listed = {key: box for view in views for box, key in view.listed()}
    content = {
        "views": [
            v.content() | {"svg": svg} for v, svg in zip(views, pictures(scenes), strict=True)
        ],
        "cards": list(texts),
        "details": node_details(recording, list(inspected), labels or {})
        | {key: listing(recording, box.nodes) for key, box in listed.items()},
    }
    return filled("walk.html", player=filled("player.html", unit="step"), data=data(content))


def column_labels(loss: Tensor, x: Tensor, names: Sequence[str]) -> dict[Tensor, Labels]:
    """The names of a table's columns, for `x` and for the weights that multiply it."""
    if x.ndim != 2 or not names:
        return {}
    labels = {x: Labels(columns=names)}
    for node in ancestors(loss):
        if node.op and node.op.symbol == "@" and node.inputs[0] is x:
            labels[node.inputs[1]] = Labels(rows=names)
    return labels


class _View:
    """The walk through one scene. A step here may stand for many, if they are folded."""

    def __init__(
        self,
        recording: Recording,
        scene: Scene,
        toggles: dict[str, int],
        texts: dict[Html, int],
        about: str,
    ) -> None:
        self.recording, self.scene, self.toggles, self.texts = recording, scene, toggles, texts
        self.box_of = {node: box for box in scene.boxes for node in box.nodes}
        self.steps: list[dict[str, Any]] = []
        self.clock = 0  # counts the engine's own steps, so it is the same in every view
        self.computed: dict[str, int] = {}  # for a box or an edge, the step that reaches it
        self.complete: dict[Tensor, int] = {}  # for a node, the step that completes its gradient
        self.so_far: dict[Tensor, list[tuple[int, str]]] = defaultdict(list)

        self.leaving: dict[str, list[Edge]] = defaultdict(list)
        self.entering: dict[str, list[Edge]] = defaultdict(list)
        for edge in scene.edges:
            self.leaving[edge.source].append(edge)
            self.entering[edge.target].append(edge)
        self._add(cards.start(about, bool(recording.gradients)), "Start", [])
        self._forward()
        if recording.gradients:
            self._backward()

    def _add(self, card: cards.Card, phase: str, boxes: list[str], *edges: Edge) -> int:
        step = {"phase": phase, "clock": self.clock, "boxes": boxes}
        step |= {"edges": [edge.id for edge in edges], "question": card.question}
        self.steps.append(step | {"card": self.texts.setdefault(card.html, len(self.texts))})
        return len(self.steps) - 1

    def _forward(self) -> None:
        for box in self.scene.boxes:
            if computed := [x for x in box.nodes if x.op and x not in self.recording.rides_with]:
                self.clock = max(self.clock, 1 + self.recording.numbers[computed[-1]])
                card = cards.forward(self.recording, box, computed)
                at = self._add(card, "Forward", [box.id], *self.entering[box.id])
                self.computed[box.id] = at

    def _backward(self) -> None:
        recording, root, box_of = self.recording, self.recording.root, self.box_of
        self.clock = len(recording.nodes) + 1
        self.complete[root] = self._add(cards.seed(recording), "Backward", [box_of[root].id])

        # The engine's steps, grouped by the edge that they cross or the fold that they stay in.
        edge_of = {step[:2]: edge for edge in self.scene.edges for step in edge.steps}
        moves: dict[str, dict[str | None, list[Step]]] = defaultdict(lambda: {None: []})
        clocks = {}
        for clock, (use, step) in enumerate(recording.steps.items(), self.clock + 1):
            edge = edge_of.get(use)
            moves[box_of[step.node].id].setdefault(edge.id if edge else None, []).append(step)
            clocks[use] = clock
        boxes = reversed(self.scene.boxes)
        order = [steps for box in boxes for steps in moves[box.id].values() if steps]

        # Each of those moves adds to the gradients of one or more nodes.
        uses: dict[Tensor, list[list[Step]]] = defaultdict(list)
        totals: list[list[cards.Total]] = []
        latest: dict[Tensor, cards.Total] = {}
        for steps in order:
            totals.append([])
            for source, own in self._by_source(steps).items():
                turn, earlier = len(uses[source]), latest.get(source)
                latest[source] = cards.Total(recording, source, uses[source], turn, box_of, earlier)
                totals[-1].append(latest[source])
                uses[source].append(own)

        for steps, added_to in zip(order, totals, strict=True):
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
            card = cards.backward(totals[0])
        self.computed[edge.id] = self._add(card, "Backward", [edge.source, edge.target], edge)
        return self.computed[edge.id]

    def _by_source(self, steps: Sequence[Step]) -> dict[Tensor, list[Step]]:
        found = defaultdict(list)
        for step in steps:
            found[self.recording.sources[step.node][step.position]].append(step)
        return found

    def _results(self, box: Box) -> list[Tensor]:
        """The nodes of a box that are used outside it."""
        if not box.opens:
            return [box.nodes[0]]
        steps = [step for edge in self.leaving[box.id] for step in edge.steps]
        return list(self._by_source(steps)) or [box.nodes[-1]]

    def _details(self, box: Box) -> list[Tensor]:
        learned = [node for node in box.nodes if node.op is None and node.requires_grad]
        results = self._results(box)[: MOST_DETAILS // 2]
        return list(dict.fromkeys(results + learned))[:MOST_DETAILS]

    def inspected(self) -> list[Tensor]:
        return [node for box in self.scene.boxes for node in self._details(box)]

    def listed(self) -> list[tuple[Box, str]]:
        """The folds that no view opens. They open as lists, and each list has a key."""
        shut = [box for box in folds(self.scene) if box.id not in self.toggles]
        return [(box, f"{box.id} of {len(box.nodes)}") for box in shut]

    def _known_at(self, nodes: Sequence[Tensor]) -> int:
        return max(self.complete.get(node, 0) for node in nodes)

    def _lines(self, box: Box) -> list[list[tuple[int, str | None]]]:
        """For each line, the steps at which it changes, and its new text. None is the final one."""
        lines: list[list[tuple[int, str | None]]] = []
        nodes = self._results(box)  # a fold's first gradient is theirs
        for line in box.lines:
            if line.role == "gradient":
                partial = self.so_far[nodes[0]] if len(nodes) == 1 else []
                lines.append([*partial, (self._known_at(nodes), None)])
                nodes = list(box.nodes)  # and its second is the rest's
            else:
                lines.append([(self.computed.get(box.id, 0) if line.role == "value" else 0, None)])
        return lines

    def content(self) -> dict[str, object]:
        number, scene = self.recording.numbers, self.scene
        details: dict[str, list[object]] = {
            box.id: [(number[x], self._known_at([x]), self.so_far[x]) for x in self._details(box)]
            for box in scene.boxes
        }
        for box, key in self.listed():
            details[box.id].append((key, self._known_at(box.nodes), []))
        boxes = {
            box.id: {
                "title": box.lines[0].text,
                "newest": number[box.nodes[-1]],
                "from": self.computed.get(box.id, 0),
                "lines": self._lines(box),
                "details": details[box.id],
                "size": f"It holds {counted(len(box.nodes), 'node')}." * box.opens,
            }
            for box in scene.boxes
        }
        edges = {
            edge.id: {
                "from": self.computed[edge.target],
                "crossed": self.computed.get(edge.id, self.computed[edge.target]),
            }
            for edge in scene.edges
        }
        # A picture says which option of `draw` would open its folds. Here they open by hand.
        notes = [note for note in scene.notes if "max_boxes" not in note]
        notes += ["The ⊕ on a folded box opens it."] * bool(folds(scene))
        return {
            "steps": self.steps,
            "boxes": boxes,
            "edges": edges,
            "toggles": {box.id: None for box in folds(scene)} | self.toggles,
            "notes": join(tag("li", note) for note in notes),
        }
