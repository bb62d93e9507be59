"""From a probe's scores to risks and verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from halluguard.results import Verdict

_POOLED_CLAIMS = 3
_MOST_CLAIMS_COUNTED = 16


@dataclass(frozen=True)
class Band:
    """Thresholds on a claim's score, in answers of `min_claims` claims or more."""

    min_claims: int
    pass_below: float
    flag_above: float

    def verdict(self, score: float) -> Verdict:
        if score > self.flag_above:
            return Verdict.FLAGGED
        return Verdict.PASSED if score < self.pass_below else Verdict.UNSURE


@dataclass(frozen=True)
class Calibration:
    slope: float
    per_log_claims: float
    intercept: float
    bands: tuple[Band, ...]
    """By rising size. A long answer has more chances of a false alarm, so it has its own thresholds."""
    answer_weight: float = 0.0
    """How much of a claim's risk comes from its whole answer: a model that invents one fact invents more."""

    def claim_risks(self, scores: Sequence[float]) -> list[float]:
        mean = fmean(scores)
        return [self.risk([score + self.answer_weight * (mean - score)]) for score in scores]

    def risk(self, scores: Sequence[float]) -> float:
        """The chance that one or more of these claims is wrong."""
        pooled, size = summary(scores)
        return 0.5 + 0.5 * math.tanh((self.slope * pooled + self.per_log_claims * size + self.intercept) / 2)

    def band(self, claims: int) -> Band:
        return [band for band in self.bands if band.min_claims <= claims][-1]

    def verdict(self, scores: Sequence[float]) -> Verdict:
        return self.band(len(scores)).verdict(max(scores))


def summary(scores: Sequence[float]) -> tuple[float, float]:
    """A soft maximum of the worst few scores, and the log of their number, which stops where the data did."""
    worst = sorted(scores, reverse=True)[:_POOLED_CLAIMS]
    pooled = worst[0] + math.log(sum(math.exp(score - worst[0]) for score in worst))
    return pooled, math.log(min(len(scores), _MOST_CLAIMS_COUNTED))
