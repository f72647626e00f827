"""Saving a state_dict or a fitted estimator, as safetensors: opening the file runs no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from .engine import Array, Tensor
from .files import PathLike, write_whole
from .nn import Module
from .nn.state import StateDict
from .optim import Optimizer

FORMAT = "tinygrad_edu"
VERSION = 2


def save(obj: Any, path: PathLike) -> None:
    """Write a fitted estimator, or a `state_dict()`. A failure leaves `path` as it was."""
    if isinstance(obj, Module | Optimizer):
        it = "model" if isinstance(obj, Module) else "optimizer"
        raise TypeError(
            f"Code cannot be saved, only numbers: tg.save({it}.state_dict(), path). To get them "
            f"back, build the {it} and call {it}.load_state_dict(tg.load(path))."
        )
    if isinstance(obj, Mapping):
        kind, arrays = "state_dict", {name: _checked(name, value) for name, value in obj.items()}
        description: dict[str, Any] = {"order": list(arrays)}
        if isinstance(obj, StateDict):
            description |= {"layout": obj.layout, "in_eval": obj.in_eval}
    else:
        from .regression.saved_form import to_record  # here, since it loads pandas

        kind, (description, arrays) = "estimator", to_record(obj)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(description, allow_nan=False)
    metadata = {"format": FORMAT, "version": str(VERSION), "kind": kind, "description": text}
    metadata["sha256"] = _digest(metadata, arrays)
    write_whole(path, safetensors.numpy.save(arrays, metadata))


def load(path: PathLike) -> Any:
    """The estimator, or the state_dict, that `save` wrote."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the name of the saved model.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError:
        raise ValueError(
            f"{path} is not a saved model, or has been cut short. Use a file that tg.save wrote."
        ) from None

    try:
        if metadata["sha256"] != _digest(metadata, arrays):
            raise ValueError("its checksum is wrong")
        description = json.loads(metadata["description"])
        if metadata["kind"] == "state_dict":
            state = StateDict({name: arrays[name] for name in description["order"]})
            state.layout, state.in_eval = description.get("layout"), description.get("in_eval", ())
            return state
        from .regression.saved_form import from_record, from_version_1

        if metadata["version"] == "1":
            description = from_version_1(description)
        return from_record(description, arrays)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged ({error}). Get a fresh copy, or save it again."
        ) from None


def _check_format(path: PathLike, metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != FORMAT or not metadata.get("version", "").isdecimal():
        raise ValueError(
            f"{path} is a safetensors file that tg.save did not write. To read its arrays, use "
            "safetensors.numpy.load_file."
        )
    if int(metadata["version"]) > VERSION:
        raise ValueError(
            f"{path} is in format version {metadata['version']}, from a newer release; this one "
            f"reads up to version {VERSION}. Upgrade tinygrad_edu."
        )


def _checked(name: Any, value: Any) -> Array:
    array = np.asarray(value.value if isinstance(value, Tensor) else value)
    if not isinstance(name, str) or name == "__metadata__":
        raise TypeError(f"{name!r} cannot name an array in a saved file. Rename it, with text.")
    if array.dtype.kind not in "fiub" or array.itemsize > 8:
        raise TypeError(
            f"Only arrays of real numbers can be saved, but {name!r} holds "
            f"{type(value).__name__} ({array.dtype}). Save each state_dict() by itself."
        )
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _digest(metadata: Mapping[str, str], arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(metadata["description"].encode())
    if metadata["version"] != "1":  # the same bytes are other numbers in another type or shape
        layout = [[name, x.dtype.name, x.shape] for name, x in sorted(arrays.items())]
        digest.update(json.dumps([metadata["version"], metadata["kind"], layout]).encode())
    for _, array in sorted(arrays.items()):
        digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()
