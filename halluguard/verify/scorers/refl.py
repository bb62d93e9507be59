"""Score a sentence with the detector's probe for samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from halluguard.detect import Detector
from halluguard.verify.scorers.protocol import usable_samples


@dataclass(frozen=True)
class ReflScorer:
    """The scale is 0 to 1: the calibrated chance that the sentence is wrong.

    It reads all the samples and sentences in one pass. A sentence that claims nothing, or is not in English,
    scores NaN.
    """

    detector: Detector = field(default_factory=cache(Detector))

    def predict(
        self, sentences: Sequence[str], sampled_passages: Sequence[str], question: str | None = None
    ) -> list[float]:
        samples = usable_samples(sentences, sampled_passages)
        answer = "".join(" ".join(sentence.split()) + "\n" for sentence in sentences)
        risks: list[list[float]] = [[] for _ in sentences]
        for claim in self.detector.check(answer, question, samples=samples).claims:
            if claim.risk is not None:
                risks[answer.count("\n", 0, claim.start)].append(claim.risk)
        return [max(found, default=math.nan) for found in risks]
