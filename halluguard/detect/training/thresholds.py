"""Fit a calibration to scored answers, and measure the error rates that it gives."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from halluguard.detect.calibration import Band, Calibration, summary
from halluguard.errors import InputError
from halluguard.results import Basis, Result, Verdict

_BAND_STARTS = (2, 4)
_FEWEST_IN_A_BAND = 50


class Labelled(NamedTuple):
    scores: Sequence[float]
    wrong: bool
    weight: float = 1.0
    """Its share in the error rates."""


class Target(NamedTuple):
    false_alarms: float
    misses: float
    margin: float = 0.0
    """How many standard errors to stay under those rates."""

    def require_valid(self) -> None:
        if not (0 < self.false_alarms < 1 and 0 < self.misses < 1):
            raise InputError("The target rates must lie between 0 and 1: write 10% as 0.1.")

    def require_enough(self, what: str, wrong: Sequence[bool]) -> None:
        for name, count, rate in (
            ("right", len(wrong) - sum(wrong), self.false_alarms),
            ("wrong", sum(wrong), self.misses),
        ):
            if count < (needed := max(fewest_answers(rate), 2)):
                raise InputError(
                    f"The {what} hold {count} {name} answers, and an error rate of {rate:.0%} "
                    f"takes {needed}: label more, or allow a higher rate."
                )


ERROR_RATES = Target(false_alarms=0.1, misses=0.1)


@dataclass(frozen=True)
class Rate(Result):
    """A share, with its 95% Wilson interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, events: Sequence[bool]) -> "Rate":
        interval = binomtest(sum(events), len(events)).proportion_ci(method="wilson")
        return cls(sum(events) / len(events), float(interval.low), float(interval.high))


@dataclass(frozen=True)
class Achieved(Result):
    basis: Basis
    right: int
    wrong: int
    false_alarms: Rate
    """Right answers that were `flagged`."""
    misses: Rate
    """Wrong answers that were `passed`."""
    decided: Rate

    @classmethod
    def of(cls, basis: Basis, verdicts: Sequence[Verdict], wrong: Sequence[bool]) -> "Achieved":
        pairs = list(zip(verdicts, wrong, strict=True))
        return cls(
            basis,
            len(wrong) - sum(wrong),
            sum(wrong),
            Rate.of([verdict == Verdict.FLAGGED for verdict, is_wrong in pairs if not is_wrong]),
            Rate.of([verdict == Verdict.PASSED for verdict, is_wrong in pairs if is_wrong]),
            Rate.of([verdict in (Verdict.FLAGGED, Verdict.PASSED) for verdict in verdicts]),
        )


def fewest_answers(rate: float) -> int:
    """How many answers of one label it takes to hold an error rate."""
    return math.ceil(1 / rate - 1e-9) - 1


def fit_calibration(answers: Sequence[Labelled], target: Target, answer_weight: float = 0.0) -> Calibration:
    """Where wrong answers score no higher than right ones, the slope is 0 and every risk is their share."""
    wrong = [answer.wrong for answer in answers]
    fitted = LogisticRegression().fit([summary(answer.scores) for answer in answers], wrong)
    slope, per_log_claims, intercept = map(float, (*fitted.coef_[0], *fitted.intercept_))
    if slope <= 0:
        slope, per_log_claims, intercept = 0.0, 0.0, math.log(sum(wrong) / wrong.count(False))
    enough = max(_FEWEST_IN_A_BAND, fewest_answers(min(target.false_alarms, target.misses)))
    bands, rest, fewest = [], list(answers), 1
    for start in _BAND_STARTS:
        shorter = [answer for answer in rest if len(answer.scores) < start]
        longer = [answer for answer in rest if len(answer.scores) >= start]
        counts = (
            sum(a.wrong == label for a in side) for side in (shorter, longer) for label in (False, True)
        )
        if min(counts) >= enough:
            bands.append(_band(fewest, shorter, target))
            rest, fewest = longer, start
    bands.append(_band(fewest, rest, target))
    return Calibration(slope, per_log_claims, intercept, tuple(bands), answer_weight)


def _band(min_claims: int, answers: Sequence[Labelled], target: Target) -> Band:
    right = [(max(answer.scores), answer.weight) for answer in answers if not answer.wrong]
    wrong = [(-max(answer.scores), answer.weight) for answer in answers if answer.wrong]
    flag_above = _rarely_exceeded(right, target.false_alarms, target.margin)
    pass_below = -_rarely_exceeded(wrong, target.misses, target.margin)
    if pass_below > flag_above:  # Anywhere between them holds both rates.
        pass_below = flag_above = (pass_below + flag_above) / 2
    return Band(min_claims, pass_below, flag_above)


def _rarely_exceeded(weighted_scores: Sequence[tuple[float, float]], rate: float, margin: float) -> float:
    """The split-conformal bound: a new score exceeds it with a chance of `rate` at most."""
    scores, weights = zip(*sorted(weighted_scores, reverse=True), strict=True)
    total = sum(weights)
    allowed = (total + 1) * rate - margin * math.sqrt(rate * (1 - rate) * sum(w * w for w in weights))
    return float(scores[max(bisect(list(accumulate(weights)), allowed + 1e-9), 1) - 1])
