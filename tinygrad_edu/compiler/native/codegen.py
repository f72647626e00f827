"""Give each node its memory, and write the code that fills it."""

import ctypes
from functools import partial
from typing import Any

import numpy as np

from ...engine import Op, Options, Tensor, TraceError, generator, ops
from ...engine.ops.axes import along, listed
from ..program import Program
from . import loops, products, tape
from .formulas import ELEMENTWISE, formula_of, read
from .lowering import OTHER_PRIMITIVES, REDUCTIONS, VIEWS
from .memory import Memory
from .module import Module, View
from .positions import add_at, take
from .schedule import last_reads, schedule

_METHODS = {name: f"_{name}" for name in OTHER_PRIMITIVES}
_METHODS |= dict.fromkeys(ELEMENTWISE, "_elementwise")
_METHODS |= dict.fromkeys(VIEWS, "_view") | dict.fromkeys(REDUCTIONS, "_reduce")


class Generator:
    """Writes `step`. It has a method for each primitive that is not elementwise."""

    def __init__(self, program: Program) -> None:
        tasks, self.fused = schedule(program)
        self.module = module = Module(len(program.inputs) + 2 * len(program.outputs))
        last_read = last_reads(tasks, self.fused, program.outputs)
        self.memory = memory = Memory(module, program, last_read)
        self.views = memory.views
        for task in tasks:
            if isinstance(task, list):
                tape.play(module, memory, task)
            elif task.op is None:
                self.views[task] = module.own(np.array(task.value, order="C"))
            elif not task.size:
                self.views[task] = module.own(np.empty(task.shape, task.dtype))
            elif task.op in (take, add_at):
                getattr(self, f"_{task.op.name}")(task)
            else:
                getattr(self, _METHODS.get(ops.built_in_name(task.op) or "", "_call_back"))(task)
            memory.next_task()
        for out, x in zip(memory.outputs, program.outputs, strict=True):
            if self.views[x] is not out:
                self._copy(out, x)
        if program.learned:
            self._check_step(*memory.outputs[: program.learned + 1])

    def _check_step(self, loss: View, *parameters: View) -> None:
        """What `if_sound` asks. Only a NaN is unequal to itself, and inf - inf is a NaN."""
        bad, dtype = self.module.own(np.zeros((), bool)), loss.array.dtype
        difference = "subtract", dtype, dtype, dtype
        self._fill(bad, ("not_equal", bad.array.dtype, difference, difference), [loss] * 4)
        for x in parameters:
            is_nan = "not_equal", bad.array.dtype, x.array.dtype, x.array.dtype
            everywhere = bad.through(np.broadcast_to, x.array.shape)
            self._fill(everywhere, is_nan, [x, x], combine="logical_or", onto=True)
        self._fail_if(bad)

    def _fail_if(self, flag: View) -> None:
        f = self.module.step
        f.return_if(f.load(self.module.address(flag), flag.array.dtype), "i1 false")

    def _elementwise(self, node: Tensor) -> None:
        operands: list[Any] = []
        formula = formula_of(node, self.fused, operands)
        self._fill(self.memory.allot(node), formula, operands)

    def _fill(self, out: View, formula: Any, operands: list[Any], **how: Any) -> None:
        sources = [self.views[x] if isinstance(x, Tensor) else x for x in operands]
        loops.fill(self.module, out, formula, sources, **how)

    def _copy(self, out: View, x: Any, **how: Any) -> None:
        operands: list[Any] = []
        self._fill(out, read(x, out.array.dtype, self.fused, operands), operands, **how)

    def _view(self, node: Any) -> None:
        (x,) = node.inputs
        view, options = self.views[x], node.options
        if node.op.name == "index":
            self.views[node] = view.at(options["key"])
        elif node.op.name == "broadcast_to":
            self.views[node] = view.through(np.broadcast_to, node.shape)
        elif node.op.name in ("transpose", "windows"):
            self.views[node] = view.through(node.op.forward, **options)
        elif np.may_share_memory(view.array, reshaped := view.array.reshape(node.shape)):
            self.views[node] = view._replace(array=reshaped)
        else:
            self._copy(self.memory.allot(node).through(np.reshape, x.shape), x)

    def _reduce(self, node: Any) -> None:
        (x,), combine, operands = node.inputs, REDUCTIONS[node.op.name], list[Any]()
        axes = listed(x, node.options["axis"]) if x.shape else ()
        formula = read(x, node.dtype, self.fused, operands)
        out = self.memory.allot(node)
        if not x.size:
            self._copy(out, loops.neutral(combine, node.dtype))
        if not node.options["keepdims"]:
            out = out.through(np.expand_dims, axes)
        self._fill(out.through(np.broadcast_to, x.shape), formula, operands, combine=combine)

    def _cumsum(self, node: Any) -> None:
        (x,), axis = node.inputs, (node.options["axis"] or 0) % node.ndim
        out = self.memory.allot(node)
        self._copy(out.through(np.reshape, x.shape), x)
        earlier = out.at(along(axis, slice(None, -1)))
        later = out.at(along(axis, slice(1, None)))
        self._fill(later, node.dtype, [earlier], combine="add", onto=True, in_order=True)

    def _concatenate(self, node: Any) -> None:
        out, axis, edges = self.memory.allot(node), node.options["axis"], node.options["edges"]
        for i, part in enumerate(node.inputs):
            self._copy(out.at(along(axis, slice(edges[i], edges[i + 1]))), part)

    def _scatter_add(self, node: Any) -> None:
        out = self.memory.allot(node)
        self._copy(out, 0)
        self._copy(out.at(node.options["key"]), node.inputs[0])

    def _add_windows(self, node: Any) -> None:
        (pieces,), window = node.inputs, dict(node.options)
        del window["onto"]
        self._copy(out := self.memory.allot(node), 0)
        places = out.through(ops.BUILT_IN["windows"].forward, **window)
        self._copy(places, pieces, combine="add", onto=True)

    def _take(self, node: Any) -> None:
        matrix, rows = (self.views[x] for x in node.inputs)
        loops.each_row(self.module, matrix, rows, self.memory.allot(node), adding=False)

    def _add_at(self, node: Any) -> None:
        values, rows = (self.views[x] for x in node.inputs)
        self._copy(out := self.memory.allot(node), 0)
        loops.each_row(self.module, out, rows, values, adding=True)

    def _matmul(self, node: Any) -> None:
        products.multiply(self.module, self.memory, node)

    def _refuse(self, node: Any) -> None:
        bad, found = node.inputs[0], self.memory.allot(node)
        if bad.size:
            self._copy(found.through(np.broadcast_to, bad.shape), bad, combine="logical_or")
            self._fail_if(found)

    def _random_like(self, node: Any) -> None:
        source = generator().bit_generator.ctypes  # the same stream that the engine draws from
        draw = ctypes.cast(source.next_double, ctypes.c_void_p).value
        f, start = self.module.step, self.module.address(self.memory.allot(node))
        with f.loop(node.size) as i:
            number = f.let(f"call double inttoptr (i64 {draw} to ptr)(i64 {source.state_address})")
            f.store(number, f.at(start, i, node.dtype.itemsize), node.dtype)

    def _call_back(self, node: Any) -> None:
        """An op with no native form runs in Python, on arrays that both sides can see."""
        given = [self.views[x] if isinstance(x, Tensor) else x for x in node.inputs]
        views = [self.memory.allot(node), *(x for x in given if isinstance(x, View))]
        numbers = [None if isinstance(x, View) else x for x in given]
        self.module.call_python(partial(_evaluate, node.op, numbers, node.options), views)


def _evaluate(op: Op, numbers: list[Any], options: Options, out: Any, *arrays: Any) -> bool:
    """`numbers` has None in the place of each array. The op gets copies, which it may keep."""
    copies = (x.copy()[()] for x in arrays)
    try:
        result = op.evaluate([next(copies) if x is None else x for x in numbers], options)
    except Exception:  # the NumPy back end will repeat the call, and raise it
        return False
    if (result.shape, result.dtype) != (out.shape, out.dtype):
        raise TraceError(
            f"The shape or type of the result of {op.name!r} depends on the data, and native code "
            'needs it to be fixed. Use backend="numpy".'
        )
    out[...] = result
    return True
