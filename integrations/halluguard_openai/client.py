"""A copy of a client that guards requests at the one method which all of the SDK's call styles go through.

The guard edits the HTTP body before the SDK parses it, so `parse`, `stream` and raw responses need no
code of their own, and none of them can show what was blocked.
"""

from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

import openai

from halluguard.errors import InputError
from halluguard.guard import Guard, guard_or_default
from halluguard.guard.dialects import Json
from halluguard_openai.bodies import AsyncEvents, Events, with_events, with_json
from halluguard_openai.exchange import Exchange
from halluguard_openai.stream_helper import keeping_report

Client = TypeVar("Client", bound=openai.OpenAI | openai.AsyncOpenAI)


def wrap(client: Client, *, guard: Guard | None = None) -> Client:
    """Return a guarded copy of a sync, async or Azure client. The two share one connection pool.

    For one call, pass `extra_body={"halluguard": {"context": ...}}` or `{"halluguard": {"skip": True}}`.
    """
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise InputError(f"wrap takes an OpenAI or AsyncOpenAI client, not {type(client).__name__}.")
    mixin = _GuardedAsync if isinstance(client, openai.AsyncOpenAI) else _GuardedSync
    bases = (type(client),) if isinstance(client, _Guarded) else (mixin, type(client))
    # `with_options` builds its copy from the class, so the guard has to live there.
    guarded_class: type[Client] = type(type(client).__name__, bases, {"_guard": guard_or_default(guard)})
    template = object.__new__(guarded_class)
    vars(template).update(vars(client))
    return cast(Client, template.copy())


class _Guarded:
    _guard: ClassVar[Guard]

    @cached_property
    def chat(self) -> Any:
        chat = super().chat  # type: ignore[misc]
        chat.completions.stream = keeping_report(chat.completions.stream)
        return chat


class _GuardedSync(_Guarded):
    def request(self: Any, cast_to: Any, options: Any, *, stream: bool = False, **rest: Any) -> Any:
        unguarded = super().request  # type: ignore[misc]
        exchange = Exchange(self._guard, options)
        if (call := exchange.call) is None:
            return unguarded(cast_to, exchange.options, stream=stream, **rest)

        def send(body: Json) -> Any:
            return unguarded(object, exchange.for_redraw(body))

        raw = unguarded(cast_to, exchange.for_raw(call.prepare()), stream=stream, **rest)
        upstream = raw.http_response
        if stream:
            chunks: Any = openai.Stream(cast_to=object, response=upstream, client=self, options=options)
            raw.http_response = with_events(upstream, Events(call.stream(chunks, send), chunks))
        else:
            upstream.read()
            raw.http_response = with_json(upstream, call.finish(upstream.json(), send))
        return raw if exchange.wants_raw else raw.parse()


class _GuardedAsync(_Guarded):
    async def request(self: Any, cast_to: Any, options: Any, *, stream: bool = False, **rest: Any) -> Any:
        unguarded = super().request  # type: ignore[misc]
        exchange = Exchange(self._guard, options)
        if (call := exchange.call) is None:
            return await unguarded(cast_to, exchange.options, stream=stream, **rest)

        async def send(body: Json) -> Any:
            return await unguarded(object, exchange.for_redraw(body))

        raw = await unguarded(cast_to, exchange.for_raw(await call.aprepare()), stream=stream, **rest)
        upstream = raw.http_response
        if stream:
            chunks: Any = openai.AsyncStream(cast_to=object, response=upstream, client=self, options=options)
            raw.http_response = with_events(upstream, AsyncEvents(call.astream(chunks, send), chunks))
        else:
            await upstream.aread()
            raw.http_response = with_json(upstream, await call.afinish(upstream.json(), send))
        return raw if exchange.wants_raw else raw.parse()
