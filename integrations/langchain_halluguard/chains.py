"""The verification methods as Runnables, and anyone's Chain-of-Verification chain behind the guard."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import coerce_to_runnable

from halluguard.chat import Reply
from halluguard.errors import InputError
from halluguard.guard import Guard, chains, guard_or_default
from halluguard.guard.chains import ANSWER, QUESTION
from halluguard.guard.dialects import Json
from halluguard.guard.report import REPORT_KEY
from halluguard.verify import Clarify, CoVe, Critique, Method, SelfCheck
from halluguard.verify.ledger import Ask
from halluguard.verify.steps import Steps, arun, run
from langchain_halluguard.chat_model import unbind
from langchain_halluguard.dialect import LangChainDialect, as_openai
from langchain_halluguard.options import call_options, with_configured
from langchain_halluguard.request import ChatRequest

_DRAFT = "baseline_response"
_DIALECT = LangChainDialect()


class MethodRunnable(Runnable[Any, Json]):
    """Takes a string, messages, or a dict with `original_question` and perhaps `baseline_response`.

    Returns the method's outcome as a dict, with `original_question` and `final_answer`.
    """

    def __init__(self, model: Runnable[Any, Any], method: Method[Any]) -> None:
        self.method = method
        self._model, options, self._config = unbind(model)
        self._stop, self._options = options.pop("stop", None), options
        if not _DIALECT.is_repeatable(ChatRequest(self._model, [], None, options)):
            raise InputError(
                "This model has hosted tools or a stored conversation, and would be asked more than once: "
                "pass one without them."
            )

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        def work(value: Any, run_manager: Any, config: RunnableConfig) -> Json:
            first, steps = self._begin(value)

            def send(ask: Ask) -> Reply:
                model, messages, options = self._call(first, ask)
                return _reply(first, model.invoke(messages, config, **options))

            return run(steps, send)

        return self._call_with_config(work, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        async def work(value: Any, run_manager: Any, config: RunnableConfig) -> Json:
            first, steps = self._begin(value)

            async def send(ask: Ask) -> Reply:
                model, messages, options = self._call(first, ask)
                return _reply(first, await model.ainvoke(messages, config, **options))

            return await arun(steps, send)

        return await self._acall_with_config(work, input, config)

    def _begin(self, value: Any) -> tuple[ChatRequest, Steps[Json]]:
        inputs = chains.as_inputs(value) if isinstance(value, str | Mapping) else {}
        messages = _as_messages([HumanMessage(inputs[QUESTION])] if inputs else value)

        def steps() -> Steps[Json]:
            draft = inputs.get(_DRAFT)
            draft = str(draft.text) if isinstance(draft, BaseMessage) else draft
            outcome = yield from self.method.steps(as_openai(messages), draft)
            question = next(str(each.text) for each in reversed(messages) if each.type in ("human", "chat"))
            return {QUESTION: question, **inputs, **outcome.to_dict(), ANSWER: outcome.answer}

        return ChatRequest(self._model, messages, self._stop, self._options), steps()

    def _call(self, first: ChatRequest, ask: Ask) -> tuple[Runnable[Any, AIMessage], list[BaseMessage], Json]:
        request = _DIALECT.request_for(first, ask)
        model: BaseChatModel = (
            request.model.model_copy(update={"cache": False}) if ask.fresh else request.model
        )
        return model.with_config(**self._config), request.messages, request.options | {"stop": request.stop}


def _taking_options(method: Callable[..., Method[Any]]) -> Callable[..., None]:
    def __init__(self: MethodRunnable, model: Runnable[Any, Any], *arguments: Any, **options: Any) -> None:
        MethodRunnable.__init__(self, model, method(*arguments, **options))

    return __init__


class SelfCheckRunnable(MethodRunnable):
    """Takes a chat model, then the arguments of `SelfCheck`."""

    __init__ = _taking_options(SelfCheck)


class CoVeRunnable(MethodRunnable):
    """Takes a chat model, then the arguments of `CoVe`."""

    __init__ = _taking_options(CoVe)


class CritiqueRunnable(MethodRunnable):
    """Takes a chat model, then the arguments of `Critique`."""

    __init__ = _taking_options(Critique)


class ClarifyRunnable(MethodRunnable):
    """Takes a chat model, then the arguments of `Clarify`."""

    __init__ = _taking_options(Clarify)


class GuardedChain(Runnable[Any, Json]):
    """Refines `original_question`, runs the chain once, and checks its `final_answer`."""

    def __init__(self, chain: Runnable[Any, Any] | Callable[[Json], Any], guard: Guard | None = None) -> None:
        self.chain, self.guard = coerce_to_runnable(chain), guard_or_default(guard)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        chosen = call_options(with_configured(kwargs, config).get(REPORT_KEY))

        def work(value: Any, run_manager: Any, config: RunnableConfig) -> Any:
            chain = partial(self.chain.invoke, config=config)
            return (
                chain(chains.as_inputs(value))
                if chosen.skip
                else self.guard.ask_chain(chain, value, chosen.context)
            )

        return self._call_with_config(work, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        chosen = call_options(with_configured(kwargs, config).get(REPORT_KEY))

        async def work(value: Any, run_manager: Any, config: RunnableConfig) -> Any:
            chain = partial(self.chain.ainvoke, config=config)
            return await (
                chain(chains.as_inputs(value))
                if chosen.skip
                else self.guard.aask_chain(chain, value, chosen.context)
            )

        return await self._acall_with_config(work, input, config)


def _as_messages(value: PromptValue | BaseMessage | Sequence[Any]) -> list[BaseMessage]:
    return [value] if isinstance(value, BaseMessage) else convert_to_messages(value)


def _reply(first: ChatRequest, message: AIMessage) -> Reply:
    result = ChatResult(generations=[ChatGeneration(message=message)])
    usage = message.usage_metadata
    tokens = (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
    return Reply(str(message.text), *tokens, _DIALECT.is_cut_off(result), _DIALECT.identity(first, result))
