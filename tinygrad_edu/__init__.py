"""A small autodiff framework for learning and teaching backpropagation."""

import builtins
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import data, nn, optim
from .engine import (
    BroadcastWarning, NonFiniteError, Op, Parameter, Tensor, TraceError, Value, grad, gradcheck,
    gradients, hessian, jacobian, jvp, no_grad, ops, seed, value_and_grad,
)  # fmt: skip
from .engine.ops import *

if TYPE_CHECKING:
    from .compiler import NotCompiledWarning, jit, jit_step
    from .regression import (
        ExpressionRegression, FitWarning, LinearRegression, LogisticRegression, MLPClassifier,
        MLPRegressor,
    )  # fmt: skip
    from .saving import load, save
    from .tables import read_table
    from .teaching import check_engine, mark
    from .training import DivergenceError, History, batches, diagnose, fit
    from .viz import Picture, draw, explain, summary
    from .viz.explorer import explore
    from .viz.plots import (
        plot_activations, plot_boundary, plot_descent, plot_fit, plot_gradient_flow, plot_images,
        plot_loss, plot_points, plot_residuals, plot_roc,
    )  # fmt: skip

__version__ = "0.3.0.dev0"

# These load on first use, so that importing the package costs little more than importing NumPy.
_LOADED_LATER = {
    "compiler": ("NotCompiledWarning", "jit", "jit_step"),
    "regression": (
        "ExpressionRegression", "FitWarning", "LinearRegression", "LogisticRegression",
        "MLPClassifier", "MLPRegressor",
    ),
    "saving": ("load", "save"),
    "tables": ("read_table",),
    "teaching": ("check_engine", "mark"),
    "training": ("DivergenceError", "History", "batches", "diagnose", "fit"),
    "viz": ("Picture", "draw", "explain", "summary"),
    "viz.explorer": ("explore",),
    "viz.plots": (
        "plot_activations", "plot_boundary", "plot_descent", "plot_fit", "plot_gradient_flow",
        "plot_images", "plot_loss", "plot_points", "plot_residuals", "plot_roc",
    ),
}  # fmt: skip
_HOME = {name: module for module, names in _LOADED_LATER.items() for name in names}

# `from tinygrad_edu import *` gives every public name but those that would hide Python's own.
_NAMES = {*globals(), *_HOME} - {
    "TYPE_CHECKING",
    "Any",
    "builtins",
    "engine",
    "import_module",
    "text",
}
__all__ = sorted(name for name in _NAMES if name[0] != "_" and not hasattr(builtins, name))


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        nn.spellings.refuse_name(__name__, name)
    globals()[name] = getattr(import_module(f".{_HOME[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOME})
