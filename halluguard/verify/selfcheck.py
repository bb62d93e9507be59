"""SelfCheckGPT (Manakul et al. 2023): what a model made up, it does not say twice."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from halluguard.detect.claims import find_claims
from halluguard.verify.ledger import Ledger
from halluguard.verify.method import Method, Outcome, first_answer, require_counts
from halluguard.verify.sampling import draw, independent
from halluguard.verify.scorers import ReflScorer, Scorer
from halluguard.verify.scoring import require_scorer, score
from halluguard.verify.steps import Steps


@dataclass(frozen=True, kw_only=True)
class Consistency(Outcome):
    draft: str
    samples: tuple[str, ...]
    sentences: tuple[str, ...]
    """The claims of `answer`."""
    scores: tuple[float | None, ...]
    """One for each, on the scorer's scale; None where it could not be judged."""

    @property
    def score(self) -> float | None:
        known = [value for value in self.scores if value is not None]
        return fmean(known) if known else None


@dataclass(frozen=True)
class SelfCheck(Method[Consistency]):
    """Scores an answer against other answers of the same model.

    Args:
        scorer: Any object with `predict(sentences, sampled_passages)`, where higher means less supported.
        samples: How many other answers to draw.
        choose: Return the most consistent of the draft and its samples. Otherwise only score the draft.
    """

    scorer: Scorer = field(default_factory=ReflScorer)
    samples: int = 3
    choose: bool = True

    def __post_init__(self) -> None:
        require_scorer(self.scorer)
        require_counts({"samples": self.samples})

    def _work(self, ledger: Ledger, question: str, answer: str | None) -> Steps[Consistency]:
        draft = yield from first_answer(ledger, answer)
        samples = independent(ledger, draft, (yield from draw(ledger, self.samples)))
        texts, candidates = [draft.text, *samples], []
        for text in dict.fromkeys(texts if self.choose else texts[:1]):
            others = list(texts)
            others.remove(text)
            sentences = [claim.statement for claim in find_claims(text)]
            scores = yield from score(ledger, self.scorer, sentences, others, question=question, passage=text)
            candidates.append(
                Consistency(
                    answer=text,
                    draft=draft.text,
                    samples=tuple(samples),
                    sentences=tuple(sentences),
                    scores=tuple(scores),
                )
            )
        # Nothing shows a sample to be better than a draft without a score, such as a refusal or code.
        if candidates[0].score is None:
            return candidates[0]
        return min(candidates, key=lambda found: math.inf if found.score is None else found.score)
