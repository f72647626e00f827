"""`jit`: a compiled function."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..engine import NUMBERS, Tensor, as_tensor, current, leaves, map_tree
from .arguments import StandIns
from .known import is_unchanging
from .survey import Survey
from .trace import Tracer, Version
from .versions import Compiled, store


class CompiledFunction(Compiled):
    def __call__(self, *args: Any, **options: Any) -> Any:
        # Where the caller needs a graph to go on with, only the engine can give one.
        context = current.get()
        if context.differentiating or context.trace is not None:
            return self.__wrapped__(*args, **options)
        version = self._usual
        if version is None or options or (values := version.admit(args)) is None:
            if any(map(_is_tracked, leaves([None, *args, options]))):
                return self.__wrapped__(*args, **options)
            version, values = self._prepare(args, options)

        outputs = version.kernel.run(values)
        if version.buffers:
            store(version.buffers, outputs)
        if version.details is _OUTPUT:
            return outputs[0]
        remaining = iter(outputs)
        return map_tree(lambda x: next(remaining) if x is _OUTPUT else x, version.details)

    def __get__(self, instance: Any, owner: type) -> Any:
        """So that it can decorate a method."""
        return self if instance is None else partial(self, instance)

    def _record(self, call: StandIns, survey: Survey) -> Tracer:
        f = self.__wrapped__
        tracer = Tracer(getattr(f, "__name__", "forward").replace("<lambda>", "f"), call, survey)

        def set_aside(result: Any) -> Any:
            if not (isinstance(result, (*NUMBERS, list, tuple)) or hasattr(result, "__array__")):
                if not is_unchanging(result):  # it may hold tensors that we would never replace
                    kind = type(result).__name__
                    survey.doubts.append(f"it returns a {kind}, not a tuple or dict")
                return result
            tracer.outputs.append(as_tensor(result))
            return _OUTPUT

        with tracer.recording(survey):
            tracer.structure = map_tree(set_aside, f(*call.args, **call.options))
        return tracer

    def _finish(self, tracer: Tracer) -> Version:
        return tracer.finish(tracer.outputs, tracer.structure, {})


_OUTPUT = object()  # holds the place of an array in the structure of the results


def _is_tracked(x: Any) -> bool:
    return isinstance(x, Tensor) and x.requires_grad


def jit(f: Callable[..., Any], *, backend: str = "numpy") -> CompiledFunction:
    """`f`, compiled on its first call with each set of shapes. It returns NumPy values.

    `.source` shows the code that runs in its place. If `f` could do something else at a later
    call, as when it reads a clock or keeps a count, it runs every time, and a warning says why.
    """
    return CompiledFunction(f, backend)
