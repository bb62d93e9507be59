"""The user's retriever, whatever it returns."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from halluguard.errors import InputError
from halluguard.verify.ledger import Ledger
from halluguard.verify.steps import Compute, Send, Steps, send_all

Retriever = Callable[[str], Iterable[Any]]
"""Takes a query and returns strings, dicts or documents. An object with `invoke` does as well."""
Record = str | Mapping[str, Any]


def as_callable(runnable: Any, name: str) -> Callable[[Any], Any]:
    call: Callable[[Any], Any] = getattr(runnable, "invoke", runnable)
    if not callable(call):
        raise InputError(f"{name} must be a function or have an invoke method, not {runnable!r}.")
    return call


def retrieve(
    ledger: Ledger, retriever: Retriever | None, queries: Sequence[str]
) -> Steps[list[list[Record]]]:
    """Look the queries up at once. One that fails finds nothing."""
    if retriever is None:
        return [[] for _ in queries]
    results = yield Compute(lambda: send_all(Send(queries), lambda query: _records(retriever(query))))
    for result in results:
        if isinstance(result, Exception):
            ledger.note("retrieval", result)
    return [[] if isinstance(result, Exception) else result for result in results]


def as_text(record: Record) -> str:
    return record if isinstance(record, str) else json.dumps(dict(record), ensure_ascii=False, default=str)


def with_sources(records: Iterable[Record], prompt: str) -> str:
    sources = "\n\n".join(dict.fromkeys(map(as_text, records)))
    return f"Sources:\n{sources}\n\nGo by the sources. {prompt}" if sources else prompt


def _records(found: Any) -> list[Record]:
    items = [found] if isinstance(found, str | Mapping) else found or ()
    records = (
        item if isinstance(item, Mapping) else str(getattr(item, "page_content", item)).strip()
        for item in items
    )
    return [record for record in records if record]
