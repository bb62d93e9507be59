"""Run a pipeline, written once as a generator of steps, with or without an event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from halluguard.errors import HalluGuardError

T = TypeVar("T")

# Work queues for the local models. In the loop's default pool it would starve DNS look-ups, and in one
# pool a prompt would wait for the checks of other calls.
PROMPT_WORK = ThreadPoolExecutor(thread_name_prefix="halluguard-refine")
ANSWER_WORK = ThreadPoolExecutor(thread_name_prefix="halluguard-check")
_REQUESTS_AT_ONCE = 20


class OutOfTimeError(HalluGuardError):
    def __init__(self) -> None:
        super().__init__("the budget of seconds ran out.")


@dataclass(frozen=True)
class Compute:
    """Blocking work. The pipeline is sent its result."""

    work: Callable[[], Any]


@dataclass(frozen=True)
class Send:
    """Concurrent chat-model requests. The pipeline is sent a response or an exception for each."""

    requests: Sequence[Any]
    seconds: float | None = None
    """How long to wait. What is unanswered by then is given up."""


Steps = Generator[Compute | Send, Any, T]


def run(steps: Steps[T], send: Callable[[Any], Any]) -> T:
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        result = step.work() if isinstance(step, Compute) else send_all(step, send)


async def arun(steps: Steps[T], send: Callable[[Any], Awaitable[Any]]) -> T:
    result = None
    while True:
        try:
            step = steps.send(result)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        result = await (
            off_loop(ANSWER_WORK, step.work) if isinstance(step, Compute) else _asend_all(step, send)
        )


async def off_loop(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, work)


def attempt(work: Callable[..., T], *arguments: Any) -> T | Exception:
    try:
        return work(*arguments)
    except Exception as error:
        return error


def send_all(step: Send, send: Callable[[Any], Any]) -> list[Any]:
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE, thread_name_prefix="halluguard-draw")
    try:
        futures = [pool.submit(copy_context().run, attempt, send, request) for request in step.requests]
        done, _ = wait(futures, step.seconds)
    finally:
        # A thread cannot be stopped, so a late request ends on its own and nobody waits for it.
        pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() if future in done else OutOfTimeError() for future in futures]


async def _asend_all(step: Send, send: Callable[[Any], Awaitable[Any]]) -> list[Any]:
    slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def answer(request: Any) -> Any:
        limit = asyncio.timeout(step.seconds)
        try:
            async with limit, slots:
                return await send(request)
        except Exception as error:
            return OutOfTimeError() if limit.expired() else error

    return await asyncio.gather(*map(answer, step.requests))
