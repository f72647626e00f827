"""Is the advice of `diagnose` any good? `python -m benchmarks.advice [--set 3] [--runs 200]`

Half of the runs are healthy: they have sound settings, and end within a tenth of the baseline of
what a long run of Adam gets from the same net. Sound settings do not always get that far, so the
warnings are also counted over all runs with no planted fault.

The other half have one fault planted. A fault counts only if it did harm: the loss is a fifth of
the baseline above that of its sound twin. The first advice is then followed for a full run, and
helps if that wins back a third of the harm.

Sets 1 and 2 were used to tune `diagnose`. Set 3 has other data, nets and seeds, and was not.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import datasets

import tinygrad_edu as tg
from tinygrad_edu import nn, optim


def standard(x):
    return (x - x.mean(0)) / x.std(0)


def wave(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (150, 1))
    return x, standard(np.sin(2 * x[:, 0]) + random.normal(0, 0.15, 150))


def quadrants(seed):
    x = np.random.default_rng(seed).normal(size=(200, 2))
    return x, 1 * (x[:, 0] * x[:, 1] > 0)


def digits(_):
    pictures, labels = tg.data.digits()
    return pictures[:600].reshape(600, -1), labels[:600]


def standardised(make, target=False):
    def data(seed):
        x, y = make(seed)
        return standard(x), standard(y) if target else y

    return data


# For each set: the problems, the hidden layers and activations, and sound optimisers.
SETS = {
    1: (
        {
            "moons": lambda seed: datasets.make_moons(200, noise=0.2, random_state=seed),
            "wave": wave,
            "quadrants": quadrants,
            "digits": digits,
        },
        [([16, 16], "relu"), ([24], "tanh"), ([12, 12], "tanh")],
        [("Adam", 0.01), ("Momentum", 0.05), ("SGD", 0.2), ("RMSprop", 0.005)],
    ),
    2: (
        {
            "circles": standardised(
                lambda seed: datasets.make_circles(240, noise=0.12, factor=0.5, random_state=seed)
            ),
            "friedman": standardised(
                lambda seed: datasets.make_friedman1(300, 5, noise=1, random_state=seed), True
            ),
            "wine": standardised(lambda _: datasets.load_wine(return_X_y=True)),
            "tumours": standardised(lambda _: datasets.load_breast_cancer(return_X_y=True)),
            "clusters": standardised(
                lambda seed: datasets.make_classification(
                    400, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=seed
                )
            ),
        },
        [([32], "relu"), ([20, 10], "leaky_relu"), ([16, 16, 16], "tanh"), ([24, 24], "gelu")],
        [("Adam", 0.005), ("AdamW", 0.02), ("Momentum", 0.03), ("SGD", 0.1)],
    ),
    3: (
        {
            "iris": standardised(lambda _: datasets.load_iris(return_X_y=True)),
            "shells": lambda seed: datasets.make_gaussian_quantiles(
                n_samples=300, random_state=seed
            ),
            "impedance": standardised(
                lambda seed: datasets.make_friedman3(350, noise=0.05, random_state=seed), True
            ),
            "roll": standardised(
                lambda seed: datasets.make_swiss_roll(250, noise=0.3, random_state=seed), True
            ),
            "parity": lambda seed: (digits(seed)[0][:400], digits(seed)[1][:400] % 2),
        },
        [([20], "relu"), ([14, 14], "gelu"), ([30, 10], "tanh"), ([12, 12, 12], "leaky_relu")],
        [("Adam", 0.02), ("RMSprop", 0.003), ("Momentum", 0.02), ("SGD", 0.08)],
    ),
}
OPTIMIZERS = {"Momentum": partial(optim.SGD, momentum=0.9)}


@dataclass
class Setting:
    x: np.ndarray
    y: np.ndarray
    hidden: list
    activation: str | None
    optimizer: str
    rate: float
    batch_size: int
    steps: int
    validation: float | None
    seed: int
    init: object = None

    def run(self):
        """The history, and its loss as a share of the baseline, which no change of units moves."""
        tg.seed(self.seed)
        outputs = 1 if self.y.dtype.kind == "f" or self.y.max() == 1 else self.y.max() + 1
        net = nn.MLP([self.x.shape[1], *self.hidden, int(outputs)], self.activation, init=self.init)
        make = OPTIMIZERS.get(self.optimizer) or getattr(optim, self.optimizer)
        epochs = max(1, self.steps * self.batch_size // len(self.x))
        try:
            history = tg.fit(
                net, self.x, self.y, optimizer=make(net.parameters(), self.rate), epochs=epochs,
                batch_size=self.batch_size, validation=self.validation,
                patience=self.validation and epochs,
            )  # fmt: skip
        except tg.DivergenceError as error:
            return error.history, np.inf
        return history, history.final_loss / history.baseline


def spread(size):
    return lambda shape: np.random.default_rng(shape).normal(0, size, shape)


FAULTS = {
    "high rate": lambda s, pick: replace(s, rate=s.rate * pick([30, 100, 1000])),
    "low rate": lambda s, pick: replace(s, rate=s.rate / pick([30, 100, 1000])),
    "few steps": lambda s, pick: replace(s, steps=pick([5, 12, 25])),
    "raw inputs": lambda s, pick: replace(s, x=s.x * pick([0.001, 100, 1000]) + pick([0, 300])),
    "first weights": lambda s, pick: replace(s, init=pick(["zeros", spread(5), spread(0.001)])),
    "deep sigmoids": lambda s, pick: replace(s, hidden=[16] * pick([4, 6]), activation="sigmoid"),
    "no activation": lambda s, pick: replace(s, activation=None),
    "no hidden layer": lambda s, pick: replace(s, hidden=[]),
}
OPPOSITES = {"high rate": "raise", "low rate": "lower", "few steps": "lower"}


def followed(setting, diagnosis):
    """What the first advice says, and the setting that follows it."""
    remedy, first = diagnosis.remedy, diagnosis.findings[0]
    if remedy is None:
        if "Add an activation" in first.advice:
            return "activation", replace(setting, activation="relu")
        if "hidden layers of 24 ReLUs" in first.advice:
            changes = {"hidden": [24, 24], "activation": "relu", "optimizer": "Adam", "rate": 0.02}
            return "other net", replace(setting, init=None, **changes)
        return "nothing helped", setting
    setting, old_rate = replace(setting, rate=remedy.rate), setting.rate
    if remedy.change == "scale":
        varies = np.ptp(setting.x, axis=0) > 0
        x = (setting.x - setting.x.mean(0)) / np.where(varies, setting.x.std(0), 1)
        return "scale", replace(setting, x=x)
    if remedy.change == "rate":
        return "raise" if remedy.rate > old_rate else "lower", setting
    changes = {
        "steps": {"steps": max(2 * setting.steps, setting.steps + remedy.steps)},
        "adam": {"optimizer": "Adam"},
        "weights": {"init": "he"},
    }
    return remedy.change, replace(setting, **changes[remedy.change])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--set", type=int, choices=SETS, default=3)
    parser.add_argument("--runs", type=int, default=200)
    asked = parser.parse_args()
    (problems, nets, optimizers), random = SETS[asked.set], np.random.default_rng(asked.set)
    counts, times = Counter(), []

    def pick(options):
        return options[random.integers(len(options))]

    def diagnosed(history):
        start = time.perf_counter()
        diagnosis = tg.diagnose(history)
        times.append(time.perf_counter() - start)
        return diagnosis

    while counts["faulty"] < asked.runs // 2 or counts["healthy"] < asked.runs // 2:
        problem, seed = pick(list(problems)), int(random.integers(10_000))
        x, y = problems[problem](seed)
        sound = Setting(
            x, y, *pick(nets), *pick(optimizers), pick([32, len(x)]), pick([500, 1000]),
            pick([None, None, 0.2]), seed,
        )  # fmt: skip
        history, best = sound.run()
        about = f"{problem} {sound.hidden} {sound.activation} {sound.optimizer} {sound.batch_size}"
        if counts["healthy"] < asked.runs // 2:
            attainable = replace(sound, optimizer="Adam", rate=0.01, steps=1500).run()[1]
            healthy, findings = best < attainable + 0.1, diagnosed(history).findings
            counts.update(sound=1, warned=len(findings[:1]))
            counts.update(healthy=int(healthy), false_alarms=int(healthy and bool(findings)))
            for found in findings[:1]:
                print(f"No fault ({best:.2f}, {attainable:.2f}), {about}: {found}", flush=True)
        fault = pick(list(FAULTS))
        faulty = FAULTS[fault](sound, pick)
        history, loss = faulty.run()
        if counts["faulty"] == asked.runs // 2 or not loss > best + 0.2:
            continue
        diagnosis = diagnosed(history)
        advice, cured = followed(faulty, diagnosis) if diagnosis.findings else ("silent", faulty)
        loss = min(loss, 1e6)
        helped = cured.run()[1] < min(loss - (min(loss, 1) - best) / 3, max(1, loss / 2))
        counts.update(faulty=1, helped=int(helped), opposite=int(OPPOSITES.get(fault) == advice))
        if not helped or OPPOSITES.get(fault) == advice:
            said = diagnosis.findings[:1] and diagnosis.findings[0]
            print(f"{fault} ({loss:.2f}, not {best:.2f}), {about}: {advice}: {said}", flush=True)

    print(
        f"The advice helped in {counts['helped']} of {counts['faulty']} faulty runs, and was the "
        f"opposite of the cure in {counts['opposite']}. {counts['false_alarms']} of "
        f"{counts['healthy']} healthy runs got a warning, and {counts['warned']} of all "
        f"{counts['sound']} with no planted fault. diagnose took {max(times):.2f} s at most."
    )


if __name__ == "__main__":
    main()
