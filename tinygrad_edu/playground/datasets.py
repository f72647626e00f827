"""The data that the Net tab offers. "Show as Python" quotes these functions as they stand."""

from typing import NamedTuple

import numpy as np

from .. import data
from ..engine import Array


class Table(NamedTuple):
    x: Array  # (rows, inputs)
    y: Array  # a number for each row, or the position of its class in `classes`
    inputs: tuple[str, ...]
    target: str
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on how it was read


def moons() -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    y, angle = np.arange(200) % 2, random.uniform(0, np.pi, 200)
    upper = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.where(y[:, None], [1, 0.5] - upper, upper) + random.normal(0, 0.1, (200, 2)), y


def blobs() -> tuple[Array, Array]:
    y = np.arange(200) % 2
    return np.random.default_rng(0).normal(2.0 * y[:, None] - 1, 0.6, (200, 2)), y


def xor() -> tuple[Array, Array]:
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    return X + 0.05 * np.sign(X), 1 * (X[:, 0] * X[:, 1] < 0)


def ring() -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    y, angle = np.arange(200) % 2, random.uniform(0, 2 * np.pi, 200)
    radius = y + random.uniform(0, 0.7, 200)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def spirals() -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    y, radius = np.arange(240) % 3, random.uniform(0.1, 1, 240)
    angle = 5 * radius + 2 * np.pi * y / 3 + random.normal(0, 0.2, 240)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def wave() -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (60, 1))
    return X, np.sin(2 * X[:, 0]) + random.normal(0, 0.2, 60)


def heights() -> tuple[Array, Array]:
    height, weight = data.heights()
    return height[:, None], weight


DATASETS = {make.__name__: make for make in (moons, blobs, xor, ring, spirals, wave, heights)}
# How each extra input is written, from the names of the data's own. The first two need only x1.
EXTRAS = {
    "x1^2": "{}²",
    "sin(x1)": "sin {}",
    "x2^2": "{1}²",
    "sin(x2)": "sin {1}",
    "x1*x2": "{}·{}",
}


def with_extras(X: Array, names: list[str]) -> Array:
    x1, x2 = X[:, 0], X[:, -1]
    extras = {"x1^2": x1**2, "x2^2": x2**2, "x1*x2": x1 * x2}
    extras |= {"sin(x1)": np.sin(x1), "sin(x2)": np.sin(x2)}
    return np.column_stack([X, *(extras[name] for name in names)])


def with_noise(X: Array, y: Array, share: float) -> tuple[Array, Array]:
    """Noise moves a target that is a number. In data with classes, it moves the points."""
    random = np.random.default_rng(1)
    if y.dtype.kind == "f":
        return X, y + random.normal(0, share * y.std(), y.shape)
    return X + random.normal(0, share * X.std(0), X.shape), y


def dataset(name: str, noise: float = 0) -> Table:
    x, y = with_noise(*DATASETS[name](), noise)
    if name == "heights":
        return Table(x, y, ("height (ft)",), "weight (kg)")
    if y.dtype.kind == "f":
        return Table(x, y, ("x",), "y")
    return Table(x, y, ("x₁", "x₂"), "class", tuple("ABC"[: y.max() + 1]))
