"""Whole calls beside a peer's: `python -m benchmarks.calls [derivatives rows fit commands]`.

`--scale` multiplies the size of each workload.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_moons
from sklearn.neural_network import MLPClassifier

import tinygrad_edu as tg

from .timing import race

random = np.random.default_rng(0)
# What an analyst would write in place of our two commands.
PEER_FIT = """
import sys, pandas as pd, statsmodels.formula.api as smf
model = smf.ols("y ~ a + b + c + town", pd.read_csv(sys.argv[1])).fit()
print(model.summary())
model.save(sys.argv[2], remove_data=False)
"""
PEER_PREDICT = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[2])
table.assign(prediction=pd.read_pickle(sys.argv[1]).predict(table)).to_csv(sys.argv[3], index=False)
"""


def derivatives(scale):
    def decay(xp, t):
        return lambda p: p[0] * xp.exp(-p[1] * t) + p[2]

    def loss(xp, X):
        return lambda w: (xp.tanh(X @ w) ** 2).mean() + (w**2).sum()

    t = np.linspace(0, 5, int(3000 * scale))
    X = random.normal(0, 0.1, (100, int(200 * scale)))
    tasks = [
        (f"jacobian, {len(t):,} by 3", decay, t, [2, 0.5, 1], tg.jacobian, torch.func.jacfwd),
        (f"hessian, {len(X.T)} inputs", loss, X, X[0], tg.hessian, torch.func.hessian),
    ]
    for title, make, data, at, ours, theirs in tasks:
        peer = theirs(make(torch, torch.tensor(data)))
        jobs = {
            "tinygrad_edu": ours(make(np, data)),
            "torch.func": lambda p, peer=peer: peer(torch.from_numpy(p)),
        }
        race(title, jobs, np.array(at, float))


def rows(scale):
    def gradient(x):
        sum((row**2).sum() for row in x).backward()
        return x.grad

    jobs = {
        "tinygrad_edu": lambda x: gradient(tg.Parameter(x)),
        "PyTorch": lambda x: gradient(torch.tensor(x, requires_grad=True)),
    }
    for count in (int(1_000 * scale), int(10_000 * scale)):
        race(f"for row in x, then backward, {count:,} rows", jobs, random.normal(size=(count, 50)))


def fit(scale):
    """The same net, starting weights, batches, rate and epochs. Each shuffles in its own way, so
    only the accuracy can be compared. Our time includes compiling."""

    def contestants(X, y, hidden, outputs, epochs, batch):
        def peer(**options):
            never = {"tol": 0, "n_iter_no_change": epochs, "alpha": 0, "random_state": 0}
            with warnings.catch_warnings(action="ignore"):
                return MLPClassifier(hidden, batch_size=batch, **never, **options).fit(X, y)

        untrained = peer(max_iter=1, learning_rate_init=1e-300)

        def ours():
            tg.seed(0)
            net = tg.nn.MLP([X.shape[1], *hidden, outputs])
            for layer, w, b in zip(net, untrained.coefs_, untrained.intercepts_, strict=True):
                layer.load_state_dict({"weight": w, "bias": b})
            adam = tg.optim.Adam(net.parameters(), 0.001)
            history = tg.fit(net, X, y, optimizer=adam, epochs=epochs, batch_size=batch)
            p = history.predict(X)
            return np.mean((p > 0.5 if outputs == 1 else p.argmax(1)) == y)

        return {"tinygrad_edu": ours, "scikit-learn": lambda: peer(max_iter=epochs).score(X, y)}

    width = int(16 * scale)
    moons = make_moons(200, noise=0.1, random_state=0)
    jobs = contestants(*moons, [width, width], 1, 2000, 200)
    race(f"fit, two moons, 2-{width}-{width}-1, 2,000 epochs", jobs, agreement=0.02)
    if not (folder := os.environ.get("TINYGRAD_EDU_DATA")):
        print("MNIST was not run: set TINYGRAD_EDU_DATA to the folder that holds mnist_5k.csv.gz")
        return
    table = np.loadtxt(Path(folder, "mnist_5k.csv.gz"), delimiter=",", dtype=int)
    width = int(100 * scale)
    jobs = contestants(table[:, :-1] / 255, table[:, -1], [width], 10, 10, 128)
    race(f"fit, 5,000 digits, 784-{width}-10, 10 epochs", jobs, agreement=0.02)


def commands(scale):
    def python(*arguments):
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    def ours(folder):
        table, model, out = (Path(folder, name) for name in ("in.csv", "m.safetensors", "out.csv"))
        python("-m", "tinygrad_edu", "fit", table, "--target", "y", "--save", model)
        python("-m", "tinygrad_edu", "predict", model, table, "--out", out)
        return pd.read_csv(out, nrows=100)["prediction"]

    def theirs(folder):
        table, model, out = (Path(folder, name) for name in ("in.csv", "m.pickle", "peer.csv"))
        python("-c", PEER_FIT, table, model)
        python("-c", PEER_PREDICT, model, table, out)
        return pd.read_csv(out, nrows=100)["prediction"]

    for count in (int(500 * scale), int(300_000 * scale)):
        table = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=[*"abc"])
        table["town"] = random.choice(["Oslo", "Lima", "Pune"], count)
        table["y"] = (table["a"] - 2 * table["b"] + random.normal(size=count)).round(3)
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "in.csv"), index=False)
            jobs = {"tinygrad_edu": ours, "statsmodels": theirs}
            race(f"the commands fit and predict, {count:,} rows", jobs, folder, rounds=3)


def main():
    parts = {part.__name__: part for part in (derivatives, rows, fit, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1.0)
    asked = parser.parse_args()
    for name in asked.parts:
        parts[name](asked.scale)


if __name__ == "__main__":
    main()
