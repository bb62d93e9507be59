"""Replies to many conversations, from any LiteLLM model or from the default local one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from halluguard.chat import HostedChatModel
from halluguard.lm.model import shared_model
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
        def reply(messages: Any, temperature: float) -> str:
            if self.model:
                hosted = HostedChatModel(self.model, max_tokens=max_tokens)
                return hosted.complete(messages, temperature=temperature).text
            local = shared_model(SMALL_MODEL, precision=self.precision)
            return local.generate(messages, max_tokens=max_tokens, temperature=temperature).text.strip()

        with ThreadPoolExecutor(12) as pool:
            asked = [[pool.submit(reply, chat, each) for each in temperatures] for chat in conversations]
            return [[future.result() for future in futures] for futures in asked]
