"""What the rest of the package needs from a chat model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from halluguard.errors import InputError

Message = Mapping[str, Any]
"""An OpenAI-style message: a `role`, and `content` that is a string, a list of parts or None."""


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    truncated: bool = False
    """Whether the text stops at a token limit."""
    id: str | None = None
    """The server's name for this reply. A cache repeats it."""


class ChatModel(Protocol):
    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        """Answer a conversation. Must be safe under threads; no temperature means the model's own.

        A temperature above 0 asks for a fresh draw: no cache, no fixed seed.
        """


def as_messages(prompt: str | Sequence[Message]) -> list[Message]:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    is_list = isinstance(messages, Sequence) and len(messages) > 0
    if not is_list or not all(isinstance(item, Mapping) and "role" in item for item in messages):
        raise InputError("Give a prompt as a string, or as a list of dicts with a role and content.")
    return list(messages)


def text_parts(content: object) -> dict[int, str]:
    """Return the text in a message's content by position; a string is one part."""
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (
        part.get("text")
        if isinstance(part, Mapping) and part.get("type") in ("text", "input_text", "output_text")
        else part
        for part in parts
    )
    return {position: text for position, text in enumerate(texts) if isinstance(text, str)}


def text_of(content: object) -> str:
    return "\n\n".join(text_parts(content).values())
