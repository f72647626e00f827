"""The report's walk through backpropagation: on one made-up row or, if asked, on real ones."""

import copy
from collections.abc import Collection

import numpy as np

from ... import nn
from ...engine import Array, Parameter, Tensor, changed
from ...text import counted, printable
from ...training.rows import Rows
from ...viz.explorer.markup import Html
from ...viz.explorer.walk import BATCH, column_labels, walk
from ...viz.graph.boxes import MAX_BOXES
from ...viz.plots.predictor import Predictor
from ...viz.recording import Recording
from ..analysis import Analysis
from ..results.fitted_curve import FittedCurve


def example(
    analysis: Analysis, predictor: Predictor, unnamed: Collection[str], *, real_rows: bool
) -> Html:
    fitted = analysis.estimator.fitted
    if real_rows:
        rows = predictor.rows.sample(BATCH)
        about = f"This is the fitted model’s loss on {counted(len(rows), 'row')} of the table."
    else:
        rows = _typical_row(analysis, predictor)
        about = (
            "This is the fitted model’s loss on one made-up row. It is not a row of the table: it "
            "has a rounded, typical value for each number, and the commonest level of the rest."
        )
    if classes := predictor.given_names:
        codes = ", ".join(f"{k} for {printable(name)}" for k, name in enumerate(classes[:BATCH]))
        about += f" {printable(fitted.target)} is {codes}{', …' * (len(classes) > BATCH)}."
    named = np.flatnonzero([term not in unnamed for term in fitted.coding.terms])
    if unnamed:  # a rare level's weight says much about its rows
        about += f" It leaves out {counted(len(unnamed), 'rare level')}, and their weights."

    x, y = Tensor(rows.x[:, named], name="x"), Tensor(rows.y, name=fitted.target)
    with changed(tracking=True):
        if isinstance(fitted, FittedCurve):  # with a box for each name in the user's expression
            prediction = fitted.curve.graph(fitted.coefficients[:, 0], rows.x.T)
        else:
            prediction = _with_inputs(fitted.model, named)(x)
        if not classes:
            loss = nn.mse(prediction, y)
        elif len(classes) > 2:
            loss = nn.cross_entropy(prediction, y)
        elif fitted.gives_probability:
            loss = nn.binary_cross_entropy(prediction, y)
        else:
            loss = nn.binary_cross_entropy_with_logits(prediction, y)
    labels = column_labels(loss, x, [rows.x_names[i] for i in named])
    return walk(Recording(loss), max_boxes=MAX_BOXES, about=about, labels=labels)


def _typical_row(analysis: Analysis, predictor: Predictor) -> Rows:
    rows = predictor.rows
    x = np.zeros((1, rows.x.shape[1]))
    for feature, terms in analysis.estimator.fitted.coding.spans():
        shares = rows.x[:, terms].mean(0)
        if not feature.levels:
            x[0, terms] = _typical(rows.x[:, terms.start])
        elif shares.max() > 1 - shares.sum():  # or else the reference level is the commonest
            x[0, terms.start + shares.argmax()] = 1
    y = np.bincount(rows.y).argmax() if predictor.given_names else _typical(rows.y)
    return Rows(x, np.array([y]), None, rows.x_names)


def _typical(values: Array) -> float:
    """The mean of the middle half, roughly. A median would be some row's own value."""
    middle = np.sort(values)[len(values) // 4 : len(values) - len(values) // 4]
    spread = np.ptp(middle)
    return float(np.round(middle.mean(), -int(np.log10(spread) // 1)) if spread else middle[0])


def _with_inputs(model: nn.Module, kept: Array) -> nn.Module:
    """A copy whose first layer has weights for only these inputs."""
    model = copy.deepcopy(model)
    for part in model.named_modules().values():
        if isinstance(part, nn.Neuron | nn.Linear):
            part.weight = Parameter(part.weight.value[kept], name=part.weight.name)
            break
    return model
