"""A user's expression as a function of parameters and rows, with its derivatives by backprop."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, cycle

import numpy as np

from ...engine import (
    Array,
    Numeric,
    Parameter,
    Tensor,
    ancestors,
    as_tensor,
    changed,
    grad,
    gradients,
    ops,
)

ALMOST_0, ALMOST_1 = 1e-300, 1 - 2.0**-53


@dataclass
class Curve:
    function: Callable[[Mapping[str, Numeric]], Numeric]  # of a value for each name
    columns: dict[str, int]  # the names that are data, each with its place among the coded terms
    parameters: list[str]
    probability: bool

    def value(self, parameters: Numeric, matrix: Numeric) -> Numeric:
        """The expression itself, for each row."""
        values = {name: matrix[..., place] for name, place in self.columns.items()}
        return self.function(values | dict(zip(self.parameters, parameters, strict=True)))

    @np.errstate(all="ignore")  # where the expression is undefined, the caller sees NaN
    def output(self, parameters: Numeric, matrix: Array) -> Numeric:
        """What the loss takes: the prediction or, for a probability, its log odds."""
        if not self.probability:
            return self.value(parameters, matrix)
        with changed(tracking=True):
            p = self.value([as_tensor(parameter) for parameter in parameters], matrix)
            if p.op is ops.sigmoid:  # its input has digits that a probability near 1 has lost
                logit = p.inputs[0]
            else:
                inside = ops.where((p < 0) | (p > 1), np.nan, ops.clip(p, ALMOST_0, ALMOST_1))
                logit = ops.log(inside) - ops.log1p(-inside)
        return logit if isinstance(parameters[0], Tensor) else logit.value

    def graph(self, parameters: Array, row: Array) -> Tensor:
        """The expression for one row, with a named tensor for each name."""
        values = {name: Tensor(row[place], name=name) for name, place in self.columns.items()}
        for name, value in zip(self.parameters, parameters, strict=True):
            values[name] = Parameter(value, name=name)
        with changed(tracking=True), np.errstate(all="ignore"):
            return as_tensor(self.function(values))

    def check(self) -> None:
        """Rows are fitted and predicted in blocks, so no row may depend on another. And each
        parameter needs a slope to follow."""
        values = {
            name: Tensor([0.5, 0.25], requires_grad=True)
            for name in [*self.columns, *self.parameters]
        }
        with changed(tracking=True), np.errstate(all="ignore"):
            nodes = ancestors(as_tensor(self.function(values)))
        if mixing := [node.op for node in nodes if node.op and not node.op.elementwise]:
            raise ValueError(
                f"The model uses {mixing[0].name}, which is not applied to each row by itself. "
                "Work that part out beforehand, as a column of the table."
            )
        if unused := [name for name, tensor in values.items() if tensor not in set(nodes)]:
            raise ValueError(f"The model's result does not depend on {unused[0]}. Leave it out.")
        sloped = set(ancestors(nodes[-1], follow=_inputs_with_a_rule))
        if flat := [name for name in self.parameters if values[name] not in sloped]:
            raise ValueError(
                f"{flat[0]} cannot be fitted, because it is only inside a step, such as a "
                "comparison, which has no slope. Put a number in its place, or write a smooth "
                "step, such as sigmoid((x - k) / width) for x > k."
            )

    @cached_property
    def linear(self) -> list[int]:
        """Parameters that the output is linear in, all together: a and c in a·exp(b·x) + c.
        They are those that do not appear in the graphs of each other's derivatives."""
        leaves = [Parameter(0.5) for _ in self.parameters]
        with changed(tracking=True):
            output = self.output(leaves, np.ones((1, 1 + max(self.columns.values()))))
            inside = [set(ancestors(slope)) for slope in gradients(output.sum(), leaves)]
        chosen: list[int] = []
        for new in range(len(leaves)):
            together = [*chosen, new]
            if not any(leaves[j] in inside[i] for i in together for j in together):
                chosen = together
        return chosen


def _inputs_with_a_rule(node: Tensor) -> Iterable[Numeric]:
    return compress(node.inputs, cycle(node.op.rules)) if node.op else ()


def with_jacobian(
    function: Callable[[list[Tensor]], Tensor], parameters: Array, rows: int
) -> tuple[Array, Array]:
    """Each row's result, and its derivative by each parameter, with shape (rows, parameters).

    Every row is given its own copy of the parameters. A copy then reaches only that row's result,
    so a single backward pass from their sum gives the whole Jacobian.
    """
    results: list[Tensor] = []

    def total(copies: list[Tensor]) -> Tensor:
        results.append(function(copies))
        return as_tensor(results[0].sum())

    slopes = np.array(grad(total)([np.full(rows, value) for value in parameters])).T
    # A row such as x = 0 in (x / c)^n gives 0 × ∞, but its result stays put as c moves.
    slopes[~np.isfinite(slopes)] = 0
    return results[0].value, slopes
