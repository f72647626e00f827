"""`mark`, and how it reads the answers that it is given."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine import Array, Tensor, map_tree
from ...text import listed, quoted
from ...variable_names import names_of
from ...viz.recording import Recording
from .feedback import Marks
from .marker import Marker

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_AS_WRITTEN = re.compile(rf"(?:([-+]?\d+) (?=\d+/\d+$))?({_NUMBER})(?: ?/ ?({_NUMBER}))?", re.I)
_SIGNS = str.maketrans({"−": "-", "–": "-", "\N{FRACTION SLASH}": "/", "÷": "/"})


def mark(
    loss: Tensor,
    answers: Mapping[Any, Any],
    *,
    values: Mapping[Any, Any] | None = None,
    reveal: bool = False,
) -> Marks:
    """Mark gradients of `loss` that were worked by hand. Print the result for feedback.

    answers: each gradient, by its node or by the node's name in `draw(loss)`. None is no answer.
    values: the forward pass, keyed likewise. Gradients that follow from a slip in it get credit.
    reveal: let the feedback give the right numbers, as well as hints.
    """
    if not isinstance(loss, Tensor) or not isinstance(answers, Mapping):
        raise TypeError('mark takes the loss itself and a dict, as in mark(loss, {"w": 3.0}).')
    if loss.size != 1:
        raise ValueError(f"The loss has {loss.size} numbers, not one. Take its sum or its mean.")
    if not loss.requires_grad:
        raise ValueError(
            "The loss has no gradients. Build it from a tg.Value or tg.Parameter, outside no_grad."
        )
    if not (answers or values):
        raise ValueError('There is nothing to mark. Give some gradients, as in {"w": 3.0}.')
    recording = Recording(loss)
    names = _names(recording)
    labels: dict[Tensor, str] = {}

    def by_node(keyed: Mapping[Any, Any]) -> dict[Tensor, Array | None]:
        found: dict[Tensor, Array | None] = {}
        for key, answer in keyed.items():
            node = _node_for(key, names, recording)
            label = labels.pop(node, None) or (key if isinstance(key, str) else names[node][0])
            if node in found or label in labels.values():
                raise ValueError(f"There are two answers for {quoted(label)}. Keep one of them.")
            found[node], labels[node] = _as_numbers(answer, node, label), label
        return found

    gradients, forward = by_node(answers), by_node(values or {})
    if leaves := [labels[x] for x in forward if x.op is None]:
        raise ValueError(f"{quoted(leaves[0])} is given, not worked out. Leave it out of values.")
    with np.errstate(all="ignore"):
        marker = Marker(recording, forward, gradients)
        judged = [*marker.judge_values(), *marker.judge_gradients()]
    shown = {x: labels.get(x, known[0]) for x, known in names.items()}
    return Marks(loss, judged, shown, reveal)


def read_number(text: str) -> float | None:
    """A number as it is written by hand: -1.5, -1,5, -3/2 or -1 1/2. None if it is no number."""
    text = re.sub(r"^([-+]) ", r"\1", " ".join(text.translate(_SIGNS).split()))
    if not (match := _AS_WRITTEN.fullmatch(text)):
        return None
    parts = zip(match.groups(), "001", strict=True)
    whole, top, bottom = (float((part or usual).replace(",", ".")) for part, usual in parts)
    return whole + (-1 if match[1] and text[0] == "-" else 1) * top / bottom if bottom else None


def _names(recording: Recording) -> dict[Tensor, list[str]]:
    """Each node's name in a picture, and then the user's own, where that is another."""
    own = names_of([*recording.nodes, *recording.stands_for])
    names = {x: [recording.names[x]] for x in recording.nodes}
    names |= {x: [own.get(x) or recording.names[y]] for x, y in recording.stands_for.items()}
    return {x: [*known, own[x]] if x in own else known for x, known in names.items()}


def _node_for(key: object, names: dict[Tensor, list[str]], recording: Recording) -> Tensor:
    if isinstance(key, Tensor) and key not in names:
        name = names_of([key]).get(key, "A key")
        raise ValueError(
            f"{name} is not part of this loss. If you made it anew, compute the loss again."
        )
    node = key if isinstance(key, Tensor) else next((x for x in names if key in names[x]), None)
    if node is None:
        tracked = dict.fromkeys(names[x][0] for x in names if x in recording.gradients)
        raise ValueError(
            f"No node is called {quoted(key)}. There are {listed(tracked, 20)}, as "
            "tg.draw(loss) shows. Use one of those names, or the node itself, as the key."
        )
    if node not in recording.gradients:
        raise ValueError(
            f"No gradient reaches {quoted(names[node][0])}: it is untracked or cut off. Leave it "
            "out, or make it a tg.Value or tg.Parameter and compute the loss again."
        )
    return node


def _as_number(given: Any) -> Any:
    if isinstance(given, str) and (number := read_number(given)) is not None:
        return number
    return given.value if isinstance(given, Tensor) else given


def _as_numbers(answer: Any, node: Tensor, name: str) -> Array | None:
    if answer is None or answer is ... or (isinstance(answer, str) and not answer.strip()):
        return None
    try:
        numbers = np.array(map_tree(_as_number, answer), float)
    except (TypeError, ValueError):
        raise ValueError(
            f"The answer for {quoted(name)} is {quoted(answer)}. Give a number, a fraction such "
            "as '1/3', or rows of numbers that are all of one length."
        ) from None
    # By hand, a list will do for a column, and one number for an array that holds only that.
    lengths = [[n for n in shape if n != 1] for shape in (numbers.shape, node.shape)]
    if lengths[0] == lengths[1] and numbers.ndim != node.ndim:
        numbers = numbers.reshape(node.shape)
    return (numbers if numbers.ndim else np.full(node.shape, numbers))[()]
