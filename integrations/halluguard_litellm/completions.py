"""`litellm.completion` and `litellm.acompletion`, guarded."""

from collections.abc import AsyncGenerator, Generator, Mapping
from typing import Any, Self

from halluguard.chat.litellm_import import import_litellm
from halluguard.guard import Guard, guard_or_default
from halluguard.guard.call import Call
from halluguard.guard.dialects import Json
from halluguard.guard.options import CallOptions
from halluguard.verify.steps import PROMPT_WORK, off_loop
from halluguard_litellm.dialects import LiteLLMChat, native_chunk, native_response, plain, plain_chunks


def completion(
    model: str,
    messages: list[Any],
    *,
    guard: Guard | None = None,
    halluguard: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Take LiteLLM's options, and `halluguard={"context": ...}` or `{"skip": True}` for this call."""
    litellm, call, request = _prepare(guard, halluguard, dict(options, model=model, messages=messages))
    response = litellm.completion(**request)
    if call is None:
        return response

    def send(request: Json) -> Json:
        return plain(litellm.completion(**request))

    if options.get("stream"):
        return GuardedStream(response, call.stream(map(plain, response), send))
    return native_response(response, before := plain(response), call.finish(before, send))


async def acompletion(
    model: str,
    messages: list[Any],
    *,
    guard: Guard | None = None,
    halluguard: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """The async twin of `completion`."""
    given = dict(options, model=model, messages=messages)
    litellm, call, request = await off_loop(PROMPT_WORK, lambda: _prepare(guard, halluguard, given))
    response = await litellm.acompletion(**request)
    if call is None:
        return response

    async def send(request: Json) -> Json:
        return plain(await litellm.acompletion(**request))

    if options.get("stream"):
        return AsyncGuardedStream(response, call.astream(plain_chunks(response), send))
    return native_response(response, before := plain(response), await call.afinish(before, send))


def _prepare(
    guard: Guard | None, halluguard: object, request: Json
) -> tuple[Any, Call[Json, Json, Json] | None, Json]:
    """Do all that can block: the first call imports LiteLLM and makes the default guard."""
    chosen, litellm = CallOptions.parse(halluguard), import_litellm()
    if chosen.skip:
        return litellm, None, request
    call = guard_or_default(guard).begin(LiteLLMChat(), request, chosen)
    return litellm, call, call.prepare()


class GuardedStream:
    """Has none of the attributes of LiteLLM's stream, since those keep the unchecked chunks."""

    def __init__(self, upstream: Any, chunks: Generator[Json, None, None]) -> None:
        self._upstream, self._chunks = upstream, chunks

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return native_chunk(next(self._chunks))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._chunks.close()
        self._upstream.close()


class AsyncGuardedStream:
    def __init__(self, upstream: Any, chunks: AsyncGenerator[Json, None]) -> None:
        self._upstream, self._chunks = upstream, chunks

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return native_chunk(await anext(self._chunks))
        except BaseException:
            await self.aclose()
            raise

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._upstream.aclose()
        await self._chunks.aclose()
