"""What a fit has to say, besides its numbers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..text import quoted


class FitWarning(UserWarning):
    """There is something about a model, or about its predictions, that its user must know."""


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


@dataclass
class Remarks:
    """What a fit has to say. The summary shows all of it."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # to the user's data
    # For each remark that tells of single rows, what a report says instead. It may be nothing.
    discreet: dict[str, str] = field(default_factory=dict)
    # For each collinear term, the earlier ones that carry its effect
    repeats: dict[str, list[str]] = field(default_factory=dict)

    def warn(self, text: str, *, in_a_report: str | None = None) -> None:
        self.warnings.append(text)
        self.discreet |= {} if in_a_report is None else {text: in_a_report}

    def note(self, text: str, *, in_a_report: str | None = None) -> None:
        self.notes.append(text)
        self.discreet |= {} if in_a_report is None else {text: in_a_report}

    def change(self, text: str, *, in_a_report: str | None = None) -> None:
        self.changes.append(text)
        self.discreet |= {} if in_a_report is None else {text: in_a_report}

    def after(self, other: "Remarks") -> "Remarks":
        """Both sets. Our changes are to the whole table, and so were made first."""
        changes, discreet = self.changes + other.changes, other.discreet | self.discreet
        return Remarks(other.warnings + self.warnings, other.notes + self.notes, changes, discreet)

    def reworded(self, reword: Callable[[str], str]) -> "Remarks":
        warnings, notes, changes = (
            [*filter(None, map(reword, dict.fromkeys(told)))]
            for told in (self.warnings, self.notes, self.changes)
        )
        return Remarks(warnings, notes, changes)

    def private(self, hidden: Iterable[str]) -> "Remarks":
        """For a report. A hidden term must not be named, nor be said to go with another."""
        names = [*map(quoted, hidden)]

        def safe(text: str) -> str:
            if text in self.changes or text in self.discreet:
                return self.discreet.get(text, text)
            if not any(name in text for name in names):
                return text
            opening = re.split(" ['\"]", text, maxsplit=1)[0]
            return f"{opening} some terms, among them one that rests on few rows."

        return self.reworded(safe)
