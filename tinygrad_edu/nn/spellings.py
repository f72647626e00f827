"""PyTorch's names get an error that gives ours."""

from typing import NoReturn

from ..engine import ops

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
