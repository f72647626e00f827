"""The training loop."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import as_tensor
from ..nn import Module
from ..optim import Optimizer
from . import defaults
from .history import History
from .objective import Loss, Objective
from .rows import as_rows, hold_out


def fit(
    model: Module,
    X: Any,
    y: Any,
    *,
    loss: Loss | str | None = None,
    optimizer: Optimizer | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    validation: Any = None,
    early_stopping: bool = True,
    patience: int | None = None,
    sample_weight: Any = None,
    penalty: Callable[[], Any] | None = None,
    progress: bool | None = None,
) -> History:
    """Train `model` so that `model(X)` predicts `y`, and return the record of the run."""
    parameters: dict[str, Any] = model.named_parameters()
    dtype = np.result_type(*(p.dtype for p in parameters.values()))
    rows, held_out = hold_out(as_rows(X, y, sample_weight, dtype=dtype), validation, dtype)
    batch_size = batch_size or defaults.batch_size_for(rows)
    per_epoch = math.ceil(len(rows) / batch_size)
    epochs = epochs or defaults.epochs_for(per_epoch)
    patience = patience or defaults.patience_for(per_epoch)
    optimizer = optimizer or defaults.optimizer_for(model.parameters(), epochs * per_epoch)  # type: ignore[arg-type]
    probe = rows.batch(slice(2))
    output = as_tensor(model(probe[0]))
    objective = Objective(
        model, defaults.loss_for(loss, model, output, rows.y), parameters, penalty
    )
    meaning = defaults.meaning_of(output, objective.score(output, *probe[1:]), rows.y)
    history = History(objective, rows, held_out, meaning)
    best, best_epoch, best_state = math.inf, 0, objective.state()
    model.train()
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in rows.shuffled_batches(batch_size) if per_epoch > 1 else [rows.batch()]:
            optimizer.zero_grad()
            value = objective(*batch)
            value.backward()
            optimizer.step()
            total += float(value.value) * batch[0].shape[0] / len(rows)
        history.loss.append(total)
        if held_out is not None:
            history.validation_loss.append(objective.mean_loss(held_out, penalised=False))
            if history.validation_loss[-1] < best:
                best, best_epoch, best_state = history.validation_loss[-1], epoch, objective.state()
            elif early_stopping and epoch - best_epoch >= patience:
                history.stopped = "early"
                break
    if held_out is not None and early_stopping:
        objective.load(best_state)
        history.best_epoch = best_epoch
    model.eval()
    return history
