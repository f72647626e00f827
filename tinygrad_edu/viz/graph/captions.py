"""What is written below a computation graph: the legend, and notes."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from ...engine import Parameter, Step, Tensor
from ...text import counted, joined
from ..recording import Recording
from .heat_maps import cells_of
from .pieces import Piece
from .scene import Box, BoxKind, EdgeKind, Grid
from .wording import Wording


def legend(recording: Recording, boxes: list[Box]) -> dict[BoxKind | EdgeKind, str]:
    learned, names = any(isinstance(x, Parameter) for x in recording.nodes), recording.names
    is_called_loss = any(names[x] == "L" or "loss" in names[x].lower() for x in names.losses)
    kinds = {box.kind for box in boxes}
    meanings: dict[BoxKind | EdgeKind, str] = {
        "data": "data",
        "parameter": "parameter" if learned else "variable",
        "operation": "forward pass" if "backward" in kinds else "operation",
        "loss": "loss" if learned and is_called_loss else "result",
        "backward": "backward pass",
        "folded": "folded",
    }
    meanings = {kind: meaning for kind, meaning in meanings.items() if kind in kinds}
    return {**meanings, "positive": "above 0", "negative": "below 0"} if _maps(boxes) else meanings


def _maps(boxes: list[Box]) -> list[Grid]:
    grids = [x for box in boxes for x in box.figures if isinstance(x, Grid)]
    return [x for x in grids if x.cells in ("heat", "tiles")]


def left_out(boxes: list[Box]) -> list[str]:
    if any(cells_of([x.array], x.cells == "tiles")[0].size < x.array.size for x in _maps(boxes)):
        return ["Large arrays are sampled."]
    return []


def notes(wording: Wording, culprit: Tensor | None) -> Iterator[str]:
    recording, row, names = wording.recording, wording.row, wording.names
    root = recording.root
    if row:
        yield f"This follows row {row.index} of {row.count:,}, counting from 0."
    if row and row.coupled:
        yield "Rows mix on the way, so this row’s numbers depend on the other rows too."
    if not root.requires_grad and not root.context.backward:
        yield "No gradient flows here: nothing tracks one, or it was computed under no_grad."
    elif root.size != 1 and not root.context.backward:
        remedy = "For gradients, draw one number, such as its .sum() or a loss."
        yield f"{names[root]} has shape {root.shape}. {remedy}"
    elif recording.results[1:] and recording.gradients:
        yield f"The gradients are those of {names[root]}."
    if culprit is not None:
        yield f"The first NaN or ∞ is in {names[culprit]}, outlined in red."
    if wording.show == "numbers" and any(map(_saturated, recording.steps.values())):
        cause = "The sigmoid has rounded to 0 or 1, so the slopes beside it are ∞ and 0."
        yield f"{cause} Their product is computed exactly, as p − y."


def _saturated(step: Step) -> bool:
    is_steep = step.node.op.activation and np.isinf(step.upstream).any()
    return bool(is_steep and np.isfinite(step.contribution).all())


def folded(boxes: Iterable[Piece]) -> Iterator[str]:
    amounts = Counter(dict.fromkeys(["module", "layer", "neuron", "operation", "leaf node"], 0))
    for piece in (x for x in boxes if x.parts):
        contents = "leaf node" if piece.kind == "leaves" else "operation"
        amounts.update({piece.kind: 1} if piece.kind in amounts else {contents: len(piece.nodes)})
    if parts := [counted(amount, noun) for noun, amount in amounts.items() if amount]:
        remedy = "depth or max_boxes" if amounts["module"] else "max_boxes"
        yield f"Folded: {joined(parts)}. A larger {remedy} shows more."
