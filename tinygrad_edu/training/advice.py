"""`diagnose`: what can be measured in a run, and which change helped when it was tried."""

import math
from collections.abc import Iterator

from ..diagnosis import Diagnosis, Finding, Graph, diagnose_loss, observations
from ..engine import Tensor
from ..text import counted
from .history import History
from .trials import FEWEST_STEPS, REFERENCE, OutOfTime, Trial, Trials

# A change of the loss is clear if it is this share both of the baseline and of the loss itself.
OF_THE_BASELINE, OF_THE_LOSS = 0.15, 0.3
NO_BETTER = 0.95  # of the baseline
OUT_OF_TIME = "Time ran out before every remedy was tried."


def diagnose(subject: Tensor | History, *, lr: float | None = None) -> Diagnosis:
    """Examine a loss, or the history that `fit` returned. With a loss, `lr` is checked too.

    With a history it tries remedies in short runs, and advises only one that clearly helped.
    It needs no earlier backward pass, and changes nothing.
    """
    if isinstance(subject, Tensor):
        return diagnose_loss(subject, lr)
    if not isinstance(subject, History):
        raise TypeError(
            f"diagnose takes a loss or the history from tg.fit, not a {type(subject).__name__}. "
            "Pass the loss as a tensor, without .item()."
        )
    if lr is not None:
        raise TypeError("A history knows its own learning rate. Pass lr= only with a loss.")
    # By the end of a run that blew up, everything looks wrong. The causes show at its start.
    seen = subject.snapshots[0] if subject.stopped == "diverged" else subject.kept
    graph = Graph(subject.loss_graph(seen.parameters))
    if broken := observations.non_finite(graph):
        return Diagnosis(broken)
    limit = None if subject.momentum is None else subject.stable_rate_at(seen.parameters)
    examination = Examination(subject, graph, limit)
    with examination.trials.leaving_no_trace():
        findings = examination.findings()
    return Diagnosis(findings, limit, subject.rate, examination.remedy, examination.shortfall)


class Examination:
    def __init__(self, run: History, graph: Graph, limit: float | None) -> None:
        self.run, self.graph, self.limit = run, graph, limit
        self.trials, self.shortfall = Trials(run), ""
        self.remedy: Trial | None = None
        self.compared = False  # with a net of our own
        self.diverged = run.stopped == "diverged"
        self.first_loss = abs(run.loss_graph(run.snapshots[0].parameters).item())
        self.scale = run.baseline or self.first_loss  # the loss of knowing nothing
        self.loss = self.trials.yours.loss
        self.unscaled = observations.unscaled_inputs(graph, run.rows.x_names)
        if run.meaning == "value" and run.baseline and graph.has_hidden_layers():
            self.unscaled = observations.unscaled_targets(run.rows.y) + self.unscaled
        # With a cause in plain sight, a smaller gain is worth telling.
        self.clear = OF_THE_BASELINE * self.scale / (3 if self.unscaled else 1)

    def findings(self) -> list[Finding]:
        run, graph = self.run, self.graph
        if self.diverged:
            return self._of_blow_up()
        # No setting makes up for a mistake in the code, so with one of those nothing is tried.
        found = observations.mistakes(graph) + observations.cut_off(graph, run.objective.learned)
        found = found or self._stale_statistics()
        if not found and not 0 <= self.loss < self.clear:
            found = self._of_high_loss()
        found = found or self._overfitting()
        # A single layer recovers from any start, and so its start matters only if it has not yet.
        if found or graph.has_hidden_layers():
            start = Graph(run.loss_graph(run.snapshots[0].parameters))
            found += observations.overconfident(start, run.first_loss)
        return found

    def _is_clearly_below(self, loss: float, other: float) -> bool:
        return other - loss > max(self.clear, OF_THE_LOSS * abs(other))

    def _try_remedies(self) -> Trial | None:
        """Of those that did about as well as any, the plainest."""
        yours, helped = self.trials.yours, []
        # The last step may have landed on a bounce, so the last epoch as a whole counts too.
        others = [self.first_loss] if self.diverged else self.run.loss[: self.run.kept_epoch][-1:]
        target = min([self.loss, *others])
        if self.trials.most_steps < FEWEST_STEPS:
            self.shortfall = "A step of this model takes too long for any remedy to be tried."
            return None
        try:
            for trial in self._remedies():
                carries_over = self.diverged or trial.held_out <= yours.held_out
                if carries_over and self._is_clearly_below(trial.loss, target):
                    helped.append(trial)
                    if 0 <= trial.loss < min(target / 4, self.clear):
                        break  # no other could do much better
        except OutOfTime:
            self.shortfall = OUT_OF_TIME
        best = min((trial.loss for trial in helped), default=0)
        near = best + min(target - best, self.scale) / 4
        self.remedy = next((trial for trial in helped if trial.loss <= near), None)
        return self.remedy

    def _remedies(self) -> Iterator[Trial]:
        trials, rate = self.trials, self.run.rate
        if kinds := {found.kind for found in self.unscaled}:
            yield trials.standardised("unscaled_inputs" in kinds, "unscaled_targets" in kinds)
        best = trials.at_best_rate("rate")
        if best.rate < rate / 2 or (best.rate > 2 * rate and not self.diverged):
            yield best
        if self.diverged:
            return
        if self.run.stopped != "early" and rate:
            yield trials.going_on()
        if trials.is_long and rate:  # a short run from the start may never get as far
            yield trials.going_on(10 if best.rate > 3 * rate else 0.1)
        if "Adam" not in self.run.optimizer_name:
            yield trials.with_adam()
        yield trials.from_fresh_weights()

    def _advice(self, trial: Trial) -> str:
        """What to do, and the figures that show it."""
        rate, steps = f"a rate of {trial.rate:g}", counted(trial.steps, "step")
        if trial.change == "rate":
            change = f"{'Raise' if trial.rate > self.run.rate else 'Lower'} the rate. At {rate}"
        elif trial.change == "scale":
            change = f"{' '.join(found.advice for found in self.unscaled)} Then, at {rate},"
        else:
            change = {
                "steps": f"Train for more epochs. At {rate}",
                "adam": f"Use Adam. With it, at {rate},",
                "weights": 'Start again from random weights, as init="he" gives. From such weights',
            }[trial.change]
        yours = "blows up" if self.diverged else f"is {self.loss:.3g}"
        steps = steps.replace(" ", " more ") if trial.goes_on else steps
        return f"{change} the loss falls to {trial.loss:.3g} in {steps}, where yours {yours}."

    def _too_large(self, advice: str) -> Finding:
        rate = self.run.rate
        if self.limit is not None and rate > self.limit:
            return observations.above_limit(rate, self.limit)._replace(advice=advice)
        what = f"The learning rate is too large, with {self.run.optimizer_name} at {rate:.6g}."
        return Finding("rate_too_large", "the optimiser", what, advice)

    def _of_blow_up(self) -> list[Finding]:
        run = self.run
        grew = not run.final_loss < 2 * max(self.first_loss, self.scale)
        if not (grew or run.blew_up or run.rate > (self.limit or math.inf)):
            found = observations.non_finite(Graph(run.loss_graph(run.kept.parameters)))
            return found or [Finding("non_finite", "the loss", run.failure, "")]
        remedy, facts = self._try_remedies(), observations.blocked_gradients(self.graph.loss)
        facts = self.unscaled + [found for found in facts if found.kind == "exploding_gradients"]
        advice = self._advice(remedy) if remedy else "No lower rate that was tried did well."
        return [self._too_large(advice), *_as_facts(facts)]

    def _of_high_loss(self) -> list[Finding]:
        """Healthy nets have some dead units too. So facts are told only of a run that falls short:
        one that a trial has beaten, or that has learned nothing."""
        remedy = self._try_remedies()
        if remedy and remedy.loss < min(0, 2 * self.loss) - 10 * self.scale:
            what = f"The loss has no floor in sight: it is {self.loss:.4g}, and goes on falling."
            advice = "Check its formula for a missing square, abs or minus sign."
            return [Finding("unbounded_loss", "the loss", what, advice)]
        facts = observations.blocked_gradients(self.graph.loss, is_failing=True)
        design = observations.design_faults(self.graph)
        if (design or not remedy) and (better := self._better_net(remedy)):
            self.remedy = None
            what = "There is more to learn than the model has learned."
            return _led_by(design + facts, Finding("underfitting", "the model", what, ""), better)
        if remedy:
            return self._with_remedy(remedy, facts)
        if not self.run.baseline or self.run.final_loss < NO_BETTER * self.scale:
            return []
        what = (
            f"The model has learned nothing from X: its loss is {self.loss:.4g}, and giving every "
            f"row the same answer gets {self.scale:.4g}."
        )
        lead, tried = (
            Finding("underfitting", "the model", what, ""),
            "Nothing that was tried helped.",
        )
        if self.shortfall:
            return [lead, *_as_facts(design + facts)]
        if design or facts:
            return _led_by(design + facts, lead, tried, "The usual cure, which was not tried: ")
        doubt = f"But the trials had only {self.trials.most_steps} steps, and it may need more."
        doubt = "There may be nothing to learn: check X and y." if self.compared else doubt
        return [lead._replace(advice=f"{tried} {doubt}")]

    def _with_remedy(self, remedy: Trial, facts: list[Finding]) -> list[Finding]:
        advice, rate = self._advice(remedy), self.run.rate
        lead = Finding("unfinished", "the optimiser", "Training is unfinished.", advice)
        if not rate:
            what = "The learning rate was 0 at every step, so nothing changed."
            if callable(self.run.optimizer.lr):
                what += " Its schedule had run out: make a new optimiser for each run."
            lead = Finding("zero_rate", "the optimiser", what, advice)
        elif remedy.change == "rate" and remedy.rate < rate:
            lead = self._too_large(advice)
        elif remedy.change == "scale" and rate > (self.limit or math.inf):
            lead, facts = self._too_large(advice), self.unscaled + facts
        elif remedy.change == "scale" or facts:
            first, *facts = (self.unscaled if remedy.change == "scale" else []) + facts
            lead = first._replace(advice=advice)
        return [lead, *_as_facts(facts)]

    def _better_net(self, remedy: Trial | None) -> str:
        """What a small net of our own did, if that was clearly better."""
        trials, learned_nothing = self.trials, self.loss > NO_BETTER * self.scale
        try:
            scores = trials.reference() if trials.held_out or learned_nothing else None
        except OutOfTime:
            scores, self.shortfall = None, OUT_OF_TIME
        self.compared = scores is not None
        luck = 1.5 / math.sqrt(len(trials.held_out or trials.rows))  # a few rows may favour it
        if scores is None or not scores[1] - scores[0] > max(self.clear, luck * scores[1]):
            return ""
        if remedy and not remedy.loss - scores[0] > self.clear:
            return ""
        rows = "held-out rows" if trials.held_out else "these rows, too few to hold any out"
        return (
            f"A net with {len(REFERENCE)} hidden layers of {REFERENCE[0]} ReLUs, trained by Adam, "
            f"gets a loss of {scores[0]:.3g} on {rows}, where yours gets {scores[1]:.3g}."
        )

    def _stale_statistics(self) -> list[Finding]:
        """In training BatchNorm uses each batch's statistics, and afterwards running averages."""
        run = self.run
        recent = run.loss[: run.kept_epoch][-3:]
        if not (run.objective.buffers and recent and run.baseline):
            return []
        if not (self.loss > 2 * max(recent) and self._is_clearly_below(max(recent), self.loss)):
            return []
        what = (
            f"The loss is {recent[-1]:.3g} in training mode, but {self.loss:.3g} in eval mode, in "
            "which the model predicts. Its running averages have not caught up with its weights."
        )
        advice = "Raise BatchNorm's momentum, which is the newest batch's share, or train longer."
        return [Finding("stale_statistics", "the buffers", what, advice)]

    def _overfitting(self) -> list[Finding]:
        """The training rows go well, and the held-out rows do not."""
        run = self.run
        if not (run.best_epoch and run.baseline and run.validation_rows):
            return []
        kept = run.validation_loss[min(run.kept_epoch, len(run.validation_loss)) - 1]
        best, trained = run.validation_loss[run.best_epoch - 1], run.final_loss
        if not self._is_clearly_below(trained, min(kept, self.scale)):
            return []
        what = (
            f"The model is overfitting: its loss is {trained:.3g} on the training rows, but "
            f"{kept:.3g} on the validation rows"
        )
        guess = run.baseline_on(run.validation_rows) or math.inf
        if self._is_clearly_below(best, kept) and trained < run.loss[run.best_epoch - 1]:
            what += f", up from {best:.3g} at epoch {run.best_epoch:,}."
            advice = "Stop at about that epoch, as early_stopping=True does."
        elif kept > NO_BETTER * guess:
            what += f". Nothing carries over: the same answer for every row gets {guess:.3g}."
            advice = "Use more rows, and check that X says anything about y."
        else:
            return []
        return [Finding("overfitting", "the validation rows", what, advice)]


def _as_facts(findings: list[Finding]) -> list[Finding]:
    """They explain why a remedy works. Their own usual cures were not tried."""
    return [found._replace(advice="") for found in findings]


def _led_by(causes: list[Finding], otherwise: Finding, tried: str, cure: str = "") -> list[Finding]:
    first, *rest = causes or [otherwise._replace(advice="Use a net like that.")]
    return [first._replace(advice=f"{tried} {cure}{first.advice}"), *_as_facts(rest)]
