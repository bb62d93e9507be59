"""A prompt on its way through the stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from halluguard.chat.protocol import Message, text_of
from halluguard.errors import InputError
from halluguard.refine.clues import chunks_of, neighbours
from halluguard.refine.diagnosis import Diagnosis, Tag
from halluguard.refine.glossary import Glossary
from halluguard.refine.protection import Span
from halluguard.refine.request import find_request, is_about_wording
from halluguard.refine.sentences import Sentence, Word, read_sentences
from halluguard.refine.surroundings import Surroundings
from halluguard.results import Edit

_HISTORY_CHARACTERS = 100_000


class Chat(NamedTuple):
    """The conversation before a prompt."""

    turns: list[str]
    said_by_others: str
    """The user's earlier turns cannot vouch for a spelling, since they hold the same typos."""
    has_begun: bool

    @classmethod
    def read(cls, history: Sequence[Message]) -> "Chat":
        if not isinstance(history, Sequence) or not all(isinstance(message, Mapping) for message in history):
            raise InputError("history must be a list of messages: dicts with a role and content.")
        said = [(message.get("role"), text_of(message.get("content"))) for message in history]
        return cls(
            [words for role, words in said if role not in ("tool", "function") and words.strip()],
            "\n".join(words for role, words in said if role != "user")[-_HISTORY_CHARACTERS:],
            any(role == "assistant" for role, _ in said),
        )


@dataclass(eq=False)
class Request:
    """One stretch of the user's own words. All offsets are those of `prompt`."""

    prompt: str
    span: Span
    sentences: list[Sentence]
    surroundings: Surroundings
    hasty: bool = False
    """It shows no care for capitals and marks, so their absence means nothing."""
    diagnosis: Diagnosis | None = None
    """None if nothing in it was worth a model pass."""
    diagnosed: Span = (0, 0)
    names: set[Word] = field(default_factory=set)
    """The words that are usually written with a capital."""
    spellings: dict[Word, str] = field(default_factory=dict)

    @property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def is_careful(self) -> bool:
        return not self.hasty and self.prompt[self.sentences[0].start].isupper()

    def protect(self, word: Word) -> None:
        """No stage edits the word from now on."""
        self.sentences = [
            sentence._replace(words=[other for other in sentence.words if other != word])
            for sentence in self.sentences
        ]

    def opens_sentence(self, word: Word) -> bool:
        return any(word.start == sentence.start for sentence in self.sentences)

    def tag(self, word: Word) -> Tag | None:
        start, end = self.diagnosed
        return self.diagnosis.at(word.start - start) if self.diagnosis and start <= word.start < end else None

    def neighbours(self, word: Word) -> tuple[str, str]:
        return self._neighbours.get(word.end - self.span[0], ("", ""))

    @cached_property
    def _neighbours(self) -> dict[int, tuple[str, str]]:
        chunks = chunks_of(self.prompt[slice(*self.span)])
        return {chunk.word_end: neighbours(chunks, at) for at, chunk in enumerate(chunks)}


@dataclass(eq=False)
class Draft:
    text: str
    masked: str
    """The text with its blocks and quotations hidden."""
    own_words: list[Span]
    requests: list[Request]
    """Those of its own words that may be edited."""
    chat: Chat
    surroundings: Surroundings
    edits: list[Edit] = field(default_factory=list)

    @classmethod
    def read(cls, text: str, glossary: Glossary, chat: Chat) -> "Draft":
        masked, spans = find_request(text)
        sentences = {
            span: list(read_sentences(masked, span, glossary.spans(text[slice(*span)])))
            for span in ([] if is_about_wording(text) else spans)
        }
        words = [word[:2] for own in sentences.values() for sentence in own for word in sentence.words]
        surroundings = Surroundings(text, words, chat.said_by_others)
        requests = [Request(text, span, own, surroundings) for span, own in sentences.items() if own]
        return cls(text, masked, spans, requests, chat, surroundings)
