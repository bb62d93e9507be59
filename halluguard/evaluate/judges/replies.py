"""Read a verdict out of whatever a chat model wrapped it in."""

import json
import re
from typing import Any

from halluguard.evaluate.judges.protocol import JudgeError

_OBJECT_START = re.compile(r'\{\s*(?:"|\Z)')
_BACKSLASH = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_WINNERS = {"a": 1.0, "b": 0.0, "tie": 0.5}


def last_object(reply: str) -> dict[str, Any]:
    """Earlier objects are drafts or quotations, so they never stand in for a last one that is broken."""
    text = _BACKSLASH.sub(lambda match: match[0] if match[1] else r"\\", reply)
    found: dict[str, Any] | None = None
    begin = end = 0
    while start := _OBJECT_START.search(text, end):
        begin = start.start()
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, begin)
        except (ValueError, RecursionError):
            found, end = None, start.end()
    if found is None or "</think>" in text[end:]:
        raise JudgeError("there is no complete JSON object")
    if text.lstrip().startswith("<think>") and "</think>" not in text[:begin]:
        raise JudgeError("the reasoning is cut off")
    return {key.lower(): value for key, value in found.items()}


def read_score(name: str, value: object) -> float:
    """A score on another scale is refused, since 7 could be out of 10 or out of 100."""
    if name == "winner":
        if (share := _WINNERS.get(str(value).lower().removeprefix("answer").strip(" _"))) is None:
            raise JudgeError('"winner" must be "A", "B" or "tie"')
        return share
    try:
        score = float(str(value))
    except ValueError:
        score = -1.0
    if not 0 <= score <= 1:
        raise JudgeError(f'"{name}" must be a number from 0 to 1')
    return score
