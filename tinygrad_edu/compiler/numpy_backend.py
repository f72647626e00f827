"""Write a program as the straight-line NumPy that a person might have written by hand."""

import contextvars
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from ..engine import Tensor, ops
from ..engine.ops.axes import count
from ..symbolic.numpy_source import Identifiers, literal, spell
from ..symbolic.precedence import Code, Precedence
from .exact import Expansions
from .program import Program, if_sound

_LONGEST_INLINE = 50  # characters; a longer expression gets a line and a name of its own


def _mean_as_sum(node: Any) -> Any:
    (x,) = node.inputs
    return x.sum(**node.options) / count(x, node.options["axis"]) if x.dtype.kind == "f" else None


def _batch_as_rows(node: Any) -> Any:
    a, b = node.inputs
    return node.op.forward(a, b) if a.ndim > 2 and b.ndim == 2 else None


# The same arithmetic as the ops do, in calls that cost less.
_PLAINER: Expansions = {
    "mean": _mean_as_sum,
    "relu": lambda node: np.maximum(node.inputs[0], 0),
    "matmul": _batch_as_rows,
}
_AS_METHODS = {"sum", "max", "min", "reshape"}


class NumPyKernel:
    """`run` takes the values of the program's inputs, and returns those of its outputs.

    For a training step that must not be taken, it returns None.
    """

    def __init__(self, program: Program) -> None:
        writer = _Writer(program.rewritten(_PLAINER))
        self.source = writer.source()
        self.carried, self.learned = program.carried, program.learned
        exec(compile(self.source, "<compiled>", "exec"), writer.identifiers.scope)
        self._function = writer.identifiers.scope[writer.function_name]
        # A NaN in a branch that `where` discards is no cause for a warning. NumPy keeps that
        # setting in a context variable, and entering a ready context is quicker than np.errstate.
        self._quiet = contextvars.copy_context()  # which also says which generator is in force
        self._quiet.run(np.seterr, all="ignore")

    def run(self, values: Sequence[Any]) -> Any:
        outputs = self._quiet.copy().run(self._function, *values)
        return if_sound(outputs, self.learned) if self.learned else outputs

    def repeat(self, values: list[Any], steps: int) -> tuple[int, Any]:
        """Take training steps until one fails. Return how many, and the last outputs."""
        last = None
        for done in range(steps):
            if (outputs := self.run(values)) is None:
                return done, last
            last = outputs
            values[: self.carried] = outputs[1:]
        return steps, last


class AlreadyRun(NumPyKernel):
    """In place of a kernel, for a call whose trace is not to be reused: it has the results."""

    def __init__(self, program: Program) -> None:
        self.program, self.carried = program, program.carried

    @property
    def source(self) -> str:  # type: ignore[override]
        return NumPyKernel(self.program).source

    def run(self, values: Sequence[Any]) -> Any:
        return if_sound([x.value.copy() for x in self.program.outputs], self.program.learned)


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.identifiers = Identifiers()
        self.codes = {x: Code(self.identifiers.new(name)) for x, name in program.inputs.items()}
        self.function_name = self.identifiers.new(program.name)

    def source(self) -> str:
        program = self.program
        parameters = [x.text for x in self.codes.values()]
        header = _bracketed(f"def {self.function_name}(", parameters, "):")
        body = self._body()
        returned = Counter(program.outputs)
        results = [self._result(x, returned[x] > 1) for x in program.outputs]
        body += _bracketed("return (", results, ",)" if len(results) == 1 else ")")
        imports = ["import numpy as np"]
        if any("tg." in line for line in body):
            imports.append("import tinygrad_edu as tg")
        lines = [*imports, "", "", *header]
        return "\n".join(lines + [f"    {line}".rstrip() for line in body]) + "\n"

    def _body(self) -> list[str]:
        program = self.program
        uses = Counter(x for node in program.nodes for x in node.inputs if isinstance(x, Tensor))
        own_line = {*program.outputs, *program.effects}
        has_backward = any(node.context.backward for node in program.nodes)
        lines: list[str] = []
        phase = None
        for node in program.nodes:
            if node.op is None and not node.shape:
                self.codes[node] = literal(node.value)
                continue
            code = self.codes[node] = self._expression(node)
            short = len(code.text) <= _LONGEST_INLINE
            if short and uses[node] == 1 and node.name is None and node not in own_line:
                continue
            if has_backward and phase != (phase := self._phase(node, phase)):
                lines += [""] * bool(lines) + [f"# {phase}"]
            if node.name is None:
                name = self.identifiers.numbered("g" if node.context.backward else "t")
            else:
                name = self.identifiers.new(node.name)
            self.codes[node] = Code(name)
            lines.append(f"{name} = {code.text}")
        return lines

    def _phase(self, node: Tensor, so_far: str | None) -> str:
        if node.context.backward:
            return "backward"
        past_backward = so_far in ("backward", "update") and self.program.carried
        return "update" if past_backward else "forward"

    def _expression(self, node: Tensor) -> Code:
        if node.op is None:
            return self.identifiers.refer_to(node.value, "constant")
        arguments = [self._argument(x, node) for x in node.inputs]
        name = ops.built_in_name(node.op)
        code = spell(node.op, arguments, node.options, self.identifiers)
        if name in _AS_METHODS:  # x.sum() takes half the time of np.sum(x)
            rest = code.text.removeprefix(f"np.{name}({arguments[0].text}").removeprefix(", ")
            return Code(f"{arguments[0].at_least(Precedence.ATOM)}.{name}({rest}")
        if name and node.op.reduces and isinstance(node.op.forward, FunctionType):
            # Ours takes more care than NumPy's: its norm does not overflow, for one.
            return Code(code.text.replace(str(node.op.source), f"tg.{name}", 1))
        if name == "matmul" and sys.platform == "emscripten" and node.inputs[0].size > 1000:
            return Code(f"tg.matmul({arguments[0].text}, {arguments[1].text})")  # faster there
        if name == "einsum" and len(arguments) == 2 and min(x.size for x in node.inputs) > 1000:
            return Code(f"{code.text[:-1]}, optimize=True)")  # which finds the matrix product in it
        return code

    def _argument(self, x: Any, node: Tensor) -> Code:
        if isinstance(x, Tensor):
            return self.codes[x]
        beside_its_like = isinstance(x, np.floating) and any(
            isinstance(other, Tensor) and other.dtype == x.dtype for other in node.inputs[-2:]
        )
        return literal(x.item() if beside_its_like else x)

    def _result(self, x: Tensor, repeated: bool) -> str:
        """A result shares memory with nothing, so that changing it changes nothing else."""
        name = ops.built_in_name(x.op)
        may_be_view = name is None or name == "einsum" or ops.BUILT_IN[name].rearranges
        shared = may_be_view or repeated or x in self.program.inputs
        return f"{self.codes[x].text}.copy()" if x.shape and shared else self.codes[x].text


def _bracketed(opening: str, items: list[str], closing: str) -> list[str]:
    text = ", ".join(items)
    if len(text) < 70:
        return [opening + text + closing]
    rows = textwrap.wrap(text, 88, break_long_words=False, break_on_hyphens=False)
    return [opening, *(f"    {row}" for row in rows), closing]
