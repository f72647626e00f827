"""The circumstances in which ops run. Each thread has its own, and each node keeps its own."""

import inspect
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from typing import Any

import numpy as np


@dataclass
class Trace:
    """What the compiler needs to know of a call, beyond the graph of its results."""

    nodes: list[Any] = field(default_factory=list)  # even a check that no result depends on
    leaves: list[tuple[Any, Any]] = field(default_factory=list)  # each with the data it copied
    # The buffers that were assigned to: for (id(module), name), the module, name and old buffer.
    writes: dict[tuple[int, str], tuple[Any, str, Any]] = field(default_factory=dict)
    # Each tensor whose numbers were read outside an op, and how. Compiled code cannot repeat that.
    reads: list[tuple[Any, str]] = field(default_factory=list)
    is_rewrite: bool = False  # the compiler is writing ops of its own, which need no checks


@dataclass(slots=True)
class Context:
    """Never changed in place: a block that needs other settings runs in a changed copy."""

    tracking: bool = True  # False inside no_grad
    backward: bool = False  # True while a backward pass builds a gradient graph
    trace: Trace | None = None  # set while the compiler follows a function
    differentiating: bool = False  # True inside a function that `grad` or its kin is calling
    generator: "np.random.Generator | None" = None  # set inside `seeded`
    warns: bool = True  # False where code runs again, and has given its BroadcastWarning already
    modules: tuple[Any, ...] = ()  # the modules being called, outermost first

    def inside(self, module: Any) -> "Context":
        settings = self.tracking, self.backward, self.trace, self.differentiating, self.generator
        return Context(*settings, self.warns, (*self.modules, module))


current = ContextVar("context", default=Context())  # noqa: B039 (it is never changed in place)


@contextmanager
def changed(**settings: Any) -> Iterator[None]:
    token = current.set(replace(current.get(), **settings))
    try:
        yield
    finally:
        current.reset(token)


class no_grad(ExitStack):
    """Compute without building a graph: `with tg.no_grad():`, or `@tg.no_grad()` on a function."""

    def __enter__(self) -> "no_grad":
        self.enter_context(changed(tracking=False))
        return self

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        untracked = changed(tracking=False)  # which is a decorator too
        if not inspect.isgeneratorfunction(function):
            return untracked(function)

        @wraps(function)
        def generator(*args: object, **options: object) -> Generator[object, object, object]:
            # Its body runs a piece at a time, and the caller's code runs in between.
            inner = function(*args, **options)
            resume, sent = inner.send, None
            while True:
                try:
                    result = untracked(resume)(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = inner.send, (yield result)
                except BaseException as error:  # closing it is one such
                    resume, sent = inner.throw, error

        return generator


class TraceError(TypeError):
    """A compiled function did something that a compiled function cannot repeat."""


def refuse_while_tracing(action: str, remedy: str = "") -> None:
    if current.get().trace is not None:
        raise TraceError(
            f"A compiled function cannot use {action}: the value seen on the first call would be "
            f"frozen into every later one. {remedy or 'Return the tensor, and look at it outside.'}"
        )


def note_read(tensor: Any, how: str) -> None:
    if (trace := current.get().trace) is not None:
        trace.reads.append((tensor, how))


def generator() -> "np.random.Generator":
    """The source of random numbers, for initialisation, shuffling and dropout."""
    return current.get().generator or _shared_generator()


def seed(n: int | None) -> None:
    """Make initialisation, shuffling and dropout repeat from run to run."""
    global _is_seeded
    _restart(generator(), n)
    if current.get().generator is None:
        _is_seeded = n is not None


def seeded(n: int | None) -> AbstractContextManager[None]:
    """A block that draws what it would after `seed(n)`, but from a generator of its own."""
    return changed(generator=np.random.default_rng(n))


_is_seeded = False


@cache
def _shared_generator() -> "np.random.Generator":
    shared = np.random.default_rng()
    if hasattr(os, "register_at_fork"):  # or forked workers would all draw the same numbers
        os.register_at_fork(after_in_child=lambda: None if _is_seeded else _restart(shared, None))
    return shared


def _restart(source: "np.random.Generator", n: int | None) -> None:
    # In place, since compiled code holds on to the generator.
    source.bit_generator.state = np.random.default_rng(n).bit_generator.state
