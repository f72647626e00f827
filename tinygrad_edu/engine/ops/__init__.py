"""All the calculus: every op, by family, with its derivative beside it. Start with arithmetic.py.

Whatever a family defines without a leading underscore is public, as tg.<name>. If NumPy has a
function of that name, it works on tensors too.
"""

from ..op import Op
from .arithmetic import *
from .built_in import BUILT_IN as BUILT_IN
from .choices import *
from .combinations import *
from .functions import *
from .indexing import *
from .linear_algebra import *
from .probability import *
from .products import *
from .rearranging import *
from .reductions import *
from .shapes import *
from .sliding import *
from .special_functions import *
from .updating import *

_HELPERS = (f"{__name__}.axes", f"{__name__}.built_in")


def _is_public(name: str, thing: object) -> bool:
    home = getattr(thing, "__module__", "")
    is_ours = isinstance(thing, Op) or (home.startswith(f"{__name__}.") and home not in _HELPERS)
    return is_ours and not name.startswith("_")


__all__ = sorted(name for name, thing in globals().items() if _is_public(name, thing))


def built_in_name(op: Op | None) -> str | None:
    """The op's name if it is one of ours. A user's op may go by the same name."""
    return op.name if op is not None and op.built_in else None
