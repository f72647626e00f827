"""Follow one call of a function, and turn what it did into a program."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..engine import Tensor, Trace, TraceError, ancestors, changed, generator, next_order
from ..nn import Module
from .arguments import StandIns, is_number
from .conditions import Admit, Condition, Reader, contents, first_broken, value_of
from .numpy_backend import AlreadyRun
from .program import Program, has_effect, masks_of
from .survey import Survey


@dataclass(eq=False, slots=True)
class Version:
    """A function, traced for one set of shapes and types and one state of what it reads."""

    kernel: Any
    details: Any  # what `jit` or `jit_step` needs to make sense of the outputs
    buffers: list[tuple[Module, str]]  # where the last outputs are to be stored
    conditions: list[Condition]
    # The rest is filled in if it is to be used again.
    admit: Admit = lambda arguments: None
    layout: list[Any] | None = None  # of the arguments
    loose: tuple[Any, ...] | None = None  # what the loose ones must hold; None if they are inputs
    outline: list[Any] | None = None  # kept until a second trace has matched it


class Tracer:
    """Make it after the stand-ins, as any tensor older than itself counts as kept outside."""

    def __init__(self, name: str, call: StandIns, survey: Survey) -> None:
        self.name, self.call, self.survey = name, call, survey
        self.outputs: list[Tensor] = []  # of the user's function
        self.structure: Any = None  # the lists and dicts that it returned them in
        self.readers: dict[Tensor, Reader] = {}  # for each input that is not an argument
        self._trace, self._start = Trace(), next_order()
        self._written: dict[Tensor, tuple[Module, str, Tensor]] = {}  # by the old Buffer

    @contextmanager
    def recording(self, survey: Survey) -> Iterator[None]:
        undrawn, earlier = generator().bit_generator.state, len(self._trace.nodes)
        tracing = changed(trace=self._trace, tracking=True)
        try:
            with tracing, np.errstate(all="ignore"), survey.watching():
                yield
        finally:
            self._take_back_writes()
        if first_broken(survey.undrawn) is not None:
            raise TraceError(
                "A compiled function cannot draw from np.random or random: every call would repeat "
                "the first draw. Draw outside and pass the numbers in, or use nn.Dropout."
            )
        if not self._only_ops_drew(undrawn, self._trace.nodes[earlier:]):
            survey.doubts.append("it draws random numbers, as making a layer does")
        for _, how in self._trace.reads[:1]:
            survey.doubts.append(f"it gets at a tensor's numbers, by way of {how}")

    def _only_ops_drew(self, before: Any, nodes: list[Any]) -> bool:
        source = generator().bit_generator
        after, source.state = source.state, before
        for node in nodes:
            if node.op.random:
                node.op.forward(*node.input_values, **node.options)
        replayed, source.state = source.state, after
        return bool(replayed == after)

    def _take_back_writes(self) -> None:
        """Each Buffer's next value is one more output, stored only if the call succeeds."""
        places = self.survey.buffers
        for buffer in [x for x in places if id(x) in self.survey.names]:
            owner, name = places.pop(buffer)  # it is also kept where no update will replace it
            self.survey.conditions.append(Condition(name, partial(getattr, owner, name), buffer))
        for owner, name, old in self._trace.writes.values():
            if self.is_outside(old):
                if old not in places or old in self._written:
                    self.survey.doubts.append(f"it changes `{name}`, a Buffer kept in two places")
                key = Tensor(old.value) if old in self._written else old
                self._written[key] = owner, name, vars(owner)[name]
                vars(owner)[name] = old
        self._trace.writes.clear()

    def is_outside(self, x: Tensor) -> bool:
        return x.order < self._start

    def names_of(self, tensors: Iterable[Tensor]) -> dict[Tensor, str]:
        """Each tensor's own name or, if that is missing or taken, the way that f reaches it."""
        tensors = list(tensors)
        uses = Counter(x.name for x in tensors)
        names = {}
        for x in tensors:
            path = self.survey.buffers[x][1] if x in self.survey.buffers else self._path_to(x)
            names[x] = x.name if x.name and uses[x.name] == 1 else path or x.name or "data"
        return names

    def _path_to(self, x: Any) -> str:
        return self.survey.names.get(id(x), "").replace(" layers ", " ").strip()

    def _graph(self, outputs: list[Tensor]) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
        """The outputs with the Buffers' next values, the effects, and every node behind them."""
        outputs = [*outputs, *(new for _, _, new in self._written.values())]
        effects, start = list(filter(has_effect, self._trace.nodes)), self._start
        nodes = ancestors(*outputs, *effects, follow=lambda x: x.inputs if x.order > start else ())
        return outputs, effects, nodes

    def outline(self, *, fill_in_numbers: bool = False) -> list[Any]:
        """What the function did. It is equal for two traces that differ only in their inputs.

        It has each op that depends on an input, and the values of the constants that those meet.
        """
        call, places = self.call, self.survey.buffers
        labels: dict[Tensor, Any] = {x: f"array {i}" for i, x in enumerate(call.arrays)}
        for i, given in enumerate(call.given.loose):
            if not is_number(given):  # the engine made a tensor of it, or we did
                labels |= {x: f"loose {i}" for x, data in self._trace.leaves if data is given}
            if call.loose and not (is_number(given) and fill_in_numbers):
                labels[list(call.loose)[i]] = f"loose {i}"

        def label(x: Any) -> Any:
            if isinstance(x, Tensor):
                return labels[x] if x in labels else _constant(x.value)
            return _constant(x)

        outputs, _, nodes = self._graph(self.outputs)
        rows: list[Any] = [repr(self.structure)]
        for node in nodes:
            op = node.op
            if node.order < self._start:
                if node not in labels and node not in call.loose:
                    owner, name = places.get(node, (node, None))
                    labels[node] = [id(owner), name]
            elif op is not None and (op.random or not labels.keys().isdisjoint(node.inputs)):
                labels[node] = len(rows)
                options = repr(node.options) if node.options else None
                rows.append((op.name, options, node.output.dtype, *map(label, node.inputs)))
        return [*rows, *((label(x), x.dtype) for x in outputs)]

    def finish(
        self, outputs: list[Tensor], details: Any, own: dict[Tensor, str], learned: int = 0
    ) -> Version:
        """`own` names the caller's inputs, which have their `readers` already.

        A training step's outputs after the loss replace the first of those, and `learned` of
        them are parameters.
        """
        call, written, carried = self.call, self._written, learned and len(outputs) - 1
        outputs, effects, nodes = self._graph(outputs)
        names = dict(list(own.items())[:carried]) | self.names_of(written)
        names |= call.arrays | call.loose | {x: own[x] for x in nodes if x in own}
        # Constant arrays are passed in too, so that the source needs nothing from outside.
        leaves = [x for x in nodes if (x.op is None or x.order < self._start) and x not in names]
        outside = [x for x in leaves if x.shape or self.is_outside(x)]
        if any(map(masks_of, self._trace.nodes)):
            _refuse_masks(nodes, {*names, *filter(self.is_outside, outside)})
        copied_from = dict(self._trace.leaves)
        for x, name in self.names_of(outside).items():
            names[x] = self._path_to(copied_from.get(x)) or name
        for node in nodes:
            if node.name is None and hasattr(node, "gradient_of") and node not in names:
                node.name = _gradient_name(node, names)

        places = self.survey.buffers
        for x in (*written, *outside):
            read: Any = (value_of, *places[x]) if x in places else (getattr, x, "value")
            self.readers[x] = partial(*read)
        program = Program(
            self.name, names, outputs, effects, [x for x in nodes if x not in names],
            carried and carried + len(written), learned,
        )  # fmt: skip
        buffers = [(owner, name) for owner, name, _ in written.values()]
        conditions = self._conditions(outside, names)
        return Version(AlreadyRun(program), details, buffers, conditions)

    def _conditions(self, outside: list[Tensor], inputs: dict[Tensor, str]) -> list[Condition]:
        nodes = self._trace.nodes
        conditions = list(self.survey.conditions)
        if any(node.context.backward for node in nodes):  # freezing a tensor changes that pass
            kept = filter(self.is_outside, outside)
            conditions += [Condition.now(inputs[x], getattr, x, "requires_grad") for x in kept]
        if any(node.op.random for node in nodes):  # a kernel holds on to it
            conditions.append(Condition.now("the generator", operator.call, generator))
        for x in self.survey.tensors:  # only its length or type may have been read
            if x not in inputs and not x.requires_grad:
                conditions.append(Condition.now(self._path_to(x), _form_of, x))
        for x, place in self.survey.buffers.items():
            if x not in inputs:
                conditions.append(Condition.now(place[1], _form_of, *place))
        return conditions


def _form_of(holder: Any, name: str | None = None) -> tuple[Any, ...]:
    """Of a tensor, or of the one in that attribute."""
    x = holder if name is None else getattr(holder, name)
    return x.shape, x.dtype


def _constant(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return contents(x)
    x = x.item() if isinstance(x, np.generic) else x
    return "constant", x if x and x == x else repr(float(x))  # NaN is not equal even to itself


def _gradient_name(node: Tensor, inputs: dict[Tensor, str]) -> str | None:
    names = (inputs.get(x, x.name) for x in reversed(node.gradient_of))
    return next((f"d_{name}" for name in names if name), None)


def _refuse_masks(nodes: list[Tensor], varying: set[Tensor]) -> None:
    for node in nodes:
        if node in varying:
            continue
        if (node.op and node.op.random) or not varying.isdisjoint(node.inputs):
            varying.add(node)
        if not varying.isdisjoint(masks_of(node)):
            raise TraceError(
                "A compiled function cannot index with a mask that depends on data, because the "
                "shape of the result would too. Use tg.where(mask, x, 0), or integer indices."
            )
