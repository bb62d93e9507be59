"""Measure, word by word, how a claim's wording stands to its evidence."""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, get_args

from halluguard.detect.claims import Span
from halluguard.detect.evidence import EvidenceIndex
from halluguard.detect.sentences import Sentence, Window
from halluguard.detect.words import Kind, Word, companies, find_words

_KINDS = get_args(Kind)
_PLACES_COMPARED = 24
WORD_MEASURES = 19
CLAIM_MEASURES = 18

Place = tuple[Sentence, int]


class Overlap(NamedTuple):
    words: list[Word]
    by_word: list[list[float]]
    whole: list[float]


def measure(claim: Span, index: EvidenceIndex, window: Window) -> Overlap:
    words = find_words(claim.statement)
    closest = index.ranked(window, claim)[:3]
    rivals = _rivals(words, closest)
    by_word = [
        _word_measures(words, place, company, index, window, closest, rivals[words[place].kind])
        for place, company in enumerate(companies(words))
    ]
    return Overlap(words, by_word, _claim_measures(words, index, window, closest))


def _occurs(word: Word, terms: frozenset[str] | set[str]) -> bool:
    return word.term in terms or word.alias in terms


def _rivals(words: Sequence[Word], closest: Sequence[Sentence]) -> dict[Kind, list[Place]]:
    """Where the closest sentences have meaningful words that the claim lacks, by their kind."""
    claimed = {term for word in words for term in (word.term, word.alias)}
    rivals: dict[Kind, list[Place]] = {kind: [] for kind in _KINDS}
    for sentence in closest:
        for there, other in enumerate(sentence.words):
            if other.carries_meaning and not _occurs(other, claimed):
                rivals[other.kind].append((sentence, there))
    return rivals


def _likenesses(company: dict[str, float], places: Sequence[Place]) -> list[float]:
    """How far the word at each place keeps this company."""
    total, likenesses = sum(company.values()) + 0.5, []
    for sentence, group in groupby(places, itemgetter(0)):
        present = [(term, weight) for term, weight in company.items() if term in sentence.terms]
        for _, there in group:
            theirs = sentence.companies[there] if present else {}
            likenesses.append(
                sum([math.sqrt(weight * theirs.get(term, 0.1)) for term, weight in present]) / total
            )
    return likenesses


def _run(words: Sequence[Word], place: int, sentence: Sentence, there: int, step: int) -> int:
    """How many further words match, up to three, going one way."""
    for length in range(3):
        mine, theirs = place + step * (length + 1), there + step * (length + 1)
        if not (0 <= mine < len(words) and 0 <= theirs < len(sentence.words)):
            return length
        if words[mine].term != sentence.words[theirs].term:
            return length
    return 3


def _word_measures(
    words: Sequence[Word],
    place: int,
    company: dict[str, float],
    index: EvidenceIndex,
    window: Window,
    closest: Sequence[Sentence],
    rivals: Sequence[Place],
) -> list[float]:
    word = words[place]
    places = window.places.get(word.term) or window.places.get(word.alias, [])
    places = sorted(places, key=lambda found: found[0] not in closest)[:_PLACES_COMPARED]
    fit, best = max(
        zip(_likenesses(company, places), places, strict=True), key=itemgetter(0), default=(0.0, None)
    )
    # A value is probably swapped where another of its kind keeps the claim's company better.
    rival = max(_likenesses(company, rivals), default=0.0)
    negated_there = best is not None and best[0].words[best[1]].negated
    return [
        *(word.kind == kind for kind in _KINDS),
        place == 0,
        _occurs(word, window.terms),
        index.share_of_passages(word),
        _occurs(word, closest[0].terms),
        any(_occurs(word, sentence.terms) for sentence in closest),
        max((_run(words, place, *found, -1) for found in places), default=0) / 3,
        max((_run(words, place, *found, 1) for found in places), default=0) / 3,
        fit,
        rival,
        rival - fit,
        word.negated,
        negated_there,
        best is not None and word.negated != negated_there,
        min(len(places), 4) / 4,
    ]


def _claim_measures(
    words: Sequence[Word], index: EvidenceIndex, window: Window, closest: Sequence[Sentence]
) -> list[float]:
    meaningful = [word for word in words if word.carries_meaning]
    absent = [word for word in meaningful if not _occurs(word, window.terms)]
    count = len(meaningful) or 1
    near = frozenset().union(*(sentence.terms for sentence in closest))
    negates, negated_there = any(word.kind == "negation" for word in words), "not" in closest[0].terms
    shares = [index.share_of_passages(word) for word in meaningful] or [1.0]
    values = [index.share_of_passages(word) for word in meaningful if word.kind != "content"] or [1.0]
    return [
        math.log(count),
        len(absent) / count,
        *(math.log1p(sum(word.kind == kind for word in absent)) for kind in ("number", "name", "content")),
        *(math.log1p(sum(word.kind == kind for word in meaningful)) for kind in ("number", "name")),
        sum(_occurs(word, closest[0].terms) for word in meaningful) / count,
        sum(_occurs(word, near) for word in meaningful) / count,
        negates,
        negated_there,
        negates != negated_there,
        sum(shares) / len(shares),
        min(shares),
        sum(values) / len(values),
        min(values),
        sum(share > 0.5 for share in shares) / len(shares),
        index.agreement,
    ]
