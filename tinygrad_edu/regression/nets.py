"""Multi-layer nets for tables, with the same columns as the linear models."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .. import nn
from ..engine import seeded
from ..nn.init import ACTIVATIONS
from ..text import counted
from .estimator import Classifier, Estimator, check_choice, check_number
from .results.fitted import Fitted, FittedLayers, output_count
from .solver.collinearity import note_correlations
from .solver.design_matrix import design_for, target_scale
from .solver.gradient_descent import standardised_table, target_loss, train

MAX_WEIGHTS = 20_000_000
VALIDATION_ROWS = 200  # with fewer, the rows that early stopping needs cannot be spared
VALIDATION_SHARE = 0.15
BATCH_SIZE = 128
FEWEST_STEPS, FEWEST_EPOCHS, MOST_STEPS = 2_000, 100, 50_000


@dataclass(kw_only=True, eq=False, repr=False)
class NetModel(Estimator):
    """Without a `random_state`, the random numbers are those that `tg.seed` governs."""

    hidden: Sequence[int] | int = (16, 16)
    activation: str = "relu"
    l2: float = 0.0
    epochs: int | None = None
    early_stopping: bool = True
    random_state: int | None = None

    def _fit(self, X: Any, y: Any, weights: Any) -> Fitted:
        check_number("l2", self.l2, least=0)
        for size in np.ravel(self.hidden).tolist():
            check_number("hidden", size, least=1, whole=True)
        check_choice("activation", self.activation, list(ACTIVATIONS))
        if self.epochs is not None:
            check_number("epochs", self.epochs, least=1, whole=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, least=0, whole=True)

        training = self._prepare(X, y, weights)
        design = design_for(training)
        note_correlations(design, training)
        targets, classes = training.targets, training.classes
        if classes is None:
            offset, scale = target_scale(targets, design, training.target)
            targets = (targets - offset) / scale

        terms, rows = training.coding.terms, len(targets)
        sizes = [len(terms), *np.ravel(self.hidden).tolist(), output_count(classes)]
        if (count := sum(a * b for a, b in pairwise(sizes))) > MAX_WEIGHTS:
            raise ValueError(
                f"This net would have {count:,} weights, past the limit of {MAX_WEIGHTS:,}. "
                "Make the sizes in hidden= smaller."
            )
        batches = math.ceil(rows / BATCH_SIZE)
        steps = np.clip(FEWEST_EPOCHS * batches, FEWEST_STEPS, MOST_STEPS)
        validate = self.early_stopping and rows >= VALIDATION_ROWS
        with nullcontext() if self.random_state is None else seeded(self.random_state):
            net = nn.MLP(sizes, self.activation)
            history = train(
                net, standardised_table(design, terms), targets, design.shares, self.l2,
                loss=target_loss(classes, of_probability=False),
                epochs=self.epochs or math.ceil(steps / batches),
                validation=VALIDATION_SHARE if validate else None,
            )  # fmt: skip

        how = "with no early stopping, so the net may have overfitted"
        if validate:
            aside = f"the {VALIDATION_SHARE:.0%} of rows set aside"
            how = f"and kept the weights of epoch {history.best_epoch}, which did best on {aside}"
        training.remarks.note(f"Trained for {counted(len(history.loss), 'epoch')} {how}.")
        layers = [(np.array(layer.weight.value), np.array(layer.bias.value)) for layer in net]
        layers[0] = layers[0][0] * design.factor[:, None], layers[0][1]
        if classes is None:
            scale *= bool(targets.any())  # a constant target is predicted exactly
            layers[-1] = layers[-1][0] * scale, layers[-1][1] * scale + offset
        converged = history.stopped == "early" or bool(history.converged)
        fitted = FittedLayers.of(
            training, converged=converged, history=history, centre=design.centre, layers=layers,
            activation=self.activation,
        )  # fmt: skip
        fitted.score_on(training, self.cut)
        return fitted


class MLPRegressor(NetModel):
    """A net that predicts a number."""


@dataclass(kw_only=True, eq=False, repr=False)
class MLPClassifier(NetModel, Classifier):
    """A net that predicts a class. It has a logit for each class, or one for two classes."""
