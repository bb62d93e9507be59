"""Score a sentence by its likeness to the closest sentence of each sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from halluguard.detect import claims
from halluguard.lm.names import Precision
from halluguard.verify.scorers.protocol import usable_samples

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class BertScorer:
    """The scale is 0 to 1: one less the best BERTScore F1 in a sample, as a mean over the samples.

    It is not rescaled to a baseline, so with RoBERTa even unrelated sentences stay near 0.15.

    Args:
        model: Any encoder on Hugging Face, or its folder.
        layer: The layer whose states are compared. Those above it are not loaded.
    """

    model: str = "FacebookAI/roberta-base"
    layer: int = 10
    device: str | None = None
    precision: Precision | None = None

    def predict(self, sentences: Sequence[str], sampled_passages: Sequence[str]) -> list[float]:
        from halluguard.verify.scorers.encoder import shared_encoder

        samples = [
            [sample[start:end] for start, end in claims.sentences(sample)]
            for sample in usable_samples(sentences, sampled_passages)
        ]
        encoder = shared_encoder(self.model, "AutoModel", self.layer, self.device, self.precision)
        rows = [(text,) for texts in (sentences, *samples) for text in texts]
        vectors = {
            text: states[own] / states[own].norm(dim=1, keepdim=True)
            for (text,), states, own in encoder.read(rows)
        }

        def distance(sentence: str, sample: list[str]) -> float:
            return 1 - max((_f1(vectors[sentence], vectors[other]) for other in sample), default=0.0)

        return [
            fmean(distance(sentence, sample) for sample in samples) if sentence.strip() else math.nan
            for sentence in sentences
        ]


def _f1(first: "Tensor", second: "Tensor") -> float:
    """Both are `[tokens, hidden]`, of unit length."""
    likeness = (first @ second.T).clamp(1e-6, 1)
    if not likeness.numel():
        return 0.0
    precision, recall = float(likeness.amax(dim=1).mean()), float(likeness.amax(dim=0).mean())
    return 2 * precision * recall / (precision + recall)
