"""Losses. Each takes (prediction, target), and finds a loss for each row or element.

It returns their mean or, with `reduction="sum"` or `"none"`, their sum or all of them.
"""

from typing import Literal

import numpy as np

from ..engine import Numeric, Tensor, as_tensor, logit_of, ops
from ..text import DefaultName
from .module import as_input

Reduction = Literal["mean", "sum", "none"]


def mse(prediction: Numeric, target: Numeric, *, reduction: Reduction = "mean") -> Numeric:
    """Mean squared error."""
    return _reduced(_errors(prediction, target) ** 2, reduction)


def mae(prediction: Numeric, target: Numeric, *, reduction: Reduction = "mean") -> Numeric:
    """Mean absolute error."""
    return _reduced(abs(_errors(prediction, target)), reduction)


def huber(
    prediction: Numeric, target: Numeric, *, delta: float = 1.0, reduction: Reduction = "mean"
) -> Numeric:
    """Half the squared error up to `delta`, and a straight line beyond, so outliers pull less."""
    if not delta > 0:
        raise ValueError(f"delta must be above 0, but is {delta}.")
    return _reduced(ops.huber_of_error(_errors(prediction, target), delta), reduction)


def binary_cross_entropy(
    prediction: Numeric, target: Numeric, *, reduction: Reduction = "mean"
) -> Numeric:
    """The log loss of probabilities, against targets of 0 and 1.

    It is exact for a sigmoid's result even where that has rounded to 0 or 1.
    """
    p, y = _matched(prediction, target)
    logit = logit_of(p)
    losses = ops.log_loss(p, y) if logit is None else ops.log_loss_of_sigmoid(p, y, logit)
    return _reduced(losses, reduction)


def binary_cross_entropy_with_logits(
    prediction: Numeric, target: Numeric, *, reduction: Reduction = "mean"
) -> Numeric:
    """The log loss of sigmoid(prediction), against targets of 0 and 1."""
    return _reduced(ops.log_loss_of_logit(*_matched(prediction, target)), reduction)


def cross_entropy(
    prediction: Numeric,
    target: Numeric,
    *,
    reduction: Reduction = "mean",
    ignore_index: int | None = None,
) -> Numeric:
    """The log loss of softmax(prediction), for logits of shape (rows, classes).

    The target is a label for each row, or a probability for each row and class. Rows whose label
    is `ignore_index`, such as padding, have no loss and do not count towards the mean.
    """
    logits, labels = as_tensor(prediction), as_input(target, name="y")
    if logits.shape[-1:] == (1,):
        raise ValueError(
            "With one class, cross_entropy is always 0. Give the model an output for each class, "
            "or use binary_cross_entropy_with_logits."
        )
    _refuse_empty(logits)
    if logits.shape and labels.shape == logits.shape and ignore_index is None:
        return _reduced(_against_probabilities(*_matched(logits, labels)), reduction)
    if labels.shape == (*logits.shape[:-1], 1):
        labels = labels[..., 0]
    if not logits.shape or labels.shape != logits.shape[:-1]:
        raise ValueError(
            f"cross_entropy takes logits with the classes on the last axis, and one label for each "
            f"row (or, without ignore_index, probabilities), but was given {logits.shape} and "
            f"{labels.shape}. For a single output, use binary_cross_entropy_with_logits."
        )
    if ignore_index is None:
        return _reduced(ops.softmax_log_loss(logits, labels), reduction)

    counts = labels != ignore_index
    logits = ops.where(counts[..., None], logits, 0)  # an ignored row may hold anything, even NaN
    losses = ops.where(counts, ops.softmax_log_loss(logits, ops.where(counts, labels, 0)), 0)
    if reduction == "mean":
        return losses.sum() / ops.maximum(counts.sum(), 1).astype(losses.dtype)
    return _reduced(losses, reduction)


def _against_probabilities(logits: Tensor, target: Tensor) -> Numeric:
    remedy = "Give a label for each row, or probabilities that add up to 1 in each row."
    total = target.sum(-1)
    ops.refuse(target < 0, target, message=f"A target is {{:g}}. {remedy}")
    ops.refuse(
        abs(total - 1) > 0.02, total, message=f"A row of targets adds up to {{:g}}. {remedy}"
    )
    log_p = ops.log_softmax(logits)
    ruled_out = (target == 0) & (log_p == -np.inf)  # where 0 · log 0 counts as 0
    return -(target * ops.where(ruled_out, 0, log_p)).sum(-1)


def _reduced(losses: Numeric, reduction: Reduction) -> Numeric:
    if reduction == "mean":
        return losses.mean()
    if reduction == "sum":
        return losses.sum()
    if reduction == "none":
        return losses
    raise ValueError(f'reduction is "mean", "sum" or "none", not {reduction!r}.')


def _errors(prediction: Numeric, target: Numeric) -> Numeric:
    prediction, target = _matched(prediction, target)
    return (prediction - target).named(DefaultName("error"))


def _matched(prediction: Numeric, target: Numeric) -> tuple[Tensor, Tensor]:
    """Both as tensors of one shape. Broadcasting would compare each row with every other."""
    prediction, target = as_tensor(prediction), as_input(target, name="y")
    if prediction.shape != target.shape:
        if prediction.shape != (*target.shape, 1) and target.shape != (*prediction.shape, 1):
            raise ValueError(
                f"The prediction has shape {prediction.shape}, but the target has shape "
                f"{target.shape}. Give one target for each prediction."
            )
        target = target.reshape(prediction.shape)
    _refuse_empty(prediction)
    if prediction.dtype.kind != "f":
        prediction = prediction.astype(np.float64)
    if target.dtype != prediction.dtype and (
        prediction.dtype == np.float32 or target.dtype.itemsize < 4
    ):
        target = target.astype(prediction.dtype)
    return prediction, target


def _refuse_empty(prediction: Tensor) -> None:
    if not prediction.size:
        raise ValueError(f"A loss needs at least one row, but was given shape {prediction.shape}.")
