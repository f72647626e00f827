"""An op is one step of a computation, with its derivatives. A node records one call of an op.

This is the first of the three files at the heart of the engine. Read tensor.py next, and then
backward.py. What they import from details/ adds checks and conveniences, and changes nothing about
the method. You can skip it: a name or a comment tells you what each such call does.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .details import calling
from .details.context import Context
from .details.facts import Facts
from .details.values import Array, Numeric, Stored

Function = Callable[..., Numeric]
Rule = Function | None
Options = Mapping[str, Any]  # the keywords of a call, such as {"axis": 0}

next_order = itertools.count(1).__next__  # 1, 2, 3, ...


class Op(Facts):
    """A name, a forward function, and one derivative rule for each input.

        multiply = Op(
            "multiply",
            lambda a, b: a * b,           # forward: the output, from the inputs
            lambda g, out, a, b: g * b,   # the rule for a
            lambda g, out, a, b: g * a,   # the rule for b
        )

    A rule is one link of the chain rule. It is given `g`, the gradient of the loss with respect to
    the op's output, and then that output and the inputs. It returns the gradient of the loss with
    respect to its own input. An input that has no gradient has `None` for a rule.

    A `variadic` op, such as `stack`, takes any number of inputs, and so has a single
    rule(g, out, inputs, position). Other keywords are facts about the op. For one,
    `elementwise=True` says that it works on each element by itself, as + and exp do.
    """

    def __init__(
        self, name: str, forward: Function, *rules: Rule, variadic: bool = False, **facts: Any
    ) -> None:
        calling.check_functions(forward, rules)
        super().__init__(name=name, **facts)
        self.forward = forward
        self.rules = rules
        self.variadic = variadic
        self.differentiable = any(rules)

    def __call__(self, *inputs: Numeric, **options: Any) -> Numeric:
        """Arrays give an array. If any input is a tensor, the call is recorded in a new tensor."""
        calling.check_count(self, inputs)
        tensor = calling.first_tensor(inputs)
        if tensor is None:
            return self.evaluate(calling.as_numpy(self, inputs), options)
        return tensor._record(self, inputs, options)

    def evaluate(self, values: Sequence[Array], options: Options) -> Array:
        """Run the forward function on NumPy values."""
        try:
            return calling.as_result(self, self.forward(*values, **options))
        except ValueError as error:  # NumPy's own message seldom says which shapes were at fault
            raise calling.with_shapes(error, self, values) from None

    def rule_for(self, position: int) -> Rule:
        return self.rules[0 if self.variadic else position]

    def differentiate(
        self, position: int, g: Numeric, out: Numeric, inputs: Sequence[Numeric], options: Options
    ) -> Numeric:
        """Run the rule for the input at `position`: 0 for the first input, 1 for the second."""
        rules: Any = self.rules
        try:
            if self.variadic:
                share = rules[0](g, out, inputs, position, **options)
            else:
                share = rules[position](g, out, *inputs, **options)
        except TypeError as error:
            calling.explain_rules(error, self)
            raise
        # Our own rules are tested. What a user's rule returns is checked here.
        return share if self.built_in else calling.as_share(share, self, position, inputs[position])


class Node(Stored):
    """One value in the graph, and a record of where it came from. Every tensor is a node.

    With x = Value(3), the node y = 2 * x has op multiply, inputs (2, x), input_values (2, 3) and
    output 6. A node that no op made, such as x, is a leaf, and has no output.

    `Stored` gives every node `.value`, the number or read-only array that it holds now, and also
    `.data`, through which a user may change that value.
    """

    # Listing the fields in advance makes a node smaller, and quicker to make.
    __slots__ = (
        "context", "grad", "input_values", "inputs", "name", "op", "options", "order", "output",
    )  # fmt: skip

    def __init__(
        self,
        op: Op | None,
        inputs: tuple[Numeric, ...],
        options: Options,
        input_values: tuple[Array, ...],
        output: Array,
        requires_grad: bool,
        context: Context,
    ) -> None:
        self.op = op  # None for a leaf
        self.inputs = inputs  # other nodes, and plain numbers
        self.options = options
        self.input_values = input_values  # what the inputs held when the op ran; rules need them
        self.output = output  # what the op gave
        self._value = output  # behind `.value`; the record above stays true if this changes
        self.requires_grad = requires_grad  # whether it is "tracked": do we want its gradient?
        self.context = context  # such as the layer that made it, for pictures
        self.order = next_order()  # a node is always newer than its inputs
        self.grad: Array = None  # filled in by a backward pass
        self.name: str | None = None
