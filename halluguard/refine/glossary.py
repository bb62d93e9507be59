"""The user's own terms: protected, offered as repairs, and described to the chat model."""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from halluguard.errors import InputError
from halluguard.refine.lexicon import english
from halluguard.refine.protection import Span
from halluguard.rows import read_rows, read_text, unfenced, values_of, vetted

GlossarySource = Mapping[str, str] | str | Path

_TOKEN = re.compile(r"\w+|[^\w\s]")
_TERM_END = re.compile(r"s?(?!\w)")
_SHORTEST_REPAIRABLE = 4
_COLUMNS = ("term", "description")


class Glossary:
    def __init__(self, source: GlossarySource | None = None) -> None:
        if not isinstance(source, Mapping | str | Path | None):
            raise InputError("A glossary is a dict from terms to descriptions, or the path of a file.")
        entries = _read(source) if isinstance(source, str | Path) else source or {}
        self._descriptions = dict(_entry(term, description) for term, description in entries.items())
        self._by_first_token: dict[str, list[str]] = defaultdict(list)
        for term in sorted(self._descriptions, key=len, reverse=True):
            self._by_first_token[_TOKEN.findall(term)[0].lower()].append(term)
        self._words = {
            word.lower(): word
            for term in self._descriptions
            for word in term.split()
            if word.isalpha() and len(word) >= _SHORTEST_REPAIRABLE
        }
        self.digest = hashlib.sha256(json.dumps(self._descriptions, sort_keys=True).encode()).hexdigest()

    def spans(self, text: str) -> list[Span]:
        return [span for span, _ in self._find(text)]

    def describe(self, text: str) -> tuple[str, ...]:
        """Return a line for each term in `text` that has a description, in order of appearance."""
        terms = dict.fromkeys(term for _, term in self._find(text))
        return tuple(f"{term}: {self._descriptions[term]}" for term in terms if self._descriptions[term])

    def near(self, typed: str, distance: int) -> list[str]:
        """Return the glossary's words within `distance` slips of a lower-case word, as it writes them."""
        matches = process.extract(typed, self._words.keys(), scorer=OSA.distance, score_cutoff=distance)
        return [self._words[word] for word, _, _ in matches]

    def _find(self, text: str) -> Iterator[tuple[Span, str]]:
        done = 0
        for token in _TOKEN.finditer(text):
            start, key = token.start(), token[0].lower()
            for term in self._by_first_token.get(key) or self._by_first_token.get(key.removesuffix("s"), []):
                ending = _TERM_END.match(text, start + len(term))
                if start >= done and ending and _is_term(text[start : start + len(term)], term):
                    done = ending.end()
                    yield (start, done), term


def _is_term(written: str, term: str) -> bool:
    """Case matters only where it tells a term from an ordinary word, as with "IT" and "it"."""
    if written == term or written.lower() != term.lower():
        return written == term
    return term.islower() or term.lower() not in english()


def _entry(term: object, description: object) -> tuple[str, str]:
    """A term is kept as a keyboard types it, whatever spaces and accents it was pasted with."""
    if not isinstance(term, str) or not term.strip() or not isinstance(description, str | None):
        raise InputError(f"The glossary entry {term!r} is not a term with a description: use text for both.")
    return " ".join(unicodedata.normalize("NFC", term).split()), " ".join((description or "").split())


def _read(path: str | Path) -> Mapping[str, str]:
    """Read one JSON object from terms to descriptions, or rows with `term` and `description`."""
    text = unfenced(read_text(path))
    with suppress(ValueError, RecursionError):
        if isinstance(whole := json.loads(text), dict) and not _holds_rows(whole):
            return whole
    entries: dict[str, str] = {}

    def add(row: Mapping[str, Any]) -> None:
        term, description = _entry(str(row["term"] or ""), row["description"])
        if entries.setdefault(term, description) != description:
            raise InputError(f"{term!r} has another description above: keep one, or join them.")

    values_of(path, vetted(read_rows(path, _COLUMNS), add))
    return entries


def _holds_rows(whole: Mapping[str, Any]) -> bool:
    is_a_row = {key.lower() for key in whole}.issuperset(_COLUMNS)
    return is_a_row or any(isinstance(value, list) for value in whole.values())
