"""Find the question and the evidence in a conversation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from halluguard.chat.protocol import Message, text_of, text_parts
from halluguard.guard.pasted import separate
from halluguard.results import Refinement

# A prompt that was refined earlier in a chain ends in descriptions, under this heading.
_DESCRIPTIONS_HEADING = Refinement("", "", descriptions=("",)).prompt
_EXAMPLE_NAMES = ("example_user", "example_assistant")


class Conversation(NamedTuple):
    question: str | None
    """What the newest user message asks, without the sources pasted around it."""
    sources: list[str]
    """Tool results and pasted source text, oldest first."""


def read_conversation(messages: Sequence[Message]) -> Conversation:
    """Assistant turns, added descriptions, instructions and a question's premises are never sources."""
    question, sources, newest = None, [], newest_user_turn(messages)
    for position, message in enumerate(messages):
        role, content = message.get("role"), message.get("content")
        if role in ("tool", "function"):
            sources.append(_tool_text(content))
        elif role in ("system", "developer", "user") and message.get("name") not in _EXAMPLE_NAMES:
            parts = (text.partition(_DESCRIPTIONS_HEADING)[0] for text in text_parts(content).values())
            asked, pasted = separate("\n\n".join(parts), from_user=role == "user")
            sources += [*_attached_text(content), *pasted]
            if position == newest:
                question = asked or None
    return Conversation(question, list(dict.fromkeys(filter(None, map(str.strip, sources)))))


def question_in(messages: Sequence[Message]) -> str | None:
    """Return the question of `read_conversation`, without reading the other messages."""
    newest = newest_user_turn(messages)
    return None if newest is None else read_conversation([messages[newest]]).question


def newest_user_turn(messages: Sequence[Message]) -> int | None:
    for position in reversed(range(len(messages))):
        blocks = _blocks(messages[position].get("content"))
        # Some APIs hand tool results back in a user message.
        if messages[position].get("role") == "user" and all(b.get("type") != "tool_result" for b in blocks):
            return position if "content" in messages[position] else None
    return None


def _blocks(content: object) -> list[Mapping[str, Any]]:
    return (
        [part for part in content if isinstance(part, Mapping)] if isinstance(content, list | tuple) else []
    )


def _attached_text(content: object) -> Iterator[str]:
    for block in _blocks(content):
        source = block.get("source")
        if block.get("type") == "tool_result" and not block.get("is_error"):
            yield _tool_text(block.get("content"))
        elif block.get("type") == "search_result":
            yield text_of(block.get("content"))
        elif block.get("type") == "json" and "json" in block:
            yield json.dumps(block["json"], ensure_ascii=False, default=str)
        elif block.get("type") == "text-plain":
            yield block.get("text") or ""
        elif block.get("type") == "document" and isinstance(source, Mapping) and source.get("type") == "text":
            yield source.get("data") or ""


def _tool_text(content: object) -> str:
    if isinstance(content, Mapping):
        return json.dumps(content, ensure_ascii=False, default=str)
    return "\n\n".join(filter(None, [text_of(content), *_attached_text(content)]))
