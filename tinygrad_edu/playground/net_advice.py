"""What `diagnose` finds, in the page's words, and a change of the page's settings that helps."""

import math
import re
from collections.abc import Iterator
from typing import Any

from ..diagnosis import Diagnosis
from ..engine import seeded
from ..text import joined
from ..training import History, diagnose
from ..training.trials import REFERENCE
from ..viz.explorer.markup import join, tag
from .net_run import Net

FIRST_LOOK = 100  # an epoch. It comes sooner if an epoch has more than ten steps.
LONGEST_TRIAL, TRIAL_SECONDS = 400, 2.0
HELPS = 0.7  # a remedy must bring the loss below this share of the run's
LABELS = {
    "net": "Hidden layers", "activation": "Activation", "optimizer": "Optimiser",
    "rate": "Learning rate", "standardise": "Standardise", "l2": "L2", "seed": "Seed",
}  # fmt: skip
CURES = [
    ("overfitting", {"l2": "0.003"}),
    ("overfitting", {"l2": "0.03"}),
    ("underfitting", {"net": "8, 8"}),
    ("no_activation", {"activation": "tanh"}),
    ("vanishing_gradients", {"activation": "tanh"}),
    ("dead_relu", {"activation": "leaky_relu"}),
]
REASONS = {
    "standardise": "Standardising rescales the data, so that one rate can suit every weight. ",
    "l2": "L2 is a penalty on large weights, which keeps the fit smooth. ",
}
OWN_WORDS = {
    "the training rows": "the training points", "the validation rows": "the held-out ones",
    "every row": "every point", "nothing from X": "nothing", "Units are": "Neurons are",
}  # fmt: skip


class Adviser:
    """It speaks again only when the findings change, so that what it says stands still."""

    def __init__(self, net: Net) -> None:
        self.net = net
        self.next_look = math.ceil(FIRST_LOOK / max(1, net.loop.steps_per_epoch / 10))
        self.kinds: list[str] | None = None

    def look(self) -> dict[str, Any]:
        run = self.net.loop.history
        diagnosis = diagnose(run)
        self.next_look *= 4 if diagnosis.findings else 2  # a fault takes far longer to examine
        before, self.kinds = self.kinds, diagnosis.kinds
        if self.kinds == before and run.stopped != "diverged":
            return {}
        if not self.kinds:
            doubt = " But with no points held out, this cannot tell learning from memorising."
            return {"html": "Found nothing wrong." + doubt * (not self.net.share)}
        if self.kinds == ["unfinished"] and diagnosis.remedy.change == "steps":
            return {"html": "It is still learning. Give it more epochs."}
        first, *rest = (self._reworded(found.what) for found in diagnosis.findings)
        said = [f"At epoch {run.kept_epoch:,}: ", tag("b", first), " ", " ".join(rest), " "]
        # A penalty gives up some training loss on purpose, so only the held-out loss can judge it.
        is_held_back = bool(self.net.share and self.net.l1 + self.net.l2)
        if is_held_back and self.kinds == ["underfitting"]:
            said = ["The fit could be closer, though the penalty is meant to keep it simple. "]
        by_held_out = is_held_back or "overfitting" in self.kinds
        for changes in _remedies(diagnosis, self.net.seed):
            changes = {name: new for name, new in changes.items() if new != self.net.settings[name]}
            if changes and (loss := self._try(changes, by_held_out)):
                what = joined([f"{LABELS[name]} to {changes[name]}" for name in changes])
                said += [REASONS.get(name, "") for name in changes]
                html = join([*said, f"If you set {what}, the {loss}:"])
                return {"html": html, "changes": changes, "button": f"Set {what}"}
        return {"html": join([*said, "No change that was tried here helped."])}

    def _reworded(self, text: str) -> str:
        for theirs, ours in OWN_WORDS.items():
            text = text.replace(theirs, ours)
        return re.sub(r"layers\.(\d+)", lambda found: self.net.layer_name(int(found[1])), text)

    def _try(self, changes: dict[str, str], held_out: bool) -> str:
        """It runs just what the button would, so the figure that it gives will come true."""
        run = self.net.loop.history

        def score(net: Net) -> float:
            run: History = net.loop.history
            loss = run.validation_loss[-1] if held_out else run.final_loss
            return math.inf if run.stopped == "diverged" else loss * net.y_spread**2

        with seeded(0):
            trial = Net(self.net.settings | changes)
            trial.advance(min(max(FIRST_LOOK, 2 * run.kept_epoch), LONGEST_TRIAL), TRIAL_SECONDS)
        tried, start = trial.loop.history, run.first_loss * self.net.y_spread**2
        if not score(trial) < HELPS * (start if run.stopped == "diverged" else score(self.net)):
            return ""
        loss = f"{'held-out ' * held_out}loss is {score(trial) / trial.y_spread**2:.3g}"
        return f"{loss} at epoch {tried.kept_epoch:,}"


def _remedies(diagnosis: Diagnosis, seed: int) -> Iterator[dict[str, str]]:
    """The one that `diagnose` found, then the usual cures, and last the net that it tries."""
    if remedy := diagnosis.remedy:
        other = {"scale": {"standardise": "yes"}, "adam": {"optimizer": "Adam"}}
        other["weights"] = {"seed": str(seed + 1)}
        yield other.get(remedy.change, {}) | {"rate": f"{remedy.rate:g}"}
    yield from (cure for kind, cure in CURES if kind in diagnosis.kinds)
    if "overfitting" not in diagnosis.kinds:
        layers = ", ".join(map(str, REFERENCE))
        yield {"net": layers, "activation": "relu", "optimizer": "Adam", "rate": "0.02"}
