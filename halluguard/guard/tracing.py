"""OpenTelemetry spans, for applications that have set up a tracer."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


@contextmanager
def span(name: str) -> Iterator[dict[str, str | float | None]]:
    """Yield a dict for the span's attributes. Never put a prompt or an answer in it."""
    attributes: dict[str, str | float | None] = {}
    # Setting up a tracer imports this module, so everyone else is spared the dependency and its import.
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or not _has_tracer(trace):
        yield attributes
        return
    # An exception's message can quote the text, so only its type is recorded.
    with trace.get_tracer("halluguard").start_as_current_span(
        f"halluguard.{name}", record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield attributes
        except Exception as error:
            current.set_attribute("error.type", type(error).__name__)
            current.set_status(trace.StatusCode.ERROR)
            raise
        current.set_attributes(
            {f"halluguard.{key}": value for key, value in attributes.items() if value is not None}
        )


def _has_tracer(trace: ModuleType) -> bool:
    """Other libraries import the module too, and another thread may be half way through that."""
    return hasattr(trace, "get_tracer_provider") and not isinstance(
        trace.get_tracer_provider(), trace.ProxyTracerProvider
    )
