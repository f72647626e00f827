"""The warnings of a fit, and how users' names and values appear in messages."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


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


def quoted(value: Any) -> str:
    """A name or a value on one line, cut short if it is long."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:56] + "..." + text[-1]


def joined(items: Iterable[str], most: int = 6) -> str:
    """Items as "a, b and c", or as the first few "and 12 more"."""
    items = list(items)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed(values: Iterable[Any], most: int = 6) -> str:
    return joined(map(quoted, values), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
