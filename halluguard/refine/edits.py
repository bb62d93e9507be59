"""Apply edits to the text that their offsets refer to."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import accumulate

from halluguard.results import Edit

PUNCTUATION_STAGE = 1
SPELLING_STAGE = 2
REWRITING_STAGE = 3

_PIECE = re.compile(r"\w+|\W")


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


def edits_between(before: str, after: str, stage: int) -> list[Edit]:
    """Return edits of whole words and marks that turn one short text into another."""
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    offsets = [0, *accumulate(map(len, old))]
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    return [
        Edit(offsets[start], offsets[end], "".join(old[start:end]), "".join(new[first:last]), stage)
        for change, start, end, first, last in matcher.get_opcodes()
        if change != "equal"
    ]
