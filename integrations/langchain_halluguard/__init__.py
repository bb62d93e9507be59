"""Guard LangChain: a chat model, the two ends of a chain, or an agent."""

from typing import TYPE_CHECKING

from langchain_halluguard.chat_model import GuardedChatModel
from langchain_halluguard.runnables import DetectorRunnable, RefinerRunnable

if TYPE_CHECKING:
    from langchain_halluguard.middleware import HalluGuardMiddleware

__all__ = ["DetectorRunnable", "GuardedChatModel", "HalluGuardMiddleware", "RefinerRunnable"]


def __getattr__(name: str) -> object:
    # Only agents need the `langchain` package; the rest runs on `langchain-core`.
    if name != "HalluGuardMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from langchain_halluguard.middleware import HalluGuardMiddleware

    return HalluGuardMiddleware
