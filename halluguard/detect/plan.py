"""Decide, for each claim of an answer, what it is judged on, or why it cannot be."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from halluguard.detect.claims import Span, find_claims
from halluguard.detect.evidence import EvidenceIndex, index_of
from halluguard.detect.excerpts import excerpt
from halluguard.detect.passages import as_passages
from halluguard.detect.sentences import Window
from halluguard.errors import InputError
from halluguard.language import is_foreign
from halluguard.results import Basis

MAX_ANSWER_CHARACTERS = 500_000
MAX_CLAIMS = 5_000
MAX_EVIDENCE_CHARACTERS = 10_000_000
_MERE_MENTION = 0.5


@dataclass(frozen=True, eq=False)
class Task:
    """One claim, ready to be read."""

    claim: Span
    basis: Basis
    question: str = ""
    index: EvidenceIndex | None = None
    window: Window | None = None
    """What its wording is measured against."""
    excerpt: Window | None = None
    """What the model reads before it."""
    obstacle: str | None = None
    """Why it will not be read."""
    as_general_fact: "Task | None" = None
    """The same claim without evidence, where partial evidence only mentions its subject."""


@dataclass(frozen=True)
class Plan:
    answer: str
    tasks: list[Task] = field(default_factory=list)
    obstacle: str | None = None
    """Why there is nothing to read."""


class Planner:
    """Plans a batch of rows, indexing evidence that they share only once."""

    def __init__(self) -> None:
        self._indexed = lru_cache(maxsize=16)(index_of)
        self._is_foreign = lru_cache(maxsize=64)(is_foreign)

    def plan(self, row: Mapping[str, Any]) -> Plan:
        if not isinstance(row, Mapping) or "answer" not in row:
            raise InputError("Each row must be a dict with an 'answer'.")
        answer = _text(row, "answer", MAX_ANSWER_CHARACTERS)
        question = _text(row, "question", MAX_EVIDENCE_CHARACTERS).strip()
        context, sources, samples = (self._index(row, name) for name in ("context", "sources", "samples"))
        claims = find_claims(answer)
        if not claims:
            return Plan(
                answer,
                obstacle="the answer states nothing to check" if answer.strip() else "the answer is empty",
            )
        if len(claims) > MAX_CLAIMS:
            raise InputError(
                f"The answer has {len(claims):,} claims and the limit is {MAX_CLAIMS:,}: check it in parts."
            )

        if context:
            documents = context if row.get("sources") is None else self._index(row, "context", "sources")
            grounded = claims
        else:
            documents = sources
            grounded = [claim for claim in claims if sources.touches(claim, question)] if sources else []
        tasks = self._with_evidence(grounded, Basis.CONTEXT, question, documents)
        for claim, task in tasks.items():
            if not context and sources.coverage(claim) < _MERE_MENTION:
                tasks[claim] = replace(task, as_general_fact=Task(claim, Basis.KNOWLEDGE, question))
        rest = [claim for claim in claims if claim not in tasks]
        if samples:
            tasks |= self._with_evidence(rest, Basis.SAMPLES, question, samples)
        else:
            tasks |= {
                claim: Task(claim, Basis.KNOWLEDGE, question, obstacle=self._obstacle(claim, question))
                for claim in rest
            }
        return Plan(answer, [tasks[claim] for claim in claims])

    def _index(self, row: Mapping[str, Any], *names: str) -> EvidenceIndex:
        passages = tuple(
            text for name in names if row.get(name) is not None for text in as_passages(row[name], name)
        )
        _require_within(sum(map(len, passages)), MAX_EVIDENCE_CHARACTERS, names[0])
        return self._indexed(passages)

    def _with_evidence(
        self, claims: list[Span], basis: Basis, question: str, index: EvidenceIndex
    ) -> dict[Span, Task]:
        sharing: dict[Window, list[Span]] = defaultdict(list)
        are_samples = basis == Basis.SAMPLES
        for claim, window in zip(
            claims, index.windows(claims, question, from_each_passage=are_samples), strict=True
        ):
            sharing[window].append(claim)
        tasks = {}
        for window, its in sharing.items():
            # Samples vote, so those that disagree with a claim must be read too.
            read = window if are_samples else excerpt(index, window, its, question)
            for claim in its:
                obstacle = self._obstacle(claim, question, window)
                tasks[claim] = Task(claim, basis, question, index, window, read, obstacle)
        return tasks

    def _obstacle(self, claim: Span, question: str, window: Window | None = None) -> str | None:
        too_short_to_tell = len(claim.statement.split()) < 5
        if is_foreign(claim.statement) or (too_short_to_tell and self._is_foreign(claim.lead or question)):
            return "the claim is not in English"
        if window and self._is_foreign(window.text):
            return "the evidence is not in English"
        return None


def _text(row: Mapping[str, Any], name: str, limit: int) -> str:
    value = row.get(name)
    if value is None or (isinstance(value, float) and value != value):  # A table's empty cell.
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"The {name} is a {type(value).__name__}: pass its text.")
    _require_within(len(str(value)), limit, name)
    return str(value)


def _require_within(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(
            f"The {name} has {size:,} characters and the limit is {limit:,}: pass less at a time."
        )
