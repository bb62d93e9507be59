"""Where LiteLLM departs from OpenAI's formats, and the way between its objects and plain JSON."""

from collections.abc import AsyncIterable, AsyncIterator, Sequence
from typing import Any

from halluguard.chat import Message
from halluguard.chat.draws import UNCACHED, without
from halluguard.chat.litellm_import import import_litellm
from halluguard.guard.dialects import ChatCompletions, Json, JsonDialect, Responses
from halluguard.guard.report import REPORT_KEY


class _Uncached(JsonDialect):
    def redraw(self, request: Json, temperature: float | None) -> Json:
        # The rest is one call's bookkeeping, which another call must not share.
        own = [name for name in request if name.startswith("_litellm")]
        fresh = without(request, "litellm_call_id", "litellm_logging_obj", "deployment", *own)
        for name in ("metadata", "litellm_metadata"):
            if fresh.get(name):
                fresh[name] = dict(fresh[name])
        return super().redraw(fresh, temperature) | UNCACHED


class LiteLLMChat(ChatCompletions, _Uncached):
    def messages(self, request: Json) -> Sequence[Message]:
        return [item if isinstance(item, dict) else plain(item) for item in super().messages(request)]

    def sign_off(self, closing: Sequence[Json], response: Json) -> list[Json]:
        # The proxy drops the usage chunk unless the client asked for it, so the one before gets the report.
        finishes = [chunk for chunk in closing if any(c.get("finish_reason") for c in chunk["choices"])]
        usages = [chunk for chunk in closing if chunk not in finishes]
        totals = {"usage": response.get("usage"), REPORT_KEY: response[REPORT_KEY]}
        return super().sign_off(finishes, response) + [chunk | totals for chunk in usages]


class LiteLLMResponses(Responses, _Uncached):
    pass


class _Dumped(dict[str, Any]):
    """Remembers its object, so that a chunk which the guard left alone goes on as it came."""

    native: Any


def plain(native: Any) -> Json:
    dumped = _Dumped(native if isinstance(native, dict) else native.model_dump(mode="json", warnings=False))
    dumped.native = native
    return dumped


async def plain_chunks(chunks: AsyncIterable[Any]) -> AsyncIterator[Json]:
    async for chunk in chunks:
        yield plain(chunk)


def native_response(original: Any, before: Json, after: Json) -> Any:
    """Return a copy of `original` with the guard's edits. Its hidden fields, such as cost, stay."""
    response = original.model_copy()
    setattr(response, REPORT_KEY, after[REPORT_KEY])
    changed = [name for name, value in without(after, REPORT_KEY).items() if value is not before.get(name)]
    if not changed:
        return response
    rebuilt, removed = type(original)(**after), before.keys() - after.keys()
    for name in changed:
        setattr(response, name, getattr(rebuilt, name))
    for name in removed:
        (response.model_extra or {}).pop(name, None)
    if changed != ["usage"]:
        # Some providers keep a copy of their answer here.
        copies = ("original_response", "provider_specific_fields", *removed, *changed)
        response._hidden_params = without(original._hidden_params, *copies)
    return response


def native_chunk(chunk: Json) -> Any:
    if isinstance(chunk, _Dumped):
        return chunk.native
    litellm = import_litellm()
    if "choices" in chunk:
        return litellm.ModelResponseStream(**chunk)
    if "response" in chunk:
        chunk = chunk | {"response": litellm.ResponsesAPIResponse(**chunk["response"])}
    return litellm.OpenAIResponsesAPIConfig.get_event_model_class(chunk["type"]).model_construct(**chunk)
