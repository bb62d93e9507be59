"""A chat model that runs in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from halluguard.chat.protocol import Message, Reply, text_of
from halluguard.lm.names import SMALL_MODEL


@dataclass(frozen=True)
class LocalChatModel:
    """A Hugging Face model or model folder, loaded on first use and shared with the refiner and detector."""

    name: str = SMALL_MODEL
    max_tokens: int = 1024
    """A small model can repeat itself for ever. A reply that stops here says so, in `truncated`."""
    device: str | None = None

    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        from halluguard.lm.model import shared_model

        plain = [
            {"role": message["role"], "content": text_of(message.get("content"))} for message in messages
        ]
        model = shared_model(self.name, device=self.device)
        limit = self.max_tokens
        if window := getattr(model.config, "max_position_embeddings", None):
            limit = max(1, min(limit, window - len(model.tokenizer.encode_chat(plain))))
        generation = model.generate(plain, max_tokens=limit, temperature=temperature or 0.0)
        return Reply(*generation)
