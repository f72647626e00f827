"""`explore`, and the page that it returns."""

import base64
import hashlib
from pathlib import Path

import numpy as np

from ...engine import Tensor
from ...files import PathLike, write_whole
from ...text import counted
from ...training import History
from ..graph.boxes import MAX_BOXES
from ..graph.picture import check_whole_number
from ..plots.prediction_charts import PredictionCharts
from ..plots.predictor import Predictor
from ..recording import Recording
from .charts import ChartFigure
from .markup import Html, filled, join, static, tag
from .timeline import timeline
from .walk import BATCH, column_labels, walk
from .weights import weights_figure

STYLES = ("page", "player", "graph", "card", "figures", "report", "phone", "print")
SCRIPTS = ("place", "tabs", "player", "viewport", "walk", "timeline")
MOST_DOTS = 300
POINTS = 48  # along a curve, and along each side of a grid


class Explorer:
    """A page that needs no server and no network. It shows itself in a notebook."""

    def __init__(self, title: str, sections: dict[str, Html]) -> None:
        scripts = [static(f"{name}.js") for name in SCRIPTS]
        tabs = [tag("button", name, type="button") for name in sections]
        page = filled(
            "page.html",
            title=title,
            allowed_scripts=" ".join(map(fingerprint, scripts)),
            styles=tag("style", *(static(f"{name}.css") for name in STYLES)),
            tabs=join(tabs if len(tabs) > 1 else []),
            sections=join(sections.values()),
            scripts=join(tag("script", script, type="module") for script in scripts),
        )
        self.html = str(page)

    def save(self, path: PathLike) -> None:
        check_ending(path)
        write_whole(path, self.html.encode())

    def _repr_html_(self) -> str:
        # The sandbox keeps each page's keys, styles and scripts from the notebook and each other.
        frame = {"sandbox": "allow-scripts", "style": "width: 100%; height: 720px; border: 0"}
        return str(tag("iframe", title="Explorer", srcdoc=self.html, **frame))

    def __repr__(self) -> str:
        return '<Explorer; see it with .save("explorer.html")>'


def explore(
    loss_or_history: Tensor | History, path: PathLike | None = None, *, max_boxes: int = MAX_BOXES
) -> Explorer:
    """A page that steps through a loss's graph, or through a training run. `path` saves it too.

    max_boxes: fold the graph until it has no more boxes than this.
    """
    if path is not None:
        check_ending(path)  # refuse it before any work is done
    check_whole_number("max_boxes", max_boxes, least=1)

    if isinstance(loss_or_history, Tensor):
        sections = {"Backpropagation": walk(Recording(loss_or_history), max_boxes=max_boxes)}
        explorer = Explorer("Backpropagation, step by step", sections)
    elif isinstance(loss_or_history, History):
        run, first_step = _training(loss_or_history), _first_step(loss_or_history, max_boxes)
        explorer = Explorer("A training run", {"Training": run, "Backpropagation": first_step})
    else:
        raise TypeError(
            f"explore takes a tensor or a history, not a {type(loss_or_history).__name__}. Pass "
            "the loss itself (not its .data or .item()), or what tg.fit returned."
        )
    if path is not None:
        explorer.save(path)
    return explorer


@np.errstate(all="ignore")  # a run that diverged has overflowed
def _training(history: History) -> Html:
    if history.objective.several_outputs:  # and no telling which is the prediction
        return timeline(history, [])
    states = [snapshot.parameters for snapshot in history.snapshots]
    model = Predictor.of_run(history, states)
    chart = PredictionCharts(model, MOST_DOTS, POINTS).best()
    inputs, spreads = dict(enumerate(model.feature_names)), history.sample.as_column().x.std(0)
    weights = weights_figure(history.model, states, inputs, spreads, model.output_names)
    return timeline(history, [ChartFigure(chart).html() if chart else None, weights])


def _first_step(history: History, max_boxes: int) -> Html:
    rows = history.rows.sample(BATCH)
    x, y, *weight = rows.batch()
    with history.objective.looking(history.snapshots[0].parameters):
        loss = history.objective(x, y.named(rows.y_name), *weight)
    about = f"This is the loss before training, on {counted(len(rows), 'row')} of the data."
    labels = column_labels(loss, x, rows.x_names)
    return walk(Recording(loss), max_boxes=max_boxes, about=about, labels=labels)


def check_ending(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A browser would not open {str(path)!r}. End the name in .html.")


def fingerprint(script: str) -> str:
    """How a Content-Security-Policy names a script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
