"""Choose the sentences of a window that bear on an answer, because reading evidence is most of a check."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

from halluguard.detect.claims import Span
from halluguard.detect.evidence import EvidenceIndex
from halluguard.detect.sentences import Sentence, Window, size_of
from halluguard.detect.words import meaningful_terms

_FEWEST_BYTES = 1000
_CLOSEST = 2
_FOR_OTHER_TERMS = 2
# Above this share, the gaps are not worth what they save.
_LARGEST_SHARE = 0.85


def excerpt(index: EvidenceIndex, window: Window, claims: Sequence[Span], question: str) -> Window:
    """What each claim needs, then the next closest sentences up to a floor. Each comes with its setting."""
    if window.size * _LARGEST_SHARE <= _FEWEST_BYTES:
        return window
    asked = meaningful_terms(question)
    rankings = [index.by_bearing(window, claim, asked) for claim in claims]
    chosen = {
        kept
        for claim, ranking in zip(claims, rankings, strict=True)
        for sentence in _needed(index, claim, ranking)
        for kept in sentence.with_setting
    }
    for sentence in chain.from_iterable(zip(*rankings, strict=True)):
        if sum(size_of(kept.text) + 1 for kept in chosen) >= _FEWEST_BYTES:
            break
        chosen.update(sentence.with_setting)
    shorter = Window(tuple(sorted(chosen, key=lambda sentence: (sentence.passage, sentence.place))))
    return shorter if shorter.size <= window.size * _LARGEST_SHARE else window


def _needed(index: EvidenceIndex, claim: Span, ranking: Sequence[Sentence]) -> Iterator[Sentence]:
    """The closest sentences, and those that hold most of the terms which they lack."""
    closest = ranking[:_CLOSEST]
    yield from closest
    lacking = meaningful_terms(claim.statement).difference(*(sentence.terms for sentence in closest))
    for _ in range(_FOR_OTHER_TERMS):
        best = max(ranking, key=lambda sentence: math.fsum(map(index.rarity, lacking & sentence.terms)))
        if lacking & best.terms:
            lacking -= best.terms
            yield best
