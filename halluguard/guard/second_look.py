"""Give verdicts on claims that the detector has read once already, and left unsure."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from halluguard.detect.calibration import Band, Calibration
from halluguard.detect.claims import without_markup
from halluguard.errors import InputError
from halluguard.guard.policy import is_open
from halluguard.guard.stages import Finding
from halluguard.results import Basis, Check, Claim, Verdict
from halluguard.verify.ledger import Ledger
from halluguard.verify.scorers import Scorer
from halluguard.verify.scoring import require_scorer, score
from halluguard.verify.steps import Steps

# In log-odds; the least half step that held both rates on the validation questions.
_MARGIN = 0.5
_WORST_FIRST = (Verdict.FLAGGED, Verdict.UNCHECKED, Verdict.UNSURE, Verdict.PASSED)


def with_margin(first: Check, second: Check, calibration: Calibration) -> Check:
    """Each look's thresholds allow for all the errors, so a second look has to clear its own by a margin."""
    read = [claim for claim in second.claims if claim.basis == Basis.SAMPLES and claim.risk is not None]
    if not read:
        return second
    band = calibration.band(len(read))
    # A claim's risk leans towards the mean score of its answer, so the thresholds have to lean alike.
    mean = (fmean(_log_odds(claim.risk or 0.0) for claim in read) - calibration.intercept) / calibration.slope
    low, high = (
        calibration.risk([edge + calibration.answer_weight * (mean - edge)])
        for edge in (band.pass_below - _MARGIN, band.flag_above + _MARGIN)
    )
    before = {claim.start: claim.verdict for claim in first.claims}
    narrow = {c.start for c in read if low <= (c.risk or 0.0) <= high and c.verdict != before.get(c.start)}
    return _with_claims(
        second, (replace(c, verdict=Verdict.UNSURE) if c.start in narrow else c for c in second.claims)
    )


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
        settled = _with_claims(check, (judged.get(claim, claim) for claim in check.claims))
        risk = None if settled.verdict == Verdict.UNCHECKED else max(c.risk or 0.0 for c in settled.claims)
        return finding._replace(check=replace(settled, risk=risk))

    def _judged(self, claim: Claim, value: float) -> Claim:
        low, high = self.thresholds or ()
        # Whatever the scale, the thresholds fall at risks of 0.2 and 0.8.
        risk = 0.5 + 0.5 * math.tanh(math.log(2) * (2 * value - low - high) / ((high - low) or 1))
        verdict = Band(1, low, high).verdict(value)
        return replace(claim, risk=risk, verdict=verdict, basis=Basis.SAMPLES, evidence=None)


def _log_odds(risk: float) -> float:
    return math.log(max(risk, 1e-15) / max(1 - risk, 1e-15))


def _with_claims(check: Check, claims: Iterable[Claim]) -> Check:
    claims = tuple(claims)
    verdict = min((claim.verdict for claim in claims), key=_WORST_FIRST.index)
    return Check(verdict, None if verdict == Verdict.UNCHECKED else check.risk, check.reason, claims)
