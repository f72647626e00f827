"""Does a tensor, standing in for an argument, mean to the function what the argument does?

We find out by tracing the call both ways, once it is known to change nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Tensor, TraceError, ancestors, generator, ops
from .arguments import StandIns, is_number
from .known import TYPE_TESTS
from .trace import Tracer

Retrace = Callable[..., Tracer]  # takes the options of StandIns


def best_trace(first: Tracer, record: Callable[..., Tracer], undrawn: Any) -> Tracer:
    """`first`, or a trace that serves for other loose arguments too. `undrawn` is the random
    generator's state from before the first."""
    call, cues, source = first.call, first.survey.cues, generator().bit_generator

    def retrace(**how: bool) -> Tracer:
        drawn, source.state = source.state, undrawn
        try:
            return record(StandIns(call.f, call.given, **how), first.survey)
        finally:
            source.state = drawn

    if call.arrays and cues & {*TYPE_TESTS, "+="}:
        _refuse_if_arrays_differ(first, retrace)
    may_loosen = call.given.loose and not call.loose and not cues & TYPE_TESTS
    best = _loosened(first, retrace) if may_loosen else first
    doubted, first.survey.doubts = first.survey.doubts, []  # those were not about the first
    return first if doubted else best


def _loosened(real: Tracer, retrace: Retrace) -> Tracer:
    """A trace with tensors in place of the loose arguments, if it does the same. Else `real`."""
    try:
        traced = retrace(loose_too=True)
    except Exception as error:
        if isinstance(error, TraceError) and all(map(is_number, real.call.given.loose)):
            raise  # as for `if x > 0`, which would otherwise be compiled anew for each x
        return real
    alike = traced.outline(fill_in_numbers=True) == real.outline() and not _may_overflow(traced)
    return traced if alike else real


def _refuse_if_arrays_differ(traced: Tracer, retrace: Retrace) -> None:
    """A tensor follows NumPy, but isinstance can tell it from an array, and so can `+=`."""
    try:
        real = retrace(loose_too=False, real=True)
    except Exception:  # it works only on tensors, so there is nothing to differ from
        return
    if not all(np.array_equal(array, copy, equal_nan=True) for array, copy in real.call.copies):
        raise TraceError(
            "A compiled function cannot change an array that it is given, as the caller would not "
            "see the change. Write x = x + 1 for x += 1."
        )
    if not _alike(traced.outputs, real.outputs):
        raise TraceError(
            "This function gives another result when a tensor stands in for an array, and so "
            "cannot be compiled. Do not let it depend on isinstance(x, np.ndarray)."
        )


def _alike(these: list[Tensor], those: list[Tensor]) -> bool:
    return [x.shape for x in these] == [x.shape for x in those] and all(
        np.allclose(a.value, b.value, rtol=1e-3, atol=1e-6, equal_nan=True)
        for a, b in zip(these, those, strict=True)
    )


def _may_overflow(traced: Tracer) -> bool:
    """Python's integers never overflow and have negative powers, and so are not like NumPy's."""
    nodes = (x for x in ancestors(*traced.outputs) if x.op in (ops.multiply, ops.power))
    return any(x.dtype.kind == "i" and not x.shape for x in nodes)
