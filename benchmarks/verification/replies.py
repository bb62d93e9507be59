"""Replies to many conversations, from any LiteLLM model or from the default local one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from local_batches import generate

from halluguard.chat import HostedChatModel
from halluguard.lm.names import SMALL_MODEL, Precision


@dataclass(frozen=True)
class Answerer:
    model: str | None
    precision: Precision | None

    @property
    def name(self) -> str:
        return self.model or f"{SMALL_MODEL} {self.precision or ''}".strip()

    def replies(
        self, conversations: Sequence[Any], temperatures: Sequence[float], max_tokens: int
    ) -> list[list[str]]:
        if self.model is None:
            return generate(SMALL_MODEL, self.precision, conversations, temperatures, max_tokens)
        model = HostedChatModel(self.model, max_tokens=max_tokens)

        def ask(messages: Any) -> list[str]:
            return [model.complete(messages, temperature=each).text for each in temperatures]

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(ask, conversations))
