"""Score a sentence by how far the samples contradict it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from halluguard.detect import claims
from halluguard.detect.words import meaningful_terms
from halluguard.errors import ModelError
from halluguard.lm.names import Precision
from halluguard.verify.method import require_counts
from halluguard.verify.scorers.protocol import usable_samples


@dataclass(frozen=True)
class NliScorer:
    """The scale is 0 to 1: the chance of contradiction against entailment, as a mean over the samples.

    Args:
        model: Any NLI classifier on Hugging Face, or its folder. Its config names the classes.
        premise_sentences: How many of a sample's sentences are read: those that share most with the claim.
    """

    model: str = "cross-encoder/nli-deberta-v3-small"
    premise_sentences: int = 2
    device: str | None = None
    precision: Precision | None = None

    def __post_init__(self) -> None:
        require_counts({"premise_sentences": self.premise_sentences})

    def predict(self, sentences: Sequence[str], sampled_passages: Sequence[str]) -> list[float]:
        from halluguard.verify.scorers.encoder import shared_encoder

        samples = [_with_terms(sample) for sample in usable_samples(sentences, sampled_passages)]
        encoder = shared_encoder(
            self.model, "AutoModelForSequenceClassification", None, self.device, self.precision
        )
        entails, contradicts = self._classes(encoder.config.id2label)
        pairs = [
            [(self._premise(sample, sentence), sentence) for sample in samples] for sentence in sentences
        ]
        chances = {
            pair: float((logits[contradicts] - logits[entails]).sigmoid())
            for pair, logits, _ in encoder.read([pair for row in pairs for pair in row])
        }
        return [fmean(chances[pair] for pair in row) if row[0][1].strip() else math.nan for row in pairs]

    def _premise(self, sample: list[tuple[str, set[str]]], sentence: str) -> str:
        terms = meaningful_terms(sentence)
        closest = sorted(range(len(sample)), key=lambda index: -len(terms & sample[index][1]))
        return " ".join(sample[index][0] for index in sorted(closest[: self.premise_sentences]))

    def _classes(self, labels: Mapping[int, str]) -> tuple[int, int]:
        def index(*beginnings: str) -> int | None:
            return next((at for at, name in labels.items() if name.lower().startswith(beginnings)), None)

        entails, contradicts = index("entail"), index("contradict", "not_entail", "non_entail", "not entail")
        if entails is None or contradicts is None:
            raise ModelError(
                f"The classes of {self.model} are {', '.join(labels.values())}: "
                "use a model whose config names entailment and contradiction."
            )
        return entails, contradicts


def _with_terms(sample: str) -> list[tuple[str, set[str]]]:
    texts = (sample[start:end] for start, end in claims.sentences(sample))
    return [(text, meaningful_terms(text)) for text in texts]
