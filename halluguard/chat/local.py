"""A chat model that runs in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from halluguard.chat.protocol import Message, Reply, text_of
from halluguard.lm.names import SMALL_MODEL


@dataclass(frozen=True)
class LocalChatModel:
    """A Hugging Face model or model folder, loaded on first use and shared with the refiner and detector."""

    name: str = SMALL_MODEL
    max_tokens: int = 256
    device: str | None = None

    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        from halluguard.lm.model import shared_model

        plain = [
            {"role": message["role"], "content": text_of(message.get("content"))} for message in messages
        ]
        generation = shared_model(self.name, device=self.device).generate(
            plain, max_tokens=self.max_tokens, temperature=temperature or 0.0
        )
        return Reply(generation.text, generation.prompt_tokens, generation.new_tokens)
