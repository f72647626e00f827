"""The Net tab: a net made from the page's settings, its figures, and the same as a script."""

import inspect
import re
import time
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from .. import nn, optim
from ..compiler import jit_step
from ..engine import Array, seed
from ..text import counted, format_number
from ..training import History, diagnose
from ..training.defaults import Meaning
from ..training.loop import Loop
from ..training.objective import Objective
from ..training.rows import Rows
from ..viz.explorer.charts import SHORT, ChartFigure
from ..viz.explorer.markup import Html, tag
from ..viz.explorer.timeline import gradient_figure
from ..viz.explorer.weights import MOST_LAYERS, weights_figure
from ..viz.plots.chart import Axis, Chart, Mark, is_steep
from ..viz.plots.prediction_charts import PredictionCharts
from ..viz.plots.predictor import Predictor
from .datasets import DATASETS, dataset
from .expression import read_rate
from .one_weight import derivation
from .pasted import read_pasted, whole_rows

OPTIMIZERS: dict[str, tuple[type[optim.Optimizer], dict[str, Any]]] = {
    "Adam": (optim.Adam, {}),
    "SGD": (optim.SGD, {}),
    "Momentum": (optim.SGD, {"momentum": 0.9}),
    "RMSprop": (optim.RMSprop, {}),
}
LOSSES: dict[Meaning, str] = {
    "value": "mse",
    "logit": "binary_cross_entropy_with_logits",
    "class_logits": "cross_entropy",
}
WIDEST = 32
HELD_OUT, FEWEST_TO_HOLD_OUT = 0.2, 15
MOST_DOTS, POINTS, CURVE_POINTS = 300, 40, 150
FRAME_SECONDS = 0.12  # of training, between two drawings


class Net:
    """`settings` are the page's fields, as they were typed."""

    def __init__(self, settings: dict[str, str]) -> None:
        self.data = settings["data"]
        if self.data in DATASETS:
            self.table = table = dataset(self.data)
        else:
            self.table = table = read_pasted(settings["rows"], settings["target"])
        count = len(table.classes)
        meaning: Meaning = "class_logits" if count > 2 else "logit" if count else "value"
        self.sizes = [len(table.inputs), *_hidden(settings["net"]), count if count > 2 else 1]
        self.activation = None if settings["activation"] == "none" else settings["activation"]
        kind, options = OPTIMIZERS[settings["optimizer"]]
        self.options = {"lr": read_rate(settings["rate"]), **options}
        if not re.fullmatch(r"[0-9]{1,9}", settings["seed"].strip()):
            raise ValueError(
                f"The seed is a whole number such as 1, not {settings['seed'][:20]!r}."
            )
        self.seed = int(settings["seed"])

        self.scales_x = settings["standardise"] == "yes"
        self.scales_y = self.scales_x and meaning == "value"
        self.x_mean, self.x_spread = _scale(table.x, self.scales_x)
        self.y_mean, self.y_spread = _scale(table.y, self.scales_y)
        x, y = (table.x - self.x_mean) / self.x_spread, (table.y - self.y_mean) / self.y_spread
        rows = Rows(x, table.y if count > 2 else y, None, table.inputs, table.target)

        seed(self.seed)
        self.model = nn.MLP(self.sizes, self.activation)
        optimizer = kind(self.model.parameters(), **self.options)
        rows, held_out = rows.split(HELD_OUT) if len(rows) >= FEWEST_TO_HOLD_OUT else (rows, None)
        loss, parameters = getattr(nn, LOSSES[meaning]), self.model.named_parameters()
        objective = Objective(self.model, loss, {**parameters}, optimizer.params, None, len(rows))
        objective.numbers_per_row += 3 * sum(self.sizes[1:])
        step = jit_step(objective, optimizer)
        record = History(objective, rows, held_out, meaning)
        self.loop = Loop(record, optimizer, lambda *batch: float(step(*batch)))

    def advance(self, epochs: int, seconds: float = np.inf) -> None:
        """At least one epoch, however long that takes. Each is one step, on all the rows."""
        deadline = time.perf_counter() + seconds
        with self.loop.running():
            for _ in islice(self.loop.epochs(), epochs):
                if time.perf_counter() > deadline:
                    break

    def frame(self) -> dict[str, Any]:
        history = self.loop.history
        model, rows = self._predictor(history), history.rows
        shown = model
        if self.table.classes and len(rows.x_names) < 3:  # a drawn point must not seem to be lost
            every_row = replace(rows, x=self.table.x, y=self.table.y)
            shown = replace(model, rows=every_row, validation_rows=None)
        chart = PredictionCharts(shown, MOST_DOTS, POINTS).best()
        inputs, state = dict(enumerate(rows.x_names)), history.kept.parameters
        figures = [
            ChartFigure(chart).html() if chart else None,
            weights_figure(self.model, [state], inputs, rows.x.std(0), model.output_names),
            _loss_figure(history),
            gradient_figure(history),
        ]
        return {
            "figures": [figure for figure in figures if figure],
            "epoch": history.steps,
            "scores": _scores(history, model),
            "diverged": history.stopped == "diverged",
        }

    def _predictor(self, history: History) -> Predictor:
        """In the data's own units, whatever the net is given."""

        def restored(rows: Rows) -> Rows:
            y = rows.y * self.y_spread + self.y_mean
            return replace(rows, x=rows.x * self.x_spread + self.x_mean, y=y)

        def predict(x: Array) -> Array:
            return history.predict((x - self.x_mean) / self.x_spread) * self.y_spread + self.y_mean

        held_out = history.validation_rows and restored(history.validation_rows)
        rows = restored(history.rows)
        return Predictor(rows, history.meaning, [predict], held_out, self.table.classes)

    def script(self) -> str:
        lines = ["import numpy as np\n", "import tinygrad_edu as tg"]
        if self.data in DATASETS:
            source = inspect.getsource(DATASETS[self.data][1]).replace("data.", "tg.data.")
            lines += ["\n\n" + re.sub(" -> .*", ":", source), f"\nX, y = {self.data}()"]
        else:
            table = self.table
            lines += [f"\ninputs, classes = {[*table.inputs]!r}, {[*table.classes]!r}"]
            rows = zip(table.x.tolist(), table.y.tolist(), strict=True)
            lines += ["rows = [", *(f"    {row}," for row in rows), "]"]
            lines += ["X, y = map(np.array, zip(*rows))"]
        lines += ["X = (X - X.mean(0)) / X.std(0)"] * self.scales_x
        lines += ["y = (y - y.mean()) / y.std()"] * self.scales_y
        options = "".join(f", {name}={value}" for name, value in self.options.items())
        history = self.loop.history
        lines += [
            f"\ntg.seed({self.seed})",
            f"model = tg.nn.MLP({self.sizes}, {self.activation!r})",
            "history = tg.fit(",
            f"    model, X, y, loss={LOSSES[history.meaning]!r},",
            f"    optimizer=tg.optim.{history.optimizer_name}(model.parameters(){options}),",
            f"    epochs={len(history.loss) or 100}, batch_size=len(X),",
            *[f"    validation={HELD_OUT}, early_stopping=False,"] * bool(history.validation_rows),
            ")",
            'print(f"Training loss {history.final_loss:.4g}")',
            "print(tg.diagnose(history))\n",
        ]
        return "\n".join(lines)


def _scale(values: Array, is_wanted: bool) -> tuple[Array, Array]:
    return (values.mean(0), values.std(0)) if is_wanted else (0, 1)


def _hidden(text: str) -> list[int]:
    sizes = re.findall(r"[^\s,;]+", text)
    for size in sizes:
        if not (re.fullmatch("[0-9]{1,2}", size) and 0 < int(size) <= WIDEST):
            raise ValueError(
                f"A layer has 1 to {WIDEST} neurons, not {size[:20]!r}. Write layers as 8, 8, or "
                "leave the box empty for none."
            )
    if len(sizes) >= MOST_LAYERS:
        raise ValueError(f"That is {len(sizes)} hidden layers, and the most is {MOST_LAYERS - 1}.")
    return [*map(int, sizes)]


def _loss_figure(history: History) -> Html:
    curves = {"training": [*history.loss, history.final_loss]}
    if held_out := history.validation_rows:
        first = history.objective.mean_loss(held_out, history.snapshots[0].parameters)
        curves["held out"] = [first, *history.validation_loss]
    epochs = np.unique(np.linspace(0, history.steps, CURVE_POINTS).round().astype(int))
    curves = {name: [curve[epoch] for epoch in epochs] for name, curve in curves.items()}
    marks = []
    for colour, (name, losses) in enumerate(curves.items()):
        marks.append(Mark("line", [(epochs, losses)], name, colour))
        marks.append(Mark("now", [(epochs[-1:], losses[-1:])], "", colour))
    up = Axis("loss", log=is_steep([*curves.values()]))
    note = history.loss_name.replace("_", " ")
    chart = Chart("Loss", Axis("epoch", [0, 10], whole=True), up, marks, note)
    return ChartFigure(chart, SHORT).html("figure")


def _scores(history: History, model: Predictor) -> list[str]:
    def score(name: str, rows: Rows, loss: float) -> str:
        if not len(model.classes):
            return f"{name} loss {format_number(loss)}"
        right = np.mean(model.decide(model.predict(rows.x)) == rows.y)
        return f"{name} loss {format_number(loss)}, {right:.1%} right"

    scores = [score("Training", model.rows, history.final_loss)]
    if history.validation_rows and model.validation_rows:
        loss = history.objective.mean_loss(history.validation_rows, history.kept.parameters)
        scores.append(score("Held-out", model.validation_rows, loss))
    return scores


# What the page asks for.

current: Net


def columns(rows: str) -> dict[str, Any]:
    return {"names": whole_rows(rows)[0]}


def start(settings: dict[str, str]) -> dict[str, Any]:
    global current
    current = Net(settings)
    rows, held_out = current.loop.history.rows, current.loop.history.validation_rows
    about = f"{counted(len(rows), 'row')} to train on, "
    about += f"and {len(held_out)} held out." if held_out else "too few to hold any out."
    return current.frame() | {"about": " ".join([about, *current.table.notes]), "rows": len(rows)}


def train(epochs: int) -> dict[str, Any]:
    current.advance(epochs, FRAME_SECONDS)
    return current.frame()


def examine() -> dict[str, Any]:
    findings = diagnose(current.loop.history).findings
    said = [tag("p", tag("b", found.what), " ", found.advice) for found in findings]
    return {"html": "".join(said) or tag("p", "Found nothing wrong.")}


def derive(weight: str, row: int) -> dict[str, Any]:
    return {"text": derivation(current.loop.history, weight, row)}


def script() -> dict[str, Any]:
    return {"text": current.script()}
