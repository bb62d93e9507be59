"""What the guard tells the caller about one answer."""

from dataclasses import dataclass, field, replace
from typing import Any

from halluguard.guard.policy import Action
from halluguard.results import Check, Refinement

REPORT_KEY = "halluguard"
"""Where every adapter puts the report, and where it looks for one call's options."""


@dataclass(frozen=True, kw_only=True)
class Report(Check):
    refinement: Refinement | None
    """None where there was no refiner, or no user text to refine."""
    action: Action
    """What was done: `annotate` where the first answer was delivered and no other was sought."""
    calls: int
    """Chat-model requests made."""
    seconds: float
    problems: tuple[str, ...] = ()
    """Each sample, retry or step of a revision that was lost. In the JSON form only if there is one."""
    error: Exception | None = field(default=None, compare=False)
    """What the detector raised, if it failed and the answer was not blocked. Not part of the JSON form."""

    def to_dict(self) -> dict[str, Any]:
        return Check(self.verdict, self.risk, self.reason, self.claims).to_dict() | {
            "refinement": self.refinement.to_dict() if self.refinement else None,
            "action": self.action.value,
            "calls": self.calls,
            "seconds": self.seconds,
            **({"problems": list(self.problems)} if self.problems else {}),
        }

    def without_text(self) -> "Report":
        # A sample that supports a claim repeats it, and an error's message can quote it.
        claims = tuple(replace(claim, text="", evidence=None) for claim in self.claims)
        return replace(self, claims=claims, error=None)
