"""What `jit` and `jit_step` share: a bounded store of compiled versions, and how one is chosen."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..engine import ops
from .arguments import StandIns, split
from .guard import Guard, Source, guard
from .numpy_backend import PLAINER, NumPyKernel
from .program import Program, masks_of
from .trace import Traced

MOST_VERSIONS = 16


@dataclass(eq=False, slots=True)
class Version:
    """A function, compiled for one set of shapes and types and one state of what it captures."""

    layout: list[Any]  # of the arguments
    guard: Guard
    kernel: Any
    recipe: Any  # equal for two versions that can share a kernel
    details: Any  # what `jit` or `jit_step` needs to make sense of the outputs


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Graphs have no cycles, and searching large ones for any would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Compiled:
    def __init__(self, f: Callable[..., Any], backend: str) -> None:
        if not callable(f):
            raise TypeError(f"Only a function can be compiled, not a {type(f).__name__}.")
        if backend not in ("numpy", "native"):
            raise ValueError(f'backend is "numpy" or "native", not {backend!r}.')
        self.__wrapped__ = f
        self.backend = backend
        self._versions: list[Version] = []  # the latest used comes first

    def __getstate__(self) -> dict[str, Any]:
        """A copy compiles afresh: the versions watch the original's variables, not its own."""
        return vars(self) | {"_versions": []}

    @property
    def source(self) -> str:
        """The latest call's computation, as straight-line NumPy."""
        if not self._versions:
            raise RuntimeError("The source depends on the shapes. Call the function once first.")
        return self._versions[0].kernel.source  # type: ignore[no-any-return]

    def _trace(self, call: StandIns) -> Traced:
        raise NotImplementedError

    def _sources(self, traced: Traced, arguments: list[Source]) -> list[Source]:
        """Where each of the program's inputs comes from."""
        return [*arguments, *(partial(getattr, x, "value") for x in traced.outside)]

    def _find(self, args: Any, options: dict[str, Any]) -> tuple[Version, list[Any]] | None:
        """The version that fits this call, with the values of its inputs."""
        versions = self._versions
        # Most often it is the latest again, given plain arrays, which need no sorting out.
        flat = versions and not options and not any(versions[0].layout)
        if flat and (values := versions[0].guard(args)) is not None:
            return versions[0], values
        arguments: list[Any] = []
        layout = _layout(args, options, arguments)
        for version in versions:
            if version.layout == layout and (values := version.guard(arguments)) is not None:
                if version is not versions[0]:
                    self._versions = [version, *(v for v in versions if v is not version)]
                return version, values
        return None

    @_collector_paused()
    def _compile(self, args: Any, options: dict[str, Any]) -> tuple[Version, list[Any]]:
        call = StandIns(self.__wrapped__, args, options, pin_numbers=False)
        traced = self._trace(call)
        everything = [*traced.program.inputs, *traced.program.nodes]
        if call.numbers and any(x.dtype == np.float32 for x in everything):
            # A plain number gives way to float32, and the tensor that stands in for it does not.
            call = StandIns(self.__wrapped__, args, options, pin_numbers=True)
            traced = self._trace(call)

        arguments: list[Any] = []
        layout = _layout(args, options, arguments)
        sources = self._sources(traced, [None] * len(arguments))
        examples = [x.value for x in traced.program.inputs]
        version = Version(
            layout,
            guard(sources, examples, call.numbers if call.pin_numbers else [], traced.facts),
            *self._kernel(traced.program.rewritten(PLAINER)),
            traced.details,
        )
        self._versions = [version, *self._versions[: MOST_VERSIONS - 1]]
        return version, examples

    def _kernel(self, program: Program) -> tuple[Any, Any]:
        kernel = NumPyKernel(program)
        if self.backend == "numpy":
            return kernel, None
        from .native import NativeKernel  # only here, as it needs an optional package

        recipe = _recipe(program, kernel.source)
        for version in self._versions:
            if recipe is not None and version.recipe == recipe:
                return version.kernel, recipe
        return NativeKernel(program, kernel), recipe


def _layout(args: Any, options: dict[str, Any], values: list[Any]) -> list[Any]:
    layout = split(args, values)
    return [layout, *split([options], values)] if options else layout


def _recipe(program: Program, source: str) -> Any:
    """All that native code depends on. None if it builds in more than the source shows."""
    for node in program.nodes:
        if ops.built_in_name(node.op) is None or masks_of(node):
            return None
    return source, [(x.shape, x.dtype) for x in program.inputs]
