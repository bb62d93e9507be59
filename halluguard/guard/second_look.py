"""Hold the detector's second look at a claim to a stricter standard than its first."""

import math
from dataclasses import replace
from statistics import fmean

from halluguard.detect.calibration import Calibration
from halluguard.guard.policy import with_claims
from halluguard.results import Basis, Check, Verdict

# In log-odds; the least half step that held both rates on the validation questions.
_MARGIN = 0.5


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
    return with_claims(
        second, (replace(c, verdict=Verdict.UNSURE) if c.start in narrow else c for c in second.claims)
    )


def _log_odds(risk: float) -> float:
    return math.log(max(risk, 1e-15) / max(1 - risk, 1e-15))
