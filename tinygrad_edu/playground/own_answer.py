"""What a net makes of the reader's data, in its own units: on the page, and in a script."""

import numpy as np

from ..text import format_number
from .net_plots import chances
from .net_run import Net


def answer(net: Net, case: list[float]) -> dict[str, str]:
    """`case` has a number for each of the table's inputs."""
    table, outputs = net.table, net.predict(np.array([case], float))
    if table.classes:
        each = chances(outputs)
        said = f"{table.classes[each.argmax()]}, with a probability of {each.max():.0%}"
    else:
        said = format_number(outputs.item())
    prediction = f"{table.target}: {said}"
    if ((case < table.x.min(0)) | (case > table.x.max(0))).any():
        prediction += ". This case lies beyond your data, so trust it less."
    if not net.loop.history.steps:
        prediction = "Press Play, to train the net first."
    hint = "Remove the hidden layers to get a formula." * (net.sizes[-1] == 1)
    return {"fit": formula(net) or hint, "prediction": prediction}


def formula(net: Net) -> str:
    """With the standardising undone. Only a net of one neuron has one."""
    if len(net.model) > 1 or net.sizes[-1] > 1:
        return ""
    (neuron,), table = net.model, net.table
    slopes = neuron.weight.value[:, 0] / net.x_spread * net.y_spread
    intercept = neuron.bias.item() * net.y_spread + net.y_mean - np.sum(slopes * net.x_mean)
    names = (f"({name})" if " = " in name else name for name in net.inputs)
    terms = [f"{format_number(w)} × {name}" for w, name in zip(slopes, names, strict=True)]
    left = f"The log-odds of {table.classes[1]}" if table.classes else table.target
    return f"{left} = " + " + ".join([*terms, format_number(intercept)]).replace("+ -", "− ")


def script_lines(net: Net, case: list[float]) -> list[str]:
    """They end the script that trains the net, and print what `answer` shows."""
    table, per_unit = net.table, " / x_spread" * net.scales_x + " * y_spread" * net.scales_y
    lines = ["\n# The answer, in the data's own units"]
    if len(net.model) == net.sizes[-1] == 1:
        lines += [f"slopes = model[0].weight.value[:, 0]{per_unit}"]
        lines += [f'print("Slopes", dict(zip({[*net.inputs]!r}, slopes.tolist())))']
    lines += [f"case = np.array([{[*map(float, case)]}])  # a number for each of the inputs"]
    lines += [f"case = with_extras(case, {net.extras})"] * bool(net.extras)
    lines += ["case = (case - x_mean) / x_spread"] * net.scales_x
    if not table.classes:
        restored = " * y_spread + y_mean" * net.scales_y
        return [*lines, f"print({table.target!r}, model(case).item(){restored})"]
    named, squash = ("classes", "softmax") if net.sizes[-1] > 1 else ("classes[1:]", "sigmoid")
    lines += [f"chances = tg.{squash}(model(case)).value.ravel().tolist()"]
    return [*lines, f'print("Probability of", dict(zip({named}, chances)))']
