"""`tinygrad-edu demo`: two neurons trained by backprop, and their pictures."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import data, nn, optim
from ..engine import Parameter, Tensor
from ..viz import draw
from ..viz.explorer import explore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "the folder for the pictures and the explorer (default: %(default)s)"
    parser.add_argument("--out", type=Path, default="demo-output", metavar="DIR", help=meaning)


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.out
    if folder.exists() and not folder.is_dir():
        raise OSError(f"{folder} is a file. Give --out the name of a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    height_loss = _height_and_weight()
    neuron, titanic_loss = _titanic()

    print("\nPictures, to open in a browser:")
    for name, picture in {
        "height": draw(height_loss),
        "titanic": draw(titanic_loss),
        "titanic-neuron": draw(neuron),
    }.items():
        picture.save(folder / f"{name}.svg")
        print(f"  {folder / name}.svg")

    page = folder / "explorer.html"
    explore(height_loss, page)
    print("To step through backpropagation yourself, open this in a browser and press →:")
    print(f"  {page.resolve().as_uri()}")


def descend(loss: Callable[[], Tensor], params: list[Parameter], lr: float, epochs: int) -> None:
    optimizer = optim.SGD(params, lr)
    for _ in range(epochs):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def fit_line(x: Any, y: Any, lr: float) -> tuple[float, float, Tensor]:
    """The slope, intercept and loss after 1,000 epochs from m = c = 0."""
    height, weight = Tensor(x, name="height"), Tensor(y, name="weight")
    m, c = Parameter(0, name="m"), Parameter(0, name="c")

    def loss() -> Tensor:
        return nn.mse((m * height + c).named("pred"), weight)  # type: ignore[no-any-return]

    descend(loss, [m, c], lr, epochs=1000)
    return m.item(), c.item(), loss()


def _height_and_weight() -> Tensor:
    height, weight = data.heights()
    print("1. Weight from height: one neuron, m·height + c, on 7 people, for 1,000 epochs")

    m, c, raw_loss = fit_line(height, weight, lr=0.0001)
    print("   Raw heights, rate 0.0001, as in the well-known tutorial:")
    print(f"     m = {m:.12f}, c = {c:.12f}")
    print(f"     loss {raw_loss:.3f}; at height 6.0 it predicts {6 * m + c:.4f}")

    centre, spread = height.mean(), height.std()
    slope, level, best_loss = fit_line((height - centre) / spread, weight, lr=0.1)
    m, c = slope / spread, level - slope * centre / spread
    print("   Standardised heights, rate 0.1, turned back into the original units:")
    print(f"     m = {m:.7f}, c = {c:.7f}")
    print(f"     loss {best_loss:.3f}; at height 6.0 it predicts {6 * m + c:.2f}")

    print(
        f"   The first run has not converged: its loss is {raw_loss.item() / best_loss.item():.1f}"
        " times the optimum. All the heights\n"
        f"   are near {centre:.1f}, so raising m does almost what raising c does, and the loss is"
        " a long,\n   narrow valley that descent only crawls along. Standardising makes it a round"
        " bowl."
    )
    return raw_loss


def _titanic() -> tuple[nn.Neuron, Tensor]:
    features, outcomes = data.titanic()
    people, survived = Tensor(features, name="people"), Tensor(outcomes, name="survived")
    neuron = nn.Neuron(len(data.TITANIC_FEATURES), "sigmoid", init="zeros")

    def loss() -> Tensor:
        return nn.binary_cross_entropy(neuron(people).named("p"), survived)  # type: ignore[no-any-return]

    descend(loss, neuron.parameters(), lr=4, epochs=1500)
    print(f"\n2. Who survived the Titanic: one sigmoid neuron, on {len(people):,} people")
    print("   (data: Dawson, 1995). Each weight compares with a woman in first class.")
    print(f"     bias  {neuron.bias:7.4f}   her chance is {neuron.bias.sigmoid():.0%}")
    for name, weight in zip(data.TITANIC_FEATURES, neuron.weight.data, strict=True):
        print(f"     {name:5} {weight:7.4f}   multiplies the odds by {np.exp(weight):.2f}")
    return neuron, loss()
