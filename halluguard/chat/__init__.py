"""Chat models behind one small protocol."""

from halluguard.chat.hosted import HostedChatModel
from halluguard.chat.local import LocalChatModel
from halluguard.chat.protocol import ChatModel, Message, Reply

__all__ = ["ChatModel", "HostedChatModel", "LocalChatModel", "Message", "Reply", "chat_model"]


def chat_model(name: str | None = None, *, device: str | None = None) -> ChatModel:
    """Return the model with this LiteLLM name, or the small local model on `device`, which needs no key."""
    return LocalChatModel(device=device) if name is None else HostedChatModel(name)
