"""The autodiff engine. Read op.py, tensor.py and backward.py, in that order, and then ops/.

The rest of the package imports from here, and never from details/.
"""

from . import ops
from .backward import ancestors, unbroadcast
from .derivatives import grad, gradients, hessian, jacobian, jvp, value_and_grad
from .details.calling import DomainError, showing_its_arguments
from .details.checks import (
    BroadcastWarning, NonFiniteError, check_backward, describe_non_finite, first_non_finite,
    seed_for,
)  # fmt: skip
from .details.context import (
    Trace, TraceError, changed, current, generator, no_grad, refuse_while_tracing, seed, seeded,
)  # fmt: skip
from .details.logits import logit_of
from .details.safeguards import Step, backpropagate, fit_to_input, summed_axes, tracked_ancestors
from .details.values import NUMBERS, Array, Numeric, Shape, same_values, to_array
from .gradcheck import gradcheck
from .op import Node, Op, Options, next_order
from .tensor import Parameter, Tensor, Value, as_tensor
from .trees import is_branch, leaves, map_tree
