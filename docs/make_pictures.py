"""Draw the pictures in docs/images again: python docs/make_pictures.py"""

from pathlib import Path

import numpy as np

import tinygrad_edu as tg

IMAGES = Path(__file__).parent / "images"


def height_regression():
    height = tg.Tensor([5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0], name="height")
    weight = tg.Tensor([54, 75, 67, 65, 54, 59, 69], name="weight")
    m, c = tg.Parameter(10, name="m"), tg.Parameter(1, name="c")
    pred = (m * height + c).named("pred")
    loss = ((pred - weight) ** 2).mean()

    tg.draw(loss, IMAGES / "height.svg")
    tg.draw(loss, IMAGES / "height-row.svg", row=3)
    tg.draw(tg.gradients(loss, [m])[0], IMAGES / "height-gradient.svg")


def nets():
    tg.seed(0)
    neuron = tg.nn.Neuron(3, "sigmoid")
    tg.draw(neuron, IMAGES / "neuron.svg", input_names=["age", "fare", "class"])

    net = tg.nn.MLP([2, 16, 4, 1], activation="tanh")
    tg.draw(net, IMAGES / "net.svg")
    x = np.random.default_rng(0).normal(size=(100, 2))
    tg.draw(tg.nn.mse(net(x), x[:, 0] * x[:, 1]), IMAGES / "net-folded.svg", depth=1)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    height_regression()
    nets()
