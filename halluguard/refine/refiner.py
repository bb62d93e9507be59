"""The refiner's pipeline: find the request, doubt some words, let the model choose, tidy up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from halluguard.errors import InputError
from halluguard.lm.names import SMALL_MODEL, Precision
from halluguard.refine.edits import apply_edits
from halluguard.refine.glossary import Glossary, GlossarySource
from halluguard.refine.protection import Span
from halluguard.refine.punctuation import tidy
from halluguard.refine.ranking import Gap, Ranker
from halluguard.refine.request import find_request, is_about_wording
from halluguard.refine.sentences import Sentence, Word, read_sentences
from halluguard.refine.suspects import Suspect, Suspects
from halluguard.results import Refinement

MAX_CHARACTERS = 5_000_000
_MOST_SUSPECTS = 24
_TEXTS_AT_ONCE = 32
_HISTORY_CHARACTERS = 100_000

Messages = Sequence[Mapping[str, Any]]


class _Reading(NamedTuple):
    text: str
    requests: list[Span]
    sentences: list[Sentence]
    gaps: list[Gap]


class Refiner:
    """Repairs punctuation, capitals and typos in the user's own words, and touches nothing else.

    `glossary` maps terms to descriptions, or names a file that does. The model loads when a prompt first
    needs it. One refiner can serve many threads.
    """

    def __init__(
        self,
        *,
        glossary: GlossarySource | None = None,
        model: str = SMALL_MODEL,
        device: str | None = None,
        precision: Precision | None = None,
    ) -> None:
        self._glossary = Glossary(glossary)
        self._ranker = Ranker(model, device, precision)
        self._suspects = Suspects(self._glossary, self._ranker.is_name)
        self._settings = {"model": model, "device": device, "precision": precision}

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides the result, as plain JSON for cache keys."""
        return self._settings | {"glossary": self._glossary.digest}

    def refine(self, text: str, history: Messages | None = None) -> Refinement:
        """Repair `text`. Words that `history` shows to be meant, because others used them, are kept."""
        return self._finish([self._read(text, _said_by_others(history or []))])[0]

    def refine_many(self, texts: Iterable[str]) -> list[Refinement]:
        """Repair each text, in order, sharing model passes between them."""
        if isinstance(texts, str):
            raise InputError("refine_many takes a list of prompts: use refine for one.")
        readings = (self._read(text, "") for text in texts)
        results: list[Refinement] = []
        while batch := list(islice(readings, _TEXTS_AT_ONCE)):
            results += self._finish(batch)
        return results

    def _read(self, text: str, conversation: str) -> _Reading:
        require_prompt(text)
        masked, requests = find_request(text)
        reading = _Reading(text, requests, [], [])
        for request in [] if is_about_wording(text) else requests:
            sentences = list(read_sentences(masked, request, self._glossary.spans(text[slice(*request)])))
            suspects = list(
                islice(self._doubt(text, sentences, conversation), _MOST_SUSPECTS - len(reading.gaps))
            )
            guesses = {suspect.word: suspect.guess for suspect in suspects}
            draft = [edit for sentence in sentences for edit in tidy(text, sentence, guesses)]
            reading.sentences.extend(sentences)
            reading.gaps.extend(Gap.around(suspect, text, request, draft) for suspect in suspects)
        return reading

    def _doubt(self, text: str, sentences: Sequence[Sentence], conversation: str) -> Iterator[Suspect]:
        words = [word for sentence in sentences for word in sentence.words]
        for sentence in sentences:
            for suspect in self._suspects.find(sentence, hasty=text[sentences[0].start].islower()):
                if not _is_deliberate(suspect.word, words, [text, conversation]):
                    yield suspect

    def _finish(self, readings: Sequence[_Reading]) -> list[Refinement]:
        winners = iter(self._ranker.choose([gap for reading in readings for gap in reading.gaps]))
        results = []
        for text, requests, sentences, gaps in readings:
            spellings = {gap.suspect.word: next(winners) for gap in gaps}
            edits = tuple(edit for sentence in sentences for edit in tidy(text, sentence, spellings))
            own_words = "\n".join(apply_edits(text, edits, *request) for request in requests)
            stage = max((edit.stage for edit in edits), default=0)
            results.append(
                Refinement(text, apply_edits(text, edits), stage, edits, self._glossary.describe(own_words))
            )
        return results


def require_prompt(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"A prompt must be text, not {type(text).__name__}: pass a string.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The prompt has {len(text):,} characters: shorten it to {MAX_CHARACTERS:,} or fewer."
        )


def _said_by_others(history: Messages) -> str:
    """The user's earlier turns are left out, since they hold the same typos."""
    texts = []
    for message in history:
        if not isinstance(message, Mapping):
            raise InputError("history must be a list of messages: dicts with a role and content.")
        content = message.get("content") if message.get("role") != "user" else None
        parts = content if isinstance(content, list) else [content]
        texts += [part.get("text") if isinstance(part, Mapping) else part for part in parts]
    return "\n".join(text for text in texts if isinstance(text, str))[-_HISTORY_CHARACTERS:]


def _is_deliberate(word: Word, own_words: Sequence[Word], sources: Sequence[str]) -> bool:
    """A spelling that also stands outside the request, as in pasted code or an earlier answer, is no slip."""
    typed = sum(other.text == word.text for other in own_words)
    ending = re.compile(rf"{word.text}(?![a-z])")
    matches = (
        match
        for source in sources
        for match in ending.finditer(source)
        if not source[match.start() - 1 : match.start()].isalpha()
    )
    return len(list(islice(matches, typed + 1))) > typed
