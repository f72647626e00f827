"""All the calculus: every op, by family, with its derivative beside it."""

from ..op import Op
from . import arithmetic, choices, functions, indexing, probability, products, reductions, shapes
from .arithmetic import (
    add, divide, equal, greater, greater_equal, isfinite, isnan, less, less_equal, logical_and,
    logical_not, logical_or, multiply, negative, not_equal, power, subtract,
)  # fmt: skip
from .choices import clip, maximum, minimum, refuse, where
from .functions import (
    abs, cos, exp, expm1, gelu, leaky_relu, log, log1p, relu, sigmoid, sign, sin, softplus, sqrt,
    square, tanh,
)  # fmt: skip
from .indexing import index, scatter_add
from .probability import (
    log_loss, log_loss_of_logit, log_loss_of_sigmoid, log_softmax, logsumexp, one_hot, quotient,
    random_like, softmax, softmax_log_loss,
)  # fmt: skip
from .products import dot, einsum, matmul, outer
from .reductions import all, any, argmax, argmin, cumsum, max, mean, min, norm, prod, std, sum, var
from .shapes import (
    astype, broadcast_to, concatenate, detach, expand_dims, identity, ravel, reshape, squeeze,
    stack, swapaxes, transpose,
)  # fmt: skip

__all__ = [
    "abs", "add", "all", "any", "argmax", "argmin", "astype", "broadcast_to", "clip", "concatenate",
    "cos", "cumsum", "detach", "divide", "dot", "einsum", "equal", "exp", "expand_dims", "expm1",
    "gelu", "greater", "greater_equal", "identity", "index", "isfinite", "isnan", "leaky_relu",
    "less", "less_equal", "log", "log1p", "log_loss", "log_loss_of_logit", "log_loss_of_sigmoid",
    "log_softmax", "logical_and", "logical_not", "logical_or", "logsumexp", "matmul", "max",
    "maximum", "mean", "min", "minimum", "multiply", "negative", "norm", "not_equal", "one_hot",
    "outer", "power", "prod", "quotient", "random_like", "ravel", "refuse", "relu", "reshape",
    "scatter_add", "sigmoid", "sign", "sin", "softmax", "softmax_log_loss", "softplus",
    "sqrt", "square", "squeeze", "stack", "std", "subtract", "sum", "swapaxes", "tanh", "transpose",
    "var", "where",
]  # fmt: skip

_FAMILIES = (arithmetic, choices, functions, indexing, probability, products, reductions, shapes)
_DEFINED = [x for family in _FAMILIES for x in vars(family).values()] + reductions.REDUCTIONS
BUILT_IN: dict[str, Op] = {op.name: op for op in _DEFINED if isinstance(op, Op)}


def built_in_name(op: Op | None) -> str | None:
    """The op's name if it is one of ours. A user's op may go by the same name."""
    return op.name if op is not None and BUILT_IN.get(op.name) is op else None
