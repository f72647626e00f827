"""The diagnosis of a loss with no history: all that can be measured in its graph."""

from ..engine import Tensor
from .blocked_gradients import blocked_gradients
from .curvature import hessian_product, largest_stable_rate, rounded_down
from .findings import Diagnosis, Finding
from .loss_graph import Graph
from .loss_mistakes import mistakes, non_finite, overconfident
from .unscaled_data import unscaled_inputs

SOLVED = 0.01  # with no baseline to go by, a loss below this has not stalled


def diagnose_loss(loss: Tensor, lr: float | None) -> Diagnosis:
    if loss.size != 1:
        raise ValueError(f"A loss is one number, not shape {loss.shape}. Take its .mean().")
    graph = Graph(loss)
    if broken := non_finite(graph):
        return Diagnosis(broken + mistakes(graph))
    if not loss.requires_grad:
        what = "The loss depends on no parameter, so nothing can learn from it."
        advice = "Use tg.Parameter, and compute the loss outside no_grad, without .data or .item()."
        return Diagnosis([Finding("no_gradient", "the loss", what, advice)])
    leaves = [node for node in graph.nodes if node.op is None and node.requires_grad]
    limit = largest_stable_rate(hessian_product(loss, leaves), sum(p.size for p in leaves))
    findings = mistakes(graph)
    if lr is not None and limit is not None and lr > limit:
        findings.append(above_limit(lr, limit))
    if abs(loss.item()) > SOLVED:
        findings += blocked_gradients(loss)
    return Diagnosis(findings + unscaled_inputs(graph) + overconfident(graph), limit)


def above_limit(rate: float, limit: float) -> Finding:
    what = (
        f"The learning rate is too large: {rate:.6g} is above {rounded_down(limit)}, the largest "
        "that the curvature of this loss allows, so each step overshoots by more than the last."
    )
    return Finding("rate_too_large", "the optimiser", what, f"Try {limit / 2:.2g}.")
