"""Watch Python run: which functions it calls, and what each line that it runs names.

This uses the hook that debuggers use. A profiler's hook sees calls but not lines, so it could not
tell a `print` that runs from one in a branch that does not. The hook belongs to one thread.
"""

import dis
import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

# An instruction, its name or constant, and the attributes read from a global, as in np.linalg.norm
Use = tuple[str, Any, list[str]]
OnLine = Callable[[int], None]
_READS = ("LOAD_ATTR", "LOAD_METHOD")


@contextmanager
def watching(
    on_call: Callable[[FrameType], OnLine | None], on_loss: Callable[[], None]
) -> Iterator[None]:
    """`on_call` hears of each call, and what it returns hears of that call's lines.

    A debugger or a coverage tool that has the hook still gets every event. If one takes the hook
    from us, or we are at its prompt, where hooks are off, `on_loss` is called.
    """
    previous, heard, collecting = sys.gettrace(), False, gc.isenabled()

    def hook(frame: FrameType, event: Any, arg: Any) -> Any:
        nonlocal heard
        heard, theirs = True, previous and previous(frame, event, arg)
        if previous and sys.gettrace() is previous:  # coverage.py puts itself back when called
            sys.settrace(hook)
        on_line = on_call(frame)
        return theirs if on_line is None else _line_hook(frame, on_line, theirs)

    gc.disable()  # or we would hear of whatever code a collection runs
    sys.settrace(hook)
    try:
        yield
    finally:
        if kept := sys.gettrace() is hook:
            sys.settrace(previous)
        if collecting:
            gc.enable()
        if not (kept and heard):
            on_loss()


def _line_hook(frame: FrameType, on_line: OnLine, theirs: Any) -> Any:
    def hook(frame: FrameType, event: str, arg: Any) -> Any:
        nonlocal theirs
        on_line(frame.f_lineno)
        theirs = theirs and (theirs(frame, event, arg) or theirs)
        return hook

    frame.f_trace_lines = True
    on_line(frame.f_lineno)
    return hook


def uses_by_line(code: CodeType) -> dict[int, list[Use]]:
    """A line that is split by `a if b else c` or `a or b` counts as run in full."""
    lines: dict[int, list[Use]] = defaultdict(list)
    chain: list[str] | None = None
    for step in dis.get_instructions(code):
        if chain is not None and step.opname in _READS and not step.is_jump_target:
            chain.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            name = None if "FAST" in step.opname else step.argval  # a local is not from outside
            in_place = step.opname == "BINARY_OP" and step.argrepr.endswith("=")
            use: Use = ("+=" if in_place else step.opname, name, [])
            lines[(step.positions and step.positions.lineno) or code.co_firstlineno].append(use)
            chain = use[2] if step.opname == "LOAD_GLOBAL" else None
    return lines
