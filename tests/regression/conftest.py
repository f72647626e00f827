import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tinygrad_edu.cli import main
from tinygrad_edu.regression.solver.problem import Problem


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def houses(rng):
    """A table with a column of each common kind, a number to predict, and two sets of classes."""
    n = 120
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, n).round(1),
            "town": rng.choice(["Ely", "Ayr", "Rye"], n),
            "garden": rng.random(n) < 0.5,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    signal = table["area"] / 50 + (table["town"] == "Ely") + 0.5 * table["garden"]
    table["price"] = (100 * signal + rng.normal(0, 20, n)).round(2)
    table["quick"] = np.where(signal + rng.logistic(size=n) > 3, "yes", "no")
    table["band"] = np.array(["a", "b", "c"])[np.digitize(signal + rng.logistic(size=n), [2, 4])]
    return table


@pytest.fixture
def X(houses):
    return houses[["area", "town", "garden", "sold"]]


@pytest.fixture
def hessians(monkeypatch):
    """The weights at which the solver has formed a Hessian."""
    places, at = [], Problem.at

    def counted(problem, weights, with_hessian=True):
        places.extend([weights] * with_hessian)
        return at(problem, weights, with_hessian=with_hessian)

    monkeypatch.setattr(Problem, "at", counted)
    return places


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `tinygrad-edu` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: Outcome(main([str(word) for word in words]), *capsys.readouterr())
