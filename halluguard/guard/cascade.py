"""Buy evidence only while it can change a verdict: the detector first, then samples, a few at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from halluguard.chat import Reply
from halluguard.detect.calibration import Band
from halluguard.detect.claims import without_markup
from halluguard.errors import InputError
from halluguard.guard.policy import Policy, is_open
from halluguard.guard.stages import Finding
from halluguard.results import Basis, Check, Claim, Verdict
from halluguard.verify.ledger import Ledger
from halluguard.verify.sampling import draw, independent
from halluguard.verify.scorers import Scorer
from halluguard.verify.scoring import require_scorer, score
from halluguard.verify.steps import Steps

# As many as the thresholds of the samples probe were set on.
FIRST_DRAW = 3


@dataclass(frozen=True)
class OwnScorer:
    """A SelfCheckGPT scorer that settles unsure claims in the detector's place."""

    scorer: Scorer
    thresholds: Sequence[float] | None

    def __post_init__(self) -> None:
        require_scorer(self.scorer)
        match self.thresholds:
            case [int() | float() as low, int() | float() as high] if low <= high:
                return
        raise InputError("A scorer needs thresholds=(pass_below, flag_above), on its own scale.")

    def settle(
        self, ledger: Ledger, finding: Finding, samples: list[str], question: str | None
    ) -> Steps[Finding]:
        check = finding.check
        unsure = [claim for claim in check.claims if is_open(claim)]
        sentences = [without_markup(claim.text) for claim in unsure]
        scores = yield from score(
            ledger, self.scorer, sentences, samples, question=question, passage=finding.text
        )
        judged = {
            c: self._judged(c, value) for c, value in zip(unsure, scores, strict=True) if value is not None
        }
        if not judged:
            return finding
        claims = tuple(judged.get(claim, claim) for claim in check.claims)
        worst_first = (Verdict.FLAGGED, Verdict.UNCHECKED, Verdict.UNSURE, Verdict.PASSED)
        verdict = min((claim.verdict for claim in claims), key=worst_first.index)
        risk = None if verdict == Verdict.UNCHECKED else max(claim.risk or 0.0 for claim in claims)
        return finding._replace(check=Check(verdict, risk, check.reason, claims))

    def _judged(self, claim: Claim, value: float) -> Claim:
        low, high = self.thresholds or ()
        # Whatever the scale, the thresholds fall at risks of 0.2 and 0.8.
        risk = 0.5 + 0.5 * math.tanh(math.log(2) * (2 * value - low - high) / ((high - low) or 1))
        verdict = Band(1, low, high).verdict(value)
        return replace(claim, risk=risk, verdict=verdict, basis=Basis.SAMPLES, evidence=None)


class Cascade:
    """Serves one call. Its choices, retries and revisions share the samples."""

    def __init__(
        self,
        policy: Policy,
        ledger: Ledger,
        check: Callable[[str, list[str]], Steps[Finding]],
        own_scorer: OwnScorer | None = None,
    ) -> None:
        self._policy, self._ledger, self._check, self._own_scorer = policy, ledger, check, own_scorer
        self._asked = 0
        self._drawn: list[Reply] = []

    def settle(self, answer: Reply, first: Finding, question: str | None) -> Steps[Finding]:
        """`first` is what the detector found without samples."""
        finding = first
        used: list[str] = []
        for count in sorted({min(FIRST_DRAW, self._policy.samples), self._policy.samples}):
            if not self._policy.wants_samples(finding.check):
                break
            if count > self._asked:
                missing, self._asked = count - self._asked, count
                self._drawn += yield from draw(self._ledger, missing)
            samples = independent(self._ledger, answer, self._drawn)
            if samples == used:
                break  # More of what failed or was replayed would be no better.
            used = samples
            if self._own_scorer:
                finding = yield from self._own_scorer.settle(self._ledger, first, samples, question)
                continue
            second = yield from self._check(answer.text, samples)
            if second.check.verdict == Verdict.UNCHECKED != first.check.verdict and not second.error:
                self._ledger.note("sample", "the answer could not be read against the samples.")
                break
            finding = second
        return finding
