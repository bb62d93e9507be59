"""Call a LangChain Runnable in the shape that it takes, and count its model calls."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.outputs import LLMResult

from halluguard.evaluate.attempt import Prompt
from halluguard.evaluate.models import Usage, price

_QUESTION_KEYS = {"question", "input", "query", "original_question", "prompt"}


class _Counter(BaseCallbackHandler):
    def __init__(self) -> None:
        self.calls: list[Usage] = []

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        tokens = getattr(message, "usage_metadata", None) or {}
        metadata = getattr(message, "response_metadata", {})
        sent, received = tokens.get("input_tokens", 0), tokens.get("output_tokens", 0)
        cost = price(metadata["model_name"], sent, received) if tokens and "model_name" in metadata else None
        # A guarded model hides its own requests from callbacks, and reports their number.
        self.calls.append(Usage(metadata.get("halluguard", {}).get("calls", 1), sent, received, cost))


def invoke(runnable: Any, prompt: Prompt) -> tuple[Any, Usage | None]:
    counter = _Counter()
    output = runnable.invoke(_input_for(runnable, prompt), {"callbacks": [counter]})
    return output, sum(counter.calls, Usage()) if counter.calls else None


def _input_for(runnable: Any, prompt: Prompt) -> Any:
    first = getattr(runnable, "first", runnable)
    if isinstance(getattr(first, "bound", first), BaseLanguageModel):
        return prompt.messages()
    schema = runnable.get_input_jsonschema() if hasattr(runnable, "get_input_jsonschema") else {}
    keys = set(schema.get("properties", ())) - {"root"}
    if "messages" in keys:
        return {"messages": prompt.messages()}
    if not keys:
        return prompt.text
    others = keys - {"context"}
    asked = others if len(others) == 1 else (others & _QUESTION_KEYS or {"question"})
    context = {"context": "\n\n".join(prompt.context)} if "context" in keys else {}
    return dict.fromkeys(asked, prompt.text) | context
