"""Rewrites that change no value: drop work that is repeated, constant or does nothing.

Unlike algebra, these never reorder arithmetic, so they hold at NaNs and infinities too.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..engine import Tensor, Trace, ancestors, as_tensor, changed, ops

# By the op's name, or None for users' ops: a node written in other ops, or None to keep it.
Expansions = Mapping[str | None, Callable[[Any], Any]]

_BROADCAST_TO = ops.BUILT_IN["broadcast_to"]
_ONE_IS_NEUTRAL = {ops.multiply, ops.divide, ops.power}
# These keep the order of the elements, so they do nothing if the shape and type stay the same.
_NOTHING_IF_ALIKE = {
    ops.BUILT_IN[name] for name in ("identity", "detach", "astype", "reshape", "broadcast_to")
}
_MAY_DO_NOTHING = _ONE_IS_NEUTRAL | _NOTHING_IF_ALIKE


class Rewriter:
    """Builds a tidier copy of a graph. Leaves other than `inputs` count as constants."""

    def __init__(self, inputs: Iterable[Tensor], expansions: Expansions) -> None:
        # An input that was itself computed becomes a leaf, so that no rewrite looks behind it.
        self._copies = {x: x if x.op is None else Tensor(x.value) for x in inputs}
        self.inputs = set(self._copies.values())
        self._copies |= {x: x for x in self.inputs}
        self.expansions = expansions
        self.trace = Trace(is_rewrite=True)  # what the expansions did
        self._by_recipe: dict[Any, Tensor] = {}
        self._constants: set[Tensor] = set()  # single numbers that are known already
        self._broadcasts: set[Tensor] = set()

    def rewrite(self, *roots: Tensor) -> list[Tensor]:
        copies = self._copies
        self.copy_all(ancestors(*roots, follow=lambda node: () if node in copies else node.inputs))
        return [copies[root] for root in roots]

    def copy_all(self, nodes: list[Tensor]) -> None:
        copies = self._copies
        for node in nodes:
            if node not in copies:
                copy = copies[node] = self._copy(node)
                copies[copy] = copy
                if node.name is not None and copy.name is None and copy not in self.inputs:
                    copy.name = node.name

    def _copy(self, node: Tensor) -> Tensor:
        op = node.op
        if op is None:
            if not node.shape:
                self._constants.add(node)
            return node
        # A large graph of scalars spends its time here, hence one plain loop.
        recipe: list[Any] = [op, repr(node.options) if node.options else None]
        inputs, varies = [], op.random
        takes_numbers = op.elementwise and op.built_in
        for x in node.inputs:
            if isinstance(x, Tensor):
                x = self._copies[x]
                if x not in self._constants:
                    varies = True
                elif takes_numbers:
                    x = x.value
            inputs.append(x)
            recipe.append(id(x) if isinstance(x, Tensor) else (type(x), x or repr(x)))
        if not varies and not node.shape:
            self._constants.add(constant := Tensor(node.output))
            return constant
        if not varies:
            inputs = [self._copies[x] if isinstance(x, Tensor) else x for x in node.inputs]

        # Two draws differ, and a user's options may have no faithful repr.
        key = node if op.random or (node.options and not op.built_in) else tuple(recipe)
        found = self._by_recipe.get(key)
        if found is None:
            copy = Tensor.from_record(
                op, tuple(inputs), node.options, node.input_values, node.output, False, node.context
            )
            found = self._by_recipe[key] = self._simplest(copy)
            if found.op is _BROADCAST_TO:
                self._broadcasts.add(found)
        return found

    def _simplest(self, node: Any) -> Any:
        op = node.op
        if op in _MAY_DO_NOTHING and (same := _unchanged_input(node)) is not None:
            return same
        expand = self.expansions.get(op.name if op.built_in else None)
        if op.built_in and not self._broadcasts.isdisjoint(node.inputs):
            if op.elementwise:
                expand = self._broadcast_last
            elif op.rearranges and len(node.inputs) == 1 and not node.inputs[0].inputs[0].shape:
                expand = _broadcast_afresh
        if expand is None:
            return node
        with changed(trace=self.trace, backward=node.context.backward, tracking=False):
            other = expand(node)
        return node if other is None else self.rewrite(as_tensor(other))[0]

    def _broadcast_last(self, node: Any) -> Any:
        """Compute on the small arrays. Often the op's own broadcasting then does the rest."""
        small = [x.inputs[0] if x in self._broadcasts else x for x in node.inputs]
        return np.broadcast_to(node.op(*small, **node.options), node.shape)


def _broadcast_afresh(node: Any) -> Any:
    return np.broadcast_to(node.inputs[0].inputs[0], node.shape)


def _unchanged_input(node: Tensor) -> Tensor | None:
    """The input that `node` merely hands on, as in x * 1."""
    first, last = node.inputs[0], node.inputs[-1]
    if node.op in _NOTHING_IF_ALIKE or (node.op in _ONE_IS_NEUTRAL and _is_one(last)):
        same = first
    elif node.op is ops.multiply and _is_one(first):
        same = last
    else:
        return None
    alike = isinstance(same, Tensor) and (same.shape, same.dtype) == (node.shape, node.dtype)
    return same if alike else None


def _is_one(x: Any) -> bool:
    return not isinstance(x, Tensor) and bool(x == 1)
