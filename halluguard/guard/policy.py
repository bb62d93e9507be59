"""What a verdict leads to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from halluguard.errors import InputError
from halluguard.results import Basis, Check, Claim, Verdict
from halluguard.verify.method import require_counts

BLOCK_MESSAGE = "This answer was withheld because it could not be verified."
_SAFEST_FIRST = (Verdict.PASSED, Verdict.UNSURE, Verdict.UNCHECKED, Verdict.FLAGGED)


class Action(StrEnum):
    ANNOTATE = "annotate"
    RETRY = "retry"
    REVISE = "revise"
    BLOCK = "block"
    RAISE = "raise"


@dataclass(frozen=True)
class Policy:
    on_flag: Action
    strict: bool
    samples: int
    retries: int
    block_message: str
    release: str
    max_calls: int | None
    max_seconds: float | None

    def __post_init__(self) -> None:
        require_counts({"samples": self.samples, "retries": self.retries}, least=0)
        if self.max_calls is not None:
            require_counts({"max_calls": self.max_calls})
        seconds = self.max_seconds
        if seconds is not None and not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
            raise InputError(f"max_seconds must be a number of seconds or None, not {seconds!r}.")
        if self.release not in ("answer", "sentence"):
            raise InputError(f"release must be 'answer' or 'sentence', not {self.release!r}.")
        if self.release == "sentence" and self.on_flag not in (Action.BLOCK, Action.RAISE):
            raise InputError("release='sentence' needs on_flag='block' or 'raise'.")

    @property
    def holds_streams(self) -> bool:
        return self.on_flag is not Action.ANNOTATE

    def objects_to(self, text: str, check: Check) -> bool:
        """A reply without text, such as a tool call, passes even a strict guard."""
        doubted = self.strict and check.verdict != Verdict.PASSED and bool(text.strip())
        return doubted or check.verdict == Verdict.FLAGGED

    def wants_samples(self, check: Check) -> bool:
        """Samples cost requests, so they are drawn only where they can change the verdict."""
        return self.samples > 0 and check.verdict != Verdict.FLAGGED and any(map(is_open, check.claims))

    def doubted(self, check: Check) -> list[Claim]:
        """Return the claims that make the guard object."""
        if self.strict:
            return [claim for claim in check.claims if claim.verdict != Verdict.PASSED]
        return [claim for claim in check.claims if claim.verdict == Verdict.FLAGGED]


def is_open(claim: Claim) -> bool:
    """Whether samples could settle it. They cannot outweigh a document."""
    return claim.verdict == Verdict.UNSURE and claim.basis != Basis.CONTEXT


def riskiness(check: Check) -> tuple[int, float]:
    """Order checks by verdict first, because risks on different bases have different thresholds."""
    return _SAFEST_FIRST.index(check.verdict), check.risk or 0.0


def with_claims(check: Check, claims: Iterable[Claim]) -> Check:
    """An answer's verdict is that of its worst claim."""
    claims = tuple(claims)
    verdict = max((claim.verdict for claim in claims), key=_SAFEST_FIRST.index)
    return Check(verdict, None if verdict == Verdict.UNCHECKED else check.risk, check.reason, claims)
