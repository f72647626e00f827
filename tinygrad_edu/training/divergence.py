"""Noticing that a run is blowing up, long before it overflows."""

import math

from .history import History

HIGH = 100  # times the loss of knowing nothing
DOUBLINGS = 6  # a loss may leap once and recover; one that goes on doubling will not
RISING_EPOCHS = 50


class DivergenceError(FloatingPointError):
    """Training blew up. The model holds its last finite parameters."""

    step: int
    history: History


class Watch:
    """The loop calls this only when the loss is high, so a healthy step pays for a comparison."""

    def __init__(self, history: History, decays: bool) -> None:
        self.history = history
        self.decays = decays  # weight decay trades loss for small weights, so the loss may creep up
        self.ceiling = -math.inf
        self.doublings = self.rising = 0

    def new_high(self, loss: float) -> None:
        first = self.history.first_loss
        if math.isnan(first):
            self.history.first_loss, self.ceiling = loss, HIGH * abs(loss)
        elif loss <= HIGH * self._ordinary():
            self.ceiling = HIGH * self._ordinary()
        elif self.doublings < DOUBLINGS:
            self.doublings, self.ceiling = self.doublings + 1, 2 * loss
        else:
            raise DivergenceError(f"The loss grew from {first:.4g} to {loss:.4g}.")

    def above_start(self) -> None:
        """Just over the largest stable rate the loss hardly grows, but grows at every step."""
        before, last = self.history.loss[-2:]
        self.rising = self.rising + 1 if last > before else 0
        if self.rising >= RISING_EPOCHS and last > self._ordinary() and not self.decays:
            raise DivergenceError(f"The loss rose {self.rising} epochs in a row, to {last:.4g}.")

    def _ordinary(self) -> float:
        """A model that starts out well trained has a first loss too small to measure against."""
        return max(abs(self.history.first_loss), self.history.baseline or 0)
