"""An op: a forward function, and one derivative rule for each input."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .values import NUMBERS, Array, to_array

# rule(g, out, *inputs) turns g, the gradient of the op's output, into the gradient of one input.
Rule = Callable[..., Any]
Options = Mapping[str, Any]
_NUMPY, _NUMPY_NUMBERS = (np.ndarray, np.generic), NUMBERS[2:]


class Operand:
    """Something that takes over when an op is called on it, as a tensor does to record the call."""

    __slots__ = ()

    def _apply(self, op: "Op", inputs: tuple[Any, ...], options: Options) -> Any:
        raise NotImplementedError


class Op:
    """One step of a computation, with its derivatives.

        sin = Op("sin", np.sin, lambda g, out, x: g * np.cos(x), elementwise=True)

    Call it like a function: tensors give a tensor, and arrays give an array. Keywords of the call
    reach `forward` and every rule. A rule is `None` for an input that has no gradient.

    Rules are run on arrays for a fast backward pass, and on tensors to build the gradient as a
    graph. So they use only operators, NumPy functions that work on tensors, and other ops, and
    they never change their arguments or branch on a value. They need not undo broadcasting.

    elementwise: each element of the output depends only on the matching elements of the inputs.
    symbol: how pictures write the op, such as "+".
    variadic: any number of inputs, and a single `rule(g, out, inputs, position)`.
    rearranges: the op moves, repeats or drops elements, and changes none.
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        *rules: Rule | None,
        elementwise: bool = False,
        symbol: str | None = None,
        variadic: bool = False,
        rearranges: bool = False,
    ) -> None:
        if not callable(forward) or not all(rule is None or callable(rule) for rule in rules):
            raise TypeError("Op(name, forward, *rules) takes a name and then functions.")
        self.name = name
        self.forward = forward
        self.rules = rules
        self.elementwise = elementwise
        self.symbol = symbol
        self.variadic = variadic
        self.rearranges = rearranges
        self.differentiable = any(rules)

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if len(inputs) != len(self.rules) and self.rules and not self.variadic:
            raise TypeError(
                f"{self.name} takes {len(self.rules)} input(s), one for each of its rules, but was "
                f"given {len(inputs)}. Pass options by keyword."
            )
        for x in inputs:
            if isinstance(x, Operand):
                return x._apply(self, inputs, options)
        # Beside an array a plain number stays plain, so that 0.5 * float32 is still float32.
        beside_an_array = self.elementwise and any(isinstance(x, _NUMPY) for x in inputs)
        kept = (*_NUMPY, float, int) if beside_an_array else _NUMPY
        return self.evaluate([x if isinstance(x, kept) else to_array(x) for x in inputs], options)

    def evaluate(self, values: Any, options: Options) -> Array:
        """The forward function, on NumPy values."""
        try:
            output = self.forward(*values, **options)
        except ValueError as error:
            raise _with_shapes(self, values, error) from None
        if type(output) is np.ndarray:
            return output if output.ndim else output[()]
        if isinstance(output, Operand):
            raise TypeError(f"{self.name} was given a tensor as an option. Pass it as an input.")
        return output if isinstance(output, _NUMPY_NUMBERS) else to_array(output)

    def rule_for(self, position: int) -> Rule | None:
        return self.rules[0 if self.variadic else position]

    def differentiate(self, position: int, g: Any, out: Any, inputs: Any, options: Options) -> Any:
        """Run the rule of the input at `position`, on arrays or on tensors."""
        rules: Any = self.rules
        try:
            if self.variadic:
                return rules[0](g, out, inputs, position, **options)
            return rules[position](g, out, *inputs, **options)
        except TypeError as error:
            error.add_note(
                f"This arose in a rule of {self}. A rule takes (g, out, *inputs), and may use only "
                "operators, other ops, and the NumPy functions that work on tensors."
            )
            raise

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


class DomainError(ValueError):
    """Raised by a forward function that has its own explanation of a bad input."""


def _with_shapes(op: Op, values: Any, error: ValueError) -> ValueError:
    if isinstance(error, DomainError):
        return error
    shapes = " and ".join(str(np.shape(value)) for value in values[:4])
    if op.symbol == "@":
        return ValueError(
            f"Cannot multiply shapes {shapes} with @: the last axis on the left must be as long "
            "as the rows on the right are many. Transpose one with .T, or use * for scalars."
        )
    if op.elementwise and "broadcast" in str(error):
        return ValueError(
            f"Cannot {op.name} shapes {shapes}: counting from the last axis, sizes must be equal "
            "or 1. Reshape one of them, or add an axis with [:, None]."
        )
    return ValueError(
        f"{op.name} failed on shape {shapes}: {str(error).strip().rstrip('.')}. "
        "Check the .shape of its inputs, and its options."
    )
