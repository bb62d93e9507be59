"""Measure, word by word, how a claim's wording stands to its evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

from halluguard.detect.claims import Span
from halluguard.detect.evidence import EvidenceIndex, Sentence, Window
from halluguard.detect.words import Kind, Word, find_words

_NEIGHBOURS = 4
_PLACES_COMPARED = 24
WORD_MEASURES = 19
CLAIM_MEASURES = 18


class Overlap(NamedTuple):
    words: list[Word]
    by_word: list[list[float]]
    whole: list[float]
    closest: Sentence


def measure(claim: Span, index: EvidenceIndex, window: Window) -> Overlap:
    words = find_words(claim.statement)
    closest = index.ranked(window, claim)[:3]
    by_word = [_word_measures(words, place, index, window, closest) for place in range(len(words))]
    return Overlap(words, by_word, _claim_measures(words, index, window, closest), closest[0])


def _occurs(word: Word, terms: frozenset[str] | set[str]) -> bool:
    return word.term in terms or word.alias in terms


def _share_of_passages(word: Word, index: EvidenceIndex) -> float:
    return sum(_occurs(word, terms) for terms in index.passage_terms) / len(index.passage_terms)


def _company(words: Sequence[Word], place: int) -> dict[str, float]:
    """The meaningful words around one, the nearer weighing more."""
    company: dict[str, float] = {}
    for side in (words[max(place - 12, 0) : place][::-1], words[place + 1 : place + 13]):
        for distance, word in enumerate([word for word in side if word.carries_meaning][:_NEIGHBOURS], 1):
            company[word.term] = max(company.get(word.term, 0), 1 / distance)
    return company


def _likeness(company: dict[str, float], sentence: Sentence, place: int) -> float:
    theirs = _company(sentence.words, place)
    shared = sum(
        math.sqrt(weight * theirs.get(term, 0.1 * (term in sentence.terms)))
        for term, weight in company.items()
    )
    return shared / (sum(company.values()) + 0.5)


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
    words: Sequence[Word], place: int, index: EvidenceIndex, window: Window, closest: Sequence[Sentence]
) -> list[float]:
    word = words[place]
    company = _company(words, place)
    places = window.places.get(word.term) or window.places.get(word.alias, [])
    places = sorted(places, key=lambda found: found[0] not in closest)[:_PLACES_COMPARED]
    fit, best = max(
        ((_likeness(company, *found), found) for found in places),
        key=lambda pair: pair[0],
        default=(0.0, None),
    )
    # A value is probably swapped where another of its kind keeps the claim's company better.
    claimed = {term for other in words for term in (other.term, other.alias)}
    rival = max(
        (
            _likeness(company, sentence, there)
            for sentence in closest
            for there, other in enumerate(sentence.words)
            if other.kind == word.kind and word.carries_meaning and not _occurs(other, claimed)
        ),
        default=0.0,
    )
    negated_there = best is not None and best[0].words[best[1]].negated
    return [
        *(word.kind == kind for kind in get_args(Kind)),
        place == 0,
        _occurs(word, window.terms),
        _share_of_passages(word, index),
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
    shares = [_share_of_passages(word, index) for word in meaningful] or [1.0]
    values = [_share_of_passages(word, index) for word in meaningful if word.kind != "content"] or [1.0]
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
