"""For "Show as Python": a script that trains the same net as the page."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from .datasets import DATASETS, with_extras, with_noise
from .net_run import Net
from .own_answer import script_lines


def script_of(net: Net, case: list[float] | None) -> str:
    history, table = net.loop.history, net.table
    lines = ["import numpy as np\n", "import tinygrad_edu as tg"]
    lines += [_quoted(with_extras)] * bool(net.extras)
    if (name := net.settings["data"]) in DATASETS:
        lines += [_quoted(with_noise)] * bool(net.noise)
        lines += [_quoted(DATASETS[name]), f"\n\nX, y = {name}()"]
        lines += [f"X, y = with_noise(X, y, {net.noise})"] * bool(net.noise)
    else:
        lines += [f"\ninputs, classes = {[*table.inputs]!r}, {[*table.classes]!r}"]
        rows = zip(table.x.tolist(), table.y.tolist(), strict=True)
        lines += ["rows = [", *(f"    {row}," for row in rows), "]"]
        lines += ["X, y = map(np.array, zip(*rows))"]
    lines += [f"X = with_extras(X, {net.extras})"] * bool(net.extras)
    lines += ["x_mean, x_spread = X.mean(0), X.std(0)\nX = (X - x_mean) / x_spread"] * net.scales_x
    lines += ["y_mean, y_spread = y.mean(), y.std()\ny = (y - y_mean) / y_spread"] * net.scales_y
    options = "".join(f", {name}={value}" for name, value in net.options.items())
    terms = [f"{net.l1} * abs(layer.weight).sum()"] * bool(net.l1)
    terms += [f"{net.l2} * (layer.weight**2).sum()"] * bool(net.l2)
    lines += [
        f"\ntg.seed({net.seed})",
        f"model = tg.nn.MLP({net.sizes}, {net.activation!r})",
        "history = tg.fit(",
        f"    model, X, y, loss={history.loss_name!r},",
        f"    optimizer=tg.optim.{history.optimizer_name}(model.parameters(){options}),",
        f"    epochs={len(history.loss) or 100}, batch_size={history.objective.batch_size},",
        *[f"    validation={net.share}, early_stopping=False,"] * bool(net.share),
        *[f"    penalty=lambda: sum({' + '.join(terms)} for layer in model),"] * bool(terms),
        ")",
        'print(f"Training loss {history.final_loss:.4g}")',
        "print(tg.diagnose(history))",
        *(script_lines(net, case) if case else ()),
    ]
    return "\n".join(lines) + "\n"


def _quoted(function: Callable[..., Any]) -> str:
    """Its source, without the annotations."""
    first, body = inspect.getsource(function).replace("data.", "tg.data.").split("\n", 1)
    return "\n\n" + re.sub(r": [^,)]+| -> [^:]+", "", first) + "\n" + body.rstrip()
