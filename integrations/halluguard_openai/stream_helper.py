"""Keep the report in `chat.completions.stream(...).get_final_completion()`.

The SDK builds that completion from the first chunk's extra fields, and the report comes on the last.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from halluguard.guard.report import REPORT_KEY


def keeping_report(open_stream: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(open_stream)
    def stream(*args: Any, **options: Any) -> _Manager:
        return _Manager(open_stream(*args, **options))

    return stream


class _Manager:
    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        return _watch(self._manager.__enter__())

    def __exit__(self, *error: object) -> None:
        self._manager.__exit__(*error)

    async def __aenter__(self) -> Any:
        return _watch(await self._manager.__aenter__())

    async def __aexit__(self, *error: object) -> None:
        await self._manager.__aexit__(*error)


def _watch(stream: Any) -> Any:
    state = stream._state
    accumulate = state.handle_chunk

    def handle_chunk(chunk: Any) -> Any:
        events = accumulate(chunk)
        snapshot = state.current_completion_snapshot
        choices = [(choice, snapshot.choices[choice.index]) for choice in chunk.choices]
        for source, target in [(chunk, snapshot), *choices]:
            if report := getattr(source, REPORT_KEY, None):
                setattr(target, REPORT_KEY, report)
        return events

    state.handle_chunk = handle_chunk
    return stream
