"""Refine the newest user message of a conversation, and nothing else in it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from halluguard.chat.protocol import Message, text_of, text_parts
from halluguard.guard.conversation import newest_user_turn, question_in
from halluguard.guard.stages import Stages
from halluguard.results import Refinement


class Rewrite(NamedTuple):
    refinement: Refinement
    position: int
    """The index of the message."""
    content: Any
    """The message's content with the refined prompt in it."""


def refine_newest(stages: Stages, messages: Sequence[Message]) -> Rewrite | None:
    position = newest_user_turn(messages)
    if position is None or stages.refiner is None:
        return None
    content = messages[position]["content"]
    parts = {at: text for at, text in text_parts(content).items() if text.strip()}
    if not parts:
        return None
    chosen = max(parts)
    if len(parts) > 1 and (question := question_in(messages)):
        chosen = max(parts, key=lambda at: (question in parts[at], at))
    history = [
        {"role": message["role"], "content": text}
        for message in messages[:position]
        if (text := text_of(message.get("content")))
    ]
    refinement = stages.refine(parts[chosen], history, resumed=position < len(messages) - 1)
    if refinement is None:
        return None
    if isinstance(content, str):
        return Rewrite(refinement, position, refinement.prompt)
    rewritten, part = list(content), content[chosen]
    rewritten[chosen] = refinement.prompt if isinstance(part, str) else {**part, "text": refinement.prompt}
    return Rewrite(refinement, position, rewritten)
