"""The test that comes before each compiled call: does this version still fit?

For a small model, a loop over the checks would take longer than the arithmetic. So they are
written out as straight-line code too. Users' objects and names enter it only by reference.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .watch import Fact, same

# Takes a call's arguments, and gives the values of the program's inputs, or None.
Guard = Callable[[Sequence[Any]], list[Any] | None]
# A function that reads an input, or None for the next of the call's arguments.
Source = partial[Any] | None

_OUR_ATTRIBUTES = ("value", "requires_grad", "cell_contents")


def guard(
    sources: list[Source], examples: list[Any], pinned: list[tuple[int, Any]], facts: list[Fact]
) -> Guard:
    """Inputs must be like `examples`, `pinned` arguments equal, and `facts` still true."""
    scope: dict[str, Any] = {"same": same}

    def name(thing: Any) -> str:
        scope[key := f"_{len(scope)}"] = thing
        return key

    def reading(read: partial[Any]) -> str:
        if read.func is operator.getitem:
            return f"{name(read.args[0])}[{name(read.args[1])}]"
        if read.func is getattr and read.args[1] in _OUR_ATTRIBUTES:
            return f"{name(read.args[0])}.{read.args[1]}"
        return f"{name(read.func)}({', '.join(map(name, read.args))})"

    def unlike(x: str, example: Any) -> str:
        tests = [f"type({x}) is not {name(type(example))}"]
        if example.shape:
            tests += [f"{x}.shape != {example.shape}", f"{x}.dtype != {name(example.dtype)}"]
        return f"if {' or '.join(tests)}: return None"

    inputs = {f"x{i}": pair for i, pair in enumerate(zip(sources, examples, strict=True))}
    arguments = [x for x, (source, _) in inputs.items() if source is None]
    checks = [f"[{', '.join(arguments)}] = arguments"]
    checks += [unlike(x, inputs[x][1]) for x in arguments]
    checks += [f"if {arguments[i]} != {name(number)}: return None" for i, number in pinned]
    for read, value in facts:
        was = name(value)
        checks.append(f"if (x := {reading(read)}) is not {was} and not same(x, {was}): return None")

    lines = ["try:", *(f"    {check}" for check in checks)]
    lines.append("except (LookupError, AttributeError, ValueError): return None")  # it is gone
    for x, (source, example) in inputs.items():
        if source is not None:
            lines += [f"{x} = {reading(source)}", unlike(x, example)]
    lines.append(f"return [{', '.join(inputs)}]")
    exec(compile("\n    ".join(["def guard(arguments):", *lines]), "<guard>", "exec"), scope)
    return scope.pop("guard")  # type: ignore[no-any-return]
