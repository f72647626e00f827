"""Running a model to look at it, without changing it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ..engine import changed, generator
from .module import Module, before_call, buffers_of


class Probe(ExitStack):
    """The modules that have run inside `probing`, and how to put each back as it was."""

    def __init__(self) -> None:
        super().__init__()
        self.models: list[Module] = []  # those that are part of no earlier one
        self._seen: set[int] = set()

    def include(self, model: Module) -> None:
        if id(model) in self._seen:
            return
        self.models.append(model)
        for module in model.named_modules().values():
            if id(module) not in self._seen:
                self._seen.add(id(module))
                self.callback(_put_back, module, dict(vars(module)))
                for buffer in buffers_of(module).values():
                    self.callback(buffer.assign, buffer.value)  # in case of `buffer.data = ...`
                module.training = False


def _put_back(module: Module, attributes: dict[str, Any]) -> None:
    for name in ("training", *buffers_of(module)):
        if name in attributes:
            vars(module)[name] = attributes[name]
        elif hasattr(type(module), name):
            vars(module).pop(name, None)


@contextmanager
def probing(*models: Module) -> Iterator[Probe]:
    """Run models without changing them: `with probing(): prediction = model(x)`.

    Each module that is called in the block runs in eval mode. Afterwards its mode, its buffers and
    the random stream are as they were. Pass a model if you will use it other than by calling it.
    """
    with Probe() as probe:
        probe.callback(before_call.reset, before_call.set(probe.include))
        stream = np.random.PCG64(0)  # a copy, made much faster than deepcopy would
        stream.state = generator().bit_generator.state  # type: ignore[assignment]
        probe.enter_context(changed(generator=np.random.Generator(stream)))
        for model in models:
            probe.include(model)
        yield probe
