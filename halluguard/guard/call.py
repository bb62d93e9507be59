"""One guarded call, as adapters drive it: plain or streamed, sync or async."""

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from typing import Generic

from halluguard.guard.dialects.dialect import Chunk, Request, Response
from halluguard.guard.gate import StreamGate
from halluguard.guard.report import Report
from halluguard.guard.turn import Turn
from halluguard.verify.steps import PROMPT_WORK, arun, off_loop, run


class Call(Generic[Request, Response, Chunk]):
    """Send what `prepare` returns, then pass the result through `finish` or `stream`.

    Their `send` makes any further request, for a sample, retry or revision. The adapter closes its stream.
    """

    def __init__(self, turn: Turn[Request, Response, Chunk]) -> None:
        self._turn = turn

    @property
    def reports(self) -> list[Report]:
        return self._turn.reports

    def prepare(self) -> Request:
        return self._turn.prepare()

    async def aprepare(self) -> Request:
        return await off_loop(PROMPT_WORK, self.prepare) if self._turn.refines else self.prepare()

    def note_sent(self, request: Request) -> None:
        """Base evidence and further requests on this one, where something changed it after `prepare`."""
        self._turn.request = request

    def finish(self, response: Response, send: Callable[[Request], Response]) -> Response:
        return run(self._turn.settle(response), send)

    async def afinish(self, response: Response, send: Callable[[Request], Awaitable[Response]]) -> Response:
        return await arun(self._turn.settle(response), send)

    def stream(
        self, chunks: Iterable[Chunk], send: Callable[[Request], Response]
    ) -> Generator[Chunk, None, None]:
        gate = StreamGate(self._turn)
        for chunk in chunks:
            yield from run(gate.admit(chunk), send)
        yield from run(gate.finish(), send)

    async def astream(
        self, chunks: AsyncIterable[Chunk], send: Callable[[Request], Awaitable[Response]]
    ) -> AsyncGenerator[Chunk, None]:
        gate = StreamGate(self._turn)
        async for chunk in chunks:
            for ready in await arun(gate.admit(chunk), send):
                yield ready
        for ready in await arun(gate.finish(), send):
            yield ready
