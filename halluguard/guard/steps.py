"""Run a pipeline, written once as a generator of steps, with or without an event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

# Work queues for the local models. In the loop's default pool it would starve DNS look-ups, and in one
# pool a prompt would wait for the checks of other calls.
PROMPT_WORK = ThreadPoolExecutor(thread_name_prefix="halluguard-refine")
ANSWER_WORK = ThreadPoolExecutor(thread_name_prefix="halluguard-check")


@dataclass(frozen=True)
class Compute:
    """Blocking local work. The pipeline is sent its result."""

    work: Callable[[], Any]


@dataclass(frozen=True)
class Send:
    """Concurrent chat-model requests. The pipeline is sent a response or an exception for each."""

    requests: Sequence[Any]


Steps = Generator[Compute | Send, Any, T]


def run(steps: Steps[T], send: Callable[[Any], Any]) -> T:
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        result = step.work() if isinstance(step, Compute) else _send_all(step.requests, send)


async def arun(steps: Steps[T], send: Callable[[Any], Awaitable[Any]]) -> T:
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        if isinstance(step, Compute):
            result = await off_loop(ANSWER_WORK, step.work)
        else:
            result = await asyncio.gather(*(_attempt(send, request) for request in step.requests))


async def off_loop(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, work)


def _send_all(requests: Sequence[Any], send: Callable[[Any], Any]) -> list[Any]:
    def attempt(request: Any) -> Any:
        try:
            return send(request)
        except Exception as error:
            return error

    with ThreadPoolExecutor(len(requests), thread_name_prefix="halluguard-draw") as pool:
        futures = [pool.submit(copy_context().run, attempt, request) for request in requests]
        return [future.result() for future in futures]


async def _attempt(send: Callable[[Any], Awaitable[Any]], request: Any) -> Any:
    try:
        return await send(request)
    except Exception as error:
        return error
