"""All the calculus: every op, by family, with its derivative beside it. Start with arithmetic.py.

Each is written as `Op(name, forward, *rules, **facts)`, just as your own would be. The facts are
for the tools, and you can skip them. Those that hold for a whole family are stated once, in its
`_SHARED_FACTS`. An op that has options has a function in front of it, which takes them as NumPy
does.

Whatever a family defines without a leading underscore is public, as tg.<name>. If NumPy has a
function of that name, it works on tensors too.
"""

from types import FunctionType

from ..details.calling import showing_its_arguments
from ..op import Op
from .arithmetic import *
from .built_in import BUILT_IN as BUILT_IN, register
from .choices import *
from .combinations import *
from .convolving import *
from .effects import *
from .functions import *
from .indexing import *
from .linear_algebra import *
from .log_losses import *
from .probability import *
from .products import *
from .rearranging import *
from .reductions import *
from .shapes import *
from .sliding import *
from .special_functions import *
from .updating import *

_modules = [x for x in globals().values() if getattr(x, "__package__", None) == __name__]
_families = [x for x in _modules if not x.__name__.endswith((".axes", ".built_in"))]
__all__ = []
for _family in _families:
    for _name, _thing in vars(_family).items():
        if type(_thing) is Op:
            register(_thing, **getattr(_family, "_SHARED_FACTS", {}))
        elif getattr(_thing, "__module__", None) != _family.__name__:
            continue  # the family has only imported it
        if not _name.startswith("_"):
            __all__.append(_name)
            if isinstance(_thing, FunctionType) and "axis" in _thing.__code__.co_varnames:
                globals()[_name] = showing_its_arguments(_thing)  # which answers PyTorch's dim=
                globals()[_name].__module__ = __name__  # for pickle


def built_in_name(op: Op | None) -> str | None:
    """The op's name if it is one of ours. A user's op may go by the same name."""
    return op.name if op is not None and op.built_in else None
