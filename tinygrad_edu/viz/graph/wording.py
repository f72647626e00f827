"""What each box and each edge of a computation graph says."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from ...engine import Array, Step, Tensor
from ...symbolic import inlined_text
from ...symbolic.slopes import local_slope
from ...text import counted, format_array, format_number, printable
from ..naming import derivative, is_one_layer
from ..recording import Recording
from .heat_maps import images_in, window_facts
from .named_formulas import formula_of, rule_lines
from .one_row import Row
from .pieces import Piece
from .scene import UPSTREAM, Cells, Chart, Grid, Line

Show = Literal["numbers", "shapes", "blank"]
Label = Iterator[Line | Grid | Chart]

BLANK = "_" * 8
WHOLE_SIDE, WHOLE_SIZE = 8, 36  # the largest matrix whose numbers are all written
WHOLE_IN_FOLD = 4  # and its side, where several share a box
MOST_MAPS = 3  # parameters, that a folded box draws
MOST_BARS = 12
MOST_INLINED = 8  # ops


class Wording:
    def __init__(self, recording: Recording, row: Row | None, show: Show, figures: bool) -> None:
        self.recording, self.names, self.gradients = recording, recording.names, recording.gradients
        self.row, self.show, self.figures = row, show, figures
        self.images = images_in(recording) if figures else set()
        self._uses = Counter(recording.sources[x][position] for x, position in recording.steps)

    def node(self, node: Tensor) -> Label:
        # Names are short already, but an op may have a thousand inputs, or long options.
        longest = 56 if len(node.inputs) > 3 else 100
        formula = f" = {printable(formula_of(self.recording, node), longest)}" if node.op else ""
        yield Line("title", self.names[node] + formula)
        yield from self._numbers(node)
        if aliases := self.names.aliases.get(node):
            yield Line("detail", f"also {_listed(aliases)}")

    def height(self, node: Tensor) -> float:
        """Roughly that of its box, where the box of a single number has 1."""
        value = self._seen(node, self.recording.values[node])
        if not (self.figures and self.show == "numbers" and value.ndim > 1):
            return 1
        return 1 + len(value) / 6 if _is_small(value) else 1.5

    def fold(self, piece: Piece, leaves: list[Tensor], results: list[Tensor], slim: bool) -> Label:
        """slim: it stands beside another layer, and has no room for maps of its parameters."""
        learned = [leaf for leaf in leaves if leaf.requires_grad]
        # In the box of layers.0, its parameter layers.0.weight is just weight.
        paths = piece.module.named_parameters() if piece.module is not None else {}
        known = ((x, path) for path, x in paths.items() if x in self.recording.sources)
        short: dict[Tensor, str] = {x: p for x, p in known if self.names[x].endswith(f".{p}")}
        formula = self._formula(piece, results, short)
        is_named = piece.kind == "formula" and self.recording.is_named(piece.nodes[-1])
        name = self.names[piece.nodes[-1]] if is_named and len(results) == 1 else piece.name
        yield Line("title", piece.title or formula or name)
        if (piece.title or not formula) and (about := formula or _contents(piece)):
            yield Line("value" if formula and self.figures else "detail", about)
        yield from (Line("detail", facts) for facts in window_facts(piece.nodes))

        maps = self.figures and self.show == "numbers" and not self.row
        charted = bool(maps and self.gradients and piece.states)
        drawn = maps and not (charted or slim) and len(learned) <= MOST_MAPS
        drawn = drawn and any(leaf.size > 1 for leaf in learned)
        for leaf in learned if drawn else []:
            yield from self._numbers(leaf, short.get(leaf, self.names[leaf]), maps=True)
        if charted:
            yield self._chart(piece)
        elif len(results) == 1:
            name = "" if formula and not results[0].shape else self.names[results[0]]
            titled = bool(formula and not piece.title)
            yield from self._numbers(results[0], name, drawn, titled)
        elif maps and piece.outputs:
            yield from self._neuron_grids(piece.outputs)
        elif results:
            yield Line("value", counted(len(results), "result"))
            yield from self._size_lines(results, "results")
        if learned and not drawn:
            size = counted(sum(leaf.size for leaf in learned), "parameter")
            yield from self._size_lines(learned, f"({size})") or [Line("detail", size)]
        if (data := len(leaves) - len(learned)) and piece.module is None and not formula:
            yield Line("detail", f"with {counted(data, 'input')}")
        if not self._mixes(results):
            yield from self._mixes(piece.nodes, "in here")

    def bundle(self, leaves: list[Tensor]) -> Label:
        noun = "parameter" if leaves[0].requires_grad else "input"
        yield Line("title", counted(len(leaves), noun))
        yield Line("detail", f"{self.names[leaves[0]]}, …, {self.names[leaves[-1]]}")
        yield from self._size_lines(leaves, f"{noun}s")

    def edge(self, node: Tensor, position: int) -> Iterator[Line]:
        """The edge into one input of one op."""
        recording, value = self.recording, node.input_values[position]
        source, step = recording.sources[node][position], recording.steps.get((node, position))
        if step and self.show == "blank":
            is_factor = step.node.op.elementwise or not (node.shape or source.shape)
            yield Line("gradient", f"{UPSTREAM} × {BLANK}" if is_factor else 2 * BLANK)
        elif step and self.show == "numbers" and (slope := self._slope(step, source)) is not None:
            yield Line("gradient", f"{UPSTREAM} × {numbers(slope)}")
            if not np.isfinite(slope).all() and not self._seen(source, step.contribution).any():
                yield Line("detail", "0, as where did not choose it")
        elif step:
            yield from (Line("gradient", x) for x in rule_lines(recording, *step[:2], self.row))
        is_new = not np.array_equal(value, recording.values[source], equal_nan=True)
        if is_new and self.show != "shapes":
            now = numbers(self._seen(source, value))
            yield Line("value", f"{self.names[source]} had become {now}")

    def _slope(self, step: Step, source: Tensor) -> Array | None:
        """As numbers, if the op's result is one number, or one for each row."""
        node, row = step.node, self.row
        if not (row and (node in row.axes or source in row.axes)):
            return None if node.shape or source.shape else local_slope(node, step.position)
        if row.view(node, node.output).shape or (node in row.axes and node in row.mixers):
            return None
        return row.view(source, row.pull_back(step, np.ones_like(node.output), guarded=False))

    def folded_edge(self, steps: Sequence[Step]) -> Iterator[Line]:
        """What flows back along many edges, or out of a fold."""
        totals: dict[Tensor, Array] = defaultdict(int)
        for step in steps:
            source = self.recording.sources[step.node][step.position]
            totals[source] = totals[source] + self._seen(source, step.contribution)
        if steps and self.gradients and self.show != "shapes":
            if len(totals) == 1 and self._uses[source] == len(steps):  # its whole gradient
                yield self._gradient_line(self.names[source], totals[source], norm=True)
            elif len(totals) == 1 and not np.shape(totals[source]):
                yield self._amount("sends back ", numbers(totals[source]))
            else:
                yield self._amount("‖sent back‖ = ", _norm(totals.values()))
        if len(totals) > 1:
            yield Line("detail", counted(len(totals), "gradient"))
        elif len(steps) > 1 and source.op is None:
            yield Line("detail", f"Σ over {len(steps):,} uses")

    def _formula(self, piece: Piece, results: list[Tensor], short: dict[Tensor, str]) -> str:
        """Such as a1 = tanh(x @ W1 + b1), if a fold can be written so briefly."""
        if len(results) != 1 or len(piece.nodes) > MOST_INLINED or piece.kind == "neuron":
            return ""
        inside = set(piece.nodes)

        def name_of(x: Tensor) -> str | None:
            x = self.recording.host(x)
            return None if x in inside else short.get(x) or self.names[x]

        text = f"{self.names[results[0]]} = {inlined_text(results[0], name_of)}"
        return printable(text, 60) if len(text) <= 60 else ""

    def _numbers(
        self, node: Tensor, name: str = "", maps: bool = False, titled: bool = False
    ) -> Label:
        """A node's value and gradient. In a fold, `name` says whose they are, or else its title."""
        value, row = self._seen(node, self.recording.values[node]), self.row
        gradient = self._seen(node, self.gradients[node]) if node in self.gradients else None
        share = row.shares.get(node) if row and self.gradients else None
        is_hidden = self.show == "blank" and node.op is not None
        tiled = node in self.images and value.shape[-2:] == node.shape[-2:]
        flat = np.squeeze(value) if tiled else value  # one small image is written as numbers
        fits_fold = flat.ndim <= 2 and max(value.shape, default=1) <= WHOLE_IN_FOLD
        is_whole = (maps or _is_small(flat)) and (fits_fold or not name)
        is_map = self.show == "numbers" and (maps or np.squeeze(value).ndim > 1)
        shape = Line("value", f"{name if name and not titled else 'shape'} {value.shape}")
        whose = name or self.names[node]
        if self.show == "shapes":
            yield shape
        elif self.figures and value.size and (is_whole or is_map):
            cells: Cells = "numbers" if is_whole else "tiles" if tiled else "heat"
            cells = "blank" if self.show == "blank" else cells
            both = (value,) if gradient is None else (value, gradient)
            yield Grid(shape, value, "numbers" if is_whole and not is_hidden else cells, both)
            if gradient is not None:
                sized = self._gradient_line(whose, gradient, norm=True)
                plain = Line("gradient", self._derivative(whose))
                yield Grid(plain if is_whole else sized, gradient, cells, both)
            if row and share is not None:
                yield Grid(Line("gradient", f"row {row.index}’s share"), share, cells, both)
        else:
            text = f"{name} = " * bool(name) + (BLANK if is_hidden else numbers(value))
            yield Line("value", text + f"  shape {value.shape}" * bool(value.shape))
            if gradient is not None:
                yield self._gradient_line(self.names[node], gradient, norm=bool(name))
            if row and share is not None:
                yield self._amount(f"row {row.index}’s share: ", numbers(share))
        yield from self._mixes([node])

    def _mixes(self, nodes: list[Tensor], where: str = "here") -> list[Line]:
        if self.row and self.row.count > 1 and not self.row.mixers.isdisjoint(nodes):
            return [Line("detail", f"all {self.row.count:,} rows mix {where}")]
        return []

    def _gradient_line(self, name: str, gradient: Array, norm: bool) -> Line:
        if norm and np.size(gradient) > 1:
            return self._amount(f"‖{self._derivative(name)}‖ = ", _norm([gradient]))
        return self._amount(f"{self._derivative(name)} = ", numbers(gradient))

    def _size_lines(self, nodes: list[Tensor], what: str) -> list[Line]:
        """The length of all their gradients, taken together as one vector."""
        row, nodes = self.row, [x for x in nodes if x in self.gradients and self.show == "numbers"]
        parts = {self._derivative(what): [self._seen(x, self.gradients[x]) for x in nodes]}
        if row and all(x in row.shares for x in nodes):
            parts[f"row {row.index}’s share"] = [row.shares[x] for x in nodes]
        return [Line("gradient", f"‖{name}‖ = {_norm(x)}") for name, x in parts.items() if x]

    def _neuron_grids(self, outputs: list[list[Tensor]]) -> Label:
        """A layer of scalars as a layer of arrays would show: a column for each neuron."""
        captions = Line("value", "outputs"), Line("gradient", self._derivative("outputs"))
        known = filter(None, [self.recording.values, self.gradients])
        for (role, text), found in zip(captions, known, strict=False):
            array = np.array([[np.sum(found.get(x, 0)) for x in rows] for rows in outputs]).T
            caption = Line(role, text if _is_small(array) else f"{text} {array.shape}")
            yield Grid(caption, array, "numbers" if _is_small(array) else "heat")

    def _chart(self, piece: Piece) -> Chart:
        """The size of the gradient at each time round a loop, or at evenly spaced times."""
        states, found = piece.states, self.gradients
        times = np.linspace(0, len(states) - 1, min(len(states), MOST_BARS)).round().astype(int)
        of_what, first = ("repeat", 2) if piece.kind == "repeats" else ("step", 1)
        bars = [(str(t + first), _size([found.get(states[t], 0)])) for t in times]
        about = f"‖{self._derivative('state')}‖ after each {of_what}, on a log scale"
        return Chart(Line("gradient", about), tuple(bars), linked=len(bars) == len(states))

    def _derivative(self, name: str) -> str:
        return derivative(self.names[self.recording.root], name)

    def _amount(self, words: str, amount: str) -> Line:
        return Line("gradient", words + (BLANK if self.show == "blank" else amount))

    def _seen(self, node: Tensor, array: Array) -> Array:
        return array if self.row is None else self.row.view(node, array)


def numbers(array: Array) -> str:
    """The first few numbers of an array, and fewer if they are long."""
    return text if len(text := format_array(array)) <= 32 else format_array(array, shown=2)


def _contents(piece: Piece) -> str:
    if is_one_layer(piece.module):
        return activation_of(piece)
    inner = [x for x in piece.parts if x.module is not None]
    kinds = [printable(type(x.module).__name__) for x in inner]
    ends = [x.nodes[-1] for x in piece.parts if x.module is None or is_one_layer(x.module)]
    kinds += [printable(op.name) for x in ends if inner and (op := x.shown_op) and op.activation]
    return _listed([*dict.fromkeys(kinds)], most=4) or op_names(piece.nodes)


def activation_of(layer: Piece) -> str:
    """The name of the activation that ends it, if any."""
    op = layer.nodes[-1].shown_op
    return printable(op.name) if op and op.activation and len(layer.nodes) > 1 else ""


def op_names(nodes: list[Tensor]) -> str:
    """What is done, without the reshaping that goes with it."""
    used = dict.fromkeys(op for node in nodes if (op := node.shown_op))
    main = [op for op in used if not op.rearranges] or used
    names = ["log loss" if op.is_loss and op.built_in else printable(op.name) for op in main]
    return _listed(names, most=4)


def _is_small(array: Array) -> bool:
    return bool(array.ndim == 2 and max(array.shape) <= WHOLE_SIDE and array.size <= WHOLE_SIZE)


def _listed(items: list[str], most: int = 3) -> str:
    return ", ".join(items[:most] + ["…"] * (len(items) > most))


def _size(arrays: Iterable[Array]) -> float:
    """hypot neither overflows nor underflows, so exploding and vanishing gradients show."""
    flat = np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
    return float(np.hypot.reduce(flat, initial=0))


def _norm(arrays: Iterable[Array]) -> str:
    return format_number(_size(arrays))
