"""Semantic entropy (Farquhar et al. 2024), in its discrete form, which needs no token probabilities."""

import math
from collections import Counter
from collections.abc import Callable, Sequence


def semantic_entropy(question: str, samples: Sequence[str], entails: Callable[[str, str], bool]) -> float:
    """Samples that entail each other share a meaning. Return the entropy of the meanings, in nats."""
    meanings: Counter[str] = Counter()
    for text in (f"{question} {sample}" for sample in samples):
        same = (
            other for other in meanings if other == text or (entails(other, text) and entails(text, other))
        )
        meanings[next(same, text)] += 1
    return sum(count / len(samples) * math.log(len(samples) / count) for count in meanings.values())
