"""A module: a function with the parameters that it learns, and the buffers that it keeps."""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np

from ..engine import (
    Numeric,
    Parameter,
    Tensor,
    ancestors,
    as_tensor,
    current,
    leaves,
    next_order,
    ops,
    showing_its_arguments,
)  # fmt: skip
from ..text import DefaultName
from .state import StateDict, from_torch, misfits, to_torch

# Inside `probing`, this is told of each module before it runs.
before_call: ContextVar[Callable[["Module"], None] | None] = ContextVar("before_call", default=None)
# By id, the models that have been seen to hold every parameter that they use.
checked: "WeakValueDictionary[int, Module]" = WeakValueDictionary()


class Module:
    """Subclass it, keep parameters and other modules in attributes, and write `forward`."""

    training = True
    held_in_eval = False  # eval() was called on this very module, so `fit` leaves that part alone

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(f"{__package__}.") and "__init__" in vars(cls):
            cls.__init__ = showing_its_arguments(cls.__init__)  # type: ignore[method-assign]

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x).")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if (notify := before_call.get()) is not None:
            notify(self)
        outside, start = current.get(), next_order()
        # Nodes keep their context, and so pictures know which module made them.
        token = current.set(outside.inside(self))
        try:
            result = self.forward(*inputs, **options)
        finally:
            current.reset(token)
        if outside.tracking and not outside.modules and id(self) not in checked:
            _refuse_unlisted_parameters(self, [inputs, options], result, start)
            checked[id(self)] = self  # once, so that a training step pays nothing for it
        return result

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to an attribute that holds a Buffer updates it, and leaves a Buffer there."""
        old = vars(self).get(name, getattr(type(self), name, None))
        if isinstance(old, Buffer):
            trace = current.get().trace
            if trace is not None:  # compiled code must make this update at every call
                trace.writes.setdefault((id(self), name), (self, name, old))
            if trace is not None or not isinstance(value, Buffer):
                value = _successor(old, value, name)
        super().__setattr__(name, value)

    def named_parameters(self) -> dict[str, Parameter]:
        """Each parameter once, by a path such as "layers.0.weight", in the order of assignment."""
        return _by_path(self, Parameter)

    def named_modules(self) -> dict[str, "Module"]:
        """This module, under "", and each module inside it."""
        return _by_path(self, Module)

    def named_buffers(self) -> dict[str, "Buffer"]:
        return {path: getattr(*place) for path, place in buffer_places(self).items()}

    def parameters(self) -> list[Parameter]:
        return [part for _, part in _parts(self, "", set()) if isinstance(part, Parameter)]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        for _, part in _parts(self, "", set()):
            if isinstance(part, Module):
                part.training = mode
                part.held_in_eval = not mode and (part is self or part.held_in_eval)
        return self

    def eval(self) -> Self:
        """Switch off what is only for training, such as dropout."""
        return self.train(False)

    def state_dict(self, *, layout: str | None = None) -> StateDict:
        """A copy of the value of each parameter and each buffer, by path.

        With layout="torch", the names and shapes are those of the same model in PyTorch.
        """
        if layout not in (None, "torch"):
            raise ValueError(f'layout is "torch", or None for our own, not {layout!r}.')
        kept, modules = self.named_parameters() | self.named_buffers(), self.named_modules()
        arrays = {path: np.array(tensor.value) for path, tensor in kept.items()}
        state = StateDict(to_torch(arrays, modules) if layout else arrays)
        state.layout, state.in_eval = layout, [p for p, it in modules.items() if not it.training]
        return state

    def load_state_dict(self, state: Mapping[str, Any], *, layout: str | None = None) -> None:
        """Take the values in `state`. If any is missing or does not fit, nothing changes.

        What was in eval mode goes back into it. PyTorch's own tensors need no layout="torch".
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"Expected a dict from state_dict(), not a {type(state).__name__}.")
        layout, values = layout or getattr(state, "layout", None), {}
        for path, value in state.items():
            if type(value).__module__.partition(".")[0] == "torch":
                layout, value = "torch", value.detach().cpu().double().numpy()
            values[path] = as_tensor(value).value
        shapes = {path: x.shape for path, x in Module.state_dict(self, layout=layout).items()}
        if problems := misfits(values, shapes):
            raise ValueError(
                f"These weights do not fit this {type(self).__name__}: {problems}. "
                "Build the model with the same layers and sizes as the one that they came from. "
                'Give PyTorch\'s weights as they are, with layout="torch".'
            )
        if layout:
            values = from_torch(values, self.state_dict(), self.named_modules())
        loaded = {p: _successor(old, values[p], p) for p, old in self.named_buffers().items()}
        for path, (owner, name) in buffer_places(self).items():
            setattr(owner, name, loaded[path])
        for path, parameter in self.named_parameters().items():
            parameter.data = values[path]
        for path, module in self.named_modules().items():
            if path in getattr(state, "in_eval", ()):
                module.training = False

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sum(p.size for p in self.parameters()):,} parameters)"


def as_input(x: Numeric, weight: Tensor | None = None, name: str = "x") -> Tensor:
    """`x` as a tensor that will not widen a float32 `weight`. An array gets the name `name`."""
    if isinstance(x, tuple) and x and isinstance(x[0], Tensor) and x[0].ndim == 3:
        raise TypeError(
            "This layer was given a tuple, such as a recurrent layer's (outputs, last_state). "
            "Choose from it first: `lambda result: result[0][:, -1]` takes the last output."
        )
    tensor = as_tensor(x)
    if tensor is not x and tensor.op is None:
        tensor.name = DefaultName(name)
    if weight is not None and weight.dtype != tensor.dtype and weight.dtype == np.float32:
        tensor = tensor.astype(np.float32)
    return tensor


def wrong_shape(taker: Module | str, wanted: str, x: Tensor, remedy: str) -> ValueError:
    """The error for an input `x` that a layer, or the function of that name, cannot take."""
    name = taker if isinstance(taker, str) else f"This {type(taker).__name__}"
    return ValueError(f"{name} takes shape {wanted}, but was given {x.shape}. {remedy}")


class Buffer(Tensor):
    """A tensor that is saved with a module, but gets no gradient.

    Update it by assigning to the module's attribute: `self.mean = 0.9 * self.mean + 0.1 * m`.
    The attribute then holds a new Buffer, of the same shape and type, that keeps no graph.
    """

    __slots__ = ()

    def __init__(self, data: object, name: str | None = None) -> None:
        super().__init__(data.value if isinstance(data, Tensor) else data, name=name)


def _successor(old: Buffer, value: object, name: str) -> Buffer:
    """The Buffer that takes the place of `old` when `value` is assigned to the attribute `name`."""
    new = as_tensor(value)
    if new.shape not in (old.shape, ()):
        raise ValueError(
            f"The buffer {name!r} has shape {old.shape}, and cannot take shape {new.shape}. "
            "Reduce or reshape the new value, or declare the buffer with that shape."
        )
    if not np.can_cast(new.dtype, old.dtype, "same_kind"):
        raise TypeError(
            f"The buffer {name!r} holds {old.dtype}, so it would have to round {new.dtype}. "
            "Start it from floats, as in Buffer(0.0)."
        )
    if new.shape != old.shape:
        new = ops.broadcast_to(new, old.shape)
    if new.dtype != old.dtype:
        new = new.astype(old.dtype)
    # Changing the class, where a copy would do, lets the compiler see where the value came from.
    kept: Any = new.detach()
    kept.__class__, kept.name = Buffer, old.name
    return kept  # type: ignore[no-any-return]


def buffer_places(model: Module) -> dict[str, tuple[Module, str]]:
    """The module and the attribute that hold each buffer. An update replaces the Buffer itself."""
    places = {
        f"{path}.{name}" if path else name: (module, name)
        for path, module in model.named_modules().items()
        for name in buffers_of(module)
    }
    for path in _by_path(model, Buffer).keys() - places.keys():
        raise TypeError(
            f"The buffer {path!r} is in a list or a dict, where an update would go unnoticed. "
            "Keep each Buffer in an attribute of a module."
        )
    return places


def buffers_of(module: Module) -> dict[str, Buffer]:
    holders = (*reversed(type(module).__mro__[:-2]), module)  # a class may hold the first value
    return {name: x for it in holders for name, x in vars(it).items() if isinstance(x, Buffer)}


def _parts(item: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """The modules, parameters and buffers in `item`, through attributes, lists and dicts."""
    if not isinstance(item, (Module, Parameter, Buffer, list, tuple, dict)) or id(item) in seen:
        return
    seen.add(id(item))
    if isinstance(item, (Module, Parameter, Buffer)):
        yield path, item
    if not isinstance(item, Tensor):
        contents = vars(item) if isinstance(item, Module) else item
        for key, child in contents.items() if isinstance(contents, dict) else enumerate(contents):
            yield from _parts(child, f"{path}.{key}" if path else str(key), seen)


def _by_path(module: Module, kind: type) -> dict[str, Any]:
    found = {}
    for path, part in _parts(module, "", set()):
        if isinstance(part, kind):
            if path in found:
                raise ValueError(f"Two parts of the model are both at {path!r}. Rename a dict key.")
            found[path] = part
    return found


def _refuse_unlisted_parameters(model: Module, given: list[Any], result: Any, start: int) -> None:
    """A parameter that `parameters()` cannot find would silently be neither trained nor saved.

    That happens when a layer is hidden in a lambda, a namespace or a class attribute, or is made
    inside `forward`.
    """
    if any(callable(x) and not isinstance(x, Module) for x in leaves(given)):
        return  # a function that the caller passed in may use the caller's own parameters
    listed = {id(part) for _, part in _parts([model, given], "", set())}
    results = [x for x in leaves(result) if isinstance(x, Tensor)]
    for node in ancestors(*results, follow=lambda x: x.inputs if x.order > start else ()):
        for used in node.inputs if node.order > start and node.requires_grad else ():
            if isinstance(used, Parameter) and used.requires_grad and id(used) not in listed:
                user = type((model, *node.context.modules)[-1]).__name__
                raise ValueError(
                    f"This {type(model).__name__} uses the parameter {used.name or '?'!r} of "
                    f"shape {used.shape} (in a {user}), but does not hold it, so it would be "
                    "neither trained nor saved. Make it or its layer once, and keep it in an "
                    "attribute, as in model.inner = layer. To leave it fixed, set its "
                    "requires_grad to False."
                )
