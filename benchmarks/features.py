"""The features that no peer has, on a small input and on one ten times as large.

    python -m benchmarks.features [part of a name ...]

What counts here is the growth: a time should grow no faster than its input. Each is the better of
two runs, so imports are left out, except in the commands.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tinygrad_edu as tg
from tinygrad_edu import nn

from .timing import seconds

random = np.random.default_rng(0)


def chain(steps):
    w = h = tg.Value(0.5, "w")
    for _ in range(steps):
        h = tg.tanh(h * w + 1)
    return h, w


def row_loop(rows):
    x = tg.Parameter(random.normal(size=(rows, 50)))
    return tg.gradients(sum((row**2).sum() for row in x), x)


def recurrent_step(length):
    tg.seed(0)
    net = nn.Sequential(nn.Embedding(27, 32), nn.LSTM(32, 32), lambda result: result[0][:, -1])
    adam = tg.optim.Adam(net.parameters())
    step = tg.jit_step(lambda x: (net(x) ** 2).mean(), adam, backend="native")
    step.run(random.integers(27, size=(32, length)), steps=100)


@cache
def table(rows):
    X = pd.DataFrame(random.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    return X, X.a * X.b + X.a + random.logistic(size=rows) / 4 > 0


@cache
def history(rows):
    return tg.fit(nn.MLP([2, 16, 16, 1]), *table(rows), epochs=10)


@cache
def model(rows):
    return tg.LogisticRegression().fit(*table(rows))


def shown(figure):
    figure.figure.savefig("plot.png")
    plt.close("all")


def saved_and_loaded(width):
    net = nn.MLP([100, width, 100])
    tg.save(net.state_dict(), "net.safetensors")
    net.load_state_dict(tg.load("net.safetensors"))


def command(*arguments):
    line = [sys.executable, "-m", "tinygrad_edu", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def fit_command(rows, *options):
    if not Path(f"{rows}.csv").exists():
        X, y = table(rows)
        X.assign(y=y).to_csv(f"{rows}.csv", index=False)
    command("fit", f"{rows}.csv", "--target", "y", *options)


def square(x):
    return (tg.tanh(x) ** 2).sum()


# Each takes a size. The number beside it is the small one.
FEATURES = {
    "gradients, of a loop over rows": (300, row_loop),
    "jit_step, 100 steps of an LSTM of this length": (20, recurrent_step),
    "jvp, inputs": (10**5, lambda n: tg.jvp(square, (np.ones(n),), (np.ones(n),))),
    "gradcheck, inputs": (100, lambda n: tg.gradcheck(square, random.normal(size=n))),
    "explain, steps of a chain": (300, lambda n: str(tg.explain(*chain(n)))),
    "mark, steps of a chain": (30, lambda n: str(tg.mark(chain(n)[0], {"w": 1}))),
    "explore, steps of a chain": (30, lambda n: tg.explore(chain(n)[0], "page.html")),
    "summary, layers": (10, lambda n: str(tg.summary(nn.MLP([8] * n), example=np.ones((4, 8))))),
    "draw, layers": (10, lambda n: tg.draw(nn.MLP([8] * n), "net.svg", example=np.ones((4, 8)))),
    "save and load, hidden units": (1000, saved_and_loaded),
    "fit, rows": (5000, history.__wrapped__),
    "diagnose, rows": (5000, lambda n: str(tg.diagnose(history.__wrapped__(n)))),
    "explore a run, rows": (5000, lambda n: tg.explore(history(n), "page.html")),
    "plot_boundary, rows": (5000, lambda n: shown(tg.plot_boundary(history(n)))),
    "plot_activations, rows": (5000, lambda n: shown(tg.plot_activations(history(n)))),
    "plot_roc, rows": (10**5, lambda n: shown(tg.plot_roc(model(n), *table(n)))),
    "predict_interval, rows": (10**5, lambda n: model(n).predict_interval(table(n)[0])),
    "influence, rows": (10**5, lambda n: model(n).influence(*table(n))),
    "MLPClassifier, rows": (2000, lambda n: tg.MLPClassifier().fit(*table(n))),
    "the command draw, terms": (5, lambda n: command("draw", "+".join(["w*w"] * n), "w=2")),
    "the command fit --report, rows": (20_000, lambda n: fit_command(n, "--report", "page.html")),
}


def main():
    print("| Feature | Size | Seconds | At ten times the size |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, (size, job) in FEATURES.items():
            if not sys.argv[1:] or any(part in name for part in sys.argv[1:]):
                small, large = (min(seconds(job, n), seconds(job, n)) for n in (size, 10 * size))
                print(f"| {name} | {size:,} | {small:.2g} | {large:.2g} |", flush=True)


if __name__ == "__main__":
    main()
