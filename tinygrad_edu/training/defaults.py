"""What `fit` chooses when it is not told: the loss, the batches, the epochs and the optimiser."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from .. import nn
from ..engine import Array, Tensor, ancestors, logit_of, ops
from ..nn.init import fans
from ..optim import Adam, Rate, State, cosine_decay
from .objective import Loss, Objective
from .rows import Rows

# What a model's outputs stand for. The last two have one output for each class.
Meaning = Literal["value", "probability", "logit", "class_probabilities", "class_logits"]

LOSSES = (
    "mse", "mae", "huber", "binary_cross_entropy", "binary_cross_entropy_with_logits",
    "cross_entropy",
)  # fmt: skip
LARGEST_WHOLE_BATCH = 256
BATCH_SIZE = 128
SMALLEST_BATCH = 32
NUMBERS_IN_A_BATCH = 2_000_000  # in the graph of its forward pass
STEPS = 2000
FEWEST_EPOCHS = 10
PATIENT_STEPS = 200
HEAD_START = 50  # steps


def loss_for(loss: Loss | str | None, model: nn.Module, output: Any, y: Array) -> Loss:
    """The loss that was asked for or, failing that, the one that suits `output` and `y`."""
    if callable(loss):
        return loss
    if not isinstance(output, Tensor):
        raise TypeError(
            f"The model returns a {type(output).__name__}, so fit needs a loss that takes one, as "
            "in loss=lambda outputs, y: nn.mse(outputs[0], y). Or return a single tensor."
        )
    if loss is not None:
        if loss not in LOSSES:
            raise ValueError(
                f"There is no loss {loss!r}. Use one of {', '.join(LOSSES)}, or a function of "
                "(prediction, target)."
            )
        return getattr(nn, loss)  # type: ignore[no-any-return]

    if logit_of(output) is not None:
        return nn.binary_cross_entropy
    if _one_output_for_each_class(output, y):
        if _is_distribution(output):
            return cross_entropy_of_probabilities
        if y.shape[1:] != output.shape[1:] or _zeros_and_ones(y):  # shares might be measurements
            return nn.cross_entropy
    # A neuron with no activation is linear regression, whatever its targets.
    if _zeros_and_ones(y) and _is_unbounded(output) and not isinstance(model, nn.Neuron):
        return nn.binary_cross_entropy_with_logits
    return nn.mse


def cross_entropy_of_probabilities(prediction: Any, target: Any) -> Any:
    """For a model that ends in softmax, where nn.cross_entropy would apply it a second time."""
    return nn.cross_entropy(np.log(prediction + np.finfo(prediction.dtype).tiny), target)


def meaning_of(output: Tensor, loss: Tensor, y: Array) -> Meaning:
    """Read off the graph, so that it holds for a loss written by hand too."""
    taken_as = {node.op.takes for node in ancestors(loss) if node.op and node.order > output.order}
    if _one_output_for_each_class(output, y):
        if _is_distribution(output):
            return "class_probabilities"
        if "class_logits" in taken_as:
            return "class_logits"
    if y.min() >= 0 and y.max() <= 1:
        if logit_of(output) is not None or "probability" in taken_as:
            return "probability"
        if "logit" in taken_as:
            return "logit"
    return "value"


def _is_unbounded(output: Tensor) -> bool:
    """Whether a weight reaches the output through no curve, not even one written out by hand."""

    def linear_in(node: Tensor) -> tuple[Any, ...]:
        if node.op is ops.divide:
            return node.inputs[:1]
        return node.inputs if node.op and (node.op.linear or node.op.product) else ()

    return any(x.op is None and x.requires_grad for x in ancestors(output, follow=linear_in))


def _is_distribution(output: Tensor) -> bool:
    """As a softmax gives, whether it is ours or the user's."""
    p = output.value
    return bool((p >= 0).all() and np.allclose(p.sum(-1), 1)) and not _is_unbounded(output)


def _zeros_and_ones(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def _one_output_for_each_class(output: Tensor, y: Array) -> bool:
    if output.ndim < 2 or output.shape[-1] < 2:
        return False
    if y.shape[1:] == output.shape[1:]:
        return bool(y.min() >= 0 and np.allclose(y.sum(-1), 1))
    return y.shape[1:] in (output.shape[1:-1], (*output.shape[1:-1], 1))


def batch_size_for(rows: int, numbers_per_row: int) -> int:
    """An image or a sequence is much work, and tells much, so a step needs fewer of them."""
    size = rows if rows <= LARGEST_WHOLE_BATCH else BATCH_SIZE
    return min(size, max(SMALLEST_BATCH, NUMBERS_IN_A_BATCH // numbers_per_row))


def epochs_for(steps: int, steps_per_epoch: int) -> int:
    return max(FEWEST_EPOCHS, math.ceil(steps / steps_per_epoch))


def optimizer_for(
    objective: Objective, rows: Rows, meaning: Meaning, loss: Tensor, steps: int
) -> Adam:
    """Adam, at a rate that falls to 0 so that the last steps settle."""
    parameters, model = list(objective.learned.values()), objective.model
    if isinstance(model, nn.Neuron | nn.Linear) and (meaning != "value" or not model.activation):
        # One layer has one minimum and no units to kill, so it can stride, in the target's units.
        reach = float(np.abs(rows.y).mean()) if meaning == "value" else 0
        rate = max(reach, 10) / 10 / _widest(parameters)
        return Adam(parameters, cosine_decay(rate, steps), betas=(0.95, 0.99))

    def up_to_rectifiers(node: Tensor) -> tuple[Any, ...]:
        # A channel of an image has many places at which to stay on, and needs no such care.
        may_die = node.op and node.op.activation == "rectifier" and node.ndim < 3
        return () if may_die else node.inputs

    last, rate = set(ancestors(loss, follow=up_to_rectifiers)), rate_for(parameters)
    if last.issuperset(parameters) or last.isdisjoint(parameters):
        return Adam(parameters, cosine_decay(rate, steps))
    wait = min(HEAD_START, steps // 6)
    schedule = partial(_held_for, 3 * wait, cosine_decay(rate, steps - 3 * wait))
    return StaggeredAdam(parameters, schedule, last, wait)


def _held_for(steps: int, schedule: Callable[[int], float], step: int) -> float:
    """The rate starts to fall only once every layer is up to speed."""
    return schedule(max(step - steps, 0))


def rate_for(parameters: list[Tensor]) -> float:
    """Adam moves every weight by about the rate, so a unit with many inputs needs a lower one."""
    return min(0.02, 0.25 / math.sqrt(_widest(parameters)))


def _widest(parameters: list[Tensor]) -> int:
    return max(fans(p.shape)[0] for p in parameters)


class StaggeredAdam(Adam):
    """The parameters in `first` start at once. The rest wait some steps, and then speed up slowly.

    A new net's outputs are noise, and the quickest way to quieten them is to switch a layer of
    rectifiers off, for good. So what comes after the last of them gets a head start, and quietens
    the outputs itself. A lower rate, or a warm-up of all layers alike, only delays the harm.
    """

    def __init__(self, params: list[Tensor], lr: Rate, first: set[Tensor], wait: int) -> None:
        super().__init__(params, lr)
        self.ramp = 2 * wait + 1
        for parameter, state in zip(self.params, self.states, strict=True):
            state["start"] = np.float64(-self.ramp if parameter in first else wait - 1)

    def update(self, value: Any, grad: Any, state: State, lr: Any) -> tuple[Any, State]:
        share = np.minimum(np.maximum((state["count"] - state["start"]) / self.ramp, 0), 1)
        value, changes = super().update(value, grad, state, lr * share.astype(value.dtype))
        return value, state | changes


def takes_indices(model: nn.Module) -> bool:
    return any(isinstance(module, nn.Embedding) for module in model.named_modules().values())


def best_constant(meaning: Meaning, rows: Rows, shape: tuple[int, ...]) -> Array | None:
    """The output of `shape` that a model should give for every row, if it could not see X."""
    y = rows.y
    weight = np.ones(len(y)) if rows.weight is None else rows.weight
    if meaning.startswith("class") and y.shape[1:] != shape:
        labels = y.ravel().astype(int)
        is_class = (labels >= 0) & (labels < shape[-1])  # any other is one that the loss ignores
        weights = np.repeat(weight, y[0].size)[is_class]
        mean = np.bincount(labels[is_class], weights, shape[-1]) / weights.sum()
    elif y[0].size == math.prod(shape):
        mean = np.average(y, 0, weight).reshape(shape)
    else:
        return None
    if meaning != "value":
        mean = np.clip(mean, 1e-6, 1 - 1e-6)
    if meaning == "logit":
        return np.log(mean / (1 - mean))
    return np.log(mean) if meaning == "class_logits" else mean
