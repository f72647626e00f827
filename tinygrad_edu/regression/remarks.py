"""What a fit has to say, besides its numbers."""

from dataclasses import dataclass, field


class FitWarning(UserWarning):
    """A model was fitted, but there is something about it that its user must know."""


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


@dataclass
class Remarks:
    """What a fit has to say. The summary shows all of it."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def note(self, text: str) -> None:
        self.notes.append(text)
