"""Apply edits to the text that their offsets refer to."""

from collections.abc import Iterable

from halluguard.results import Edit

PUNCTUATION_STAGE = 1
SPELLING_STAGE = 2


def apply_edits(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with the edits that lie inside it, which are in order and do not overlap."""
    end = len(text) if end is None else end
    parts = []
    for edit in edits:
        if start <= edit.start and edit.end <= end:
            parts += [text[start : edit.start], edit.after]
            start = edit.end
    return "".join([*parts, text[start:end]])


def capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]
