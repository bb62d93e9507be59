"""A refiner and a detector whose models run in a service."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat
from typing import Any, TypeVar

from halluguard.errors import BusyError, InputError
from halluguard.results import Check, Refinement, Verdict
from halluguard.serve.client import Client
from halluguard.serve.settings import HOST, PORT, base_url

T = TypeVar("T")
Messages = Sequence[Mapping[str, Any]]

# Enough to fill the service's passes, and few enough to leave its queue to others too.
_REQUESTS_AT_ONCE = 16
_ROWS_AT_ONCE = 512
_COLUMNS = ("answer", "question", "context", "samples", "sources")


class _Remote:
    def __init__(
        self, url: str = base_url(HOST, PORT), *, api_key: str | None = None, patience: float = 300
    ) -> None:
        """Cheap to make, and safe under threads and across a fork.

        Args:
            url: Where `halluguard serve` listens.
            api_key: By default the environment's HALLUGUARD_API_KEY.
            patience: Seconds to wait for a reply.
        """
        self._client = Client(url, api_key, patience)


class RemoteRefiner(_Remote):
    """Has `Refiner`'s methods. The glossary and the options are the service's."""

    @property
    def settings(self) -> dict[str, Any]:
        return self._client.settings().refiner | {"service": self._client.url}

    def refine(self, text: str, history: Messages | None = None) -> Refinement:
        return self._client.post("/v1/refine", {"text": text, "history": history}, Refinement)

    def refine_many(
        self, texts: Iterable[str], histories: Sequence[Messages | None] | None = None
    ) -> list[Refinement]:
        if isinstance(texts, str):
            raise InputError("refine_many takes a list of prompts: use refine for one.")
        if histories is not None and len(texts := list(texts)) != len(histories):
            raise InputError("Give refine_many one history for each prompt, or none at all.")
        turns = zip(texts, histories or repeat(None), strict=False)
        return _concurrently(lambda turn: self.refine(*turn), turns)


class RemoteDetector(_Remote):
    """Has `Detector`'s methods. The probes are the service's."""

    @property
    def settings(self) -> dict[str, Any]:
        return self._client.settings().detector | {"service": self._client.url}

    def check(
        self,
        answer: str,
        question: str | None = None,
        context: Any = None,
        samples: Sequence[str] | None = None,
        *,
        sources: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Check:
        timeout = None if timeout is None or timeout == math.inf else max(timeout, 0)
        arguments = {
            "answer": _as_text(answer),
            "question": _as_text(question),
            "context": _as_list(context),
            "samples": [_as_text(sample) for sample in _as_list(samples)],
            "sources": [_as_text(source) for source in _as_list(sources)],
            "timeout": timeout,
        }
        return self._client.post("/v1/check", arguments, Check, within=timeout)

    def check_many(self, rows: Iterable[Mapping[str, Any]], *, timeout: float | None = None) -> list[Check]:
        if isinstance(rows, str | Mapping):
            raise InputError("Pass a list of rows, each a dict with an 'answer'.")
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)

        def check(row: Mapping[str, Any]) -> Check:
            if not isinstance(row, Mapping) or "answer" not in row:
                return Check(Verdict.UNCHECKED, None, "Each row must be a dict with an 'answer'.")
            given = {name: row.get(name) for name in _COLUMNS}
            try:
                return self.check(**given, timeout=deadline - time.monotonic())  # type: ignore[arg-type]
            except (InputError, BusyError) as error:
                return Check(Verdict.UNCHECKED, None, str(error))

        return _concurrently(check, rows)


def _as_text(cell: Any) -> Any:
    """Read a table's numbers and empty cells as the detector does. The service refuses any other type."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell) if isinstance(cell, int | float) and not isinstance(cell, bool) else cell


def _as_list(evidence: Any) -> Sequence[Any]:
    return [] if evidence is None else evidence if isinstance(evidence, list | tuple) else [evidence]


def _concurrently(call: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    results: list[T] = []
    remaining = iter(items)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE, "halluguard-remote") as threads:
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            results += threads.map(call, batch)
    return results
