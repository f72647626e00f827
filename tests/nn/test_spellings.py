"""PyTorch's habits get an error that gives our spelling."""

import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn.spellings import _INSTEAD


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("ReLU", "tg.relu"),
        ("LeakyReLU", "tg.leaky_relu"),
        ("log_softmax", "tg.log_softmax"),
        ("Parameter", "tg.Parameter"),
        ("BatchNorm2d", "nn.BatchNorm"),
        ("CrossEntropyLoss", "nn.cross_entropy"),
        ("ModuleList", "plain list"),
    ],
)
def test_a_missing_name(name, ours):
    with pytest.raises(AttributeError, match=f"{name}.*Use .*{ours}"):
        getattr(nn, name)


def test_an_unknown_name_gets_no_advice():
    with pytest.raises(AttributeError, match=r"no attribute 'Transformer'$"):
        nn.Transformer  # noqa: B018


def test_every_name_that_is_advised_exists():
    homes = {"tg": tg, "nn": nn, "np": np, "np.random": np.random}
    for names, advice in _INSTEAD.items():
        for name in names.split():
            for home, word in re.findall(r"(tg|nn|np.random|np)\.(\w+)", advice.format(name=name)):
                assert hasattr(homes[home], word)


@pytest.mark.parametrize(
    ("call", "ours"),
    [
        (lambda: nn.MaxPool2d(2, 2), "MaxPool2d(size, *, stride=None, padding=0)"),
        (lambda: nn.Conv2d(1, 8, kernel_size=3), "Conv2d(n_in, n_out, size, activation=None, *"),
        (lambda: nn.Conv1d(1, 8, 3, 1, 1), "stride=1, padding=0"),
        (lambda: nn.Conv2d(1, 8, 3, 2), "such as stride=, is given by its name"),
        (lambda: nn.Linear(in_features=2, out_features=3), "Linear(n_in, n_out,"),
        (lambda: nn.LSTM(3, 4, batch_first=True), "no option batch_first=. Besides"),
        (lambda: nn.LSTM(3, 4, 2), "LSTM(n_in, n_hidden, **options)"),
        (lambda: nn.MLP([2, 1], dropout=0.5), "takes only bias=, dtype= and init="),
        (lambda: nn.Embedding(3, 4, padding_idx=0), "Embedding(count, size, *, dtype=np.float64"),
        (lambda: nn.SelfAttention(4, 2, batch_first=True), "no option batch_first=. Besides"),
        (lambda: nn.SelfAttention(4, 2, 0.1), "SelfAttention(width, heads, *"),
        (lambda: nn.max_pool2d(np.ones((1, 1, 2, 2)), 2, 2), "max_pool2d(x, size, *, stride="),
    ],
)
def test_pytorchs_arguments(call, ours):
    with pytest.raises((TypeError, ValueError), match=re.escape(ours)):
        call()
