"""The user's rows, as examples for the rewriter and lessons for the classifier."""

import random
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from halluguard.errors import InputError
from halluguard.refine.draft import Chat
from halluguard.refine.sabotage import sabotage
from halluguard.refine.tasks import Task, digest_chat
from halluguard.refine.training.examples import Example
from halluguard.refine.training.lessons import Lesson, damage
from halluguard.rows import cell_list

LONGEST_TEXT = 1000
"""Characters. The refiner reads nothing longer as a request."""


class Material(NamedTuple):
    examples: list[Example]
    lessons: list[Lesson]
    sets: dict[str, str]
    """Each source's name, and its terms."""

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]], name: str, seed: int = 0) -> "Material":
        """Take pairs (`prompt`, `target`, perhaps `history`), clean `text`, and `term` with `description`."""
        material, draw = cls([], [], {name: "the user's own"}), random.Random(seed)
        for number, row in enumerate(rows, 1):
            try:
                material._add(row, draw)
            except InputError as error:
                raise InputError(f"{name}, row {number}: {error}") from None
        if not material.examples:
            raise InputError(f"{name} has no rows: add at least one.")
        return material

    @classmethod
    def require_usable(cls, row: Mapping[str, Any]) -> None:
        cls([], [], {})._add(row, random.Random(0))

    def _add(self, row: Mapping[str, Any], draw: random.Random) -> None:
        if not isinstance(row, Mapping):
            raise InputError("not a dict: give clean text as {'text': ...}.")
        if row.get("prompt") or row.get("target"):
            prompt, target = _cell(row, "prompt"), _cell(row, "target")
            if turns := Chat.read(_history(row)).turns:
                self.examples.append(Example(Task.RESOLVE, prompt, target, digest_chat(turns)))
                return
            lesson = Lesson.of(prompt, target)
            self.examples.append(Example(Task.REWRITE if lesson.stage == 3 else Task.REPAIR, prompt, target))
            # Without the good version too, the classifier would learn that every prompt is faulty.
            self.lessons.extend([lesson, Lesson(target, target, 0)])
        elif row.get("term"):
            term = _cell(row, "term")
            context = _cell(row, "text") if row.get("text") else f"I read about {term}."
            self.examples.append(Example(Task.DESCRIBE, term, _cell(row, "description"), context))
        else:
            text = _cell(row, "text")
            self.examples.append(
                Example(Task.REPAIR, sabotage(text, draw.randrange(4), draw.randrange(2**32)), text)
            )
            self.lessons.extend([damage(text, draw, {}), damage(text, draw, {})])


def _cell(row: Mapping[str, Any], column: str) -> str:
    text = row.get(column)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"no text in {column!r}: give prompt and target, or text, or term and description.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{column!r} has {len(text):,} characters: keep it to {LONGEST_TEXT:,}.")
    return text.strip()


def _history(row: Mapping[str, Any]) -> Any:
    """A table holds the list of messages as text."""
    history = row.get("history")
    if not isinstance(history, str):
        return history or []
    if (messages := cell_list(history) if history.strip() else []) is None:
        raise InputError("the history is not a JSON list: write it as a list of messages.")
    return messages
