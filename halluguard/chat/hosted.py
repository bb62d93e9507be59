"""Any model that LiteLLM can reach, with one retry layer and errors that say what to do."""

import re
from collections.abc import Sequence
from typing import Any

import tenacity

from halluguard.chat.draws import UNCACHED, resampled
from halluguard.chat.litellm_import import import_litellm
from halluguard.chat.protocol import Message, Reply
from halluguard.errors import InputError, ModelError, SetupError

_LONGEST_WAIT = 30.0
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.5, max=8)
# LiteLLM reports a missing key and a refused connection as server errors, so only the wording tells.
_NO_KEY = re.compile(
    r"missing credentials|api[_ ]key.{0,40}(must be set|not set)|missing.{0,30}api[_ ]key", re.I
)
_NO_CONNECTION = re.compile(r"connection (error|refused)|name resolution|not known|unreachable", re.I)


class HostedChatModel:
    """`options` go to `litellm.completion` as they are: `api_base`, `api_key`, `max_tokens` and so on."""

    def __init__(self, name: str, *, attempts: int = 3, timeout: float = 120.0, **options: Any) -> None:
        if attempts < 1:
            raise InputError(f"attempts must be 1 or more, not {attempts}.")
        self.name = name
        self._attempts = attempts
        # The provider SDK's retries would multiply with ours.
        self._options = options | {"timeout": timeout, "max_retries": 0, "num_retries": 0}

    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        litellm = import_litellm()
        options = self._options if temperature is None else self._options | {"temperature": temperature}
        if temperature:
            options = resampled(options, temperature) | UNCACHED
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self._attempts),
            wait=_wait,
            reraise=True,
        )
        try:
            response = retrying(litellm.completion, self.name, [dict(item) for item in messages], **options)
        except Exception as error:
            raise self._explained(error) from error
        choice, usage = response.choices[0], response.usage
        text, truncated = choice.message.content or "", choice.finish_reason == "length"
        return Reply(text, usage.prompt_tokens, usage.completion_tokens, truncated, response.id)

    def _explained(self, error: Exception) -> ModelError:
        name, status = self.name, getattr(error, "status_code", None)
        detail = str(error).strip().partition("\n")[0][:300]
        if "LLM Provider NOT provided" in detail:
            return SetupError(
                f"Unknown model {name!r}: give a LiteLLM name with its provider, as in openai/NAME."
            )
        if _NO_KEY.search(detail):
            return SetupError(f"No API key for {name}: set {self._key_name()}.")
        if status in (401, 403):
            kind = SetupError if status == 401 else ModelError  # A 403 can be for one prompt.
            return kind(f"The key for {name} is missing or was refused: check {self._key_name()}.")
        if status == 404:
            return SetupError(f"The provider has no model {name!r}: check the name and the base URL.")
        if status == 429:
            return ModelError(
                f"{name} is over its rate limit or quota: wait, or check the account's billing."
            )
        if status == 408:
            return ModelError(f"{name} did not answer in time: try again, or raise the timeout.")
        if _NO_CONNECTION.search(detail):
            return SetupError(
                f"Cannot reach {name}: check the network and the base URL, or use the local model."
            )
        if _may_pass(error):
            return ModelError(f"The server of {name} failed ({detail}): try again later.")
        return ModelError(f"{name} refused the request ({detail}): change the prompt or the options.")

    def _key_name(self) -> str:
        provider = import_litellm().get_llm_provider(self.name)[1]
        return (
            "the provider's credentials"
            if provider in ("bedrock", "vertex_ai")
            else f"{provider.upper()}_API_KEY"
        )


def _may_pass(error: BaseException) -> bool:
    status = getattr(error, "status_code", None) or 0
    return (status in (408, 429) or status >= 500) and not _NO_KEY.search(str(error))


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    headers = getattr(getattr(error, "response", None), "headers", {})
    try:
        return min(max(0.0, float(headers["retry-after"])), _LONGEST_WAIT)
    except (KeyError, ValueError):
        return _BACKOFF(state)
