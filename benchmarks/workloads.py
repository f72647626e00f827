"""The four problems. Each is one full training step of a ReLU net, with mean squared error."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tinygrad_edu import data


@dataclass
class Workload:
    name: str
    x: np.ndarray
    y: np.ndarray
    params: list  # weight, bias, weight, bias, ...
    lr: float


def _net(name, sizes, rows, dtype):
    rng = np.random.default_rng(0)
    params = []
    for n_in, n_out in pairwise(sizes):
        params += [rng.normal(0, n_in**-0.5, (n_in, n_out)), rng.normal(0, 0.1, n_out)]
    x, y = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    return Workload(
        name, x.astype(dtype), y.astype(dtype), [p.astype(dtype) for p in params], 0.001
    )


WORKLOADS = [
    Workload("neuron", *data.heights(), [np.float64(0), np.float64(0)], 0.0001),
    _net("small", [2, 16, 16, 1], 100, np.float64),
    _net("wide", [784, 256, 10], 128, np.float32),
    _net("scalar", [2, 16, 16, 1], 100, np.float64),
]


def resized(work, width, rows):
    """With other hidden layers, or other rows. The neuron's are then made up."""
    if not (width or rows):
        return work
    rows = rows or len(work.x)
    if work.name == "neuron":
        return Workload(
            work.name, *np.random.default_rng(0).normal(size=(2, rows)), work.params, work.lr
        )
    *hidden, last = (len(bias) for bias in work.params[1::2])
    sizes = [work.x.shape[1], *(width or n for n in hidden), last]
    return _net(work.name, sizes, rows, work.x.dtype)
