"""A scene for each way in which the reader may open and close folds.

The page has no Graphviz, so each is laid out beforehand. A few folds get every combination. With
more there would be too many, so the way to open one may open others too, though it closes none.
"""

from collections import Counter, deque

from ...engine import Tensor
from ..graph.boxes import graph_scene
from ..graph.scene import Box, Scene
from ..recording import Recording

MOST_VIEWS = 32
MOST_COMBINED = 6  # folds
MOST_ALIKE = 8  # folds. Of more, such as the steps of a loop, only the first opens by itself.
MOST_PARTS = 30  # that one fold opens into, roughly
MOST_BOXES = 600  # in one view
MOST_PASSED = 4000  # rows of boxes that its edges pass by; Graphviz's time grows as the square
MOST_DRAWN = 1200  # boxes and edges, in all the views that open or close one fold
TANGLED = 1.5  # edges to a box, as between two layers of scalar neurons
MOST_NODES = 200_000  # in all those views together, folded or not


def views_of(recording: Recording, max_boxes: int | None) -> list[Scene]:
    """The first is where the reader starts: as open as `max_boxes` allows, short of a tangle."""
    levels = [graph_scene(recording, max_boxes=max_boxes)]
    while closed := folds(levels[-1]):
        if sum(min(len(box.nodes), MOST_PARTS) for box in levels[-1].boxes) > MOST_BOXES:
            break
        opened = levels[-1].opened | {box.id for box in closed}
        scene = graph_scene(recording, opened=opened, max_boxes=max_boxes)
        if _rows_passed(scene) > MOST_PASSED:
            break
        levels.append(scene)
    fitting = [x for x in levels if len(x.edges) / TANGLED <= len(x.boxes) <= (max_boxes or 0)]
    views = _one_fold_at_a_time(recording, (fitting or levels[:1])[-1], max_boxes)
    return list({_outline(scene): scene for scene in views + levels}.values())


def folds(scene: Scene) -> list[Box]:
    return [box for box in scene.boxes if box.opens]


def toggles(scenes: list[Scene]) -> list[dict[str, int | None]]:
    """For each view: its folds and frames, each with the nearest view that opens or closes it."""
    outlines = [_outline(scene) for scene in scenes]
    sizes = [{x: len(box.nodes) for box in folds(scene) for x in box.nodes} for scene in scenes]

    def opens(fold: Box, view: int) -> bool:
        is_framed = any(group.id == fold.id for group in scenes[view].groups)
        return is_framed or all(sizes[view].get(x, 0) < len(fold.nodes) for x in fold.nodes)

    found = []
    for scene, outline, own in zip(scenes, outlines, sizes, strict=True):
        ways: dict[str, int | None] = {fold.id: None for fold in folds(scene)}
        frames = _frames(scene)
        # The furthest come first, so that nearer views take their place.
        for view in sorted(range(len(scenes)), key=lambda view: -len(outlines[view] ^ outline)):
            if not _opens_any(sizes[view], own):  # opening one fold must close no other
                ways |= {fold.id: view for fold in folds(scene) if opens(fold, view)}
            if not _opens_any(own, sizes[view]):  # and closing one must open none
                ways |= {box.id: view for box in folds(scenes[view]) if box.id in frames}
        found.append(ways)
    return found


def _opens_any(before: dict[Tensor, int], after: dict[Tensor, int]) -> bool:
    """Each has, for the nodes that are folded in one view, the size of their fold."""
    return any(after.get(node, 0) < size for node, size in before.items() if node.op)


def _one_fold_at_a_time(recording: Recording, first: Scene, max_boxes: int | None) -> list[Scene]:
    views, waiting = {first.opened: first}, deque([first])
    most = min(MOST_VIEWS, MOST_NODES // len(recording.nodes))
    seen: set[tuple[str, bool]] = set()  # (fold, whether it is open), in any view
    while waiting:
        scene = waiting.popleft()
        states = {box.id: False for box in folds(scene)} | dict.fromkeys(_frames(scene), True)
        seen.update(states.items())
        alike = Counter(map(_sort_of, folds(scene)))
        firsts = {_sort_of(box): box for box in reversed(folds(first))}
        for box in folds(scene):
            if alike[sort := _sort_of(box)] >= MOST_ALIKE and box.id != firsts.get(sort, box).id:
                del states[box.id]
        for fold, is_open in states.items():
            opened = scene.opened ^ {fold}
            is_wanted = (fold, not is_open) not in seen or len(dict(seen)) <= MOST_COMBINED
            has_room = sum(len(x.boxes) + len(x.edges) for x in views.values()) < MOST_DRAWN
            if is_wanted and has_room and len(views) < most and opened not in views:
                views[opened] = graph_scene(recording, opened=opened, max_boxes=max_boxes)
                seen.add((fold, not is_open))
                waiting.append(views[opened])
    return list(views.values())


def _frames(scene: Scene) -> list[str]:
    """Those that are worth closing. One round a single op would take no less room."""
    held = Counter(x.group for x in scene.boxes) + Counter(x.parent for x in scene.groups * 2)
    return [group.id for group in scene.groups if held[group.id] > 1]


def _sort_of(fold: Box) -> tuple[object, ...]:
    return tuple(node.op for node in fold.nodes if node.op)


def _rows_passed(scene: Scene) -> int:
    """A weight that is used at every step of a long chain has edges that pass by most of it."""
    heights = {box.id: 0 for box in scene.boxes}
    places = {box: place for place, box in enumerate(heights)}
    for edge in sorted(scene.edges, key=lambda edge: -places[edge.target]):
        heights[edge.source] = max(heights[edge.source], heights[edge.target] + 1)
    return sum(heights[edge.source] - heights[edge.target] - 1 for edge in scene.edges)


def _outline(scene: Scene) -> frozenset[str]:
    return frozenset(box.id for box in scene.boxes)
