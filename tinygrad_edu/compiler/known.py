"""What the compiler knows without looking inside: values that never change, and pure libraries.

Whatever is not listed here is followed like the user's own code or, if it is written in C and so
cannot be followed, stops the function from being compiled. A gap in these lists costs only speed.
"""

import collections
import datetime
import decimal
import functools
import operator
import re
import sys
import threading
import types
from typing import Any

import numpy as np

_UNCHANGING = {
    bool, int, float, complex, str, bytes, range, object, types.NoneType, types.EllipsisType,
    types.NotImplementedType, types.CodeType, types.GenericAlias, types.UnionType, decimal.Decimal,
    datetime.date, datetime.datetime, datetime.timedelta, re.Pattern, np.errstate,
    type(threading.RLock()),
    # What classes written in C hold. They read the object, which is watched in its own right.
    types.MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType,
    types.WrapperDescriptorType, type(collections.namedtuple("Pair", "a").a),  # type: ignore[attr-defined]
}  # fmt: skip

# Classes written in C whose whole state is in plain sight.
OPEN_CLASSES = {
    object, dict, list, tuple, set, frozenset, int, float, str, types.SimpleNamespace,
    collections.deque, collections.OrderedDict, collections.defaultdict,
}  # fmt: skip
# Classes written in C that only hold other things, which the garbage collector can list.
HOLDERS = {
    types.MethodType, types.MethodWrapperType, types.MappingProxyType, staticmethod, classmethod,
    property, slice, functools.partial, type(functools.cache(abs)), operator.itemgetter,
    operator.attrgetter, operator.methodcaller, type({}.keys()), type({}.values()),
    type({}.items()),
}  # fmt: skip

# Their functions depend on their arguments alone, and change nothing else.
_PURE = re.compile(
    r"""(tinygrad_edu\.(engine|nn|optim|compiler|training|text|__getattr__)
    | numpy | scipy | pandas
    | _?(builtins | c?math | operator | itertools | functools | collections | collections_abc | abc
    | copy | dataclasses | enum | typing | numbers | fractions | decimal | statistics | bisect
    | heapq | string | re | types | contextlib | weakref | argparse | namedtuple_\w+))(\.|$)""",
    re.VERBOSE,
)
# Except these, which use a file, the screen, a clock or chance, or run text as code.
_IMPURE = re.compile(
    r"""builtins\.(print | input | eval | exec | globals | breakpoint | __import__)$
    | numpy\.random\.(?!_pickle) | random\.getrandbits | scipy\.io | pandas\.io
    | (numpy | scipy | pandas).*\.(load\w* | save\w* | open | (gen)?from(file | txt | regex)
      | memmap | datetime64 | Timestamp | to_datetime | eval)$""",
    re.VERBOSE,
)

# With these, code can read attributes that it does not name. They are functions that it holds, or
# that a library calls for it; attributes; and an instruction.
REFLECTION = {
    "vars()", "dir()", "getattr()", "setattr()", "attrgetter()", "methodcaller()", "replace()",
    "copy()", "deepcopy()", "dataclasses.asdict", "dataclasses.astuple", "__dict__",
    "__getattribute__", "format", "format_map", "MATCH_CLASS",
}  # fmt: skip
# And with these, it can tell a tensor from the array or number that the tensor stands for.
TYPE_TESTS = {"isinstance()", "type()", "hasattr()", "__class__", "MATCH_CLASS"}


def is_unchanging(x: Any) -> bool:
    is_numpy = isinstance(x, np.number | np.bool_ | np.character | np.dtype)
    return is_numpy or type(x) in _UNCHANGING or type(x).__name__ in ("_lru_list_elem", "_abc_data")


def full_name(code: Any) -> str:
    """Such as "math.exp", for a function or a class."""
    if isinstance(code, types.FunctionType):  # where it was written, whatever it may be wrapping
        return f"{code.__globals__.get('__name__')}.{code.__code__.co_name}"
    return f"{getattr(code, '__module__', None)}.{getattr(code, '__name__', '')}"


def is_pure(name: str) -> bool:
    return bool(_PURE.match(name)) and not is_impure(name)


def is_impure(name: str) -> bool:
    return bool(_IMPURE.match(name))


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def is_written_in_c(kind: type) -> bool:
    heap, immutable = 1 << 9, 1 << 8  # a class statement sets the first flag and not the second
    made_in_c = isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)
    return made_in_c or kind.__flags__ & (heap | immutable) != heap
