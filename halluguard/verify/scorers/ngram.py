"""Score a sentence by its least likely n-gram."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from halluguard.detect import claims
from halluguard.verify.method import require_counts
from halluguard.verify.scorers.protocol import usable_samples

_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+|['’]s\b|[^\w\s]")


@dataclass(frozen=True)
class NgramScorer:
    """Needs no model.

    The scale is nats, from 0 up: the negative log of the rarest n-gram's share of all those in the sentences
    and the samples. It grows with the amount of text, so a threshold holds for one number of samples only.
    """

    n: int = 1

    def __post_init__(self) -> None:
        require_counts({"n": self.n})

    def predict(self, sentences: Sequence[str], sampled_passages: Sequence[str]) -> list[float]:
        samples = usable_samples(sentences, sampled_passages)
        own = [self._ngrams(sentence) for sentence in sentences]
        sampled = [self._ngrams(text[start:end]) for text in samples for start, end in claims.sentences(text)]
        counts = Counter(ngram for ngrams in own + sampled for ngram in ngrams)
        total = counts.total()
        return [
            max((math.log(total / counts[ngram]) for ngram in ngrams), default=math.nan) for ngrams in own
        ]

    def _ngrams(self, sentence: str) -> list[tuple[str, ...]]:
        tokens = [""] * (self.n - 1) + _TOKEN.findall(sentence.lower())
        return [tuple(tokens[end - self.n : end]) for end in range(self.n, len(tokens) + 1)]
