"""The words around a request: in pasted material, and in what others have said in the conversation."""

import re
from collections.abc import Iterable
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA

from halluguard.refine.protection import Span, hide

_CHARACTERS_AT_EACH_END = 20_000
_WORD = re.compile(r"(?<!\w)[A-Za-z]{3,30}(?!\w)")


class Surroundings:
    """Nothing is read until a word is in doubt, so a long document costs a clean prompt nothing."""

    def __init__(self, text: str, own_words: Iterable[Span], conversation: str) -> None:
        self._text, self._own_words, self._conversation = text, own_words, conversation

    def uses(self, word: str) -> bool:
        """A lower-case spelling that also stands here, in any case, is no slip."""
        text = self._lower_case
        matches = re.finditer(rf"{word}(?![a-z])", text)
        return any(not text[match.start() - 1 : match.start()].isalpha() for match in matches)

    def written(self, word: str) -> str | None:
        return self._vocabulary.get(word)

    def near(self, typed: str, distance: int) -> list[str]:
        """Return the words within `distance` slips of a lower-case word, as they are written here."""
        matches = process.extract(typed, self._vocabulary.keys(), scorer=OSA.distance, score_cutoff=distance)
        return [self._vocabulary[word] for word, _, _ in matches if word != typed]

    @cached_property
    def _lower_case(self) -> str:
        return self._whole.lower()

    @cached_property
    def _whole(self) -> str:
        return f"{self._conversation}\n{hide(self._text, self._own_words)}"

    @cached_property
    def _vocabulary(self) -> dict[str, str]:
        ends = f"{self._whole[:_CHARACTERS_AT_EACH_END]}\n{self._whole[-_CHARACTERS_AT_EACH_END:]}"
        # Lower case sorts last and so wins: a capital may only mark the start of a sentence.
        return {word.lower(): word for word in sorted(set(_WORD.findall(ends)))}
