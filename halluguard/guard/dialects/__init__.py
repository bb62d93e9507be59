"""How the pipeline reads and edits the requests, responses and stream chunks of one API."""

from halluguard.guard.dialects.chat_completions import ChatCompletions
from halluguard.guard.dialects.dialect import Dialect, Json, JsonDialect
from halluguard.guard.dialects.responses import Responses

__all__ = ["ChatCompletions", "Dialect", "Json", "JsonDialect", "Responses"]
