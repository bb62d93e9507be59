"""HTTP responses that stand in for the server's, with the guarded answer as their body."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing, suppress
from typing import Any

import httpx2
import openai

from halluguard.guard.dialects import Json

_ABOUT_THE_OLD_BODY = ("content-length", "content-encoding", "transfer-encoding")
_END = b"data: [DONE]\n\n"


def with_json(upstream: httpx2.Response, body: Json) -> httpx2.Response:
    response = _like(upstream, content=json.dumps(body).encode())
    with suppress(RuntimeError):  # A mock transport takes no time.
        response.elapsed = upstream.elapsed
    return response


def with_events(upstream: httpx2.Response, events: "Events | AsyncEvents") -> httpx2.Response:
    return _like(upstream, stream=events)


class Events(httpx2.SyncByteStream):
    def __init__(self, chunks: Generator[Json, None, None], upstream: openai.Stream[Any]) -> None:
        self._chunks, self._upstream = chunks, upstream

    def __iter__(self) -> Iterator[bytes]:
        chunk: Json = {}
        with self._upstream:
            for chunk in self._chunks:
                yield _encode(chunk)
        if "choices" in chunk:
            yield _END

    def close(self) -> None:
        self._upstream.close()


class AsyncEvents(httpx2.AsyncByteStream):
    def __init__(self, chunks: AsyncGenerator[Json, None], upstream: openai.AsyncStream[Any]) -> None:
        self._chunks, self._upstream = chunks, upstream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunk: Json = {}
        async with self._upstream, aclosing(self._chunks):
            async for chunk in self._chunks:
                yield _encode(chunk)
        if "choices" in chunk:
            yield _END

    async def aclose(self) -> None:
        await self._upstream.close()


def _like(upstream: httpx2.Response, **body: Any) -> httpx2.Response:
    headers = [pair for pair in upstream.headers.raw if pair[0].decode().lower() not in _ABOUT_THE_OLD_BODY]
    return httpx2.Response(
        upstream.status_code,
        headers=headers,
        request=upstream.request,
        extensions=upstream.extensions,
        **body,
    )


def _encode(chunk: Json) -> bytes:
    name = f"event: {chunk['type']}\n" if "sequence_number" in chunk and "type" in chunk else ""
    return f"{name}data: {json.dumps(chunk)}\n\n".encode()
