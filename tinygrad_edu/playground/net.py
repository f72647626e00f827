"""What the Net tab asks for. There is one run at a time."""

from typing import Any

import numpy as np

from ..text import counted
from . import net_plots, net_wiring, own_answer
from .net_advice import Adviser
from .net_run import FEWEST_TO_HOLD_OUT, Net
from .net_script import script_of
from .one_weight import derivation

FRAME_SECONDS = 0.028  # of training, between two drawings

current: Net
adviser: Adviser


def start(settings: dict[str, str]) -> dict[str, Any]:
    global current, adviser
    current = Net(settings)
    adviser, run, table = Adviser(current), current.loop.history, current.table
    unit = "row" if settings["data"] == "pasted" else "point"
    about = f"{counted(len(run.rows), unit)} to train on, "
    held_out = f"and {len(run.validation_rows or ()) or 'none'} held out."
    about += held_out if len(table.x) >= FEWEST_TO_HOLD_OUT else "too few to hold any out."
    goal = "tell the colours apart" if table.classes else f"predict {table.target}"
    task = f"Train the net to {goal}. An epoch is one pass over the points."
    task += " Hollow ones are held out, to test it." * bool(current.share)
    return {
        "wiring": net_wiring.wiring(current), "key": net_plots.key(current), "task": task,
        "about": "\n".join([about, *table.notes]), "shape": [len(run.rows), len(table.inputs)],
    }  # fmt: skip


def frame(epochs: int = 0, view: str = "weights", point: int = 0, stage: int = 0) -> dict[str, Any]:
    """Train for a moment, and draw. It stops at an epoch at which a diagnosis is due."""
    if (epochs := min(epochs, adviser.next_look - current.loop.history.kept_epoch)) > 0:
        current.advance(epochs, FRAME_SECONDS)
    run, values = current.loop.history, current.values(net_wiring.grid(current.table.x))
    if view == "point":
        shown = net_wiring.of_point(current, point, stage)
    else:
        shown = (net_wiring.of_weights if view == "weights" else net_wiring.of_gradients)(current)
    fit, _ = net_plots.fit(current, point if view == "point" else None)
    loss, scores = net_plots.loss(current)
    plots = (".diagram > svg, .scores", "html", [fit, scores, loss])
    return {
        "changes": [*shown.changes(current), plots],
        "maps": net_wiring.maps(current, values), "shading": net_plots.shading(current, values[-1]),
        "epoch": run.kept_epoch, "diverged": run.stopped == "diverged",
        "due": run.kept_epoch >= adviser.next_look or (epochs > 0 and run.stopped == "diverged"),
    }  # fmt: skip


def nearest(across: float, down: float) -> dict[str, Any]:
    """The training point nearest to a place in the fit, given as shares of its width and height."""
    _, places = net_plots.fit(current, None)
    return {"point": int(np.hypot(*(places - [across, down]).T).argmin())}


def examine() -> dict[str, Any]:
    return adviser.look()


def derive(weight: str, point: int) -> dict[str, Any]:
    return derivation(current, weight, point)


def answer(case: list[float]) -> dict[str, Any]:
    return own_answer.answer(current, case)


def script(case: list[float] | None = None) -> dict[str, Any]:
    return {"text": script_of(current, case)}
