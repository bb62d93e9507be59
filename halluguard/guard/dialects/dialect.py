"""The translations that an adapter gives the pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from halluguard.chat import Message
from halluguard.chat.draws import NESTED_OPTIONS, resampled, without
from halluguard.guard.report import Report
from halluguard.verify.ledger import Ask

Json = dict[str, Any]
Request = TypeVar("Request")
Response = TypeVar("Response")
Chunk = TypeVar("Chunk")

# A stored `prompt` can bring hosted tools that the request does not show.
_STATEFUL_OPTIONS = ("conversation", "background", "prompt", "web_search_options", "mcp_servers", "container")
ABOUT_THE_CONVERSATION = (
    *("instructions", "system", "previous_response_id", "prediction", "stop", "stop_sequences", "logit_bias"),
    *("tools", "tool_choice", "tool_config", "parallel_tool_calls", "functions", "function_call"),
    *("response_format", "text", "text_format", "format", "output_format", "response_mime_type"),
    *("response_schema", "response_json_schema", "json_schema", "structured_outputs", "grammar"),
    *("guided_json", "guided_regex", "guided_choice", "audio", "modalities"),
)
"""Options that would show a side question the conversation, or force the answer's form on its reply."""


class Dialect(Protocol[Request, Response, Chunk]):
    """No method decides anything, does I/O or changes its arguments."""

    def messages(self, request: Request) -> Sequence[Message]:
        """Return the conversation in OpenAI's style."""

    def with_content(self, request: Request, index: int, content: Any) -> Request:
        """Replace the content of the message at `index` of `messages`."""

    def is_repeatable(self, request: Request) -> bool:
        """Say whether sending the request again cannot repeat a side effect."""

    def is_deferred(self, request: Request) -> bool:
        """Say whether the answer is fetched by a later request, which the guard never sees."""
        return False

    def redraw(self, request: Request, temperature: float | None) -> Request:
        """Ask for one new answer: unstreamed, uncached, unseeded. None leaves temperature to the server."""

    def followed_by(self, request: Request, messages: Sequence[Message]) -> Request:
        """Add messages to the end of the conversation."""

    def alone(self, request: Request, messages: Sequence[Message]) -> Request:
        """Ask the same model for plain text, with these messages and nothing of the conversation."""

    def request_for(self, request: Request, ask: Ask) -> Request:
        if ask.is_the_callers:
            return request
        request = self.redraw(request, ask.temperature)
        if not ask.continues:
            return self.alone(request, ask.messages)
        return self.followed_by(request, ask.messages) if ask.messages else request

    def identity(self, request: Request, response: Response) -> str | None:
        """Return what a replay of this response would share with it, and a fresh draw would not."""

    def is_cut_off(self, response: Response) -> bool:
        """Say whether the first choice stops at a token limit."""

    def calls_tools(self, response: Response, index: int) -> bool:
        """Say whether one choice asks the caller to run a tool."""

    def texts(self, response: Response) -> list[str]:
        """Return the text of each choice."""

    def with_choice(self, response: Response, index: int, redrawn: Response) -> Response:
        """Put the answer of `redrawn` in the place of one choice."""

    def withhold(self, request: Request, response: Response, index: int, notice: str) -> Response:
        """Replace one choice's text, and all that could repeat it, by `notice`. Tool calls stay."""

    def annotate(self, response: Response, reports: Sequence[Report], spent: Sequence[Response]) -> Response:
        """Add each choice's report, and count the usage of `spent`, which is every response received."""

    def closes(self, chunk: Chunk) -> bool:
        """Say whether a chunk carries no token and belongs to the end of its stream."""

    def bare_text(self, request: Request, chunk: Chunk) -> str | None:
        """Return a chunk's text if it carries nothing else, and `split` could continue its stream."""
        return None

    def join(self, chunks: Sequence[Chunk]) -> Response:
        """Return the response that a stream adds up to."""

    def split(self, response: Response, *, continues: bool) -> list[Chunk]:
        """Return `response` as a whole stream, or as the rest of one that `continues` bare text."""

    def sign_off(self, closing: Sequence[Chunk], response: Response) -> list[Chunk]:
        """Return a stream's closing chunks, if need be a new one, with the report and usage of `response`."""


class JsonDialect(Dialect[Json, Json, Json], Protocol):
    """For APIs whose request is a JSON object of options."""

    def is_repeatable(self, request: Json) -> bool:
        return not has_side_effects(request)

    def redraw(self, request: Json, temperature: float | None) -> Json:
        return resampled(request, temperature)

    def identity(self, request: Json, response: Json) -> str | None:
        return response.get("id")


def for_side_question(options: Mapping[str, Any]) -> Json:
    return {
        name: for_side_question(value) if name in NESTED_OPTIONS and isinstance(value, Mapping) else value
        for name, value in without(options, *ABOUT_THE_CONVERSATION).items()
    }


def total_usage(usages: Iterable[Mapping[str, Any] | None]) -> Json | None:
    """Add up token counts, nested ones too."""
    total: Json = {}
    for usage in usages:
        for name, count in (usage or {}).items():
            known = total.get(name)
            if isinstance(count, Mapping):
                total[name] = total_usage([known, count]) or {}
            elif known is None:
                total[name] = count
            elif isinstance(count, int | float) and not isinstance(count, bool):
                total[name] = known + count
    return total or None


def has_side_effects(options: Mapping[str, Any]) -> bool:
    """Say whether the provider would do more for a request than write an answer."""
    nested = (options.get(name) for name in NESTED_OPTIONS)
    return (
        any(options.get(name) not in (None, False) for name in _STATEFUL_OPTIONS)
        or any(map(_is_hosted, options.get("tools") or ()))
        or any(has_side_effects(each) for each in nested if isinstance(each, Mapping))
    )


def _is_hosted(tool: object) -> bool:
    if not isinstance(tool, Mapping):
        return False
    if "type" in tool:
        return tool["type"] not in ("function", "custom")
    return not any(name in tool for name in ("name", "function", "function_declarations", "toolSpec"))
