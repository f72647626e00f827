"""A built-in op is written just as you would write your own. Here it becomes known by name."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..op import Op

F = TypeVar("F", bound=Callable[..., Any])

BUILT_IN: dict[str, Op] = {}
_NUMPY = {"np": np, "np.linalg": np.linalg, "np.lib.stride_tricks": np.lib.stride_tricks}


def numpy_function(name: str) -> Any:
    """NumPy's function of that name, or None."""
    return next((getattr(home, name) for home in _NUMPY.values() if hasattr(home, name)), None)


class _BuiltIn(Op):
    built_in = True

    def __reduce__(self) -> tuple[Callable[[str], Op], tuple[str]]:
        return _by_name, (self.name,)  # a copy of a built-in op is that op


def _by_name(name: str) -> Op:
    return BUILT_IN[name]


def register(op: Op, **facts: Any) -> None:
    """Make `op` one of ours. Its help is NumPy's or, if NumPy has none, its forward function's."""
    vars(op).update(facts)
    home = next((path for path, module in _NUMPY.items() if hasattr(module, op.name)), "tg")
    op.__class__, op.source = _BuiltIn, op.source or f"{home}.{op.name}"
    numpys = f"{home}.{op.name}, for tensors as well as arrays. See help({home}.{op.name})."
    op.__doc__ = (op.forward.__doc__ or op.in_words) if op.source.startswith("tg.") else numpys
    BUILT_IN[op.name] = op


def in_front_of(op: Op, function: F) -> F:
    """Register `op`, and give its name and its help to `function`, which tidies its options."""
    register(op)
    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = op.__doc__
    return function
