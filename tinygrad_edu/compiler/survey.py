"""Note what a function reads while it is traced, so as to notice when any of it changes.

A trace sees `x * k` only as `x * 3`, so it holds only while k is 3. Just before a line first runs,
the survey makes a condition of each variable that the line names. Each object found that way
offers its parts, which wait for a *cue*: an attribute for a line that names it, and a method or a
closure for its code to be called. So what never runs is never looked at.

Libraries that are known to be pure are not followed line by line. Whatever cannot be seen into,
and any code that runs though we have not found where it is kept, is a doubt: no trace is reused.
"""

import builtins
import gc
import operator
import pickle
import random
import sys
import traceback
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import takewhile
from types import (
    CodeType,
    FrameType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..engine import Op, Tensor, changed, generator
from ..nn import Buffer, Module
from ..optim import Optimizer
from . import known
from .conditions import Condition, contents, first_broken, names_in
from .watching import OnLine, Use, uses_by_line, watching

# Cues, beside names and the ids of code: at once; if the code reads attributes that it does not
# name; and if it asks a module for all that it holds, as `parameters` does.
_NOW, _ANY, _WALK = "now!", "any!", "walk!"
_WALKS = {name for name in vars(Module) if name[0] != "_"} - {"forward", "training"}
# Classes of the libraries whose methods read nothing that their users' code does not name.
_PLAIN = {"Module", "Compiled", "CompiledFunction", "CompiledStep", "ABC", "ABCMeta", "Generic"}


class Survey:
    """`conditions` hold for as long as all that was read stays as it was."""

    def __init__(self, roots: Iterable[Any], doubts: Iterable[str] = ()) -> None:
        self.conditions: list[Condition] = []
        self.during: list[Condition] = []  # these need hold only until the function returns
        self.undrawn: list[Condition] = []  # likewise, the state of each random generator
        self.doubts = list(doubts)  # why the trace cannot stand for a later call
        self.cues: set[Hashable] = {_NOW, "forward", "__wrapped__"}  # that have been given
        self.names: dict[int, str] = {}  # of each thing found, by its id
        self.tensors: list[Tensor] = []
        self.buffers: dict[Tensor, tuple[Module, str]] = {}  # where each is kept

        self._watched: dict[Hashable, Any] = {}
        self._waiting: dict[Hashable, list[Callable[[], Any]]] = defaultdict(list)
        self._ready: list[Callable[[], Any]] = []
        self._found_code: set[int] = set()
        self._readers: dict[tuple[int, int], OnLine | None] = {}
        self._kept: list[Any] = []  # so that no id is used again
        # Libraries draw from those two generators when they are given none.
        for root in (*roots, Tensor, np.random.mtrand._rand, random.random.__self__):  # type: ignore[attr-defined]
            self._find(root, "")
        self._catch_up()

    def watching(self) -> AbstractContextManager[None]:
        return watching(self._on_call, partial(self.doubts.append, "a debugger is in the way"))

    def is_sure(self) -> bool:
        """Whether all that has run so far can be replayed."""
        if (name := first_broken([*self.conditions, *self.during])) is not None:
            self.doubts.insert(0, f"it changes `{name.strip() or 'an argument'}`")
        return not self.doubts

    def _on_call(self, frame: FrameType) -> OnLine | None:
        code, scope = frame.f_code, frame.f_globals
        if (key := (id(code), id(scope))) in self._readers or self.doubts:
            return self._readers.get(key)
        name = f"{scope.get('__name__')}.{code.co_name}"
        self._kept += code, scope
        self._cue(id(code))
        self._cue(name)
        self._catch_up()
        if known.is_pure(name):
            self._readers[key] = None
        elif id(code) in self._found_code and not known.is_impure(name):
            self._found_code.update(id(x) for x in code.co_consts if isinstance(x, CodeType))
            self._readers[key] = partial(self._on_line, uses_by_line(code), scope)
        elif (known.is_impure(name) or not known.is_standard(name)) and not _is_importing(frame):
            self._doubt(name)  # the standard library is let off, as pure libraries call on it
        return self._readers.get(key)

    def _on_line(self, unread: dict[int, list[Use]], scope: dict[str, Any], line: int) -> None:
        if line in unread:
            for use in unread.pop(line):
                self._read(scope, *use)
            self._catch_up()

    def _read(self, scope: dict[str, Any], action: str, name: Any, attributes: list[str]) -> None:
        if action == "IMPORT_NAME":
            if name not in sys.modules:
                self._doubt(f"import {name}")
            for module in (name, name.partition(".")[0]):
                self._offer([_NOW], module, dict.get, sys.modules, module)
        elif action.endswith("_CONST"):
            self._find(name, "")
        elif not action.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            self._cue(("variable", name) if action.endswith(("DEREF", "CELL", "CLOSURE")) else name)
        elif name in scope:
            x = self._watch(name, operator.getitem, scope, name)
            while isinstance(x, ModuleType) and attributes and hasattr(x, attributes[0]):
                name, *attributes = attributes  # np.exp needs nothing else of NumPy
                x = self._watch(name, getattr, x, name)
            self._find(x, name)
        else:
            self._watch(name, operator.contains, scope, name)
            self._find(getattr(builtins, name, None), name)
        for cue in (action, *attributes):
            self._cue(cue)

    def _cue(self, cue: Hashable) -> None:
        self.cues.add(cue)
        self._ready += self._waiting.pop(cue, ())
        if cue in known.REFLECTION or cue in _WALKS:
            self._cue(_WALK if cue in _WALKS else _ANY)

    def _when(self, cues: list[Any], action: Callable[..., Any], *args: Any) -> None:
        if not self.cues.isdisjoint(cues):
            self._ready.append(partial(action, *args))
            return
        for cue in cues:
            self._waiting[cue].append(partial(action, *args))

    def _catch_up(self) -> None:
        with changed(trace=None):  # our own looking is no part of the trace
            while self._ready and not self.doubts:
                self._ready.pop()()

    def _doubt(self, name: str) -> None:
        self.doubts.append(f"it uses `{name.strip()}`, which may differ at each call")

    def _watch(self, name: str, read: Callable[..., Any], holder: Any, *part: Any) -> Any:
        if (key := (read, id(holder), *part)) not in self._watched:
            self.conditions.append(Condition.now(name, read, holder, *part))
            self._watched[key] = self.conditions[-1].value
        return self._watched[key]

    def _offer(self, cues: list[Any], name: str, *reading: Any) -> None:
        """At any of the cues, watch this part, and then whatever it holds."""
        self._when(cues, lambda: self._find(self._watch(name, *reading), name))

    def _find(self, x: Any, name: str) -> None:
        if isinstance(x, str):  # it may be given to getattr
            self._when([_ANY], self._cue, str.__str__(x))
        if not known.is_unchanging(x) and id(x) not in self.names:
            self.names[id(x)] = name
            self._kept.append(x)
            self._ready.append(partial(self._visit, x, name))

    def _visit(self, x: Any, name: str) -> None:
        kind, owner = type(x), getattr(x, "__self__", None) if _is_function_in_c(x) else None
        if isinstance(x, Tensor):  # its value is read afresh at every call
            self.tensors.append(x)
            self.during.append(Condition.now(name, lambda x: x.value.tobytes(), x))
            self._find(kind, name)
            for part in ("grad", "requires_grad", "name"):
                self._offer([part, _ANY], f"{name} {part}", getattr, x, part)
            if hasattr(x, "__dict__"):  # it is of the user's own subclass
                self._offer([_NOW], name, getattr, x, "__dict__")
        elif isinstance(x, Op) and _is_library(kind):
            for part in () if x.built_in else ("forward", "rules"):
                self._offer([_NOW], name, getattr, x, part)
        elif isinstance(x, np.random.Generator | np.random.RandomState) or kind is random.Random:
            self.undrawn += [] if x is generator() else [Condition.now(name, pickle.dumps, x)]
        elif kind in known.HOLDERS or kind is np.ufunc:  # np.frompyfunc makes one hold a function
            held = [part for part in gc.get_referents(x) if part is not getattr(x, "__dict__", 0)]
            for item in (kind, *(filter(callable, held) if kind is np.ufunc else held)):
                self._find(item, name)
        elif kind is weakref.ref:
            self._offer([_NOW], name, operator.call, x)
        elif isinstance(x, FunctionType):
            self._visit_function(x, name)
        elif isinstance(x, type):
            self._visit_class(x)
        elif isinstance(x, ModuleType):
            self._watch(name, len, vars(x))
            theirs = _is_library(x) or known.is_standard(x.__name__)
            for part in list(vars(x)):
                cues = [part] if theirs or part.startswith("__") else [part, _ANY]
                self._offer(cues, part, operator.getitem, vars(x), part)
        elif not isinstance(owner, ModuleType | None):  # a method, such as settings.get
            self._find(owner, name)
        elif _is_function_in_c(x):
            self._visit_library(x)
        elif kind is np.ndarray or known.full_name(kind).startswith(("pandas.", "numpy.ma")):
            self._when(["tofile"], self._doubt, "tofile")
            self._watch(name, contents, x)
        else:
            self._visit_object(x, name)

    def _visit_library(self, code: Any) -> None:
        if not _is_library(code):
            self._doubt(known.full_name(code).removeprefix("builtins."))
        elif not known.full_name(code).startswith("numpy"):  # whose `copy` reads no attributes
            self._cue(f"{code.__name__}()")

    def _visit_function(self, f: FunctionType, name: str) -> None:
        runs, theirs = [id(f.__code__)], _is_library(f)
        self._found_code.update(runs)
        for variable, cell in zip(f.__code__.co_freevars, f.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                _ = cell.cell_contents
                cues = runs if theirs else [("variable", variable), "locals()", _ANY]
                self._offer(cues, variable, getattr, cell, "cell_contents")
        if theirs:
            self._visit_library(f)
            return
        self._when(runs, self._watch, name, getattr, f, "__code__")
        for defaults in ("__defaults__", "__kwdefaults__"):
            self._offer(runs if getattr(f, defaults) else [], name, getattr, f, defaults)
        self._when(["__globals__", "__closure__"], self._doubt, "the insides of a function")
        may_matter = [_NOW] if vars(f) else [_ANY, "hasattr()", "STORE_ATTR"]
        self._when(may_matter, self._visit_attributes, f, name)

    def _visit_object(self, x: Any, name: str) -> None:
        in_c = {base for base in type(x).__mro__ if known.is_written_in_c(base)}
        if any(base.__name__ != "Generic" for base in in_c - known.OPEN_CLASSES):
            self._doubt(name or type(x).__name__)
        items: Iterable[tuple[Any, Any]] = ()
        if isinstance(x, dict):
            self._offer([_NOW], name, tuple, x)  # the keys, in their order
            values = x.values() if isinstance(x, OrderedDict) else dict.values(x)
            items = zip(x, self._watch(name, tuple, values), strict=True)
        elif isinstance(x, list | tuple | set | frozenset | deque):
            is_fixed = isinstance(x, tuple | frozenset)
            items = enumerate(x if is_fixed else self._watch(name, tuple, x))
        for key, item in items:
            self._find(item, f"{name} {key}")
        if isinstance(x, defaultdict):
            self._offer([_NOW], name, getattr, x, "default_factory")
        if not _is_library(type(x)):
            self._watch(name, getattr, x, "__class__")
        self._find(type(x), name)
        self._visit_attributes(x, name)

    def _visit_attributes(self, x: Any, path: str) -> None:
        kind, namespace = type(x), getattr(x, "__dict__", {})
        unnamed = _cues_for_all_of(kind)
        if hasattr(x, "__dict__"):  # a new attribute would hide one of the class
            self._watch(path or kind.__name__, len if _NOW in unnamed else names_in, namespace)
        for name in (*namespace, *_slots(kind)):
            cues, full = [name, *unnamed], f"{path} {name}"
            if isinstance(x, Optimizer) and name in ("states", "steps", "lr"):
                cues = [name, "state_dict", id(Optimizer.rate.__code__)]  # as they change each step
            if name == "gen" and kind.__module__ == "contextlib":
                continue  # as a decorator, it starts its generator afresh at each call
            if isinstance(x, Module) and isinstance(namespace.get(name), Buffer):
                self._when(cues, self._visit_buffer, x, name, full)
            elif name in namespace and hasattr(kind, name):  # a property may stand in the way
                self._offer(cues, full, operator.getitem, namespace, name)
            else:  # a slot may be empty
                self._offer(cues, full, getattr if hasattr(x, name) else hasattr, x, name)

    def _visit_buffer(self, owner: Module, name: str, path: str) -> None:
        """Each update makes a new Buffer, so compiled code reads whichever is in its place."""
        if (key := (_type_of, id(vars(owner)), name)) not in self._watched:
            if self.buffers.setdefault(vars(owner)[name], (owner, name)) != (owner, name):
                self._offer([_NOW], path, getattr, owner, name)
            self._watch(path, key[0], vars(owner), name)

    def _visit_class(self, kind: type) -> None:
        unnamed = _cues_for_all_of(kind)
        for base in (*kind.__mro__, *type(kind).__mro__):
            if known.is_written_in_c(base) or known.is_impure(known.full_name(base)):
                if base is kind or not _is_library(base):
                    self._visit_library(base)
                continue
            namespace, theirs = self._watched.setdefault(id(base), vars(base)), _is_library(base)
            if not theirs:
                self._watch(base.__name__, names_in, namespace)
            for name, member in namespace.items():
                inner = _unwrapped(member)
                is_method = hasattr(type(member), "__get__")
                if theirs and is_method and (_is_library(inner) or known.is_unchanging(inner)):
                    if type(member) is FunctionType and getattr(kind, name) is member:
                        self._when([name], self._watch, name, getattr, kind, name)  # for a patch
                    continue  # only what the user has added to it is looked into
                if isinstance(inner, FunctionType):
                    cues = [name, id(inner.__code__)]
                elif name.startswith("__"):  # Python calls those without their being named
                    cues = [_NOW] if callable(member) and not theirs else [name]
                else:
                    cues = [name] if theirs else [name, *unnamed]
                self._offer(cues, name, operator.getitem, namespace, name)


def _is_library(x: Any) -> bool:
    if isinstance(x, ModuleType):
        return x.__name__ == "tinygrad_edu" or known.is_pure(x.__name__)
    return known.is_pure(known.full_name(x))


def _is_function_in_c(x: Any) -> bool:
    return callable(x) and known.is_written_in_c(type(x)) and hasattr(x, "__name__")


def _is_importing(frame: FrameType) -> bool:
    """A library may import another when first used. That happens once, and so does not count."""
    callers = (caller for caller, _ in traceback.walk_stack(frame))
    inside = takewhile(lambda f: f.f_globals.get("__package__") != __package__, callers)
    return any(f.f_code.co_filename.startswith("<frozen importlib") for f in inside)


def _cues_for_all_of(kind: type) -> list[str]:
    """We do not follow a library's methods, so they may read any attribute of their object."""
    theirs = filter(_is_library, (*kind.__mro__, *type(kind).__mro__))
    if any(base.__name__ not in _PLAIN and not known.is_written_in_c(base) for base in theirs):
        return [_NOW]
    if known.is_standard(kind.__module__) and not _is_library(kind):
        return []  # getattr reaches into a Path or a logger only by the texts that we have found
    if issubclass(kind, SimpleNamespace):  # whose == is written in C
        return [_ANY, "COMPARE_OP", "CONTAINS_OP"]
    return [_ANY, _WALK] if issubclass(kind, Module) else [_ANY]


def _unwrapped(member: Any) -> Any:
    if type(member) is property:
        return member.fget
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _type_of(namespace: dict[str, Any], name: str) -> type:
    return type(namespace[name])


def _slots(kind: type) -> list[str]:
    written = (base for base in kind.__mro__ if "__slots__" in vars(base))
    members = (item for base in written for item in vars(base).items())
    return [name for name, member in members if type(member) is MemberDescriptorType]
