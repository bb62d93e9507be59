"""What a verdict leads to."""

from dataclasses import dataclass
from enum import StrEnum

from halluguard.errors import InputError
from halluguard.results import Basis, Check, Verdict

BLOCK_MESSAGE = "This answer was withheld because it could not be verified."
_SAFEST_FIRST = (Verdict.PASSED, Verdict.UNSURE, Verdict.UNCHECKED, Verdict.FLAGGED)


class Action(StrEnum):
    ANNOTATE = "annotate"
    RETRY = "retry"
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

    def __post_init__(self) -> None:
        for name, count in (("samples", self.samples), ("retries", self.retries)):
            if not isinstance(count, int) or count < 0:
                raise InputError(f"{name} must be a whole number, 0 or more, not {count!r}.")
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
        unsure = (claim.verdict == Verdict.UNSURE and claim.basis != Basis.CONTEXT for claim in check.claims)
        return self.samples > 0 and check.verdict != Verdict.FLAGGED and any(unsure)


def riskiness(check: Check) -> tuple[int, float]:
    """Order checks by verdict first, because risks on different bases have different thresholds."""
    return _SAFEST_FIRST.index(check.verdict), check.risk or 0.0
