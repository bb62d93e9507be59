"""Take a bounded number of requests at a time, and stop working on those whose client has left."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from halluguard.errors import BusyError
from halluguard.lm.batching import abandoned

T = TypeVar("T")


class Queue:
    """Each request gets a thread at once, so the model's batcher sees them all and decides the order."""

    def __init__(self, name: str, limit: int) -> None:
        self._limit = limit
        self._threads = ThreadPoolExecutor(limit, f"halluguard-{name}")
        self._under_way: set[object] = set()

    def __len__(self) -> int:
        return len(self._under_way)

    async def run(self, request: Request, work: Callable[[], T]) -> T:
        """Call this once the request's body has been read."""
        if len(self) >= self._limit:
            raise BusyError(f"The service has {self._limit} such requests under way: try again shortly.")
        unwanted, context = threading.Event(), copy_context()
        context.run(abandoned.set, unwanted)
        job = self._threads.submit(context.run, work)
        # A place is free when the work has stopped, which can be after its client has gone.
        self._under_way.add(job)
        job.add_done_callback(self._under_way.discard)
        outcome = asyncio.wrap_future(job)
        hang_up: asyncio.Future[Any] = asyncio.ensure_future(_hung_up(request))
        try:
            await asyncio.wait([outcome, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if not outcome.done():
                raise ClientDisconnect
            return outcome.result()
        finally:
            unwanted.set()
            outcome.cancel()
            hang_up.cancel()


async def _hung_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
