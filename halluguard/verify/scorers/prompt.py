"""Ask a chat model whether each sample supports each sentence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from halluguard.chat import ChatModel
from halluguard.errors import InputError
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.method import complete
from halluguard.verify.replies import first_of
from halluguard.verify.scorers.protocol import usable_samples
from halluguard.verify.steps import Compute, Steps, run

# The sample comes first, so that a server's prefix cache reads it once for all the sentences.
_PROMPT = (
    "Context: {sample}\n\nSentence: {sentence}\n\nDoes the context support the sentence? Answer Yes or No."
)


@dataclass(frozen=True)
class PromptScorer:
    """Costs a request for each sentence and sample.

    The scale is 0 to 1: the share of samples judged not to support the sentence. A reply that is neither yes
    nor no is left out. Without a `model`, the judge is the one that wrote the answer.
    """

    model: ChatModel | None = None

    def predict(self, sentences: Sequence[str], sampled_passages: Sequence[str]) -> list[float]:
        return self._with_own_model(Ledger(), sentences, usable_samples(sentences, sampled_passages))

    def steps(self, ledger: Ledger, sentences: Sequence[str], samples: Sequence[str]) -> Steps[list[float]]:
        if self.model is None:
            return (yield from _judge(ledger, sentences, samples))
        scores: list[float] = yield Compute(lambda: self._with_own_model(ledger, sentences, samples))
        return scores

    def _with_own_model(
        self, ledger: Ledger, sentences: Sequence[str], samples: Sequence[str]
    ) -> list[float]:
        if self.model is None:
            raise InputError("On its own, PromptScorer needs a judge: use PromptScorer(model).")
        return run(_judge(ledger, sentences, samples), partial(complete, self.model, ()))


def _judge(ledger: Ledger, sentences: Sequence[str], samples: Sequence[str]) -> Steps[list[float]]:
    asks = [
        Ask.alone(_PROMPT.format(sample=sample, sentence=text)) for sample in samples for text in sentences
    ]
    votes: list[list[bool]] = [[] for _ in sentences]
    for index, reply in enumerate((yield from ledger.ask("scoring", asks))):
        if reply and (word := first_of(reply.text, "yes", "no")):
            votes[index % len(sentences)].append(word == "no")
        elif reply:
            ledger.note("scoring", "the reply was neither yes nor no.")
    return [fmean(found) if found else math.nan for found in votes]
