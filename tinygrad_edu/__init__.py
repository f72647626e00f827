"""A small autodiff framework for learning and teaching backpropagation."""

from importlib import import_module
from typing import Any

from . import nn, optim
from .engine import (
    BroadcastWarning, NonFiniteError, Op, Parameter, Tensor, TraceError, Value, grad, gradcheck,
    gradients, hessian, jacobian, jvp, no_grad, ops, seed, value_and_grad,
)  # fmt: skip
from .engine.ops import (
    abs, add, argmax, argmin, broadcast_to, clip, concatenate, cos, cumsum, divide, dot, einsum,
    exp, expand_dims, expm1, gelu, leaky_relu, log, log1p, log_softmax, logsumexp, matmul, max,
    maximum, mean, min, minimum, multiply, negative, norm, one_hot, outer, power, prod, relu,
    reshape, scatter_add, sigmoid, sign, sin, softmax, softplus, sqrt, square, squeeze, stack, std,
    subtract, sum, swapaxes, tanh, transpose, var, where,
)  # fmt: skip

__version__ = "0.1.0"

# These load on first use, so that importing the package costs little more than importing NumPy.
_LOADED_LATER = {
    "compiler": ("jit", "jit_step"),
    "regression": ("LinearRegression", "LogisticRegression", "MLPClassifier", "MLPRegressor"),
    "saving": ("load", "save"),
    "tables": ("read_table",),
    "training": ("DivergenceError", "History", "diagnose", "fit"),
    "viz": ("Picture", "draw", "explain"),
    "viz.explorer": ("explore",),
    "viz.plots": ("plot_boundary", "plot_descent", "plot_fit", "plot_gradient_flow", "plot_loss"),
}
_HOME = {name: module for module, names in _LOADED_LATER.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOME[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOME})
