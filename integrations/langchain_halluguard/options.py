"""One call's options, from a `halluguard=` argument or from the run's config."""

from collections.abc import Mapping
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig, ensure_config

from halluguard.guard.options import CallOptions
from halluguard.guard.report import REPORT_KEY


def with_configured(arguments: dict[str, Any], config: RunnableConfig | None) -> dict[str, Any]:
    """Move the config's options into the arguments, which reach the model and are part of its cache key."""
    configured = ensure_config(config).get("configurable", {}).get(REPORT_KEY)
    return arguments if configured is None else {REPORT_KEY: configured} | arguments


def call_options(given: object) -> CallOptions:
    if isinstance(given, Mapping) and "context" in given:
        given = {**given, "context": as_context(given["context"])}
    return CallOptions.parse(given)


def as_context(context: object) -> Any:
    if isinstance(context, list | tuple):
        return [as_context(item) for item in context]
    return context.page_content if isinstance(context, Document) else context
