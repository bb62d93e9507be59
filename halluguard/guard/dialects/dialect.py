"""The translations that an adapter gives the pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from halluguard.chat import Message
from halluguard.guard.report import Report

Json = dict[str, Any]
Request = TypeVar("Request")
Response = TypeVar("Response")
Chunk = TypeVar("Chunk")


class Dialect(Protocol[Request, Response, Chunk]):
    """No method decides anything, does I/O or changes its arguments."""

    def messages(self, request: Request) -> Sequence[Message]:
        """Return the conversation in OpenAI's style."""

    def with_content(self, request: Request, index: int, content: Any) -> Request:
        """Replace the content of the message at `index` of `messages`."""

    def is_repeatable(self, request: Request) -> bool:
        """Say whether sending the request again cannot repeat a side effect."""

    def redraw(self, request: Request, temperature: float | None) -> Request:
        """Ask for one new answer: unstreamed, uncached, unseeded. None leaves temperature to the server."""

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

    def join(self, chunks: Sequence[Chunk]) -> Response:
        """Return the response that a stream adds up to."""

    def split(self, request: Request, response: Response) -> list[Chunk]:
        """Return a whole stream that adds up to `response`."""

    def sign_off(self, closing: Sequence[Chunk], response: Response) -> list[Chunk]:
        """Return a stream's closing chunks, if need be a new one, with the report and usage of `response`."""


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


def without(mapping: Mapping[str, Any], *names: str) -> Json:
    return {name: value for name, value in mapping.items() if name not in names}


def runs_on_client(tools: Iterable[Any] | None) -> bool:
    """Say whether the caller runs every tool. The provider runs the other kinds, once for each request."""
    return all(
        not isinstance(tool, Mapping) or tool.get("type", "function") in ("function", "custom")
        for tool in tools or ()
    )
