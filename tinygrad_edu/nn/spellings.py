"""PyTorch's names and argument lists get an error that gives ours."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from ..engine import ops

F = TypeVar("F", bound=Callable[..., Any])

# Names that we lack, in `nn` or in `tg`, and what to use instead.
_INSTEAD = {
    "Parameter Tensor": "tg.{name}",
    "BatchNorm1d BatchNorm2d BatchNorm3d": "nn.BatchNorm(n), which takes any number of axes",
    "MultiheadAttention": "nn.SelfAttention(width, heads), or nn.attention(q, k, v)",
    "Upsample": "the function nn.upsample(x, factor)",
    "ModuleList ModuleDict ParameterList ParameterDict": "a plain list or dict",
    "functional": "nn itself for losses and convolutions, and tg for activations",
    "MSELoss": "the function nn.mse",
    "L1Loss": "the function nn.mae",
    "HuberLoss SmoothL1Loss": "the function nn.huber",
    "BCELoss": "the function nn.binary_cross_entropy",
    "BCEWithLogitsLoss": "the function nn.binary_cross_entropy_with_logits",
    "CrossEntropyLoss NLLLoss": "the function nn.cross_entropy",
    "tensor as_tensor from_numpy array": "tg.Tensor(data)",
    "zeros ones full eye arange linspace zeros_like ones_like": "tg.Tensor(np.{name}(...))",
    "randn rand randint": "tg.Tensor(np.random.{name}(...))",
    "float32 float64 int64": "np.{name}",
    "manual_seed": "tg.seed",
    "cat": "tg.concatenate",
    "mm bmm": "a @ b",
    "compile": "tg.jit, or tg.jit_step",
}


def refuse_name(module: str, name: str) -> NoReturn:
    """For the `__getattr__` of a module: it lacks this name, but we may know what was meant."""
    instead = {word: ours for words, ours in _INSTEAD.items() for word in words.split()}
    functions = {word.replace("_", ""): f"the function tg.{word}" for word in ops.__all__}
    ours = instead.get(name) or functions.get(name.lower().replace("_", ""))  # as for LeakyReLU
    advice = f". Use {ours.format(name=name)}." if ours else ""
    raise AttributeError(f"module {module!r} has no attribute {name!r}{advice}")


def showing_its_arguments(function: F) -> F:
    """For a function, or a layer's `__init__`: answer MaxPool2d(2, 2) with the right call."""

    @wraps(function)
    def checked(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise  # it came from inside, so the arguments did fit
        given = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
        ours = str(inspect.Signature([x.replace(annotation=x.empty) for x in given]))
        name = (type(args[0]) if function.__name__ == "__init__" else function).__name__
        raise TypeError(
            f"These arguments do not fit. Write {name}{ours.replace(str(np.float64), 'np.float64')}"
            ", in which options after a * are given by name."
        )

    return cast(F, checked)
