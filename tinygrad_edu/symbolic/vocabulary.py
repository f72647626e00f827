"""The symbols that a formula has for a graph's nodes, and for the count of its rows."""

from collections.abc import Container, Mapping

import numpy as np

from ..engine import Array, Tensor, same_values
from .numpy_source import SPELLED_OUT, Identifiers
from .row_axes import Axis, Rows
from .syntax_tree import Symbol


class Vocabulary:
    """labels: what people call each node, oldest first.
    named: those that a person named.
    copies: for each node that only hands on another's numbers, that other.
    """

    def __init__(
        self, labels: Mapping[Tensor, str], named: Container[Tensor], copies: dict[Tensor, Tensor]
    ) -> None:
        self.labels, self.named, self.copies = labels, named, copies
        self.identifiers = identifiers = Identifiers(["len"])
        self.rows = Rows(*labels)
        self.spelled_out: set[Symbol] = set()
        self._taken = set(labels.values())
        self._symbols: dict[object, dict[int, Symbol]] = {}  # by label, and by the id of the value
        # The user's leaves go first, so that nothing else can take their names.
        as_given = {x for x in labels if x in named and identifiers.is_free(labels[x])}
        in_turn = sorted(labels, key=lambda x: (x.op is not None, x not in as_given))
        self._chosen = {x: identifiers.new(labels[x]) for x in in_turn}
        self.counted = self._name_the_count() if self.rows.count > 1 else None

    def sources(self, node: Tensor) -> tuple[object, ...]:
        return (self.copies[node],) if node in self.copies else node.shown_inputs

    def is_anonymous(self, node: Tensor) -> bool:
        """Whether it is data that nobody named."""
        return not (node.op or node.name or node.requires_grad or node in self.named)

    def free_name(self, *wishes: str) -> str | None:
        """The first of these names that nothing has yet."""
        name = next((name for name in wishes if name not in self._taken), None)
        self._taken.add(name or "")
        return name

    def symbol(self, node: Tensor, value: Array) -> Symbol:
        """A node whose .data changed between two uses gets a symbol for each value."""
        earlier = self._symbols.setdefault(self.labels.get(node, node), {})
        if id(value) in earlier:
            return earlier[id(value)]
        if earlier and same_values((first := next(iter(earlier.values()))).value, value):
            return first
        name = self.labels.get(node)
        shape = self.rows.shape(node) if node.shape == np.shape(value) else None
        if name is None:  # a constant that a rule made
            identifier = self.identifiers.numbered("constant")
        elif earlier:
            name = identifier = self.identifiers.new(self._chosen[node])
        else:
            identifier = self._chosen[node]
        earlier[id(value)] = Symbol(name, value, identifier, shape)
        if self._is_spelled_out(node):
            self.spelled_out.add(earlier[id(value)])
        return earlier[id(value)]

    def _is_spelled_out(self, node: Tensor) -> bool:
        return self.is_anonymous(node) and node.size <= SPELLED_OUT

    def _name_the_count(self) -> Symbol:
        """Call the count of the rows n, and return the data whose rows it counts."""

        def unfitness(place: Axis) -> tuple[int, ...]:
            x, axis = place
            return x not in self.labels, self._is_spelled_out(x), x.requires_grad, axis, x.order

        count = self.rows.count
        leaves = [(x, axis) for x, axis in self.rows.axes if not x.op and x.shape[axis] == count]
        leaf, axis = min(leaves, key=unfitness)
        name = self.free_name("n", "N", "rows") or self.identifiers.numbered("n")
        count.symbol = Symbol(name, np.int64(count))
        data = self.symbol(leaf, leaf.value)
        source = f"{data.identifier}.shape[{axis}]" if axis else f"len({data.identifier})"
        count.symbol.identifier = str(int(count)) if data in self.spelled_out else source
        return data
