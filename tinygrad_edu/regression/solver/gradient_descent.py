"""Training by `tg.fit` on standardised columns: solver="gd", and the parts that nets share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ... import nn
from ...engine import Array, Tensor
from ...optim import SGD
from ...training import History, fit
from ..data.training_rows import Training
from .design_matrix import Design
from .newton import Solution
from .problem import Problem
from .row_losses import RowDerivatives, contrasts

CLOSE_ENOUGH = 1e-6


def neurons_for(classes: Array | None, inputs: int) -> nn.Neuron | nn.Linear:
    """The linear model for such a target, with all its weights at 0."""
    if classes is not None and len(classes) > 2:
        return nn.Linear(inputs, len(classes), init="zeros")
    return nn.Neuron(inputs, None if classes is None else "sigmoid", init="zeros")


def target_loss(classes: Array | None, *, of_probability: bool) -> Callable[..., Tensor]:
    """A model of two classes may end in a probability. All other classifiers end in logits."""
    if classes is None:
        return nn.mse
    if len(classes) > 2:
        return nn.cross_entropy
    return nn.binary_cross_entropy if of_probability else nn.binary_cross_entropy_with_logits


def descend(
    problem: Problem, best: Solution, training: Training, epochs: int, lr: float | None
) -> Solution:
    """Plain gradient descent from zero. It has converged if it ends where Newton's method did."""
    design, lead, terms = problem.design, int(problem.design.intercept), training.coding.terms
    table = standardised_table(design, terms)
    model: Any = neurons_for(training.classes, len(terms))
    if not design.intercept:
        model.bias = Tensor(model.bias.value, name="bias")  # no longer learned

    history = train(
        model, table, problem.targets, design.shares, problem.l2, epochs=epochs,
        loss=target_loss(training.classes, of_probability=True), batch_size=len(table),
        optimizer=SGD(model.parameters(), lr or _safe_rate(problem, table)),
    )  # fmt: skip
    standard = np.vstack([model.bias.value, model.weight.value.reshape(len(terms), -1)])[1 - lead :]
    if problem.outputs > 1:
        standard = standard @ contrasts(problem.outputs).T
    distance = np.abs(standard - design.to_standard(best.weights)).max()
    weights = standard
    if design.basis is not None:
        kept = design.basis.any(axis=1)
        weights = np.linalg.solve(design.basis[kept], standard[kept])
    converged = best.converged and bool(distance <= CLOSE_ENOUGH * (1 + np.abs(standard).max()))
    return Solution(problem.at(weights), np.zeros_like(weights), converged, history=history)


def _safe_rate(problem: Problem, table: pd.DataFrame) -> float:
    """A quarter of the rate at which descent would diverge where the loss curves most."""
    steepest = RowDerivatives(problem.loss, np.zeros((1, 1)), np.zeros(1)).curvatures().item()
    widest = np.linalg.norm(table.to_numpy() * np.sqrt(problem.design.shares[:, None]), 2) ** 2
    return float(0.5 / (steepest * max(widest, 1) + 2 * problem.l2))


def standardised_table(design: Design, terms: list[str]) -> pd.DataFrame:
    """With zeros for any column that only repeats others."""
    block = design.standardised(slice(None))
    if design.basis is not None:
        block *= design.basis.any(axis=1)
    return pd.DataFrame(block[:, int(design.intercept) :], columns=terms, copy=False)


def train(
    model: nn.Module, table: pd.DataFrame, targets: Array, shares: Array, l2: float, **options: Any
) -> History:
    weights = [p for name, p in model.named_parameters().items() if name.endswith("weight")]
    penalty = (lambda: l2 * sum((weight**2).sum() for weight in weights)) if l2 else None
    uneven = shares if np.ptp(shares) else None
    history = fit(model, table, targets, sample_weight=uneven, penalty=penalty, **options)
    if history.stopped == "interrupted":  # half a fit must not pass for a whole one
        raise KeyboardInterrupt
    return history
