"""Seeded bootstrap intervals. A question's rows are resampled together, so differences stay paired."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypedDict

import numpy as np

RESAMPLES = 2000


class Estimate(TypedDict):
    value: float
    low: float | None
    """With `high`, the 95% interval. None where the questions are too few to give one."""
    high: float | None
    n: int


def mean(observations: Sequence[tuple[int, float]], seed: int) -> Estimate | None:
    """Each observation is a question's number and a value."""
    return ratio([(question, value, 1.0) for question, value in observations], seed)


def ratio(observations: Sequence[tuple[int, float, float]], seed: int) -> Estimate | None:
    """Each observation is a question's number and its parts of the numerator and the denominator."""
    if not observations:
        return None
    table = np.array(observations, dtype=float)
    _, questions = np.unique(table[:, 0], return_inverse=True)
    above, below = (np.bincount(questions, weights=table[:, column]) for column in (1, 2))
    if below.sum() <= 0:
        return None
    low = high = None
    if len(above) > 1:
        tops, bottoms = (np.einsum("rq,q->r", _draws(len(above), seed), part) for part in (above, below))
        # A denominator that resampling takes to zero or below leaves the ratio without bounds.
        if np.percentile(bottoms, 2.5) > 0:
            low, high = np.percentile(tops[bottoms > 0] / bottoms[bottoms > 0], [2.5, 97.5]).tolist()
    return Estimate(value=float(above.sum() / below.sum()), low=low, high=high, n=len(observations))


@lru_cache(maxsize=4)
def _draws(size: int, seed: int) -> np.ndarray:
    """`[resamples, size]`: how often each resample draws each question."""
    generator = np.random.default_rng(abs(seed))
    drawn = (generator.integers(size, size=size) for _ in range(RESAMPLES))
    return np.array([np.bincount(questions, minlength=size).astype(np.uint8) for questions in drawn])
