"""Training by `tg.fit` on standardised columns: solver="gd", and the parts that nets share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ... import nn, training
from ...engine import Array, Parameter, Tensor
from ...optim import SGD
from .design_matrix import Design
from .newton import Solution
from .problem import Problem
from .row_losses import RowDerivatives, contrasts, squared_error

CLOSE_ENOUGH = 1e-6


def descend(
    problem: Problem, best: Solution, terms: list[str], epochs: int, lr: float | None
) -> Solution:
    """Plain gradient descent from zero. It has converged if it ends where Newton's method did."""
    design, lead = problem.design, int(problem.design.intercept)
    table = standardised_table(design, terms)
    model: Any
    loss: Callable[..., Tensor]
    if problem.outputs > 1:
        model, loss = nn.Linear(len(terms), problem.outputs + 1, init="zeros"), nn.cross_entropy
    elif problem.loss is squared_error:
        model, loss = nn.Neuron(len(terms), init="zeros"), nn.mse
    else:
        model, loss = nn.Neuron(len(terms), "sigmoid", init="zeros"), nn.binary_cross_entropy
    if not design.intercept:
        model.bias = Tensor(model.bias.value, name="bias")  # no longer learned

    history = train(
        model, table, problem.targets, design.shares, l2_penalty(problem.l2, [model.weight]),
        loss=loss, optimizer=SGD(model.parameters(), lr or _safe_rate(problem, table)),
        epochs=epochs, batch_size=len(table),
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


def l2_penalty(l2: float, weights: list[Parameter]) -> Callable[[], Any] | None:
    return (lambda: l2 * sum((weight**2).sum() for weight in weights)) if l2 else None


def train(
    model: nn.Module, table: pd.DataFrame, targets: Array, shares: Array, penalty: Any,
    **options: Any,
) -> training.History:  # fmt: skip
    weights = shares if np.ptp(shares) else None
    history = training.fit(model, table, targets, sample_weight=weights, penalty=penalty, **options)
    if history.stopped == "interrupted":  # half a fit must not pass for a whole one
        raise KeyboardInterrupt
    return history
