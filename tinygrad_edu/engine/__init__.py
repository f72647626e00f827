"""The autodiff engine. Read op.py, node.py, tensor.py and backward.py, in that order."""

from . import ops
from .backward import Step, backpropagate
from .broadcasting import BroadcastWarning
from .context import no_grad
from .derivatives import grad, gradients, hessian, jacobian, jvp, value_and_grad
from .errors import NonFiniteError, TraceError
from .gradcheck import gradcheck
from .node import history
from .op import Op
from .randomness import generator, seed
from .tensor import Parameter, Tensor, Value, as_tensor

__all__ = [
    "BroadcastWarning", "NonFiniteError", "Op", "Parameter", "Step", "Tensor", "TraceError",
    "Value", "as_tensor", "backpropagate", "generator", "grad", "gradcheck", "gradients", "hessian",
    "history", "jacobian", "jvp", "no_grad", "ops", "seed", "value_and_grad",
]  # fmt: skip
