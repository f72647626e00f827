"""The test that comes before each compiled call: is everything still as it was when traced?

For a small model, a loop over the conditions would take longer than the arithmetic. So they are
written out as straight-line code too. Users' objects and names enter it only by reference.
"""

import keyword
import operator
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Reader = partial[Any]  # reads one thing from where it is kept, as partial(getattr, layer, "size")
# Takes the values among a call's arguments. Gives those of the program's inputs, or None.
Admit = Callable[[Sequence[Any]], list[Any] | None]

GONE = (LookupError, AttributeError, ValueError)  # what reading something deleted raises
_LONGEST_UNPACKED = 16


class Condition(NamedTuple):
    """`read` gave `value` when the function was traced. Messages call the thing `name`."""

    name: str
    read: Reader
    value: Any

    @classmethod
    def now(cls, name: str, read: Callable[..., Any], *holder_and_part: Any) -> "Condition":
        return cls(name, partial(read, *holder_and_part), read(*holder_and_part))

    def holds(self) -> bool:
        try:
            return same(self.read(), self.value)
        except GONE:
            return False


def first_broken(conditions: Iterable[Condition]) -> str | None:
    return next((condition.name for condition in conditions if not condition.holds()), None)


def same(a: Any, b: Any) -> bool:
    """Whether no code could tell `a` from `b`. So 1 is not 1.0, nor is 0.0 the same as -0.0."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and (all(map(operator.is_, a, b)) or all(map(same, a, b)))
    if isinstance(a, float | np.floating):
        return repr(a) == repr(b)
    return isinstance(a, int | str | bytes | np.integer | np.bool_) and bool(a == b)


def contents(data: Any) -> Any:
    """What tells one array or table from another: for a table, its labels and types too."""
    if type(data) is np.ndarray and not data.dtype.hasobject:
        return data.shape, data.dtype.str, data.tobytes()
    try:
        return pickle.dumps(data, protocol=5)
    except (pickle.PickleError, TypeError, AttributeError):
        return object()  # which is the same as nothing


def names_in(namespace: Iterable[str]) -> tuple[str, ...]:
    return tuple(namespace)


def value_of(holder: Any, name: str) -> Any:
    """The value of whichever tensor is in that attribute now."""
    return getattr(holder, name).value


def state_of(optimizer: Any, position: int, key: str) -> Any:
    return optimizer.states[position][key]


def admission(inputs: list[tuple[Reader | None, Any]], conditions: list[Condition]) -> Admit:
    """Each input has a reader, or None if it is the next argument, and an example to be like."""
    scope: dict[str, Any] = {"same": same, "GONE": GONE}

    def name(thing: Any) -> str:
        scope[key := f"_{len(scope)}"] = thing
        return key

    def reading(read: Reader) -> str:
        holder, part = read.args[0], read.args[-1]
        if read.func is operator.getitem:
            return f"{name(holder)}[{name(part)}]"
        if read.func is state_of:
            return f"{name(holder)}.states[{read.args[1]}][{name(part)}]"
        if read.func in (getattr, value_of) and _is_plain_name(part):
            return f"{name(holder)}.{part}{'' if read.func is getattr else '.value'}"
        return f"{name(read.func)}({', '.join(map(name, read.args))})"

    def unlike(x: str, example: Any) -> str:
        tests = [f"type({x}) is not {name(type(example))}"]
        if example.shape:
            dtype = name(example.dtype)
            tests += [
                f"{x}.shape != {example.shape}",
                f"({x}.dtype is not {dtype} and {x}.dtype != {dtype})",
            ]
        return f"if {' or '.join(tests)}: return None"

    def broken(read: Reader, value: Any) -> list[str]:
        was = name(value)
        if read.func is names_in:
            return [f"if (*{name(read.args[0])},) != {was}: return None"]
        if read.func is tuple and 0 < len(value) <= _LONGEST_UNPACKED:
            items = ", ".join(f"y{i}" for i in range(len(value)))
            moved = " or ".join(f"y{i} is not {name(item)}" for i, item in enumerate(value))
            unpack = f"[{items}] = {name(read.args[0])}"
            return [unpack, f"if ({moved}) and not same(({items},), {was}): return None"]
        return [f"if (now := {reading(read)}) is not {was} and not same(now, {was}): return None"]

    variables = {f"x{i}": pair for i, pair in enumerate(inputs)}
    arguments = [x for x, (read, _) in variables.items() if read is None]
    checks = [f"[{', '.join(arguments)}] = arguments"]
    checks += [unlike(x, variables[x][1]) for x in arguments]
    for _, read, value in conditions:
        checks += broken(read, value)
    lines = ["try:", *(f"    {check}" for check in checks), "except GONE: return None"]
    for x, (source, example) in variables.items():
        if source is not None:
            lines += [f"{x} = {reading(source)}", unlike(x, example)]
    lines.append(f"return [{', '.join(variables)}]")
    exec(compile("\n    ".join(["def admit(arguments):", *lines]), "<admit>", "exec"), scope)
    admit: Admit = scope.pop("admit")
    return admit


def _is_plain_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
