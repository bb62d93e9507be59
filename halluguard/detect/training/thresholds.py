"""Fit a calibration to scored answers, and measure the error rates that it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from halluguard.detect.calibration import Band, Calibration, summary
from halluguard.errors import InputError
from halluguard.results import Basis, Result, Verdict

Scores = Sequence[float]
_BAND_STARTS = (2, 4)
_FEWEST_IN_A_BAND = 50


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


def fit_calibration(
    answers: Sequence[Scores], wrong: Sequence[bool], false_alarms: float, misses: float
) -> Calibration:
    fitted = LogisticRegression().fit([summary(scores) for scores in answers], wrong)
    slope, per_log_claims = map(float, fitted.coef_[0])
    if slope <= 0:
        raise InputError(
            "The answers labelled wrong score no higher than the others: check that 1 means wrong."
        )

    def worst_scores(label: bool, fewest: int, most: float) -> list[float]:
        return [
            max(scores)
            for scores, has in zip(answers, wrong, strict=True)
            if has == label and fewest <= len(scores) < most
        ]

    enough = max(_FEWEST_IN_A_BAND, fewest_answers(min(false_alarms, misses)))
    starts = [1]
    for start in _BAND_STARTS:
        sides = [
            worst_scores(label, *sizes)
            for label in (False, True)
            for sizes in ((starts[-1], start), (start, math.inf))
        ]
        if min(map(len, sides)) >= enough:
            starts.append(start)
    bands = []
    for fewest, most in pairwise([*starts, math.inf]):
        flag_above = _rarely_exceeded(worst_scores(False, int(fewest), most), false_alarms)
        pass_below = -_rarely_exceeded([-score for score in worst_scores(True, int(fewest), most)], misses)
        if pass_below > flag_above:  # Anywhere between them holds both rates.
            pass_below = flag_above = (pass_below + flag_above) / 2
        bands.append(Band(int(fewest), pass_below, flag_above))
    return Calibration(slope, per_log_claims, float(fitted.intercept_[0]), tuple(bands))


def _rarely_exceeded(scores: Sequence[float], rate: float) -> float:
    """The split-conformal bound: a new score exceeds it with a chance of `rate` at most."""
    return sorted(scores, reverse=True)[max(math.floor((len(scores) + 1) * rate + 1e-9), 1) - 1]
