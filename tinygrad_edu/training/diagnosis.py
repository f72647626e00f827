"""`diagnose`: what is wrong with a loss or a training run, where, and what to try."""

import textwrap
from dataclasses import dataclass

import numpy as np

from ..engine import Tensor
from .curvature import hessian_product, hessian_product_over, largest_stable_rate, rounded_down
from .findings import Finding, Graph
from .history import GOOD_FIT, History
from .objective import State
from .slips import (
    column_against_row,
    cut_off,
    non_finite,
    squashed_twice,
    unscaled_inputs,
    unscaled_targets,
)
from .stalls import stalls

CURVATURE_WORK = 20_000_000  # rows times parameters; beyond it, a sample of the rows will do
SOLVED = 0.01  # with no baseline to go by, a loss below this has not stalled
NOTICEABLE = 0.05  # of the baseline
NO_BETTER = 0.99  # of the baseline


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Print it. `largest_stable_rate` is for plain gradient descent, at these parameters."""

    findings: list[Finding]
    largest_stable_rate: float | None = None
    rate: float | None = None  # the one in use

    @property
    def kinds(self) -> list[str]:
        return [finding.kind for finding in self.findings]

    def __repr__(self) -> str:
        count = len(self.findings)
        lines = [f"Found {count} problem{'s' * (count > 1)}:" if count else "Found nothing wrong."]
        for number, finding in enumerate(self.findings, 1):
            lines.append(_wrapped(f"{number}. {finding.what}"))
            lines.append(_wrapped(f"   {finding.advice}"))
        if self.largest_stable_rate is not None:
            rate = rounded_down(self.largest_stable_rate)
            lines.append(f"The largest stable rate for gradient descent here is {rate}.")
            if (self.rate or 0) > self.largest_stable_rate and "rate_too_large" not in self.kinds:
                lines.append("A net can hover above that, as it keeps moving to flatter ground.")
        return "\n".join(lines)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="   ", break_on_hyphens=False)


def diagnose(subject: Tensor | History, *, lr: float | None = None) -> Diagnosis:
    """Examine a loss, or the history that `fit` returned. With a loss, `lr` is checked too.

    It needs no earlier backward pass, and changes nothing.
    """
    if isinstance(subject, History) and lr is None:
        return _of_diverged_run(subject) if subject.stopped == "diverged" else _of_run(subject)
    if isinstance(subject, History):
        raise TypeError("A history knows its own learning rate. Pass lr= only with a loss.")
    if not isinstance(subject, Tensor):
        raise TypeError(
            f"diagnose takes a loss or the history from tg.fit, not a {type(subject).__name__}. "
            "Pass the loss as a tensor, without .item()."
        )
    return _of_loss(subject, lr)


def _of_loss(loss: Tensor, lr: float | None) -> Diagnosis:
    if loss.size != 1:
        raise ValueError(f"A loss is one number, not shape {loss.shape}. Take its .mean().")
    graph = Graph(loss)
    if broken := non_finite(graph):
        return Diagnosis(broken + column_against_row(graph))
    if not loss.requires_grad:
        what = "The loss depends on no parameter, so nothing can learn from it."
        advice = "Use tg.Parameter, and compute the loss outside no_grad, without .data or .item()."
        return Diagnosis([Finding("no_gradient", "the loss", what, advice)])
    leaves = [node for node in graph.nodes if node.op is None and node.requires_grad]
    limit = largest_stable_rate(hessian_product(loss, leaves), sum(p.size for p in leaves))
    findings = column_against_row(graph) + squashed_twice(graph)
    if lr is not None and limit is not None and lr > limit:
        findings.append(_above_limit(lr, limit))
    if abs(loss.item()) > SOLVED:
        findings += stalls(loss)
    return Diagnosis(findings + unscaled_inputs(graph), limit)


def _of_diverged_run(history: History) -> Diagnosis:
    """The causes are to be seen at the start: by the end, everything looks wrong."""
    start = history.snapshots[0].parameters
    graph = Graph(history.loss_graph(start))
    if broken := non_finite(graph):
        return Diagnosis(broken)
    limit = _limit_at(history, start)
    grew = not history.final_loss < 2 * max(abs(graph.loss.item()), history.baseline or 0)
    if limit is not None and history.momentum is not None and history.rate > limit:
        findings = [_above_limit(history.rate, limit)]
    elif grew or history.blew_up:
        findings = [_too_large(history, "the loss blew up")]
    else:
        advice = f"If a step overshot into that range, try a rate below {history.rate:.3g}."
        findings = non_finite(Graph(history.loss_graph(history.kept.parameters)))
        findings = findings or [Finding("non_finite", "the loss", history.failure, advice)]
    findings += [found for found in stalls(graph.loss) if found.kind == "exploding_gradients"]
    return Diagnosis(findings + unscaled_inputs(graph, history.rows.x_names), limit)


def _of_run(history: History) -> Diagnosis:
    """Healthy nets have some dead units, and often sit at the very edge of stability. So most
    causes are named only together with their symptom: a loss that is higher than it should be."""
    graph = Graph(history.loss_graph(history.kept.parameters))
    if broken := non_finite(graph):
        return Diagnosis(broken)
    limit = _limit_at(history, history.kept.parameters) if history.momentum is not None else None
    findings = column_against_row(graph) + squashed_twice(graph) + _bottomless(history)
    findings += cut_off(graph, history.objective.learned)
    findings += _unstable(history, graph, limit) + history.stalls
    unscaled = unscaled_inputs(graph, history.rows.x_names)
    if unscaled and (findings or not history.converged):
        findings += unscaled
    findings += _overfitting(history)
    findings = findings or _underfitting(history) or _no_better_than_guessing(history)
    if findings and graph.has_hidden_layers() and history.meaning == "value":
        poor = history.final_loss > NOTICEABLE * (history.baseline or np.inf)
        findings = (unscaled_targets(history.rows.y) if poor else []) + findings
    return Diagnosis(findings, limit, history.rate)


def _bottomless(history: History) -> list[Finding]:
    """A loss may be below 0, as minus the log of a density is, but it must have a floor."""
    loss = history.final_loss
    if loss >= 0 or all(point.loss > 2 * loss - 100 for point in history.lower_points()):
        return []
    what = f"The loss has no minimum: it is {loss:.4g}, and can go on falling."
    advice = "Check its formula for a missing square, abs or minus sign."
    return [Finding("unbounded_loss", "the loss", what, advice)]


def _limit_at(history: History, state: State) -> float | None:
    objective = history.objective
    rows = history.rows.sample(max(len(history.sample), CURVATURE_WORK // history.size))
    size = sum(p.size for p in objective.learned.values())
    with objective.looking(state):
        product = hessian_product_over(objective, rows)
        return largest_stable_rate(product, size, history.momentum or 0)


def _unstable(history: History, graph: Graph, limit: float | None) -> list[Finding]:
    """A rate that is too large need not blow up: the loss may bounce, or leap and land badly."""
    losses, scale = np.array(history.loss), history.baseline
    if scale is None or len(losses) < 2:
        return []
    late = losses[-max(1, len(losses) // 10) :]
    # Batches make the loss wobble, and the lowest of many epochs is lucky: compare with a median.
    best = np.median(np.sort(losses)[: max(1, len(losses) // 50)])
    fell_back = np.median(late) - best > max(2 * NOTICEABLE * scale, best / 2)
    start = history.objective.mean_loss(history.sample, history.snapshots[0].parameters)
    leapt = losses.max() > 10 * max(start, scale)
    poor = history.final_loss > GOOD_FIT * scale
    if limit is not None and history.rate > limit and (fell_back or history.final_loss > scale):
        return [_above_limit(history.rate, limit)]
    if fell_back and poor:
        return [_too_large(history, f"the loss went from {best:.4g} back up to {late[-1]:.4g}")]
    if leapt and _never_recovered(history, graph, scale):
        return [_too_large(history, f"the loss leapt to {losses.max():.4g}, and never did well")]
    return []


def _never_recovered(history: History, graph: Graph, baseline: float) -> bool:
    if graph.has_hidden_layers():  # a leap can kill units, and so end in a poor minimum
        return history.final_loss > baseline / 2
    return history.final_loss > (1 - NOTICEABLE) * baseline and not history.converged


def _above_limit(rate: float, limit: float) -> Finding:
    what = (
        f"The learning rate is too large: {rate:.6g} is above {rounded_down(limit)}, the largest "
        "that the curvature of this loss allows, so each step overshoots by more than the last."
    )
    return Finding("rate_too_large", "the optimiser", what, f"Try {limit / 2:.2g}.")


def _too_large(history: History, symptom: str) -> Finding:
    what = (
        f"The learning rate is probably too large: with {history.optimizer_name} at "
        f"{history.rate:.6g}, {symptom}."
    )
    return Finding("rate_too_large", "the optimiser", what, f"Try {history.rate / 10:.2g}.")


def _overfitting(history: History) -> list[Finding]:
    if history.best_epoch is None or not history.baseline or not history.validation_loss:
        return []
    epoch = min(history.kept.epoch, len(history.validation_loss))
    kept, best = (history.validation_loss[e - 1] for e in (epoch, history.best_epoch))
    if not kept > 1.5 * history.final_loss:
        return []
    what = (
        f"The model is overfitting: its loss is {history.final_loss:.3g} on the training rows, "
        f"but {kept:.3g} on the validation rows"
    )
    advice = "Use more data, a smaller model, Dropout or AdamW's weight decay."
    if kept - best > max(NOTICEABLE * history.baseline, best / 5):
        what += f", up from {best:.3g} at epoch {history.best_epoch:,}"
        advice = f"Stop earlier (early_stopping=True). {advice}"
    elif kept - history.final_loss < history.baseline / 2:
        return []
    return [Finding("overfitting", "the validation rows", what + ".", advice)]


def _no_better_than_guessing(history: History) -> list[Finding]:
    rows = history.validation_rows
    guess = history.baseline_on(rows) if rows and history.validation_loss else None
    if guess is None or (best := min(history.validation_loss)) < NO_BETTER * guess:
        return []
    what = (
        f"Nothing that the model learned carries over: its best validation loss is {best:.4g}, and "
        f"giving every row the same answer gets {guess:.4g}."
    )
    advice = "Use more rows or a smaller model, and check that X says anything about y."
    return [Finding("overfitting", "the validation rows", what, advice)]


def _underfitting(history: History) -> list[Finding]:
    """With no cause found, a high loss means too little training, or too small a model."""
    loss, scale = history.final_loss, history.baseline
    if scale is None or loss < NOTICEABLE * scale:
        return []
    if history.stopped != "early":
        now = history.objective.mean_loss(history.rows, history.kept.parameters)
        lowest = min(point.loss for point in history.lower_points())
        usual = min([now, *history.loss[-5:]])  # the last step may have landed on a bounce
        if usual - lowest > max(NOTICEABLE * scale, usual / 4):
            what = f"Training is unfinished: the loss is {now:.4g}, and can reach {lowest:.4g}."
            advice = "Train for more epochs, or raise the learning rate."
            return [Finding("unfinished", "the optimiser", what, advice)]
    if loss < NO_BETTER * scale:
        return []
    what = (
        f"The model has learned nothing from X: its loss is {loss:.4g}, and giving every row the "
        f"same answer gets {scale:.4g}."
    )
    advice = "Add a hidden layer, train for longer, or check that X says anything about y."
    return [Finding("underfitting", "the model", what, advice)]
