"""The two halves of the guard as steps of a chain: `RefinerRunnable() | model | DetectorRunnable()`."""

from abc import abstractmethod
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from langchain_core.runnables import Runnable, RunnableConfig

from halluguard.errors import InputError
from halluguard.guard import Guard, guard_or_default
from halluguard.guard.options import CallOptions
from halluguard.guard.prompt import refine_newest
from halluguard.guard.report import REPORT_KEY
from halluguard.verify.steps import ANSWER_WORK, PROMPT_WORK, off_loop
from langchain_halluguard.dialect import LangChainDialect, as_openai, with_content
from langchain_halluguard.options import as_context, call_options, with_configured
from langchain_halluguard.request import ChatRequest

_QUESTION_KEYS = ("question", "input", "query")
_ANSWER_KEYS = ("answer", "output", "result")
_CONTEXT_KEYS = ("context", "source_documents", "documents", "docs")
_NO_MODEL = cast(BaseChatModel, None)  # A request that is not repeatable is never sent.


class _Step(Runnable[Any, Any]):
    _pool: ClassVar[ThreadPoolExecutor]

    def __init__(self, guard: Guard | None = None) -> None:
        self.guard = guard_or_default(guard)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        chosen = call_options(with_configured(kwargs, config).get(REPORT_KEY))
        return self._call_with_config(
            lambda value: value if chosen.skip else self._apply(value, chosen), input, config
        )

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        chosen = call_options(with_configured(kwargs, config).get(REPORT_KEY))

        async def apply(value: Any) -> Any:
            return value if chosen.skip else await off_loop(self._pool, lambda: self._apply(value, chosen))

        return await self._acall_with_config(apply, input, config)

    @abstractmethod
    def _apply(self, value: Any, chosen: CallOptions) -> Any: ...


class RefinerRunnable(_Step):
    """Takes a string, a prompt value, messages, or a dict with a question, and returns the same kind."""

    _pool = PROMPT_WORK

    def _apply(self, value: Any, chosen: CallOptions) -> Any:
        if isinstance(value, str):
            return self._refine([HumanMessage(value)])[0].content
        if isinstance(value, StringPromptValue):
            return StringPromptValue(text=self._apply(value.text, chosen))
        if isinstance(value, PromptValue):
            return ChatPromptValue(messages=self._refine(value.to_messages()))
        if isinstance(value, BaseMessage):
            return self._refine([value])[0]
        if isinstance(value, Mapping):
            key = _required_key(value, (*_QUESTION_KEYS, "messages"))
            return {**value, key: self._apply(value[key], chosen)}
        return self._refine(convert_to_messages(value))

    def _refine(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        rewrite = refine_newest(self.guard.stages, as_openai(messages))
        return messages if rewrite is None else with_content(messages, rewrite.position, rewrite.content)


class _FinishedChain(LangChainDialect):
    def is_repeatable(self, request: ChatRequest) -> bool:
        return False  # The steps before this one may have done anything.


class DetectorRunnable(_Step):
    """A string or message becomes a message with the report. A RAG chain's dict gains a `halluguard` key."""

    _pool = ANSWER_WORK

    def _apply(self, value: Any, chosen: CallOptions) -> Any:
        if not isinstance(value, Mapping):
            return self._check(value, None, chosen)
        key = _required_key(value, _ANSWER_KEYS)
        if not chosen.has_context:
            chosen = CallOptions(as_context(_first(value, _CONTEXT_KEYS)))
        message = self._check(value[key], _first(value, _QUESTION_KEYS), chosen)
        answer = message.content if isinstance(value[key], str) else message
        return {**value, key: answer, REPORT_KEY: message.response_metadata[REPORT_KEY]}

    def _check(self, answer: object, question: object, chosen: CallOptions) -> BaseMessage:
        message = AIMessage(answer) if isinstance(answer, str) else answer
        if not isinstance(message, BaseMessage):
            raise InputError(f"An answer is a string or a message, not {type(answer).__name__}.")
        asked: list[BaseMessage] = [HumanMessage(question)] if isinstance(question, str) else []
        call = self.guard.begin(_FinishedChain(), ChatRequest(_NO_MODEL, asked, None, {}), chosen)
        result = call.finish(ChatResult(generations=[ChatGeneration(message=message)]), ChatRequest.send)
        return result.generations[0].message


def _first(values: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((values[key] for key in keys if key in values), None)


def _required_key(values: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if key in values:
            return key
    raise InputError(
        f"The dict needs one of the keys {', '.join(keys)}; it has {', '.join(map(str, values))}."
    )
