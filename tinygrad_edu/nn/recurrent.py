"""Layers that read a sequence one step at a time, and carry a state from each step to the next.

Each is a plain loop. The same weights take part in every step, so the backward pass adds up a
gradient from each: that is all there is to "backpropagation through time".

`.named` changes no number. It gives a step its name in pictures and derivations.
"""

from typing import Any

import numpy as np

from ..engine import Numeric, Tensor, as_tensor, ops
from ..engine.ops.axes import as_index
from .init import Initialiser
from .module import Module, as_input, wrong_shape

State = tuple[Tensor, ...]  # the first of them is the step's output, h


class _Recurrent(Module):
    gates = 1  # the blocks of n_hidden columns that lie side by side in each weight
    state_names: tuple[str, ...] = ("h",)

    def __init__(self, n_in: int, n_hidden: int, **options: Any) -> None:
        """The options are those of `Linear`."""
        first, width = Initialiser(None, options), self.gates * n_hidden
        self.weight_input = first.weight((n_in, width), "weight_input")
        self.weight_hidden = first.weight((n_hidden, width), "weight_hidden")
        self.bias = first.bias((width,))
        self._finish_parameters(first)

    def _finish_parameters(self, first: Initialiser) -> None:
        """Whatever is particular to one kind of layer."""

    def step(self, from_input: Tensor, state: State) -> State:
        """The next state. `from_input` is this step's x @ weight_input + bias."""
        raise NotImplementedError

    def forward(self, x: Numeric, *, state: Numeric = None, lengths: Numeric = None) -> Numeric:
        """From (rows, time, n_in) to the outputs, (rows, time, n_hidden), and the last state.

        With `lengths`, each row stops after its own number of steps, and its outputs are then 0.
        """
        x = as_input(x, self.weight_input)
        n_in = self.weight_input.shape[0]
        if x.ndim != 3 or x.shape[2] != n_in or not x.shape[1]:
            remedy = "For one sequence, pass x[None]; for one number at each step, x[..., None]."
            raise wrong_shape(self, f"(rows, time, {n_in}), with at least one step", x, remedy)
        state = self._first_state(state, rows=len(x))
        running = None if lengths is None else _running(lengths, *x.shape[:2])
        if running is not None:
            x = ops.where(running, x, 0)  # so that the padding may be anything, even NaN

        outputs = []
        for t in range(x.shape[1]):
            from_input = x[:, t] @ self.weight_input
            new = self.step(from_input if self.bias is None else from_input + self.bias, state)
            if running is not None:
                new = tuple(ops.where(running[:, t], a, b) for a, b in zip(new, state, strict=True))
            state = new
            outputs.append(state[0])

        stacked = ops.stack(outputs, axis=1)
        if running is not None:
            stacked = ops.where(running, stacked, 0)
        return stacked, state if len(state) > 1 else state[0]

    def _first_state(self, given: Numeric, rows: int) -> State:
        shape, count = (rows, self.weight_hidden.shape[0]), len(self.state_names)
        if given is None:
            zeros = np.zeros(shape, self.weight_hidden.dtype)
            return tuple(Tensor(zeros, name=f"{x}0") for x in self.state_names)
        parts = given if count > 1 and isinstance(given, tuple | list) else [given]
        state = tuple(as_input(as_tensor(part), self.weight_hidden) for part in parts)
        if [part.shape for part in state] != [shape] * count:
            raise ValueError(
                f"The state should have shape {' and '.join([str(shape)] * count)}, "
                f"but has {' and '.join(str(part.shape) for part in state)}. Pass the last state "
                "of an earlier call on as many rows, or None."
            )
        return state

    def _each_gate(self, z: Tensor) -> list[Tensor]:
        n = z.shape[1] // self.gates
        return [z[:, gate * n : (gate + 1) * n] for gate in range(self.gates)]


class RNN(_Recurrent):
    """h = tanh(x @ weight_input + h @ weight_hidden + bias), at each step."""

    def step(self, from_input: Tensor, state: State) -> State:
        (h,) = state
        return (ops.tanh(from_input + h @ self.weight_hidden).named("h"),)


class LSTM(_Recurrent):
    """Its state is a pair (h, c). The cell c is only scaled and added to, so it can carry a memory
    forward, and a gradient back, over many steps."""

    gates = 4
    state_names = ("h", "c")

    def _finish_parameters(self, first: Initialiser) -> None:
        # Each cell starts as a running average, over 4 to 55 steps: it writes what it forgets.
        if self.bias is not None:
            write, forget, _, _ = self.bias.data.reshape(4, -1)
            forget[:] = np.linspace(1, 4, len(forget))
            write[:] = -forget

    def step(self, from_input: Tensor, state: State) -> State:
        h, c = state
        write, forget, candidate, read = self._each_gate(from_input + h @ self.weight_hidden)
        forget = ops.sigmoid(forget).named("forget gate")
        write = ops.sigmoid(write).named("input gate")
        candidate = ops.tanh(candidate).named("candidate")
        read = ops.sigmoid(read).named("output gate")
        c = (forget * c + write * candidate).named("cell")
        return (read * ops.tanh(c)).named("h"), c


class GRU(_Recurrent):
    """A lighter LSTM: one gate chooses between keeping h and taking a new candidate."""

    gates = 3

    def _finish_parameters(self, first: Initialiser) -> None:
        # The reset gate scales this bias, so it cannot be merged with the other.
        self.bias_hidden = first.bias(self.weight_hidden.shape[:1], "bias_hidden")

    def step(self, from_input: Tensor, state: State) -> State:
        (h,) = state
        reset_x, keep_x, candidate_x = self._each_gate(from_input)
        reset_h, keep_h, candidate_h = self._each_gate(h @ self.weight_hidden)
        if self.bias_hidden is not None:
            candidate_h = candidate_h + self.bias_hidden
        reset = ops.sigmoid(reset_x + reset_h).named("reset gate")
        keep = ops.sigmoid(keep_x + keep_h).named("update gate")
        candidate = ops.tanh(candidate_x + reset * candidate_h).named("candidate")
        return ((keep * h + (1 - keep) * candidate).named("h"),)


def _running(given: Numeric, rows: int, time: int) -> Numeric:
    """Shape (rows, time, 1): true at the steps that are part of each row's sequence."""
    lengths = as_tensor(given)
    if lengths.shape != (rows,):
        raise ValueError(f"lengths has shape {lengths.shape}. Give one for each row: ({rows},).")
    message = f"A length is {{:g}}, but lengths are whole numbers of steps, from 0 to {time}."
    return as_index(lengths, time + 1, message)[:, None, None] > np.arange(time)[:, None]
