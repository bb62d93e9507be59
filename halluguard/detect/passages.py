"""Turn whatever the caller gave as evidence into plain passages."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from halluguard.errors import InputError

MAX_NESTING = 64
_WORDS_FOR = {True: "yes", False: "no", None: "unknown"}


def as_passages(evidence: Any, name: str = "context") -> list[str]:
    """Return one passage for each item of a list, in its place. JSON becomes `key: value` lines."""
    items = evidence if isinstance(evidence, list | tuple) else [evidence]
    return ["" if item is None else "\n".join(_lines(_parsed(item), "", name, 0)) for item in items]


def _parsed(item: Any) -> Any:
    if isinstance(item, str) and item.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            # Numbers stay as they were written.
            return json.loads(item, parse_float=str, parse_int=str)
    return item


def _lines(value: Any, path: str, name: str, depth: int) -> Iterator[str]:
    if depth > MAX_NESTING:
        raise InputError(f"{name} is nested more than {MAX_NESTING} deep: flatten it.")
    label = f"{path}: " if path else ""
    if not isinstance(value, Mapping | list | tuple):
        yield label + _scalar(value, name).strip()
        return
    items = (
        [(_key(key), item) for key, item in value.items()]
        if isinstance(value, Mapping)
        else [("", item) for item in value]
    )
    nested = [(key, item) for key, item in items if isinstance(item, Mapping | list | tuple)]
    flat = [
        f"{key}: {_scalar(item, name)}" if key else _scalar(item, name)
        for key, item in items
        if not isinstance(item, Mapping | list | tuple)
    ]
    if flat or (path and not nested):
        # A record stays on one line, so that its values are found together.
        yield label + ("; ".join(flat) or "none")
    for key, item in nested:
        yield from _lines(item, f"{path} {key}".strip(), name, depth + 1)


def _key(key: Any) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})|_", " ", str(key))


def _scalar(value: Any, name: str) -> str:
    if value is None or isinstance(value, bool):
        return _WORDS_FOR[value]
    if isinstance(value, float) and value != value:
        return ""
    # Dates and decimals print as their value; an object without a `__str__` would print as its address.
    kind: Any = type(value)
    if isinstance(value, bytes) or not (isinstance(value, int | float) or kind.__str__ is not object.__str__):
        raise InputError(
            f"{name} holds a value of type {kind.__name__}: pass text, a list of texts, or JSON data."
        )
    return str(value)
