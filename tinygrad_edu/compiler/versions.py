"""What `jit` and `jit_step` share: when a trace may be reused, and the store of those that may.

A trace is reused only if all of these hold. Otherwise the function simply runs at every call.

1. Everything that the function read is of a kind that we can watch (survey.py).
2. None of it changed while the function ran, so it keeps no count and uses nothing up.
3. The next call, traced as well, did the very same. That catches state hidden in a library.
4. None of it has changed since (conditions.py).
"""

import sys
import traceback
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from ..engine import TraceError, generator
from ..nn import Module
from .arguments import Arguments, StandIns
from .conditions import Condition, admission, first_broken
from .meaning import best_trace
from .numpy_backend import NumPyKernel
from .survey import Survey
from .trace import Tracer, Version

MOST_VERSIONS = 16
_PATIENCE = 16  # calls in a row that need a new trace, before we stop compiling each
_INCONSISTENT = "it did different things at two calls, though nothing that it read had changed"


class NotCompiledWarning(UserWarning):
    """A compiled function gives the right results, but has to be traced at every call."""


Prepared = tuple[Version, list[Any]]  # with the values of its inputs


class Compiled:
    def __init__(self, f: Callable[..., Any], backend: str) -> None:
        if not callable(f):
            raise TypeError(f"Only a function can be compiled, not a {type(f).__name__}.")
        if backend not in ("numpy", "native"):
            raise ValueError(f'backend is "numpy" or "native", not {backend!r}.')
        self.__wrapped__ = f
        self.backend = backend
        self.traces = 0  # calls that have had to run the function's Python
        self._versions: list[Version] = []  # the latest used comes first
        self._latest: Version | None = None
        self._usual: Version | None = None  # the latest, if it is proven and takes only arrays
        self._misses = 0  # calls in a row that no version has fitted
        self._need_tensors: list[Any] = []  # layouts whose loose arguments fail as they are
        self._doubted = self._inconsistent = self._warned = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy compiles afresh: the versions watch the original's variables, not its own."""
        return vars(self) | {"_versions": [], "_latest": None, "_usual": None, "_need_tensors": []}

    @property
    def source(self) -> str:
        """The latest call's computation, as straight-line NumPy."""
        if self._latest is None:
            raise RuntimeError("The source depends on the shapes. Call the function once first.")
        return str(self._latest.kernel.source)

    def _record(self, call: StandIns, survey: Survey) -> Tracer:
        """Run the function."""
        raise NotImplementedError

    def _finish(self, tracer: Tracer) -> Version:
        """Make a program of what it did."""
        raise NotImplementedError

    def _prepare(self, args: Any, options: dict[str, Any]) -> Prepared:
        """The version for this call, with the values of its inputs."""
        usual = self._usual
        if usual and not options and (values := usual.admit(args)) is not None:
            return usual, values
        given = Arguments(args, options)
        version, values = self._find(given) or self._compile(given)
        proven = version.outline is None and version.layout is not None
        self._latest = version
        self._usual = version if proven and not any(given.layout) else None
        return version, values

    def _find(self, given: Arguments) -> Prepared | None:
        for version in self._versions:
            if version.layout != given.layout:
                continue
            if version.loose and version.loose != given.loose_contents():
                continue
            if (values := version.admit(given.values(version.loose is None))) is not None:
                self._versions = [version, *(v for v in self._versions if v is not version)]
                self._misses = 0
                proven = version.outline is None
                return (version, values) if proven else self._prove(version, given, values)
        return None

    def _prove(self, version: Version, given: Arguments, values: list[Any]) -> Prepared:
        """Trace a version's second call."""
        self.traces += 1
        outline, undrawn = version.outline, generator().bit_generator.state
        call = StandIns(self.__wrapped__, given, loose_too=version.loose is None)
        tracer = self._record(call, Survey([*given.fixed, self.__wrapped__]))
        if outline in (tracer.outline(), None):  # None if another thread has just proved it
            version.outline, generator().bit_generator.state = None, undrawn
            return version, values
        self._versions, self._inconsistent = [], True
        if given.loose:  # we ran it twice at the first call, and may have used something up
            raise TraceError(f"This function cannot be compiled: {_INCONSISTENT}.")
        self._warn(_INCONSISTENT)
        return self._finish(tracer), []

    def _compile(self, given: Arguments) -> Prepared:
        self.traces += 1
        self._misses += 1
        if self._misses == _PATIENCE:
            self._warn(self._why_none_fits(given))
        # After many misses, try again only at the 32nd, the 64th and so on.
        if self._inconsistent or (self._misses > _PATIENCE and self._misses.bit_count() > 1):
            return self._merely_run(given), []

        survey, undrawn = Survey([*given.fixed, self.__wrapped__]), generator().bit_generator.state
        survey.during.append(Condition.now("an argument", given.loose_contents))
        tracer = self._follow(given, survey)
        if survey.is_sure():
            tracer = best_trace(tracer, self._record, undrawn)
        outline, version = tracer.outline(), self._finish(tracer)
        again, self._doubted = self._doubted, not survey.is_sure()  # it has now seen a whole step
        if self._doubted:
            if again:  # the first time, it may only have filled a cache
                self._warn(survey.doubts[0])
            return version, []

        generator().bit_generator.state = undrawn  # the kernel will draw those numbers again
        program, version.outline, version.layout = version.kernel.program, outline, given.layout
        inputs = [(tracer.readers.get(x), x.value) for x in program.inputs]
        version.admit = admission(inputs, version.conditions)
        version.loose = None if tracer.call.loose else given.loose_contents()
        version.kernel = (NumPyKernel if self.backend == "numpy" else _native())(program)
        self._versions = [version, *self._versions[: MOST_VERSIONS - 1]]
        return version, [value for _, value in inputs]

    def _merely_run(self, given: Arguments) -> Version:
        return self._finish(self._follow(given, Survey([], ["it was not watched"])))

    def _follow(self, given: Arguments, survey: Survey) -> Tracer:
        """Trace the call, with the loose arguments as they are if the function takes them so."""
        loose_too = given.layout in self._need_tensors
        call = StandIns(self.__wrapped__, given, loose_too=loose_too)
        before = call.containers()
        try:
            tracer = self._record(call, survey)
        except (AttributeError, TypeError) as error:  # as in x.sum() of a list: a tensor is meant
            if loose_too or isinstance(error, TraceError) or not (given.loose and survey.is_sure()):
                raise
            self._need_tensors = [given.layout, *self._need_tensors[:MOST_VERSIONS]]
            return self._follow(given, survey)
        if call.containers() != before:
            raise TraceError(
                "A compiled function cannot change a list or dict that it is given, as the caller "
                "would not see the change. Return a new one."
            )
        return tracer

    def _why_none_fits(self, given: Arguments) -> str:
        latest = self._versions[0] if self._versions else None
        if latest and (name := first_broken(latest.conditions)) is not None:
            return f"`{name.strip()}` keeps changing. Pass it as an argument"
        if latest and latest.loose and latest.layout == given.layout:
            return "it is given new numbers, lists or tables, and an array would not mean the same"
        return "its arguments keep changing in shape or kind"

    def _warn(self, reason: str) -> None:
        if not self._warned:
            self._warned = True
            name = getattr(self.__wrapped__, "__name__", type(self.__wrapped__).__name__)
            message = f"{name} is traced again at every call, which is right but slow: {reason}."
            warnings.warn(message, NotCompiledWarning, stacklevel=_frames_inside() + 1)


def _native() -> Any:
    """Loaded only when it is wanted, as it needs an optional package."""
    return import_module(".native", __package__).NativeKernel


def has_native_code() -> bool:
    """Whether backend="native" works here: llvmlite loads, and the checks of kernel.py pass."""
    try:
        _native()
    except (ImportError, OSError, RuntimeError):
        return False
    return True


def store(buffers: list[tuple[Module, str]], outputs: Any) -> None:
    """The last outputs are the next values of the Buffers."""
    for i, (owner, name) in enumerate(buffers, -len(buffers)):
        setattr(owner, name, outputs[i])


def _frames_inside() -> int:
    """So that a warning points at the user's line."""
    packages = (f.f_globals.get("__package__") for f, _ in traceback.walk_stack(sys._getframe(1)))
    return next((i for i, package in enumerate(packages) if package != __package__), 0)
