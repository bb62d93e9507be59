"""A chat model as a run uses it: at temperature 0, patient with rate limits, and with a price."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from halluguard.chat import ChatModel, HostedChatModel, LocalChatModel, Message, Reply
from halluguard.chat.litellm_import import import_litellm
from halluguard.errors import InputError, SetupError
from halluguard.evaluate.folder import RunStopped

_ATTEMPTS = 5


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """Dollars at LiteLLM's list price. None where it lists none."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class Model:
    """`model` is a LiteLLM name, a chat model, or None for the small local one.

    The caller's own object can change between runs without a trace, so `version` stands for its settings.
    """

    def __init__(
        self,
        model: str | ChatModel | None,
        version: object = None,
        *,
        max_tokens: int | None = None,
        device: str | None = None,
    ) -> None:
        limit: dict[str, Any] = {"max_tokens": max_tokens} if max_tokens else {}
        if model is None:
            self._chat: ChatModel = LocalChatModel(device=device, **limit)
        elif isinstance(model, str):
            # Reasoning models refuse a temperature, and `drop_params` leaves it out for them.
            self._chat = HostedChatModel(model, attempts=_ATTEMPTS, drop_params=True, **limit)
        elif not hasattr(model, "complete"):
            raise InputError(f"A model is a LiteLLM name or has a complete method, and {model!r} is neither.")
        elif limit:
            raise InputError("max_tokens applies to a model given by name: set it on your own model instead.")
        else:
            self._chat = model
        self.name = str(getattr(self._chat, "name", type(self._chat).__qualname__))
        self.settings: dict[str, Any] = {"name": self.name, "max_tokens": max_tokens}
        if self._chat is model:
            self.settings["version"] = version
        self._has_answered = False

    def prepare(self) -> None:
        """LiteLLM takes seconds to import, which are no part of any row's time."""
        if isinstance(self._chat, HostedChatModel):
            import_litellm()

    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        try:
            reply = self._chat.complete(messages, temperature=temperature or 0.0)
        except SetupError as error:
            # A model that has answered before may be back for the next row.
            if not self._has_answered:
                raise RunStopped(str(error)) from error.__cause__
            raise
        self._has_answered = True
        return reply

    def usage(self, reply: Reply) -> Usage:
        listed = isinstance(self._chat, HostedChatModel)
        cost = price(self.name, reply.input_tokens, reply.output_tokens) if listed else None
        return Usage(1, reply.input_tokens, reply.output_tokens, cost)

    @property
    def retirement_date(self) -> str | None:
        date: str | None = _listing(self.name).get("deprecation_date")
        return date


def price(name: str, input_tokens: int, output_tokens: int) -> float | None:
    listing = _listing(name)
    if not {"input_cost_per_token", "output_cost_per_token"} <= listing.keys():
        return None
    return float(
        input_tokens * listing["input_cost_per_token"] + output_tokens * listing["output_cost_per_token"]
    )


def _listing(name: str) -> dict[str, Any]:
    # The table itself, because LiteLLM's look-up functions call some providers' servers.
    table: dict[str, dict[str, Any]] = import_litellm().model_cost
    provider, _, bare = name.partition("/")
    by_provider = table.get(bare, {})
    return table.get(name) or (by_provider if by_provider.get("litellm_provider") == provider else {})


def status_of(error: Exception) -> int | None:
    return getattr(error.__cause__, "status_code", None)
