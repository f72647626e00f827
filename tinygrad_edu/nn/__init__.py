"""Modules, layers and losses. Read module.py and layers.py first: each other file stands alone."""

from functools import partial

from .convolution import (
    AvgPool2d, Conv1d, Conv2d, Flatten, MaxPool2d, avg_pool2d, conv1d, conv2d, max_pool2d,
    upsample,
)  # fmt: skip
from .layers import MLP, Dropout, Embedding, Linear, Neuron, Sequential
from .losses import (
    binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, huber, mae, mse,
)  # fmt: skip
from .module import Buffer, Module
from .normalisation import BatchNorm, LayerNorm
from .probe import probing
from .recurrent import GRU, LSTM, RNN
from .self_attention import SelfAttention, attention
from .spellings import refuse_name

__getattr__ = partial(refuse_name, __name__)
__all__ = [
    "GRU", "LSTM", "MLP", "RNN", "AvgPool2d", "BatchNorm", "Buffer", "Conv1d", "Conv2d", "Dropout",
    "Embedding", "Flatten", "LayerNorm", "Linear", "MaxPool2d", "Module", "Neuron", "SelfAttention",
    "Sequential", "attention", "avg_pool2d", "binary_cross_entropy",
    "binary_cross_entropy_with_logits", "conv1d", "conv2d", "cross_entropy", "huber", "mae",
    "max_pool2d", "mse", "probing", "upsample",
]  # fmt: skip
