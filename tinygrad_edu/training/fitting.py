"""`fit`: check what was given, choose what was not, and run the loop."""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from .. import nn
from ..engine import Tensor, ancestors, as_tensor, leaves, tracked_ancestors
from ..nn.module import checked
from ..optim import Optimizer
from ..progress import progress_bar
from ..text import UniqueNames, counted
from . import defaults
from .advice import diagnose
from .divergence import DivergenceError
from .history import History, snapshot_epochs
from .loop import Loop
from .objective import Loss, Objective
from .rows import Rows, as_rows, hold_out
from .steps import step_for


def fit(
    model: Callable[[Any], Any],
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
    """Train `model` so that `model(X)` predicts `y`, and return the record of the run.

    model: a module or, with `optimizer`, any function of X. It is left in eval mode.
    loss: a function of (prediction, target), or the name of one in `nn`. If the model returns a
        tuple, the prediction is that tuple.
    validation: a pair (X, y), or the fraction of the rows to hold out.
    early_stopping: with `validation`, stop once its loss has not improved for `patience` epochs,
        and leave the model with the parameters of the best epoch.
    sample_weight: how much each row counts.
    penalty: a function of no arguments, whose result is added to the training loss.
    progress: show a bar. By default, only in a terminal or a notebook.

    A run that blows up raises DivergenceError. Ctrl-C ends a run, and keeps what it has learned.
    """
    for name, count in (("epochs", epochs), ("batch_size", batch_size), ("patience", patience)):
        if count is not None and not (isinstance(count, int | np.integer) and count > 0):
            raise ValueError(f"{name} must be a whole number above 0, but is {count!r}.")
    if patience is not None and validation is None:
        raise ValueError("patience needs a loss to watch. Pass validation=0.2, or a pair (X, y).")
    if penalty is not None and not callable(penalty):
        raise TypeError("penalty is a function, such as lambda: 0.01 * (model.weight ** 2).sum().")
    model = _as_module(model)
    parameters, learned = _parameters(model, optimizer)
    dtype = np.result_type(*(p.dtype for p in learned))
    rows, validation_rows = hold_out(as_rows(X, y, sample_weight, dtype=dtype), validation, dtype)

    # Until the work in a row is known, a batch is the smallest that might be chosen.
    size = min(int(batch_size or defaults.SMALLEST_BATCH), len(rows))
    objective = Objective(model, nn.mse, parameters, learned, penalty, size)
    if rows.x.ndim == 1 and _reads_a_column(objective, rows):
        rows = rows.as_column()
        validation_rows = validation_rows and validation_rows.as_column()
    meaning, first_loss, kept = _try_one_batch(objective, loss, rows)
    if batch_size is None:
        objective.batch_size = defaults.batch_size_for(len(rows), objective.numbers_per_row)
    sizes = Counter(np.diff(objective.batch_edges(rows)).tolist())  # of an epoch's batches
    epochs = int(epochs or defaults.epochs_for(defaults.STEPS, sizes.total()))
    patience = patience or defaults.epochs_for(defaults.PATIENT_STEPS, sizes.total())
    steps = epochs * sizes.total()
    if optimizer is None:
        _refuse_stray_values(kept)
        optimizer = defaults.optimizer_for(objective, rows, meaning, first_loss, steps)
    del first_loss  # its graph may be large
    if validation_rows is not None:  # a mistake in these, too, should show before any step
        objective.mean_loss(validation_rows, {}, penalised=False)

    record = History(objective, rows, validation_rows, meaning)
    plan = {size: count * epochs for size, count in sizes.items()}
    step = step_for(objective, optimizer, plan, early_stopping and validation is not None)
    recorded = snapshot_epochs(epochs, record.size)
    loop = Loop(record, optimizer, step, patience if early_stopping else None, recorded)
    with progress_bar(progress, total=steps, unit=" steps") as bar, loop.running():
        for epoch in islice(loop.epochs(bar and bar.update), epochs):
            if bar:
                bar.postfix = f"epoch {epoch}, loss {record.loss[-1]:.4g}"

    history = loop.history
    if history.stopped == "diverged":
        raise _divergence_error(history, min(loop.failed_step(), steps))
    if history.stopped == "interrupted" and progress is not False:
        print(f"Interrupted. The model keeps its {history.steps:,} steps.", file=sys.stderr)
    return history


def _divergence_error(history: History, step: int) -> DivergenceError:
    lines = [f"Training diverged at step {step:,}. {history.failure}"]
    lines += [f"- {found}" for found in diagnose(history).findings if found.what != history.failure]
    lines.append("The model holds its last finite parameters, and this error has the .history.")
    error = DivergenceError("\n".join(lines))
    error.step, error.history = step, history
    return error


class FunctionAsModel(nn.Module):
    """It holds no parameters, as the optimiser has them, and shows in no picture."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.owner = getattr(function, "__self__", None)  # if it is a method of a module

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.function(*inputs, **options)


def _as_module(model: Any) -> nn.Module:
    if isinstance(model, nn.Module):
        checked.pop(id(model), None)  # it may have gained a part since its first call
        return model
    if not callable(model) or isinstance(model, type):
        raise TypeError(
            f"fit trains a module, such as tg.nn.MLP([2, 16, 1]), but was given {model!r}. "
            "An estimator has a method of its own: estimator.fit(X, y)."
        )
    return FunctionAsModel(model)


def _parameters(model: nn.Module, optimizer: Any) -> tuple[dict[str, Tensor], list[Tensor]]:
    """Every parameter by name, and those of them that will be learned."""
    parameters: dict[str, Tensor] = {**model.named_parameters()}
    if optimizer is not None and not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"optimizer is {optimizer!r}. Pass one that has been given the parameters, such as "
            "tg.optim.SGD(model.parameters(), lr=0.01)."
        )
    offered = parameters.values() if optimizer is None else optimizer.params
    learned = [p for p in offered if p.requires_grad]
    if not learned:
        raise ValueError(
            "The model has nothing to learn. Keep each weight in a tg.Parameter, in an attribute "
            "of a module; for a plain function, pass an optimizer that holds its parameters."
        )
    known, names = set(parameters.values()), UniqueNames(parameters)
    for p in (p for p in learned if p not in known):  # a function's, or the loss's own
        parameters[names.new(p.name or f"parameter {len(parameters) + 1}")] = p
    return parameters, learned


def _reads_a_column(objective: Objective, rows: Rows) -> bool:
    """A layer with one input takes a plain list as rows, but a list of one as a single row, with
    no axis for rows in its result. A batch of one row must not look like that."""

    def axes_for(count: int) -> int:
        return as_tensor(leaves(objective.model(rows.batch([0] * count)[0]))[0]).ndim

    with objective.looking({}):
        usual = axes_for(max(2, objective.batch_size))
        try:
            return axes_for(1) < usual
        except ValueError:  # a later layer misses that axis
            return True


def _refuse_stray_values(kept: list[Tensor]) -> None:
    """A tg.Value that a module keeps looks like a weight, and would silently never be learned."""
    if stray := [x for x in kept if x.op is None and x.requires_grad and not x.is_parameter]:
        raise ValueError(
            f"The model uses {counted(len(stray), 'tracked tensor')}, such as {stray[0]!r}, that "
            "fit would not learn. Make each weight a tg.Parameter, and each constant a tg.Tensor."
        )


def _refuse_products_of_parameters(objective: Objective, output: object) -> None:
    """`self.w = Parameter(...) * 0.01` keeps a result, and not the parameter behind it."""
    if isinstance(objective.model, FunctionAsModel):  # its optimiser says what is to be learned
        return
    known = set(objective.parameters.values())
    results = [x for x in leaves(output) if isinstance(x, Tensor)]
    for used in (x for result in results for x in tracked_ancestors(result)):
        if used.is_parameter and used.requires_grad and used not in known:
            raise ValueError(
                "The model keeps a tensor that was computed from the parameter "
                f"{used.name or '?'!r} of shape {used.shape}, and not the parameter itself, so it "
                "would never be learned. Do the arithmetic first, as in Parameter(0.01 * w)."
            )


def _try_one_batch(
    objective: Objective, loss: Loss | str | None, rows: Rows
) -> tuple[defaults.Meaning, Tensor, list[Tensor]]:
    """Settle the loss, and meet a mistake in the model or the targets before anything changes.

    Gives what the outputs mean, the loss, and the tensors in it that were there before the batch.
    """
    # The smallest and largest targets go in too: a label out of range is one of them.
    extremes = [np.unravel_index(find(rows.y), rows.y.shape)[0] for find in (np.argmin, np.argmax)]
    chosen = np.arange(objective.batch_size)
    if 1 < len(chosen) < len(rows):
        chosen[:2] = extremes
    x, *targets = rows.batch(chosen)
    with objective.looking({}):
        with nn.probing(objective.model) as probe:
            output = objective.model(x)
        objective.several_outputs = isinstance(output, tuple | dict) or (
            isinstance(output, list) and callable(loss) and len(output) != len(chosen)
        )
        output = output if objective.several_outputs else as_tensor(output)
        objective.loss = defaults.loss_for(loss, objective.model, output, rows.y)
        value = objective.score(output, *targets)
    _refuse_products_of_parameters(objective, output)
    objective.include(probe.models[1:])
    nodes = ancestors(value)
    objective.numbers_per_row += sum(n.size for n in nodes if n.order > x.order) // len(chosen)
    if set(nodes).isdisjoint(objective.learned.values()) or not value.requires_grad:
        raise ValueError(
            "The loss does not depend on the parameters that are to be learned. If the model was "
            "made anew, make the optimiser anew too; and keep .data, .item() and .detach() out of "
            "the model and the loss."
        )
    meaning = "value" if objective.several_outputs else defaults.meaning_of(output, value, rows.y)
    return meaning, value, [n for n in nodes if n.order < x.order]
