"""Inputs and targets that are far from mean 0 and spread 1, which makes any model slow to learn."""

import numpy as np

from ..engine import Array, Tensor
from ..symbolic.layers import is_weighting, origin
from ..text import joined
from .findings import Finding
from .loss_graph import Graph, has_weight_on_left, is_conv

LARGE, SMALL = 20.0, 0.01  # typical sizes of an input that is not of order 1
OFF_CENTRE = 5.0  # standard deviations from 0


def unscaled_targets(y: Array) -> list[Finding]:
    size = np.hypot(y.mean(), y.std())
    if SMALL <= size <= LARGE:
        return []
    what = (
        f"The targets are not scaled (mean {y.mean():.3g}, spread {y.std():.3g}), and a net starts "
        "with outputs near 1 and moves them slowly."
    )
    advice = "Train on (y - y.mean()) / y.std()."
    return [Finding("unscaled_targets", "the targets", what, advice)]


def unscaled_inputs(graph: Graph, names: tuple[str, ...] = ()) -> list[Finding]:
    """Columns of data that a weight multiplies, and that are far from mean 0 and spread 1."""
    found: dict[str, str] = {}
    for source, value in _weighted_data(graph).items():
        found |= _unscaled_columns(graph, source, value, names)
    if not found:
        return []
    described = joined([f"{name} ({detail})" for name, detail in found.items()], 3)
    what = (
        f"The inputs are not scaled: {described}. That makes the loss a long, narrow valley: a "
        "rate small enough for its steep sides crawls along its floor."
    )
    advice = "Standardise each column: (X - X.mean(0)) / X.std(0), with 1 for a std of 0."
    if any(node.ndim > 2 and node.op is None and not node.requires_grad for node in graph.nodes):
        advice = "Standardise X as a whole: (X - X.mean()) / X.std()."
    return [Finding("unscaled_inputs", joined(found, 3), what, advice)]


def _weighted_data(graph: Graph) -> dict[Tensor, Array]:
    """Each untracked tensor that a weight multiplies, with its features on the last axis."""
    data = {}
    for node in filter(is_weighting, graph.nodes):
        for source, value in zip(node.shown_inputs, node.input_values, strict=False):
            is_data = isinstance(source, Tensor) and not source.requires_grad and source.ndim
            if not (is_data and len(value) > 1):
                continue
            whole = origin(source)
            if is_conv(node) or (value.ndim > 2 and has_weight_on_left(node)):  # an image
                data[whole] = whole.value.ravel()
            elif whole.size > value.size and whole.shape[-1] == value.shape[-1]:  # one time step
                data[whole] = whole.value
            else:
                data[source] = value
    return data


@np.errstate(all="ignore")
def _unscaled_columns(
    graph: Graph, source: Tensor, value: Array, names: tuple[str, ...]
) -> dict[str, str]:
    columns = value.reshape(-1, value.shape[-1] if value.ndim > 1 else 1).astype(np.float64)
    mean, spread = columns.mean(0), columns.std(0)
    low, high, size = columns.min(0), columns.max(0), np.hypot(mean, spread)
    # A constant, a 0/1 code, or a pixel that is nearly always blank, is fine as it is.
    coded = ((columns == low) | (columns == high)).all(0) & (size <= LARGE)
    small = (size < SMALL) & (np.count_nonzero(columns, axis=0) > len(columns) / 2)
    unscaled = ((size > LARGE) | small | (np.abs(mean) > OFF_CENTRE * spread)) & ~coded

    if not unscaled.any():
        return {}
    if graph.name_of(source) is None and origin(source).size == value.size:
        source = origin(source)
    whole = repr(str(name)) if (name := graph.name_of(source)) else "the input"
    labels = [whole] if len(mean) == 1 else [f"column {i} of {whole}" for i in range(len(mean))]
    if source.name == "x" and len(names) == len(mean):
        labels = list(map(repr, names))
    return {
        labels[i]: f"mean {mean[i]:.3g}, spread {spread[i]:.3g}" for i in np.flatnonzero(unscaled)
    }
