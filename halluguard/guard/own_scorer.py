"""Have a SelfCheckGPT scorer settle unsure claims in the detector's place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from halluguard.detect.calibration import Band
from halluguard.detect.claims import without_markup
from halluguard.errors import InputError
from halluguard.guard.policy import is_open, with_claims
from halluguard.guard.stages import Finding
from halluguard.results import Basis, Claim, Verdict
from halluguard.verify.ledger import Ledger
from halluguard.verify.scorers import Scorer
from halluguard.verify.scoring import require_scorer, score
from halluguard.verify.steps import Steps


@dataclass(frozen=True)
class OwnScorer:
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
        settled = with_claims(check, (judged.get(claim, claim) for claim in check.claims))
        risk = None if settled.verdict == Verdict.UNCHECKED else max(c.risk or 0.0 for c in settled.claims)
        return finding._replace(check=replace(settled, risk=risk))

    def _judged(self, claim: Claim, value: float) -> Claim:
        low, high = self.thresholds or ()
        # Whatever the scale, the thresholds fall at risks of 0.2 and 0.8.
        risk = 0.5 + 0.5 * math.tanh(math.log(2) * (2 * value - low - high) / ((high - low) or 1))
        verdict = Band(1, low, high).verdict(value)
        return replace(claim, risk=risk, verdict=verdict, basis=Basis.SAMPLES, evidence=None)
