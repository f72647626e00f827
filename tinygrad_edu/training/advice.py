"""`diagnose`: what can be measured in a run, and which change helped when it was tried."""

import math

from ..diagnosis import Diagnosis, Finding, Graph
from ..diagnosis.blocked_gradients import blocked_gradients
from ..diagnosis.loss_mistakes import cut_off, design_faults, mistakes, non_finite, overconfident
from ..diagnosis.observations import above_limit, diagnose_loss
from ..diagnosis.unscaled_data import unscaled_inputs, unscaled_targets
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
    if broken := non_finite(graph):
        return Diagnosis(broken)
    limit = None if subject.momentum is None else subject.stable_rate_at(seen.parameters)
    examination = Examination(subject, graph, limit)
    with examination.trials.leaving_no_trace():
        findings = examination.findings()
    return Diagnosis(findings, limit, subject.rate, examination.remedy, examination.shortfall)


class Examination:
    def __init__(self, run: History, graph: Graph, limit: float | None) -> None:
        self.run, self.graph, self.limit = run, graph, limit or math.inf
        self.trials, self.shortfall = Trials(run), ""
        self.remedy: Trial | None = None
        self.compared = False  # with a net of our own
        self.first_loss = abs(run.loss_graph(run.snapshots[0].parameters).item())
        self.scale = run.baseline or self.first_loss  # the loss of knowing nothing
        self.loss = self.trials.your_loss
        self.unscaled = unscaled_inputs(graph, run.rows.x_names)
        if run.meaning == "value" and run.baseline and graph.has_hidden_layers():
            self.unscaled = unscaled_targets(run.rows.y) + self.unscaled
        # With a cause in plain sight, a smaller gain is worth telling.
        self.clear = OF_THE_BASELINE * self.scale / (3 if self.unscaled else 1)

    def findings(self) -> list[Finding]:
        run, graph = self.run, self.graph
        if self.trials.diverged:
            return self._of_blow_up()
        # No setting makes up for a mistake in the code, so with one of those nothing is tried.
        found = mistakes(graph) + cut_off(graph, run.objective.learned)
        found = found or self._stale_statistics()
        if not found and not 0 <= self.loss < self.clear:
            found = self._of_high_loss()
        found = found or self._overfitting()
        # A single layer recovers from any start, and so its start matters only if it has not yet.
        if found or graph.has_hidden_layers():
            start = Graph(run.loss_graph(run.snapshots[0].parameters))
            found += overconfident(start, run.first_loss)
        return found

    def _is_clearly_below(self, loss: float, other: float) -> bool:
        return other - loss > max(self.clear, OF_THE_LOSS * abs(other))

    def _try_remedies(self) -> Trial | None:
        """Of those that did about as well as any, the plainest."""
        trials, helped = self.trials, []
        # The last step may have landed on a bounce, so the last epoch as a whole counts too.
        others = [self.first_loss] if trials.diverged else self.run.loss[: self.run.kept_epoch][-1:]
        target = min([self.loss, *others])
        if trials.most_steps < FEWEST_STEPS:
            self.shortfall = "A step of this model takes too long for any remedy to be tried."
            return None
        try:
            for trial in trials.remedies([found.kind for found in self.unscaled]):
                carries_over = trials.diverged or trial.held_out <= trials.your_held_out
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

    def _advice(self, trial: Trial) -> str:
        """What to do, and the figures that show it."""
        rate = f"a rate of {trial.rate:g}"
        change = {
            "rate": f"{'Raise' if trial.rate > self.run.rate else 'Lower'} the rate. At {rate}",
            "scale": f"{' '.join(found.advice for found in self.unscaled)} Then, at {rate},",
            "steps": f"Train for more epochs. At {rate}",
            "adam": f"Use Adam. With it, at {rate},",
            "weights": 'Start again from random weights, as init="he" gives. From such weights',
        }[trial.change]
        steps = counted(trial.steps, "more step" if trial.goes_on else "step")
        yours = "blows up" if self.trials.diverged else f"is {self.loss:.3g}"
        return f"{change} the loss falls to {trial.loss:.3g} in {steps}, where yours {yours}."

    def _too_large(self) -> Finding:
        run = self.run
        if run.rate > self.limit:
            return above_limit(run.rate, self.limit)
        what = f"The learning rate is too large, with {run.optimizer_name} at {run.rate:.6g}."
        return Finding("rate_too_large", "the optimiser", what)

    def _of_blow_up(self) -> list[Finding]:
        run = self.run
        grew = not run.final_loss < 2 * max(self.first_loss, self.scale)
        if not (grew or run.blew_up or run.rate > self.limit):
            found = non_finite(Graph(run.loss_graph(run.kept.parameters)))
            return found or [Finding("non_finite", "the loss", run.failure)]
        remedy = self._try_remedies()
        facts = [x for x in blocked_gradients(self.graph.loss) if x.kind == "exploding_gradients"]
        advice = self._advice(remedy) if remedy else "No lower rate that was tried did well."
        return _advised([self._too_large(), *self.unscaled, *facts], advice)

    def _of_high_loss(self) -> list[Finding]:
        """Healthy nets have some dead units too. So facts are told only of a run that falls short:
        one that a trial has beaten, or that has learned nothing."""
        remedy = self._try_remedies()
        if remedy and remedy.loss < min(0, 2 * self.loss) - 10 * self.scale:
            what = f"The loss has no floor in sight: it is {self.loss:.4g}, and goes on falling."
            advice = "Check its formula for a missing square, abs or minus sign."
            return [Finding("unbounded_loss", "the loss", what, advice)]
        facts = blocked_gradients(self.graph.loss, is_failing=True)
        design = design_faults(self.graph)
        causes = design + facts
        if (design or not remedy) and (better := self._better_net(remedy)):
            self.remedy = None
            what = "There is more to learn than the model has learned."
            causes = causes or [Finding("underfitting", "the model", what, "Use a net like that.")]
            return _advised(causes, f"{better} {causes[0].advice}")
        if remedy:
            return _advised(self._mended_by(remedy, facts), self._advice(remedy))
        if not self.run.baseline or self.run.final_loss < NO_BETTER * self.scale:
            return []
        what = (
            f"The model has learned nothing from X: its loss is {self.loss:.4g}, and giving every "
            f"row the same answer gets {self.scale:.4g}."
        )
        if self.shortfall:
            return _advised([Finding("underfitting", "the model", what), *causes], "")
        tried = "Nothing that was tried helped."
        if causes:
            cure = f"The usual cure, which was not tried: {causes[0].advice}"
            return _advised(causes, f"{tried} {cure}")
        doubt = f"But the trials had only {self.trials.most_steps} steps, and it may need more."
        doubt = "There may be nothing to learn: check X and y." if self.compared else doubt
        return [Finding("underfitting", "the model", what, f"{tried} {doubt}")]

    def _mended_by(self, remedy: Trial, facts: list[Finding]) -> list[Finding]:
        """What was wrong, to judge by what helped."""
        rate = self.run.rate
        if not rate:
            what = "The learning rate was 0 at every step, so nothing changed."
            if callable(self.run.optimizer.lr):
                what += " Its schedule had run out: make a new optimiser for each run."
            return [Finding("zero_rate", "the optimiser", what), *facts]
        if remedy.change == "scale":
            return ([self._too_large()] if rate > self.limit else []) + self.unscaled + facts
        if remedy.change == "rate" and remedy.rate < rate:
            return [self._too_large(), *facts]
        return facts or [Finding("unfinished", "the optimiser", "Training is unfinished.")]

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


def _advised(findings: list[Finding], advice: str) -> list[Finding]:
    """The first gets the advice. The rest explain it, and their usual cures were not tried."""
    return [x._replace(advice="" if place else advice) for place, x in enumerate(findings)]
