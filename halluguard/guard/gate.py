"""Decide which chunks of a stream the caller may see, and when."""

from typing import Generic

from halluguard.guard.dialects.dialect import Chunk, Request, Response
from halluguard.guard.policy import Action
from halluguard.guard.steps import Steps
from halluguard.guard.turn import Turn


class StreamGate(Generic[Request, Response, Chunk]):
    """Under `annotate` only the closing chunks wait, for the report. Under other actions everything does."""

    def __init__(self, turn: Turn[Request, Response, Chunk]) -> None:
        self._turn = turn
        self._chunks: list[Chunk] = []
        self._released = 0
        self._closing_from = 0

    def admit(self, chunk: Chunk) -> list[Chunk]:
        """Take the next chunk, and return those that may go out now."""
        self._chunks.append(chunk)
        if self._turn.dialect.closes(chunk):
            return []
        self._closing_from = len(self._chunks)
        if self._turn.policy.holds_streams:
            return []
        ready, self._released = self._chunks[self._released :], len(self._chunks)
        return ready

    def finish(self) -> Steps[list[Chunk]]:
        """Settle the whole answer, and return the rest of the stream."""
        turn, dialect = self._turn, self._turn.dialect
        response = yield from turn.settle(dialect.join(self._chunks))
        if any(report.action is not Action.ANNOTATE for report in turn.reports):
            return dialect.split(turn.request, response)
        held, closing = self._chunks[self._released : self._closing_from], self._chunks[self._closing_from :]
        return held + dialect.sign_off(closing, response)
