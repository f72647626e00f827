"""Any module as blocks, by watching what it does to an example."""

from collections import deque
from collections.abc import Iterable
from itertools import groupby

from ...engine import Parameter, Tensor
from ...nn import Module
from ...text import counted, printable
from ..naming import is_one_layer, is_ours
from ..recording import Recording
from . import captions
from .boxes import MAX_BOXES
from .heat_maps import images_in, window_facts
from .patterns import Patterns
from .pieces import Piece, joined, module_tree
from .scene import Box, BoxKind, Edge, EdgeKind, Grid, Group, Line, Scene
from .trial import Trial, size_of
from .wording import activation_of, op_names

BLOCKS_DEEP = 16  # the longest path that fits a slide
MOST_OUTPUTS = 8


def block_scene(module: Module, example: object, depth: int | None) -> Scene:
    """depth: the levels of modules to open. None opens as many as fit a slide."""
    trial = Trial(module, example)
    recording = Recording(*trial.outputs)
    top = module_tree(recording)
    patterns = Patterns(recording, MAX_BOXES)
    for piece in [x for x in top.walk() if x.module is not None]:
        piece.parts = patterns.with_steps(piece.parts) or piece.parts
    opened, scene = {top}, _Blocks(trial, patterns, top, {top}).scene
    waiting = deque([top.parts])
    while waiting:
        parts = waiting.popleft()
        for kind in dict.fromkeys(type(part.module) for part in parts if part.module is not None):
            alike = [x for x in parts if type(x.module) is kind and _may_open(x, depth)]
            if alike:
                wider = _Blocks(trial, patterns, top, opened | {*alike})
                if depth or alike[0].level == 0 or max(wider.ranks.values()) <= BLOCKS_DEEP:
                    opened, scene = opened | {*alike}, wider.scene
                    waiting.append([x for piece in alike for x in piece.parts])
    return scene


def _may_open(piece: Piece, depth: int | None) -> bool:
    """A layer of ours, such as SelfAttention, is one block unless `depth` asks for more."""
    assert piece.module is not None
    level, has_modules = piece.level, any(part.module is not None for part in piece.parts)
    if depth is not None:
        has_names = any(x.name for x in piece.nodes[:-1])
        return level < depth and (has_modules or has_names or not is_ours(piece.module))
    return not is_one_layer(piece.module) and (is_ours(piece.module) or has_modules or level == 0)


class _Blocks:
    def __init__(self, trial: Trial, patterns: Patterns, top: Piece, opened: set[Piece]) -> None:
        self.recording = recording = patterns.recording
        self.patterns, self.opened, self.scene = patterns, opened, Scene()
        self.images = images_in(recording)
        self.box_of: dict[Tensor, str] = {}
        self.ranks: dict[str, int] = {}
        for x in filter(recording.sources.__contains__, trial.inputs):
            self._add("data", Piece("node", [x]), recording.names[x], None)
        self.paths = {id(part): path for path, part in trial.parts.items()}
        self._add_parts(top.parts, None, "")
        for x in trial.outputs[:MOST_OUTPUTS]:
            lines = Line("title", self._titled(x, "output")), Line("value", str(x.shape))
            self._place(Box(f"output{len(self.ranks)}", "loss", lines), [recording.host(x)])
        kind, size = printable(type(trial.parts[""]).__name__), size_of(trial.parts[""])
        about = (
            f"{kind} has {counted(size, 'parameter')}. Each block shows the shape that it gives."
        )
        self.scene.notes += [about, *captions.left_out(self.scene.boxes)]

    def _add_parts(self, parts: list[Piece], group: str | None, inside: str) -> None:
        """`inside` is the path of the module that they are in, which their titles can leave out."""
        for first, *copies in self._runs(parts):
            path = self.paths.get(id(first.module))
            title = first.title.removeprefix(f"{inside}.")
            title += f" × {len(copies) + 1}" if copies else ""
            if first in self.opened:
                frame = f"frame{len(self.scene.groups)}"
                self.scene.groups += [Group(frame, title, group)] * (path != "")
                # The whole picture needs no frame.
                self._add_parts(first.parts, group if path == "" else frame, path or inside)
            elif first.module is not None:
                size = size_of(first.module)
                if is_one_layer(first.module) and (activation := activation_of(first)):
                    title += f", {activation}"
                self._add("block" if size else "function", first, title, group, size)
            elif first.kind == "steps":
                size = sum(x.size for x in first.inputs(self.recording) if isinstance(x, Parameter))
                self._add("block", first, _loop_title(first, inside), group, size)
            elif first.kind == "node":
                self._add("join", first, "+", group)
            else:
                title = self._titled(first.nodes[-1], op_names(first.nodes))
                self._add("function", first, title, group)
            for copy in copies:
                self.box_of |= dict.fromkeys(copy.nodes, self.box_of[first.nodes[-1]])

    def _titled(self, node: Tensor, title: str) -> str:
        return f"{self.recording.names[node]}: {title}" if self.recording.is_named(node) else title

    def _runs(self, parts: list[Piece]) -> list[list[Piece]]:
        """Each block, followed by its repeats. Ops that have one result are one block."""
        runs: list[list[Piece]] = []
        for likeness, group in groupby(parts, key=self._likeness):
            if likeness is None:
                runs += [[joined("formula", ops)] for ops in self.patterns.formulas([*group])]
                continue
            for at, part in enumerate(group):
                if not (at and self._repeats(runs[-1], part)):
                    runs.append([])
                runs[-1].append(part)
        return runs

    def _repeats(self, run: list[Piece], part: Piece) -> bool:
        """Whether the run's only result goes to `part` alone, which takes nothing else new."""
        nodes = [*run[-1].nodes, *part.nodes]
        users = {user for x in nodes[:-1] for user in self.patterns.users[x]}
        new = part.inputs(self.recording).keys() - {run[-1].nodes[-1], *part.nodes}
        new -= run[0].inputs(self.recording).keys()
        return users <= {*nodes} and not any(x.op or self.recording.is_input(x) for x in new)

    def _likeness(self, piece: Piece) -> object:
        if piece.module is None:
            return piece if piece.kind == "steps" or self._is_join(piece.nodes[0]) else None
        shapes = tuple(parameter.shape for parameter in piece.module.parameters())
        return type(piece.module), shapes, tuple((node.op, node.shape) for node in piece.nodes)

    def _is_join(self, node: Tensor) -> bool:
        """A sum of two paths, and not of a path and a bias."""
        inputs = self.recording.inputs(node)
        paths = [x for x in inputs if x.op or not (x.requires_grad or x.shape != node.shape)]
        return bool(node.op and node.op.symbol == "+") and len(paths) == 2 and not node.name

    def _add(
        self, kind: BoxKind, piece: Piece, title: str, group: str | None, size: int = 0
    ) -> None:
        for x in piece.inputs(self.recording):
            is_loose = kind != "block" and (x.name or x.requires_grad)  # a block holds its own
            if not x.op and x not in self.box_of and (is_loose or self.recording.is_input(x)):
                leaf: BoxKind = "parameter" if x.requires_grad else "data"
                self._add(leaf, Piece("node", [x]), self.recording.names[x], group)
        end = piece.nodes[-1]
        facts = [*window_facts(piece.nodes), str(end.shape)]
        facts += [counted(size, "parameter")] if size else []
        lines = Line("title", title), *(Line("value", fact) for fact in facts if kind != "join")
        is_image = end in self.images and end.size and kind != "join"
        tiles = (Grid(Line("value", ""), self.recording.values[end], "tiles"),) if is_image else ()
        name = f"block{self.recording.numbers[piece.nodes[0]]}"
        box = Box(name, kind, lines, tuple(piece.nodes), group, figures=tiles)
        self._place(box, piece.inputs(self.recording))
        self.box_of |= dict.fromkeys(piece.nodes, name)

    def _place(self, box: Box, inputs: Iterable[Tensor]) -> None:
        sources = dict.fromkeys(self.box_of[x] for x in inputs if x in self.box_of)
        self.ranks[box.id] = 1 + max((self.ranks[source] for source in sources), default=0)
        used = {edge.source for edge in self.scene.edges}
        for source in sources:
            skips = source in used and self.ranks[box.id] > self.ranks[source] + 1
            kind: EdgeKind = "skip" if skips else "gradient"
            self.scene.edges.append(Edge(f"{source}_{box.id}", source, box.id, kind))
            self.scene.legend |= {"skip": "skip connection"} if skips else {}
        self.scene.boxes.append(box)


def _loop_title(loop: Piece, inside: str) -> str:
    """A loop through time is one block, which lists what a step does."""
    step = next(x for x in loop.walk() if x.kind == "step")
    does = [
        x.title.removeprefix(f"{inside}.").split(":")[0] or op_names(x.nodes)
        for x in step.parts
        if x.module is not None or not all(y.op and y.op.rearranges for y in x.nodes)
    ]
    return printable(f"{loop.title} of {', '.join(dict.fromkeys(does))}", 60)
