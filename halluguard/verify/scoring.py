"""Call any SelfCheckGPT scorer, ours or another package's, as one step."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

from halluguard.errors import InputError
from halluguard.verify.ledger import Ledger
from halluguard.verify.scorers import PromptScorer, Scorer
from halluguard.verify.steps import Compute, Steps, attempt


def require_scorer(scorer: object) -> None:
    if isinstance(scorer, type) or not callable(getattr(scorer, "predict", None)):
        raise InputError(f"A scorer is an object with predict(sentences, sampled_passages), not {scorer!r}.")


def score(
    ledger: Ledger, scorer: Scorer, sentences: Sequence[str], samples: Sequence[str], **offered: str | None
) -> Steps[list[float | None]]:
    """Return None for what was not judged. Of `offered`, a scorer gets the arguments that it names."""
    unjudged: list[float | None] = [None] * len(sentences)
    if not sentences or not samples:
        return unjudged
    if isinstance(scorer, PromptScorer):
        scores = yield from scorer.steps(ledger, sentences, samples)
    else:
        scores = yield Compute(partial(attempt, _predict, scorer, list(sentences), list(samples), offered))
    if isinstance(scores, Exception):
        ledger.note("scoring", scores)
    elif len(scores) != len(sentences):
        ledger.note("scoring", f"the scorer gave {len(scores)} scores for {len(sentences)} sentences.")
    else:
        return [None if math.isnan(value) else value for value in scores]
    return unjudged


def _predict(
    scorer: Any, sentences: list[str], samples: list[str], offered: Mapping[str, Any]
) -> list[float]:
    named = signature(scorer.predict).parameters
    extras = {name: value for name, value in offered.items() if name in named}
    if "sampled_passages" in named:
        scores = scorer.predict(sentences, sampled_passages=samples, **extras)
    else:
        scores = scorer.predict(sentences, samples, **extras)
    if isinstance(scores, Mapping):  # The n-gram class of the selfcheckgpt package.
        scores = scores["sent_level"]["max_neg_logprob"]
    return [float(value) for value in scores]
