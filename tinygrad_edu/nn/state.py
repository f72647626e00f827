"""A module's state, by path: checking that it fits, and laying it out as PyTorch does.

You can skip this file. The layers' modules import it, so it knows the layers by their names.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..engine import Array, Shape

Arrays = Mapping[str, Array]


class StateDict(dict[str, Array]):
    """A dict of arrays that also remembers two things. `tg.save` keeps both."""

    layout: str | None = None
    in_eval: Sequence[str] = ()  # the paths of the modules that were in eval mode


def misfits(state: Arrays, shapes: Mapping[str, Shape]) -> str:
    """The first few ways in which `state` fails to have just these names and shapes, if any."""
    problems = [f"{path!r} is missing" for path in shapes if path not in state]
    for path, value in state.items():
        if path not in shapes:
            problems.append(f"{path!r} has no place in it")
        elif value.shape != shapes[path]:
            hint = ", so it fits only when transposed" if value.T.shape == shapes[path] else ""
            problems.append(f"{path!r} has shape {value.shape}, not {shapes[path]}{hint}")
    return "; ".join(problems[:5])


def to_torch(state: Arrays, modules: dict[str, Any]) -> dict[str, Array]:
    """Each module renames its own part of the state, after the modules inside it have."""
    for path, module in reversed(modules.items()):
        prefix = f"{path}." if path else ""
        own = {name.removeprefix(prefix): x for name, x in state.items() if name.startswith(prefix)}
        others = {name: x for name, x in state.items() if not name.startswith(prefix)}
        state = {prefix + name: x for name, x in _as_in_torch(module, own).items()} | others
    return dict(state)


def _as_in_torch(module: Any, own: dict[str, Array]) -> dict[str, Array]:
    if _is_a(module, "Linear", "Neuron"):  # to PyTorch, a neuron is a Linear with one output
        for name in own.keys() & {"weight", "bias"}:
            own[name] = np.array(own[name].T, ndmin=2 if name == "weight" else 1, order="C")
    elif _is_a(module, "BatchNorm"):
        own["num_batches_tracked"] = np.array(0)
    elif _is_a(module, "_Recurrent"):
        own["weight_ih_l0"] = own.pop("weight_input").T.copy()
        own["weight_hh_l0"] = own.pop("weight_hidden").T.copy()
        if "bias" in own:
            own["bias_ih_l0"] = bias = own.pop("bias")
            apart = own.pop("bias_hidden", bias[:0])  # a GRU's, for its last gate
            own["bias_hh_l0"] = np.pad(apart, (len(bias) - len(apart), 0))
    elif _is_a(module, "SelfAttention"):
        for name in ("weight", "bias") if "output.bias" in own else ("weight",):
            parts = [own.pop(f"{part}.{name}") for part in ("query", "key", "value")]
            own[f"in_proj_{name}"] = np.concatenate(parts)
            own[f"out_proj.{name}"] = own.pop(f"output.{name}")
    elif _is_a(module, "Sequential"):  # in which a layer's activation takes a place of its own
        two = [_is_a(x, "Linear", "Neuron", "_Convolution") and x.activation for x in module]
        place = [str(n) for n in accumulate((2 if x else 1 for x in two), initial=0)]
        return {re.sub(r"^layers\.(\d+)", lambda m: place[int(m[1])], k): x for k, x in own.items()}
    return own


def from_torch(state: Arrays, like: Arrays, modules: dict[str, Any]) -> dict[str, Array]:
    """The reverse. To see where each number belongs, run `to_torch` on the numbers' positions."""
    starts = list(accumulate((x.size for x in like.values()), initial=1))  # 0 is for no place
    positions = {
        path: start + np.arange(x.size).reshape(x.shape)
        for start, (path, x) in zip(starts, like.items(), strict=False)
    }
    places, numbers = to_torch(positions, modules), np.zeros(starts[-1])
    for name, place in places.items():
        if name.endswith("bias_hh_l0"):  # where we have one bias for its two, they add up
            place = np.where(place, place, places.get(name.replace("_hh_", "_ih_"), 0))
        numbers[place] += state[name]
    return {path: numbers[positions[path]].astype(x.dtype) for path, x in like.items()}


def _is_a(module: Any, *kinds: str) -> bool:
    ours = [kind for kind in type(module).__mro__ if kind.__module__.startswith(f"{__package__}.")]
    return any(kind.__name__ in kinds for kind in ours)
