"""One request to the wrapped model, made where no callback, stream or cache can see it."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables.config import var_child_runnable_config


@dataclass(frozen=True)
class ChatRequest:
    """Calls the methods that a provider implements. The public ones would report the unchecked answer."""

    model: BaseChatModel
    messages: list[BaseMessage]
    stop: list[str] | None
    options: dict[str, Any]

    def send(self) -> ChatResult:
        if self.model.rate_limiter:
            self.model.rate_limiter.acquire()
        with _unobserved():
            return self.model._generate(self.messages, stop=self.stop, **self.options)

    async def asend(self) -> ChatResult:
        if self.model.rate_limiter:
            await self.model.rate_limiter.aacquire()
        with _unobserved():
            return await self.model._agenerate(self.messages, stop=self.stop, **self.options)

    def stream(self) -> Generator[ChatGenerationChunk, None, None]:
        if self.model.rate_limiter:
            self.model.rate_limiter.acquire()
        chunks = self.model._stream(self.messages, stop=self.stop, **self.options)
        try:
            while True:
                with _unobserved():
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                yield chunk
        finally:
            if isinstance(chunks, Generator):
                chunks.close()

    async def astream(self) -> AsyncGenerator[ChatGenerationChunk, None]:
        if self.model.rate_limiter:
            await self.model.rate_limiter.aacquire()
        chunks = self.model._astream(self.messages, stop=self.stop, **self.options)
        try:
            while True:
                with _unobserved():
                    chunk = await anext(chunks, None)
                if chunk is None:
                    return
                yield chunk
        finally:
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()


@contextmanager
def _unobserved() -> Iterator[None]:
    """A model that calls other models would hand them the caller's callbacks. Other context stays."""
    token = var_child_runnable_config.set(None)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
