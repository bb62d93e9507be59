"""The request options that make an answer a fresh draw."""

from collections.abc import Mapping
from typing import Any

SAMPLING_OPTIONS = (
    "stream",
    "streaming",
    "stream_options",
    "stream_usage",
    "n",
    "seed",
    "temperature",
    "top_p",
    "top_k",
)
NESTED_OPTIONS = ("extra_body", "model_kwargs")
UNCACHED = {"cache": {"no-cache": True, "no-store": True}}
"""In LiteLLM's terms."""


def without(mapping: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in names}


def resampled(options: Mapping[str, Any], temperature: float | None) -> dict[str, Any]:
    """Return request options without all that would stream a new answer, or make it a copy of the last."""
    fresh = without(options, *SAMPLING_OPTIONS)
    for name in NESTED_OPTIONS:
        if isinstance(fresh.get(name), Mapping):
            fresh[name] = resampled(fresh[name], None)
    if isinstance(headers := fresh.get("extra_headers"), Mapping):
        fresh["extra_headers"] = without(
            headers, *(key for key in headers if key.lower() == "idempotency-key")
        )
    return fresh if temperature is None else fresh | {"temperature": temperature}
