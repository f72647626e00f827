"""What the user calls each tensor, read from the variables of the code that called us.

A name goes by identity, never by equal numbers. A tool asks when it runs, which costs training
nothing.
"""

import dis
import inspect
import site
import sysconfig
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields, is_dataclass
from itertools import count, islice, takewhile
from types import FrameType, SimpleNamespace
from typing import Any

from .engine import Tensor
from .nn import Module
from .text import DefaultName

MOST_PARTS = 50_000  # looked at in one variable, which may hold a whole data set
DEEPEST = 12
_NOT_THE_USERS = {__package__, "numpy", "functools", "contextlib"}  # these wrap our own functions
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages())
_LIBRARIES += tuple(filter(None, [site.getusersitepackages()]))  # a browser has none
# A loop leaves its variable on the last item. In a notebook, the loop may be in another cell.
_USUAL_LOOP_VARIABLES = {"p", "param", "parameter"}

Place = tuple[str, str]  # a variable, and a path inside it such as [0].weight


def names_of(nodes: Collection[Tensor]) -> dict[Tensor, str]:
    """The user's name for each node that has one: from `name=`, or else from their variables."""
    given = {x: x.name for x in nodes if x.name and not isinstance(x.name, DefaultName)}
    # An op copies an array into a tensor of its own, which remembers the array.
    copied = {x: source for x in nodes if x not in given and (source := x.made_from) is not None}
    found = variables_holding(
        [*(x for x in nodes if x not in given), *copied.values()], given.values()
    )
    names = {x: given.get(x) or found.get(id(x)) or found.get(id(copied.get(x, x))) for x in nodes}
    return {x: name for x, name in names.items() if name}


def variables_holding(things: Collection[object], taken: Iterable[str] = ()) -> dict[int, str]:
    """By id, a name such as W, Ws[0] or layers.0.weight for each thing that the caller holds."""
    frames = _callers_frames()
    if not (frames and things):
        return {}
    variables = _variables(frames)
    in_loops = _USUAL_LOOP_VARIABLES.union(*map(_loop_variables, frames))
    steady = [(name, value) for name, value in variables if name not in in_loops]
    arguments = {name for frame in frames for name in inspect.getargvalues(frame).args}
    steady.sort(key=lambda pair: pair[0] in arguments)  # show(w) may have been handed W1

    # The first name wins: a variable of its own, then a place in a module or in another holder.
    places = {id(value): (name, "") for name, value in reversed(steady)}
    seen: set[int] = set()
    homes = {frame.f_globals.get("__name__") for frame in frames}
    for name, holder in sorted(steady, key=lambda pair: not isinstance(pair[1], Module)):
        for path, part in islice(_parts(holder, "", homes, seen), MOST_PARTS):
            places.setdefault(id(part), (name, path))
    for name, value in variables:
        places.setdefault(id(value), (name, ""))

    return _shortened({id(x): places[id(x)] for x in things if id(x) in places}, taken)


def names_in_use() -> set[str]:
    """Those of the caller's variables, which a name that we make up could be mistaken for."""
    return {name for name, _ in _variables(_callers_frames())}


def _variables(frames: list[FrameType]) -> list[tuple[str, object]]:
    files = {id(frame.f_globals): frame.f_globals for frame in frames}.values()
    scopes = [*map(_locals, frames), *files]
    return [(k, v) for scope in scopes for k, v in list(scope.items()) if _is_public(k)]


def _callers_frames() -> list[FrameType]:
    """The code that called this package, and the calls in the user's own files that led to it."""
    frames, frame = [], inspect.currentframe()
    while frame:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_THE_USERS:
            frames.append(frame)
        frame = frame.f_back
    return [
        frame
        for frame in frames
        if frame.f_globals is frames[0].f_globals
        or not str(frame.f_globals.get("__file__")).startswith(_LIBRARIES)
    ]


def _locals(frame: FrameType) -> dict[str, object]:
    """Less *args and **kwargs, which a wrapper only passes on."""
    _, *passed_on, values = inspect.getargvalues(frame)
    return {name: value for name, value in list(values.items()) if name not in passed_on}


def _is_public(name: object) -> bool:
    """A notebook keeps each cell's result in `_3` and in `Out`."""
    return isinstance(name, str) and name.isidentifier() and name[0] != "_" and name != "Out"


def _loop_variables(frame: FrameType) -> Iterator[str]:
    code = [step for step in dis.get_instructions(frame.f_code) if step.opname != "EXTENDED_ARG"]
    for at in (at for at, step in enumerate(code, 1) if step.opname == "FOR_ITER"):
        for step in takewhile(lambda x: x.opname.startswith(("STORE", "UNPACK")), code[at:]):
            # From Python 3.13, one instruction may store two names, or store one and load one.
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            yield from names[: step.opname.count("STORE")]


def _parts(
    holder: object, path: str, homes: set[Any], seen: set[int], depth: int = 0, dotted: bool = False
) -> Iterator[tuple[str, object]]:
    """All that is inside `holder`, by path. Inside a module, paths are those of `state_dict`."""
    if id(holder) in seen or depth > DEEPEST or isinstance(holder, Tensor | type):
        return
    items: Iterable[tuple[object, object]]
    if isinstance(holder, list | tuple):
        items = zip(getattr(holder, "_fields", count()), holder, strict=False)
    elif isinstance(holder, dict) and "__builtins__" not in holder:  # not a file's globals
        items = holder.items()
    elif is_dataclass(holder) and not hasattr(holder, "__dict__"):
        items = ((field.name, getattr(holder, field.name, None)) for field in fields(holder))
    elif callable(holder) or type(holder) is SimpleNamespace or type(holder).__module__ in homes:
        items = getattr(holder, "__dict__", {}).items()  # a model, of our kind or the user's own
    else:
        return
    seen.add(id(holder))
    dotted = dotted or isinstance(holder, Module)
    for key, part in items:
        if isinstance(key, str | int):
            way = path + _step(key, dotted)
            yield way, part
            yield from _parts(part, way, homes, seen, depth + 1, dotted)


def _step(key: object, dotted: bool = False) -> str:
    return f".{key}" if dotted or str(key).isidentifier() else f"[{key!r}]"


def _shortened(places: dict[int, Place], taken: Iterable[str]) -> dict[int, str]:
    """net.weight is just weight, unless something in `net` would then share its name."""
    short = {
        key: path[1:] if path.startswith(".") else variable + path
        for key, (variable, path) in places.items()
    }
    uses = Counter([*short.values(), *taken])
    unclear = {places[key][0] for key, name in short.items() if uses[name] > 1}
    return {
        key: variable + path if variable in unclear else short[key]
        for key, (variable, path) in places.items()
    }
