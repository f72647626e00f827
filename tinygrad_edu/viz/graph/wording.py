"""What each box and each edge of a computation graph says."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...engine import Array, Step, Tensor
from ...symbolic import inlined_text, operation_text
from ...text import counted, format_number, printable
from ..naming import derivative, is_one_layer
from ..recording import Recording
from .pieces import Piece
from .rows import Row
from .scene import UPSTREAM, Cells, Chart, Grid, Line
from .slopes import formula_lines, input_names, numbers, slope_lines

Show = Literal["numbers", "shapes", "blank"]
Use = tuple[Tensor, int]  # a node, and the position of one of its inputs

BLANK = "_" * 8
WHOLE_SIDE, WHOLE_SIZE = 8, 36  # the largest matrix whose numbers are all written
WHOLE_IN_FOLD = 4  # and its side, where several share a box
MOST_MAPS = 3  # parameters, that a folded box draws
MOST_BARS = 12
MOST_INLINED = 8  # ops


class Label(NamedTuple):
    lines: list[Line]
    figures: list[Grid | Chart]


class Wording:
    def __init__(self, recording: Recording, row: Row | None, show: Show, figures: bool) -> None:
        self.recording, self.names = recording, recording.names
        self.row, self.show, self.figures = row, show, figures

    def node(self, node: Tensor) -> Label:
        title = self.names[node]
        if node.op is not None:
            formula = operation_text(node, input_names(self.recording, node))
            # Names are short already, but an op may have a thousand inputs, or long options.
            title += f" = {printable(formula, 56 if len(node.inputs) > 3 else 100)}"
        label = Label([Line("title", title)], [])
        self._add_numbers(label, node)
        if aliases := self.names.aliases.get(node):
            label.lines.append(Line("detail", f"also {_listed(aliases)}"))
        return label

    def height(self, node: Tensor) -> float:
        """Roughly that of its box, where the box of a single number has 1."""
        value = self._seen(node, self.recording.values[node])
        if not (self.figures and self.show == "numbers" and value.ndim > 1):
            return 1
        return 1 + len(value) / 6 if _is_small(value) else 1.5

    def title(self, piece: Piece) -> str:
        return piece.title or counted(len(piece.nodes), "operation")

    def fold(self, piece: Piece, leaves: list[Tensor], results: list[Tensor]) -> Label:
        learned = [leaf for leaf in leaves if leaf.requires_grad]
        # In the box of layers.0, its parameter layers.0.weight is just weight.
        paths = piece.module.named_parameters() if piece.module is not None else {}
        short: dict[Tensor, str] = {
            x: path
            for path, x in paths.items()
            if x in self.recording.sources and self.names[x].endswith(f".{path}")
        }
        formula = self._formula(piece, results, short)
        if formula and not piece.title:
            label = Label([Line("title", formula)], [])
        else:
            label = Label([Line("title", self.title(piece))], [])
            if about := formula or _contents(piece):
                label.lines.append(Line("value" if formula and self.figures else "detail", about))

        maps = self.figures and self.show == "numbers" and not self.row
        if charted := maps and self.recording.gradients and piece.states:
            label.figures.append(self._chart(piece))
        drawn = maps and not charted and len(learned) <= MOST_MAPS
        drawn = drawn and any(leaf.size > 1 for leaf in learned)
        for leaf in learned if drawn else []:
            self._add_numbers(label, leaf, short.get(leaf, self.names[leaf]), maps=True)
        if len(results) == 1 and not charted:
            name = "" if formula and not results[0].shape else self.names[results[0]]
            self._add_numbers(label, results[0], name, maps=bool(drawn))
        elif maps and piece.outputs:
            label.figures.extend(self._neuron_grids(piece.outputs))
        elif results and not charted:
            label.lines.append(Line("value", counted(len(results), "result")))
            label.lines.extend(self._size_lines(results, "results"))
        if learned and not drawn:
            size = counted(sum(leaf.size for leaf in learned), "parameter")
            label.lines.extend(self._size_lines(learned, f"({size})") or [Line("detail", size)])
        if (data := len(leaves) - len(learned)) and piece.module is None and not formula:
            label.lines.append(Line("detail", f"with {counted(data, 'input')}"))
        row = self.row
        mixes = row and row.count > 1 and not row.mixers.isdisjoint(piece.nodes)
        if row and mixes and row.mixers.isdisjoint(results):
            label.lines.append(Line("detail", f"all {counted(row.count, 'row')} mix in here"))
        return label

    def bundle(self, leaves: list[Tensor]) -> Label:
        noun = "parameter" if leaves[0].requires_grad else "input"
        names = f"{self.names[leaves[0]]}, …, {self.names[leaves[-1]]}"
        title = [Line("title", counted(len(leaves), noun)), Line("detail", names)]
        return Label(title + self._size_lines(leaves, f"{noun}s"), [])

    def edge(self, use: Use) -> list[Line]:
        """The edge into one input of one op."""
        recording, (node, position), lines = self.recording, use, []
        if use in recording.steps and self.show == "blank":
            lines.append(Line("gradient", f"{UPSTREAM} × {BLANK}"))
            if node.op and node.shape + node.inputs[position].shape and not node.op.elementwise:
                lines = [Line("gradient", 2 * BLANK)]  # this rule is more than a factor
        elif use in recording.steps:
            describe = slope_lines if self.show == "numbers" else formula_lines
            lines += describe(recording, recording.steps[use], self.row)
        used, value = recording.sources[node][position], node.input_values[position]
        is_new = not np.array_equal(value, recording.values[used], equal_nan=True)
        if is_new and self.show != "shapes":
            now = numbers(self._seen(used, value))
            lines.append(Line("value", f"{self.names[used]} had become {now}"))
        return lines

    def folded_edge(self, steps: Sequence[Step]) -> list[Line]:
        """What flows back along many edges, or out of a fold."""
        totals: dict[Tensor, Array] = defaultdict(int)
        for step in steps:
            source = self.recording.sources[step.node][step.position]
            totals[source] = totals[source] + self._seen(source, step.contribution)
        lines = []
        if len(totals) > 1:
            lines.append(Line("detail", counted(len(totals), "gradient")))
        elif len(steps) > 1 and next(iter(totals)).op is None:
            lines.append(Line("detail", f"Σ over {len(steps):,} uses"))
        if not (totals and self.recording.gradients) or self.show == "shapes":
            return lines
        (source, total), *others = totals.items()
        if others or self._uses[source] > len(steps):  # no one gradient, or only a part of it
            is_number = not others and not np.shape(total)
            amount = self._unless_blank(numbers(total) if is_number else _norm(totals.values()))
            text = f"sends back {amount}" if is_number else f"‖sent back‖ = {amount}"
            return [Line("gradient", text), *lines]
        return [self._gradient_line(self.names[source], total, norm=True), *lines]

    @cached_property
    def _uses(self) -> Counter[Tensor]:
        return Counter(self.recording.sources[x][position] for x, position in self.recording.steps)

    def _formula(self, piece: Piece, results: list[Tensor], short: dict[Tensor, str]) -> str:
        """Such as a1 = tanh(x @ W1 + b1), if a fold can be written so briefly."""
        if len(results) != 1 or len(piece.nodes) > MOST_INLINED or piece.kind == "neuron":
            return ""
        inside, recording = set(piece.nodes), self.recording

        def name_of(x: Tensor) -> str | None:
            x = recording.host(x)
            return None if x in inside else short.get(x) or self.names[x]

        text = f"{self.names[results[0]]} = {inlined_text(results[0], name_of)}"
        return printable(text, 60) if len(text) <= 60 else ""

    def _add_numbers(self, label: Label, node: Tensor, name: str = "", maps: bool = False) -> None:
        """A node's value and gradient. In a fold, `name` says whose they are."""
        row, found = self.row, self.recording.gradients
        value = self._seen(node, self.recording.values[node])
        gradient = self._seen(node, found[node]) if node in found else None
        shares = (
            {f"row {row.index}’s share": row.shares[node]} if row and node in row.shares else {}
        )
        shares = shares if found else {}
        is_hidden = self.show == "blank" and node.op is not None
        is_whole = _is_small(value)
        if name:
            is_whole = (maps or is_whole) and value.ndim <= 2
            is_whole = is_whole and max(value.shape, default=1) <= WHOLE_IN_FOLD
        is_map = self.show == "numbers" and (maps or np.squeeze(value).ndim > 1)
        shape = Line("value", f"{name or 'shape'} {value.shape}")
        if self.show == "shapes":
            label.lines.append(shape)
        elif self.figures and value.size and (is_whole or is_map):
            cells: Cells = "numbers" if is_whole else "heat"
            label.figures.append(Grid(shape, value, "blank" if is_hidden else cells))
            cells = "blank" if self.show == "blank" else cells
            if gradient is not None:
                caption = self._gradient_line(name or self.names[node], gradient, norm=True)
                plain = Line("gradient", self._derivative(name or self.names[node]))
                label.figures.append(Grid(plain if is_whole else caption, gradient, cells))
            label.figures.extend(Grid(Line("gradient", k), x, cells) for k, x in shares.items())
        else:
            text = f"{name} = " * bool(name) + (BLANK if is_hidden else numbers(value))
            label.lines.append(Line("value", text + f"  shape {value.shape}" * bool(value.shape)))
            if gradient is not None:
                label.lines.append(self._gradient_line(self.names[node], gradient, norm=bool(name)))
            for whose, share in shares.items():
                label.lines.append(
                    Line("gradient", f"{whose}: {self._unless_blank(numbers(share))}")
                )
        if row and row.count > 1 and node in row.mixers:
            label.lines.append(Line("detail", f"all {counted(row.count, 'row')} mix here"))

    def _gradient_line(self, name: str, gradient: Array, norm: bool) -> Line:
        if norm and np.size(gradient) > 1:
            size = self._unless_blank(_norm([gradient]))
            return Line("gradient", f"‖{self._derivative(name)}‖ = {size}")
        return Line(
            "gradient", f"{self._derivative(name)} = {self._unless_blank(numbers(gradient))}"
        )

    def _size_lines(self, nodes: list[Tensor], what: str) -> list[Line]:
        """The length of all their gradients, taken together as one vector."""
        found, row = self.recording.gradients, self.row
        gradients = [self._seen(node, found[node]) for node in nodes if node in found]
        if not gradients or self.show != "numbers":
            return []
        lines = [Line("gradient", f"‖{self._derivative(what)}‖ = {_norm(gradients)}")]
        if row and all(node in row.shares for node in nodes if node in found):
            shares = [row.shares[node] for node in nodes if node in found]
            lines.append(Line("gradient", f"‖row {row.index}’s share‖ = {_norm(shares)}"))
        return lines

    def _neuron_grids(self, outputs: list[list[Tensor]]) -> list[Grid]:
        """A layer of scalars as a layer of arrays would show: a column for each neuron."""
        recording, grids = self.recording, []
        captions = Line("value", "outputs"), Line("gradient", self._derivative("outputs"))
        for caption, found in zip(captions, (recording.values, recording.gradients), strict=True):
            array = np.array([[np.sum(found.get(x, 0)) for x in rows] for rows in outputs]).T
            if not _is_small(array):
                caption = Line(caption.role, f"{caption.text} {array.shape}")
            grids += [Grid(caption, array, "numbers" if _is_small(array) else "heat")] * bool(found)
        return grids

    def _chart(self, piece: Piece) -> Chart:
        """The size of the gradient at each time round a loop, or at evenly spaced times."""
        states, found = piece.states, self.recording.gradients
        times = np.linspace(0, len(states) - 1, min(len(states), MOST_BARS)).round().astype(int)
        of_what, first = ("repeat", 2) if piece.kind == "repeats" else ("step", 1)
        bars = [(str(t + first), _size([found.get(states[t], 0)])) for t in times]
        about = f"‖{self._derivative('state')}‖ after each {of_what}, on a log scale"
        return Chart(Line("gradient", about), tuple(bars), linked=len(bars) == len(states))

    def _derivative(self, name: str) -> str:
        return derivative(self.names[self.recording.root], name)

    def _unless_blank(self, text: str) -> str:
        return BLANK if self.show == "blank" else text

    def _seen(self, node: Tensor, array: Array) -> Array:
        return array if self.row is None else self.row.view(node, array)


def _contents(piece: Piece) -> str:
    if is_one_layer(piece.module):
        return activation_of(piece)
    inner = [printable(type(x.module).__name__) for x in piece.parts if x.module is not None]
    return _listed([*dict.fromkeys(inner)], most=4) or op_names(piece.nodes)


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
