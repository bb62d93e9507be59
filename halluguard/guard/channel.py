"""Carry the further requests of one call, for samples, retries and revisions, in the call's own API."""

from dataclasses import dataclass, replace
from typing import Any, Generic

from halluguard.chat import Reply
from halluguard.guard.dialects.dialect import Chunk, Dialect, Request, Response
from halluguard.verify.steps import Compute, Steps, T


@dataclass(frozen=True, kw_only=True)
class Received(Reply):
    response: Any


class Channel(Generic[Request, Response, Chunk]):
    def __init__(self, dialect: Dialect[Request, Response, Chunk], request: Request, first: Response) -> None:
        self._dialect, self._request = dialect, request
        self.responses = [first]
        """All that came back, whose usage the caller is told of."""

    def carry(self, steps: Steps[T]) -> Steps[T]:
        """Turn each `Ask` of `steps` into a request, and each response into a `Received`."""
        result = None
        while True:
            try:
                step = steps.send(result)
            except StopIteration as stop:
                return stop.value  # type: ignore[no-any-return]
            if isinstance(step, Compute):
                result = yield step
                continue
            responses = yield replace(
                step, requests=[self._dialect.request_for(self._request, ask) for ask in step.requests]
            )
            result = [each if isinstance(each, Exception) else self._receive(each) for each in responses]

    def in_place_of(self, response: Response, index: int, reply: Reply) -> Response:
        """Put a reply that came through here in the place of one choice."""
        assert isinstance(reply, Received)
        dialect, new = self._dialect, reply.response
        if reply.text.rstrip() != dialect.texts(new)[0].rstrip():
            # The talk around it was cut, so logprobs and citations no longer match.
            new = dialect.withhold(dialect.alone(self._request, []), new, 0, reply.text)
        return dialect.with_choice(response, index, new)

    def calls_tools(self, reply: Reply) -> bool:
        return isinstance(reply, Received) and self._dialect.calls_tools(reply.response, 0)

    def _receive(self, response: Response) -> Received | Exception:
        dialect = self._dialect
        try:
            text = next(iter(dialect.texts(response)), "")
            truncated, identity = dialect.is_cut_off(response), dialect.identity(self._request, response)
        except (AttributeError, TypeError) as error:  # A gateway's error page, sent with status 200.
            return error
        self.responses.append(response)
        return Received(text, truncated=truncated, id=identity, response=response)
