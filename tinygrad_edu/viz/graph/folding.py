"""Choosing which pieces to open, so that a graph of any size makes a readable picture."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial, reduce
from itertools import takewhile
from operator import or_

from ...engine import Parameter, Tensor
from ..naming import is_one_layer
from ..recording import Recording
from .patterns import Patterns
from .pieces import Piece, in_runs, joined, likeness, module_tree

FEW = 4  # this many leaves keep their own boxes beside a fold; more are folded too
# The longest path that fits a slide, as a part of max_boxes: of single ops, and of larger boxes.
OPS_DEEP, FOLDS_DEEP = 1 / 5, 1 / 8

Height = Callable[[Tensor], float]
Frames = tuple[Piece, ...]  # the open pieces that a box is drawn inside, outermost first


class Folding:
    """`default` has the ids of the pieces that are open unless the reader chooses others.

    height: of a node's box, beside that of a single number. None if it need not fit a slide.
    """

    def __init__(
        self, recording: Recording, depth: int | None, max_boxes: int | None, height: Height | None
    ) -> None:
        self.recording, self.max_boxes = recording, max_boxes or math.inf
        self.top = module_tree(recording)
        if max_boxes is not None:
            Patterns(recording, max_boxes).find(self.top)
        modules = {id(x.module): x.module for x in self.top.walk() if x.module is not None}
        self._own = {i: {*x.parameters(), *x.named_buffers().values()} for i, x in modules.items()}
        self.default: frozenset[str] = frozenset()
        folds = [piece for piece in self.top.walk() if piece.parts and piece is not self.top]
        allowed = [x for x in folds if depth is None or x.level < depth]
        everything = self._ids(allowed)
        self._shut = set(folds) - set(allowed)  # on request, so each counts as a single op
        # Without layers to fold into, a slide gains nothing: a long formula keeps every op.
        layers = sum(x.kind in ("module", "layer", "neuron", "step", "named") for x in folds)
        self._height = height if depth is None and layers > 1 else None
        # A net that has the picture to itself is opened even if it is one of our layers.
        nets = [x for x in self.top.parts if x.module is not None or x.kind == "layer"]
        self.subject = nets[0] if self._height and len(nets) == 1 and not nets[0].states else None
        if self._height:  # single ops would crowd out the layers
            whole = [x for x in allowed if x.kind not in ("formula", "neuron")]
            allowed = [x for x in whole if x is self.subject or not is_one_layer(x.module)]
        if max_boxes is None or self._fits(everything, OPS_DEEP):
            self.default, self.subject = everything, None
        else:
            self._open_what_fits(set(allowed), forced=depth is not None)

    def id(self, piece: Piece) -> str:
        """It is the same in every view, and in every graph that was built alike."""
        first = f"{piece.kind}{self.recording.numbers[piece.nodes[0]]}"
        last = piece.level if piece.module is not None else len(piece.nodes)
        return first if piece.kind == "node" else f"{first}_{last}"

    def _ids(self, pieces: Iterable[Piece]) -> frozenset[str]:
        return frozenset(map(self.id, pieces))

    def _open_what_fits(self, allowed: set[Piece], forced: bool) -> None:
        """From the outside in. Pieces of one sort open together, so that layers look alike."""
        outermost = self.top.parts
        for kept in (len(outermost), len(outermost) // 2, 1, 0):  # while even they are too many
            if len(folded := outermost[: len(outermost) - kept]) > 1:
                self.top.parts = [joined("stretch", folded), *outermost[len(folded) :]]
            self.default = self._truthful(frozenset())
            if len(self.view(self.default)[0]) <= self.max_boxes:
                break
        waiting = deque([self.top.parts])
        while waiting:
            sorts: dict[object, list[Piece]] = defaultdict(list)
            for piece in filter(allowed.__contains__, waiting.popleft()):
                sorts[piece.kind if piece.module is None else likeness(piece)].append(piece)
            for pieces in sorts.values():
                is_run = pieces[0].kind in ("repeats", "stretch")
                inside = [run for x in pieces for run in _runs(x)] if is_run else pieces
                # One box for a whole model would leave nothing to see.
                holds_all = len(pieces) == 1 and any(x.parts for x in pieces[0].parts)
                must = pieces[0].module is not None and (forced or (holds_all and not self.default))
                hides_layers = not is_run or any(x.states for x in pieces)
                opened = self._truthful(self.default | self._ids(inside))
                deep = OPS_DEEP if pieces[0].kind == "named" else FOLDS_DEEP
                if self._fits(opened, deep if hides_layers and not must else None):
                    self.default = opened
                    waiting.append([part for x in inside for part in x.parts if part not in inside])

    def _truthful(self, opened: frozenset[str]) -> frozenset[str]:
        """With every fold open, too, that would seem to lead from a box to one that it does not."""
        while sum(1 for _ in self._closed(self.top, opened)) <= self.max_boxes:
            if not (misleading := self._misleading(self.view(opened)[0])):
                break
            opened |= self._ids(misleading)
        return opened

    def _misleading(self, boxes: Iterable[Piece]) -> list[Piece]:
        """The first such folds. A set of boxes is a number here, with one bit for each."""
        behind: dict[Tensor, int] = {}  # the boxes that a node really comes from
        seems: dict[Piece, int] = {}  # and those that a box seems to come from
        box_of: dict[Tensor, Piece] = {}
        for bit, box in enumerate(boxes):
            sources = {box_of[x] for x in box.inputs(self.recording) if x in box_of}
            seems[box], really = reduce(or_, map(seems.__getitem__, sources), 1 << bit), 0
            for node in box.nodes:
                above = (behind.get(x, 0) for x in self.recording.inputs(node))
                behind[node] = reduce(or_, above, seems[box] if box in self._shut else 1 << bit)
                box_of[node], really = box, really | behind[node]
            if false := [x for x in sources if seems[x] & ~really]:
                return false
        return []

    def _fits(self, opened: Set[str], deep: float | None) -> bool:
        if sum(1 for _ in self._closed(self.top, opened)) > self.max_boxes:
            return False
        view = self.view(opened)[0]
        if len(view) > self.max_boxes:
            return False
        box_of = {node: piece for piece in view for node in piece.nodes}
        height = self._height or (lambda node: 1)
        ranks, edges = {x: height(x.nodes[0]) if x.kind == "node" else 1 for x in view}, 0
        for piece in view:
            above = {box_of[x] for x in piece.inputs(self.recording) if x in box_of} - {piece}
            ranks[piece] += max((ranks[x] for x in above), default=0)
            edges += len(above)
        if deep and self._height:
            most_edges = self.max_boxes / (1 if deep == OPS_DEEP else 4)  # each has a label
            return max(ranks.values()) <= deep * self.max_boxes and edges <= most_edges
        return edges <= 2 * self.max_boxes

    def _closed(
        self, piece: Piece, opened: Set[str], frames: Frames = ()
    ) -> Iterator[tuple[Piece, Frames]]:
        for part in piece.parts:
            if not part.parts or (name := self.id(part)) not in opened:
                yield part, frames
                continue
            has_neurons = any(x.kind == "neuron" and self.id(x) not in opened for x in part.parts)
            framed = part.module is not None or has_neurons or name not in self.default
            yield from self._closed(part, opened, (*frames, part) if framed else frames)

    def view(self, opened: Set[str]) -> tuple[dict[Piece, Frames], dict[Piece, list[Tensor]]]:
        """The boxes, leaves first and then each after its inputs; and the leaves inside each fold.

        A leaf has a box of its own, is in the fold that uses it, or is with its like.
        """
        boxes = dict(self._closed(self.top, opened))
        users: dict[Tensor, dict[Piece, None]] = {x: {} for x in self.recording.nodes if not x.op}
        for piece in boxes:
            for leaf in filter(users.__contains__, piece.inputs(self.recording)):
                users[leaf][piece] = None

        held: dict[Piece, list[Tensor]] = defaultdict(list)
        alike = defaultdict(list)
        for leaf, used_by in users.items():
            if len(used_by) == 1 and self._holds(only := next(iter(used_by)), leaf):
                held[only].append(leaf)
            else:
                alike[tuple(used_by), leaf.requires_grad].append(leaf)

        loose: dict[Piece, Frames] = {}
        for (by, _), leaves in alike.items():
            in_one_fold = len(by) == 1 and by[0].parts and by[0].module is None
            are_numbers = not any(self._matters(x) or x.size > 1 for x in leaves)
            if in_one_fold and (len(leaves) > FEW or are_numbers):
                held[by[0]] += leaves
                continue
            singles = joined("leaves", [Piece("node", [leaf]) for leaf in leaves])
            if len(leaves) > FEW and self.max_boxes < math.inf:
                singles = joined("leaves", [in_runs(singles)])
            shared = _shared([boxes[piece] for piece in by])
            for piece, _ in self._closed(singles, opened):
                loose[piece] = tuple(takewhile(partial(self._is_at_home, piece.nodes[0]), shared))
        oldest_first = sorted(loose.items(), key=lambda item: item[0].nodes[0].order)
        return dict(oldest_first) | boxes, held

    def _holds(self, piece: Piece, leaf: Tensor) -> bool:
        return leaf in piece.weights if piece.module is None else self._is_at_home(leaf, piece)

    def _matters(self, leaf: Tensor) -> bool:
        has_name = leaf.name is not None and leaf.dtype != bool  # a layer's mask is its own affair
        return leaf.requires_grad or has_name or self.recording.is_input(leaf)

    def _is_at_home(self, leaf: Tensor, frame: Piece) -> bool:
        """A module's parameters and constants are drawn inside it, and its inputs outside."""
        if (module := frame.module) is None:
            return leaf in frame.weights or frame.kind not in ("layer", "neuron")
        if isinstance(leaf, Parameter) or leaf in self._own[id(module)]:
            return leaf in self._own[id(module)]
        return not self._matters(leaf) and any(maker is module for maker in leaf.context.modules)


def _runs(piece: Piece) -> Iterator[Piece]:
    """A long run, and the shorter ones that it is cut into. Half open, it would say no more."""
    if piece.kind in ("repeats", "stretch"):
        yield piece
        for part in piece.parts:
            yield from _runs(part)


def _shared(lineages: list[Frames]) -> Frames:
    levels = zip(*lineages, strict=False)
    return tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
