"""Make chat-model requests within a budget, and keep account of their cost and of what went wrong."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from halluguard.chat import Message, Reply
from halluguard.errors import HalluGuardError
from halluguard.verify.steps import OutOfTimeError, Send, Steps

logger = logging.getLogger("halluguard")


@dataclass(frozen=True)
class Ask:
    """One request, in no API's terms."""

    messages: Sequence[Message] = ()
    continues: bool = False
    """Whether `messages` follow the caller's conversation. Otherwise the model sees them alone."""
    temperature: float | None = 0.0
    fresh: bool = False
    """Whether it is a sample, which is worth nothing unless it is a draw of its own."""

    @property
    def is_the_callers(self) -> bool:
        """Whether it is the caller's own request, with nothing added or changed."""
        return self.continues and not self.messages and not self.fresh

    @classmethod
    def alone(cls, prompt: str) -> "Ask":
        return cls([{"role": "user", "content": prompt}])

    @classmethod
    def after(cls, draft: str, prompt: str) -> "Ask":
        return cls([{"role": "assistant", "content": draft}, {"role": "user", "content": prompt}], True)


class Ledger:
    def __init__(
        self, max_calls: int | None = None, max_seconds: float | None = None, calls: int = 0
    ) -> None:
        self.calls, self.input_tokens, self.output_tokens = calls, 0, 0
        self.problems: list[str] = []
        """What cost a step. None quotes a prompt or a reply."""
        self._max_calls = math.inf if max_calls is None else max_calls
        self._deadline = None if max_seconds is None else time.monotonic() + max_seconds
        self._refused_temperatures: set[float] = set()

    @property
    def calls_left(self) -> float:
        return self._max_calls - self.calls

    def ask(self, step: str, asks: Sequence[Ask]) -> Steps[list[Reply | None]]:
        """Send the requests at once. A failed or empty reply is None, and is noted under `step`."""
        replies: list[Reply | None] = [None] * len(asks)
        for index, result in enumerate((yield from self.send(step, asks))):
            if isinstance(result, Exception):
                self.note(step, result)
            elif not result.text.strip():
                self.note(step, "the reply held no text.")
            else:
                replies[index] = result
        return replies

    def send(self, step: str, asks: Sequence[Ask]) -> Steps[list[Reply | Exception]]:
        """Return a reply or an error for as many of `asks` as the budget allows."""
        seconds = None if self._deadline is None else self._deadline - time.monotonic()
        if seconds is not None and seconds <= 0:
            self.note(step, OutOfTimeError())
            return []
        if len(asks) > self.calls_left:
            self.note(step, "the budget of calls ran out.")
            asks = asks[: int(self.calls_left)]
        if not asks:
            return []
        refused = self._refused_temperatures
        asks = [replace(ask, temperature=None) if ask.temperature in refused else ask for ask in asks]
        self.calls += len(asks)
        results: list[Reply | Exception] = yield Send(asks, seconds)
        temperatures = {ask.temperature for ask in asks if ask.temperature is not None}
        if temperatures and all(map(_is_rejection, results)):
            refused |= temperatures  # Some models take none, or only their own.
            return (yield from self.send(step, asks))
        for result in results:
            if isinstance(result, Reply):
                self.input_tokens += result.input_tokens
                self.output_tokens += result.output_tokens
        return results

    def note(self, step: str, cause: str | Exception) -> None:
        """Other packages' error messages can quote the text, so they are logged at DEBUG only."""
        told = str(cause) if isinstance(cause, str | OutOfTimeError) else f"{_kind(cause)}."
        self.problems.append(f"{step}: {told}")
        trace = cause if isinstance(cause, Exception) and logger.isEnabledFor(logging.DEBUG) else None
        logger.warning("Verification met a problem at its step %s", self.problems[-1], exc_info=trace)


def _kind(error: Exception) -> str:
    wraps_another = isinstance(error, HalluGuardError) and error.__cause__
    return type(error.__cause__ if wraps_another else error).__name__


def _is_rejection(result: object) -> bool:
    errors = (result, getattr(result, "__cause__", None))
    return any(getattr(error, "status_code", None) in (400, 422) for error in errors)
