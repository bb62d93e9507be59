"""Index the evidence, and choose the window that each claim is held against."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from halluguard.detect.claims import Span
from halluguard.detect.sentences import Sentence, Window, find_sentences, size_of
from halluguard.detect.words import Word, meaningful_terms

WINDOW_BYTES = 6000
_CHUNK_BYTES = 700
_CHUNKS_A_CLAIM = 3
_PASSAGES_READ_WHOLE = 5
_NEARBY_TERM = 0.3
# In characters. Less is quick to index again, and more would hold too much memory.
_KEPT_SIZES = range(2_000, 1_000_000)
_KEPT_INDEXES = 4


class EvidenceIndex:
    def __init__(self, passages: Sequence[str]) -> None:
        self._sentences = [
            found for index, text in enumerate(passages) for found in find_sentences(index, text)
        ]
        self._frequency = Counter(term for sentence in self._sentences for term in sentence.terms)
        by_passage: dict[int, set[str]] = defaultdict(set)
        for sentence in self._sentences:
            by_passage[sentence.passage] |= sentence.terms
        self.passage_terms = list(by_passage.values())

    def __bool__(self) -> bool:
        return bool(self._frequency)

    def rarity(self, term: str) -> float:
        return math.log(1 + len(self._sentences) / (self._frequency[term] or 1))

    def share_of_passages(self, word: Word) -> float:
        holding = self._passages_with.get(word.term, set())
        if word.alias != word.term:
            holding = holding.union(self._passages_with.get(word.alias, ()))
        return len(holding) / len(self.passage_terms)

    @cached_property
    def agreement(self) -> float:
        """How far the passages repeat each other's names and numbers, from 0 to 1."""
        values = {
            word.term for found in self._sentences for word in found.words if word.kind in ("number", "name")
        }
        holders = [len(self._passages_with[term]) for term in values]
        others = len(self.passage_terms) - 1
        return (
            sum(count * (count - 1) for count in holders) / (sum(holders) * others)
            if others and holders
            else 1.0
        )

    def touches(self, claim: Span, question: str) -> bool:
        """Whether the evidence speaks of the claim's subject at all."""
        terms = meaningful_terms(f"{claim.lead} {claim.statement}")
        if len(terms) < 4:
            terms |= meaningful_terms(question)
        return any(term in self._frequency for term in terms)

    def coverage(self, claim: Span) -> float:
        """The share of the claim's own terms that the evidence holds."""
        terms = meaningful_terms(claim.statement)
        return sum(term in self._frequency for term in terms) / len(terms) if terms else 1.0

    def windows(
        self, claims: Sequence[Span], question: str, *, from_each_passage: bool = False
    ) -> list[Window]:
        """Return each claim's window: all the evidence if it is short, or else the chunks that rank best."""
        if self._whole is not None:
            return [self._whole] * len(claims)
        asked = meaningful_terms(question)
        groups: list[set[int]] = []
        group_of = []
        for claim in claims:
            wanted = self._best_chunks(claim, asked, from_each_passage)
            fitting = [group for group in groups[-8:] if self._chunk_bytes(group | wanted) <= WINDOW_BYTES]
            if not fitting:
                groups.append(set())
            group = min(fitting, key=lambda group: len(wanted - group), default=groups[-1])
            group |= wanted
            group_of.append(id(group))
        windows = {
            id(group): Window(
                tuple(found for index in sorted(group) for found in self._chunks[index].sentences)
            )
            for group in groups
        }
        return [windows[group] for group in group_of]

    def ranked(self, window: Window, claim: Span) -> list[Sentence]:
        """The window's sentences, those that share most with the claim first."""
        weights = self._weights(claim, set())
        return sorted(
            window.sentences,
            key=lambda found: -math.fsum(weights[term] for term in found.terms & weights.keys()),
        )

    def by_bearing(self, window: Window, claim: Span, asked: set[str]) -> list[Sentence]:
        """As `ranked`, with some credit for the terms of the sentence before and of the one leant on.

        A wrong value shares no term with the right one, which often stands just behind its subject.
        """
        weights, scores = self._weights(claim, asked), {}
        for previous, sentence in zip((None, *window.sentences), window.sentences, strict=False):
            own = sentence.terms & weights.keys()
            nearby = [other.terms & weights.keys() for other in (previous, sentence.leans_on) if other]
            scores[sentence] = math.fsum(
                weights[term] * (1 if term in own else _NEARBY_TERM) for term in own.union(*nearby)
            )
        return sorted(scores, key=lambda sentence: -scores[sentence])

    @cached_property
    def _whole(self) -> Window | None:
        whole = Window(tuple(self._sentences))
        return (
            whole if len(self.passage_terms) <= _PASSAGES_READ_WHOLE and whole.size <= WINDOW_BYTES else None
        )

    @cached_property
    def _chunks(self) -> list[Window]:
        chunks: list[list[Sentence]] = []
        used = 0
        for sentence in self._sentences:
            used += size_of(sentence.text)
            if not chunks or used > _CHUNK_BYTES or chunks[-1][-1].passage != sentence.passage:
                chunks.append([])
                used = size_of(sentence.text)
            chunks[-1].append(sentence)
        return [Window(tuple(chunk)) for chunk in chunks]

    @cached_property
    def _chunks_with(self) -> dict[str, set[int]]:
        return _holders(chunk.terms for chunk in self._chunks)

    @cached_property
    def _passages_with(self) -> dict[str, set[int]]:
        return _holders(self.passage_terms)

    def _chunk_bytes(self, chunks: Iterable[int]) -> int:
        return sum(self._chunks[index].size for index in chunks)

    def _weights(self, claim: Span, asked: set[str]) -> dict[str, float]:
        """How much each term says of whether a text bears on the claim."""
        around = {term: self.rarity(term) / 2 for term in asked | meaningful_terms(claim.lead)}
        return around | {term: self.rarity(term) for term in meaningful_terms(claim.statement)}

    def _best_chunks(self, claim: Span, asked: set[str], from_each_passage: bool) -> set[int]:
        scores: dict[int, float] = defaultdict(float)
        for term, weight in sorted(self._weights(claim, asked).items()):
            for index in self._chunks_with.get(term, ()):
                scores[index] += weight
        ranking = sorted(scores, key=lambda index: (-scores[index], index)) or [0]
        if not from_each_passage:
            return set(ranking[:_CHUNKS_A_CLAIM])
        # Samples vote, so the ones read are the first few, not the ones that agree most.
        best: dict[int, int] = {}
        for index in [*ranking, *range(len(self._chunks))]:
            best.setdefault(self._chunks[index].sentences[0].passage, index)
        return {best[passage] for passage in sorted(best)[:_PASSAGES_READ_WHOLE]}


_kept_index = lru_cache(maxsize=_KEPT_INDEXES)(EvidenceIndex)


def index_of(passages: tuple[str, ...]) -> EvidenceIndex:
    """Retries, revisions, a stream's sentences and a chat's turns all come back with the same evidence."""
    return (_kept_index if sum(map(len, passages)) in _KEPT_SIZES else EvidenceIndex)(passages)


def _holders(groups: Iterable[Iterable[str]]) -> dict[str, set[int]]:
    """For each term, the groups that hold it."""
    holders = defaultdict(set)
    for index, terms in enumerate(groups):
        for term in terms:
            holders[term].add(index)
    return dict(holders)
