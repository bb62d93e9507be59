"""Decide which chunks of a stream the caller may see, and when."""

import re
from typing import Generic

from halluguard.guard.dialects.dialect import Chunk, Request, Response
from halluguard.guard.policy import Action
from halluguard.guard.turn import Turn
from halluguard.verify.steps import Steps

# A full stop ends a sentence only once a space follows it: "3." may become "3.5".
_SENTENCE_END = re.compile(r"""(?:[.!?]["”')*]{0,3}\s|[。！？\n])\s*$""")
_LIST_NUMBER = re.compile(r"[\s#*]*\d+\.[\s*]*")
# Each check reads all the text so far. Past this many characters it waits for the text to grow by half,
# so that a long stream costs a few whole checks and not one for each sentence.
_CHECKED_AT_EVERY_SENTENCE = 1000
_GROWTH = 1.5


class StreamGate(Generic[Request, Response, Chunk]):
    """Under `annotate` only the closing chunks wait, for the report. Under other actions all text does."""

    def __init__(self, turn: Turn[Request, Response, Chunk]) -> None:
        self._turn = turn
        self._chunks: list[Chunk] = []
        self._released = 0
        self._closing_from = 0
        self._by_sentence = turn.policy.release == "sentence"
        self._text = ""
        self._checked_length = 0

    def admit(self, chunk: Chunk) -> Steps[list[Chunk]]:
        """Take the next chunk, and return those that may go out now."""
        self._chunks.append(chunk)
        if self._turn.dialect.closes(chunk):
            return []
        self._closing_from = len(self._chunks)
        if not self._turn.policy.holds_streams:
            return self._release(len(self._chunks))
        if self._by_sentence and (yield from self._follows_cleared_sentence(chunk)):
            return self._release(len(self._chunks) - 1)
        return []

    def finish(self) -> Steps[list[Chunk]]:
        """Settle the whole answer, and return the rest of the stream."""
        turn, dialect, begun = self._turn, self._turn.dialect, self._released > 0
        response = yield from turn.settle(dialect.join(self._chunks), follows_text=begun)
        if any(report.action is not Action.ANNOTATE for report in turn.reports):
            return dialect.split(response, continues=begun)
        return self._release(self._closing_from) + dialect.sign_off(
            self._chunks[self._closing_from :], response
        )

    def _release(self, end: int) -> list[Chunk]:
        ready, self._released = self._chunks[self._released : end], end
        return ready

    def _follows_cleared_sentence(self, chunk: Chunk) -> Steps[bool]:
        """Check the text before `chunk` if a sentence ends there. After one objection, the rest waits."""
        piece, before = self._turn.dialect.bare_text(self._turn.request, chunk), self._text
        if piece is None:
            self._by_sentence = False
            return False
        self._text += piece
        ending = before[-16:] + piece[: len(piece) - len(piece.lstrip())]
        if not _SENTENCE_END.search(ending):
            return False
        unchecked = before[self._checked_length :]
        if not unchecked.strip() or _LIST_NUMBER.fullmatch(unchecked.rpartition("\n")[2]):
            return False
        if _CHECKED_AT_EVERY_SENTENCE < len(before) < _GROWTH * self._checked_length:
            return False
        self._checked_length = len(before)
        self._by_sentence = yield from self._turn.clears(before)
        return self._by_sentence
