"""What `diagnose` returns, and how it is printed."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..text import for_stdout
from .curvature import rounded_down


class Finding(NamedTuple):
    kind: str  # for programs, such as "dead_relu"
    where: str
    what: str  # a sentence, which names `where`
    advice: str = ""

    def __str__(self) -> str:
        return for_stdout(f"{self.what} {self.advice}".strip())


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Print it. `largest_stable_rate` is for plain gradient descent, at these parameters."""

    findings: list[Finding]
    largest_stable_rate: float | None = None
    rate: float | None = None  # the one in use
    remedy: Any = None  # the trial that is advised: its `change`, `rate`, `steps` and `loss`
    shortfall: str = ""  # why some remedies were not tried

    @property
    def kinds(self) -> list[str]:
        return [finding.kind for finding in self.findings]

    def __repr__(self) -> str:
        count = len(self.findings)
        lines = [f"Found {count} problem{'s' * (count > 1)}:" if count else "Found nothing wrong."]
        for number, finding in enumerate(self.findings, 1):
            lines.append(_wrapped(f"{number}. {finding.what}"))
            lines += [_wrapped(f"   {finding.advice}")] if finding.advice else []
        lines += [self.shortfall] if self.shortfall else []
        limit, too_large = self.largest_stable_rate, "rate_too_large" in self.kinds
        # After too large a step a net can be saturated, and so flat that any rate looks safe.
        if limit is not None and not (too_large and (self.rate or math.inf) <= limit):
            shown = rounded_down(limit)
            lines.append(f"The largest stable rate for gradient descent here is {shown}.")
            if (self.rate or 0) > limit and not too_large:
                lines.append("A net can hover above that, as it keeps moving to flatter ground.")
        return for_stdout("\n".join(lines))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="   ", break_on_hyphens=False)
