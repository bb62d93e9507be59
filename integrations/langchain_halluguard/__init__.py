"""Guard LangChain: a chat model, a chain or an agent. The verification methods are Runnables here."""

from typing import TYPE_CHECKING

from langchain_halluguard.chains import (
    ClarifyRunnable,
    CoVeRunnable,
    CritiqueRunnable,
    GuardedChain,
    SelfCheckRunnable,
)
from langchain_halluguard.chat_model import GuardedChatModel
from langchain_halluguard.runnables import DetectorRunnable, RefinerRunnable

if TYPE_CHECKING:
    from langchain_halluguard.middleware import HalluGuardMiddleware

__all__ = [
    "ClarifyRunnable",
    "CoVeRunnable",
    "CritiqueRunnable",
    "DetectorRunnable",
    "GuardedChain",
    "GuardedChatModel",
    "HalluGuardMiddleware",
    "RefinerRunnable",
    "SelfCheckRunnable",
]


def __getattr__(name: str) -> object:
    # Only agents need the `langchain` package; the rest runs on `langchain-core`.
    if name != "HalluGuardMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from langchain_halluguard.middleware import HalluGuardMiddleware

    return HalluGuardMiddleware
