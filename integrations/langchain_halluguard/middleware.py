"""The guard as middleware for `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Any

from halluguard.guard import Guard, guard_or_default
from langchain_halluguard.chat_model import GuardedChatModel

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
except ModuleNotFoundError as error:
    raise ImportError(
        "HalluGuardMiddleware needs LangChain's agents: run `pip install langchain`."
    ) from error


class HalluGuardMiddleware(AgentMiddleware[Any, Any]):
    """Guards every model call of an agent. List it after any middleware that swaps the model.

    It swaps in a guarded model, because tokens have reached the agent's streams before a handler returns.
    """

    def __init__(self, guard: Guard | None = None) -> None:
        super().__init__()
        self.guard = guard_or_default(guard)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._guarded(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(self._guarded(request))

    def _guarded(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return request.override(model=GuardedChatModel(request.model, guard=self.guard))
