"""Ordinary programs compile, with no warning, and train as they do in the engine.

Each returns a loss, of 6 × 4 numbers and 6 labels from 0 to 2, and a model or its parameters.
"""

import abc
import argparse
import collections
import contextlib
import copy
import dataclasses
import enum
import fractions
import functools
import itertools
import json
import logging
import math
import operator
import sys
import time
import types
import typing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn

PROGRAMS = {}
log = logging.getLogger("ordinary")


def program(make):
    PROGRAMS[make.__name__] = make
    return make


def weights(*shape):
    return tg.Parameter(np.sin(np.arange(1.0, 1 + math.prod(shape))).reshape(shape) / 2)


def classifier(net):
    return lambda x, y: nn.cross_entropy(net(x), y), net


# Models.


class Head(nn.Module):
    def __init__(self, width, size, length):
        self.key, self.query, self.value = (nn.Linear(width, size, bias=False) for _ in range(3))
        self.mask = np.tril(np.ones((length, length), bool))

    def forward(self, x):
        length = x.shape[-2]
        scores = self.query(x) @ self.key(x).swapaxes(-1, -2) * x.shape[-1] ** -0.5
        return tg.softmax(tg.where(self.mask[:length, :length], scores, -np.inf), -1) @ self.value(
            x
        )


@program
def attention_head():
    return classifier(Head(4, 3, 6))


@program
def hand_written_gpt():
    @dataclasses.dataclass
    class Config:
        vocabulary: int = 3
        context: int = 8
        width: int = 4
        heads: int = 2
        layers: int = 2
        out_dir: Path = Path("out")

    class Block(nn.Module):
        def __init__(self, c):
            self.heads = [Head(c.width, c.width // c.heads, c.context) for _ in range(c.heads)]
            self.norms = nn.LayerNorm(c.width), nn.LayerNorm(c.width)
            self.output = nn.Sequential(nn.Linear(c.width, 8), tg.gelu, nn.Linear(8, c.width))
            self.drop = nn.Dropout(0.1)

        def forward(self, x):
            x = x + tg.concatenate([head(self.norms[0](x)) for head in self.heads], -1)
            return x + self.drop(self.output(self.norms[1](x)))

    class GPT(nn.Module):
        def __init__(self, c):
            self.config, self.rng = c, np.random.default_rng()
            self.tokens = nn.Embedding(c.vocabulary, c.width)
            self.places = nn.Embedding(c.context, c.width)
            self.blocks = nn.Sequential(*[Block(c) for _ in range(c.layers)])

        def forward(self, tokens, targets=None):
            _, length = tokens.shape
            assert length <= self.config.context, f"{length} is too long"
            h = self.blocks(self.tokens(tokens) + self.places(np.arange(length)))
            logits = h @ self.tokens.weight.T
            if targets is None:
                return logits, None
            return logits, nn.cross_entropy(logits.reshape(-1, 3), targets.reshape(-1))

        def generate(self, tokens):
            print(self.rng.choice(3, p=tg.softmax(self(tokens)[0][0, -1]).data))

    net = GPT(Config())
    return lambda x, y: net(y[None, :-1], y[None, 1:])[1], net


@program
def target_network():
    online = nn.MLP([4, 5, 3])
    target = copy.deepcopy(online)

    def loss(state, action):
        with tg.no_grad():
            wanted = 1 + 0.9 * target(state[::-1]).max(1)
        return nn.mse(online(state)[np.arange(len(action)), action], wanted)

    return loss, online


@program
def micrograd_neurons():
    class Neuron:
        def __init__(self, n):
            self.w, self.b = [tg.Value(0.1 * i) for i in range(n)], tg.Value(0)

        def __call__(self, x):
            return sum((w * xi for w, xi in zip(self.w, x, strict=True)), self.b).tanh()

        def __repr__(self):
            return f"Neuron({[w.data for w in self.w]})"

    n = Neuron(4)
    return lambda x, y: sum((n(x[i]) - y[i]) ** 2 for i in range(6)), [*n.w, n.b]


@program
def recurrent_cell_that_keeps_its_states():
    class Cell(nn.Module):
        def __init__(self):
            self.into, self.again, self.steps = nn.Linear(1, 3), nn.Linear(3, 3), 4

        def forward(self, x):
            states = [np.zeros((len(x), 3))]
            for t in range(self.steps):
                states.append(tg.tanh(self.into(x[:, t, None]) + self.again(states[-1])))
            return tg.stack(states[1:]).mean(0)

    return classifier(Cell())


@program
def residual_convolutions_with_batch_norm():
    class Residual(nn.Module):
        def __init__(self):
            self.conv, self.norm = nn.Conv2d(1, 3, 3, padding=1), nn.BatchNorm(3)

        def forward(self, x):
            image = x.reshape(-1, 1, 2, 2)
            return (image + self.norm(self.conv(image)).relu()).mean((2, 3))

    return classifier(Residual())


@program
def variational_autoencoder():
    encode, decode = nn.Linear(4, 4), nn.Linear(2, 4)
    noise = tg.Tensor(np.cos(np.arange(12.0)).reshape(6, 2))

    def loss(x, _):
        mean, log_variance = np.split(encode(x), 2, axis=1)
        divergence = -0.5 * (1 + log_variance - mean**2 - np.exp(log_variance)).mean()
        return nn.mse(decode(mean + noise * np.exp(log_variance / 2)), x) + divergence

    return loss, encode.parameters() + decode.parameters()


@program
def generator_of_a_gan():
    class GAN(nn.Module):
        def __init__(self):
            self.gen, self.critic = nn.Linear(4, 2), nn.MLP([2, 3, 1])

        @tg.no_grad()
        def baseline(self, z):
            return self.critic(self.gen(z)).mean()

        def loss(self, z, _):
            return tg.softplus(self.baseline(z) - self.critic(self.gen(z))).mean()

    gan = GAN()
    return gan.loss, gan.gen


@program
def physics_with_a_derivative_in_the_loss():
    net = nn.MLP([4, 5, 1], "tanh")
    slope = tg.grad(lambda x: net(x).sum())
    return lambda x, _: ((slope(x).sum(1) + net(x).ravel()) ** 2).mean(), net


@program
def mixture_of_experts_in_a_dict():
    class Mixture(nn.Module):
        def __init__(self):
            self.experts = {name: nn.Linear(4, 3) for name in ("near", "far")}
            self.gate = nn.Linear(4, 2)

        def forward(self, x):
            shares = tg.softmax(self.gate(x))
            return sum(shares[:, [i]] * f(x) for i, f in enumerate(self.experts.values()))

    return classifier(Mixture())


@program
def running_mean_in_a_buffer():
    class Centre(nn.Module):
        def __init__(self):
            self.mean = nn.Buffer(np.zeros(4))

        def forward(self, x):
            if self.training:
                self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
            return x - self.mean

    return classifier(nn.Sequential(Centre(), nn.Linear(4, 3)))


@program
def subclass_of_a_layer():
    class Pruned(nn.Linear):
        def __init__(self):
            super().__init__(4, 3)
            self.kept = np.array([1.0, 0, 1, 1])

        def forward(self, x):
            return super().forward(x * self.kept)

    return classifier(Pruned())


@program
def abstract_base_class():
    class Model(nn.Module, abc.ABC):
        @abc.abstractmethod
        def features(self, x): ...

        def forward(self, x):
            return self.features(x) @ self.w

    class Squares(Model):
        def __init__(self):
            self.w = weights(4, 3)

        def features(self, x):
            return x**2

    return classifier(Squares())


@program
def layers_by_number():
    class Numbered(nn.Module):
        def __init__(self):
            self.folder = Path("checkpoints")
            for i, shape in enumerate([(4, 5), (5, 3)]):
                setattr(self, f"layer{i}", nn.Linear(*shape))

        def forward(self, x):
            for i in range(2):
                x = getattr(self, f"layer{i}")(x)
            return x

    return classifier(Numbered())


@program
def parameters_in_a_tree():
    params = {"layers": [(weights(4, 5), weights(5)), (weights(5, 3), weights(3))]}

    def predict(x):
        for w, b in params["layers"]:
            x = np.tanh(x @ w + b)
        return x

    return classifier(predict)[0], list(itertools.chain(*params["layers"]))


@program
def recursion_over_a_tree():
    w = weights(2, 2)

    def fold(tree, x):
        if not isinstance(tree, tuple):
            return x[:, tree : tree + 2]
        left, right = (fold(branch, x) for branch in tree)
        return np.tanh((left + right) @ w)

    return lambda x, _: fold(((0, 1), (2, (0, 2))), x).std(), [w]


@program
def gaussian_process():
    log_length = tg.Parameter(0.0)

    def surprise(x, y):
        k = np.exp(-((x[:, None] - x[None]) ** 2).sum(-1) / np.exp(log_length)) + 0.1 * np.eye(6)
        return y @ np.linalg.solve(k, y * 1.0) + np.log(np.linalg.det(k))

    return surprise, [log_length]


@program
def op_of_ones_own():
    leak, net = 0.1, nn.Linear(4, 3)
    leaky = tg.Op(
        "leaky",
        lambda x: np.where(x > 0, x, leak * x),
        lambda g, out, x: g * np.where(x > 0, 1, leak),
        elementwise=True,
    )
    return classifier(nn.Sequential(net, leaky))


@program
def changed_elements_and_remainders():
    w = weights(4, 3)

    def loss(x, y):
        z = (x @ w).at[np.arange(6), y].add(-0.5).at[:, 0].set(x[:, 0] % 0.7)
        return nn.cross_entropy(z.at[z > 1].set(1.0), (y + 1) % 3)

    return loss, [w]


@program
def einsum_and_cumsum():
    w = weights(4, 4, 3)
    return classifier(lambda x: np.einsum("bi,bj,ijk->bk", x, x, w).cumsum(1))[0], [w]


# Settings.


@program
def config_with_an_unused_path_and_clock():
    @dataclasses.dataclass
    class Config:
        temperature: float = 2.0
        data: Path = Path("data")
        clock: typing.Callable = time.time
        output: typing.TextIO = sys.stdout

    config, net = Config(), nn.Linear(4, 3)
    return classifier(lambda x: net(x) / config.temperature)[0], net


@program
def config_from_json():
    config = json.loads('{"model": {"act": "tanh", "gains": [1, 0.5]}, "name": "output"}')
    config["folder"], net = Path("runs"), nn.Linear(4, 3)

    def predict(x):
        act = {"tanh": tg.tanh, "relu": tg.relu}[config["model"]["act"]]
        return act(net(x)) * config["model"].get("gains", [1])[-1]

    return classifier(predict)[0], net


@program
def activation_chosen_by_name():
    parser = argparse.ArgumentParser()
    parser.add_argument("--activation", default="tanh")
    args, net = parser.parse_args([]), nn.Linear(4, 3)
    return classifier(lambda x: getattr(tg, args.activation)(net(x)))[0], net


@program
def enums():
    class Reduction(enum.Enum):
        MEAN, SUM = "mean", "sum"

        def apply(self, x):
            return x.mean() if self is Reduction.MEAN else x.sum()

    class Penalty(enum.Flag):
        L1, L2 = enum.auto(), enum.auto()

    w, how, penalties = weights(4), Reduction("mean"), Penalty.L1 | Penalty.L2

    def loss(x, y):
        return how.apply((x @ w - y) ** 2) + (abs(w).sum() if Penalty.L1 in penalties else 0)

    return loss, [w]


@program
def match_statement():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Huber:
        delta: float

    w, kind = weights(4), Huber(0.5)

    def loss(x, y):
        error = abs(x @ w - y)
        match kind:
            case Huber(delta):
                return tg.where(error < delta, error**2 / 2, delta * (error - delta / 2)).mean()
            case _:
                sys.exit("unknown loss")

    return loss, [w]


@program
def named_tuples():
    class Layer(typing.NamedTuple):
        w: tg.Tensor
        b: tg.Tensor

    Result = collections.namedtuple("Result", "logits penalty")
    layer = Layer(weights(4, 3), weights(3))

    def loss(x, y):
        result = Result(x @ layer.w + layer.b, (layer.w**2).sum())
        return nn.cross_entropy(result.logits, y) + 0.1 * result.penalty

    return loss, list(layer)


@program
def dataclass_made_at_each_call():
    @dataclasses.dataclass
    class Batch:
        x: tg.Tensor
        y: tg.Tensor
        tags: list = dataclasses.field(default_factory=list)

        def __post_init__(self):
            self.x = self.x - self.x.mean(0)

    net = nn.Linear(4, 3)

    def loss(x, y):
        batch = Batch(x, y)
        return nn.cross_entropy(net(batch.x), batch.y)

    return loss, net


@program
def settings_in_a_class():
    class Settings:
        scale = 2.0

        @classmethod
        def scaled(cls, x):
            return cls.squash(x) * cls.scale

        @staticmethod
        def squash(x):
            return tg.sigmoid(x)

    return classifier(nn.Sequential(nn.Linear(4, 3), Settings.scaled))


@program
def settings_in_a_module():
    settings = types.ModuleType("settings")
    exec("import os\nHOME = os.sep\nSCALE = 3\ndef scale(x): return x * SCALE", vars(settings))
    net = nn.Linear(4, 3)
    return classifier(lambda x: settings.scale(net(x)) - settings.SCALE)[0], net


@program
def dict_with_dots():
    class Dotted(dict):
        __getattr__ = dict.__getitem__

    config, net = Dotted(scale=0.5, name="run"), nn.Linear(4, 3)
    return classifier(lambda x: net(x) * config.scale)[0], net


@program
def properties():
    class Rotary(nn.Module):
        def __init__(self):
            self.raw = weights(4, 3)

        @property
        def weight(self):
            return tg.softplus(self.raw)

        @functools.cached_property
        def angles(self):
            return np.cos(np.arange(4) * math.pi / 4)

        def forward(self, x):
            return (x * self.angles) @ self.weight

    return classifier(Rotary())


@program
def notebook_globals():
    cells = """
import os, time
import numpy as np
import tinygrad_edu as tg
started, notes, stream = time.time(), iter([]), os.sys.stdout
W, b, decay = tg.Parameter(np.eye(4, 3)), tg.Parameter(np.zeros(3)), 0.01
def model(x):
    return x @ W + b
def loss(x, y):
    return tg.nn.cross_entropy(model(x), y) + decay * (W**2).sum()
"""
    scope = {"__name__": "__main__"}
    exec(cells, scope)
    return scope["loss"], [scope["W"], scope["b"]]


# Talk that does not happen.


@program
def method_that_prints_and_is_never_called():
    class Net(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(4, 3)

        def forward(self, x):
            return self.layer(x).mean(0) + self.layer(x)

        def mean(self):
            print(self.layer.weight.data.mean())

        def __str__(self):
            return input()

    return classifier(Net())


@program
def print_behind_a_flag():
    net, verbose = nn.Linear(4, 3), False

    def loss(x, y):
        value = nn.cross_entropy(net(x), y)
        if verbose:
            print(time.time(), value.item(), file=sys.stderr)
        return value

    return loss, net


@program
def logger_that_is_only_held():
    net = nn.Linear(4, 3)
    holder = types.SimpleNamespace(net=net, logger=log, history=[])
    return classifier(lambda x: holder.net(x))[0], net


@program
def logger_below_its_level():
    net = nn.Linear(4, 3)

    def loss(x, y):
        log.debug("a batch of shape %s", x.shape)
        return nn.cross_entropy(net(x), y)

    return loss, net


@program
def named_output():
    net = nn.Linear(4, 3)
    return lambda x, y: nn.cross_entropy(net(x).named("output"), y).named("value"), net


@program
def checks_that_pass():
    net = nn.Linear(4, 3)

    def loss(x, y):
        if x.ndim != 2 or len(x) != len(y):
            log.error("bad shapes")
            raise ValueError(f"{x} does not fit {y}")
        try:
            return nn.cross_entropy(net(x), y)
        except MemoryError:
            Path("crash.txt").write_text("too large")
            raise

    return loss, net


@program
def trainer_that_keeps_records():
    class Trainer:
        def __init__(self):
            self.model, self.smoothing = nn.Linear(4, 3), 0.1
            self.optimizer = tg.optim.Adam(self.model.parameters())
            self.batches, self.stream = itertools.count(), sys.stdout

        def loss(self, x, y):
            wanted = np.eye(3) * (1 - self.smoothing) + self.smoothing / 3
            return -(tg.Tensor(wanted)[y] * tg.log_softmax(self.model(x))).mean()

        def report(self):
            print(next(self.batches), self.optimizer.steps, file=self.stream)

    trainer = Trainer()
    return trainer.loss, trainer.model


# Python's own tools.


@program
def penalty_over_all_parameters():
    net = nn.MLP([4, 5, 3])

    def loss(x, y):
        decayed = (p for name, p in net.named_parameters().items() if not name.endswith("bias"))
        return nn.cross_entropy(net(x), y) + 0.1 * sum((p**2).sum() for p in decayed)

    return loss, net


@program
def decorators():
    def halved(f):
        @functools.wraps(f)
        def wrapper(*args, **options):
            return f(*args, **options) / 2

        return wrapper

    w = weights(4)

    @halved
    @np.errstate(over="ignore")
    def loss(x, y, *, power=2):
        return ((x @ w - y) ** power).mean()

    return loss, [w]


@program
def partial_reduce_and_map():
    ws = [weights(4, 4), weights(4, 3)]

    def loss(matrices, x, y, gain):
        product = functools.reduce(operator.matmul, map(np.tanh, matrices), x)
        return nn.cross_entropy(gain * product, y)

    return functools.partial(loss, ws, gain=2), ws


@program
def cached_position_codes():
    @functools.lru_cache(maxsize=8)
    def codes(length, width):
        table = np.zeros((length, width))
        for i, j in itertools.product(range(length), range(width)):
            table[i, j] = math.sin(i / 100 ** (j / width))
        return table

    net = nn.Linear(4, 3)
    return classifier(lambda x: net(x + codes(*x.shape)))[0], net


@program
def generator_function():
    layers = [nn.Linear(4, 4), nn.Linear(4, 4)]

    def activations(x):
        for layer in layers:
            yield (x := layer(x).relu())

    def loss(x, _):
        return sum(nn.mse(a, b) for a, b in itertools.pairwise([x, *activations(x)]))

    return loss, nn.Sequential(*layers)


@program
def context_manager_that_restores_what_it_changes():
    net = nn.Sequential(nn.Linear(4, 3), nn.Dropout(0.5))

    @contextlib.contextmanager
    def without_dropout():
        net[1].training = False
        yield
        net[1].training = True

    def loss(x, _):
        with without_dropout():
            steady = net(x).detach()
        return nn.mse(net(x), steady)

    net.train()
    return loss, net


@program
def class_with_operators():
    class Complex:
        __slots__ = ("im", "re")

        def __init__(self, re, im):
            self.re, self.im = re, im

        def __mul__(self, z):
            return Complex(self.re * z.re - self.im * z.im, self.re * z.im + self.im * z.re)

        def __abs__(self):
            return np.sqrt(self.re**2 + self.im**2)

    w = Complex(weights(2), weights(1))
    return lambda x, _: abs(w * Complex(x[:, :2], x[:, 2:])).mean(), [w.re, w.im]


@program
def imports_inside():
    w = weights(4)

    def loss(x, y):
        import math as maths

        from numpy import logaddexp

        return logaddexp(0, x @ w - y).mean() / maths.log(2)

    return loss, [w]


@program
def losses_gathered_in_a_local_dict():
    net = nn.Linear(4, 3)

    def loss(x, y):
        parts = collections.defaultdict(float)
        for name, rows in (("first", slice(3)), ("rest", slice(3, None))):
            parts[f"{name}_loss"] += nn.cross_entropy(net(x[rows]), y[rows])
        return sum(parts[key] for key in sorted(parts)) * float(fractions.Fraction(1, 2))

    return loss, net


@program
def statistics_from_a_table():
    table = pd.DataFrame({"kind": list("abab"), "size": [1.0, 2, 3, 6]})
    net = nn.Linear(4, 3)

    def predict(x):
        return net((x - table["size"].to_numpy()) / table.groupby("kind")["size"].mean().max())

    return classifier(predict)[0], net


@program
def constants_from_scipy():
    w = weights(4)

    def loss(x, _):
        basis = [scipy.special.comb(3, k) * x**k * (1 - x) ** (3 - k) for k in range(4)]
        return tg.tanh(sum(w[k] * term for k, term in enumerate(basis))).mean()

    return loss, [w]


@program
def compiled_helper_and_a_frozen_layer():
    frozen, head = nn.Linear(4, 4), nn.Linear(4, 3)
    for p in frozen.parameters():
        p.requires_grad = False
    features = tg.jit(lambda x: frozen(x).relu())
    return classifier(lambda x: head(features(x)))[0], head


# The test.

RNG = np.random.default_rng(0)
BATCHES = [(RNG.normal(size=(6, 4)), RNG.integers(3, size=6)) for _ in range(6)]
CASES = [(name, "numpy") for name in PROGRAMS] + [(name, "native") for name in [*PROGRAMS][1:20:3]]


def train(name, backend):
    tg.seed(0)
    loss, model = PROGRAMS[name]()
    params = model.parameters() if isinstance(model, tg.nn.Module) else model
    optimizer = tg.optim.SGD(params, 0.05)

    def eager(x, y):
        optimizer.zero_grad()
        (value := loss(tg.Tensor(x), tg.Tensor(y))).backward()
        optimizer.step()
        return value.item()

    step = tg.jit_step(loss, optimizer, backend=backend) if backend else eager
    return step, np.concatenate([[step(*b) for b in BATCHES], *(np.ravel(p.data) for p in params)])


def test_there_are_fifty():
    assert len(PROGRAMS) >= 50


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "backend"), CASES)
def test_it_compiles_and_agrees(name, backend):
    step, found = train(name, backend)
    assert step.traces <= 3  # one may fill a cache
    assert_allclose(found, train(name, None)[1], rtol=1e-9, atol=1e-12)
