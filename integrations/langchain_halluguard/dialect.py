"""LangChain's messages, results and chunks in the guard's terms."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from halluguard.chat import Message
from halluguard.chat.draws import NESTED_OPTIONS, SAMPLING_OPTIONS, resampled
from halluguard.guard import Report
from halluguard.guard.dialects import Dialect, Json
from halluguard.guard.dialects.dialect import (
    ABOUT_THE_CONVERSATION,
    for_side_question,
    has_side_effects,
    total_usage,
)
from halluguard.guard.report import REPORT_KEY
from halluguard.verify.sampling import UNSAMPLED
from langchain_halluguard.request import ChatRequest

_ROLES = {HumanMessage: "user", SystemMessage: "system", ToolMessage: "tool", FunctionMessage: "tool"}
_ASKS_FOR_JSON = ("response_format", "format", "output_format", "response_schema", "response_json_schema")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "status")
_CUT_OFF = ("length", "max_tokens", "incomplete")
# Providers repeat text in many places, such as logprobs and citations, so only these survive a block.
_HOLDS_NO_TEXT = (
    "id",
    "model",
    "model_name",
    "model_provider",
    "system_fingerprint",
    "token_usage",
    *_FINISH_KEYS,
)


class _Annotated(ChatResult):
    extra_usage: UsageMetadata | None = None
    """What the requests after the first one used."""


class LangChainDialect(Dialect[ChatRequest, ChatResult, ChatGenerationChunk]):
    def messages(self, request: ChatRequest) -> Sequence[Message]:
        return as_openai(request.messages)

    def with_content(self, request: ChatRequest, index: int, content: Any) -> ChatRequest:
        return replace(request, messages=with_content(request.messages, index, content))

    def is_repeatable(self, request: ChatRequest) -> bool:
        return not (has_side_effects(request.options) or has_side_effects(vars(request.model)))

    def redraw(self, request: ChatRequest, temperature: float | None) -> ChatRequest:
        # Providers agree on the names of fields, but not on which of them a call can override.
        fields = type(request.model).model_fields
        changes = {name: fields[name].default for name in SAMPLING_OPTIONS if name in fields}
        changes |= resampled(_nested_options(request), None)
        if "temperature" in fields:
            changes["temperature"] = temperature
        model = request.model.model_copy(update=changes) if changes else request.model
        options = resampled(request.options, temperature if "temperature" in request.options else None)
        return replace(request, model=model, options=options)

    def followed_by(self, request: ChatRequest, messages: Sequence[Message]) -> ChatRequest:
        return replace(request, messages=[*request.messages, *convert_to_messages(map(dict, messages))])

    def alone(self, request: ChatRequest, messages: Sequence[Message]) -> ChatRequest:
        fields, changes = type(request.model).model_fields, for_side_question(_nested_options(request))
        for name in fields.keys() & ABOUT_THE_CONVERSATION:
            if not fields[name].is_required():
                changes[name] = fields[name].get_default(call_default_factory=True)
        model = request.model.model_copy(update=changes)
        return ChatRequest(
            model, convert_to_messages(map(dict, messages)), None, for_side_question(request.options)
        )

    def identity(self, request: ChatRequest, response: ChatResult) -> str | None:
        if "temperature" not in type(request.model).model_fields and "temperature" not in request.options:
            return UNSAMPLED
        return _details(response).get("id")

    def is_cut_off(self, response: ChatResult) -> bool:
        return any(str(_details(response).get(name)).lower() in _CUT_OFF for name in _FINISH_KEYS)

    def calls_tools(self, response: ChatResult, index: int) -> bool:
        message = response.generations[index].message
        return any(getattr(message, name, None) for name in ("tool_calls", "invalid_tool_calls"))

    def texts(self, response: ChatResult) -> list[str]:
        return [str(generation.message.text) for generation in response.generations]

    def with_choice(self, response: ChatResult, index: int, redrawn: ChatResult) -> ChatResult:
        generations = list(response.generations)
        generations[index] = redrawn.generations[0]
        return ChatResult(generations=generations, llm_output=redrawn.llm_output)

    def withhold(self, request: ChatRequest, response: ChatResult, index: int, notice: str) -> ChatResult:
        generations = list(response.generations)
        original = generations[index].message
        wants_json = any(request.options.get(name) not in (None, {"type": "text"}) for name in _ASKS_FOR_JSON)
        message = AIMessage(
            # Structured-output parsers turn a refusal block into a refusal error.
            content=[{"type": "refusal", "refusal": notice}] if wants_json else notice,
            id=original.id,
            name=original.name,
            tool_calls=getattr(original, "tool_calls", []),
            invalid_tool_calls=getattr(original, "invalid_tool_calls", []),
            usage_metadata=getattr(original, "usage_metadata", None),
            response_metadata=_without_text(original.response_metadata),
        )
        details = _without_text(generations[index].generation_info)
        generations[index] = ChatGeneration(message=message, generation_info=details)
        return ChatResult(generations=generations, llm_output=_without_text(response.llm_output))

    def annotate(
        self, response: ChatResult, reports: Sequence[Report], spent: Sequence[ChatResult]
    ) -> ChatResult:
        totals = {"usage_metadata": _usage(spent)} if len(spent) > 1 else {}
        generations = []
        for generation, report in zip(response.generations, reports, strict=False):
            metadata = generation.message.response_metadata | {REPORT_KEY: report.to_dict()}
            message = generation.message.model_copy(update={"response_metadata": metadata} | totals)
            generations.append(ChatGeneration(message=message, generation_info=generation.generation_info))
        output = response.llm_output
        if output and output.get("token_usage") and totals:
            output = output | {
                "token_usage": total_usage((r.llm_output or {}).get("token_usage") for r in spent)
            }
        return _Annotated(generations=generations, llm_output=output, extra_usage=_usage(spent[1:]))

    def closes(self, chunk: ChatGenerationChunk) -> bool:
        message = chunk.message
        if message.content or getattr(message, "tool_call_chunks", None):
            return False
        details = (chunk.generation_info or {}) | message.response_metadata
        marks = [getattr(message, name, None) for name in ("usage_metadata", "chunk_position")]
        return any(marks) or any(map(details.get, _FINISH_KEYS))

    def bare_text(self, request: ChatRequest, chunk: ChatGenerationChunk) -> str | None:
        message = chunk.message
        is_bare = all(block["type"] == "text" for block in message.content_blocks)
        return str(message.text) if is_bare and not any(message.additional_kwargs.values()) else None

    def join(self, chunks: Sequence[ChatGenerationChunk]) -> ChatResult:
        return generate_from_stream(iter(chunks))

    def split(self, response: ChatResult, *, continues: bool) -> list[ChatGenerationChunk]:
        generation = response.generations[0]
        message: Any = generation.message
        written = [call | {"args": json.dumps(call["args"])} for call in message.tool_calls]
        calls = [
            tool_call_chunk(name=call["name"], args=call["args"], id=call["id"], index=position)
            for position, call in enumerate([*written, *message.invalid_tool_calls])
        ]
        whole = AIMessageChunk(
            content=message.content,
            id=message.id,
            name=message.name,
            additional_kwargs=message.additional_kwargs,
            response_metadata=(response.llm_output or {}) | message.response_metadata,
            usage_metadata=message.usage_metadata,
            tool_call_chunks=calls,
            chunk_position="last",
        )
        return [ChatGenerationChunk(message=whole, generation_info=generation.generation_info)]

    def sign_off(
        self, closing: Sequence[ChatGenerationChunk], response: ChatResult
    ) -> list[ChatGenerationChunk]:
        # On one chunk only: adding chunks up joins their strings and rejects unequal numbers.
        *earlier, last = closing or [ChatGenerationChunk(message=AIMessageChunk(content=""))]
        report = response.generations[0].message.response_metadata[REPORT_KEY]
        changes = {
            "response_metadata": last.message.response_metadata | {REPORT_KEY: report},
            "chunk_position": "last",
        }
        if isinstance(response, _Annotated) and response.extra_usage:
            changes["usage_metadata"] = add_usage(
                getattr(last.message, "usage_metadata", None), response.extra_usage
            )
        return [*earlier, last.model_copy(update={"message": last.message.model_copy(update=changes)})]


def as_openai(messages: Sequence[BaseMessage]) -> list[Message]:
    return [{"role": _role(each), "name": each.name, "content": each.content} for each in messages]


def with_content(messages: Sequence[BaseMessage], index: int, content: Any) -> list[BaseMessage]:
    return [
        *messages[:index],
        messages[index].model_copy(update={"content": content}),
        *messages[index + 1 :],
    ]


def _nested_options(request: ChatRequest) -> Json:
    return {name: value for name, value in vars(request.model).items() if name in NESTED_OPTIONS}


def _role(message: BaseMessage) -> str:
    if getattr(message, "status", None) == "error":
        return "failed tool"  # Its error message is no evidence.
    known = (role for kind, role in _ROLES.items() if isinstance(message, kind))
    return next(known, getattr(message, "role", "assistant"))


def _details(result: ChatResult) -> Json:
    details = dict(result.llm_output or {})
    for generation in result.generations[:1]:
        details |= (generation.generation_info or {}) | generation.message.response_metadata
    return details


def _usage(results: Sequence[ChatResult]) -> UsageMetadata | None:
    # Each generation of a result repeats the usage of the whole request.
    counts = [
        getattr(result.generations[0].message, "usage_metadata", None)
        for result in results
        if result.generations
    ]
    known: list[UsageMetadata] = [count for count in counts if count]
    return reduce(add_usage, known) if known else None


def _without_text(details: Mapping[str, Any] | None) -> Json:
    return {name: value for name, value in (details or {}).items() if name in _HOLDS_NO_TEXT}
