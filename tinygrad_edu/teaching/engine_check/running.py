"""Running a case on an engine, whatever it calls its parts."""

import dis
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from .cases import POINTS, Point, inputs_of, program

Engine = Callable[..., Any]

KEPT = "The count of old items in the default arguments of backward()"


def tracking(engine: Engine) -> Engine:
    """What makes a leaf that gets a gradient."""
    return partial(engine, requires_grad=True) if "requires_grad" in _parameters(engine) else engine


def value_of(node: Any) -> float:
    return _number(_part(node, "data", "value", "val", "item"))


def gradient_of(node: Any) -> float:
    return _number(_part(node, "grad", "gradient", "derivative", "adjoint"))


@np.errstate(all="ignore")
def results(engine: Engine, point: Point, *passes: str) -> dict[str, float]:
    """Such as {"a.data": 2.0, "L.data": 4.0, "a.grad": 4.0}. Some keep no gradient but a leaf's."""
    leaves = {name: engine(number) for name, number in inputs_of(passes[0], point).items()}
    for code in passes:
        nodes = {**leaves, "L": _forward(code, leaves)}
        found = {f"{name}.data": value_of(node) for name, node in nodes.items()}
        found[KEPT] = _backward(nodes["L"])
    return found | {f"{name}.grad": gradient_of(node) for name, node in leaves.items()}


def refusal(engine: Engine, code: str) -> Exception | None:
    """The error with which an engine declines an expression. Any other error is a bug."""
    try:
        _forward(code, {name: engine(number) for name, number in POINTS[0].items()})
    except Exception as error:  # it is the student's code, so it may raise anything
        frame = inspect.trace(0)[-1].frame
        on_purpose = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"
        no_method = frame.f_code.co_filename == "<case>" and "unsupported operand" in str(error)
        # Code for one kind of operand trips over the other kind: (2).data, or 0.5 ** node.
        wants_node = code in ("a + 2", "a * 2") and isinstance(getattr(error, "obj", None), int)
        wants_number = code == "a ** b" and isinstance(error, TypeError)
        return error if on_purpose or no_method or wants_node or wants_number else None
    return None


def _forward(code: str, leaves: dict[str, Any]) -> Any:
    _watched(exec, compile(program(code), "<case>", "exec"), scope := dict(leaves))
    return scope["L"]


def _backward(node: Any) -> int:
    """Run the pass. If it adds to a default such as `seen=set()`, count what was there already."""
    method = _part(node, "backward", "backprop", "backpropagate")
    parameters = _parameters(method).values()
    defaults = [x.default for x in parameters if isinstance(x.default, list | set | dict)]
    old = {id(item): item for item in chain(*defaults)}
    needs_seed = any(x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD for x in parameters)
    _watched(method, *[1.0] * needs_seed)
    return len(old) if old.keys() < set(map(id, chain(*defaults))) else 0


def _watched(function: Callable[..., Any], *arguments: object) -> None:
    """Call a function, and stop a loop that does not end. A debugger is left in charge."""
    steps: Counter[int] = Counter()  # for each frame, so that a long import is no loop

    def count(frame: object, event: str, argument: object) -> Any:
        steps[id(frame)] += event == "line"
        if steps[id(frame)] > 1_000_000:
            raise TimeoutError("stopped after a million steps. Does this loop ever end?")
        return count

    sys.settrace((debugger := sys.gettrace()) or count)
    try:
        function(*arguments)
    finally:
        sys.settrace(debugger)


def _part(node: Any, *names: str) -> Any:
    return getattr(node, next((name for name in names if hasattr(node, name)), names[0]))


def _number(x: Any) -> float:
    """A gradient may be None, a method, an array of one number, or itself a node."""
    x = x() if callable(x) else x
    if hasattr(x, "data") and not hasattr(x, "__float__"):
        return _number(x.data)
    return 0.0 if x is None else float(x.item() if isinstance(x, np.ndarray) else x)


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(ValueError):  # a class that is written in C may not say
        return inspect.signature(function).parameters
    return {}
