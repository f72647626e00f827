"""The report's walk through backpropagation: on one made-up row or, if asked, on real ones."""

import copy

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
from ..results.fitted import Fitted
from ..results.fitted_curve import FittedCurve
from ..results.summary import Shown
from ..solver.gradient_descent import target_loss


def example(
    fitted: Fitted, model: nn.Module, predictor: Predictor, shown: Shown, real_rows: bool
) -> Html:
    """`model` has only the inputs and the outputs that are `shown`."""
    if real_rows:
        rows = predictor.rows.sample(BATCH)
        about = f"This is the fitted model’s loss on {counted(len(rows), 'row')} of the table."
    else:
        rows = _typical_row(fitted, predictor)
        about = (
            "This is the fitted model’s loss on one made-up row. It is not a row of the table: it "
            "has a rounded, typical value for each number, and the commonest level of the rest."
        )
    named, y = np.flatnonzero(shown.terms), rows.y
    if len(classes := [*predictor.given_names]) > 2:
        kept = np.flatnonzero(shown.outputs)
        classes, y = [classes[k] for k in kept], np.searchsorted(kept, y)
    if classes:
        codes = ", ".join(f"{k} for {printable(name)}" for k, name in enumerate(classes[:BATCH]))
        about += f" {printable(fitted.target)} is {codes}{', …' * (len(classes) > BATCH)}."
    if not shown.rows.all():
        about += " What rests on few rows is left out, and its average part is in the bias."

    x, y = Tensor(rows.x[:, named], name="x"), Tensor(y, name=fitted.target)
    with changed(tracking=True):
        if isinstance(fitted, FittedCurve):  # with a box for each name in the user's expression
            prediction = fitted.curve.graph(fitted.coefficients[:, 0], rows.x.T)
        else:
            prediction = model(x)
        loss_of = target_loss(fitted.classes, of_probability=fitted.task.endswith("logistic"))
        loss = loss_of(prediction, y)
    labels = column_labels(loss, x, [rows.x_names[i] for i in named])
    return walk(Recording(loss), max_boxes=MAX_BOXES, about=about, labels=labels)


def _typical_row(fitted: Fitted, predictor: Predictor) -> Rows:
    rows = predictor.rows
    x = np.zeros((1, rows.x.shape[1]))
    for feature, terms in fitted.coding.spans():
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


def shown_part(model: nn.Module, shown: Shown, means: Array) -> nn.Module:
    """A copy without the inputs and the classes that are not shown. Those inputs are held at
    their `means`, which the first layer's bias takes in."""
    if shown.rows.all():
        return model
    model, inputs, outputs = copy.deepcopy(model), shown.terms, shown.outputs
    layers = [m for m in model.named_modules().values() if isinstance(m, nn.Neuron | nn.Linear)]

    def rewrite(layer: nn.Neuron | nn.Linear, weight: Array, bias: Array) -> None:
        layer.weight = Parameter(weight, name=layer.weight.name)
        layer.bias = Parameter(bias, name=layer.bias.name)

    weight, bias = layers[0].weight.value, layers[0].bias.value
    rewrite(layers[0], weight[inputs], bias + means[~inputs] @ weight[~inputs])
    if not outputs.all():
        rewrite(layers[-1], layers[-1].weight.value[:, outputs], layers[-1].bias.value[outputs])
    return model
