"""What `jit` and `jit_step` share: when a trace may be reused, and the store of those that may.

A trace is reused only if all of these hold. Otherwise the function simply runs at every call.

1. Everything that the function can reach is of a kind that we can watch (survey.py).
2. None of it changed while the function ran, so it keeps no count and uses nothing up.
3. The next call, traced as well, did the very same.
4. None of it has changed since (conditions.py).
"""

import gc
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..engine import Tensor, TraceError, generator
from ..nn import Module
from .arguments import Arguments, StandIns
from .conditions import Admit, Condition, admission, first_broken
from .meaning import loosened, refuse_if_arrays_differ
from .numpy_backend import NumPyKernel
from .program import Program, if_sound
from .survey import Survey
from .trace import Traced, Tracer

MOST_VERSIONS = 16
_PATIENCE = 16  # calls in a row that need a new trace, before we stop compiling each


class NotCompiledWarning(UserWarning):
    """A compiled function gives the right results, but has to be traced at every call."""


@dataclass(eq=False, slots=True)
class Version:
    """A function, compiled for one set of shapes and types and one state of what it captures."""

    kernel: Any
    details: Any
    buffers: list[tuple[Module, str]]
    layout: list[Any] | None = None  # of the arguments
    loose: list[Any] | None = None  # what the loose ones must hold; None if they are inputs
    admit: Admit = lambda arguments: None
    conditions: tuple[Condition, ...] = ()
    outline: list[Any] | None = None  # kept until a second trace has matched it


Prepared = tuple[Version, list[Any]]  # with the values of its inputs


class AlreadyRun:
    """In place of a kernel, for a call whose trace will not be reused: it has the results."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @property
    def source(self) -> str:
        return NumPyKernel(self.program).source

    def run(self, values: list[Any]) -> Any:
        return if_sound([x.value.copy() for x in self.program.outputs], self.program.learned)

    def repeat(self, values: list[Any], steps: int) -> tuple[int, Any]:
        outputs = self.run(values)
        return int(outputs is not None), outputs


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

    def _finish(self, tracer: Tracer) -> Traced:
        """Make a program of what it did."""
        raise NotImplementedError

    def _survey(self, given: Arguments) -> Survey:
        return Survey([*given.fixed, self.__wrapped__])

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
                if version is not self._versions[0]:
                    self._versions = [version, *(v for v in self._versions if v is not version)]
                self._misses = 0
                proven = version.outline is None
                return (version, values) if proven else self._prove(version, given, values)
        return None

    @_collector_paused()
    def _prove(self, version: Version, given: Arguments, values: list[Any]) -> Prepared:
        """Trace a version's second call, which catches any impurity that the survey missed."""
        self.traces += 1
        outline, undrawn = version.outline, generator().bit_generator.state
        call = StandIns(self.__wrapped__, given, loose_too=version.loose is None)
        tracer = self._record(call, self._survey(given))
        if outline in (tracer.outline(), None):  # None if another thread has just proved it
            version.outline, generator().bit_generator.state = None, undrawn
            return version, values
        self._versions, self._inconsistent = [], True
        if given.loose:  # we ran it twice at the first call, and may have used something up
            raise TraceError(f"This function cannot be compiled: {_INCONSISTENT}.")
        return self._as_it_ran(self._finish(tracer), _INCONSISTENT)

    @_collector_paused()
    def _compile(self, given: Arguments) -> Prepared:
        self.traces += 1
        self._misses += 1
        if self._misses == _PATIENCE:
            self._warn(self._why_none_fits(given))
        # After many misses, try again only at the 32nd, the 64th and so on.
        if self._inconsistent or (self._misses > _PATIENCE and self._misses.bit_count() > 1):
            return self._as_it_ran(self._finish(self._follow(given, Survey([]))))

        survey, undrawn = self._survey(given), generator().bit_generator.state
        during = Survey(given.loose).conditions
        during += [Condition.now(survey.names[id(x)], _bytes_of, x) for x in survey.tensors]
        tracer = self._follow(given, survey)

        def is_pure() -> bool:
            if (changed := first_broken([*survey.conditions, *during])) is not None:
                tracer.doubts.insert(0, f"it changes `{changed.strip() or 'an argument'}`")
            return not (survey.unknown or tracer.doubts)

        if is_pure():
            tracer = self._best_stand_ins(tracer, undrawn)
        outline, traced = tracer.outline(), self._finish(tracer)
        if is_pure():  # again, for the sake of an optimiser's update()
            self._doubted = False
            generator().bit_generator.state = undrawn  # the kernel will draw those numbers again
            return self._keep(traced, tracer.call, outline)
        if survey.unknown:
            unknown = survey.unknown[0].strip()
            return self._as_it_ran(traced, f"it uses `{unknown}`, which may differ at each call")
        again, self._doubted = self._doubted, True  # a first change may only have filled a cache
        return self._as_it_ran(traced, tracer.doubts[0] if again else None)

    def _best_stand_ins(self, tracer: Tracer, undrawn: Any) -> Tracer:
        given, survey, source = tracer.call.given, tracer.survey, generator().bit_generator

        def retrace(**how: bool) -> Tracer:
            drawn, source.state = source.state, undrawn
            try:
                return self._record(StandIns(self.__wrapped__, given, **how), survey)
            finally:
                source.state = drawn

        refuse_if_arrays_differ(tracer, retrace)
        return loosened(tracer, retrace) if given.loose and not tracer.call.loose else tracer

    def _follow(self, given: Arguments, survey: Survey) -> Tracer:
        """Trace the call, with the loose arguments as they are if the function takes them so."""
        loose_too = given.layout in self._need_tensors
        call = StandIns(self.__wrapped__, given, loose_too=loose_too)
        containers = call.containers()
        try:
            tracer = self._record(call, survey)
        except (AttributeError, TypeError) as error:  # as in x.sum() of a list: a tensor is meant
            harmless = survey.names and not survey.unknown
            harmless = harmless and first_broken(survey.conditions) is None
            if loose_too or isinstance(error, TraceError) or not (given.loose and harmless):
                raise
            self._need_tensors = [given.layout, *self._need_tensors[:MOST_VERSIONS]]
            return self._follow(given, survey)
        if first_broken(containers) is not None:
            raise TraceError(
                "A compiled function cannot change a list or dict that it is given, as the caller "
                "would not see the change. Return a new one."
            )
        return tracer

    def _keep(self, traced: Traced, call: StandIns, outline: list[Any]) -> Prepared:
        given = call.given
        inputs = [(traced.readers.get(x), x.value) for x in traced.program.inputs]
        version = Version(
            self._kernel(traced.program), traced.details, traced.buffers, given.layout,
            None if call.loose else given.loose_contents(), admission(inputs, traced.conditions),
            tuple(traced.conditions), outline,
        )  # fmt: skip
        self._versions = [version, *self._versions[: MOST_VERSIONS - 1]]
        return version, [value for _, value in inputs]

    def _kernel(self, program: Program) -> Any:
        if self.backend == "numpy":
            return NumPyKernel(program)
        from .native import NativeKernel  # only here, as it needs an optional package

        kernels = (version.kernel for version in self._versions)
        return next((old for old in kernels if old.serves(program)), None) or NativeKernel(program)

    def _as_it_ran(self, traced: Traced, reason: str | None = None) -> Prepared:
        if reason is not None:
            self._warn(reason)
        return Version(AlreadyRun(traced.program), traced.details, traced.buffers), []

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


_INCONSISTENT = "it did different things at two calls, though nothing that it names had changed"


def has_native_code() -> bool:
    """Whether backend="native" works here: llvmlite loads, and the checks of kernel.py pass."""
    try:
        import_module(".native", __package__)
    except (ImportError, OSError, RuntimeError):
        return False
    return True


def store(buffers: list[tuple[Module, str]], outputs: Any) -> None:
    """The last outputs are the next values of the Buffers."""
    for i, (owner, name) in enumerate(buffers, -len(buffers)):
        setattr(owner, name, outputs[i])


def _frames_inside() -> int:
    """So that a warning points at the user's line."""
    frames = traceback.walk_stack(sys._getframe(1))
    names = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    ours = (str(__package__), "contextlib")
    return next((i for i, name in enumerate(names) if not name.startswith(ours)), 0)


def _bytes_of(x: Tensor) -> bytes:
    return bytes(x.value.tobytes())
