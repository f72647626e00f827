import numpy as np
import pytest

import tinygrad_edu as tg


@pytest.fixture(autouse=True)
def seeded():
    tg.seed(0)


@pytest.fixture
def heights():
    return np.array([5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0]), np.array([54, 75, 67, 65, 54, 59, 69])


@pytest.fixture
def xor():
    return np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


@pytest.fixture
def moons():
    def make(rows=100, noise=0.1, seed=0):
        random = np.random.default_rng(seed)
        y, angle = np.arange(rows) % 2, random.uniform(0, np.pi, rows)
        upper = np.column_stack([np.cos(angle), np.sin(angle)])
        X = np.where(y[:, None], [1, 0.5] - upper, upper)
        return X + random.normal(0, noise, X.shape), y

    return make


@pytest.fixture
def descend():
    """Fit with plain gradient descent."""

    def run(model, X, y, lr, epochs, momentum=0, **options):
        optimizer = tg.optim.SGD(model.parameters(), lr, momentum)
        return tg.fit(model, X, y, optimizer=optimizer, epochs=epochs, **options)

    return run


@pytest.fixture
def line():
    return tg.nn.Neuron(1, init="zeros")
