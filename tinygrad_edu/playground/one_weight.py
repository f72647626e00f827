"""The derivation of one weight's gradient, on one row."""

from typing import Any

import numpy as np

from ..diagnosis.curvature import gradient_arrays
from ..engine import Parameter, Tensor
from ..text import format_number
from ..training import History
from ..viz import explain
from .net_run import Net


def derivation(net: Net, key: str, row: int) -> dict[str, str]:
    """`key` is as in the figure: w0_1_2 joins input 1 to neuron 2 of layer 0, and b0_2 is a bias.

    `row` counts from 0.
    """
    run = net.loop.history
    k, *source, j = map(int, key[1:].split("_"))
    loss, weight = row_loss(run, row, k, j, *source)

    of = f"neuron {j + 1} of {net.layer_name(k)}"
    if source:
        origin = f"neuron {source[0] + 1} of layer {k}" if k else net.inputs[source[0]]
        what = f"w is the weight from {origin} to {of}, and x is what arrives along it."
    else:
        what = f"b is the bias of {of}."
    onward = " w_out has the weights that leave the neuron." * (k + 1 < len(net.model))
    parameter = net.model[k].weight if source else net.model[k].bias
    (gradients,) = gradient_arrays(run.objective(*run.rows.batch()), [parameter])
    gradient = gradients[*source, j]
    way = {1: "lowers it", -1: "raises it", 0: "leaves it"}.get(np.sign(gradient), "fails")
    over = f"the {len(run.rows)} training points{', with the penalty,' * bool(net.l1 + net.l2)}"
    gist = (
        f"At epoch {run.kept_epoch}, {weight.name} = {format_number(weight.item())}"
        f"{' in standardised units' * net.scales_x}. Its mean gradient over {over} is "
        f"{format_number(gradient)}, so a step downhill {way}. Each point pulls its own way, and "
        f"below is the gradient for point {row + 1} alone."
    )
    rest = f"A rest is the part of a sum that does not depend on {weight.name}."
    return {"gist": gist, "text": f"{what}\n{rest}{onward}\n\n{explain(loss, weight)}"}


def row_loss(run: History, row: int, k: int, j: int, i: int | None = None) -> tuple[Tensor, Tensor]:
    """The net's own loss, written so that one weight is a variable and all else is a constant."""
    layers: Any = run.objective.model
    arriving = run.rows.x[row]
    for layer in layers.layers[:k]:
        arriving = layer(arriving).value
    weights, biases = layers[k].weight.value, layers[k].bias.value
    sums = arriving @ weights + biases

    if i is None:
        term = weight = Parameter(biases[j], name="b")
    else:
        weight = Parameter(weights[i, j], name="w")
        term = weight * Tensor(arriving[i], name="x")
    z = (term + Tensor(sums[j] - term.value, name="rest")).named("z")

    def numbers_of(layer: Any) -> tuple[Any, Any]:
        """A lone output is a plain number, and not a list of one."""
        which = 0 if layer is layers[-1] and layer.bias.size == 1 else slice(None)
        return layer.weight.value[:, which], layer.bias.value[which]

    mine, later = np.arange(len(sums)) == j, layers.layers[k + 1 :]
    activation = layers[k].activation or (lambda z: z)
    if later:  # the neuron's activation spreads to all the next layer
        onward, bias = numbers_of(later[0])
        others = (activation(sums) * ~mine) @ onward + bias
        out = activation(z) * Tensor(onward[j], name="w_out") + Tensor(others, name="rest2")
        for number, layer in enumerate(later[1:], k + 2):
            onward, bias = numbers_of(layer)
            out = activation(out) @ Tensor(onward, name=f"W{number}")
            out = out + Tensor(bias, name=f"b{number}")
    elif len(sums) > 1:
        out = z * Tensor(1.0 * mine, name="place") + Tensor(sums * ~mine, name="rest2")
    else:
        out = z
    y = Tensor(run.rows.y[row], name="y")
    loss: Any = run.objective.loss
    return loss(out, y, reduction="none").named("L"), weight
