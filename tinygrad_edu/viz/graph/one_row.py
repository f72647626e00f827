"""Following one row of the data through a graph that was computed for all rows at once."""

import operator
from typing import Any

import numpy as np

from ...engine import Array, Parameter, Step, Tensor, fit_to_input
from ...symbolic.axis_labels import axis_labels
from ...symbolic.row_axes import Rows
from ..recording import Recording


class Row:
    """One row's view of a recorded pass."""

    def __init__(self, recording: Recording, row: int) -> None:
        if isinstance(row, bool) or not hasattr(row, "__index__"):
            raise TypeError(f"row is the number of one row, such as row=3, not {row!r}.")
        self.recording = recording
        rows = Rows(*recording.nodes)
        self.count = int(rows.count)
        if not self.count:
            raise ValueError(
                "row= follows one row of the data, but this graph has no rows of data. "
                "Leave row out, or pass the rows together in one tensor."
            )
        if not -self.count <= row < self.count:
            raise IndexError(
                f"There is no row {row}: the data has {self.count:,}. "
                f"Give a row from 0 to {self.count - 1}."
            )
        self.index = operator.index(row) % self.count

        self.axes: dict[Tensor, int] = {}  # for the nodes that have one entry for each row
        self.mixers: set[Tensor] = set()  # the nodes in which rows are combined
        self.mixed: set[Tensor] = set()  # those, and all that follow from them
        self.coupled = False  # whether one row's values depend on the other rows
        for node in recording.nodes:
            sizes = enumerate(node.shape)
            self._place(node, [k for k, n in sizes if (node, k) in rows.axes and n == self.count])
        self.shares = self._shares()

    def _place(self, node: Tensor, axes: list[int]) -> None:
        sources = self.recording.sources[node]
        with_rows = {position: x for position, x in sources.items() if x in self.axes}
        if with_rows:
            of_inputs, of_output = axis_labels(node)
            arriving = {of_inputs[i][self.axes[x]] for i, x in with_rows.items()}
            carried = [axis for axis, label in enumerate(of_output) if label in arriving]
            if len(arriving) > 1 or not carried:
                self.mixers.add(node)
            axes = carried or axes
        # A parameter is never data, nor is what comes from parameters alone.
        learned = not with_rows and (node.requires_grad if sources else isinstance(node, Parameter))
        if len(axes) == 1 and not learned:
            self.axes[node] = axes[0]
        if node in self.mixers or any(source in self.mixed for source in sources.values()):
            self.mixed.add(node)
            self.coupled = self.coupled or bool(axes)

    def view(self, node: Any, array: Array) -> Array:
        """The part of `array`, a value or a gradient of `node`, that belongs to the row."""
        return np.take(array, self.index, self.axes[node]) if node in self.axes else array

    def _shares(self) -> dict[Tensor, Array]:
        """What the row adds to the gradient of each node that all rows use."""
        shares: dict[Tensor, Array] = {}
        for (node, position), step in self.recording.steps.items():
            source = self.recording.sources[node][position]
            if source in self.axes or source in self.mixed or node in self.mixers:
                continue
            if node in self.axes or node in shares:
                share = self.pull_back(step, shares.get(node, step.upstream))
                shares[source] = shares.get(source, 0) + share
        return shares

    @np.errstate(all="ignore")
    def pull_back(self, step: Step, upstream: Array, *, guarded: bool = True) -> Array:
        """Run a step's rule with no gradient for the other rows."""
        node, inputs, out = step.node, list(step.node.input_values), step.node.output
        if node in self.axes and node not in self.mixers:
            axis = self.axes[node]
            chosen = np.arange(self.count) == self.index
            upstream = np.where(chosen.reshape(-1, *[1] * (node.ndim - axis - 1)), upstream, 0)
            # The other rows become copies of this one, so that a NaN in them cannot leak in.
            copies = np.full(self.count, self.index)
            out = np.take(out, copies, axis)
            for position, source in self.recording.sources[node].items():
                if source in self.axes:
                    inputs[position] = np.take(inputs[position], copies, self.axes[source])
        result = node.op.differentiate(step.position, upstream, out, inputs, node.options)
        if guarded and node.op.elementwise and np.isfinite(step.contribution).all():
            result = np.where(upstream == 0, 0, result)  # a `where` masked out any NaN here
        return fit_to_input(result, node, step.position)
