"""The graph as a tree of pieces. Any piece can be one box, or can be opened into its parts.

The parts of a piece are kept in an order in which each comes after all that it uses. A fold is a
run of them, so no path can leave a fold and come back, and a folded graph never has a cycle.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ...engine import Tensor
from ...nn import Module
from ...text import counted
from ..recording import Recording

Kind = Literal[
    "node", "leaves", "module",
    "layer", "neuron", "use", "steps", "step", "named", "formula",  # found by patterns.py
    "repeats", "stretch",  # folded only because there would be too many boxes
]  # fmt: skip
MOST_PARTS = 24  # that opening a long run gives
LAST_OPS = 10


@dataclass(eq=False, slots=True)
class Piece:
    kind: Kind
    nodes: list[Tensor]
    parts: list["Piece"] = field(default_factory=list)
    title: str = ""
    module: Module | None = None
    level: int = -1  # of a module, how many others it is inside
    weights: set[Tensor] = field(default_factory=set)  # the leaves that are drawn in its box
    states: list[Tensor] = field(default_factory=list)  # of a loop, the result of each time round
    outputs: list[list[Tensor]] = field(default_factory=list)  # by neuron, and then by row

    @property
    def name(self) -> str:
        return self.title or counted(len(self.nodes), "operation")

    def inputs(self, recording: Recording) -> dict[Tensor, None]:
        """All that its nodes take, each once."""
        return dict.fromkeys(x for node in self.nodes for x in recording.inputs(node))

    def walk(self) -> Iterator["Piece"]:
        """This piece and all inside it."""
        yield self
        for part in self.parts:
            yield from part.walk()


def joined(kind: Kind, parts: list[Piece], title: str = "") -> Piece:
    return Piece(kind, [node for part in parts for node in part.nodes], parts, title)


def module_tree(recording: Recording) -> Piece:
    """The ops in the order in which they ran, each inside the calls of modules that made it."""
    calls = [Piece("stretch", [])]  # the whole graph, and then the calls that are going on
    stacks: dict[Piece, object] = {}  # `context.modules` is made anew for each call
    for node in recording.nodes:
        if node.op is None or node in recording.rides_with:
            continue
        stack, level = node.context.modules, 1
        for call, module in zip(calls[1:], stack, strict=False):
            called_again = level == len(stack) and stacks.get(call, stack) is not stack
            if call.module is not module or called_again:
                break
            level += 1
        del calls[level:]
        for module in stack[level - 1 :]:
            title = recording.names.title(module)
            calls.append(Piece("module", [], [], title, module, len(calls) - 1))
            calls[-2].parts.append(calls[-1])
        stacks[calls[-1]] = stack
        calls[-1].parts.append(Piece("node", [node]))
        for call in calls:
            call.nodes.append(node)
    return calls[0]


def likeness(piece: Piece) -> object:
    if piece.module is not None:
        return type(piece.module)
    return piece.nodes[0].shown_op if piece.kind == "node" else (piece.kind, len(piece.nodes))


def shortened(parts: list[Piece], max_boxes: int) -> list[Piece]:
    """A few parts in place of many. Loops fold first, and then all but the last ops."""
    while len(parts) > LAST_OPS:
        shorter = _fold_longest_loop(parts)
        if len(shorter) > 0.97 * len(parts):  # so that few rounds are ever needed
            break
        parts = shorter
    if len(parts) <= max(2, max_boxes // 2):
        return parts
    kept = max(1, min(LAST_OPS, max_boxes // 4))  # where the backward pass starts
    return [in_runs(joined("stretch", parts[:-kept])), *parts[-kept:]]


def in_runs(piece: Piece, period: int = 1) -> Piece:
    """`piece`, with its parts in at most eight runs if they are many, and those likewise."""
    parts = piece.parts
    if len(parts) > MOST_PARTS:
        period = period if len(parts) > period else 1
        size = period * max(-(-len(parts) // (8 * period)), MOST_PARTS // 2 // period)
        runs = [parts[at : at + size] for at in range(0, len(parts), size)]
        kind: Kind = "leaves" if piece.kind == "leaves" else "stretch"
        piece.parts = [in_runs(joined(kind, run), period) if run[1:] else run[0] for run in runs]
    return piece


def _fold_longest_loop(parts: list[Piece]) -> list[Piece]:
    """All but its first and last time round."""
    letters: dict[object, int] = {}
    codes = [letters.setdefault(likeness(part), len(letters)) for part in parts]
    start, period, count = _longest_loop(codes)
    if count < 4:
        return parts
    first, last = start + period, start + (count - 1) * period
    loop = joined("repeats", parts[first:last], f"{count - 2:,} more repeats")
    if any(part.kind in ("module", "layer") for part in loop.parts[:period]):
        loop.states = [part.nodes[-1] for part in loop.parts[period - 1 :: period]]
    return [*parts[:first], in_runs(loop, period), *parts[last:]]


def _longest_loop(codes: list[int]) -> tuple[int, int, int]:
    """The start, period and count of the repetition that covers most, less its two ends."""
    text, array = "".join(map(chr, codes)), np.array(codes)
    # Inside a loop, a long enough excerpt next occurs one period later.
    periods = {
        text.find(text[at : at + 2**power], at + 1) - at
        for at in range(0, len(text), len(text) // 24 + 1)
        for power in range(0, len(text).bit_length(), 2)
    }
    best, most = (0, 1, 0), 0
    for period in sorted(period for period in periods if period > 0):
        differs = np.flatnonzero(np.r_[True, array[period:] != array[:-period], True])
        longest = np.argmax(np.diff(differs))
        count = int(differs[longest + 1] - differs[longest] - 1) // period + 1
        if count >= 4 and (count - 2) * period > most:
            best, most = (int(differs[longest]), period, count), (count - 2) * period
    return best
