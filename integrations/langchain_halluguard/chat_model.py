"""Any LangChain chat model behind the guard, and still a chat model."""

import json
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from inspect import signature
from typing import Any, Self

from langchain_core.caches import BaseCache
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableParallel,
    RunnableSequence,
)
from pydantic import Field

from halluguard.errors import InputError
from halluguard.guard import Guard, guard_or_default
from halluguard.guard.call import Call
from halluguard.guard.report import REPORT_KEY
from langchain_halluguard.caching import CheckedOnlyCache
from langchain_halluguard.dialect import LangChainDialect
from langchain_halluguard.options import call_options, with_configured
from langchain_halluguard.request import ChatRequest

# The wrapper does these jobs in the model's place, so that they all see the guarded answer.
_TAKEN_OVER = ("callbacks", "tags", "metadata", "cache", "verbose", "output_version", "require_finish_signal")
_BUILT_INTO_CLIENTS = ("timeout", "max_retries", "api_key", "base_url")
_GUARD_OPTIONS = signature(Guard).parameters.keys() - _BUILT_INTO_CLIENTS


class GuardedChatModel(BaseChatModel):
    """The report is in `response_metadata["halluguard"]`; in a stream, on the last chunk.

    For one call, pass `halluguard={"context": ...}` or `{"skip": True}`, as an argument or in the
    config's `configurable`. Options such as `temperature` given here apply to a copy of the model.
    """

    chat_model: BaseChatModel
    guard: Guard = Field(exclude=True, repr=False)
    bound_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    """What was bound to the model before it was wrapped, such as tools."""

    def __init__(self, chat_model: Runnable[Any, Any], guard: Guard | None = None, **options: Any) -> None:
        model, bound, config = unbind(chat_model)
        own = {name: options.pop(name) for name in list(options) if name in BaseChatModel.model_fields}
        fields = {name: getattr(model, name) for name in _TAKEN_OVER if hasattr(model, name)} | config | own
        if fields["cache"] is not False:
            fields["cache"] = CheckedOnlyCache(
                fields["cache"] if isinstance(fields["cache"], BaseCache) else None
            )
        fields |= {
            "chat_model": _with_options(model, options),
            "guard": guard_or_default(guard),
            "bound_options": bound,
        }
        super().__init__(**fields)

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        return super().invoke(input, config, **with_configured(kwargs, config))

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        return await super().ainvoke(input, config, **with_configured(kwargs, config))

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[AIMessageChunk]:
        return super().stream(input, config, **with_configured(kwargs, config))

    def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        return super().astream(input, config, **with_configured(kwargs, config))

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        choice = {} if tool_choice is None else {"tool_choice": tool_choice}
        return self._in_place_of_model(self.chat_model.bind_tools(tools, **choice, **kwargs))

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[LanguageModelInput, Any]:
        # The model's own chain is kept, since only it knows its methods and parsers.
        return self._in_place_of_model(
            self.chat_model.with_structured_output(schema, include_raw=include_raw, **kwargs)
        )

    def _in_place_of_model(self, chain: Runnable[Any, Any]) -> Runnable[Any, Any]:
        if isinstance(chain, BaseChatModel):
            return self.model_copy(update={"chat_model": chain})
        if isinstance(chain, RunnableBinding):
            return self._in_place_of_model(chain.bound).bind(**chain.kwargs).with_config(chain.config)
        if isinstance(chain, RunnableSequence):
            return RunnableSequence(self._in_place_of_model(chain.first), *chain.steps[1:], name=chain.name)
        if isinstance(chain, RunnableParallel) and chain.steps__.keys() == {"raw"}:
            return RunnableParallel(raw=self._in_place_of_model(chain.steps__["raw"]))
        raise InputError(
            f"Cannot find the model in {self.chat_model.get_name()}'s chain: use bind_tools and a parser."
        )

    def _generate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        return BaseChatModel._generate_with_cache(self._without_idle_cache(), *args, **kwargs)

    async def _agenerate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        return await BaseChatModel._agenerate_with_cache(self._without_idle_cache(), *args, **kwargs)

    def _without_idle_cache(self) -> Self:
        """A cache key serialises the model and every message, which is wasted where nothing is stored."""
        is_idle = isinstance(self.cache, CheckedOnlyCache) and self.cache.is_idle
        return self.model_copy(update={"cache": False}) if is_idle else self

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        request, call = self._begin(messages, stop, kwargs)
        return request.send() if call is None else call.finish(call.prepare().send(), ChatRequest.send)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        request, call = self._begin(messages, stop, kwargs)
        if call is None:
            return await request.asend()
        return await call.afinish(await (await call.aprepare()).asend(), ChatRequest.asend)

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        request, call = self._begin(messages, stop, kwargs)
        with closing((request if call is None else call.prepare()).stream()) as chunks:
            yield from chunks if call is None else call.stream(chunks, ChatRequest.send)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        request, call = self._begin(messages, stop, kwargs)
        async with aclosing((request if call is None else await call.aprepare()).astream()) as chunks:
            async for chunk in chunks if call is None else call.astream(chunks, ChatRequest.asend):
                yield chunk

    def _begin(
        self, messages: list[BaseMessage], stop: list[str] | None, arguments: dict[str, Any]
    ) -> tuple[ChatRequest, Call[ChatRequest, ChatResult, ChatGenerationChunk] | None]:
        options = self.bound_options | arguments
        chosen, bound_stop = call_options(options.pop(REPORT_KEY, None)), options.pop("stop", None)
        request = ChatRequest(self.chat_model, messages, stop or bound_stop, options)
        return request, None if chosen.skip else self.guard.begin(LangChainDialect(), request, chosen)

    def _should_stream(self, *, async_api: bool, run_manager: Any = None, **kwargs: Any) -> bool:
        return not super()._streaming_disabled(**kwargs) and self.chat_model._should_stream(
            async_api=async_api, run_manager=run_manager, **self.bound_options | kwargs
        )

    def _streaming_disabled(self, **kwargs: Any) -> bool:
        return not self._should_stream(async_api=True, **{"stream": True} | kwargs)

    @property
    def model_name(self) -> str | None:
        """Agents choose how to get structured output by this name and by the profile."""
        names = (getattr(self.chat_model, name, None) for name in ("model_name", "model", "model_id"))
        return next((name for name in names if isinstance(name, str)), None)

    def _resolve_model_profile(self) -> Any:
        return self.chat_model.profile

    @property
    def _llm_type(self) -> str:
        return self.chat_model._llm_type

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        # Read on every call, so the guard's settings, which load the probes, are in the cache key alone.
        return self.chat_model._identifying_params

    def _get_llm_string(self, stop: list[str] | None = None, **kwargs: Any) -> str:
        options = self.bound_options | kwargs
        stop = options.pop("stop", None) or stop
        return self.chat_model._get_llm_string(stop, **options) + json.dumps(
            self.guard.settings, sort_keys=True
        )

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        return self.chat_model._get_ls_params(stop, **kwargs)

    def _combine_llm_outputs(self, llm_outputs: list[dict[str, Any] | None], /) -> dict[str, Any]:
        return self.chat_model._combine_llm_outputs(llm_outputs)

    def get_token_ids(self, text: str) -> list[int]:
        return self.chat_model.get_token_ids(text)

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Any = None) -> int:
        return self.chat_model.get_num_tokens_from_messages(messages, tools)


def unbind(model: Runnable[Any, Any]) -> tuple[BaseChatModel, dict[str, Any], dict[str, Any]]:
    """Return the chat model, the call options bound to it, and the parts of its config that are fields."""
    if isinstance(model, RunnableBinding) and not model.config_factories:
        inner, options, fields = unbind(model.bound)
        config: dict[str, Any] = dict(model.config)
        return (
            inner,
            options | dict(model.kwargs),
            fields | {n: config[n] for n in _TAKEN_OVER if config.get(n)},
        )
    if isinstance(model, GuardedChatModel):
        raise InputError("This model is guarded already: use GuardedChatModel or the middleware, once.")
    if not isinstance(model, BaseChatModel):
        raise InputError(
            f"{type(model).__name__} is no chat model: wrap the model first, then add retries or fallbacks."
        )
    return model, {}, {}


def _with_options(model: BaseChatModel, options: dict[str, Any]) -> BaseChatModel:
    fields = type(model).model_fields
    names = {field.alias: name for name, field in fields.items()} | {name: name for name in fields}
    # A warning would not do: `on_flag="block"` would let every flagged answer through.
    if misplaced := (options.keys() & _GUARD_OPTIONS) - names.keys():
        raise InputError(
            f"{min(misplaced)} is an option of the guard: pass guard=Guard({min(misplaced)}=...)."
        )
    if ignored := [name for name in options if name not in names or name in _BUILT_INTO_CLIENTS]:
        warnings.warn(f"GuardedChatModel ignores {', '.join(ignored)}: set that on the model.", stacklevel=3)
    changes = {names[name]: value for name, value in options.items() if name not in ignored}
    return model.model_copy(update=changes) if changes else model
