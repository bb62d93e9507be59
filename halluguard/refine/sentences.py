"""Split a request into English sentences and pick out the plain words, which alone may be edited."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from halluguard.language import is_foreign
from halluguard.refine.lexicon import english
from halluguard.refine.protection import Span, hide, named_spans

# With a digit, dot, slash, hyphen, underscore, sigil or accent in it, a word is not plain.
_PLAIN_WORD = re.compile(r"(?<!\S)[(*]*([A-Za-z]+(?:['’](?!s\b)[A-Za-z]+)?)(?:['’]s?)?[*),.;:!?]*(?!\S)")
_SENTENCE_END = re.compile(r"(?:\?|(?<=[a-z]{4})(?<!approx)[.!])\s+")
_LONGEST_WORD = 30
_EVERYDAY_COUNT = 5_000_000
_FOREIGN_PHRASE_WORDS = 3
# The word list also counts "la", "de" and "el" as everyday words.
_TINY_WORDS = frozenset("a i an as at be by do if in is it me my of ok on or to up us we".split())


class Word(NamedTuple):
    start: int
    end: int
    text: str

    @property
    def key(self) -> str:
        """The form that the lexicon lists."""
        return self.text.lower().replace("’", "'")


class Sentence(NamedTuple):
    start: int
    end: int
    words: list[Word]


def read_sentences(masked: str, request: Span, protected: Sequence[Span]) -> Iterator[Sentence]:
    """Yield the English sentences of `request`. `protected` counts from the request's start."""
    offset, text = request[0], masked[slice(*request)]
    if len(text.split()) < 2 or _is_other_language(text):
        return
    editable = hide(text, [*protected, *named_spans(text)])
    starts = [len(text) - len(text.lstrip()), *(match.end() for match in _SENTENCE_END.finditer(text))]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        sentence = text[start:end].rstrip()
        if sentence and (len(starts) == 1 or not _is_other_language(sentence)):
            words = _plain_words(editable[start:end], offset + start)
            yield Sentence(offset + start, offset + start + len(sentence), _without_foreign_phrases(words))


def _plain_words(text: str, offset: int = 0) -> list[Word]:
    return [
        Word(offset + match.start(1), offset + match.end(1), match[1])
        for match in _PLAIN_WORD.finditer(text)
        if len(match[1]) <= _LONGEST_WORD
    ]


def _is_other_language(text: str) -> bool:
    # A language identifier alone takes a short query with a typo for French or Dutch.
    words = [word for word in _plain_words(text) if not word.text.istitle() or word.start == 0]
    unknown = _unknown(words)
    if unknown > 2 and unknown > 0.6 * len(words):
        return True
    everyday = sum(_is_everyday(word) if len(word.key) > 2 else word.key in _TINY_WORDS for word in words)
    return (2 * everyday < len(words) or not text.isascii()) and is_foreign(text)


def _without_foreign_phrases(words: list[Word]) -> list[Word]:
    """Several unknown words with no everyday word between them are no run of typos."""
    runs = (list(run) for _, run in groupby(words, _is_everyday))
    return [word for run in runs if _unknown(run) < _FOREIGN_PHRASE_WORDS for word in run]


def _is_everyday(word: Word) -> bool:
    return english().count(word.key) >= _EVERYDAY_COUNT


def _unknown(words: Sequence[Word]) -> int:
    return sum(word.key not in english() for word in words)
