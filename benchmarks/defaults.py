"""Does `fit` train each of these with its defaults, on ten seeds? `python -m benchmarks.defaults`

Each figure is the final loss as a share of the baseline, which a net that learned nothing gets.
"""

from functools import partial

import numpy as np
from sklearn import datasets

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.playground.datasets import dataset

PICTURES, LABELS = tg.data.digits()
DIGITS = PICTURES.reshape(-1, 64)


class Variational(nn.Module):
    def __init__(self):
        self.encode, self.decode = nn.MLP([64, 64, 16]), nn.MLP([8, 64, 64])

    def forward(self, x):
        mean, log_variance = tg.split(self.encode(x), 2, axis=1)
        noise = tg.engine.generator().normal(size=mean.shape)
        return self.decode(mean + tg.exp(log_variance / 2) * noise), mean, log_variance


def variational_loss(outputs, x):
    rebuilt, mean, log_variance = outputs
    divergence = (mean**2 + tg.exp(log_variance) - log_variance - 1).sum(1).mean() / 2
    return nn.mse(rebuilt, x) + divergence / 640


def share(make, x, y, **options):
    history = tg.fit(make(), x, y, **options)
    return history.final_loss / (history.baseline or x.var(0).mean())


def main():
    spirals, (x, y) = dataset("spirals"), datasets.make_friedman1(500, 5, random_state=0)
    middles = [16, 2, 16], [32, 4, 32], [32, 8, 32], [64, 16, 64], [128, 12, 128]
    nets = {f"autoencoder {sizes}": ([64, *sizes, 64], DIGITS, DIGITS) for sizes in middles} | {
        "XOR": ([2, 8, 1], np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]),
        "moons": ([2, 16, 16, 1], *datasets.make_moons(200, noise=0.1, random_state=0)),
        "spirals": ([2, 32, 32, int(spirals.y.max()) + 1], spirals.x, spirals.y),
        "digits": ([64, 32, 10], DIGITS, LABELS),
        "digits, from 0 to 255": ([64, 32, 10], 255 * DIGITS, LABELS),
        "regression": ([5, 32, 32, 1], x, y),
    }
    jobs = {name: partial(share, partial(nn.MLP, net[0]), *net[1:]) for name, net in nets.items()}
    jobs["VAE"] = partial(share, Variational, DIGITS, DIGITS, loss=variational_loss)
    for name, job in jobs.items():
        shares = []
        for seed in range(10):
            tg.seed(seed)
            shares.append(job())
        print(f"{name:28} median {np.median(shares):.3f}, worst {max(shares):.3f}", flush=True)


if __name__ == "__main__":
    main()
