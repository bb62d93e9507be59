"""Labels for the stage classifier, worked out from a text and what was meant by it."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from halluguard.refine.alternatives import alternatives
from halluguard.refine.clues import aligned, chunks_of
from halluguard.refine.diagnosis import CASES, MARKS
from halluguard.refine.lexicon import english
from halluguard.refine.sabotage import cased_like, mangle, mistype, sabotage
from halluguard.refine.wording import content

UNKNOWN = -100
"""The label that torch's losses skip."""
_ARTICLES = {"a", "an", "the"}


class Lesson(NamedTuple):
    text: str
    meant: str
    stage: int

    @classmethod
    def of(cls, text: str, meant: str) -> "Lesson":
        """The stage is the lowest that can turn the one into the other."""
        typed, wanted = chunks_of(text), chunks_of(meant)
        pairs = aligned(typed, wanted)
        spare = [chunk for at, chunk in enumerate(typed) if at not in pairs]
        spare += [chunk for chunk in wanted if chunk not in pairs.values()]
        if any(chunk.key not in _ARTICLES for chunk in spare):
            return cls(text, meant, 3)
        respelt = spare or any(typed[at].key != chunk.key for at, chunk in pairs.items())
        return cls(text, meant, 2 if respelt else int(text.strip() != meant.strip()))

    def tags(self) -> list[tuple[int, int, int]]:
        """Return for each chunk, and for the line's end: whether it is wrong, its case, and its mark."""
        typed = chunks_of(self.text)
        tags = [(UNKNOWN, UNKNOWN, UNKNOWN)] * (len(typed) + 1)
        for at, meant in aligned(typed, chunks_of(self.meant)).items():
            case = next(
                (index for index, case in enumerate(CASES) if case(meant.word) == meant.word), UNKNOWN
            )
            mark = MARKS.index(meant.mark) if meant.mark in MARKS else UNKNOWN
            differs = typed[at].key != meant.key
            # A rewrite also changes the form of words that were right.
            reworded = differs and self.stage == 3 and content(typed[at].key) == content(meant.key)
            tags[at] = (UNKNOWN if reworded else int(differs), case, mark)
        return tags


def damage(text: str, draw: random.Random, misspellings: Mapping[str, Sequence[str]]) -> Lesson:
    """Leave a clean text alone, sabotage it, or give it the one slip that is all most faulty prompts have."""
    kind = draw.choices(["clean", "hasty", "sabotaged", "one slip"], [24, 10, 36, 30])[0]
    if kind == "sabotaged":
        return Lesson.of(sabotage(text, draw.choice([1, 2, 3, 3]), draw.randrange(2**32)), text)
    typed = with_one_slip(text, draw, misspellings) if kind == "one slip" else text
    if kind == "hasty" or (kind == "one slip" and draw.random() < 0.5):
        typed = typed.lower().rstrip("?.").replace(", ", draw.choice([", ", " "]))
    return Lesson.of(typed, text)


def with_one_slip(text: str, draw: random.Random, misspellings: Mapping[str, Sequence[str]]) -> str:
    chunks = [chunk for chunk in chunks_of(text) if chunk.key.isascii() and chunk.key.isalpha()]
    long = [chunk for chunk in chunks if len(chunk.key) > 3]
    mistakes = [
        [(chunk, mistype(chunk.key, draw)) for chunk in long],
        [(chunk, draw.choice(misspellings[chunk.key])) for chunk in long if chunk.key in misspellings],
        [(chunk, mangle(chunk.key, draw)) for chunk in chunks[1:] if len(chunk.key) > 2 and chunk.word < "a"],
        *2 * [[(chunk, real) for chunk in chunks if (real := _real_word_for(chunk.key, draw))]],
    ]
    if not any(mistakes):
        return text
    chunk, typed = draw.choice(draw.choice([kind for kind in mistakes if kind]))
    return text[: chunk.word_end - len(chunk.word)] + cased_like(chunk.word, typed) + text[chunk.word_end :]


def _real_word_for(word: str, draw: random.Random) -> str | None:
    costs = alternatives(word) if word in english() else {}
    likely = [other for other, cost in costs.items() if cost <= 2 and len(word) + len(other) > 4]
    return draw.choices(likely, [20 ** -costs[other] for other in likely])[0] if likely else None
