"""What the service and its clients both write or read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from halluguard.results import Result


@dataclass(frozen=True)
class PartSettings(Result):
    """What decides the service's results, for the keys of a client's cache."""

    refiner: dict[str, Any]
    detector: dict[str, Any]


def to_json(value: Any) -> bytes:
    """UTF-8 cannot hold a lone surrogate, whose backslash escape is the one that JSON uses."""
    return json.dumps(value, ensure_ascii=False, default=_plain).encode(errors="backslashreplace")


def _plain(value: Any) -> Any:
    """The detector also takes any mapping, and what prints as its value, such as dates and decimals."""
    if isinstance(value, Mapping):
        return dict(value)
    kind: Any = type(value)
    if isinstance(value, bytes) or kind.__str__ is object.__str__:
        raise TypeError(f"they hold a value of type {kind.__name__}")
    return str(value)
