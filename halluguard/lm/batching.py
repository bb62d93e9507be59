"""Let concurrent calls share a model's passes, and take turns so that neither long nor short ones starve."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from halluguard.errors import BusyError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_WAITING_CALLS = 1024

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""Once this event is set, the calls of its context raise `CancelledError` instead of taking another pass."""


@dataclass(eq=False)
class _Call:
    work: Callable[[list[Any]], Sequence[Any]]
    kind: Hashable
    budget: int
    may_pause: bool
    items: deque[tuple[Any, int]]
    """What is still to do, each with its size."""
    tokens_left: int
    abandoned: threading.Event | None
    outcomes: list[Any] = field(default_factory=list)
    finished: Future[list[Any]] = field(default_factory=Future)
    interrupted: bool = False

    @property
    def is_wanted(self) -> bool:
        return not (self.interrupted or (self.abandoned and self.abandoned.is_set()))


class _Share(NamedTuple):
    """One call's part of a pass."""

    call: _Call
    items: list[Any]
    size: int


class Batcher:
    """Runs all work on one thread, which also keeps torch's per-thread buffers from multiplying.

    The oldest call and the shortest call lead a pass by turns, and other calls of its kind fill it up.
    """

    def __init__(self, max_waiting: int = MAX_WAITING_CALLS) -> None:
        self._max_waiting = max_waiting
        self._calls: list[_Call] = []
        self._running: list[list[_Share]] = []
        self._lock = threading.Lock()
        self._is_idle = True
        self._oldest_leads = False
        # Threads do not survive a fork, so each process gets its own.
        self._thread_of = lru_cache(1)(lambda _process: ThreadPoolExecutor(1, "halluguard-model"))

    def __len__(self) -> int:
        return len(self._calls)

    def run(
        self,
        work: Callable[[list[Item]], Sequence[Outcome]],
        items: Sequence[Item],
        sizes: Sequence[int],
        *,
        kind: Hashable,
        budget: int,
        may_pause: bool = False,
    ) -> list[Outcome]:
        """Return `work(items)`, done in passes of up to `budget` tokens. A larger item stands alone.

        Calls of equal `kind` share passes, so their `work` must be the same. `may_pause` lets other work run
        whenever this work calls `give_way`.
        """
        if not items:
            return []
        sized = deque(zip(items, sizes, strict=True))
        call = _Call(work, kind, budget, may_pause, sized, sum(sizes), abandoned.get())
        with self._lock:
            if len(self._calls) >= self._max_waiting:
                raise BusyError(
                    f"{len(self._calls):,} calls are waiting for the model: make fewer at once, or try again."
                )
            self._calls.append(call)
            was_idle, self._is_idle = self._is_idle, False
        try:
            if was_idle:
                self._start()
            return call.finished.result()
        finally:
            call.interrupted = True

    def run_alone(self, work: Callable[[], Outcome], size: int) -> Outcome:
        """Give a turn to work that shares no pass."""
        return self.run(lambda _: [work()], [None], [size], kind=object(), budget=size)[0]

    def give_way(self) -> None:
        """Work on an item of several passes calls this between them, to let a much smaller one through."""
        call, _, size = self._running[-1][0]
        if size <= call.budget or not call.may_pause:
            return
        if not call.is_wanted:
            raise CancelledError
        # Halving bounds how many large items can be half done, each holding its cache.
        if shares := self._take_pass(largest=max(call.budget, size // 2)):
            self._run_pass(shares)

    def _start(self) -> None:
        try:
            self._thread_of(os.getpid()).submit(self._drain)
        except RuntimeError:
            # Pools close when the main thread ends, and the program's other threads may go on.
            self._drain()

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._calls:
                    self._is_idle = True
                    return
            if shares := self._take_pass():
                self._run_pass(shares)

    def _take_pass(self, largest: int | None = None) -> list[_Share]:
        calls = self._waiting()
        if largest is None:
            self._oldest_leads = not self._oldest_leads
        else:
            calls = [call for call in calls if call.items[0][1] <= largest]
        if largest is not None or not self._oldest_leads:
            calls.sort(key=lambda call: call.tokens_left)
        shares: list[_Share] = []
        used = 0
        for call in (call for call in calls if call.kind == calls[0].kind):
            items, before = [], used
            while call.items and (not used or used + call.items[0][1] <= call.budget):
                item, size = call.items.popleft()
                items.append(item)
                used += size
            if items:
                shares.append(_Share(call, items, used - before))
        return shares

    def _waiting(self) -> list[_Call]:
        """The calls that are in no pass, oldest first. Those that nobody waits for end here."""
        running = {share.call for shares in self._running for share in shares}
        with self._lock:
            calls = [call for call in self._calls if call not in running]
        unwanted = {call for call in calls if not call.is_wanted}
        for call in unwanted:
            self._leave(call).set_exception(CancelledError())
        return [call for call in calls if call not in unwanted]

    def _run_pass(self, shares: list[_Share]) -> None:
        try:
            outcomes = iter(self._work_on(shares))
        except BaseException as error:
            if len(shares) == 1:
                self._leave(shares[0].call).set_exception(error)
            else:
                # One call's fault must not fail its neighbours.
                for share in shares:
                    self._run_pass([share])
            return
        for call, items, size in shares:
            call.outcomes += islice(outcomes, len(items))
            call.tokens_left -= size
            if not call.items:
                self._leave(call).set_result(call.outcomes)

    def _work_on(self, shares: list[_Share]) -> Sequence[Any]:
        self._running.append(shares)
        try:
            return shares[0].call.work([item for share in shares for item in share.items])
        finally:
            self._running.pop()

    def _leave(self, call: _Call) -> Future[list[Any]]:
        with self._lock:
            self._calls.remove(call)
        return call.finished
