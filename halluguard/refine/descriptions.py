"""Describe ambiguous terms: generate, reflect, iterate, rank by perplexity, and have the best one vetted."""

import math
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol

from halluguard.refine.lexicon import RARE_COUNT, english
from halluguard.refine.models import Models, Order, Proposal
from halluguard.refine.protection import hide_quoted
from halluguard.refine.surroundings import Surroundings
from halluguard.refine.tasks import Task, reflection
from halluguard.results import Check, Verdict

_ROUNDS = 2
_CANDIDATES_A_ROUND = 2
_MOST_TERMS = 3
_MOST_WORDS = 25
_REMEMBERED = 4096
_CONTEXT_CHARACTERS = 120
_ACRONYM = re.compile(r"(?<![\w/.\\@#$-])([A-Z][A-Za-z]{0,4}[A-Z])s?(?![\w/\\@(-]|\.\w)")
_ROMAN_NUMBER = re.compile("[IVX]+")
_EVERYDAY = frozenset("AI AM BC EU ID OK PC PM TV UK UN US USA".split())


class Vetter(Protocol):
    """A `Detector`."""

    def check(self, answer: str, question: str | None = None) -> Check: ...


class Use(NamedTuple):
    term: str
    context: str


class _Candidate(NamedTuple):
    text: str
    perplexity: float


def ambiguous_terms(request: str, surroundings: Surroundings) -> list[Use]:
    """Find the acronyms that the prompt neither explains nor asks about."""
    uses: dict[str, Use] = {}
    for match in [] if request.isupper() else _ACRONYM.finditer(hide_quoted(request)):
        term = match[1]
        is_plain = term in _EVERYDAY or _ROMAN_NUMBER.fullmatch(term)
        is_emphasis = english().count(term.lower()) >= 10 * RARE_COUNT
        if not (is_plain or is_emphasis or _prompt_suffices(term, request, surroundings)):
            start = max(0, match.start() - _CONTEXT_CHARACTERS)
            uses.setdefault(term, Use(term, request[start : match.end() + _CONTEXT_CHARACTERS]))
    return list(uses.values())[:_MOST_TERMS]


def _prompt_suffices(term: str, request: str, surroundings: Surroundings) -> bool:
    initials = r"[\w']+[ -](?:(?:of|and|for|the) )?".join(letter for letter in term if letter.isupper())
    # A description of the very term that is asked about would answer in the chat model's place.
    asked = rf"(?:what is|what's|what are|define|meaning of) (?:an? |the )?{term}s?\W*$|{term} (?:mean|stand)"
    explained = rf"\b{initials}\w\w|{term}s? \(|\({term}s?\)"
    return bool(re.search(f"{asked}|{explained}", request, re.IGNORECASE) or surroundings.uses(term.lower()))


class Describer:
    def __init__(self, models: Models, detector: Vetter | None, *, ranking: bool) -> None:
        self._models, self._detector, self._ranking = models, detector, ranking
        self._known: OrderedDict[Use, str | None] = OrderedDict()
        self._lock = threading.Lock()

    def describe(self, uses: Iterable[Use]) -> dict[Use, str | None]:
        """Return a line for each use, or None where no description could be trusted."""
        uses = list(dict.fromkeys(uses))
        with self._lock:
            lines = {use: self._known[use] for use in uses if use in self._known}
        new = [use for use in uses if use not in lines]
        trusted = {use: text for use, text in self._best(new).items() if self._passes(use.term, text)}
        lines |= {use: f"{use.term}: {trusted[use]}" if use in trusted else None for use in new}
        with self._lock:
            for use, line in lines.items():
                self._known[use] = line
                self._known.move_to_end(use)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return lines

    def _best(self, uses: Sequence[Use]) -> dict[Use, str]:
        best: dict[Use, _Candidate] = {}
        count = _CANDIDATES_A_ROUND if self._ranking else 1
        for first in range(0, _ROUNDS * count, count):
            tries = [
                (use, choice) for use in uses if use not in best for choice in range(first, first + count)
            ]
            orders = [Order(*use, f"{reflection()}\n", choice) for use, choice in tries]
            for (use, _), proposal in zip(tries, self._models.propose(Task.DESCRIBE, orders), strict=True):
                candidate = _accepted(use.term, proposal)
                if candidate and (use not in best or candidate.perplexity < best[use].perplexity):
                    best[use] = candidate
        return {use: candidate.text for use, candidate in best.items()}

    def _passes(self, term: str, description: str) -> bool:
        return (
            not self._detector
            or self._detector.check(**as_claim(term, description)).verdict == Verdict.PASSED
        )


def as_claim(term: str, description: str) -> dict[str, str]:
    """Return the arguments of the detector's check."""
    return {"answer": f"{term} stands for {description}", "question": f"What is {term}?"}


def _accepted(term: str, proposal: Proposal) -> _Candidate | None:
    """The adapter must itself have found its description sufficient and concise."""
    text = proposal.text.removesuffix(reflection())
    if text == proposal.text or "|" in text or len(text.split()) > _MOST_WORDS or not _spells_out(term, text):
        return None
    own = proposal.up_to(len(text))
    return _Candidate(text, math.exp(-fmean(own))) if own else None


def _spells_out(term: str, description: str) -> bool:
    """True if the description opens with words that hold the term's letters in order."""
    expansion = description.partition(",")[0].lower()
    is_circular = term.lower() in re.findall(r"\w+", expansion)
    return not is_circular and bool(re.match(".*".join(term.lower()), expansion.removeprefix("the ")))
